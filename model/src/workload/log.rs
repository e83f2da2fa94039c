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
        let mut plan = process.plan(self.faults);
        for (name, ops) in NAMES.into_iter().zip(self.threads) {
            plan = plan.thread(name, |process| {
                for op in ops {
                    op.run(process);
                }
            });
        }
        plan.finish(move |first| {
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
