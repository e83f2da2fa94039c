//! Random programs within random bounds, on which the reduced and the unreduced search must agree.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use fastrand::Rng;
use walbuf_model::engine::weak::{Bounds, Driver, MAX_ENTRIES, Search, UNBOUNDED};

use super::program::Op::{
    self, Await, Both, Choose, CompareExchange, Fence, IfSet, Load, Locked, Look, Overwrite, Store, Swap,
    Take,
};
use super::program::{X, Y, search};

fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn op(rng: &mut Rng) -> Op {
    let (word, value) = (pick(rng, &[X, Y]), rng.u64(1..100));
    match rng.u32(..22) {
        0..4 => Load(word, pick(rng, &[Relaxed, Acquire])),
        4..8 => Store(word, value, pick(rng, &[Relaxed, Release])),
        8 => Swap(word, value, pick(rng, &[Relaxed, Release])),
        9 => CompareExchange(word, 0, value, Relaxed),
        10..12 => Fence(pick(rng, &[SeqCst, SeqCst, Acquire, Release])),
        12 => Locked(0, vec![Load(word, Relaxed), Store(X + Y - word, value, Relaxed)].leak()),
        13 => Choose,
        14 => Look,
        15 => Overwrite(value),
        16 => Take(value),
        17 => IfSet(vec![op(rng)].leak()),
        // What is loaded decides what the same step does.
        _ => {
            let first = pick(rng, &[Load(word, Relaxed), Load(word, Relaxed), Choose]);
            Both(vec![first, IfSet(vec![Take(value)].leak())].leak())
        }
    }
}

/// Searches so many programs, with at most `entries` in each table of the reduction.
fn compare(programs: u64, entries: usize) {
    for seed in 0..programs {
        let rng = &mut Rng::with_seed(seed);
        let lengths = pick(rng, &[&[4, 4][..], &[5, 3], &[3, 2, 2], &[2, 2, 3]]);
        let threads: Vec<Vec<Op>> = lengths.iter().map(|&len| (0..len).map(|_| op(rng)).collect()).collect();
        let threads: Vec<&[Op]> = threads.iter().map(Vec::as_slice).collect();
        let preemptions = pick(rng, &[0, 1, 1, 2, 2, 3, UNBOUNDED]);
        let bounds = Bounds { preemptions, stale_reads: pick(rng, &[0, 1, 2, UNBOUNDED]), races: true };
        let reduced = Search { bounds, reduction: Some(entries), ..Search::new(Driver::depth_first()) };
        let (_, found) = search(reduced, &threads, &[Load(X, Relaxed), Load(Y, Relaxed), Look]);
        assert!(found.exhausted, "{threads:?}: {found:?}");
    }
}

#[test]
fn both_searches_find_the_same_in_random_programs() {
    compare(1500, MAX_ENTRIES);
}

#[test]
fn a_reduction_that_runs_out_of_room_loses_nothing() {
    compare(100, 30);
    let writer = |word| [Store(word, 1, Relaxed), Store(word, 2, Relaxed), Store(word, 3, Relaxed)];
    let executions = |entries| {
        let reduced = Search { reduction: Some(entries), ..Search::new(Driver::depth_first()) };
        search(reduced, &[&writer(X), &writer(Y)], &[]).1.findings.executions
    };
    assert!(executions(1) > executions(MAX_ENTRIES), "the limit was never met");
}

/// Giving way is no preemption, so these reach orders that their bounds alone would not allow.
#[test]
fn both_searches_find_the_same_beside_a_spinning_thread() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let mut on_x = || pick(rng, &[Load(X, Relaxed), Swap(X, seed + 1, Relaxed), Look, Take(seed + 1)]);
        let spinner = [on_x(), Await(Y, 1), on_x()];
        let setter = [on_x(), Store(Y, 1, Release), on_x()];
        let reduced =
            Search { bounds: Bounds::preemptions(seed as u32 % 3), ..Search::new(Driver::depth_first()) };
        assert!(search(reduced, &[&spinner, &setter, &[on_x()]], &[Load(X, Relaxed)]).1.exhausted);
    }
}
