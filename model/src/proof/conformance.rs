//! Conformance: the executions that the weak-memory engine explores are runs of the proof's actions.

use std::cell::RefCell;
use std::rc::Rc;

use super::run::follow;
use super::{Mismatch, Proof};
use crate::check::PCT_DEPTH;
use crate::engine::weak::{Driver, Recording, Search};
use crate::property::Violation;
use crate::scenarios::{Depth, Scenario};

/// Which executions of a scenario to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// This many, chosen at random.
    Sampled(u64),
    /// All that a default `walbuf check` explores on the weak-memory engine.
    Checked,
}

/// How one scenario's executions fit the proof.
#[derive(Clone, Debug, Default)]
pub struct Conformance {
    /// The executions that were followed, up to the first that does not fit.
    pub executions: u64,
    /// The actions that they took.
    pub steps: u64,
    /// The first event that does not fit.
    pub mismatch: Option<Mismatch>,
    /// A property that failed in the engine's own checks, which ended a search early.
    pub violation: Option<Violation>,
    /// What else ended a search early.
    pub doubt: Option<String>,
}

impl Proof {
    /// Follows one execution of a ring, and returns how many actions it took.
    pub fn follow(&self, recording: &Recording) -> Result<u64, Mismatch> {
        let mut steps = 0;
        follow(self, recording, &mut |_, _| {
            steps += 1;
            Ok(())
        })?;
        Ok(steps)
    }

    /// Runs one of the [`ring_scenarios`](super::ring_scenarios), and follows its executions.
    pub fn conform(&self, scenario: &Scenario, coverage: Coverage) -> Conformance {
        let sample = |driver, executions| Search { executions, ..Search::new(driver) };
        let searches = match (coverage, scenario.depth) {
            (Coverage::Sampled(executions), _) => vec![sample(Driver::random(1), executions)],
            (Coverage::Checked, Depth::Complete(bound) | Depth::Limited { preemptions: bound, .. }) => {
                vec![Search { bounds: scenario.bounds(bound), ..Search::new(Driver::depth_first()) }]
            }
            (Coverage::Checked, Depth::Sampled(executions)) => {
                vec![sample(Driver::random(0), executions), sample(Driver::pct(0, PCT_DEPTH), executions)]
            }
        };
        let shared = Rc::new(RefCell::new(Conformance::default()));
        for search in searches {
            let (proof, found) = (self.clone(), Rc::clone(&shared));
            let inspect = Box::new(move |recording| found.borrow_mut().add(&proof, &recording));
            let findings = Search { sabotage: self.code.sabotage, inspect: Some(inspect), ..search }
                .run(scenario.plan)
                .findings;
            let mut found = shared.borrow_mut();
            found.doubt = findings.doubt();
            found.violation = findings.violation;
            if found.complaint().is_some() {
                break;
            }
        }
        shared.take()
    }
}

impl Conformance {
    /// Why the scenario is not shown to conform, if it is not.
    pub fn complaint(&self) -> Option<String> {
        if let Some(mismatch) = &self.mismatch {
            Some(mismatch.to_string())
        } else if let Some(violation) = &self.violation {
            Some(format!("The search ended when {} failed.", violation.property))
        } else {
            self.doubt.as_ref().map(|doubt| format!("The search is incomplete ({doubt})."))
        }
    }

    fn add(&mut self, proof: &Proof, recording: &Recording) {
        if self.mismatch.is_none() {
            self.executions += 1;
            match proof.follow(recording) {
                Ok(steps) => self.steps += steps,
                Err(mismatch) => self.mismatch = Some(mismatch),
            }
        }
    }
}
