//! `walbuf audit`: weakens each barrier in turn, and searches for what breaks.
//!
//! The barriers and their orderings come from running the subject, not from a table.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Barrier, Checker, Coverage, Doubt, Left, SearchResult, Task, Weakening};
use crate::check::{Job, Method, Verdict};
use crate::machines::Judgement;
use crate::parallel::map_in_order;
use crate::scenarios::Scenario;

/// An audit whose survey has passed.
pub struct Audit<'a> {
    pub(super) checker: &'a Checker<'a>,
    /// What the survey has run.
    pub coverage: Coverage,
    /// For each barrier, the scenarios that come to it beside other threads, the quickest first.
    scenarios: BTreeMap<Barrier, Vec<&'static Scenario>>,
    /// The searches that are known to pass with nothing weakened.
    passed: Mutex<HashSet<(&'static str, Method)>>,
    /// Those that have passed with a barrier weakened, by that as `--weaken` names it.
    passed_in_a_group: Mutex<HashMap<(&'static str, Method, String), SearchResult>>,
    /// The survey's scenarios, the quickest first.
    ranked: Vec<&'static str>,
}

/// A search that does not pass although nothing is weakened. No failure can then be laid to a barrier.
pub struct FailsAsItIs(pub Box<SearchResult>);

impl fmt::Debug for FailsAsItIs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {} with nothing weakened", self.0.scenario, self.0.verdict)
    }
}

/// What weakening a barrier does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Necessity {
    /// A property fails, in a search where none does with the barrier as it is.
    Needed,
    /// Nothing fails within the bounds, with this barrier alone weakened.
    Unneeded,
    /// No scenario comes to the barrier, or a search was cut off.
    Unknown,
}

/// The audit of one way to weaken a barrier.
pub struct BarrierResult {
    /// The barrier.
    pub barrier: Barrier,
    /// How it was weakened.
    pub weakening: Weakening,
    /// The searches that ran. If the barrier is needed, the last is the witness.
    pub searches: Vec<SearchResult>,
}

impl BarrierResult {
    /// The verdict.
    pub fn necessity(&self) -> Necessity {
        match self.searches.iter().map(|search| search.verdict).max() {
            Some(Verdict::Violated) => Necessity::Needed,
            Some(Verdict::Holds) => Necessity::Unneeded,
            Some(Verdict::Inconclusive | Verdict::Unsupported) | None => Necessity::Unknown,
        }
    }

    /// The search that found a violation.
    pub fn witness(&self) -> Option<&SearchResult> {
        self.searches.last().filter(|search| search.verdict == Verdict::Violated)
    }
}

/// A search with nothing weakened must come to its end, but need not reach every outcome.
fn require_pass(result: SearchResult) -> Result<SearchResult, FailsAsItIs> {
    if result.verdict == Verdict::Holds || matches!(result.doubt, Some(Doubt::Missed(_))) {
        Ok(result)
    } else {
        Err(FailsAsItIs(Box::new(result)))
    }
}

/// A complete search cut down to at most one preemption, and to fewer than it had. Stale reads stand in
/// for preemptions, so most failures of weak memory still show.
pub(super) fn quick(job: Job) -> Option<Job> {
    let Method::DepthFirst(bound) = job.method else { return None };
    Some(Job { method: Method::DepthFirst(bound.saturating_sub(1).min(1)), ..job })
}

impl<'a> Audit<'a> {
    /// Finds which of `scenarios` come to which barrier. `searched` is told of each search that ends.
    pub fn survey(
        checker: &'a Checker<'a>,
        scenarios: &[&'static Scenario],
        searched: impl Fn(),
    ) -> Result<Self, FailsAsItIs> {
        let jobs = checker.subject.survey(scenarios, &checker.campaign);
        let (mut results, has_failed) = (Vec::new(), AtomicBool::new(false));
        let search = |&job: &Job| {
            let request = checker.request(job.scenario, Task::Search(job.method), &[]);
            Some((job, checker.subject.search(&request, &has_failed)?))
        };
        map_in_order(&jobs, checker.threads, search, |found| {
            let (job, result) = found.expect("only a failure cancels, and that ends the survey");
            searched();
            results.push((job, require_pass(result).inspect_err(|_| has_failed.store(true, Relaxed))?));
            Ok(())
        })?;
        checker.subject.self_test().map(require_pass).transpose()?;
        Ok(Self::after(checker, results))
    }

    /// An audit that takes these searches, which have passed, for its survey.
    pub fn after(checker: &'a Checker<'a>, mut results: Vec<(Job, SearchResult)>) -> Self {
        // A complete search gives the smaller witness.
        results.sort_by_key(|(job, result)| (job.method.preemptions().is_none(), result.executions));
        let passed = Mutex::new(results.iter().map(|(job, _)| (job.scenario.name, job.method)).collect());
        let ranked = results.iter().map(|(job, _)| job.scenario.name).collect();
        let (coverage, scenarios, passed_in_a_group) = Default::default();
        let mut audit = Self { checker, coverage, scenarios, passed, passed_in_a_group, ranked };
        for (job, result) in results {
            audit.coverage.add(&result.coverage);
            for barrier in result.coverage.concurrent_sites {
                let scenarios = audit.scenarios.entry(barrier).or_default();
                if scenarios.iter().all(|known| known.name != job.scenario.name) {
                    scenarios.push(job.scenario);
                }
            }
        }
        audit
    }

    /// All that there is to weaken.
    pub fn barriers(&self) -> Vec<Barrier> {
        self.checker.subject.barriers(&self.coverage)
    }

    /// The scenarios that come to a barrier beside other threads.
    pub fn scenarios(&self, barrier: &Barrier) -> &[&'static Scenario] {
        self.scenarios.get(barrier).map_or(&[], Vec::as_slice)
    }

    /// Whether a search's scenario comes to a barrier.
    pub(super) fn comes_to(&self, job: Job, barrier: &Barrier) -> bool {
        self.scenarios(barrier).iter().any(|scenario| scenario.name == job.scenario.name)
    }

    /// The lower this is, the quicker the scenario's survey was.
    pub(super) fn rank(&self, scenario: &Scenario) -> Option<usize> {
        self.ranked.iter().position(|&name| name == scenario.name)
    }

    /// Takes in that a search passes with this weakened, and perhaps more.
    pub(super) fn note_pass(&self, job: Job, weakening: Weakening, result: SearchResult) {
        let mut passes = self.passed_in_a_group.lock().expect("nothing panics with this lock");
        let result = SearchResult { coverage: Coverage::default(), ..result };
        passes.insert((job.scenario.name, job.method, weakening.to_string()), result);
    }

    fn known_pass(&self, job: Job, weakening: &Weakening) -> Option<SearchResult> {
        let passes = self.passed_in_a_group.lock().expect("nothing panics with this lock");
        passes.get(&(job.scenario.name, job.method, weakening.to_string())).cloned()
    }

    /// Drops a barrier. If a full one is needed, it is also weakened to each of its halves.
    pub fn drop_barrier(&self, barrier: &Barrier) -> Result<Vec<BarrierResult>, FailsAsItIs> {
        let mut results = vec![self.weaken(barrier, Left::Nothing)?];
        if barrier.has_halves && results[0].necessity() == Necessity::Needed {
            results.extend([self.weaken(barrier, Left::Read)?, self.weaken(barrier, Left::Write)?]);
        }
        Ok(results)
    }

    /// Weakens a barrier, and searches the scenarios that come to it until one fails. That search must pass
    /// with nothing weakened.
    pub fn weaken(&self, barrier: &Barrier, left: Left) -> Result<BarrierResult, FailsAsItIs> {
        let weakened = [barrier.weakened(left)];
        let jobs = self.checker.jobs_without_loom(self.scenarios(barrier));
        let mut searches = Vec::new();
        for (index, &job) in jobs.iter().enumerate() {
            let mut result =
                self.known_pass(job, &weakened[0]).unwrap_or_else(|| self.search(job, &weakened));
            if result.verdict != Verdict::Violated {
                searches.push(result);
                continue;
            }
            self.require_pass_as_it_is(job)?;
            let counterexample = result.failure.as_mut().and_then(|failure| failure.counterexample.as_mut());
            if let Some(judgement) = counterexample.and_then(|found| found.machines.judgement.as_mut()) {
                self.try_further(judgement, &jobs[index + 1..], &weakened);
            }
            searches.push(result);
            break;
        }
        let [weakening] = weakened;
        Ok(BarrierResult { barrier: barrier.clone(), weakening, searches })
    }

    fn search(&self, job: Job, weakened: &[Weakening]) -> SearchResult {
        self.checker.ask(&self.checker.request(job.scenario, Task::Search(job.method), weakened))
    }

    fn require_pass_as_it_is(&self, job: Job) -> Result<(), FailsAsItIs> {
        let passed = || self.passed.lock().expect("nothing panics with this lock");
        let key = (job.scenario.name, job.method);
        if !passed().contains(&key) {
            require_pass(self.search(job, &[]))?;
            passed().insert(key);
        }
        Ok(())
    }

    /// Searches these further jobs, for as long as one could show the failure on another machine.
    fn try_further(&self, judgement: &mut Judgement, jobs: &[Job], weakened: &[Weakening]) {
        for job in jobs.iter().filter_map(|&job| quick(job)) {
            if !judgement.is_open() {
                break;
            }
            if let Some(found) = self.search(job, weakened).counterexample()
                && let Some(further) = &found.machines.judgement
            {
                judgement.add(further.clone(), &found.trace.command);
            }
        }
    }
}
