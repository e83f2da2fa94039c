//! The words for a litmus test's accesses, and for herd7's verdicts.

use std::sync::atomic::Ordering::Relaxed;

use super::judgement::Inquiry;
use super::{Machine, Possibility};
use crate::graph::{Graph, Node};
use crate::trace::{continued, counted, fence, paragraph, qualifier, wrap};

pub const ON_ANY_MACHINE: &str =
    "On which machine? On any: it fails under sequential consistency, which every\nmachine allows.";

pub const TORN: &str = "On which machine? On the 32-bit ones that PostgreSQL supports. herd7 has no\nverdict, as its four processors are 64-bit.";

/// What a node does, in the program's own terms. `names` are those of threads 1 and up.
pub fn describe(node: &Node, graph: &Graph, names: &[&str]) -> String {
    let place = match node.site {
        Some(site) => format!(" [{site}]"),
        None => String::new(),
    };
    let Some(access) = node.access else {
        let why = if node.site.is_none() { ", as its file write returns" } else { "" };
        return format!("{}{why}{place}", fence(node.ordering, node.written));
    };
    let ranked = &graph.stores()[access.location];
    let owner = |rank: usize| names[graph.nodes[ranked[rank - 1]].thread - 1];
    let deed = match (access.reads, access.writes) {
        (Some(_), Some(_)) => "updates",
        (None, _) => "stores",
        (Some(_), None) if node.site.is_none() => "reads",
        (Some(_), None) => "loads",
    };
    let seen = match (access.reads, access.writes) {
        (Some(0), None) if !ranked.is_empty() => format!(", and misses the {}'s store", owner(1)),
        (Some(rank @ 1..), _) if rank < ranked.len() && access.writes.is_none() => {
            format!(", and sees the {}'s store but not the next", owner(rank))
        }
        (Some(rank @ 1..), _) => format!(", and sees the {}'s store", owner(rank)),
        (None, Some(rank)) if rank < ranked.len() && graph.nodes[ranked[rank]].thread != node.thread => {
            format!(", ahead of the {}'s store", owner(rank + 1))
        }
        _ => String::new(),
    };
    let is_plain = node.ordering == Relaxed && node.written == Relaxed;
    let ordering = if is_plain { String::new() } else { qualifier(node.ordering, node.written) };
    let purpose = if deed == "reads" { " for a file write" } else { "" };
    format!("{deed} {}{purpose}{ordering}{seen}{place}", access.var)
}

pub fn report(inquiry: &Inquiry) -> String {
    let mut lines = Vec::new();
    match inquiry.shown.first() {
        Some(test) => {
            lines.push(paragraph(&format!(
                "On which machine? These accesses make {} fail:",
                inquiry.scenario
            )));
            for (thread, steps) in test.story() {
                lines.push(format!("  {thread}"));
                lines.extend(steps.iter().map(|step| wrap(step, "    ", "      ")));
            }
        }
        None => lines.push(format!("On which machine? No litmus test stands for {}.", inquiry.scenario)),
    }
    lines.push(format!("\nherd7 {} says, with its own models:", inquiry.herd.version));
    for (machine, finding) in &inquiry.machines {
        let start = format!("  {:8} {}", machine.title(), finding.possibility);
        lines.push(match (&finding.reason, &finding.replay) {
            (Some(reason), _) => wrap(reason, &format!("{start}: "), "    "),
            (None, Some(command)) => {
                format!("{start}, in another counterexample:\n{}", continued(command, 4))
            }
            (None, None) => start,
        });
    }
    let remarks = remarks(inquiry);
    if !remarks.is_empty() {
        lines.push(format!("\n{}", paragraph(&remarks.join(" "))));
    }
    lines.join("\n")
}

/// What the verdicts do and do not say.
fn remarks(inquiry: &Inquiry) -> Vec<String> {
    let any =
        |possibility| Machine::PROCESSORS.iter().any(|it| inquiry.machines[it].possibility == possibility);
    let mut remarks = Vec::new();
    let is_confirmed = inquiry.machines[&Machine::C11].possibility == Possibility::Allowed;
    if is_confirmed && inquiry.shown.iter().all(|test| test.needs_barrier) {
        remarks.push("With the barrier back, C11 forbids it.".into());
    }
    if inquiry.others.is_none() && any(Possibility::Forbidden) {
        remarks
            .push("\"Forbidden\" speaks of this execution alone; --machines also tries the others.".into());
    }
    if let Some(others) = inquiry.others.as_ref().filter(|_| any(Possibility::Forbidden)) {
        remarks.push(format!(
            "\"Forbidden\" means that none was found for that machine: this scenario has {} {}, which come down to \
             {}. It speaks of the processor alone. A compiler can still reorder what the processor would not, so \
             the source needs what C11 needs.",
            counted(others.failures, "failing execution"),
            others.scope,
            counted(inquiry.tried as u64, "distinct test"),
        ));
    }
    if any(Possibility::Allowed) && inquiry.shown.iter().any(|test| test.has_store_after_bare_load()) {
        remarks.push(
            "The tests have no branches. Where the code stores only after a branch on what it has loaded, a \
             processor keeps those two in order, and may forbid what is allowed here."
                .into(),
        );
    }
    remarks
}
