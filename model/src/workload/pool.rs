//! Workloads for the pool, made from a stream of choices.

use walbuf::pool::checking::BulkRing;
use walbuf::pool::{Eviction, IoMethod};

use super::{Choose, Workload};
use crate::engine::Plan;
use crate::engine::weak::Weak;
use crate::rig::{CrashingLog, DataFaults, Journal, PoolRig, PoolSizes, RingRig, tiny};

const USERS: [&str; 3] = ["backend 1", "backend 2", "backend 3"];
const WORKERS: [&str; 2] = ["I/O worker 1", "I/O worker 2"];

#[derive(Clone, Debug)]
enum Op {
    /// One stream, reset between its passes. Each pass has its blocks, and takes so many pages.
    Stream(Vec<(Vec<u32>, usize)>, Visit),
    /// Loads so many pages through the thread's ring.
    Load(usize),
    Update(u32),
    /// Keeps the first block pinned while reading the second.
    Hold(u32, u32),
    Commit,
    Checkpoint,
}

/// What a stream's caller does with each page.
#[derive(Clone, Copy, Debug)]
enum Visit {
    Look,
    Update,
    /// Reads the next block by itself, which the stream may be reading too.
    ReadNext,
}

/// Threads of operations on a pool of any tiny size.
#[derive(Clone, Debug)]
pub struct PoolWork {
    sizes: PoolSizes,
    cached: Vec<u32>,
    faults: DataFaults,
    crashes: bool,
    workers: usize,
    ring: (usize, Eviction),
    threads: Vec<Vec<Op>>,
}

/// Runs of adjacent blocks, with jumps, repeats and now and then a block beyond the end.
fn some_blocks(choose: Choose<'_>, blocks: u32) -> Vec<u32> {
    let mut next = 0;
    let mut one = |choose: Choose<'_>| {
        let block = if choose(4) == 3 { choose(blocks as usize + 1) as u32 } else { next };
        next = (block + 1) % blocks;
        block
    };
    (0..1 + choose(14)).map(|_| one(choose)).collect()
}

impl Op {
    fn generate(choose: Choose<'_>, blocks: u32) -> Self {
        let block = |choose: Choose<'_>| choose(blocks as usize + 2) as u32;
        match choose(12) {
            0..=3 => {
                let pass = |choose: Choose<'_>| {
                    let blocks = some_blocks(choose, blocks);
                    let take = if choose(2) == 0 { usize::MAX } else { choose(blocks.len()) };
                    (blocks, take)
                };
                let passes = (0..1 + choose(2)).map(|_| pass(choose)).collect();
                Self::Stream(passes, [Visit::Look, Visit::Update, Visit::ReadNext, Visit::Look][choose(4)])
            }
            4..=6 => Self::Load(1 + choose(5)),
            7..=8 => Self::Update(block(choose)),
            9 => Self::Hold(block(choose), block(choose)),
            10 => Self::Commit,
            _ => Self::Checkpoint,
        }
    }

    fn run(&self, rig: &PoolRig<impl Journal>, ring: &mut BulkRing) {
        match *self {
            Self::Stream(ref passes, visit) => {
                let passes: Vec<_> = passes.iter().map(|(blocks, take)| (&blocks[..], *take)).collect();
                rig.stream(&passes, |block| match visit {
                    Visit::Look => {}
                    Visit::Update => rig.update(block),
                    Visit::ReadNext => drop(rig.read(block + 1)),
                });
            }
            Self::Load(pages) => rig.load(ring, pages),
            Self::Update(block) => rig.update(block),
            Self::Hold(held, other) => rig.holding(held, || drop(rig.read(other))),
            Self::Commit => rig.commit(),
            Self::Checkpoint => rig.checkpoint(),
        }
    }
}

impl Workload for PoolWork {
    fn generate(choose: Choose<'_>) -> Self {
        let sizes = PoolSizes {
            frames: 1 + choose(16),
            blocks: 2 + choose(11) as u32,
            method: [IoMethod::Sync, IoMethod::Worker, IoMethod::IoUring][choose(3)],
            combine_limit: 1 + choose(4),
            io_concurrency: 1 + choose(3),
        };
        let thread =
            |choose: Choose<'_>| (0..1 + choose(3)).map(|_| Op::generate(choose, sizes.blocks)).collect();
        Self {
            sizes,
            cached: (0..sizes.blocks).filter(|_| choose(4) == 3).collect(),
            faults: DataFaults {
                shorts: choose(3) as u8,
                errors: if choose(4) == 3 { 1 } else { 0 },
                bad_block: (choose(4) == 3).then(|| choose(sizes.blocks as usize) as u32),
                reorder: true,
            },
            crashes: choose(4) == 3,
            workers: if sizes.method == IoMethod::Worker { 1 + choose(WORKERS.len()) } else { 0 },
            ring: (1 + choose(3), [Eviction::Eager, Eviction::Eager, Eviction::Plain][choose(3)]),
            threads: (0..1 + choose(USERS.len())).map(|_| thread(choose)).collect(),
        }
    }
}

impl PoolWork {
    /// One execution, on the whole log if it is to crash, and else on the ring alone.
    pub fn plan(self) -> Plan {
        if !self.crashes {
            return self.plan_on(RingRig::<Weak>::new(tiny(2, 4)));
        }
        let log = CrashingLog::open();
        log.allow_crash();
        self.plan_on(log)
    }

    fn plan_on<J: Journal>(self, journal: J) -> Plan {
        let Self { sizes, cached, faults, workers, ring: (ring_size, eviction), threads, .. } = self;
        let mut rig = PoolRig::new(journal, sizes).with_users(threads.len());
        // Look-ahead takes at most half of the pool, and each thread pins two more pages at most.
        if sizes.frames / 2 + 2 * threads.len() > sizes.frames {
            rig = rig.crowded();
        }
        for block in cached {
            drop(rig.read(block));
        }
        let mut plan = rig.plan(faults);
        for (name, ops) in USERS.into_iter().zip(threads) {
            plan = plan.thread(name, move |rig| {
                let mut ring = BulkRing::new(ring_size, eviction);
                for op in &ops {
                    op.run(rig, &mut ring);
                }
                rig.leave();
            });
        }
        for name in &WORKERS[..workers] {
            plan = plan.thread(name, PoolRig::serve);
        }
        plan.finish(PoolRig::check_all)
    }
}
