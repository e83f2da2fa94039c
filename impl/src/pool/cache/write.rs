//! Writing pages out, each after its WAL: `FlushBuffer`.

use std::io::{self, IoSlice};
use std::iter::Peekable;
use std::sync::Arc;
use std::time::Instant;

use super::table::{Load, Table};
use super::{BufferTag, Cache, Host, Locked, Pinned, Shared};
use crate::EndLsn;
use crate::pool::error::Result;
use crate::sys::{Break, Sys};

/// Adjacent dirty pages, locked in share mode and marked as being written.
type WriteRun<'a, H> = Vec<Shared<'a, <H as Host>::Sys>>;

impl<H: Host> Cache<H> {
    /// Writes a page that nobody else is writing, if it is dirty, and flushes the log first if need
    /// be. Then writes those of `others` that cost no wait.
    pub(super) fn write_page<'a>(
        &'a self,
        mut table: Locked<'a, H>,
        page: Shared<'a, H::Sys>,
        others: impl Iterator<Item = usize>,
    ) -> Result<Locked<'a, H>> {
        let Some(lsn) = self.pages.dirty_lsn(page.frame()) else { return Ok(table) };
        table.frames[page.frame()].writing = true;
        drop(table);
        if let Err(error) = self.flush_wal(lsn) {
            drop(self.release(vec![page]));
            return Err(error);
        }
        let (table, written) = self.write_covered(vec![page], others.peekable())?;
        self.counters.eager_blocks.add(written - 1);
        Ok(table)
    }

    /// Writes every page that was changed before the call: `BufferSync`.
    pub fn write_all(&self) -> Result<()> {
        let table = self.lock();
        let mut due = Vec::new();
        for (frame, state) in table.frames.iter().enumerate() {
            if let Some(tag) = state.tag
                && self.may_be_dirty(&table, frame)
            {
                due.push((tag, frame));
            }
        }
        drop(table);
        // In the order of their blocks, so that neighbours share a write.
        due.sort_unstable();
        let frames = due.iter().map(|&(_, frame)| frame);
        let newest = frames.clone().filter_map(|frame| self.pages.dirty_lsn(frame)).max();
        self.flush_wal(newest.unwrap_or(EndLsn(0)))?;
        drop(self.write_covered(Vec::new(), frames.peekable())?);

        // What is left was busy, and is worth waiting for.
        for (tag, frame) in due {
            self.write_when_free(tag, frame)?;
        }
        Ok(())
    }

    /// A pinned page may have its record in the log already, and its mark of dirty still to come.
    fn may_be_dirty(&self, table: &Table<H>, frame: usize) -> bool {
        let state = &table.frames[frame];
        state.load == Load::Ready && (state.pins > 0 || self.pages.dirty_lsn(frame).is_some())
    }

    /// Waits for a frame's content lock and writes its page, unless it is clean or has left.
    fn write_when_free(&self, tag: BufferTag, frame: usize) -> Result<()> {
        let mut table = self.lock();
        if table.frames[frame].tag != Some(tag) || !self.may_be_dirty(&table, frame) {
            return Ok(());
        }
        table.pin(frame);
        drop(table);
        let pin = Pinned { cache: self, frame, block: tag.block };
        let page = pin.share();
        let mut table = self.lock();
        while table.frames[frame].writing {
            table = self.sleep(table);
        }
        drop(self.write_page(table, page, std::iter::empty())?);
        Ok(())
    }

    fn flush_wal(&self, upto: EndLsn) -> Result<()> {
        if upto > self.host.flushed() {
            let started = Instant::now();
            self.host.flush(upto)?;
            self.counters.wal_flushes.add(1);
            self.counters.wal_wait_nanos.add(started.elapsed().as_nanos() as u64);
        }
        Ok(())
    }

    /// Writes `run`, and each of `others` that is dirty, can be locked at once and is covered by
    /// flushed WAL. It never flushes the log. Returns the number of pages written.
    fn write_covered<'a>(
        &'a self,
        mut run: WriteRun<'a, H>,
        mut others: Peekable<impl Iterator<Item = usize>>,
    ) -> Result<(Locked<'a, H>, u64)> {
        let flushed = self.host.flushed();
        let mut table = self.lock();
        let mut written = 0;
        loop {
            self.lengthen(&mut table, &mut run, &mut others, flushed);
            let Some(tag) = Self::first_block(&table, &run) else {
                return Ok((table, written));
            };
            let file = Arc::clone(&table.files[tag.file as usize].handle);
            drop(table);
            let result = self.write_run(&file, tag.block, &run);
            written += run.len() as u64;
            table = self.release(std::mem::take(&mut run));
            result.map_err(|cause| crate::Error::io("write", H::path(&file), cause))?;
        }
    }

    /// Adds pages to `run` until it is full, or until the next one is not adjacent.
    fn lengthen<'a>(
        &'a self,
        table: &mut Table<H>,
        run: &mut WriteRun<'a, H>,
        others: &mut Peekable<impl Iterator<Item = usize>>,
        flushed: EndLsn,
    ) {
        while run.len() < self.config.combine_limit
            && let Some(&frame) = others.peek()
        {
            let state = table.frames[frame];
            if state.load == Load::Ready && !state.writing {
                if let Some(first) = Self::first_block(table, run)
                    && state.tag != Some(first.plus(run.len()))
                {
                    return;
                }
                if let Some(page) = self.lock_if_covered(frame, flushed) {
                    table.frames[frame].writing = true;
                    run.push(page);
                }
            }
            others.next();
        }
    }

    fn first_block(table: &Table<H>, run: &WriteRun<'_, H>) -> Option<BufferTag> {
        table.frames[run.first()?.frame()].tag
    }

    /// Locks a page if that needs no wait, it is dirty, and the log is durable up to its LSN.
    fn lock_if_covered(&self, frame: usize, flushed: EndLsn) -> Option<Shared<'_, H::Sys>> {
        let too_early = H::Sys::broken(Break::StalePageLsn).then(|| self.pages.dirty_lsn(frame));
        let page = self.pages.try_share(frame)?;
        let lsn = too_early.unwrap_or_else(|| self.pages.dirty_lsn(frame))?;
        if lsn <= flushed || H::Sys::broken(Break::DataBeforeWal) { Some(page) } else { None }
    }

    /// After a failure the pages stay dirty.
    fn write_run(&self, file: &H::File, first: u32, run: &WriteRun<'_, H>) -> io::Result<()> {
        let mut buffers: Vec<_> = run.iter().map(|page| IoSlice::new(page)).collect();
        let mut rest = &mut buffers[..];
        let mut offset = self.offset(first);
        while !rest.is_empty() {
            self.counters.writes.add(1);
            match self.host.write(file, offset, rest) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(wrote) => {
                    IoSlice::advance_slices(&mut rest, wrote);
                    offset += wrote as u64;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        for page in run {
            page.mark_clean();
        }
        self.counters.blocks_written.add(run.len() as u64);
        Ok(())
    }

    /// Unlocks the pages before their frames can count as idle.
    fn release(&self, run: WriteRun<'_, H>) -> Locked<'_, H> {
        let frames: Vec<usize> = run.into_iter().map(|page| page.frame()).collect();
        let mut table = self.lock();
        for frame in frames {
            table.frames[frame].writing = false;
        }
        self.wake(&table);
        table
    }
}
