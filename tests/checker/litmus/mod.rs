//! The weak-memory engine itself, on the standard litmus shapes.
//!
//! Each test searches every execution, and says whether the C++20 model allows the telling outcome. It does
//! so with and without reduction.

mod generated;
mod program;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use self::program::Op::{self, Await, CompareExchange, Fence, Load, Locked, Store, Swap, Update};
use self::program::{NUMBER, PAGE, X, Y, plan, search, site};
use walbuf::checking::{Atomic, Fetch, SiteKind, Var};
use walbuf_model::engine::weak::{
    Bounds, Choice, Driver, Exploration, MemoryModel, Operation, Search, Weak, WeakAtomic,
};
use walbuf_model::engine::{Engine, Plan, Shared};
use walbuf_model::property::Property;

fn explore(bounds: Bounds, threads: &[&[Op]]) -> (BTreeSet<Vec<u64>>, Exploration) {
    search(Search { bounds, ..Search::new(Driver::depth_first()) }, threads, &[])
}

/// Every combination of loaded values, followed by the final values of `X` and `Y`.
fn outcomes_and_finals(threads: &[&[Op]]) -> BTreeSet<Vec<u64>> {
    let (outcomes, found) =
        search(Search::new(Driver::depth_first()), threads, &[Load(X, Relaxed), Load(Y, Relaxed)]);
    assert!(found.exhausted && found.findings.violation.is_none(), "{found:?}");
    outcomes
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

/// Both threads' first stores win, which no interleaving explains.
#[test]
fn unordered_stores_take_effect_in_either_order() {
    let writer =
        |first, second, between| [Store(first, 1, Release), Fence(between), Store(second, 2, Release)];
    let finals = |between| outcomes_and_finals(&[&writer(X, Y, between), &writer(Y, X, between)]);
    assert_eq!(finals(Release), [vec![1, 1], vec![1, 2], vec![2, 1], vec![2, 2]].into());
    assert_eq!(finals(SeqCst), [vec![1, 2], vec![2, 1], vec![2, 2]].into());
}

#[test]
fn a_store_follows_every_store_that_its_thread_knows_of() {
    let finals = |store, load| {
        outcomes_and_finals(&[
            &[Store(X, 1, Relaxed), Store(Y, 1, store)],
            &[Load(Y, load), Store(X, 2, Relaxed)],
        ])
    };
    assert!(finals(Relaxed, Relaxed).contains(&vec![1, 1, 1]));
    assert!(!finals(Release, Acquire).contains(&vec![1, 1, 1]));
}

#[test]
fn all_readers_agree_on_the_order_of_unordered_stores() {
    let reader = [Load(X, Relaxed), Load(X, Relaxed)];
    let seen = outcomes(&[&[Store(X, 1, Relaxed)], &[Store(X, 2, Relaxed)], &reader, &reader]);
    assert!(seen.contains(&vec![1, 2, 1, 2]) && seen.contains(&vec![2, 1, 2, 1]));
    assert!(!seen.contains(&vec![1, 2, 2, 1]));
}

#[test]
fn an_update_may_come_before_a_store_that_ran_earlier_but_is_never_split() {
    let sender = [Store(X, 10, Relaxed), Store(Y, 1, Relaxed)];
    let seen = outcomes_and_finals(&[&sender, &[Load(Y, Relaxed), Update(X, Fetch::Add, 1)]]);
    let for_each_flag = [0, 1].into_iter().flat_map(|flag| [vec![flag, 0, 10, 1], vec![flag, 10, 11, 1]]);
    assert_eq!(seen, for_each_flag.collect());
}

#[test]
fn fetch_and_add_and_its_kin_lose_no_update_and_agree_with_std() {
    let add = |amount| [Update(X, Fetch::Add, amount)];
    assert!(outcomes_and_finals(&[&add(1), &add(2), &add(4)]).iter().all(|seen| seen[3] == 7));
    for operator in [Fetch::Add, Fetch::Sub, Fetch::And, Fetch::Or, Fetch::Xor, Fetch::Min, Fetch::Max] {
        let real = AtomicU64::new(0b0110);
        let old = Atomic::fetch(&real, site(SiteKind::Update, Relaxed), operator, 0b1100, Relaxed);
        let modelled = outcomes_and_finals(&[&[Store(X, 0b0110, Relaxed), Update(X, operator, 0b1100)]]);
        assert_eq!(modelled, [vec![old, real.into_inner(), 0]].into(), "{operator:?}");
    }
}

#[test]
fn a_compare_exchange_returns_what_it_saw_and_may_fail_on_a_stale_value() {
    let shape = |store, load| {
        [
            vec![Store(X, 1, Relaxed), Store(Y, 1, store)],
            vec![Load(Y, load), CompareExchange(X, 1, 2, Relaxed)],
        ]
    };
    assert_shape(&shape(Relaxed, Relaxed).each_ref().map(Vec::as_slice), &[1, 0], true);
    assert_shape(&shape(Release, Acquire).each_ref().map(Vec::as_slice), &[1, 0], false);
    let take = |mine| [CompareExchange(X, 0, mine, Relaxed)];
    assert_eq!(outcomes(&[&take(1), &take(2)]), [vec![0, 1], vec![2, 0]].into(), "only one succeeds");
}

#[test]
fn a_failed_compare_exchange_has_its_own_ordering() {
    for (failure, allowed) in [(Relaxed, true), (Acquire, false)] {
        let send = [Store(X, 1, Relaxed), Store(Y, 1, Release)];
        assert_shape(&[&send, &[CompareExchange(Y, 7, 8, failure), Load(X, Relaxed)]], &[1, 0], allowed);
    }
}

/// The receiver's fence can come between the sender's stores and the sender's fence.
#[test]
fn a_seq_cst_fence_is_a_step_of_its_own() {
    let late = [Store(X, 1, Relaxed), Store(Y, 1, Relaxed), Fence(SeqCst)];
    assert_shape(&[&late, &[Load(Y, Relaxed), Fence(SeqCst), Load(X, Relaxed)]], &[1, 0], true);
}

#[test]
fn a_seq_cst_access_is_refused() {
    for access in [Load(X, SeqCst), Store(X, 1, SeqCst), Swap(X, 1, SeqCst), CompareExchange(X, 1, 2, SeqCst)]
    {
        let (_, found) = explore(Bounds::NONE, &[&[access]]);
        assert!(!found.exhausted && found.findings.violation.is_none());
        assert!(found.findings.doubt().unwrap().contains("is a SeqCst access"));
    }
}

#[test]
fn only_under_rc11_does_a_threads_later_store_carry_its_release_on() {
    for (model, allowed) in [(MemoryModel::Cpp20, true), (MemoryModel::Rc11, false)] {
        let send = [Store(X, 1, Relaxed), Store(Y, 1, Release), Store(Y, 2, Relaxed)];
        let threads = [&send[..], &[Load(Y, Acquire), Load(X, Relaxed)]];
        let (seen, _) = search(Search { model, ..Search::new(Driver::depth_first()) }, &threads, &[]);
        assert_eq!(seen.contains(&vec![2, 0]), allowed, "{model:?}");
    }
}

#[test]
fn unordered_stores_to_a_page_and_deadlocks_are_reported() {
    walbuf_model::buffers::watch();
    let violation = |threads: &[&[Op]]| explore(Bounds::NONE, threads).1.findings.violation.unwrap();
    assert!(violation(&[&[Store(PAGE, 1, Release)], &[Store(PAGE, 2, Release)]]).race);
    assert_eq!(
        violation(&[&[Locked(0, &[Locked(1, &[])])], &[Locked(1, &[Locked(0, &[])])]]).property,
        Property::Progress
    );
}

/// Even with no preemption, and although each load could be stale once more.
#[test]
fn a_spin_ends_when_another_thread_can_end_it() {
    let (spinner, setter) = ([Await(Y, 1), Load(X, Relaxed)], [Store(X, 1, Relaxed), Store(Y, 1, Release)]);
    for bounds in [Bounds::preemptions(0), Bounds::preemptions(1)] {
        let (seen, found) = explore(bounds, &[&spinner, &spinner, &setter]);
        assert!(found.exhausted && found.findings.violation.is_none(), "{found:?}");
        assert_eq!(seen, [vec![1, 1]].into());
    }
}

#[test]
fn a_search_with_no_bound_takes_one_only_if_a_thread_spins() {
    let needs_a_bound = |waiter| {
        let threads = [vec![waiter, Load(X, Relaxed)], vec![Store(X, 1, Relaxed), Store(Y, 1, Release)]];
        let found = Search::new(Driver::depth_first()).run(move || plan(&threads, &[], drop));
        assert!(found.exhausted);
        found.findings.has_needed_a_bound
    };
    assert!(needs_a_bound(Await(Y, 1)) && !needs_a_bound(Load(Y, Acquire)));
}

#[test]
fn a_spin_that_nothing_can_end_violates_progress_with_a_short_trace() {
    let threads = [vec![Await(X, 1), Store(Y, 1, Release)], vec![Store(X, 2, Release), Await(Y, 1)]];
    for driver in [Driver::depth_first(), Driver::random(0), Driver::pct(0, 3)] {
        let threads = threads.clone();
        let (found, recording) = Search::new(driver).record(move || plan(&threads, &[], drop));
        let violation = found.findings.violation.unwrap();
        assert_eq!(violation.property, Property::Progress);
        assert_eq!(
            violation.message,
            "The first and the second keep going round, and nobody is left to change anything."
        );
        let Operation::Note { text, .. } = &recording.events.last().unwrap().operation else {
            panic!("no note")
        };
        assert_eq!(text, "goes round for ever, through acquire-load");
        assert!(recording.events.len() < 50, "{}", recording.events.len());
    }
}

#[test]
fn a_loop_that_keeps_storing_violates_progress_too() {
    let found = Search::new(Driver::depth_first()).run(|| {
        let counter = WeakAtomic::new(Var::new(&NUMBER, X), 0);
        let count = move || {
            while counter.fetch(site(SiteKind::Update, Relaxed), Fetch::Add, 1, Relaxed) < u64::MAX {}
        };
        Plan::default().thread("counter", count)
    });
    assert!(
        found.findings.violation.unwrap().message.starts_with("The counter keeps going round, with no end")
    );
}

/// The engine cannot see what this loop waits for.
#[test]
fn a_thread_that_polls_without_a_load_lets_the_others_run() {
    let found = Search { bounds: Bounds::preemptions(0), ..Search::new(Driver::depth_first()) }.run(|| {
        let files = Arc::new(Shared::new(0));
        let same_files = Arc::clone(&files);
        let poll = move || {
            while *files.lock() == 0 {
                Weak::pause();
            }
        };
        Plan::default().thread("poller", poll).thread("creator", move || *same_files.lock() = 1)
    });
    assert!(found.exhausted && found.findings.violation.is_none(), "{found:?}");
}

#[test]
fn a_reduced_search_runs_each_execution_to_its_end_once() {
    let reader = |first, second| [Load(first, Acquire), Load(second, Acquire)];
    let threads = [&[Store(X, 1, Release)][..], &[Store(Y, 1, Release)], &reader(X, Y), &reader(Y, X)];
    let (seen, found) = explore(Bounds::NONE, &threads);
    assert_eq!((seen.len(), found.findings.executions - found.findings.repeats), (16, 16));

    let threads =
        [&[Store(X, 1, Relaxed), Store(X, 2, Relaxed)][..], &[Store(X, 3, Relaxed), Store(X, 4, Relaxed)]];
    let findings = explore(Bounds::NONE, &threads).1.findings;
    assert_eq!(findings.executions - findings.repeats, 6, "one for each order of the four stores");
}

#[test]
fn a_step_that_turns_out_to_depend_on_something_unseen_is_no_pass() {
    let plan = || {
        let hidden = Arc::new(AtomicUsize::new(0));
        let same = Arc::clone(&hidden);
        let look = move || {
            Weak::choose(Choice::Other, 1 + hidden.load(Relaxed));
            Weak::pause();
            Weak::pause();
        };
        Plan::default().thread("looker", look).thread("changer", move || same.store(1, Relaxed))
    };
    let found = Search { bounds: Bounds::preemptions(0), ..Search::new(Driver::depth_first()) }.run(plan);
    assert!(found.findings.doubt().unwrap().ends_with("try --no-reduction"));
    assert!(Search { reduction: None, ..Search::new(Driver::depth_first()) }.run(plan).exhausted);
}

#[test]
fn a_very_long_execution_that_ends_is_inconclusive() {
    let found = Search::new(Driver::depth_first()).run(|| {
        Plan::default().thread("slow", || {
            for _ in 0..30_000 {
                Weak::pause();
            }
        })
    });
    assert_eq!(found.findings.doubt().unwrap(), "stopped by the limit on steps in one execution");
}
