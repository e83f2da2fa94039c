//! Cutting an execution down to the accesses that make it fail.
//!
//! An access goes if every model that forbids the whole execution still forbids the rest. One of those is
//! RC11 with the weakened orderings restored, which keeps the accesses that the missing barrier was for. The
//! others keep whatever a processor would stop at, so that a machine does not allow the test merely because
//! something was left out.

use std::sync::atomic::Ordering::SeqCst;

use super::{Machine, c11, hardware};
use crate::graph::{Graph, Node};

/// `whole` must have a cycle.
pub fn cut(whole: &Graph) -> Graph {
    let mut graph = without_spare_fences(whole);
    let needs_barrier = c11::forbids(&graph.restored());
    let needs_promise = c11::forbids(&graph.as_promised());
    let mut strict = Machine::PROCESSORS.to_vec();
    strict.retain(|&machine| hardware::forbids(machine, &graph));
    let is_enough = |part: &Graph| {
        !part.nodes.is_empty()
            && strict.iter().all(|&machine| hardware::forbids(machine, part))
            && (!needs_barrier || c11::forbids(&part.restored()))
            && (!needs_promise || c11::forbids(&part.as_promised()))
    };

    let mut run = graph.nodes.len().div_ceil(2);
    while run > 0 {
        let before = graph.nodes.len();
        let mut start = 0;
        while start < graph.nodes.len() {
            let goes = |(index, node): (usize, &Node)| {
                node.access.is_some() && (start..start + run).contains(&index)
            };
            let keep: Vec<bool> = graph.nodes.iter().enumerate().map(|node| !goes(node)).collect();
            let part = keep.contains(&false).then(|| graph.part(keep).cycles());
            match part {
                Some(part) if is_enough(&part) => graph = without_spare_fences(&part),
                _ => start += run,
            }
        }
        // Single accesses are tried again for as long as one can go.
        if run > 1 || graph.nodes.len() == before {
            run /= 2;
        }
    }
    graph
}

/// Leaves out each fence that has one at least as strong beside it, with no access between the two.
fn without_spare_fences(graph: &Graph) -> Graph {
    let covers = |strong: &Node, weak: &Node| {
        (strong.ordering == SeqCst || strong.ordering == weak.ordering)
            && (strong.written == SeqCst || strong.written == weak.written)
    };
    let mut keep = vec![true; graph.nodes.len()];
    let mut runs: [Vec<usize>; crate::engine::THREADS] = Default::default();
    for (index, node) in graph.nodes.iter().enumerate() {
        let run = &mut runs[node.thread];
        if node.access.is_some() {
            run.clear();
        } else if run.iter().any(|&other| covers(&graph.nodes[other], node)) {
            keep[index] = false;
        } else {
            for &other in run.iter().filter(|&&other| covers(node, &graph.nodes[other])) {
                keep[other] = false;
            }
            run.push(index);
        }
    }
    graph.part(keep)
}
