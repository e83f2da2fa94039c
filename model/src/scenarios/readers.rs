//! The state that a record reader keeps between reads, on segments of two or three pages.

use walbuf::checking::Wait;

use super::{Depth, Scenario};
use crate::disk::Faults;
use crate::engine::Plan;
use crate::engine::observer::reach;
use crate::rig::{LogRig, LogSizes, Process};

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "reader-changes-segment",
        about: "A record reader misses in one segment, hits in the next, and then misses there.",
        outcomes: &["the reader gets a record", "the reader uses ring and files"],
        depth: Depth::Complete(1),
        plan: &changes_segment,
        loom: None,
    },
    Scenario {
        name: "reader-vs-recycling",
        about: "A reader's open file is recycled, and written again as a later segment.",
        outcomes: &["the reader gets a record", "the reader is told of removal"],
        depth: Depth::Complete(2),
        plan: &recycling,
        loom: None,
    },
];

/// Records that fill a segment's first page, and any other page.
const FIRST_PAGE: usize = 88;
const PAGE: usize = 104;

fn open(segment_pages: u64) -> Process {
    LogRig::new(LogSizes { page: 128, segment_pages, slots: 1, locks: 1 })
        .open()
        .expect("an empty disk opens")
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
    for len in [FIRST_PAGE, PAGE, FIRST_PAGE, PAGE] {
        process.commit(len);
    }
    process
        .plan(Faults::default())
        .thread("reader", |process| process.reader(0).drain())
        .thread("checkpointer", |process| {
            process.remove_before(u64::MAX);
            process.commit(FIRST_PAGE);
        })
        .finish(Process::check_readings)
}
