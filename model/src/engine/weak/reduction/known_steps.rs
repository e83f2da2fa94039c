//! The steps that a search has run, so that it can tell where one leads without running it again.
//!
//! A step follows from its thread's history and from the answers to its questions. So the steps from one
//! history form a tree. Each node is named by the digest of that history and of the answers so far.

use std::mem::discriminant;

use rustc_hash::FxHashMap;

use crate::engine::digest::Digest;
use crate::engine::state::{Input, Question};

/// What a step does next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Asks(Question),
    /// It ends, and has added this to the state's digest.
    Ends(Digest),
}

#[derive(Default)]
pub struct KnownSteps {
    nodes: FxHashMap<Digest, Next>,
}

/// A step has got the same answers as before, and has done something else.
pub struct NotDeterministic;

/// The node that a step from `history` has come to.
pub fn node_after(history: Digest, inputs: &[Input]) -> Digest {
    // A history goes on with zero at each step, so no node has the name of a later history.
    let mut node = history.then(u64::MAX);
    for input in inputs {
        node = node.then(input.answer);
    }
    node
}

impl KnownSteps {
    pub fn next(&self, node: Digest) -> Option<Next> {
        self.nodes.get(&node).copied()
    }

    /// Notes a step that has just ended.
    pub fn add(&mut self, history: Digest, inputs: &[Input], added: Digest) -> Result<(), NotDeterministic> {
        // Most steps are known, and one look at the table tells that.
        if self.next(node_after(history, inputs)) == Some(Next::Ends(added)) {
            return Ok(());
        }
        let mut node = node_after(history, &[]);
        for input in inputs {
            self.set(node, Next::Asks(input.question))?;
            node = node.then(input.answer);
        }
        self.set(node, Next::Ends(added))
    }

    fn set(&mut self, node: Digest, next: Next) -> Result<(), NotDeterministic> {
        match (self.nodes.insert(node, next), next) {
            (None, _) => Ok(()),
            // An object that a thread has made may have another index this time.
            (Some(Next::Asks(old)), Next::Asks(new)) if discriminant(&old) == discriminant(&new) => Ok(()),
            (Some(old), new) if old == new => Ok(()),
            (Some(_), _) => Err(NotDeterministic),
        }
    }

    /// Forgets everything if it holds this many nodes.
    pub fn make_room(&mut self, most: usize) {
        if self.nodes.len() >= most {
            self.nodes.clear();
        }
    }
}
