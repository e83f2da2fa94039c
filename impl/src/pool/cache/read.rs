//! Reading pages in: `StartReadBuffers` and `WaitReadBuffers`.
//!
//! A combined read that fails reports nothing. It leaves its unread frames absent, and whoever needs
//! one reads that block alone. So an error belongs to one block, and to a caller who asked for it.

use std::io::{self, IoSliceMut};
use std::sync::Arc;

use super::table::Load;
use super::{BufferTag, Cache, EndedRead, Host, Locked, Pinned, Transfer};
use crate::pool::IoMethod;
use crate::pool::error::{Error, Result};
use crate::sys::{Condvar, Site, Sys};

/// A pin on a frame whose block may not have arrived. [`Cache::wait`] or [`Cache::abandon`] ends it.
#[derive(Clone, Copy)]
pub struct PendingPin {
    frame: usize,
    block: u32,
    pub arrival: Arrival,
}

/// How a pinned frame gets its block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// The block was in the pool.
    Hit,
    /// The first block of a read that the holder began.
    Leads,
    /// A later block of such a read, or a block of someone else's.
    Follows,
}

/// Where a block is, or can go.
enum Lookup {
    /// It has this frame, but may not have arrived.
    Found(usize),
    /// It has none, and this one is idle and clean.
    Vacant(usize),
}

/// How far a read came.
struct Filled {
    bytes: usize,
    /// Why it stopped short, if it did.
    result: io::Result<()>,
}

impl<H: Host> Cache<H> {
    /// Pins one block, and reads it in this thread if need be: `ReadBuffer`.
    pub fn read(&self, tag: BufferTag) -> Result<Pinned<'_, H>> {
        let (mut table, lookup) = self.look_up(self.lock(), tag)?;
        let frame = match lookup {
            Lookup::Found(frame) => {
                table.hit(frame);
                frame
            }
            Lookup::Vacant(frame) => {
                table.assign(frame, tag, Load::Absent);
                frame
            }
        };
        self.complete(table, frame, tag.block)
    }

    /// Pins a block if it is in the pool and ready.
    #[inline(always)]
    pub(super) fn cached(&self, tag: BufferTag) -> Option<Pinned<'_, H>> {
        self.pin_if_ready(tag).map(|frame| Pinned { cache: self, frame, block: tag.block })
    }

    /// Gives only the frame, which fits in registers: a cached scan notices the difference.
    fn pin_if_ready(&self, tag: BufferTag) -> Option<usize> {
        let mut table = self.lock();
        let frame = table.find(tag).filter(|&frame| table.frames[frame].load == Load::Ready)?;
        table.hit(frame);
        Some(frame)
    }

    /// The block's frame, or else one that it can be assigned to.
    #[inline]
    fn look_up<'a>(&'a self, table: Locked<'a, H>, tag: BufferTag) -> Result<(Locked<'a, H>, Lookup)> {
        if let Some(frame) = table.find(tag) {
            return Ok((table, Lookup::Found(frame)));
        }
        let file = &table.files[tag.file as usize];
        if tag.block >= file.blocks {
            let path = H::path(&file.handle).into();
            return Err(Error::NoSuchBlock { path, block: tag.block, blocks: file.blocks });
        }
        let (table, vacant) = self.vacate(table, None)?;
        // Another thread may have brought the block in while a victim was written.
        match table.find(tag) {
            Some(frame) => Ok((table, Lookup::Found(frame))),
            None => Ok((table, Lookup::Vacant(vacant))),
        }
    }

    /// Pins some of the `count` blocks from `first` on, and passes each pin to `give`: one block that
    /// has a frame, or a run that has none, whose read it begins. Only the first block can fail.
    ///
    /// Look-ahead stops when half of the pool is pinned, which leaves frames for pages that are
    /// needed now. So unless the first block is `needed`, there may be no pin.
    pub(super) fn start(
        &self,
        first: BufferTag,
        count: usize,
        needed: bool,
        mut give: impl FnMut(PendingPin),
    ) -> Result<()> {
        let mut table = self.lock();
        let mut pages = Vec::new();
        while pages.len() < count {
            let is_first = pages.is_empty();
            if table.pinned >= self.config.frames / 2 && !(needed && is_first) {
                break;
            }
            let tag = first.plus(pages.len());
            let lookup = match self.look_up(table, tag) {
                Ok((relocked, lookup)) => {
                    table = relocked;
                    lookup
                }
                Err(error) if is_first => return Err(error),
                Err(_) => {
                    table = self.lock();
                    break;
                }
            };
            match lookup {
                Lookup::Vacant(frame) => {
                    table.assign(frame, tag, Load::Claimed);
                    let arrival = if is_first { Arrival::Leads } else { Arrival::Follows };
                    give(PendingPin { frame, block: tag.block, arrival });
                    pages.push(self.pages.exclude_owned(frame));
                }
                Lookup::Found(frame) if is_first => {
                    table.hit(frame);
                    let arrival =
                        if table.frames[frame].load == Load::Ready { Arrival::Hit } else { Arrival::Follows };
                    give(PendingPin { frame, block: tag.block, arrival });
                    return Ok(());
                }
                // The run ends here. The block is not pinned yet, so there is no pin to hand on.
                Lookup::Found(_) => break,
            }
        }
        if !pages.is_empty() {
            let file = Arc::clone(&table.files[first.file as usize].handle);
            drop(table);
            self.issue(Transfer { file, offset: self.offset(first.block), pages }, needed);
        }
        Ok(())
    }

    fn issue(&self, transfer: Transfer<H>, needed: bool) {
        let frames: Vec<usize> = transfer.frames().collect();
        let unstarted = match self.config.method {
            IoMethod::IoUring => self.host.submit(transfer).err(),
            IoMethod::Sync if !needed => {
                self.host.advise(&transfer);
                Some(transfer)
            }
            IoMethod::Sync | IoMethod::Worker => Some(transfer),
        };
        let mut table = self.lock();
        for frame in frames {
            // Another thread may have reaped the read already.
            if table.frames[frame].load == Load::Claimed {
                table.frames[frame].load = if unstarted.is_some() { Load::Reading } else { Load::Submitted };
            }
        }
        if let Some(transfer) = unstarted {
            table.unstarted.push_back(transfer);
        }
        self.wake(&table);
        let idle_workers = table.idle_workers;
        drop(table);
        if idle_workers > 0 {
            self.work_arrived.notify_one(Site::WakeWorkers);
        }
    }

    /// Waits for a pin's block.
    #[inline]
    pub(super) fn wait(&self, PendingPin { frame, block, arrival }: PendingPin) -> Result<Pinned<'_, H>> {
        match arrival {
            Arrival::Hit => Ok(Pinned { cache: self, frame, block }),
            Arrival::Leads | Arrival::Follows => self.complete(self.lock(), frame, block),
        }
    }

    /// Gives a pin up. The read that it leads is called off, or waited out if it has begun.
    pub(super) fn abandon(&self, PendingPin { frame, arrival, .. }: PendingPin) {
        let mut table = self.lock();
        if arrival == Arrival::Leads {
            if let Some(transfer) = table.take_unstarted(frame) {
                drop(table);
                table = self.finish(transfer, 0);
            }
            // If the kernel cannot be asked, its frames simply never become idle.
            table = self.settle(table, frame).unwrap_or_else(|_| self.lock());
        }
        table.unpin(frame);
    }

    /// Turns a pin into a page, or gives the pin up.
    #[inline]
    fn complete<'a>(&'a self, table: Locked<'a, H>, frame: usize, block: u32) -> Result<Pinned<'a, H>> {
        let loaded = if table.frames[frame].load == Load::Ready {
            drop(table);
            Ok(())
        } else {
            self.load(table, frame)
        };
        // After a failure, dropping this gives the pin up.
        let pin = Pinned { cache: self, frame, block };
        loaded?;
        Ok(pin)
    }

    fn load<'a>(&'a self, table: Locked<'a, H>, frame: usize) -> Result<()> {
        let tag = table.frames[frame].tag.expect("a pinned frame has a block");
        let file = Arc::clone(&table.files[tag.file as usize].handle);
        let unreadable = |cause| Error::Unreadable {
            path: H::path(&file).into(),
            block: tag.block,
            cause: Arc::new(cause),
        };
        let mut table = self.settle(table, frame).map_err(unreadable)?;
        if table.frames[frame].load == Load::Ready {
            return Ok(());
        }
        table.frames[frame].load = Load::Reading;
        drop(table);
        let pages = vec![self.pages.exclude_owned(frame)];
        let mut transfer = Transfer { file: Arc::clone(&file), offset: self.offset(tag.block), pages };
        let Filled { bytes, result } = self.fill(&mut transfer, 0);
        drop(self.finish(transfer, bytes));
        result.map_err(unreadable)
    }

    /// Returns once the frame is ready or absent, and does what that takes.
    fn settle<'a>(&'a self, mut table: Locked<'a, H>, frame: usize) -> io::Result<Locked<'a, H>> {
        loop {
            table = match table.frames[frame].load {
                Load::Ready | Load::Absent => return Ok(table),
                Load::Submitted if !table.reaping => self.reap(table)?,
                Load::Reading if self.config.method != IoMethod::Worker => {
                    match table.take_unstarted(frame) {
                        Some(transfer) => self.perform(table, transfer),
                        None => self.sleep(table),
                    }
                }
                Load::Claimed | Load::Reading | Load::Submitted => self.sleep(table),
            };
        }
    }

    /// Finishes whichever reads the kernel ends next, whoever began them.
    fn reap<'a>(&'a self, mut table: Locked<'a, H>) -> io::Result<Locked<'a, H>> {
        table.reaping = true;
        drop(table);
        let reaped = self.finish_ended_reads();
        let mut table = self.lock();
        table.reaping = false;
        self.wake(&table);
        reaped?;
        Ok(table)
    }

    fn finish_ended_reads(&self) -> io::Result<()> {
        for EndedRead { mut transfer, result } in self.host.reap()? {
            self.counters.reads.add(1);
            self.counters.background_reads.add(1);
            // What the kernel left unread is read here.
            let done = self.fill(&mut transfer, result.unwrap_or(0)).bytes;
            drop(self.finish(transfer, done));
        }
        Ok(())
    }

    /// An I/O worker's life, which lasts until [`Self::stop_workers`].
    pub fn serve(&self) {
        let mut table = self.lock();
        loop {
            if let Some(transfer) = table.unstarted.pop_front() {
                self.counters.background_reads.add(1);
                table = self.perform(table, transfer);
            } else if table.stopping {
                return;
            } else {
                table.idle_workers += 1;
                table = H::Sys::wait(Site::AwaitWork, &self.work_arrived, table, None);
                table.idle_workers -= 1;
            }
        }
    }

    /// Lets the workers end. No stream may start a read afterwards.
    pub fn stop_workers(&self) {
        self.lock().stopping = true;
        self.work_arrived.notify_all(Site::WakeWorkers);
    }

    fn perform<'a>(&'a self, table: Locked<'a, H>, mut transfer: Transfer<H>) -> Locked<'a, H> {
        drop(table);
        let done = self.fill(&mut transfer, 0).bytes;
        self.finish(transfer, done)
    }

    /// Reads what follows the first `done` bytes, through any short reads, and says how far it came.
    fn fill(&self, transfer: &mut Transfer<H>, mut done: usize) -> Filled {
        let Transfer { file, offset, pages } = transfer;
        let mut buffers: Vec<_> = pages.iter_mut().map(|page| IoSliceMut::new(page)).collect();
        let mut rest = &mut buffers[..];
        IoSliceMut::advance_slices(&mut rest, done);
        while !rest.is_empty() {
            self.counters.reads.add(1);
            match self.host.read(file, *offset + done as u64, rest) {
                Ok(0) => {
                    let error = io::Error::new(io::ErrorKind::UnexpectedEof, "the file was cut short");
                    return Filled { bytes: done, result: Err(error) };
                }
                Ok(read) => {
                    IoSliceMut::advance_slices(&mut rest, read);
                    done += read;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Filled { bytes: done, result: Err(error) },
            }
        }
        Filled { bytes: done, result: Ok(()) }
    }

    /// Ends a read that got `done` bytes. The pages are unlocked before anyone is told.
    fn finish(&self, transfer: Transfer<H>, done: usize) -> Locked<'_, H> {
        let frames: Vec<usize> = transfer.frames().collect();
        drop(transfer);
        let (filled, unfilled) = frames.split_at(done / self.config.page_size);
        self.counters.blocks_read.add(filled.len() as u64);
        let mut table = self.lock();
        for &frame in filled {
            table.frames[frame].load = Load::Ready;
        }
        for &frame in unfilled {
            table.frames[frame].load = Load::Absent;
        }
        self.wake(&table);
        table
    }
}
