//! Whether RC11 forbids a graph, by its rules of coherence and for SeqCst fences.

use std::sync::atomic::Ordering::SeqCst;

use rustc_hash::FxHashMap;

use super::mapping::{acquires, releases};
use crate::engine::THREADS;
use crate::graph::{Edges, Graph};

/// For each thread, the index below which all its nodes happen before something, or are it.
#[derive(Clone, Copy, Default)]
struct Clock([usize; THREADS]);

impl Clock {
    fn join(&mut self, other: Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own = other.max(*own);
        }
    }
}

#[derive(Clone, Copy, Default)]
struct ThreadClocks {
    current: Clock,
    /// What an acquire fence would add.
    acquire: Clock,
    /// What its last release fence covered.
    release: Clock,
}

/// The clock of each node.
fn clocks(graph: &Graph) -> Vec<Clock> {
    let mut threads = [ThreadClocks::default(); THREADS];
    // What a load acquires from a store, by location and rank, and what each thread has released through a
    // location, which RC11 carries on to its later stores there.
    let mut messages = FxHashMap::<(usize, usize), Clock>::default();
    let mut released = FxHashMap::<(usize, usize), Clock>::default();
    let mut clocks = Vec::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        let own = &mut threads[node.thread];
        own.current.0[node.thread] = index + 1;
        let Some(access) = node.access else {
            if acquires(node.ordering) {
                own.current.join(own.acquire);
            }
            if releases(node.ordering) {
                own.release = own.current;
            }
            clocks.push(own.current);
            continue;
        };
        let source = access.reads.and_then(|rank| messages.get(&(access.location, rank)));
        let mut message = source.copied().unwrap_or_default();
        own.acquire.join(message);
        if acquires(node.ordering) {
            own.current.join(message);
        }
        if let Some(rank) = access.writes {
            let released = released.entry((access.location, node.thread)).or_default();
            released.join(if releases(node.ordering) { own.current } else { own.release });
            message.join(*released);
            messages.insert((access.location, rank), message);
        }
        clocks.push(own.current);
    }
    clocks
}

pub fn forbids(graph: &Graph) -> bool {
    let clocks = clocks(graph);
    let happens_before =
        |earlier: usize, later: usize| earlier < clocks[later].0[graph.nodes[earlier].thread];

    let mut by_location: Vec<_> = graph.accesses().collect();
    by_location.sort_by_key(|(_, access)| (access.location, access.place()));
    let fences: Vec<usize> = (0..graph.nodes.len())
        .filter(|&index| graph.nodes[index].access.is_none() && graph.nodes[index].ordering == SeqCst)
        .collect();
    // A thread's fences are in order, so an access needs only the nearest of each thread on either side.
    let mut fence_order = Edges::new(fences.len());
    let nearest = |indices: &mut dyn Iterator<Item = usize>| {
        let mut of_thread = [None; THREADS];
        for fence in indices {
            of_thread[graph.nodes[fences[fence]].thread] = Some(fence);
        }
        of_thread.into_iter().flatten()
    };
    let fences_before = |node: usize| {
        nearest(
            &mut (0..fences.len())
                .filter(|&fence| fences[fence] != node && happens_before(fences[fence], node)),
        )
    };
    let fences_after = |node: usize| {
        nearest(&mut (0..fences.len()).rev().filter(|&fence| happens_before(node, fences[fence])))
    };
    for (fence, &node) in fences.iter().enumerate() {
        for earlier in fences_before(node) {
            fence_order.add(earlier, fence);
        }
    }

    for accesses in by_location.chunk_by(|(_, left), (_, right)| left.location == right.location) {
        for (position, &(first, access)) in accesses.iter().enumerate() {
            for &(second, _) in
                accesses[position..].iter().filter(|(_, other)| other.place() > access.place())
            {
                if happens_before(second, first) {
                    return true;
                }
                if happens_before(first, second) {
                    continue;
                }
                for (earlier, later) in itertools::iproduct!(fences_before(first), fences_after(second)) {
                    fence_order.add(earlier, later);
                }
            }
        }
    }
    fence_order.has_cycle()
}
