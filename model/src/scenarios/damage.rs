//! Files that are damaged after they were synced: what opening, repairing and reading make of them.

use super::{Depth, ONE_CRASH, ONE_ERROR, Scenario};
use crate::disk::{Crash, Faults, SECTOR};
use crate::engine::Plan;
use crate::engine::weak::{Choice, Weak};
use crate::rig::{LogRig, LogSizes, Process};

pub const SCENARIOS: &[Scenario] = &[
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
    Scenario {
        name: "failing-repair",
        about: "Any call fails during a repair that cuts the log at the start of a segment.",
        outcomes: &["a repair is interrupted", "an acknowledged record survives"],
        depth: Depth::Complete(0),
        plan: &failing_repair,
        loom: None,
    },
    Scenario {
        name: "damage-beyond-the-mark",
        about: "Any word of the newest segment is damaged where the control file vouches for nothing.",
        outcomes: &["a cut is kept aside", "a cut record is overwritten"],
        depth: Depth::Complete(0),
        plan: &damage_beyond_the_mark,
        loom: None,
    },
    Scenario {
        name: "failing-copy",
        about: "Any call fails, or the disk is full, while recovery keeps aside the records that it cuts.",
        outcomes: &["a cut is kept aside", "recovery is interrupted"],
        depth: Depth::Complete(0),
        plan: &failing_copy,
        loom: None,
    },
    Scenario {
        name: "damage-under-a-reader",
        about: "A file of an open log is shortened or deleted, and a reader of bytes comes to it.",
        outcomes: &["a reader reports the damage"],
        depth: Depth::Complete(0),
        plan: &damage_under_a_reader,
        loom: None,
    },
];

fn choose(count: usize) -> usize {
    Weak::choose(Choice::Other, count)
}

/// An open log with segments of two pages, and no control file yet.
fn committed(page: u64, lens: &[usize]) -> Process {
    let rig = LogRig::new(LogSizes { page, segment_pages: 2, slots: 2, locks: 2 });
    let process = rig.open().expect("an empty disk opens");
    for &len in lens {
        process.commit(len);
    }
    process
}

/// Three segments of 128 bytes, with records across the edges of pages and segments.
fn three_segments() -> Process {
    committed(64, &[32, 32, 40, 48, 32])
}

fn closed_log() -> Process {
    let process = three_segments();
    process.close();
    process
}

fn damage() -> Plan {
    closed_log().plan(Faults::default()).finish(|closed| {
        let must_name = closed.damage_any_segment();
        if let Some(next) = closed.check_damage(must_name, Faults::default()) {
            next.commit(32);
            next.crash_and_check(Some(Crash::Power));
        }
    })
}

fn crash_in_repair() -> Plan {
    closed_log().plan(Faults::default()).finish(|closed| {
        closed.flip_bit(2 * 128 + 100);
        closed.check_damage(None, ONE_CRASH);
    })
}

fn failing_repair() -> Plan {
    closed_log().plan(Faults::default()).finish(|closed| {
        closed.flip_bit(2 * 128);
        closed.check_damage(Some(2 * 128), ONE_ERROR);
    })
}

/// Where the first record of segment 2 can start, with pages of 128 bytes.
const NEWEST_RECORDS: u64 = 2 * 256 + 40;

/// Segment 2 holds short records on one page, or a record on each page, or the end of a record that
/// began two pages earlier and then a short one.
fn damage_beyond_the_mark() -> Plan {
    let logs: [&[usize]; 3] = [&[192, 32, 32], &[192, 88, 32], &[32, 200, 32]];
    committed(128, logs[choose(logs.len())]).plan(Faults::default()).finish(|process| {
        let words = (process.log.ring.reserved().0 - NEWEST_RECORDS) / 8;
        let at = NEWEST_RECORDS + 8 * choose(words as usize) as u64;
        if let Some(next) = process.restart_with_torn_byte(at, Faults::default()) {
            next.commit(32);
            next.crash_and_check(Some(Crash::Power));
        }
    })
}

/// Only a log with a control file may do without the copy, and only for want of room.
fn failing_copy() -> Plan {
    let process = committed(128, &[192]);
    let has_control_file = choose(2) == 0;
    if has_control_file {
        process.record_flushed();
    }
    process.commit(32);
    process.commit(32);
    process.plan(Faults::default()).finish(move |process| {
        let is_full = has_control_file && choose(2) == 0;
        process.set_free_room(is_full.then_some(0));
        process
            .restart_with_torn_byte(NEWEST_RECORDS + 16, if is_full { Faults::default() } else { ONE_ERROR });
    })
}

fn damage_under_a_reader() -> Plan {
    three_segments().plan(Faults::default()).finish(|process| {
        let lost_from = 128 + (choose(2 * 128 / SECTOR) * SECTOR) as u64;
        if lost_from.is_multiple_of(128) && choose(2) == 0 {
            process.delete_segment(lost_from);
        } else {
            process.shorten_segment(lost_from);
        }
        process.check_reader_meets_loss(lost_from);
    })
}
