//! An execution as a memory model sees it: who accesses what, and which store each load reads.

mod recorded;

use std::sync::atomic::Ordering;

use walbuf::checking::{Site, Var};

pub use self::recorded::{is_reordering, with_race_lost};

/// An access or a fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub thread: usize,
    /// Unlocks, semaphores and file writes have none.
    pub site: Option<Site>,
    /// A fence has none.
    pub access: Option<MemoryAccess>,
    pub ordering: Ordering,
    /// Its ordering in the source, which differs if it was weakened.
    pub written: Ordering,
}

impl Node {
    pub fn promises_a_barrier(&self) -> bool {
        self.ordering == Ordering::SeqCst && self.access.is_some_and(|access| access.is_update)
    }
}

/// A load, a store, or both in one. A store's *rank* is its place in its location's modification order,
/// where the first value has rank 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryAccess {
    pub var: Var,
    /// A number for the word. Two words may have one `var`, as after a restart.
    pub location: usize,
    /// The rank of the store that it reads.
    pub reads: Option<usize>,
    /// Its own rank.
    pub writes: Option<usize>,
    /// Whether it is a read-modify-write instruction, even one that fails and so only reads.
    pub is_update: bool,
}

impl MemoryAccess {
    /// Its place among its location's accesses: after the store that it reads, and before the next.
    pub fn place(self) -> usize {
        match self.writes {
            Some(rank) => 2 * rank,
            None => 2 * self.reads.unwrap_or(0) + 1,
        }
    }
}

/// The nodes, in the order in which they ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Graph {
    /// The accesses, each with its index among the nodes.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, MemoryAccess)> {
        self.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node.access?)))
    }

    pub fn accesses_mut(&mut self) -> impl Iterator<Item = &mut MemoryAccess> {
        self.nodes.iter_mut().filter_map(|node| node.access.as_mut())
    }

    /// For each location, the indices of its stores from rank 1 on.
    pub fn stores(&self) -> Vec<Vec<usize>> {
        let locations = self.accesses().map(|(_, access)| access.location + 1).max().unwrap_or(0);
        let mut stores = vec![Vec::new(); locations];
        for (index, access) in self.accesses() {
            let Some(rank) = access.writes else { continue };
            let ranked = &mut stores[access.location];
            ranked.resize(ranked.len().max(rank), 0);
            ranked[rank - 1] = index;
        }
        stores
    }

    /// The same execution with every ordering as the source has it.
    pub fn restored(&self) -> Self {
        Self { nodes: self.nodes.iter().map(|&node| Node { ordering: node.written, ..node }).collect() }
    }

    /// The same execution with a full barrier on each side of every SeqCst read-modify-write, as PostgreSQL's
    /// port/atomics.h promises.
    pub fn as_promised(&self) -> Self {
        let mut nodes = Vec::new();
        for &node in &self.nodes {
            let fence = node.promises_a_barrier().then_some(Node { access: None, ..node });
            nodes.extend(fence.into_iter().chain([node]).chain(fence));
        }
        Self { nodes }
    }

    /// The part that `keep` marks, less the loads whose stores it lacks. It orders nothing that the whole
    /// does not, so a model that forbids the part forbids the whole.
    pub fn part(&self, mut keep: Vec<bool>) -> Self {
        let stores = self.stores();
        for (index, access) in self.accesses() {
            if keep[index] && !self.has_source(access, &stores[access.location], &keep) {
                keep[index] = false;
            }
        }
        let mut part = Self::default();
        for (&(mut node), _) in self.nodes.iter().zip(&keep).filter(|(_, is_kept)| **is_kept) {
            if let Some(access) = &mut node.access {
                let ranked = &stores[access.location];
                let new_rank = |rank: usize| ranked[..rank].iter().filter(|&&store| keep[store]).count();
                access.reads = access.reads.map(new_rank);
                access.writes = access.writes.map(new_rank);
            }
            part.nodes.push(node);
        }
        part
    }

    /// Whether a load can stay. In place of a read-modify-write that goes, it can read what that one read.
    /// In place of a store that goes it can read the first value, unless an earlier store stays.
    fn has_source(&self, load: MemoryAccess, ranked: &[usize], keep: &[bool]) -> bool {
        let mut passes_a_store = false;
        for &store in ranked[..load.reads.unwrap_or(0)].iter().rev() {
            if keep[store] {
                return !passes_a_store;
            }
            passes_a_store |= self.nodes[store].access.is_some_and(|access| access.reads.is_none());
        }
        true
    }

    /// What is left without the nodes that lie on no cycle, nor between two. It is empty if the execution is
    /// sequentially consistent.
    pub fn cycles(&self) -> Self {
        self.part(self.sequential_order().on_cycles())
    }

    /// What must come before what, if the threads are to take turns at one memory.
    pub fn sequential_order(&self) -> Edges {
        let mut edges = Edges::new(self.nodes.len());
        let mut last_of_thread = [None; crate::engine::THREADS];
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(last) = last_of_thread[node.thread].replace(index) {
                edges.add(last, index);
            }
        }
        let stores = self.stores();
        for (index, access) in self.accesses() {
            let ranked = &stores[access.location];
            let follows = access.writes.map(|rank| rank - 1).or(access.reads).unwrap_or(0);
            if follows > 0 {
                edges.add(ranked[follows - 1], index);
            }
            if access.writes.is_none() && follows < ranked.len() {
                edges.add(index, ranked[follows]);
            }
        }
        edges
    }

    /// The same with one thread after another, and with locations numbered as they come. Executions that
    /// differ only in how their threads took turns give equal results.
    pub fn by_thread(&self) -> Self {
        let mut sorted = self.clone();
        sorted.nodes.sort_by_key(|node| node.thread);
        let mut seen = Vec::new();
        for access in sorted.accesses_mut() {
            if !seen.contains(&access.location) {
                seen.push(access.location);
            }
            access.location = seen.iter().take_while(|&&location| location != access.location).count();
        }
        sorted
    }
}

/// A relation between things that are numbered from 0.
pub struct Edges {
    successors: Vec<Vec<usize>>,
}

impl Edges {
    pub fn new(count: usize) -> Self {
        Self { successors: vec![Vec::new(); count] }
    }

    pub fn add(&mut self, from: usize, to: usize) {
        self.successors[from].push(to);
    }

    pub fn has_cycle(&self) -> bool {
        self.after_cycles().contains(&true)
    }

    /// Which things both come after a cycle and lead to one.
    fn on_cycles(&self) -> Vec<bool> {
        let mut reversed = Self::new(self.successors.len());
        for (from, successors) in self.successors.iter().enumerate() {
            for &to in successors {
                reversed.add(to, from);
            }
        }
        let before = reversed.after_cycles();
        self.after_cycles()
            .into_iter()
            .zip(before)
            .map(|(is_after, is_before)| is_after && is_before)
            .collect()
    }

    /// Which things a topological sort never comes to.
    fn after_cycles(&self) -> Vec<bool> {
        let mut waits_for = vec![0; self.successors.len()];
        for &to in self.successors.iter().flatten() {
            waits_for[to] += 1;
        }
        let mut ready: Vec<usize> = (0..waits_for.len()).filter(|&index| waits_for[index] == 0).collect();
        while let Some(from) = ready.pop() {
            for &to in &self.successors[from] {
                waits_for[to] -= 1;
                if waits_for[to] == 0 {
                    ready.push(to);
                }
            }
        }
        waits_for.into_iter().map(|count| count > 0).collect()
    }
}
