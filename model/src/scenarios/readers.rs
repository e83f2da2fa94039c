//! The state that readers keep between reads, and the pins that keep their files,
//! on segments of two or three pages.

use walbuf::Mark;
use walbuf::checking::Wait;

use super::{Depth, ONE_ERROR, Scenario, UNBOUNDED};
use crate::disk::{Crash, Faults};
use crate::engine::Plan;
use crate::engine::observer::reach;
use crate::engine::weak::{Choice, Weak};
use crate::rig::{LogRig, LogSizes, Process, ReaderSetup};

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "reader-changes-segment",
        about: "A record reader misses in one segment, hits in the next, and then misses there.",
        outcomes: &["the reader gets a record", "the reader uses ring and files"],
        depth: Depth::Complete(2),
        plan: &changes_segment,
        loom: None,
    },
    Scenario {
        name: "reader-vs-recycling",
        about: "A reader's open file is recycled, and written again as a later segment.",
        outcomes: &["the reader gets a record", "the reader is told of removal"],
        depth: Depth::Complete(UNBOUNDED),
        plan: &recycling,
        loom: None,
    },
    Scenario {
        name: "bytes-vs-recycling",
        about: "A reader of bytes, which has no checksum, crosses segments that are recycled and written again.",
        outcomes: &["the reader gets bytes", "the reader is told of removal"],
        depth: Depth::Complete(UNBOUNDED),
        plan: &bytes_vs_recycling,
        loom: None,
    },
    Scenario {
        name: "bytes-vs-commit",
        about: "A reader of bytes follows a commit from the middle of a page into the next segment.",
        outcomes: &["the reader gets bytes"],
        depth: Depth::Complete(2),
        plan: &bytes_vs_commit,
        loom: None,
    },
    Scenario {
        name: "reader-across-reopen",
        about: "Readers outlive their log, while its next writer recycles their segment.",
        outcomes: &["the reader gets bytes", "the reader is told of removal"],
        depth: Depth::Complete(2),
        plan: &across_reopen,
        loom: None,
    },
    Scenario {
        name: "any-reader",
        about: "A reader of any mark, with or without the ring, starts anywhere in a log whose marks all differ.",
        outcomes: &["the reader gets a record", "the reader gets bytes"],
        depth: Depth::Complete(0),
        plan: &any_reader,
        loom: None,
    },
    Scenario {
        name: "inserted-reader-vs-append",
        about: "A reader of the inserted mark raises it itself, while an append evicts the page that it reads.",
        outcomes: &["the reader gets a record", "the reader gets the racing record"],
        depth: Depth::Complete(UNBOUNDED),
        plan: &inserted_reader_vs_append,
        loom: None,
    },
    Scenario {
        name: "reader-of-failed-log",
        about: "Any call fails during a close, and then readers of the flushed or written mark read the log.",
        outcomes: &["a call fails", "the reader gets a record", "the reader gets bytes"],
        depth: Depth::Complete(0),
        plan: &reader_of_failed_log,
        loom: None,
    },
    Scenario {
        name: "pin-vs-removal",
        about: "A reader pins the log, reads it and moves its pin on, while old segments are removed.",
        outcomes: &["the reader gets a record", "the reader is told of removal"],
        depth: Depth::Complete(UNBOUNDED),
        plan: &pin_vs_removal,
        loom: None,
    },
    Scenario {
        name: "pin-limits",
        about: "Two pins anywhere, one of them moved, against a limit on pinning and a removal of any extent.",
        outcomes: &["a pin holds", "a pin is overtaken"],
        depth: Depth::Complete(0),
        plan: &pin_limits,
        loom: None,
    },
    Scenario {
        name: "switch-vs-scan",
        about: "A segment switch races a committer's scan of the insertion locks, and readers start behind it.",
        outcomes: &["the reader gets a record", "an acknowledged record survives"],
        depth: Depth::Complete(2),
        plan: &switch_vs_scan,
        loom: None,
    },
];

/// Records that fill a segment's first page, and any other page.
const FIRST_PAGE: usize = 88;
const PAGE: usize = 104;

/// The size of a segment of two pages.
const SEGMENT: u64 = 256;

fn rig(segment_pages: u64) -> LogRig {
    LogRig::new(LogSizes { page: 128, segment_pages, slots: 1, locks: 1 })
}

fn open(segment_pages: u64) -> Process {
    rig(segment_pages).open().expect("an empty disk opens")
}

/// Fills segments of two pages, with a record for each page.
fn fill(process: &Process, segments: usize) {
    for _ in 0..segments {
        process.commit(FIRST_PAGE);
        process.commit(PAGE);
    }
}

fn changes_segment() -> Plan {
    let process = open(3);
    for len in [FIRST_PAGE, PAGE, PAGE] {
        process.commit(len);
    }
    process
        .plan(Faults::default())
        .thread("reader", |process| {
            let mut reader = process.reader(0);
            while reader.count() < 6 && reader.read(Wait::Forever) {}
            let reads = process.log.stats().local;
            if reads.buffer_hits > 0 && reads.file_reads > 1 {
                reach("the reader uses ring and files");
            }
        })
        .thread("committer", |process| {
            process.commit(FIRST_PAGE);
            process.append(PAGE);
            process.commit(PAGE);
        })
        .finish(Process::check_readings)
}

fn recycling() -> Plan {
    let process = open(2);
    fill(&process, 2);
    process
        .plan(Faults::default())
        .thread("reader", |process| process.reader(0).drain())
        .thread("checkpointer", |process| {
            process.remove_before(u64::MAX);
            process.commit(FIRST_PAGE);
        })
        .finish(Process::check_readings)
}

fn bytes_vs_recycling() -> Plan {
    let process = open(2);
    fill(&process, 2);
    process
        .plan(Faults::default())
        .thread("reader", |process| process.byte_reader(0).drain(200))
        .thread("checkpointer", |process| {
            process.remove_before(u64::MAX);
            process.commit(FIRST_PAGE);
        })
        .finish(Process::check_readings)
}

fn bytes_vs_commit() -> Plan {
    let process = open(2);
    process.commit(FIRST_PAGE);
    process.commit(40);
    process
        .plan(Faults::default())
        .thread("reader", |process| {
            let mut reader = process.byte_reader(SEGMENT + 100);
            while reader.position().is_some_and(|at| at <= 2 * SEGMENT) && reader.read(90, Wait::Forever) {}
        })
        .thread("committer", |process| _ = process.commit(96))
        .finish(|process| {
            process.append(32);
            process.close();
            process.byte_reader(0).drain_to_close();
        })
}

fn across_reopen() -> Plan {
    let process = open(2);
    fill(&process, 2);
    process.close();
    process
        .plan(Faults::default())
        .thread("reader", |closed| closed.byte_reader(0).drain(128))
        .thread("next writer", |closed| {
            if let Some(process) = closed.reopen() {
                process.commit(FIRST_PAGE);
                process.commit(PAGE);
                process.remove_before(2 * SEGMENT);
                process.commit(FIRST_PAGE);
            }
        })
        .finish(Process::check_readings)
}

fn any_setup(setups: &[ReaderSetup]) -> ReaderSetup {
    setups[Weak::choose(Choice::Other, setups.len())]
}

/// Each mark lies inside a record, and the last record is beyond them all until somebody scans.
fn any_reader() -> Plan {
    let process = open(2);
    for len in [FIRST_PAGE, 40, 96, 32, 64, 32] {
        process.append(len);
    }
    process.write_behind();
    process.append(32);
    process.plan(Faults::default()).finish(|process| {
        let setup = any_setup(&ReaderSetup::ALL);
        let words = (process.log.ring.reserved().0 - SEGMENT) / 8;
        let from = SEGMENT + 8 * Weak::choose(Choice::Other, words as usize + 1) as u64;
        let mut reader = process.reader_with(setup, from);
        reader.drain();
        reader.check_caught_up();
        drop(reader);
        process.check_readings();
        if setup.bound != Mark::Inserted {
            process.byte_reader_with(setup, from).drain(100);
        }
        process.check_reads_that_never_wait(setup, from);
    })
}

fn inserted_reader_vs_append() -> Plan {
    let process = open(2);
    process.append(56);
    process
        .plan(Faults::default())
        .thread("reader", |process| {
            let mut reader = process.reader_with(ReaderSetup { bound: Mark::Inserted, files_only: false }, 0);
            reader.drain();
            if reader.count() == 2 {
                reach("the reader gets the racing record");
            }
        })
        .thread("inserter", |process| _ = process.append(48))
        .finish(Process::check_readings)
}

/// A failed sync leaves the written mark beyond the flushed one, and may take those bytes from the file.
fn reader_of_failed_log() -> Plan {
    let process = open(2);
    process.commit(40);
    process.append(80);
    process.plan(ONE_ERROR).finish(|process| {
        process.close();
        process.allow(Faults::default());
        let setup = any_setup(&ReaderSetup::ALL[..4]);
        process.reader_with(setup, 0).drain();
        process.check_readings();
        process.byte_reader_with(ReaderSetup { files_only: true, ..setup }, 0).drain(200);
    })
}

fn pin_vs_removal() -> Plan {
    let process = open(2);
    fill(&process, 3);
    process
        .plan(Faults::default())
        .thread("reader", |process| {
            let Some(pin) = process.pin(SEGMENT + 8) else { return };
            process.read_pinned(SEGMENT + 8);
            process.log.segments.retention.advance(pin, 2 * SEGMENT + 8);
            process.read_pinned(2 * SEGMENT + 8);
            process.log.segments.retention.unpin(pin);
        })
        .thread("checkpointer", |process| _ = process.remove_before(u64::MAX))
        .finish(|process| {
            process.remove_before(u64::MAX);
            process.check_oldest(3 * SEGMENT);
            process.check_readings();
        })
}

/// The log has segments 1 to 4, and pins can hold two of them behind its end.
fn pin_limits() -> Plan {
    let process = rig(2).max_pinned(2 * SEGMENT).open().expect("an empty disk opens");
    fill(&process, 4);
    process.plan(Faults::default()).finish(|process| {
        let any_segment = || (1 + Weak::choose(Choice::Other, 4) as u64) * SEGMENT;
        let mut pinned = [any_segment(), any_segment()];
        let pins = pinned.map(|at| process.pin(at).expect("nothing is removed yet"));
        let moved_to = any_segment();
        process.log.segments.retention.advance(pins[0], moved_to);
        // A pin never moves back.
        pinned[0] = pinned[0].max(moved_to);
        let mut oldest = SEGMENT;
        for wanted in [any_segment(), 5 * SEGMENT] {
            let holding = pinned.into_iter().filter(|&at| at >= oldest).min();
            let held = holding.map_or(u64::MAX, |at| at.max(3 * SEGMENT));
            oldest = oldest.max(wanted.min(held).min(4 * SEGMENT));
            process.remove_before(wanted);
            process.check_oldest(oldest);
            match holding {
                Some(at) if at < oldest => reach("a pin is overtaken"),
                Some(at) if at < wanted => reach("a pin holds"),
                _ => {}
            }
        }
    })
}

fn switch_vs_scan() -> Plan {
    let rig = LogRig::new(LogSizes { page: 128, segment_pages: 3, slots: 2, locks: 2 });
    let process = rig.open().expect("an empty disk opens");
    // The switch that follows this record has its header split between two pages.
    process.commit(FIRST_PAGE - 8);
    process
        .plan(Faults::default())
        .thread("switcher", |process| _ = process.switch_segment())
        .thread("committer", |process| _ = process.commit(32))
        .finish(|process| {
            process.commit(32);
            for page in 1..=3 {
                process.reader(384 + page * 128).drain();
            }
            process.crash_and_check(Some(Crash::Process));
        })
}
