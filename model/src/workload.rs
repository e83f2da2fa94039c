//! Workloads made from a stream of choices, for sampling, property tests and fuzzers alike.

use walbuf::checking::{Extent, Geometry, Layout};
use walbuf::{Mark, PrepareAhead};

use crate::disk::Faults;
use crate::engine::{Engine, Plan};
use crate::rig::{LogRig, LogSizes, Process, RingRig};

const NAMES: [&str; 7] = ["thread 1", "thread 2", "thread 3", "thread 4", "thread 5", "thread 6", "thread 7"];

/// Gives a number below its argument.
pub type Choose<'a> = &'a mut dyn FnMut(usize) -> usize;

/// Something that choices can make.
pub trait Workload {
    /// The workload for these choices. All zeros give the smallest.
    fn generate(choose: Choose<'_>) -> Self;
}

fn several<T>(
    choose: Choose<'_>,
    least: usize,
    most: usize,
    mut make: impl FnMut(Choose<'_>) -> T,
) -> Vec<T> {
    (0..least + choose(most - least + 1)).map(|_| make(choose)).collect()
}

/// One call on the ring.
#[derive(Clone, Copy, Debug)]
pub enum RingOp {
    /// Appends this many bytes.
    Append(u64),
    /// Appends this many bytes and flushes them.
    Commit(u64),
    /// Appends a switch of this many bytes.
    Switch(u64),
    /// Writes the complete pages.
    WriteBehind,
    /// Prepares every written page.
    PrepareAll,
    /// Prepares this many pages ahead.
    Prepare(usize),
    /// Waits for all insertions, and reads this many bytes before their end.
    ReadBelow(u64),
    /// Reads a range, which may reach beyond the log.
    Read(u64, u64),
    /// Follows a mark to this position, which somebody must flush.
    Follow(Mark, u64),
    /// Reads the marks.
    Marks,
}

impl RingOp {
    /// Any operation that cannot wait for ever, on a ring of `capacity` bytes.
    pub fn generate(choose: Choose<'_>, capacity: u64) -> Self {
        let kind = choose(16);
        let mut size = |most: u64| 1 + choose(most as usize) as u64;
        match kind {
            0..=2 => Self::Append(size(capacity)),
            3 => Self::Append(size(capacity * 2)),
            4 => Self::Commit(size(capacity)),
            5 => Self::ReadBelow(size(capacity + 8)),
            // These take no lock first, so they can be as stale as the memory model allows.
            6..=8 => Self::Read(0, capacity),
            9 => Self::Read(size(capacity * 2) - 1, size(capacity)),
            10..=11 => Self::PrepareAll,
            12 => Self::Prepare(size(2) as usize),
            13 => Self::WriteBehind,
            14 => Self::Marks,
            _ => Self::Switch(size(16)),
        }
    }

    /// Makes the call, which checks its own result.
    pub fn run<S: Engine>(self, rig: &RingRig<S>) {
        match self {
            Self::Append(len) => _ = rig.append(len),
            Self::Commit(len) => _ = rig.commit(len),
            Self::Switch(len) => _ = rig.append_with(len, Extent::RestOfSegment),
            Self::WriteBehind => rig.write_behind(),
            Self::PrepareAll => rig.replace(),
            Self::Prepare(pages) => rig.ring.prepare_ahead(PrepareAhead::Pages(pages)),
            Self::ReadBelow(len) => {
                let end = rig.ring.reserved().0;
                rig.await_inserted(end);
                rig.read(end.saturating_sub(len), len.min(end), end);
            }
            Self::Read(start, len) => _ = rig.read(start, len, 0),
            Self::Follow(mark, upto) => _ = rig.follow(mark, upto),
            Self::Marks => rig.check_marks(),
        }
    }
}

/// Threads of operations on a ring.
#[derive(Clone, Debug)]
pub struct RingWork {
    /// The ring.
    pub geometry: Geometry,
    /// Each thread's operations.
    pub threads: Vec<Vec<RingOp>>,
}

/// Any geometry with pages of up to `1 << most_shift` words and up to `most_slots` slots.
pub fn geometry(choose: Choose<'_>, most_shift: usize, most_slots: usize) -> Geometry {
    let shift = choose(most_shift + 1);
    let words = 1 << shift;
    let short_header = choose(words.min(4)) as u64 * 8;
    let long_header = (choose(words.min(6)) as u64 * 8).max(short_header);
    let page = words as u64 * 8;
    let layout = Layout { page, segment: page * (4 - choose(4) as u64), short_header, long_header };
    Geometry {
        layout,
        slots: 1 + choose(most_slots),
        locks: 1 + choose(3),
        write_unit: 8 << choose(shift + 1),
        batch: 3 - choose(3) as u64,
    }
}

impl Workload for RingWork {
    fn generate(choose: Choose<'_>) -> Self {
        let geometry = geometry(choose, 2, 3);
        let thread = |choose: Choose<'_>| {
            several(choose, 1, 4, |choose| RingOp::generate(choose, geometry.capacity()))
        };
        Self { geometry, threads: several(choose, 2, NAMES.len(), thread) }
    }
}

impl RingWork {
    /// The threads start on a ring that is full of written pages.
    pub fn plan<S: Engine>(self) -> Plan {
        let rig = RingRig::<S>::new(self.geometry);
        let Layout { page, long_header, .. } = self.geometry.layout;
        rig.commit((page - long_header) * self.geometry.slots as u64);
        let threads = NAMES.into_iter().zip(self.threads);
        let cast = threads.fold(rig.cast(), |cast, (name, ops)| {
            cast.thread(name, |rig| ops.into_iter().for_each(|op| op.run(rig)))
        });
        cast.finish(RingRig::check_all)
    }
}

/// One call on the whole log.
#[derive(Clone, Copy, Debug)]
enum LogOp {
    Append(usize),
    Commit(usize),
    Switch,
    WriteBehind,
    PrepareAll,
    Prewrite,
    /// Removes all that it can.
    Remove,
    /// Reads all that is flushed, from this many bytes before the end of the log, or from the start.
    Read(Option<u64>),
}

impl LogOp {
    fn generate(choose: Choose<'_>) -> Self {
        // Whole words give exact fits to pages and segments far more often.
        let mut len = || [32 + 8 * choose(12), 27 + choose(200)][choose(4) / 3];
        let len = len();
        match choose(16) {
            0..=5 => Self::Commit(len),
            6..=8 => Self::Append(len),
            9 => Self::Switch,
            10 => Self::WriteBehind,
            11 => Self::PrepareAll,
            12 => Self::Prewrite,
            13 => Self::Remove,
            14 => Self::Read(None),
            _ => Self::Read(Some(len as u64)),
        }
    }

    fn run(self, process: &Process) {
        match self {
            Self::Append(len) => _ = process.append(len),
            Self::Commit(len) => _ = process.commit(len),
            Self::Switch => process.switch_segment(),
            Self::WriteBehind => process.write_behind(),
            Self::PrepareAll => process.log.ring.prepare_ahead(PrepareAhead::AllWritten),
            Self::Prewrite => process.prewrite(),
            Self::Remove => process.remove_before(u64::MAX),
            Self::Read(back) => {
                let first = process.log.segments.identity.layout.segment;
                process
                    .reader(
                        back.map_or(0, |back| process.log.ring.reserved().0.saturating_sub(back).max(first)),
                    )
                    .drain();
            }
        }
    }
}

/// Lives of a process on one disk: one that sets the scene, one with threads, and more after crashes.
#[derive(Clone, Debug)]
pub struct LogWork {
    sizes: LogSizes,
    faults: Faults,
    before: Vec<LogOp>,
    threads: Vec<Vec<LogOp>>,
    later_lives: Vec<Vec<LogOp>>,
}

impl Workload for LogWork {
    fn generate(choose: Choose<'_>) -> Self {
        let sizes = LogSizes {
            page: 64 << choose(2),
            segment_pages: 2 + choose(2) as u64,
            slots: 1 + choose(3),
            locks: 1 + choose(2),
        };
        let faults = Faults { crashes: choose(4) as u8, errors: choose(3) as u8, shorts: choose(3) as u8 };
        let ops = |choose: Choose<'_>| several(choose, 1, 3, LogOp::generate);
        let before = several(choose, 0, 4, LogOp::generate);
        let mut threads = several(choose, 1, 4, ops);
        // The library has a single prewriter.
        threads.iter_mut().skip(1).for_each(|ops| ops.retain(|op| !matches!(op, LogOp::Prewrite)));
        Self { sizes, faults, before, threads, later_lives: several(choose, 0, 2, ops) }
    }
}

impl LogWork {
    /// Faults start with the threads.
    pub fn plan(self) -> Plan {
        let process = LogRig::new(self.sizes).open().expect("an empty disk opens");
        self.before.into_iter().for_each(|op| op.run(&process));
        let threads = NAMES.into_iter().zip(self.threads);
        let cast = threads.fold(process.cast(self.faults), |cast, (name, ops)| {
            cast.thread(name, |process| ops.into_iter().for_each(|op| op.run(process)))
        });
        cast.finish(move |first| {
            let mut latest = None;
            for ops in self.later_lives {
                let Some(next) = latest.as_ref().unwrap_or(first).restart(None) else { return };
                ops.into_iter().for_each(|op| op.run(&next));
                latest = Some(next);
            }
            latest.as_ref().unwrap_or(first).crash_and_check(None);
        })
    }
}
