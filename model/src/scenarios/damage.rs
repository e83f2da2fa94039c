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
        outcomes: &["a cut is kept aside", "a cut is deferred", "recovery is interrupted"],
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
    Scenario {
        name: "damage-after-death",
        about: "The process dies right after its commits, and then any byte is damaged, or a file shortened or deleted.",
        outcomes: &["opening reports the damage", "a reader reports the damage"],
        depth: Depth::Complete(0),
        plan: &damage_after_death,
        loom: None,
    },
    Scenario {
        name: "damaged-length",
        about: "The length of any record of an open log is damaged, and a reader of records comes to it.",
        outcomes: &["a reader reports the damage"],
        depth: Depth::Complete(0),
        plan: &damaged_length,
        loom: None,
    },
    Scenario {
        name: "bad-sector",
        about: "Any sector of a closed log cannot be read, and the log is repaired.",
        outcomes: &["opening reports the damage", "a reader reports the damage", "the damage is harmless"],
        depth: Depth::Complete(0),
        plan: &bad_sector,
        loom: None,
    },
    Scenario {
        name: "damaged-spare",
        about: "Any byte of an old segment's first header is damaged, and that segment is recycled.",
        outcomes: &["an acknowledged record survives"],
        depth: Depth::Complete(0),
        plan: &damaged_spare,
        loom: None,
    },
    Scenario {
        name: "lost-oldest",
        about: "The oldest segment of a closed log is deleted.",
        outcomes: &["opening reports the damage"],
        depth: Depth::Complete(0),
        plan: &lost_oldest,
        loom: None,
    },
    Scenario {
        name: "live-copy",
        about: "A log is copied while its writer goes on through two segments.",
        outcomes: &["opening reports the damage"],
        depth: Depth::Complete(0),
        plan: &live_copy,
        loom: None,
    },
    Scenario {
        name: "crash-in-cut",
        about: "The process or the power fails while recovery cuts whole records and keeps them aside.",
        outcomes: &["a cut is kept aside", "recovery is interrupted"],
        depth: Depth::Complete(0),
        plan: &crash_in_cut,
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

/// These records fill three segments of 128 bytes, and lie across the edges of pages and segments.
const THREE_SEGMENTS: [usize; 5] = [32, 32, 40, 48, 32];

fn three_segments() -> Process {
    committed(64, &THREE_SEGMENTS)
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

/// A cut that finds no room for its copy is made by the first commit that does.
fn failing_copy() -> Plan {
    let process = committed(128, &[192]);
    process.record_flushed();
    let earlier = process.files();
    process.commit(32);
    process.commit(32);
    // The mark is as old as a power failure can leave it, or there is none.
    process.become_live_copy(&earlier, 256, choose(2) == 0);
    process.plan(Faults::default()).finish(move |process| {
        let is_full = choose(2) == 0;
        process.set_free_room(is_full.then_some(0));
        let faults = if is_full { Faults::default() } else { ONE_ERROR };
        let Some(next) = process.restart_with_torn_byte(NEWEST_RECORDS + 16, faults) else { return };
        if is_full {
            next.set_free_room(None);
            next.forget_failures();
            next.commit(32);
            next.check_one_copy();
            next.crash_and_check(Some(Crash::Power));
        }
    })
}

fn crash_in_cut() -> Plan {
    committed(128, &[192, 88, 32, 32]).plan(Faults::default()).finish(|process| {
        if let Some(next) = process.restart_with_torn_byte(NEWEST_RECORDS + 16, ONE_CRASH) {
            next.check_one_copy();
        }
    })
}

fn damage_after_death() -> Plan {
    let process = committed(64, &[]);
    process.record_flushed();
    for len in THREE_SEGMENTS {
        process.commit(len);
    }
    process.plan(Faults::default()).finish(|dead| {
        let must_name = dead.damage_any_segment();
        dead.check_damage(must_name, Faults::default());
    })
}

/// The flipped bit adds 64 bytes, which takes each record beyond the end of the log.
fn damaged_length() -> Plan {
    committed(256, &[32, 32]).plan(Faults::default()).finish(|process| {
        process.flip_bit(512 + 40 + 32 * choose(2) as u64);
        process.check_reader_meets_damage();
    })
}

/// The last segment has a sector that the log has not reached.
fn bad_sector() -> Plan {
    let process = committed(64, &[32, 32, 40, 48, 32, 32]);
    process.close();
    process.plan(Faults::default()).finish(|closed| {
        closed.spoil_sector(128 + (choose(4 * 128 / SECTOR) * SECTOR) as u64);
        if let Some(next) = closed.check_damage(None, Faults::default()) {
            next.commit(32);
            next.crash_and_check(Some(Crash::Power));
        }
    })
}

fn damaged_spare() -> Plan {
    three_segments().plan(Faults::default()).finish(|process| {
        process.flip_bit(128 + choose(40) as u64);
        process.remove_before(u64::MAX);
        process.close();
        process.reopen();
    })
}

fn lost_oldest() -> Plan {
    closed_log().plan(Faults::default()).finish(Process::check_loss_of_oldest)
}

fn live_copy() -> Plan {
    let process = committed(128, &[32]);
    process.record_flushed();
    let (earlier, hole) = (process.files(), process.log.ring.reserved().0);
    for len in [160, 96, 96, 32] {
        process.commit(len);
    }
    process.plan(Faults::default()).finish(move |process| {
        process.become_live_copy(&earlier, hole, choose(2) == 0);
        process.check_damage(Some(hole), Faults::default());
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
