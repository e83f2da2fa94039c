//! The weak-memory engine itself, on the standard litmus shapes.
//!
//! Each test searches every execution, and says whether the C++20 model allows the telling outcome.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::{Arc, Mutex};

use Op::{Fence, Load, Locked, Store, Swap};
use walbuf::checking::{self, Atomic, Site, SiteDescription, SiteKind, Sys, Var};
use walbuf_model::engine::Plan;
use walbuf_model::engine::weak::{Bounds, Driver, Exploration, Search, Weak, WeakAtomic};
use walbuf_model::property::Property;

const X: usize = 0;
const Y: usize = 1;

#[derive(Clone, Copy)]
enum Op {
    Load(usize, Ordering),
    Store(usize, u64, Ordering),
    Swap(usize, u64, Ordering),
    Fence(Ordering),
    /// Holds one of two mutexes around other operations.
    Locked(usize, &'static [Op]),
}

struct Shared {
    words: [WeakAtomic; 2],
    mutexes: [checking::Mutex<Weak, ()>; 2],
}

/// A site of its own for one access.
fn site(kind: SiteKind) -> Site {
    Site::new(Box::leak(Box::new(SiteDescription::new("litmus", kind, "litmus"))))
}

fn run(ops: &[Op], shared: &Shared, seen: &mut Vec<u64>) {
    for &op in ops {
        match op {
            Load(word, ordering) => seen.push(shared.words[word].load(site(SiteKind::Load), ordering)),
            Store(word, value, ordering) => shared.words[word].store(site(SiteKind::Store), value, ordering),
            Swap(word, value, ordering) => {
                seen.push(shared.words[word].swap(site(SiteKind::Update), value, ordering))
            }
            Fence(ordering) => Weak::fence(site(SiteKind::Fence), ordering),
            Locked(mutex, ops) => {
                let _held = shared.mutexes[mutex].lock(site(SiteKind::Lock));
                run(ops, shared, seen);
            }
        }
    }
}

/// Every combination of loaded values, in the order of the threads and their loads.
fn explore(bounds: Bounds, threads: &[&[Op]]) -> (BTreeSet<Vec<u64>>, Exploration) {
    let (threads, outcomes) =
        (threads.iter().map(|ops| ops.to_vec()).collect::<Vec<_>>(), Arc::new(Mutex::new(BTreeSet::new())));
    let all = Arc::clone(&outcomes);
    let found = Search { bounds, ..Search::new(Driver::depth_first()) }.run(move || {
        let words = [X, Y].map(|word| WeakAtomic::new(Var::Word(word), 0));
        let shared =
            Arc::new(Shared { words, mutexes: [(); 2].map(|()| checking::Mutex::new(Var::Mapping, ())) });
        let (seen, all) = (Arc::new(Mutex::new(vec![Vec::new(); threads.len()])), Arc::clone(&all));
        let plan = threads.iter().cloned().enumerate().fold(Plan::new(None), |plan, (index, ops)| {
            let (shared, seen) = (Arc::clone(&shared), Arc::clone(&seen));
            plan.thread("thread", move || {
                let mut own = Vec::new();
                run(&ops, &shared, &mut own);
                seen.lock().unwrap()[index] = own;
            })
        });
        plan.finish(move || _ = all.lock().unwrap().insert(seen.lock().unwrap().concat()))
    });
    (outcomes.lock().unwrap().clone(), found)
}

fn outcomes(threads: &[&[Op]]) -> BTreeSet<Vec<u64>> {
    let (outcomes, found) = explore(Bounds::NONE, threads);
    assert!(found.exhausted && found.findings.violation.is_none(), "{found:?}");
    outcomes
}

/// Asserts that every combination of 0 and 1 is seen, except `telling` unless it is `allowed`.
#[track_caller]
fn assert_shape(threads: &[&[Op]], telling: &[u64], allowed: bool) {
    let every = (0..1_u64 << telling.len())
        .map(|bits| (0..telling.len()).map(|bit| bits >> bit & 1).collect::<Vec<_>>());
    assert_eq!(outcomes(threads), every.filter(|outcome| allowed || outcome != telling).collect());
}

#[test]
fn message_passing() {
    let (plain_send, plain_receive) =
        (&[Store(X, 1, Relaxed), Store(Y, 1, Relaxed)][..], &[Load(Y, Relaxed), Load(X, Relaxed)][..]);
    let sends = [
        &[Store(X, 1, Relaxed), Store(Y, 1, Release)][..],
        &[Store(X, 1, Relaxed), Fence(Release), Store(Y, 1, Relaxed)],
    ];
    let receives =
        [&[Load(Y, Acquire), Load(X, Relaxed)][..], &[Load(Y, Relaxed), Fence(Acquire), Load(X, Relaxed)]];
    assert_shape(&[plain_send, plain_receive], &[1, 0], true);
    for (send, receive) in sends.into_iter().flat_map(|send| receives.map(|receive| (send, receive))) {
        assert_shape(&[send, receive], &[1, 0], false);
        assert_shape(&[send, plain_receive], &[1, 0], true);
        assert_shape(&[plain_send, receive], &[1, 0], true);
    }
}

#[test]
fn a_fence_on_the_wrong_side_orders_nothing() {
    let receive = &[Load(Y, Acquire), Load(X, Relaxed)];
    assert_shape(&[&[Fence(Release), Store(X, 1, Relaxed), Store(Y, 1, Relaxed)], receive], &[1, 0], true);
    let send = &[Store(X, 1, Relaxed), Store(Y, 1, Release)];
    assert_shape(&[send, &[Fence(Acquire), Load(Y, Relaxed), Load(X, Relaxed)]], &[1, 0], true);
}

#[test]
fn store_buffering() {
    assert_shape(
        &[&[Store(X, 1, Release), Load(Y, Acquire)], &[Store(Y, 1, Release), Load(X, Acquire)]],
        &[0, 0],
        true,
    );
    let fenced = |mine, other| [Store(mine, 1, Relaxed), Fence(SeqCst), Load(other, Relaxed)];
    assert_shape(&[&fenced(X, Y), &fenced(Y, X)], &[0, 0], false);
}

#[test]
fn write_to_read_causality() {
    let chain = |store, load| {
        [
            vec![Store(X, 1, Relaxed)],
            vec![Load(X, Relaxed), Store(Y, 1, store)],
            vec![Load(Y, load), Load(X, Relaxed)],
        ]
    };
    assert_shape(&chain(Relaxed, Relaxed).each_ref().map(Vec::as_slice), &[1, 1, 0], true);
    assert_shape(&chain(Release, Acquire).each_ref().map(Vec::as_slice), &[1, 1, 0], false);
}

#[test]
fn independent_reads_of_independent_writes() {
    for (fence, allowed) in [(Acquire, true), (SeqCst, false)] {
        let reader = |first, second| [Load(first, Acquire), Fence(fence), Load(second, Acquire)];
        assert_shape(
            &[&[Store(X, 1, Release)], &[Store(Y, 1, Release)], &reader(X, Y), &reader(Y, X)],
            &[1, 0, 1, 0],
            allowed,
        );
    }
}

#[test]
fn coherence() {
    let seen = outcomes(&[
        &[Store(X, 1, Relaxed), Store(X, 2, Relaxed), Load(X, Relaxed)],
        &[Load(X, Relaxed), Load(X, Relaxed)],
    ]);
    let never_backwards = (0..=2).flat_map(|first| (first..=2).map(move |second| vec![2, first, second]));
    assert_eq!(seen, never_backwards.collect());
    assert_eq!(
        outcomes(&[&[Swap(X, 1, Relaxed)], &[Swap(X, 2, Relaxed)]]),
        [vec![0, 1], vec![2, 0]].into(),
        "updates are atomic"
    );
}

#[test]
fn release_sequences() {
    let (send, receive) = ([Store(X, 1, Relaxed), Swap(Y, 1, Release)], [Load(Y, Acquire), Load(X, Relaxed)]);
    let seen = outcomes(&[&send, &[Swap(Y, 2, Relaxed)], &receive]);
    assert!(
        seen.contains(&vec![0, 1, 2, 1]) && !seen.contains(&vec![0, 1, 2, 0]),
        "an update carries a release on"
    );
    assert!(seen.contains(&vec![2, 0, 2, 0]), "but not one that comes after it");
    assert!(
        outcomes(&[&[send[0], send[1], Store(Y, 2, Relaxed)], &receive]).contains(&vec![0, 2, 0]),
        "a plain store ends it"
    );
}

#[test]
fn a_mutex_carries_views_and_a_different_one_does_not() {
    let send = &[Locked(0, &[Store(X, 1, Relaxed), Store(Y, 1, Relaxed)])];
    assert_eq!(
        outcomes(&[send, &[Locked(0, &[Load(Y, Relaxed), Load(X, Relaxed)])]]),
        [vec![0, 0], vec![1, 1]].into()
    );
    assert_shape(&[send, &[Locked(1, &[Load(Y, Relaxed), Load(X, Relaxed)])]], &[1, 0], true);
}

/// C++20 allows this outcome. The engine cannot produce it, and proofs.md says so.
#[test]
fn load_buffering_is_a_blind_spot() {
    assert_shape(
        &[&[Load(X, Relaxed), Store(Y, 1, Relaxed)], &[Load(Y, Relaxed), Store(X, 1, Relaxed)]],
        &[1, 1],
        false,
    );
}

#[test]
fn sequential_bounds_allow_no_stale_read() {
    let threads = [&[Store(X, 1, Relaxed), Load(Y, Relaxed)][..], &[Store(Y, 1, Relaxed), Load(X, Relaxed)]];
    assert_eq!(explore(Bounds::NONE.sequential(), &threads).0, [vec![0, 1], vec![1, 0], vec![1, 1]].into());
    assert_eq!(explore(Bounds::preemptions(0).sequential(), &threads).0, [vec![0, 1], vec![1, 0]].into());
}

#[test]
fn unordered_stores_and_deadlocks_are_reported() {
    let violation = |threads: &[&[Op]]| explore(Bounds::NONE, threads).1.findings.violation.unwrap();
    assert!(violation(&[&[Store(X, 1, Release)], &[Store(X, 2, Release)]]).race);
    assert_eq!(
        violation(&[&[Locked(0, &[Locked(1, &[])])], &[Locked(1, &[Locked(0, &[])])]]).property,
        Property::Progress
    );
}

/// The load may be stale any number of times, so there is no last execution.
#[test]
fn a_spin_on_a_stale_value_soon_ends_the_search_at_a_cap() {
    let found = Search { executions: 1_000, ..Search::new(Driver::depth_first()) }.run(|| {
        let flag = Arc::new(WeakAtomic::new(Var::Word(X), 0));
        let setter = Arc::clone(&flag);
        Plan::new(None)
            .thread("setter", move || setter.store(site(SiteKind::Store), 1, Relaxed))
            .thread("spinner", move || while flag.load(site(SiteKind::Load), Relaxed) == 0 {})
    });
    assert_eq!(found.findings.cap, Some("the limit on unusual choices in one execution"));
    assert!(!found.exhausted && found.findings.violation.is_none());
}
