//! Workloads for the ring alone.

use walbuf::checking::{Extent, Geometry, Layout};
use walbuf::{Mark, PrepareAhead};

use super::{Choose, NAMES, Workload, several};
use crate::engine::{Engine, Plan};
use crate::rig::RingRig;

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
        let mut plan = rig.plan();
        for (name, ops) in NAMES.into_iter().zip(self.threads) {
            plan = plan.thread(name, |rig| {
                for op in ops {
                    op.run(rig);
                }
            });
        }
        plan.finish(RingRig::check_all_and_close)
    }
}
