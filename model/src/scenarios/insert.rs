//! Inserters against each other, and against whoever waits for them.

use walbuf::Mark;
use walbuf::checking::{Extent, Geometry, Layout};

use super::{Scenario, UNBOUNDED, on_both_engines};
use crate::buffers;
use crate::engine::observer::reach;
use crate::engine::{Engine, Plan};
use crate::rig::{RingRig, tiny};

pub const SCENARIOS: &[Scenario] = &[
    on_both_engines!(
        out_of_order, weak: UNBOUNDED, loom: 2,
        "out-of-order-inserters",
        "Two inserters finish in either order, while a reader asks for all that is reserved.",
        &["the later record finishes first", "nothing to read", "hit"]
    ),
    on_both_engines!(
        one_lock, weak: UNBOUNDED, loom: 2,
        "shared-insertion-lock",
        "Two inserters take turns at one insertion lock, while a third thread scans it.",
        &["the scan covers one record", "the scan covers both records"]
    ),
    on_both_engines!(
        long_record, weak: UNBOUNDED, loom: 2,
        "record-longer-than-ring",
        "A record of three pages goes through two slots, while a committer waits for it.",
        &["the inserter evicts"]
    ),
    on_both_engines!(
        advertised_progress, weak: UNBOUNDED, loom: 2,
        "record-at-page-edge",
        "A record ends at a page edge, and is flushed and read while the next one stalls.",
        &["inserted stops inside a record", "inserted stops at the edge"]
    ),
    on_both_engines!(
        segment_switch, weak: UNBOUNDED, loom: 2,
        "segment-switch",
        "A switch takes the rest of its segment through the ring, beside an inserter.",
        &["the switch comes first", "the switch comes second"]
    ),
    on_both_engines!(
        inserter_vs_drain, weak: UNBOUNDED, loom: 2,
        "inserter-vs-drain",
        "An inserter finds the ring full, while the background writer drains a segment in one write.",
        &["the inserter evicts", "the drain makes room"]
    ),
    on_both_engines!(
        two_preparers, weak: UNBOUNDED, loom: 1,
        "two-preparers",
        "Two threads prepare pages of one slot, while an inserter fills and evicts them.",
        &["the inserter evicts"]
    ),
    on_both_engines!(
        lapped_preparer, weak: UNBOUNDED, loom: 2,
        "lapped-preparer",
        "A preparer stalls at any step, while its slot is prepared ahead again, and then by an eviction.",
        &["the inserter evicts"]
    ),
];

fn out_of_order<S: Engine>() -> Plan {
    let rig = RingRig::<S>::new(Geometry { locks: 2, ..tiny(1, 2) });
    rig.replace();
    rig.plan()
        .thread("inserter A", |rig| {
            if rig.append(8) == Some(8) && rig.copied() == 2 {
                reach("the later record finishes first");
            }
        })
        .thread("inserter B", |rig| {
            if let Some(end) = rig.append(8) {
                rig.await_inserted(end);
            }
        })
        .thread("reader", |rig| _ = rig.read(0, rig.end(), 0))
        .finish(RingRig::check_all)
}

fn one_lock<S: Engine>() -> Plan {
    let rig = RingRig::<S>::new(tiny(1, 2));
    rig.replace();
    rig.plan()
        .thread("inserter A", |rig| _ = rig.append(8))
        .thread("inserter B", |rig| _ = rig.append(8))
        .thread("reader", |rig| {
            let reserved = rig.ring.reserved().0;
            rig.await_inserted(reserved);
            match rig.read(0, 16, reserved) {
                8 => reach("the scan covers one record"),
                16 => reach("the scan covers both records"),
                _ => {}
            }
        })
        .finish(RingRig::check_all)
}

fn append_through_eviction<S: Engine>(len: u64) -> impl FnOnce(&RingRig<S>) {
    move |rig| {
        rig.append(len);
        if buffers::marks().written > 0 {
            reach("the inserter evicts");
        }
    }
}

fn long_record<S: Engine>() -> Plan {
    RingRig::<S>::new(tiny(2, 1))
        .plan()
        .thread("inserter", append_through_eviction(24))
        .thread("committer", |rig| _ = rig.flush(rig.ring.reserved().0))
        .finish(RingRig::check_all)
}

/// Pages of one header word and one record word.
fn advertised_progress<S: Engine>() -> Plan {
    let geometry = tiny(3, 2);
    let rig = RingRig::<S>::new(Geometry {
        layout: Layout { short_header: 8, long_header: 8, ..geometry.layout },
        ..geometry
    });
    rig.append(8);
    rig.plan()
        .thread("inserter", |rig| _ = rig.append(16))
        .thread("committer", |rig| {
            rig.flush(16);
            match rig.read_below(Mark::Inserted) {
                16 if rig.end() > 16 => reach("inserted stops at the edge"),
                32 => reach("inserted stops inside a record"),
                _ => {}
            }
        })
        .finish(RingRig::check_all)
}

fn segment_switch<S: Engine>() -> Plan {
    let geometry = tiny(2, 1);
    RingRig::<S>::new(Geometry { layout: Layout { segment: 24, ..geometry.layout }, locks: 2, ..geometry })
        .plan()
        .thread("switcher", |rig| _ = rig.append_with(8, Extent::RestOfSegment))
        .thread("inserter", |rig| {
            reach(if rig.append(8) == Some(8) { "the switch comes second" } else { "the switch comes first" })
        })
        .finish(RingRig::check_all)
}

/// The ring holds one whole segment, which is two batches.
fn inserter_vs_drain<S: Engine>() -> Plan {
    let geometry = tiny(2, 1);
    let layout = Layout { segment: 16, ..geometry.layout };
    let rig = RingRig::<S>::new(Geometry { layout, batch: 1, ..geometry });
    rig.append(16);
    rig.plan()
        .thread("writer", |rig| _ = rig.write_next())
        .thread("inserter", |rig| _ = rig.append(8))
        .finish(|rig| {
            let has_evicted = rig.ring.stats().forced_evictions > 0;
            reach(if has_evicted { "the inserter evicts" } else { "the drain makes room" });
            rig.check_all();
        })
}

/// A preparer can stall halfway while the inserter laps the ring, and the other comes to its slot.
fn two_preparers<S: Engine>() -> Plan {
    RingRig::<S>::new(tiny(1, 1))
        .plan()
        .thread("preparer A", RingRig::replace)
        .thread("preparer B", RingRig::replace)
        .thread("inserter", append_through_eviction(16))
        .finish(RingRig::check_all)
}

/// The other thread needs nothing from the preparer once it has seen the first page's tag.
fn lapped_preparer<S: Engine>() -> Plan {
    RingRig::<S>::new(tiny(1, 1))
        .plan()
        .thread("preparer", RingRig::replace)
        .thread("inserter", |rig| {
            rig.append(8);
            rig.write_behind();
            rig.replace();
            rig.append(16);
            if buffers::marks().written > 8 {
                reach("the inserter evicts");
            }
        })
        .finish(RingRig::check_all)
}
