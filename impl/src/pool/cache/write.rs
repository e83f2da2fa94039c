//! Writing pages out, each after its WAL: `FlushBuffer`.

use std::io::{self, IoSlice};
use std::iter::Peekable;
use std::sync::Arc;
use std::time::Instant;

use super::bulk::Frames;
use super::table::{Load, Table};
use super::{Cache, Host, Locked, Pinned, Shared, Tag};
use crate::EndLsn;
use crate::pool::error::Result;
use crate::sys::{Break, Sys};

/// Adjacent dirty pages, locked in share mode and marked as being written.
type Run<'a, H> = Vec<Shared<'a, <H as Host>::Sys>>;

impl<H: Host> Cache<H> {
    /// Writes a page that nobody else is writing, if it is dirty, and flushes the log first if need
    /// be. Then writes those of `others` that cost no wait.
    pub(super) fn write_page<'a>(
        &'a self,
        mut table: Locked<'a, H>,
        page: Shared<'a, H::Sys>,
        others: Option<Frames<'_>>,
    ) -> Result<Locked<'a, H>> {
        let Some(lsn) = self.pages.dirty_lsn(page.frame()) else { return Ok(table) };
        table.slots[page.frame()].writing = true;
        drop(table);
        if let Err(error) = self.flush_wal(lsn) {
            drop(self.release(vec![page]));
            return Err(error);
        }
        let (table, written) = self.write_covered(vec![page], others.unwrap_or_default().peekable())?;
        self.counters.eager_blocks.add(written - 1);
        Ok(table)
    }

    /// Writes every page that was changed before the call: `BufferSync`.
    pub fn write_all(&self) -> Result<()> {
        // A pinned page may have its record in the log already, and its mark of dirty still to come.
        let may_be_dirty = |table: &Table<H>, frame: usize| {
            let slot = &table.slots[frame];
            slot.load == Load::Ready && (slot.pins > 0 || self.pages.dirty_lsn(frame).is_some())
        };
        let table = self.lock();
        let mut due: Vec<(Tag, usize)> = (0..self.config.frames)
            .filter(|&frame| may_be_dirty(&table, frame))
            .filter_map(|frame| Some((table.slots[frame].tag?, frame)))
            .collect();
        drop(table);
        due.sort_unstable();
        let frames = due.iter().map(|due| due.1);
        self.flush_wal(
            frames.clone().filter_map(|frame| self.pages.dirty_lsn(frame)).max().unwrap_or(EndLsn(0)),
        )?;
        drop(self.write_covered(Vec::new(), frames.peekable())?);

        // What is left was busy, and is worth waiting for.
        for (tag, frame) in due {
            let mut table = self.lock();
            if table.slots[frame].tag == Some(tag) && may_be_dirty(&table, frame) {
                table.pin(frame);
                drop(table);
                let pin = Pinned { cache: self, frame, block: tag.block };
                let page = pin.share();
                let mut table = self.lock();
                while table.slots[frame].writing {
                    table = self.sleep(table);
                }
                drop(self.write_page(table, page, None)?);
            }
        }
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
        mut run: Run<'a, H>,
        mut others: Peekable<impl Iterator<Item = usize>>,
    ) -> Result<(Locked<'a, H>, u64)> {
        let flushed = self.host.flushed();
        let (mut table, mut written) = (self.lock(), 0);
        loop {
            self.lengthen(&mut table, &mut run, &mut others, flushed);
            let Some(tag) = run.first().and_then(|page| table.slots[page.frame()].tag) else {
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
        run: &mut Run<'a, H>,
        others: &mut Peekable<impl Iterator<Item = usize>>,
        flushed: EndLsn,
    ) {
        let first = |table: &Table<H>, run: &Run<'a, H>| table.slots[run.first()?.frame()].tag;
        while let Some(&frame) = others.peek().filter(|_| run.len() < self.config.combine_limit) {
            let slot = table.slots[frame];
            if slot.load == Load::Ready && !slot.writing {
                if first(table, run).is_some_and(|first| slot.tag != Some(first.plus(run.len()))) {
                    return;
                }
                if let Some(page) = self.lock_if_covered(frame, flushed) {
                    table.slots[frame].writing = true;
                    run.push(page);
                }
            }
            others.next();
        }
    }

    fn lock_if_covered(&self, frame: usize, flushed: EndLsn) -> Option<Shared<'_, H::Sys>> {
        let too_early = H::Sys::broken(Break::StalePageLsn).then(|| self.pages.dirty_lsn(frame));
        let page = self.pages.try_share(frame)?;
        let lsn = too_early.unwrap_or_else(|| self.pages.dirty_lsn(frame))?;
        (lsn <= flushed || H::Sys::broken(Break::DataBeforeWal)).then_some(page)
    }

    /// After a failure the pages stay dirty.
    fn write_run(&self, file: &H::File, first: u32, run: &Run<'_, H>) -> io::Result<()> {
        let mut buffers: Vec<_> = run.iter().map(|page| IoSlice::new(page)).collect();
        let (mut rest, mut offset) = (&mut buffers[..], self.offset(first));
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
        run.iter().for_each(Shared::mark_clean);
        self.counters.blocks_written.add(run.len() as u64);
        Ok(())
    }

    /// Unlocks the pages before their frames can count as idle.
    fn release(&self, run: Run<'_, H>) -> Locked<'_, H> {
        let frames: Vec<usize> = run.into_iter().map(|page| page.frame()).collect();
        let mut table = self.lock();
        frames.into_iter().for_each(|frame| table.slots[frame].writing = false);
        self.wake(&table);
        table
    }
}
