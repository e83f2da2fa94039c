//! Whether POWER forbids a graph, by the model of "Herding Cats" (Alglave, Maranget and Tautschnig, 2014).
//!
//! There a store may reach one thread before another, so it matters whether two accesses are kept in order by
//! a barrier, which also passes on what its thread has seen, or only by a branch and an `isync`.

use std::ops::BitOr;

use super::Machine;
use super::hardware::{Half, halves};
use super::mapping::{Keeps, map};
use crate::graph::Graph;

const BITS: usize = u64::BITS as usize;

/// A relation between a graph's loads and stores, with a row of bits for each.
#[derive(Clone)]
struct Relation {
    count: usize,
    /// The words in a row.
    width: usize,
    bits: Vec<u64>,
}

impl Relation {
    fn new(count: usize) -> Self {
        let width = count.div_ceil(BITS);
        Self { count, width, bits: vec![0; count * width] }
    }

    fn of(count: usize, holds: impl Fn(usize, usize) -> bool) -> Self {
        let mut relation = Self::new(count);
        for (from, to) in itertools::iproduct!(0..count, 0..count).filter(|&(from, to)| holds(from, to)) {
            relation.add(from, to);
        }
        relation
    }

    fn add(&mut self, from: usize, to: usize) {
        self.bits[from * self.width + to / BITS] |= 1 << (to % BITS);
    }

    fn has(&self, from: usize, to: usize) -> bool {
        self.bits[from * self.width + to / BITS] & (1 << (to % BITS)) != 0
    }

    /// A step of this relation, and then one of `next`.
    fn then(&self, next: &Self) -> Self {
        let mut both = Self::new(self.count);
        for (from, via) in
            itertools::iproduct!(0..self.count, 0..self.count).filter(|&(from, via)| self.has(from, via))
        {
            for word in 0..self.width {
                both.bits[from * self.width + word] |= next.bits[via * self.width + word];
            }
        }
        both
    }

    /// One step or more.
    fn repeated(mut self) -> Self {
        for (via, from) in itertools::iproduct!(0..self.count, 0..self.count) {
            if self.has(from, via) {
                for word in 0..self.width {
                    self.bits[from * self.width + word] |= self.bits[via * self.width + word];
                }
            }
        }
        self
    }

    /// This relation, or no step.
    fn optional(mut self) -> Self {
        for index in 0..self.count {
            self.add(index, index);
        }
        self
    }

    fn has_loop(&self) -> bool {
        (0..self.count).any(|index| self.has(index, index))
    }
}

impl BitOr<&Self> for Relation {
    type Output = Self;

    fn bitor(mut self, other: &Self) -> Self {
        for (own, other) in self.bits.iter_mut().zip(&other.bits) {
            *own |= other;
        }
        self
    }
}

/// A load or a store.
struct Event {
    thread: usize,
    location: usize,
    is_store: bool,
    /// Its rank, or that of the store that it reads.
    rank: usize,
    acquires: bool,
    /// How many barriers of its thread come before it, and how many of those are `sync`.
    barriers: usize,
    syncs: usize,
}

fn events(graph: &Graph) -> Vec<Event> {
    let (mut barriers, mut syncs) = ([0; crate::engine::THREADS], [0; crate::engine::THREADS]);
    let mut events = Vec::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        let (thread, mapping) = (node.thread, map(Machine::Power, node));
        if let Some(barrier) = mapping.before {
            barriers[thread] += 1;
            if barrier.keeps == Keeps::All {
                syncs[thread] += 1;
            }
        }
        let Some(access) = node.access else { continue };
        for Half { is_store, .. } in halves(index, node.access) {
            events.push(Event {
                thread,
                location: access.location,
                is_store,
                rank: if is_store { access.writes } else { access.reads }.unwrap_or(0),
                acquires: mapping.acquires && !is_store,
                barriers: barriers[thread],
                syncs: syncs[thread],
            });
        }
    }
    events
}

/// The names of the relations are the paper's.
pub fn forbids(graph: &Graph) -> bool {
    let events = events(graph);
    let relation = |holds: &dyn Fn(&Event, &Event) -> bool, is_in_program_order: bool| {
        Relation::of(events.len(), |from, to| {
            let (first, second) = (&events[from], &events[to]);
            (!is_in_program_order || (from < to && first.thread == second.thread)) && holds(first, second)
        })
    };
    let between_threads = |holds: &dyn Fn(&Event, &Event) -> bool| {
        relation(&|a, b| a.thread != b.thread && a.location == b.location && holds(a, b), false)
    };
    let rfe = between_threads(&|a, b| a.is_store && !b.is_store && a.rank == b.rank);
    let fre = between_threads(&|a, b| !a.is_store && b.is_store && a.rank < b.rank);
    let coe = between_threads(&|a, b| a.is_store && b.is_store && a.rank < b.rank);
    let co = relation(&|a, b| a.is_store && b.is_store && a.location == b.location && a.rank < b.rank, false);
    let ppo = relation(&|a, b| a.acquires || (!a.is_store && b.is_store && a.location == b.location), true);
    let sync = relation(&|a, b| a.syncs < b.syncs, true);
    let fences = relation(&|a, b| a.barriers < b.barriers && (!a.is_store || b.is_store), true) | &sync;

    let hb = (ppo | &fences | &rfe).repeated();
    if hb.has_loop() {
        return true;
    }
    let hb = hb.optional();
    let prop_base = rfe.clone().optional().then(&fences).then(&hb);
    let com = (fre.clone() | &coe).optional().then(&rfe.optional());
    let through_sync = com.then(&prop_base.clone().repeated().optional()).then(&sync).then(&hb);
    let between_stores = Relation::of(events.len(), |from, to| {
        events[from].is_store && events[to].is_store && prop_base.has(from, to)
    });
    let prop = between_stores | &through_sync;
    fre.then(&prop).then(&hb).has_loop() || (prop | &co).repeated().has_loop()
}
