//! Small programs of loads and stores, and a search of them that is made both with and without reduction.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use Op::{
    Await, Both, Choose, CompareExchange, Fence, IfSet, Load, Locked, Look, Overwrite, Store, Swap, Take,
    Update,
};
use walbuf::checking::{
    self, Atomic, Fetch, Role, Site, SiteDescription, SiteKind, Sys, Var, VarDescription,
};
use walbuf_model::engine::weak::{Choice, Driver, Exploration, Search, Weak, WeakAtomic};
use walbuf_model::engine::{Plan, Shared};

pub const X: usize = 0;
pub const Y: usize = 1;
/// A word of a page, which has one writer at a time.
pub const PAGE: usize = 2;

pub static NUMBER: VarDescription = VarDescription { name: "word {}", role: Role::Number };

#[derive(Clone, Copy, Debug)]
pub enum Op {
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
    /// One operation after another.
    Both(&'static [Op]),
    /// Runs other operations if the thread's last value is not zero.
    IfSet(&'static [Op]),
    /// Lets the engine choose one of two values.
    Choose,
    /// The three ways to a number that lies outside the memory model. None is a step.
    Look,
    Overwrite(u64),
    Take(u64),
}

struct Memory {
    words: [WeakAtomic; 3],
    mutexes: [checking::Mutex<Weak, ()>; 2],
    outside: Shared<u64>,
}

/// The site for a kind of access and an ordering.
pub fn site(kind: SiteKind, ordering: Ordering) -> Site {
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

fn run(ops: &[Op], memory: &Memory, seen: &mut Vec<u64>) {
    let (words, update) = (&memory.words, |ordering| site(SiteKind::Update, ordering));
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
                let _held = memory.mutexes[mutex].lock(site(SiteKind::Lock, Relaxed));
                run(ops, memory, seen);
            }
            Await(word, value) => while words[word].load(site(SiteKind::Load, Acquire), Acquire) != value {},
            Both(ops) => run(ops, memory, seen),
            IfSet(ops) => {
                if seen.last().is_some_and(|&last| last != 0) {
                    run(ops, memory, seen);
                }
            }
            Choose => seen.push(Weak::choose(Choice::Other, 2) as u64),
            Look => seen.push(memory.outside.look(|&number| number)),
            Overwrite(value) => memory.outside.update(|number| *number = value),
            Take(value) => seen.push(std::mem::replace(&mut *memory.outside.lock(), value)),
        }
    }
}

/// One execution of `threads`, and then of `last`. `each` gets all loaded values, in the order of the
/// threads and their loads.
pub fn plan(threads: &[Vec<Op>], last: &'static [Op], each: impl FnOnce(Vec<u64>) + Send + 'static) -> Plan {
    let words = [Var::new(&NUMBER, X), Var::new(&NUMBER, Y), Var::Word(0)].map(|var| WeakAtomic::new(var, 0));
    let memory = Arc::new(Memory {
        words,
        mutexes: [(); 2].map(|()| checking::Mutex::new(Var::Mapping, ())),
        outside: Shared::new(0),
    });
    let seen = Arc::new(Mutex::new(vec![Vec::new(); threads.len()]));
    let mut plan = Plan::default();
    for (index, ops) in threads.iter().cloned().enumerate() {
        let (memory, seen) = (Arc::clone(&memory), Arc::clone(&seen));
        plan = plan.thread(["first", "second", "third", "fourth"][index], move || {
            let mut own = Vec::new();
            run(&ops, &memory, &mut own);
            seen.lock().unwrap()[index] = own;
        });
    }
    plan.finish(move || {
        let mut all = seen.lock().unwrap().concat();
        run(last, &memory, &mut all);
        each(all);
    })
}

/// Every combination of loaded values that a depth-first search finds. The unreduced search must find the same.
#[track_caller]
pub fn search(reduced: Search, threads: &[&[Op]], last: &'static [Op]) -> (BTreeSet<Vec<u64>>, Exploration) {
    let Search { bounds, model, .. } = reduced;
    let unreduced = Search { bounds, model, reduction: None, ..Search::new(Driver::depth_first()) };
    let (expected, whole) = search_once(unreduced, threads, last);
    let (outcomes, found) = search_once(reduced, threads, last);
    assert_eq!(outcomes, expected, "{threads:?} within {bounds:?}");
    assert_eq!(found.findings.violation, whole.findings.violation, "{threads:?} within {bounds:?}");
    assert_eq!((found.exhausted, found.findings.doubt()), (whole.exhausted, whole.findings.doubt()));
    (outcomes, found)
}

fn search_once(search: Search, threads: &[&[Op]], last: &'static [Op]) -> (BTreeSet<Vec<u64>>, Exploration) {
    let threads: Vec<Vec<Op>> = threads.iter().map(|ops| ops.to_vec()).collect();
    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let all = Arc::clone(&outcomes);
    let found = search.run(move || {
        let all = Arc::clone(&all);
        plan(&threads, last, move |seen| _ = all.lock().unwrap().insert(seen))
    });
    (outcomes.lock().unwrap().clone(), found)
}
