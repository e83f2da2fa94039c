//! Whether a processor's own order has a cycle in a graph.
//!
//! On x86-64, AArch64 and RISC-V a store reaches all other threads at once, so any cycle is forbidden. POWER
//! allows some of them, and [`power`] says which.

use super::mapping::{Keeps, Mapping, map};
use super::{Machine, power};
use crate::graph::{Edges, Graph, MemoryAccess};

/// A load or a store. A read-modify-write is one of each.
#[derive(Clone, Copy)]
pub struct Half {
    /// Its number among the edges.
    id: usize,
    pub is_store: bool,
}

pub fn halves(index: usize, access: Option<MemoryAccess>) -> impl Iterator<Item = Half> {
    let load = access.and_then(|access| access.reads).map(|_| Half { id: 2 * index, is_store: false });
    let store = access.and_then(|access| access.writes).map(|_| Half { id: 2 * index + 1, is_store: true });
    load.into_iter().chain(store)
}

/// What the barriers since an access keep it before.
struct Since {
    earlier: Half,
    loads: bool,
    stores: bool,
}

impl Since {
    fn pass(&mut self, keeps: Option<Keeps>) {
        if let Some(keeps) = keeps {
            self.loads |= keeps.orders(self.earlier.is_store, false);
            self.stores |= keeps.orders(self.earlier.is_store, true);
        }
    }
}

pub fn forbids(machine: Machine, graph: &Graph) -> bool {
    let mut edges = Edges::new(2 * graph.nodes.len());
    let mappings: Vec<Mapping> = graph.nodes.iter().map(|node| map(machine, node)).collect();
    let stores = graph.stores();
    for (index, access) in graph.accesses() {
        let ranked = &stores[access.location];
        let store = |rank: usize| Some(2 * ranked.get(rank.checked_sub(1)?)? + 1);
        for half in halves(index, Some(access)) {
            add_program_order(machine, graph, &mappings, half, &mut edges);
            let rank = if half.is_store { access.writes } else { access.reads }.unwrap_or(0);
            if let Some(next) = store(rank + 1) {
                edges.add(half.id, next);
            }
            // A thread can read its own store before any other does.
            if let Some(source) = store(rank)
                && !half.is_store
                && graph.nodes[source / 2].thread != graph.nodes[index].thread
            {
                edges.add(source, half.id);
            }
        }
    }
    edges.has_cycle() && (machine != Machine::Power || power::forbids(graph))
}

/// Adds an edge to each later access of the same thread that `earlier` stays before.
fn add_program_order(
    machine: Machine,
    graph: &Graph,
    mappings: &[Mapping],
    earlier: Half,
    edges: &mut Edges,
) {
    let index = earlier.id / 2;
    let own = mappings[index];
    let is_acquire = own.acquires && !earlier.is_store;
    let mut since = Since { earlier, loads: is_acquire, stores: is_acquire };
    since.pass(own.after.map(|barrier| barrier.keeps));
    for (later, node) in graph.nodes.iter().enumerate().skip(index + 1) {
        if node.thread != graph.nodes[index].thread {
            continue;
        }
        let theirs = mappings[later];
        since.pass(theirs.before.map(|barrier| barrier.keeps));
        let is_release_then_acquire = own.releases && theirs.follows_releases;
        for half in halves(later, node.access) {
            // An access that releases and stores nothing is RISC-V's `lr`.
            let is_released = theirs.releases && (half.is_store || machine == Machine::Riscv);
            let is_kept = is_released
                || if half.is_store { since.stores } else { since.loads || is_release_then_acquire };
            if is_kept {
                edges.add(earlier.id, half.id);
            }
        }
        since.pass(theirs.after.map(|barrier| barrier.keeps));
    }
}
