//! Committers, and readers that wait for them.

use walbuf::Mark;
use walbuf::checking::Geometry;

use super::{Scenario, UNBOUNDED, on_both_engines};
use crate::engine::observer::{reach, violate};
use crate::engine::{Engine, Plan};
use crate::property::{Property, lsn};
use crate::rig::{RingRig, tiny};

pub const SCENARIOS: &[Scenario] = &[
    on_both_engines!(
        shared_flush, weak: UNBOUNDED, loom: 3,
        "shared-flush",
        "Two committers on one page share a flush, or follow each other.",
        &["one sync", "two syncs"]
    ),
    on_both_engines!(
        next_leader, weak: UNBOUNDED, loom: 1,
        "next-leader",
        "While one committer leads, two more queue up for the next round.",
        &["one sync", "two syncs"]
    ),
    on_both_engines!(
        last_follower, weak: UNBOUNDED, loom: 1,
        "last-follower",
        "Two committers share a round, and a third waits for the follower to leave before it leads.",
        &["one sync", "two syncs"]
    ),
    on_both_engines!(
        marks_in_order, weak: UNBOUNDED, loom: 2,
        "marks-in-order",
        "A caller reads the marks, and the log below them, while a commit moves them.",
        &["nothing to read", "hit"]
    ),
    on_both_engines!(
        reader_vs_flush, weak: UNBOUNDED, loom: 3,
        "reader-vs-flush",
        "A reader goes to sleep just as the record that it wants is flushed.",
        &["reader waits", "hit"]
    ),
    on_both_engines!(
        waiter_on_flushed, weak: UNBOUNDED, loom: 3,
        "waiter-on-flushed",
        "A lone reader waits for the flushed mark, which a sync moves with no write.",
        &["reader waits", "hit"]
    ),
    on_both_engines!(
        waiter_on_written, weak: UNBOUNDED, loom: 3,
        "waiter-on-written",
        "A lone reader waits for the written mark, which a write moves with no sync.",
        &["reader waits", "hit"]
    ),
    on_both_engines!(
        waiter_on_inserted, weak: UNBOUNDED, loom: 3,
        "waiter-on-inserted",
        "A lone reader waits for the inserted mark, which the background writer moves.",
        &["reader waits", "hit"]
    ),
    on_both_engines!(
        poller_vs_close, weak: UNBOUNDED, loom: 3,
        "poller-vs-close",
        "A reader polls without a lock, while a close flushes the last record.",
        &["nothing yet", "the record is there", "the reader is told of the close"]
    ),
    on_both_engines!(
        reader_vs_close, weak: UNBOUNDED, loom: 2,
        "reader-vs-flush-and-close",
        "A waiting reader gets every acknowledged record before it learns of the close.",
        &["reader waits", "hit", "refused as closed"]
    ),
];

fn count_syncs<S: Engine>(rig: &RingRig<S>) {
    reach(["no sync", "one sync", "two syncs", "three syncs"][rig.syncs() as usize]);
    rig.check_all();
}

fn prepared<S: Engine>(words: u64, locks: usize) -> RingRig<S> {
    let rig = RingRig::new(Geometry { locks, ..tiny(1, words) });
    rig.replace();
    rig
}

fn shared_flush<S: Engine>() -> Plan {
    prepared::<S>(2, 2)
        .plan()
        .thread("committer A", |rig| _ = rig.commit(8))
        .thread("committer B", |rig| _ = rig.commit(8))
        .finish(count_syncs)
}

fn next_leader<S: Engine>() -> Plan {
    three_committers::<S>([8, 16, 16])
}

fn last_follower<S: Engine>() -> Plan {
    three_committers::<S>([8, 8, 16])
}

/// The first record is known to be inserted and the second is not, so the first committer's round
/// can leave the second out.
fn three_committers<S: Engine>([a, b, c]: [u64; 3]) -> Plan {
    let rig = prepared::<S>(2, 1);
    rig.append(8);
    rig.await_inserted(8);
    rig.append(8);
    rig.plan()
        .thread("committer A", move |rig| _ = rig.flush(a))
        .thread("committer B", move |rig| _ = rig.flush(b))
        .thread("committer C", move |rig| _ = rig.flush(c))
        .finish(count_syncs)
}

fn marks_in_order<S: Engine>() -> Plan {
    prepared::<S>(1, 1)
        .plan()
        .thread("committer", |rig| _ = rig.commit(8))
        .thread("caller", |rig| {
            rig.check_marks();
            rig.read_below(Mark::Written);
        })
        .finish(RingRig::check_all)
}

fn reader_vs_flush<S: Engine>() -> Plan {
    appended::<S>()
        .plan()
        .thread("committer", |rig| _ = rig.flush(8))
        .thread("reader", |rig| _ = rig.follow(Mark::Flushed, 8))
        .finish(RingRig::check_all)
}

/// One reader of `mark`, and one thread that moves it. No second sleeper can cause the wake-up.
fn lone_waiter<S: Engine>(rig: RingRig<S>, mark: Mark, mover: fn(&RingRig<S>)) -> Plan {
    rig.plan()
        .thread("writer", mover)
        .thread("reader", move |rig| _ = rig.follow(mark, 8))
        .finish(RingRig::check_all_and_close)
}

fn appended<S: Engine>() -> RingRig<S> {
    let rig = prepared::<S>(1, 1);
    rig.append(8);
    rig
}

fn waiter_on_flushed<S: Engine>() -> Plan {
    let rig = appended::<S>();
    rig.write_behind();
    lone_waiter(rig, Mark::Flushed, |rig| _ = rig.flush(8))
}

fn waiter_on_written<S: Engine>() -> Plan {
    lone_waiter(appended::<S>(), Mark::Written, RingRig::write_behind)
}

fn waiter_on_inserted<S: Engine>() -> Plan {
    lone_waiter(appended::<S>(), Mark::Inserted, RingRig::write_behind)
}

fn poller_vs_close<S: Engine>() -> Plan {
    appended::<S>()
        .plan()
        .thread("closer", RingRig::close)
        .thread("reader", |rig| match rig.poll(Mark::Flushed, 0) {
            Ok(false) => reach("nothing yet"),
            Ok(true) => {
                reach("the record is there");
                if rig.poll(Mark::Flushed, 8).is_err() {
                    reach("the reader is told of the close");
                }
            }
            Err(_) => check_nothing_is_missed(rig, 0),
        })
        .finish(RingRig::check_all)
}

/// For a reader at `at` that has been told of the close.
fn check_nothing_is_missed<S: Engine>(rig: &RingRig<S>, at: u64) {
    if at < rig.end() {
        let message = format!("A reader is told of the close at {}, before the end of the log.", lsn(at));
        violate(Property::NoGap, message);
    }
}

fn reader_vs_close<S: Engine>() -> Plan {
    prepared::<S>(1, 1)
        .plan()
        .thread("committer", |rig| _ = rig.commit(8))
        .thread("closer", RingRig::close)
        .thread("reader", |rig| {
            let (at, why) = rig.follow(Mark::Flushed, u64::MAX);
            if why.is_some() {
                check_nothing_is_missed(rig, at);
            }
        })
        .finish(RingRig::check_all)
}
