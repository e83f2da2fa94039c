//! The folder around the segments: the control file, names that are lost, damage and repair.

use super::{Depth, Scenario};
use crate::disk::{Crash, Faults};
use crate::engine::Plan;
use crate::rig::{LogRig, LogSizes, Process};

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "mark-vs-commit",
        about: "The control file is updated during a commit, and power fails at any point.",
        outcomes: &[
            "an acknowledged record survives",
            "an unacknowledged record is lost",
            "a sector is lost",
        ],
        depth: Depth::Complete(1),
        plan: &mark_vs_commit,
        loom: None,
    },
    Scenario {
        name: "failing-folder",
        about: "A call fails while segments are made and retired, the log goes on or reopens, and power fails.",
        outcomes: &["a call fails", "a name is lost", "an acknowledged record survives"],
        depth: Depth::Complete(0),
        plan: &failing_folder,
        loom: None,
    },
    Scenario {
        name: "failing-recovery",
        about: "A call fails, or the disk is full, while a log with a cut record and spare segments is recovered.",
        outcomes: &["recovery is interrupted", "recovery finds the disk full", "a name is lost"],
        depth: Depth::Complete(0),
        plan: &failing_recovery,
        loom: None,
    },
    Scenario {
        name: "crash-in-recycled-segment",
        about: "Power fails during a commit of three records into a segment that still holds older ones.",
        outcomes: &["an unacknowledged record survives", "a cut is kept aside", "a sector is lost"],
        depth: Depth::Complete(0),
        plan: &crash_in_recycled_segment,
        loom: None,
    },
    Scenario {
        name: "damage",
        about: "Any byte of a closed log is damaged, or a file is shortened or deleted, and the log is repaired.",
        outcomes: &["opening reports the damage", "a reader reports the damage", "the damage is harmless"],
        depth: Depth::Complete(0),
        plan: &damage,
        loom: None,
    },
    Scenario {
        name: "crash-in-repair",
        about: "The process or the power fails at any point of a repair.",
        outcomes: &["a repair is interrupted", "an acknowledged record survives"],
        depth: Depth::Complete(0),
        plan: &crash_in_repair,
        loom: None,
    },
];

const ONE_CRASH: Faults = Faults { crashes: 1, errors: 0, shorts: 0 };
const ONE_ERROR: Faults = Faults { crashes: 0, errors: 1, shorts: 0 };

/// The bytes of records in a segment of two pages of 64 bytes.
const SMALL_SEGMENT: usize = 64;

fn open(page: u64) -> Process {
    LogRig::new(LogSizes { page, segment_pages: 2, slots: 2, locks: 2 }).open().expect("an empty disk opens")
}

fn mark_vs_commit() -> Plan {
    let process = open(128);
    process.record_flushed();
    process.commit(32);
    process
        .plan(ONE_CRASH)
        .thread("committer", |process| _ = process.commit(32))
        .thread("walwriter", Process::record_flushed)
        .finish(|process| {
            process.allow(Faults::default());
            process.crash_and_check(Some(Crash::Power));
        })
}

/// The second life trims the log further, so that a removal that was lost would leave a gap.
fn failing_folder() -> Plan {
    let process = open(64);
    for _ in 0..4 {
        process.commit(SMALL_SEGMENT);
    }
    process
        .plan(ONE_ERROR)
        .thread("checkpointer", |process| {
            process.remove_before(3 * 128);
            process.commit(SMALL_SEGMENT);
            process.prewrite();
            process.commit(32);
        })
        .finish(|process| {
            process.allow(Faults::default());
            let Some(next) = process.restart(Some(Crash::Process)) else { return };
            next.commit(SMALL_SEGMENT);
            next.remove_before(u64::MAX);
            next.crash_and_check(Some(Crash::Power));
        })
}

fn failing_recovery() -> Plan {
    let process = open(128);
    for len in [192, 192, 32] {
        process.commit(len);
    }
    process.remove_before(u64::MAX);
    process.prewrite_after_next();
    process.append(100);
    process.write_behind();
    process.plan(Faults::default()).finish(|process| {
        process.allow(ONE_ERROR);
        let Some(next) = process.restart(Some(Crash::Process)) else { return };
        next.allow(Faults::default());
        next.record_flushed();
        next.commit(32);
        next.crash_and_check(Some(Crash::Power));
    })
}

fn crash_in_recycled_segment() -> Plan {
    let process = open(128);
    for _ in 0..12 {
        process.commit(32);
    }
    process.remove_before(u64::MAX);
    process
        .plan(ONE_CRASH)
        .thread("committer", |process| {
            process.append(56);
            process.append(32);
            process.commit(40);
        })
        .finish(|process| {
            process.allow(Faults::default());
            process.crash_and_check(Some(Crash::Power));
        })
}

/// Three segments, with records across the edges of pages and segments.
fn closed_log() -> Process {
    let process = open(64);
    for len in [32, 32, 40, 48, 32] {
        process.commit(len);
    }
    process.close();
    process
}

fn damage() -> Plan {
    closed_log().plan(Faults::default()).finish(|closed| {
        closed.damage_any_segment();
        if let Some(next) = closed.check_damage(Faults::default()) {
            next.commit(32);
            next.crash_and_check(Some(Crash::Power));
        }
    })
}

fn crash_in_repair() -> Plan {
    closed_log().plan(Faults::default()).finish(|closed| {
        closed.flip_bit(2 * 128 + 100);
        closed.check_damage(ONE_CRASH);
    })
}
