//! The page pool: loaders against the log, streams against the cache, and pins against replacement.

use walbuf::pool::Eviction::Eager;
use walbuf::pool::IoMethod::{self, IoUring, Sync, Worker};
use walbuf::pool::checking::BulkRing;

use super::{Depth, Scenario, UNBOUNDED, on_both_engines};
use crate::engine::weak::{Choice, Weak};
use crate::engine::{Engine, Plan};
use crate::rig::{CrashingLog, DataFaults, PoolRig, PoolSizes, RingRig, tiny};
use crate::workload::{PoolWork, Workload};

/// Takes every page of a stream, and its end.
const ALL: usize = usize::MAX;

pub const SCENARIOS: &[Scenario] = &[
    on_both_engines!(
        pin_vs_replacement, weak: UNBOUNDED, loom: 3,
        "pin-vs-replacement",
        "One thread keeps a page pinned while another needs frames, in a pool of two.",
        &["every frame is pinned", "a page is written"]
    ),
    on_both_engines!(
        loader_vs_updater, weak: UNBOUNDED, loom: 3,
        "loader-vs-updater",
        "A loader cleans its ring eagerly while another thread changes one of the ring's pages.",
        &["a page is written eagerly", "writes are combined"]
    ),
    on_both_engines!(
        checkpoint_vs_updater, weak: 3, loom: 2,
        "checkpoint-vs-updater",
        "A checkpoint writes a page while another thread reads it and changes it twice.",
        &["a page is written", "a page waits for WAL"]
    ),
    Scenario {
        name: "loader-crash",
        about: "Power fails at any point of an eager load, in which only some pages have durable WAL.",
        outcomes: &["a page is written eagerly", "a page waits for WAL", "a call fails"],
        depth: Depth::Complete(0),
        plan: &loader_crash,
        loom: None,
    },
    Scenario {
        name: "two-loaders-crash",
        about: "Two eager loaders share a file and a log, and power fails at any point.",
        outcomes: &["a page is written eagerly", "a page waits for WAL", "a call fails", "a sector is lost"],
        depth: Depth::Complete(1),
        plan: &two_loaders_crash,
        loom: None,
    },
    Scenario {
        name: "split-reads",
        about: "A stream under every choice of cached blocks, tiny limits and order of completion.",
        outcomes: &["reads are combined", "a later read ends first", "the kernel's queue is full"],
        depth: Depth::Complete(0),
        plan: &split_reads,
        loom: None,
    },
    Scenario {
        name: "stream-reset",
        about: "A stream is reset at any point, used again and dropped, with any block bad and any read short.",
        outcomes: &["a transfer is short", "a bad block fails", "a later read ends first"],
        depth: Depth::Complete(0),
        plan: &stream_reset,
        loom: None,
    },
    on_both_engines!(
        stream_vs_worker, weak: UNBOUNDED, loom: 3,
        "stream-vs-worker",
        "A stream is reset and then dropped while an I/O worker does its reads.",
        &["a read runs in the background", "reads are combined"]
    ),
    on_both_engines!(
        two_streams, weak: 3, loom: 3,
        "two-streams",
        "Two streams want the same blocks, and each may finish the other's reads through one io_uring.",
        &["a read runs in the background", "a block is found in the pool", "reads are combined"]
    ),
    on_both_engines!(
        blocked_stream, weak: 4, loom: 3,
        "blocked-stream",
        "A stream's thread waits for a content lock, whose holder needs a block that the stream is reading.",
        &["a block is found in the pool"]
    ),
    Scenario {
        name: "any-pool-workload",
        about: "Up to three threads stream, load, change and checkpoint any tiny pool, through faults and a crash.",
        outcomes: &[
            "a page is written eagerly",
            "every frame is pinned",
            "a later read ends first",
            "a transfer is short",
            "a bad block fails",
            "a block is beyond the end",
            "an unacknowledged record is lost",
        ],
        depth: Depth::Sampled(3_000),
        plan: &|| PoolWork::generate(&mut choose).plan(),
        loom: None,
    },
];

fn choose(count: usize) -> usize {
    Weak::choose(Choice::Other, count)
}

fn sizes(frames: usize, blocks: u32, method: IoMethod) -> PoolSizes {
    PoolSizes { frames, blocks, method, combine_limit: 2, io_concurrency: 2 }
}

fn on_ring<S: Engine>(sizes: PoolSizes) -> PoolRig<RingRig<S>> {
    PoolRig::new(RingRig::new(tiny(1, 8)), sizes)
}

fn pin_vs_replacement<S: Engine>() -> Plan {
    let rig = on_ring::<S>(sizes(2, 3, Sync)).crowded();
    rig.update(0);
    rig.commit();
    rig.plan(DataFaults::default())
        .thread("holder", |rig| rig.holding(0, S::pause))
        .thread("scanner", |rig| rig.holding(1, || drop(rig.read(2))))
        .finish(PoolRig::check_all)
}

fn loader_vs_updater<S: Engine>() -> Plan {
    let rig = on_ring::<S>(sizes(3, 0, Sync));
    let mut ring = rig.full_ring(2, Eager);
    rig.commit();
    rig.plan(DataFaults::default())
        .thread("loader", move |rig| rig.load(&mut ring, 1))
        .thread("updater", |rig| rig.update(1))
        .finish(PoolRig::check_all)
}

fn checkpoint_vs_updater<S: Engine>() -> Plan {
    on_ring::<S>(sizes(1, 1, Sync))
        .plan(DataFaults::default())
        .thread("checkpointer", PoolRig::checkpoint)
        .thread("updater", |rig| {
            rig.holding(0, || {
                rig.update(0);
                rig.update(0);
            })
        })
        .finish(PoolRig::check_all)
}

fn loader_crash() -> Plan {
    let rig = PoolRig::new(CrashingLog::open(), sizes(3, 0, Sync));
    // Flushed WAL covers any first part of the ring, and the loader goes up to twice round it.
    let (covered, pages, mut ring) = (1 + choose(3), 1 + choose(6), BulkRing::new(3, Eager));
    rig.load(&mut ring, covered);
    rig.commit();
    rig.load(&mut ring, 3 - covered);
    rig.journal().allow_crash();
    rig.plan(DataFaults::default())
        .thread("loader", move |rig| rig.load(&mut ring, pages))
        .finish(PoolRig::check_all)
}

fn two_loaders_crash() -> Plan {
    let rig = PoolRig::new(CrashingLog::open(), sizes(4, 0, Sync));
    let [mut first, mut second] = [(); 2].map(|()| rig.full_ring(2, Eager));
    rig.journal().allow_crash();
    rig.plan(DataFaults::default())
        .thread("loader A", move |rig| rig.load(&mut first, 3))
        .thread("loader B", move |rig| rig.load(&mut second, 1))
        .finish(PoolRig::check_all)
}

fn split_reads() -> Plan {
    const BLOCKS: [u32; 9] = [0, 2, 3, 4, 5, 7, 8, 1, 6];
    let (method, combine_limit, io_concurrency) = ([Sync, IoUring][choose(2)], 1 + choose(4), 1 + choose(3));
    let rig = on_ring::<Weak>(PoolSizes { combine_limit, io_concurrency, ..sizes(16, 9, method) });
    for &block in &BLOCKS[1..7] {
        if choose(2) == 1 {
            drop(rig.read(block));
        }
    }
    rig.plan(DataFaults { reorder: true, ..DataFaults::default() })
        .thread("scanner", |rig| rig.stream(&[(&BLOCKS, ALL)], |_| ()))
        .finish(PoolRig::check_all)
}

fn stream_reset() -> Plan {
    let (method, first, second) = ([Sync, IoUring][choose(2)], choose(10), [0, 2, ALL][choose(3)]);
    let bad_block = choose(9).checked_sub(1).map(|block| block as u32);
    let passes: [(&[u32], _); 2] = [(&[0, 1, 2, 3, 5, 6, 7, 4], first), (&[4, 6, 7, 0, 5], second)];
    on_ring::<Weak>(sizes(12, 8, method))
        .plan(DataFaults { shorts: 1, errors: 0, bad_block, reorder: true })
        .thread("scanner", move |rig| rig.stream(&passes, |_| ()))
        .finish(PoolRig::check_all)
}

fn stream_vs_worker<S: Engine>() -> Plan {
    on_ring::<S>(sizes(8, 5, Worker))
        .with_users(1)
        .plan(DataFaults::default())
        .thread("scanner", |rig| {
            rig.stream(&[(&[0, 1, 2, 3], 3), (&[3], ALL)], |_| ());
            rig.leave();
        })
        .thread("I/O worker", PoolRig::serve)
        .finish(PoolRig::check_all)
}

fn two_streams<S: Engine>() -> Plan {
    on_ring::<S>(sizes(8, 3, IoUring))
        .plan(DataFaults::default())
        .thread("scanner A", |rig| rig.stream(&[(&[0, 1, 2], ALL)], |_| ()))
        .thread("scanner B", |rig| rig.stream(&[(&[2, 1], ALL)], |_| ()))
        .finish(PoolRig::check_all)
}

fn blocked_stream<S: Engine>() -> Plan {
    let rig = on_ring::<S>(PoolSizes { combine_limit: 1, ..sizes(8, 3, Sync) });
    drop(rig.read(1));
    rig.plan(DataFaults::default())
        .thread("scanner", |rig| rig.stream(&[(&[0, 1, 2], 2)], |_| ()))
        .thread("lock holder", |rig| rig.locking(1, || drop(rig.read(2))))
        .finish(PoolRig::check_all)
}
