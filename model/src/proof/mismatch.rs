//! A step of the code that is no step of the proof, in plain words.

use std::fmt;

use super::{OUTSIDE, Proof};
use crate::buffers::Landmark;
use crate::engine::weak::{Operation, Recording};

/// The first event of an execution that is no step of the proof.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// What is wrong with it.
    pub reason: String,
    /// Who does what, and where in the code.
    pub step: String,
    /// Whether its site is neither an action nor listed as outside the proof.
    pub is_new: bool,
}

impl Mismatch {
    pub(super) fn new(proof: &Proof, recording: &Recording, index: usize, reason: String) -> Self {
        let event = &recording.events[index];
        let thread = if event.thread == 0 { "main thread" } else { recording.threads[event.thread - 1] };
        let mut step = format!("The {thread} {}", describe(&event.operation));
        let site = event.operation.site();
        if let Some(site) = site {
            step += &format!(" at the site {site}");
            if let Some(caller) = proof.code.caller(site) {
                step += &format!(" ({}:{})", caller.file(), caller.line());
            }
        }
        let is_new = site.is_some_and(|site| !proof.covers(site) && !OUTSIDE.contains(&site));
        Self { reason, step: step + ".", is_new }
    }
}

fn describe(operation: &Operation) -> String {
    match operation {
        Operation::Create { var, value } => format!("creates {var} with the value {value:#x}"),
        Operation::Load { var, ordering, .. } => format!("loads {var} as {ordering:?}"),
        Operation::Store { var, ordering, replaced: None, .. } => format!("stores {var} as {ordering:?}"),
        Operation::Store { var, ordering, .. } => format!("updates {var} as {ordering:?}"),
        Operation::Skipped { var, .. } => format!("leaves out a store to {var}"),
        Operation::Fence { ordering, .. } => format!("fences as {ordering:?}"),
        Operation::Lock { var, .. } => format!("takes {var}"),
        Operation::Unlock { var } => format!("releases {var}"),
        Operation::Sleep { var, .. } => format!("sleeps in {var}"),
        Operation::Notify { var, .. } => format!("wakes {var}"),
        other => match other.landmark() {
            Some(Landmark::Reserved { .. }) => "reserves space".into(),
            Some(Landmark::Wrote { .. }) => "writes to the file".into(),
            Some(Landmark::Synced) => "syncs the file".into(),
            Some(Landmark::Asks { .. }) => "begins a read".into(),
            Some(Landmark::ReadFile { .. }) => "reads from the file".into(),
            Some(Landmark::Returns { .. }) => "returns from a read".into(),
            None => format!("does {other:?}"),
        },
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_new {
            return write!(f, "{} {}", self.step, self.reason);
        }
        write!(
            f,
            "{} This step is new: the proof has no action for it. Add one in model/src/proof/actions/, or \
             list the site in OUTSIDE if it can only order more or take executions away.",
            self.step
        )
    }
}
