//! A lock-free read against the replacement of its page.

use super::{Scenario, UNBOUNDED, on_both_engines};
use crate::engine::observer::reach;
use crate::engine::{Engine, Plan};
use crate::rig::{RingRig, tiny};

pub const SCENARIOS: &[Scenario] = &[
    on_both_engines!(
        reader_vs_replacer, weak: UNBOUNDED, loom: 3,
        "reader-vs-replacer",
        "A reader copies a page while the background writer replaces it.",
        &["hit", "miss", "copy rejected"]
    ),
    on_both_engines!(
        third_thread_inserter, weak: UNBOUNDED, loom: 1,
        "third-thread-inserter",
        "One thread replaces the reader's page, and another fills the new one.",
        &["hit", "miss", "copy rejected"]
    ),
    on_both_engines!(
        overtaken_read, weak: UNBOUNDED, loom: 3,
        "overtaken-read",
        "A two-page read is overtaken midway, and takes the rest from the file.",
        &["hit", "short read", "miss", "copy rejected"]
    ),
    on_both_engines!(
        lagging_writer, weak: UNBOUNDED, loom: 2,
        "lagging-writer",
        "A page is written, replaced and read at the same time.",
        &["hit", "miss", "copy rejected"]
    ),
    on_both_engines!(
        partly_valid_page, weak: UNBOUNDED, loom: 2,
        "partly-valid-page",
        "A reader comes back to a half-filled page, while it is filled, written again and replaced.",
        &["the page has grown in between", "hit", "miss", "nothing to read", "copy rejected"]
    ),
];

/// A ring that is full of written pages.
fn written<S: Engine>(slots: usize, words: u64) -> RingRig<S> {
    let rig = RingRig::new(tiny(slots, words));
    rig.commit(slots as u64 * words * 8);
    rig
}

fn read_all<S: Engine>(len: u64) -> impl FnOnce(&RingRig<S>) {
    move |rig| {
        rig.read(0, len, len);
    }
}

fn reader_vs_replacer<S: Engine>() -> Plan {
    written::<S>(1, 2)
        .plan()
        .thread("replacer", RingRig::replace)
        .thread("reader", read_all(16))
        .finish(RingRig::check_all)
}

fn third_thread_inserter<S: Engine>() -> Plan {
    written::<S>(1, 1)
        .plan()
        .thread("replacer", RingRig::replace)
        .thread("inserter", |rig| _ = rig.append(8))
        .thread("reader", read_all(8))
        .finish(RingRig::check_all)
}

fn overtaken_read<S: Engine>() -> Plan {
    written::<S>(2, 1)
        .plan()
        .thread("replacer", RingRig::replace)
        .thread("reader", read_all(16))
        .finish(RingRig::check_all)
}

fn lagging_writer<S: Engine>() -> Plan {
    let rig = RingRig::<S>::new(tiny(1, 1));
    rig.append(8);
    rig.await_inserted(8);
    rig.plan()
        .thread("writer", RingRig::write_behind)
        .thread("replacer", RingRig::replace)
        .thread("reader", read_all(8))
        .finish(RingRig::check_all)
}

/// The file holds the page's second word as padding at first, and the ring as a zero.
fn partly_valid_page<S: Engine>() -> Plan {
    let rig = RingRig::<S>::new(tiny(1, 2));
    rig.commit(8);
    rig.plan()
        .thread("committer", |rig| {
            rig.commit(8);
            rig.replace();
        })
        .thread("reader", |rig| {
            let got = rig.read(0, 16, 8);
            if got < 16 && rig.read(got, 16 - got, 0) > 0 {
                reach("the page has grown in between");
            }
        })
        .finish(RingRig::check_all)
}
