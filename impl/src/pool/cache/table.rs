//! Which block is in which frame, who pins it, and which frame goes next. One lock guards it all.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::host::{Host, Transfer};

/// `BM_MAX_USAGE_COUNT`.
const MAX_USAGE: u8 = 5;

/// A block of one of the pool's files: `BufferTag`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag {
    /// The number that [`Cache::add_file`](super::Cache::add_file) gave.
    pub file: u32,
    /// The block.
    pub block: u32,
}

impl Tag {
    pub(super) fn plus(self, blocks: usize) -> Self {
        Self { block: self.block.saturating_add(blocks as u32), ..self }
    }
}

/// How far a frame is from holding its block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Load {
    /// Nobody is reading it: the frame is free, or its read failed or was called off.
    #[default]
    Absent,
    /// A stream is putting its read together.
    Claimed,
    /// Its read is in [`Table::unstarted`], or a thread is doing it.
    Reading,
    /// The kernel has its read.
    Submitted,
    /// The frame holds the block.
    Ready,
}

#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub tag: Option<Tag>,
    pub load: Load,
    pub pins: usize,
    pub usage: u8,
    /// A thread is writing the page out. It holds the content lock in share mode, but needs no pin.
    pub writing: bool,
}

impl Slot {
    /// Whether the frame may be given to another block, once it is clean. Its content lock is free.
    pub fn is_idle(&self) -> bool {
        self.pins == 0 && !self.writing && matches!(self.load, Load::Absent | Load::Ready)
    }
}

pub struct OpenFile<H: Host> {
    pub handle: Arc<H::File>,
    /// Its length, with the new pages that are not written yet. No frame holds a block beyond it.
    pub blocks: u32,
}

pub struct Table<H: Host> {
    pub files: Vec<OpenFile<H>>,
    pub slots: Vec<Slot>,
    frames: HashMap<Tag, usize>,
    hand: usize,
    /// The frames that have a pin.
    pub pinned: usize,
    pub hits: u64,
    /// Reads that wait for a worker, or for the first thread that needs one of their blocks.
    pub unstarted: VecDeque<Transfer<H>>,
    /// A thread is waiting for the kernel on behalf of all.
    pub reaping: bool,
    pub sleepers: usize,
    pub idle_workers: usize,
    pub stopping: bool,
}

impl<H: Host> Table<H> {
    pub fn new(frames: usize) -> Self {
        Self {
            files: Vec::new(),
            slots: vec![Slot::default(); frames],
            frames: HashMap::with_capacity(frames),
            hand: 0,
            pinned: 0,
            hits: 0,
            unstarted: VecDeque::new(),
            reaping: false,
            sleepers: 0,
            idle_workers: 0,
            stopping: false,
        }
    }

    pub fn find(&self, tag: Tag) -> Option<usize> {
        self.frames.get(&tag).copied()
    }

    /// Pins a frame for a caller who found its block there.
    pub fn hit(&mut self, frame: usize) {
        self.hits += 1;
        self.slots[frame].usage = (self.slots[frame].usage + 1).min(MAX_USAGE);
        self.pin(frame);
    }

    pub fn pin(&mut self, frame: usize) {
        self.pinned += usize::from(self.slots[frame].pins == 0);
        self.slots[frame].pins += 1;
    }

    pub fn unpin(&mut self, frame: usize) {
        let slot = &mut self.slots[frame];
        slot.pins -= 1;
        self.pinned -= usize::from(slot.pins == 0);
        if slot.pins == 0 && slot.load == Load::Absent {
            self.forget(frame);
        }
    }

    /// Gives an idle, clean frame to a block, and pins it.
    pub fn assign(&mut self, frame: usize, tag: Tag, load: Load) {
        self.forget(frame);
        self.frames.insert(tag, frame);
        self.slots[frame] = Slot { tag: Some(tag), load, usage: 1, ..self.slots[frame] };
        self.pin(frame);
    }

    fn forget(&mut self, frame: usize) {
        self.slots[frame].usage = 0;
        if let Some(tag) = self.slots[frame].tag.take() {
            self.frames.remove(&tag);
        }
    }

    /// The clock sweep: `StrategyGetBuffer`. It fails only if no frame is idle.
    pub fn sweep(&mut self) -> Option<usize> {
        let mut busy_in_a_row = 0;
        while busy_in_a_row < self.slots.len() {
            let frame = self.hand;
            self.hand = (frame + 1) % self.slots.len();
            let slot = &mut self.slots[frame];
            match (slot.is_idle(), slot.usage) {
                (false, _) => busy_in_a_row += 1,
                (true, 0) => return Some(frame),
                (true, usage) => (slot.usage, busy_in_a_row) = (usage - 1, 0),
            }
        }
        None
    }

    /// Takes the read of `frame` out of the queue, if nobody has begun it.
    pub fn take_unstarted(&mut self, frame: usize) -> Option<Transfer<H>> {
        let place = self.unstarted.iter().position(|read| read.frames().any(|other| other == frame))?;
        self.unstarted.remove(place)
    }
}
