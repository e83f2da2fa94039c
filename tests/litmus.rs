//! The weak-memory engine itself, on the standard litmus shapes.
//!
//! Each test searches every execution, and says whether the C++20 model allows the telling outcome.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex};

use Op::{Await, CompareExchange, Fence, Load, Locked, Store, Swap, Update};
use walbuf::checking::{
    self, Atomic, Fetch, Role, Site, SiteDescription, SiteKind, Sys, Var, VarDescription,
};
use walbuf_model::engine::weak::{
    Bounds, Driver, Exploration, MemoryModel, Operation, Search, Weak, WeakAtomic,
};
use walbuf_model::engine::{Engine, Plan};
use walbuf_model::property::Property;

const X: usize = 0;
const Y: usize = 1;
/// A word of a page, which has one writer at a time.
const PAGE: usize = 2;

static NUMBER: VarDescription = VarDescription { name: "word {}", role: Role::Number };

#[derive(Clone, Copy)]
enum Op {
    Load(usize, Ordering),
    Store(usize, u64, Ordering),
    Swap(usize, u64, Ordering),
    /// A relaxed fetch-and-add, or one of its kin.
    Update(usize, Fetch, u64),
    /// From the first value to the second. The ordering is that of a failure.
    CompareExchange(usize, u64, u64, Ordering),
    Fence(Ordering),
    /// Holds one of two mutexes around other operations.
    Locked(usize, &'static [Op]),
    /// Spins on an acquire load until the word has this value.
    Await(usize, u64),
}

struct Shared {
    words: [WeakAtomic; 3],
    mutexes: [checking::Mutex<Weak, ()>; 2],
}

/// The site for a kind of access and an ordering.
fn site(kind: SiteKind, ordering: Ordering) -> Site {
    static SITES: LazyLock<Mutex<Vec<(Ordering, Site)>>> = LazyLock::new(Mutex::default);
    let mut sites = SITES.lock().unwrap();
    if let Some(&(_, site)) = sites.iter().find(|(known, site)| *known == ordering && site.kind == kind) {
        return site;
    }
    let name = format!("{ordering:?}{kind:?}").leak();
    let site = Site::new(Box::leak(Box::new(SiteDescription::new(name, kind, "Litmus"))));
    sites.push((ordering, site));
    site
}

fn run(ops: &[Op], shared: &Shared, seen: &mut Vec<u64>) {
    let (words, update) = (&shared.words, |ordering| site(SiteKind::Update, ordering));
    for &op in ops {
        match op {
            Load(word, ordering) => seen.push(words[word].load(site(SiteKind::Load, ordering), ordering)),
            Store(word, value, ordering) => {
                words[word].store(site(SiteKind::Store, ordering), value, ordering)
            }
            Swap(word, value, ordering) => seen.push(words[word].swap(update(ordering), value, ordering)),
            Update(word, operator, operand) => {
                seen.push(words[word].fetch(update(Relaxed), operator, operand, Relaxed))
            }
            CompareExchange(word, old, new, failure) => {
                let (Ok(saw) | Err(saw)) =
                    words[word].compare_exchange(update(Acquire), old, new, Acquire, failure);
                seen.push(saw);
            }
            Fence(ordering) => Weak::fence(site(SiteKind::Fence, ordering), ordering),
            Locked(mutex, ops) => {
                let _held = shared.mutexes[mutex].lock(site(SiteKind::Lock, Relaxed));
                run(ops, shared, seen);
            }
            Await(word, value) => while words[word].load(site(SiteKind::Load, Acquire), Acquire) != value {},
        }
    }
}

/// One execution of `threads`, and then of `last`. `each` gets all loaded values, in the order of the
/// threads and their loads.
fn plan(threads: &[Vec<Op>], last: &'static [Op], each: impl FnOnce(Vec<u64>) + Send + 'static) -> Plan {
    let words = [Var::new(&NUMBER, X), Var::new(&NUMBER, Y), Var::Word(0)].map(|var| WeakAtomic::new(var, 0));
    let shared =
        Arc::new(Shared { words, mutexes: [(); 2].map(|()| checking::Mutex::new(Var::Mapping, ())) });
    let seen = Arc::new(Mutex::new(vec![Vec::new(); threads.len()]));
    let mut plan = Plan::new(None);
    for (index, ops) in threads.iter().cloned().enumerate() {
        let (shared, seen) = (Arc::clone(&shared), Arc::clone(&seen));
        plan = plan.thread(["first", "second", "third", "fourth"][index], move || {
            let mut own = Vec::new();
            run(&ops, &shared, &mut own);
            seen.lock().unwrap()[index] = own;
        });
    }
    plan.finish(move || {
        let mut all = seen.lock().unwrap().concat();
        run(last, &shared, &mut all);
        each(all);
    })
}

/// Every combination of loaded values.
fn search(search: Search, threads: &[&[Op]], last: &'static [Op]) -> (BTreeSet<Vec<u64>>, Exploration) {
    let threads: Vec<Vec<Op>> = threads.iter().map(|ops| ops.to_vec()).collect();
    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let all = Arc::clone(&outcomes);
    let found = search.run(move || {
        let all = Arc::clone(&all);
        plan(&threads, last, move |seen| _ = all.lock().unwrap().insert(seen))
    });
    (outcomes.lock().unwrap().clone(), found)
}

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
        Plan::new(None).thread("counter", count)
    });
    assert!(
        found.findings.violation.unwrap().message.starts_with("The counter keeps going round, with no end")
    );
}

/// The engine cannot see what this loop waits for.
#[test]
fn a_thread_that_polls_without_a_load_lets_the_others_run() {
    let found = Search { bounds: Bounds::preemptions(0), ..Search::new(Driver::depth_first()) }.run(|| {
        let files = Arc::new(AtomicUsize::new(0));
        let same_files = Arc::clone(&files);
        let poll = move || {
            while files.load(Relaxed) == 0 {
                Weak::pause();
            }
        };
        Plan::new(None).thread("poller", poll).thread("creator", move || same_files.store(1, Relaxed))
    });
    assert!(found.exhausted && found.findings.violation.is_none(), "{found:?}");
}

#[test]
fn a_very_long_execution_that_ends_is_inconclusive() {
    let found = Search::new(Driver::depth_first()).run(|| {
        Plan::new(None).thread("slow", || {
            for _ in 0..30_000 {
                Weak::pause();
            }
        })
    });
    assert_eq!(found.findings.doubt().unwrap(), "stopped by the limit on steps in one execution");
}
