//! Crashes and disk faults, in the same executions as the threads' races.
//!
//! Each ends with a crash, if there has been none, then recovery, a power failure and recovery again.

use super::{Depth, ONE_CRASH, Scenario, UNBOUNDED};
use crate::disk::{Crash, Faults};
use crate::engine::Plan;
use crate::rig::{LogRig, LogSizes, Process};

const SURVIVAL: &[&str] = &[
    "an acknowledged record survives",
    "an unacknowledged record survives",
    "an unacknowledged record is lost",
    "a sector is lost",
];

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "two-committers-crash",
        about: "Power fails at any point of two commits to one page.",
        outcomes: SURVIVAL,
        depth: Depth::Complete(UNBOUNDED),
        plan: &two_committers,
        loom: None,
    },
    Scenario {
        name: "committer-reader-crash",
        about: "A record spans two segments while a reader follows, and the process or the power fails.",
        outcomes: &["the reader gets a record", "a cut record is overwritten", "a sector is lost"],
        depth: Depth::Complete(UNBOUNDED),
        plan: &committer_and_reader,
        loom: None,
    },
    Scenario {
        name: "failing-disk",
        about: "A call fails or is short during two commits, and then the process or the power fails.",
        outcomes: &["a call fails", "an acknowledged record survives", "an unacknowledged record is lost"],
        depth: Depth::Complete(0),
        plan: &failing_disk,
        loom: None,
    },
    Scenario {
        name: "torn-tail-twice",
        about: "A tail of two records is torn, one of equal size takes its place, and that is torn too.",
        outcomes: SURVIVAL,
        depth: Depth::Complete(0),
        plan: &torn_twice,
        loom: None,
    },
    Scenario {
        name: "death-then-power-loss",
        about: "The process dies with a record in the cache, the log is recovered, and then power fails.",
        outcomes: &["an unacknowledged record survives"],
        depth: Depth::Complete(0),
        plan: &death_then_power_loss,
        loom: None,
    },
    Scenario {
        name: "crash-in-recovery",
        about: "The process or the power fails during a commit, and again during recovery.",
        outcomes: &["recovery is interrupted", "a cut record is overwritten"],
        depth: Depth::Complete(0),
        plan: &crash_in_recovery,
        loom: None,
    },
    Scenario {
        name: "crash-in-recycling",
        about: "Power fails while old segments are recycled and removed, and a new one is prewritten.",
        outcomes: &["a call fails", "an acknowledged record survives"],
        depth: Depth::Complete(2),
        plan: &crash_in_recycling,
        loom: None,
    },
];

fn open(page: u64, segment_pages: u64) -> Process {
    LogRig::new(LogSizes { page, segment_pages, slots: 2, locks: 2 }).open().expect("an empty disk opens")
}

fn two_committers() -> Plan {
    open(128, 2)
        .plan(ONE_CRASH)
        .thread("committer A", |process| _ = process.commit(32))
        .thread("committer B", |process| _ = process.commit(32))
        .finish(|process| process.crash_and_check(Some(Crash::Power)))
}

/// Segments of two pages hold 64 bytes of records.
fn committer_and_reader() -> Plan {
    let process = open(64, 2);
    process.commit(40);
    process
        .plan(ONE_CRASH)
        .thread("committer", |process| _ = process.commit(48))
        .thread("reader", |process| process.reader(0).drain())
        .finish(|process| process.crash_and_check(None))
}

fn failing_disk() -> Plan {
    open(64, 3)
        .plan(Faults { crashes: 0, errors: 1, shorts: 1 })
        .thread("committer", |process| {
            process.commit(64);
            process.commit(32);
        })
        .finish(|process| {
            process.allow(Faults::default());
            process.crash_and_check(None);
        })
}

fn torn_twice() -> Plan {
    open(128, 2)
        .plan(ONE_CRASH)
        .thread("committer", |process| {
            process.append(56);
            process.commit(32);
        })
        .finish(|process| {
            process.allow(Faults::default());
            if let Some(next) = process.restart(Some(Crash::Power)) {
                next.allow(ONE_CRASH);
                next.commit(56);
                next.allow(Faults::default());
                next.crash_and_check(Some(Crash::Power));
            }
        })
}

fn death_then_power_loss() -> Plan {
    open(128, 2).plan(ONE_CRASH).thread("committer", |process| _ = process.commit(32)).finish(|process| {
        process.allow(Faults::default());
        process.crash_and_check(Some(Crash::Process));
    })
}

fn crash_in_recovery() -> Plan {
    let process = open(64, 2);
    process.commit(40);
    process.plan(ONE_CRASH).thread("committer", |process| _ = process.commit(48)).finish(|process| {
        process.allow(ONE_CRASH);
        process.crash_and_check(None);
    })
}

fn crash_in_recycling() -> Plan {
    let process = open(64, 2);
    for _ in 0..3 {
        process.commit(64);
    }
    process.commit(32);
    process
        .plan(ONE_CRASH)
        .thread("checkpointer", |process| _ = process.remove_before(u64::MAX))
        .thread("prewriter", Process::prewrite)
        .finish(|process| {
            process.allow(Faults::default());
            process.crash_and_check(Some(Crash::Power));
        })
}
