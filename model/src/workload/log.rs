//! Workloads for the whole log, on a disk with faults and crashes.

use walbuf::PrepareAhead;

use super::{Choose, NAMES, Workload, several};
use crate::disk::Faults;
use crate::engine::Plan;
use crate::rig::{LogRig, LogSizes, Process};

/// One call on the whole log.
#[derive(Clone, Copy, Debug)]
enum LogOp {
    Append(usize),
    Commit(usize),
    Switch,
    WriteBehind,
    PrepareAll,
    Prewrite,
    RecordFlushed,
    /// Removes all that it can.
    Remove,
    /// Reads all that is flushed, from this many bytes before the end of the log, or from the start.
    Read(Option<u64>),
    /// Reads all the bytes that are flushed, this many at a time.
    ReadBytes(usize),
}

impl LogOp {
    fn generate(choose: Choose<'_>) -> Self {
        // Whole words give exact fits to pages and segments far more often.
        let len = if choose(4) < 3 { 32 + 8 * choose(12) } else { 27 + choose(200) };
        match choose(20) {
            0..=5 => Self::Commit(len),
            6..=8 => Self::Append(len),
            9 => Self::Switch,
            10 => Self::WriteBehind,
            11 => Self::PrepareAll,
            12 => Self::Prewrite,
            13..=14 => Self::RecordFlushed,
            15..=16 => Self::Remove,
            17 => Self::Read(None),
            18 => Self::ReadBytes(len),
            _ => Self::Read(Some(len as u64)),
        }
    }

    fn run(self, process: &Process) {
        match self {
            Self::Append(len) => _ = process.append(len),
            Self::Commit(len) => _ = process.commit(len),
            Self::Switch => _ = process.switch_segment(),
            Self::WriteBehind => process.write_behind(),
            Self::PrepareAll => process.log.ring.prepare_ahead(PrepareAhead::AllWritten),
            Self::Prewrite => process.prewrite(),
            Self::RecordFlushed => process.record_flushed(),
            Self::Remove => _ = process.remove_before(u64::MAX),
            Self::Read(None) => process.reader(0).drain(),
            Self::Read(Some(back)) => {
                let from = process.log.ring.reserved().0.saturating_sub(back);
                process.reader(from.max(process.layout().segment)).drain();
            }
            Self::ReadBytes(len) => process.byte_reader(0).drain(len),
        }
    }
}

fn run_all(ops: Vec<LogOp>, process: &Process) {
    for op in ops {
        op.run(process);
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
        let threads = several(choose, 1, 4, ops);
        Self { sizes, faults, before, threads, later_lives: several(choose, 0, 2, ops) }
    }
}

impl LogWork {
    /// Faults start with the threads.
    pub fn plan(self) -> Plan {
        let process = LogRig::new(self.sizes).open().expect("an empty disk opens");
        run_all(self.before, &process);
        let mut plan = process.plan(self.faults);
        for (name, ops) in NAMES.into_iter().zip(self.threads) {
            plan = plan.thread(name, |process| run_all(ops, process));
        }
        plan.finish(move |first| {
            let mut latest = None;
            for ops in self.later_lives {
                let Some(next) = latest.as_ref().unwrap_or(first).restart(None) else { return };
                run_all(ops, &next);
                latest = Some(next);
            }
            latest.as_ref().unwrap_or(first).crash_and_check(None);
        })
    }
}
