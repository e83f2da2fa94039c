//! Which block is in which frame, who pins it, and which frame goes next. One lock guards it all.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::host::{Host, Transfer};

/// `BM_MAX_USAGE_COUNT`.
const MAX_USAGE: u8 = 5;

/// A block of one of the pool's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferTag {
    /// The number that [`Cache::add_file`](super::Cache::add_file) gave.
    pub file: u32,
    /// The block.
    pub block: u32,
}

impl BufferTag {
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

/// What the table knows of one frame: `BufferDesc`.
#[derive(Clone, Copy, Default)]
pub struct FrameState {
    /// The block that the frame is given to.
    pub tag: Option<BufferTag>,
    /// Whether that block has arrived.
    pub load: Load,
    /// How many pins keep the frame as it is.
    pub pins: usize,
    /// Raised by each hit and lowered by the clock sweep, which takes the frame at 0.
    pub usage: u8,
    /// A thread is writing the page out. It holds the content lock in share mode, but needs no pin.
    pub writing: bool,
}

impl FrameState {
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
    /// The files, by their numbers.
    pub files: Vec<OpenFile<H>>,
    /// The frames, by their numbers.
    pub frames: Vec<FrameState>,
    /// The frame of each block that has one.
    by_tag: HashMap<BufferTag, usize>,
    /// The frame that the clock sweep looks at next.
    hand: usize,
    /// How many frames have a pin.
    pub pinned: usize,
    /// How many requests found their block in a frame.
    pub hits: u64,
    /// Reads that wait for a worker, or for the first thread that needs one of their blocks.
    pub unstarted: VecDeque<Transfer<H>>,
    /// A thread is waiting for the kernel on behalf of all.
    pub reaping: bool,
    /// How many threads wait for some frame's read or write.
    pub sleepers: usize,
    /// How many workers wait for a read to do.
    pub idle_workers: usize,
    /// Whether workers end once they are idle.
    pub stopping: bool,
}

impl<H: Host> Table<H> {
    pub fn new(frames: usize) -> Self {
        Self {
            files: Vec::new(),
            frames: vec![FrameState::default(); frames],
            by_tag: HashMap::with_capacity(frames),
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

    pub fn find(&self, tag: BufferTag) -> Option<usize> {
        self.by_tag.get(&tag).copied()
    }

    /// Pins a frame for a caller who found its block there.
    pub fn hit(&mut self, frame: usize) {
        self.hits += 1;
        self.frames[frame].usage = (self.frames[frame].usage + 1).min(MAX_USAGE);
        self.pin(frame);
    }

    pub fn pin(&mut self, frame: usize) {
        if self.frames[frame].pins == 0 {
            self.pinned += 1;
        }
        self.frames[frame].pins += 1;
    }

    pub fn unpin(&mut self, frame: usize) {
        let state = &mut self.frames[frame];
        state.pins -= 1;
        if state.pins == 0 {
            self.pinned -= 1;
            if state.load == Load::Absent {
                self.forget(frame);
            }
        }
    }

    /// Gives an idle, clean frame to a block, and pins it.
    pub fn assign(&mut self, frame: usize, tag: BufferTag, load: Load) {
        self.forget(frame);
        self.by_tag.insert(tag, frame);
        self.frames[frame] = FrameState { tag: Some(tag), load, usage: 1, ..self.frames[frame] };
        self.pin(frame);
    }

    fn forget(&mut self, frame: usize) {
        self.frames[frame].usage = 0;
        if let Some(tag) = self.frames[frame].tag.take() {
            self.by_tag.remove(&tag);
        }
    }

    /// The clock sweep: `StrategyGetBuffer`. It fails only if no frame is idle.
    pub fn sweep(&mut self) -> Option<usize> {
        let mut busy_in_a_row = 0;
        while busy_in_a_row < self.frames.len() {
            let frame = self.hand;
            self.hand = (frame + 1) % self.frames.len();
            let state = &mut self.frames[frame];
            if !state.is_idle() {
                busy_in_a_row += 1;
            } else if state.usage == 0 {
                return Some(frame);
            } else {
                state.usage -= 1;
                busy_in_a_row = 0;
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
