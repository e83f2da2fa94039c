//! A log that cannot write: for good, or until descriptors are free again.

use walbuf::checking::{Geometry, Layout};
use walbuf::{Error, Mark};

use super::{Scenario, UNBOUNDED, on_both_engines};
use crate::engine::observer::{reach, violate};
use crate::engine::{Engine, Plan};
use crate::property::Property;
use crate::rig::{RingRig, tiny};

pub const SCENARIOS: &[Scenario] = &[
    on_both_engines!(
        failed_eviction, weak: UNBOUNDED, loom: 2,
        "failed-eviction",
        "An inserter's write fails and leaves a hole, while a committer and a reader wait.",
        &["refused as poisoned", "the reader is told of the failure"]
    ),
    on_both_engines!(
        failed_open_in_commit, weak: UNBOUNDED, loom: 1,
        "failed-open-in-commit",
        "Two committers finish a segment and cannot open the next, while a reader waits for the first.",
        &["refused for want of descriptors", "reader waits"]
    ),
    on_both_engines!(
        failed_open_in_eviction, weak: UNBOUNDED, loom: 2,
        "failed-open-in-eviction",
        "An inserter waits for a descriptor, while the log is closed.",
        &["the append outlasts the failure", "refused as poisoned", "refused as closed"]
    ),
    on_both_engines!(
        abandoned_append, weak: UNBOUNDED, loom: 2,
        "abandoned-append",
        "An append gives up halfway and the log is closed, while an inserter waits for a descriptor.",
        &["the append outlasts the failure", "refused as poisoned"]
    ),
];

/// A ring of one word, which is inserted and not written.
fn full<S: Engine>(locks: usize) -> RingRig<S> {
    let rig = RingRig::new(Geometry { locks, ..tiny(1, 1) });
    rig.append(8);
    rig.await_inserted(8);
    rig
}

fn append_through_eviction<S: Engine>(rig: &RingRig<S>) {
    if rig.append(8).is_some() {
        reach("the append outlasts the failure");
    }
}

fn failed_eviction<S: Engine>() -> Plan {
    let rig = full::<S>(1);
    rig.fail_writes();
    rig.plan()
        .thread("inserter", |rig| _ = rig.append(8))
        .thread("committer", |rig| _ = rig.flush(rig.ring.reserved().0))
        .thread("reader", |rig| {
            if let (_, Some(Error::Poisoned { .. })) = rig.follow(Mark::Flushed, 8) {
                reach("the reader is told of the failure");
            }
        })
        .finish(RingRig::check_all)
}

/// Segments of one page, of which the first is open and half full. So both commits fail, after one
/// of them has moved the mark that the reader waits for.
fn failed_open_in_commit<S: Engine>() -> Plan {
    let geometry = tiny(2, 2);
    let rig = RingRig::<S>::new(Geometry { layout: Layout { segment: 16, ..geometry.layout }, ..geometry });
    rig.commit(8);
    rig.append(16);
    rig.await_inserted(24);
    rig.fail_opens(u32::MAX);
    rig.plan()
        .thread("committer A", |rig| _ = rig.flush(24))
        .thread("committer B", |rig| _ = rig.flush(24))
        .thread("reader", |rig| {
            rig.wait_beyond(Mark::Flushed, 8);
        })
        .finish(RingRig::check_all)
}

fn failed_open_in_eviction<S: Engine>() -> Plan {
    let rig = full::<S>(1);
    rig.fail_opens(2);
    rig.plan()
        .thread("inserter", append_through_eviction)
        .thread("closer", RingRig::close)
        .finish(RingRig::check_all_and_close)
}

fn abandoned_append<S: Engine>() -> Plan {
    let rig = full::<S>(2);
    rig.fail_opens(3);
    rig.plan()
        .thread("inserter", append_through_eviction)
        .thread("abandoner", |rig| {
            rig.abandon(8);
            rig.close();
            // This record lies before the hole, but the files are given up.
            rig.flush(8);
        })
        .finish(|rig| {
            // The attempt that was under way, and the last try.
            if rig.failed_opens_since_stop() > 2 {
                violate(Property::Progress, "An inserter goes on waiting on a log that has stopped.".into());
            }
            rig.check_all();
        })
}
