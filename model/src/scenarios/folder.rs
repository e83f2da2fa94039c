//! The folder around the segments: the control file, names that are lost, and a full disk.

use super::{Depth, ONE_CRASH, ONE_ERROR, Scenario, UNBOUNDED};
use crate::disk::{Crash, Faults, SECTOR};
use crate::engine::Plan;
use crate::engine::observer::{self, violate};
use crate::engine::weak::{Choice, Weak};
use crate::property::Property;
use crate::rig::{LogRig, LogSizes, Process};

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "mark-vs-commit",
        about: "A commit raises the durable mark, in a control file that is there or is being made, and power fails.",
        outcomes: &[
            "an acknowledged record survives",
            "an unacknowledged record is lost",
            "a sector is lost",
        ],
        depth: Depth::Complete(UNBOUNDED),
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
        name: "failing-removals",
        about: "A call fails during a removal, another in the next process's removal, and power fails.",
        outcomes: &["a call fails", "a name is lost", "an acknowledged record survives"],
        depth: Depth::Complete(0),
        plan: &failing_removals,
        loom: None,
    },
    Scenario {
        name: "full-disk",
        about: "The disk fills at any sector, and stays full while the log is opened, closed, trimmed and continued.",
        outcomes: &["a call fails", "recovery finds the disk full", "an acknowledged record survives"],
        depth: Depth::Complete(0),
        plan: &full_disk,
        loom: None,
    },
    Scenario {
        name: "oversize-record",
        about: "A record that is longer than the disk's room fills it, at any sector, and the log is repaired and continued.",
        outcomes: &["a call fails", "recovery finds the disk full"],
        depth: Depth::Complete(0),
        plan: &oversize_record,
        loom: None,
    },
    Scenario {
        name: "full-disk-mid-page",
        about: "The disk fills at any half page of a long record, and stays full while the log is opened.",
        outcomes: &["recovery finds the disk full", "an acknowledged record survives"],
        depth: Depth::Complete(0),
        plan: &full_disk_mid_page,
        loom: None,
    },
];

/// The bytes of records in a segment of two pages of 64 bytes.
const SMALL_SEGMENT: usize = 64;
/// The same with pages of 128 bytes.
const LARGE_SEGMENT: usize = 192;

fn open(page: u64) -> Process {
    LogRig::new(LogSizes { page, segment_pages: 2, slots: 2, locks: 2 }).open().expect("an empty disk opens")
}

fn mark_vs_commit() -> Plan {
    let process = open(128);
    if Weak::choose(Choice::Other, 2) == 0 {
        process.record_flushed();
    }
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
    for len in [LARGE_SEGMENT, LARGE_SEGMENT, 32] {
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

/// The first failure can lose a removal, and the second the record of those that follow it.
fn failing_removals() -> Plan {
    let process = open(64);
    for _ in 0..5 {
        process.commit(SMALL_SEGMENT);
    }
    process.plan(ONE_ERROR).finish(|process| {
        process.remove_before(3 * 128);
        process.allow(Faults::default());
        let Some(next) = process.restart(Some(Crash::Process)) else { return };
        next.allow(ONE_ERROR);
        next.remove_before(u64::MAX);
        next.allow(Faults::default());
        next.restart(Some(Crash::Power));
    })
}

fn full_disk() -> Plan {
    let process = open(128);
    for _ in 0..3 {
        process.commit(LARGE_SEGMENT);
    }
    process.plan(Faults::default()).finish(|process| {
        // Without this, there will be no room for a control file.
        if Weak::choose(Choice::Other, 2) == 0 {
            process.record_flushed();
        }
        process.set_free_room(Some(Weak::choose(Choice::Other, 20)));
        let len = [32, 88, 120, LARGE_SEGMENT][Weak::choose(Choice::Other, 4)];
        while process.commit(len).is_some() && !observer::violated() {}
        // Something else takes whatever room is left, or all but a page.
        process.set_free_room(Some(Weak::choose(Choice::Other, 2) * 128 / SECTOR));
        let Some(closing) = process.restart(None) else { return };
        if !closing.close() {
            return violate(Property::Durable, "A log cannot be closed on a full disk.".into());
        }
        let Some(next) = closing.reopen() else { return };
        if next.remove_before(u64::MAX).is_none() || next.commit(LARGE_SEGMENT).is_none() {
            return violate(Property::Retention, "Removal frees no room on a full disk.".into());
        }
        next.crash_and_check(Some(Crash::Power));
    })
}

fn oversize_record() -> Plan {
    let process = open(128);
    process.record_flushed();
    process.commit(32);
    process.plan(Faults::default()).finish(|process| {
        process.set_free_room(Some(Weak::choose(Choice::Other, 10)));
        process.allow(Faults { shorts: 1, ..Faults::default() });
        while process.commit(280).is_some() && !observer::violated() {}
        process.allow(Faults::default());
        process.set_free_room(Some(0));
        let Some(full) = process.restart(Some(Crash::Process)) else { return };
        let Some(next) = full.repair_sound_log() else { return };
        if next.commit(32).is_none() {
            violate(Property::Retention, "An unfinished record keeps its room for good.".into());
        }
    })
}

/// The record's first three pages are written, from position 512 on.
fn full_disk_mid_page() -> Plan {
    let sizes = LogSizes { page: 128, segment_pages: 4, slots: 4, locks: 2 };
    let process = LogRig::new(sizes).open().expect("an empty disk opens");
    process.commit(32);
    process.append(280);
    process.write_behind();
    process.plan(Faults::default()).finish(|process| {
        process.leave_hole(512 + 128 + 64 * Weak::choose(Choice::Other, 4) as u64);
        process.set_free_room(Some(0));
        process.restart(Some(Crash::Process));
    })
}
