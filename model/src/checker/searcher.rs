//! Answering one request where the subject's code is: search, shrink, trace, and ask herd7.

use std::time::Instant;

use itertools::Itertools;

use super::{Counterexample, Doubt, Request, SearchResult, Task, Wanted, Weakening};
use crate::check::{Campaign, Job, Limits, Method, Report};
use crate::counterexample::{self, Replay};
use crate::engine::Sabotage;
use crate::engine::watchdog::Unfinished;
use crate::engine::weak::Schedule;
use crate::machines::{Litmus, Others};
use crate::scenarios::Scenario;
use crate::trace::{self, Trace};

/// Where a subject's executions run.
pub trait Stage {
    /// Runs executions under the [watchdog](crate::engine::watchdog).
    fn watch<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Unfinished>;

    /// Whether the executions since the last call have found steps that earlier ones lacked. All that was
    /// searched must then be searched again.
    fn has_learned(&self) -> bool {
        false
    }

    /// What a replay must be told of those steps.
    fn learned(&self) -> Option<String> {
        None
    }
}

/// A request, and all that it takes to answer it.
pub struct Searcher<'a, S> {
    /// Where it runs.
    pub stage: &'a S,
    /// The request.
    pub request: &'a Request,
    /// Its scenario, in which only the request's property can fail.
    pub scenario: &'static Scenario,
    /// What the engine is to switch off.
    pub sabotage: Sabotage,
    /// What is checked, as a trace names it.
    pub subject: String,
    /// What the subject lacks apart from the request's weakenings, in words.
    pub lacks: Option<&'static str>,
    /// The options of `walbuf check` that choose this subject, each after a space.
    pub options: &'a str,
}

impl<S: Stage> Searcher<'_, S> {
    /// The result, unless the stage was told to cancel.
    pub fn run(&self) -> Option<SearchResult> {
        let found = match &self.request.task {
            Task::Search(method) => self.search(*method, u64::MAX),
            Task::QuickPass(method, executions) => self.search(*method, *executions),
            Task::Replay { schedule, .. } => self.replay(schedule),
        };
        match found {
            Ok(result) => Some(result),
            Err(Unfinished::Cancelled) => None,
            Err(Unfinished::Stuck { violation, executions }) => {
                let mut result = SearchResult::unanswered(self.request).violated(&violation, None);
                result.executions = executions + 1;
                result.failure.as_mut()?.is_stuck = true;
                Some(result)
            }
        }
    }

    fn campaign(&self) -> Campaign {
        Campaign { sabotage: self.sabotage, ..self.request.campaign }
    }

    /// Runs `work` until it has learned nothing new.
    fn until_settled<T>(&self, work: impl Fn() -> Result<T, Unfinished>) -> Result<T, Unfinished> {
        loop {
            let value = work()?;
            if !self.stage.has_learned() {
                return Ok(value);
            }
        }
    }

    fn search(&self, method: Method, executions: u64) -> Result<SearchResult, Unfinished> {
        let (campaign, job, started) =
            (self.campaign(), Job { scenario: self.scenario, method }, Instant::now());
        let limits =
            Limits { deadline: self.request.time.and_then(|time| started.checked_add(time)), executions };
        let (report, replay) = self.until_settled(|| {
            let report = self.stage.watch(move || campaign.run_within(job, limits))?;
            let replay = self.shrink(&report)?;
            Ok((report, replay))
        })?;
        let result = SearchResult { elapsed: started.elapsed(), ..SearchResult::of(&report) };
        // A quick pass is only a part of its search, and sampling that is to fill its time has no end.
        let is_whole = executions == u64::MAX && campaign.budget.is_none();
        let method = if is_whole { method } else { self.whole_search() };
        let Some(replay) = replay else { return Ok(result) };
        // A further search may learn of more steps, which this execution has not had.
        let options = self.replay_options();
        Ok(match self.on_a_processor(&replay, method) {
            Some(real) => self.explain(result, &real, &self.replay_options(), method),
            None => self.explain(result, &replay, &options, method),
        })
    }

    /// If no processor can run `replay`, looks for a failure of `method` that one can. herd7 must be at hand
    /// to confirm that. A thorough report has each machine's own counterexample anyway.
    fn on_a_processor(&self, replay: &Replay, method: Method) -> Option<Replay> {
        let Wanted::Counterexample(wanted) = &self.request.wanted else { return None };
        if wanted.herd.is_none() || wanted.is_thorough || Litmus::of(replay)?.seems_possible() {
            return None;
        }
        let (scenario, sabotage) = (self.scenario, self.sabotage);
        let schedule = self.others(method, wanted.deadline()).first_on_a_processor()?;
        let found = self
            .stage
            .watch(move || Replay::run(scenario, sabotage, schedule).with_sequential_search(sabotage));
        found.ok().filter(|found| found.violation.is_some())
    }

    /// Every distinct counterexample of `method`.
    fn others(&self, method: Method, deadline: Instant) -> Others {
        let (campaign, job) = (self.campaign(), Job { scenario: self.scenario, method });
        match self.until_settled(|| self.stage.watch(move || Others::search(&campaign, job, deadline))) {
            Ok(others) => others,
            Err(Unfinished::Stuck { violation, .. }) => Others::cut_short(violation.message),
            Err(Unfinished::Cancelled) => Others::cut_short("cancelled".into()),
        }
    }

    /// The smallest execution that shows the violation in `report`, if there is one and it is wanted.
    fn shrink(&self, report: &Report) -> Result<Option<Replay>, Unfinished> {
        let (Some(schedule), Wanted::Counterexample(_)) = (report.schedule.clone(), &self.request.wanted)
        else {
            return Ok(None);
        };
        let (scenario, sabotage, report) = (self.scenario, self.sabotage, report.clone());
        match self.stage.watch(move || counterexample::shrink(&report, sabotage)) {
            // Shrinking has met another execution, which never ends.
            Err(Unfinished::Stuck { .. }) => {
                self.stage.watch(move || Some(Replay::run(scenario, sabotage, schedule)))
            }
            shrunk => shrunk,
        }
    }

    fn replay(&self, schedule: &Schedule) -> Result<SearchResult, Unfinished> {
        let (scenario, sabotage) = (self.scenario, self.sabotage);
        let recorded = self.until_settled(|| {
            let schedule = schedule.clone();
            self.stage.watch(move || Replay::run(scenario, sabotage, schedule))
        })?;
        let replay = self.until_settled(|| {
            let recorded = recorded.clone();
            self.stage.watch(move || recorded.with_sequential_search(sabotage))
        })?;
        let result = SearchResult { executions: 1, ..SearchResult::unanswered(self.request) };
        Ok(match (&replay.unsupported, &replay.doubt) {
            (Some(what), _) => result.doubted(Doubt::Unsupported(what.clone())),
            (None, Some(reason)) => result.doubted(Doubt::CutShort(reason.clone())),
            (None, None) => self.explain(result, &replay, &self.replay_options(), self.whole_search()),
        })
    }

    fn whole_search(&self) -> Method {
        Campaign { budget: None, ..self.request.campaign }.methods(self.scenario)[0]
    }

    /// Adds `replay` to a result, if it fails. herd7 may also be asked about the other failures of `method`.
    fn explain(&self, result: SearchResult, replay: &Replay, options: &str, method: Method) -> SearchResult {
        let (Some(violation), Wanted::Counterexample(wanted)) = (&replay.violation, &self.request.wanted)
        else {
            return result;
        };
        let weakened = self.request.weakened.iter().map(Weakening::describe);
        let removed = self.lacks.map(String::from).into_iter().chain(weakened).join(", and ");
        let trace = Trace::new(replay, Some(removed).filter(|text| !text.is_empty()), options);
        let mut trace = trace.expect("the replay has a violation").of_build(self.subject.clone());
        if let Some(remark) = Litmus::of(replay).and_then(|test| test.broken_promise()) {
            trace.add_remark(&remark);
        }
        let command =
            |schedule: &Schedule| trace::replay_command(self.scenario.name, &self.replay_options(), schedule);
        let machines = wanted.report(replay, |deadline| self.others(method, deadline), command);
        result.violated(violation, Some(Counterexample { trace, machines }))
    }

    /// The options of a replay command, with all that has been learned so far.
    fn replay_options(&self) -> String {
        let mut options = self.options.to_owned();
        for weakening in &self.request.weakened {
            options += &format!(" --weaken {weakening}");
        }
        if let Some(property) = self.request.property {
            options += &format!(" --property {property}");
        }
        if let Some(learned) = self.stage.learned() {
            options += &format!(" --learned {learned}");
        }
        options
    }
}
