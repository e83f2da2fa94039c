//! Searching one of the harness's scenarios, in the process that has loaded the library.

use std::cell::Cell;
use std::time::Instant;

use super::barriers::{Barrier, Weakening};
use super::coverage::Coverage;
use super::host::cells::Steps;
use super::host::server;
use super::{Library, Script};
use crate::check::{Campaign, Job, Method, Report};
use crate::counterexample::{self, Replay};
use crate::engine::Sabotage;
use crate::engine::weak::{Driver, Schedule, Search};
use crate::machines::Others;
use crate::property::Property;
use crate::scenarios::{Depth, Scenario};

/// The random executions that learn the cells before a search, so that it seldom has to start again.
const SURVEY_EXECUTIONS: u64 = 200;

impl Script {
    /// The scenario that the engine runs. Its plan works only in a process that has started a [`Subject`].
    pub fn scenario(&'static self) -> &'static Scenario {
        let depth = match (self.samples, self.stale_reads) {
            (Some(samples), _) => Depth::Sampled(samples),
            (None, Some(stale_reads)) => Depth::Limited { preemptions: self.preemptions, stale_reads },
            (None, None) => Depth::Complete(self.preemptions),
        };
        let (name, about, outcomes) = (self.name, self.about, self.outcomes.as_slice());
        Box::leak(Box::new(Scenario { name, about, outcomes, depth, plan: &server::plan, loom: None }))
    }
}

/// One scenario of a tree, booted and set up. A process has at most one, and uses it on one thread.
pub struct Subject {
    scenario: &'static Scenario,
    /// The steps that the survey has found. A replay finds the same.
    surveyed: Steps,
    /// The survey, and its execution that failed if one did.
    survey: Report,
    survey_failure: Option<Replay>,
    /// Whether a search has given that failure as its result. Its replay then needs no further steps.
    has_used_survey: Cell<bool>,
}

/// Runs `work` until it has needed no cell that was unknown.
pub(super) fn until_settled<T>(mut work: impl FnMut() -> T) -> T {
    loop {
        let result = work();
        if !server::with(|server| std::mem::take(&mut server.has_learned)) {
            return result;
        }
    }
}

/// What makes every result of this process worthless, if anything does.
fn unseen_store() -> Option<String> {
    let variable = server::with(|server| server.look_for_unseen_store().map(String::from))?;
    Some(format!(
        "a store to {variable} that the checker cannot see. Make it with plain C, memcpy or port/atomics.h"
    ))
}

impl Subject {
    /// Boots the library, runs the scenario's setup, and surveys it. Only `property` can fail, if one is given.
    pub fn start(
        library: &'static Library,
        script: &'static Script,
        weakened: Vec<Weakening>,
        property: Option<Property>,
    ) -> Self {
        server::start(library, script, weakened);
        let scenario = script.scenario().only(property);
        let job = Job { scenario, method: Method::Random(SURVEY_EXECUTIONS) };
        let (survey, survey_failure) = until_settled(|| {
            let survey = Campaign::default().run_job(job, None);
            let failure = survey.schedule.clone().map(|found| Replay::run(scenario, Sabotage::None, found));
            (survey, failure)
        });
        let surveyed = server::with(|server| server.memory.cells.steps());
        Self { scenario, surveyed, survey, survey_failure, has_used_survey: Cell::new(false) }
    }

    /// The scenario.
    pub fn scenario(&self) -> &'static Scenario {
        self.scenario
    }

    /// Every distinct counterexample of a search. It may learn of more steps.
    pub fn others(&self, campaign: &Campaign, method: Method, deadline: Instant) -> Others {
        until_settled(|| Others::search(campaign, Job { scenario: self.scenario, method }, deadline))
    }

    /// Runs one search. If it `shrinks`, it also gives the smallest execution that has its violation.
    pub fn search(
        &self,
        campaign: Campaign,
        method: Method,
        deadline: Option<Instant>,
        shrinks: bool,
    ) -> (Report, Option<Replay>) {
        let started = Instant::now();
        let (mut report, mut replay) = until_settled(|| {
            let report = campaign.run_job(Job { scenario: self.scenario, method }, deadline);
            let replay = if shrinks { counterexample::shrink(&report, Sabotage::None) } else { None };
            (report, replay)
        });
        // The survey keeps to no bound, so it may have come where this search has not.
        let survey = &self.survey.findings;
        if report.findings.violation.is_none() && (survey.violation.is_some() || survey.unsupported.is_some())
        {
            report = self.survey.clone();
            replay = self.survey_failure.clone().filter(|_| shrinks);
            self.has_used_survey.set(true);
        }
        report.elapsed = started.elapsed();
        if let Some(what) = unseen_store() {
            report.findings.unsupported = Some(what);
            report.findings.violation = None;
            replay = None;
        }
        (report, replay)
    }

    /// Runs one execution, with the steps that its search had learned. It fails at what is unsupported.
    pub fn replay(&self, schedule: &Schedule, learned: Option<&Steps>) -> Result<Replay, String> {
        if let Some(learned) = learned {
            server::with(|server| server.memory.cells.add_steps(learned));
        }
        let run = || Search::new(Driver::replay(schedule.clone())).run(self.scenario.plan);
        match until_settled(run).findings.unsupported.or_else(unseen_store) {
            Some(what) => Err(what),
            None => {
                let replay = Replay::run(self.scenario, Sabotage::None, schedule.clone());
                // That search may learn of more steps, but the execution has been recorded by then.
                Ok(until_settled(|| replay.clone().with_sequential_search(Sabotage::None)))
            }
        }
    }

    /// The steps that were learned after the survey, which a replay must be told of.
    pub fn learned(&self) -> Option<Steps> {
        let steps = server::with(|server| server.memory.cells.steps());
        steps.since(&self.surveyed).filter(|_| !self.has_used_survey.get())
    }

    /// The name that a backend has come to, and that no compiled file defines.
    pub fn undefined(&self) -> Option<&'static str> {
        server::with(|server| server.undefined)
    }

    /// What has run in this process so far.
    pub fn coverage(&self) -> Coverage {
        server::with(|server| {
            let places = &server.library.places;
            let barriers = server.barriers.iter().filter(|(place, _)| *place != 0).map(|&(place, kind)| {
                let place = places.get(place);
                Barrier { file: place.file.into(), line: place.line, function: place.function.into(), kind }
            });
            let mut coverage = Coverage { barriers: barriers.collect(), ..Coverage::default() };
            for place in server.blocks_run().flat_map(|block| &block.lines) {
                coverage.lines.entry(place.file.into()).or_default().insert(place.line);
            }
            coverage
        })
    }
}
