//! The other counterexamples of a search. One that a machine forbids says nothing of these.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use rustc_hash::FxHashSet;

use super::litmus::{self, Litmus};
use crate::check::{Campaign, Job, Method};
use crate::engine::weak::{Failure, Schedule, Search, UNBOUNDED};
use crate::graph::Graph;

/// Every distinct counterexample that a search has found.
#[derive(Default)]
pub struct Others {
    pub(super) tests: Vec<Other>,
    /// The executions that failed.
    pub(super) failures: u64,
    /// Those of them that no litmus test stands for.
    pub(super) unexported: u64,
    /// Why the search stopped short, if it did.
    pub(super) doubt: Option<String>,
    /// What was searched, such as `with at most 3 preemptions`.
    pub(super) scope: String,
    cycles: FxHashSet<Graph>,
    shapes: FxHashSet<String>,
}

pub(super) struct Other {
    pub test: Litmus,
    /// The first execution that has it.
    pub schedule: Schedule,
}

impl Others {
    /// Runs a search of the weak-memory engine to its end, past every failure.
    pub fn search(campaign: &Campaign, job: Job, deadline: Instant) -> Self {
        let others = Rc::new(RefCell::new(Self::default()));
        let filled = Rc::clone(&others);
        let on_failure = Box::new(move |failure| filled.borrow_mut().add(failure));
        let search = campaign.search(job);
        let samples = search.executions;
        let found = Search { on_failure: Some(on_failure), deadline: Some(deadline), ..search }
            .run(job.scenario.plan);

        let mut others = others.take();
        let is_finished = found.exhausted || found.findings.executions == samples;
        others.doubt = found.findings.doubt().or((!is_finished).then(|| "stopped by the time budget".into()));
        others.scope = match (job.as_searched(&found.findings).method, job.scenario.stale_reads()) {
            (Method::DepthFirst(UNBOUNDED), None) => "with any number of preemptions".into(),
            (Method::DepthFirst(bound), None) => format!("with preemptions<={bound}"),
            (Method::DepthFirst(bound), Some(stale)) => {
                format!("with preemptions<={bound} and stale reads<={stale}")
            }
            _ => format!("in a sample of {}", found.findings.executions),
        };
        others
    }

    /// What is known after a search that could not end.
    pub fn cut_short(reason: String) -> Self {
        Self { doubt: Some(reason), ..Self::default() }
    }

    /// The first counterexample that some processor seems to allow, by our own small models of them.
    pub fn first_on_a_processor(&self) -> Option<Schedule> {
        Some(self.tests.iter().find(|other| other.test.seems_possible())?.schedule.clone())
    }

    fn add(&mut self, Failure { recording, violation, schedule }: Failure) {
        self.failures += 1;
        let Some(cycles) = litmus::cycles_of(&recording, violation.race) else {
            self.unexported += 1;
            return;
        };
        let key = cycles.by_thread();
        if self.cycles.contains(&key) {
            return;
        }
        let Some(test) = Litmus::cut(&cycles, &recording) else {
            self.unexported += 1;
            return;
        };
        self.cycles.insert(key);
        if self.shapes.insert(test.shape()) {
            self.tests.push(Other { test, schedule });
        }
    }
}
