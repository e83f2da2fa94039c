//! A simulated data file, and a simulated kernel that reads it in the background.
//!
//! - A write reaches the platter at once, which is the worst case for `wal-before-data`.
//! - A read or a write can be short, and stop inside a page. It can fail with EIO.
//! - One block can be bad: every read that includes it fails as a whole.
//! - The kernel takes two reads at a time, and ends them in any order.
//!
//! Each call is one step, and orders no memory.

use std::io::{self, IoSlice, IoSliceMut};
use std::path::Path;

use walbuf::pool::checking::{EndedRead, Host, Transfer};
use walbuf::{EndLsn, Error};

use super::Journal;
use crate::engine::observer::{reach, violate};
use crate::engine::weak::{Choice, Weak};
use crate::engine::{Engine, Shared};
use crate::property::{Property, lsn};

/// An LSN, a block number and a version.
pub const PAGE: usize = 16;
const KERNEL_QUEUE: usize = 2;
const EIO: i32 = 5;

/// What may go wrong with the data file. Only the weak-memory engine can choose faults.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct DataFaults {
    /// Reads and writes that are short.
    pub shorts: u8,
    /// Reads and writes that fail.
    pub errors: u8,
    /// A block that cannot be read.
    pub bad_block: Option<u32>,
    /// Whether the kernel may end a later read first.
    pub reorder: bool,
}

/// What a page holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Contents {
    pub lsn: EndLsn,
    pub block: u32,
    /// The number of changes to it. A new page has none, and says nothing of its block.
    pub version: u32,
}

impl Contents {
    pub fn parse(page: &[u8]) -> Self {
        let field = |index: usize| u32::from_le_bytes(page.as_chunks().0[index]);
        Self {
            lsn: EndLsn(u64::from(field(0)) << 32 | u64::from(field(1))),
            block: field(2),
            version: field(3),
        }
    }

    /// Stores all but the LSN, which is the pool's to store.
    pub fn store(page: &mut [u8], block: u32, version: u32) {
        page[8..].copy_from_slice([block, version].map(u32::to_le_bytes).as_flattened());
    }
}

#[derive(Default, Hash)]
struct Platter {
    bytes: Vec<u8>,
    faults: DataFaults,
    failed: bool,
}

impl Platter {
    fn pages(&self) -> Vec<Contents> {
        self.bytes.chunks_exact(PAGE).map(Contents::parse).collect()
    }
}

pub struct SimHost<J: Journal> {
    pub journal: J,
    platter: Shared<Platter>,
    /// The number of changes to each frame, whose bytes the engine does not see. Frames may share a count.
    frames: [Shared<u32>; 8],
    submitted: Shared<Vec<Transfer<Self>>>,
}

impl<J: Journal> SimHost<J> {
    /// A file of `blocks` pages, each in its first version.
    pub fn new(journal: J, blocks: u32) -> Self {
        let mut bytes = vec![0; blocks as usize * PAGE];
        for (block, page) in (0..).zip(bytes.chunks_mut(PAGE)) {
            Contents::store(page, block, 1);
        }
        Self {
            journal,
            platter: Shared::new(Platter { bytes, ..Platter::default() }),
            frames: Default::default(),
            submitted: Shared::default(),
        }
    }

    pub fn allow(&self, faults: DataFaults) {
        self.platter.lock().faults = faults;
    }

    /// Tells a reduced search that the caller reads this part of a frame.
    pub fn read_frame(&self, bytes: &[u8]) {
        drop(self.frame_of(bytes).lock());
    }

    /// Tells it that the caller changes this part of a frame.
    pub fn change_frame(&self, bytes: &[u8]) {
        *self.frame_of(bytes).lock() += 1;
    }

    /// The pool's memory is aligned, so an address gives the same frame in every execution.
    fn frame_of(&self, bytes: &[u8]) -> &Shared<u32> {
        &self.frames[bytes.as_ptr().addr() / PAGE % self.frames.len()]
    }

    pub fn is_bad(&self, block: u32) -> bool {
        self.platter.look(|platter| platter.faults.bad_block == Some(block))
    }

    /// Whether anything but a bad block has failed.
    pub fn has_failed(&self) -> bool {
        self.platter.look(|platter| platter.failed) || self.journal.is_dead()
    }

    /// The file's whole pages. This is no call: it takes no step.
    pub fn pages(&self) -> Vec<Contents> {
        self.platter.look(Platter::pages)
    }

    /// `wal-before-data`, for a log that is durable up to `end`.
    pub fn check_pages(&self, end: EndLsn) {
        let ahead =
            |platter: &Platter| platter.pages().into_iter().enumerate().find(|(_, page)| page.lsn > end);
        if let Some((block, page)) = self.platter.look(ahead) {
            let (page, end) = (lsn(page.lsn.0), lsn(end.0));
            let message = format!("Block {block} is on disk with LSN {page}, but durable WAL ends at {end}.");
            violate(Property::WalBeforeData, message);
        }
    }

    /// Takes a step, and lets the engine choose how many of `len` bytes the call moves.
    fn call(&self, function: &'static str, len: usize) -> io::Result<usize> {
        J::Sys::pause();
        if self.journal.is_dead() {
            return Err(io::Error::from_raw_os_error(EIO));
        }
        let faults = self.platter.look(|platter| platter.faults);
        let strikes = |left: u8| left > 0 && Weak::choose(Choice::Fault, 2) == 1;
        if strikes(faults.errors) {
            let mut platter = self.platter.lock();
            platter.faults.errors -= 1;
            platter.failed = true;
            J::Sys::note(function, || "fails with EIO".into());
            return Err(io::Error::from_raw_os_error(EIO));
        }
        if len > 8 && strikes(faults.shorts) {
            self.platter.lock().faults.shorts -= 1;
            reach("a transfer is short");
            return Ok(len / 2 + 3);
        }
        Ok(len)
    }
}

fn blocks(offset: u64, len: usize) -> std::ops::Range<u32> {
    (offset as usize / PAGE) as u32..(offset as usize + len).div_ceil(PAGE) as u32
}

fn describe(blocks: std::ops::Range<u32>) -> String {
    match blocks.len() {
        1 => format!("block {}", blocks.start),
        _ => format!("blocks {} to {}", blocks.start, blocks.end - 1),
    }
}

impl<J: Journal> Host for SimHost<J> {
    type Sys = J::Sys;
    type File = ();

    fn flushed(&self) -> EndLsn {
        self.journal.flushed()
    }

    fn flush(&self, upto: EndLsn) -> walbuf::Result<()> {
        reach("a page waits for WAL");
        if self.journal.flush(upto) { Ok(()) } else { Err(Error::Closed) }
    }

    fn path((): &()) -> &Path {
        Path::new("table")
    }

    fn read(&self, (): &(), offset: u64, dst: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let len = self.call("smgrreadv", dst.iter().map(|page| page.len()).sum())?;
        if blocks(offset, len).any(|block| self.is_bad(block)) {
            J::Sys::note("smgrreadv", || format!("{}: EIO", describe(blocks(offset, len))));
            return Err(io::Error::from_raw_os_error(EIO));
        }
        J::Sys::note("smgrreadv", || describe(blocks(offset, len)));
        if len > PAGE {
            reach("reads are combined");
        }
        let bytes = self.platter.look(|platter| {
            let rest = platter.bytes.get(offset as usize..).unwrap_or_default();
            rest[..len.min(rest.len())].to_vec()
        });
        for page in dst.iter() {
            self.change_frame(page);
        }
        io::Read::read_vectored(&mut bytes.as_slice(), dst)
    }

    fn write(&self, (): &(), offset: u64, src: &[IoSlice<'_>]) -> io::Result<usize> {
        for page in src {
            self.read_frame(page);
        }
        let all: Vec<u8> = src.iter().flat_map(|page| page.iter().copied()).collect();
        let (start, len) = (offset as usize, self.call("smgrwritev", all.len())?);
        self.platter.update(|platter| {
            let size = platter.bytes.len().max((start + len).next_multiple_of(PAGE));
            platter.bytes.resize(size, 0);
            platter.bytes[start..][..len].copy_from_slice(&all[..len]);
        });
        J::Sys::note("smgrwritev", || {
            let lsns: Vec<_> =
                blocks(offset, len).map(|block| lsn(self.pages()[block as usize].lsn.0)).collect();
            format!("{}, with LSN {}", describe(blocks(offset, len)), lsns.join(" and "))
        });
        if len > PAGE {
            reach("writes are combined");
        }
        if let Some(end) = self.journal.durable() {
            self.check_pages(end);
        }
        Ok(len)
    }

    fn submit(&self, transfer: Transfer<Self>) -> Result<(), Transfer<Self>> {
        J::Sys::pause();
        let mut submitted = self.submitted.lock();
        if submitted.len() == KERNEL_QUEUE {
            reach("the kernel's queue is full");
            return Err(transfer);
        }
        J::Sys::note("pgaio_uring_submit", || describe(blocks(transfer.offset, transfer.size())));
        submitted.push(transfer);
        Ok(())
    }

    fn reap(&self) -> io::Result<Vec<EndedRead<Self>>> {
        J::Sys::pause();
        let mut submitted = self.submitted.lock();
        if submitted.is_empty() {
            violate(Property::Progress, "A thread waits for the kernel, which has no read to end.".into());
            return Err(io::ErrorKind::Deadlock.into());
        }
        let reorder = self.platter.look(|platter| platter.faults.reorder);
        let index = if reorder { Weak::choose(Choice::Other, submitted.len()) } else { 0 };
        if index > 0 {
            reach("a later read ends first");
        }
        let mut transfer = submitted.remove(index);
        drop(submitted);
        let result = self.read(&(), transfer.offset, &mut transfer.buffers());
        Ok(vec![EndedRead { transfer, result }])
    }
}
