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
    /// Appends four records, and writes their complete pages with no sync.
    Load(usize),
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
    /// Many records have the `usual` length, so that one often ends just where a lost one did.
    fn generate(choose: Choose<'_>, usual: usize) -> Self {
        let len = if choose(2) == 0 { usual } else { any_length(choose) };
        match choose(22) {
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
            19..=20 => Self::Load(usual),
            _ => Self::Read(Some(len as u64)),
        }
    }

    fn run(self, process: &Process) {
        match self {
            Self::Append(len) => _ = process.append(len),
            Self::Commit(len) => _ = process.commit(len),
            Self::Load(len) => {
                for _ in 0..4 {
                    process.append(len);
                }
                process.write_behind();
            }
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

/// Whole words give exact fits to pages and segments far more often.
fn any_length(choose: Choose<'_>) -> usize {
    if choose(4) < 3 { 32 + 8 * choose(12) } else { 27 + choose(200) }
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
    /// Whether each life makes its control file at once, as a real log does where there is room.
    starts_with_control_file: bool,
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
        let usual = 32 + 8 * choose(5);
        let op = |choose: Choose<'_>| LogOp::generate(choose, usual);
        let ops = |choose: Choose<'_>| several(choose, 1, 3, op);
        let before = several(choose, 0, 4, op);
        let threads = several(choose, 1, 4, ops);
        let later_lives = several(choose, 0, 2, ops);
        Self { sizes, faults, before, threads, later_lives, starts_with_control_file: choose(3) < 2 }
    }
}

impl LogWork {
    /// Faults start with the threads.
    pub fn plan(self) -> Plan {
        let process = LogRig::new(self.sizes).open().expect("an empty disk opens");
        let start = move |process: &Process| {
            if self.starts_with_control_file {
                process.record_flushed();
            }
        };
        start(&process);
        run_all(self.before, &process);
        let mut plan = process.plan(self.faults);
        for (name, ops) in NAMES.into_iter().zip(self.threads) {
            plan = plan.thread(name, |process| run_all(ops, process));
        }
        plan.finish(move |first| {
            let mut latest = None;
            for ops in self.later_lives {
                let Some(next) = latest.as_ref().unwrap_or(first).restart(None) else { return };
                start(&next);
                run_all(ops, &next);
                latest = Some(next);
            }
            latest.as_ref().unwrap_or(first).crash_and_check(None);
        })
    }
}
