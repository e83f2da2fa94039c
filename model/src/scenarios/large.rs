//! Scenarios that are too large to search completely.

use walbuf::checking::{Geometry, Layout};

use super::{Depth, Scenario};
use crate::engine::Plan;
use crate::engine::weak::{Choice, Weak};
use crate::rig::{RingRig, tiny};
use crate::workload::{LogWork, RingOp, RingWork};

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        name: "many-laps",
        about: "Three inserters, the background writer and two readers, over five laps of the ring.",
        outcomes: &["hit", "miss", "short read", "copy rejected", "reader waits"],
        depth: Depth::Sampled(3_000),
        plan: &many_laps,
        loom: None,
    },
    Scenario {
        name: "many-committers",
        about: "Six committers on two insertion locks, and a reader that follows them.",
        outcomes: &["hit", "miss", "reader waits"],
        depth: Depth::Sampled(3_000),
        plan: &many_committers,
        loom: None,
    },
    Scenario {
        name: "any-workload",
        about: "Up to seven threads with any operations, on a ring of any small geometry.",
        outcomes: &["hit", "miss", "short read", "copy rejected"],
        depth: Depth::Sampled(3_000),
        plan: &|| chosen::<RingWork>().plan::<Weak>(),
        loom: None,
    },
    Scenario {
        name: "any-faults",
        about: "Up to four threads with any operations on a small log, through faults and several crashes.",
        outcomes: &[
            "an acknowledged record survives",
            "an unacknowledged record is lost",
            "a cut record is overwritten",
            "recovery is interrupted",
            "the reader is told of removal",
        ],
        depth: Depth::Sampled(3_000),
        plan: &|| chosen::<LogWork>().plan(),
        loom: None,
    },
];

/// A workload that the engine chooses, so that a schedule replays it too.
fn chosen<W: crate::workload::Workload>() -> W {
    W::generate(&mut |count| Weak::choose(Choice::Other, count))
}

fn many_laps() -> Plan {
    use RingOp::{Append, Commit, Follow, Marks, PrepareAll, ReadBelow, WriteBehind};
    let geometry = tiny(2, 2);
    let layout = Layout { segment: 64, long_header: 8, ..geometry.layout };
    let threads = vec![
        vec![Append(8), Append(20), Commit(8)],
        vec![Append(40), Commit(3)],
        vec![Append(16), Append(8), Commit(24)],
        vec![WriteBehind, PrepareAll, Marks, WriteBehind, PrepareAll],
        vec![Follow(walbuf::Mark::Flushed, 128)],
        vec![ReadBelow(24), ReadBelow(32), ReadBelow(20), ReadBelow(32)],
    ];
    RingWork { geometry: Geometry { layout, locks: 2, ..geometry }, threads }.plan::<Weak>()
}

fn many_committers() -> Plan {
    let names = ["committer A", "committer B", "committer C", "committer D", "committer E", "committer F"];
    let mut plan = RingRig::<Weak>::new(Geometry { locks: 2, ..tiny(2, 2) }).plan();
    for name in names {
        plan = plan.thread(name, |rig| _ = rig.commit(8) && rig.commit(8));
    }
    plan.thread("reader", |rig| _ = rig.follow(walbuf::Mark::Flushed, 96)).finish(RingRig::check_all)
}
