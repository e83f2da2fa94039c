//! Tells a solver when to use a quantified assumption: whenever it meets one of these terms.
//!
//! The solvers' own choices differ between versions, and miss instances that the proof needs. A bad
//! choice here can leave an obligation open, but cannot prove a false one.

use itertools::Itertools;

use super::logic::{Expr, Node, Variable};

/// The sets of terms from `body` that each mention all of `variables`.
pub fn triggers(variables: &[Variable], body: Expr) -> Vec<Vec<Expr>> {
    let Some(&last) = variables.last() else { return vec![Vec::new()] };
    cover(variables, body, last.depth)
}

fn cover(uncovered: &[Variable], body: Expr, deepest: usize) -> Vec<Vec<Expr>> {
    let Some((&variable, others)) = uncovered.split_last() else { return vec![Vec::new()] };
    let mut terms = Vec::new();
    collect(body, variable, deepest, &mut terms);
    let complete = |term: Expr| {
        let rest = others.iter().copied().filter(|&other| !uses(term, other)).collect_vec();
        cover(&rest, body, deepest).into_iter().map(move |set| [vec![term], set].concat())
    };
    terms.into_iter().flat_map(complete).collect()
}

/// Finds the terms that have `variable` as an argument, and that a solver can match.
fn collect(term: Expr, variable: Variable, deepest: usize, found: &mut Vec<Expr>) {
    let direct = matches!(term, Node::Apply(_, args) if args.contains(&&Node::Bound(variable)));
    if direct && is_plain(term, deepest) && !found.contains(&term) {
        found.push(term);
    }
    for part in term.parts() {
        collect(part, variable, deepest, found);
    }
}

/// Whether it is made of symbols alone, and of variables that are in scope.
fn is_plain(term: Expr, deepest: usize) -> bool {
    match term {
        Node::Bound(variable) => variable.depth <= deepest,
        Node::Apply(_, args) => args.iter().all(|arg| is_plain(arg, deepest)),
        _ => false,
    }
}

fn uses(term: Expr, variable: Variable) -> bool {
    *term == Node::Bound(variable) || term.parts().into_iter().any(|part| uses(part, variable))
}
