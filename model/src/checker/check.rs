//! `walbuf check`: a campaign's searches, side by side.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{Checker, Counterexample, Coverage, Request, SearchResult, Task, Weakening};
use crate::check::{Job, Method, Verdict};
use crate::engine::weak::Schedule;
use crate::parallel::map_in_order;
use crate::scenarios::Scenario;

/// The first passes over all scenarios: their preemption bounds, and the executions of each search.
const QUICK_PASSES: [(u32, u64); 2] = [(0, 20), (1, 300)];

/// What some searches come to.
#[derive(Default)]
pub struct Summary {
    /// The worst of their verdicts.
    pub verdict: Verdict,
    /// The first of their counterexamples that a processor can run, or else the first.
    pub counterexample: Option<Counterexample>,
    /// Whether they have passed over a published finding.
    pub has_finding: bool,
    /// What they have run.
    pub coverage: Coverage,
    /// The subject's self-test, which runs if all else holds.
    pub self_test: Option<SearchResult>,
}

impl Summary {
    /// Takes in a result.
    pub fn add(&mut self, result: &SearchResult) {
        self.verdict = self.verdict.max(result.verdict);
        self.has_finding |= result.finding.is_some();
        self.coverage.add(&result.coverage);
        let Some(found) = result.counterexample().filter(|_| result.verdict == Verdict::Violated) else {
            return;
        };
        if self
            .counterexample
            .as_ref()
            .is_none_or(|first| first.is_only_in_theory() && !found.is_only_in_theory())
        {
            self.counterexample = Some(found.clone());
        }
    }
}

/// Gets each result as it comes. If it fails, the run stops.
type Each<'a> = &'a mut dyn FnMut(&SearchResult) -> Result<()>;

impl Checker<'_> {
    /// Runs `jobs`, and reports each in order, up to the first that is violated or unsupported.
    pub fn check(&self, jobs: &[Job], weakened: &[Weakening], each: Each) -> Result<Summary> {
        let mut summary = Summary::default();
        let of_quick_passes = self.run_all(jobs, weakened, &mut |result| {
            summary.add(result);
            each(result)
        })?;
        summary.coverage.add(&of_quick_passes);
        if summary.verdict == Verdict::Holds {
            // A pass must not seem to say that a barrier can go, when nothing was weakened.
            for Weakening { site, .. } in weakened {
                ensure!(
                    summary.coverage.has_site(site),
                    "these searches came to no barrier at {site}. One in a macro is at the line that uses the \
                     macro; `walbuf audit --list` names them all"
                );
            }
            summary.self_test = self.subject.self_test();
            summary.verdict = summary
                .verdict
                .max(summary.self_test.as_ref().map_or(Verdict::Holds, |result| result.verdict));
        }
        Ok(summary)
    }

    /// Runs the one execution that a counterexample names.
    pub fn replay(
        &self,
        scenario: &Scenario,
        schedule: Schedule,
        learned: Option<String>,
        weakened: &[Weakening],
    ) -> SearchResult {
        self.ask(&self.request(scenario, Task::Replay { schedule, learned }, weakened))
    }

    /// Whether a result makes further searches needless. After a failure that no processor can have, they may
    /// still find one that some can. A thorough report speaks of one scenario.
    fn is_decisive(&self, result: &SearchResult) -> bool {
        let is_in_theory = result.counterexample().is_some_and(Counterexample::is_only_in_theory);
        result.verdict >= Verdict::Unsupported && (self.machines.is_thorough || !is_in_theory)
    }

    /// Most faults show in the first executions of some scenario. So if there are several, quick passes over
    /// all of them come first. Those run only executions that the jobs would, and report only a violation.
    /// Returns what they have run.
    fn run_all(&self, jobs: &[Job], weakened: &[Weakening], each: Each) -> Result<Coverage> {
        let deadline = self.campaign.budget.and_then(|budget| Instant::now().checked_add(budget));
        let time_left = || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let pool = Pool { checker: self, weakened, is_stopped: AtomicBool::new(false) };

        let mut coverage = Coverage::default();
        let has_several = jobs.iter().any(|job| job.scenario.name != jobs[0].scenario.name);
        if has_several && !self.campaign.keep_going {
            for (preemptions, executions) in QUICK_PASSES {
                let pass: Vec<Job> = jobs.iter().filter_map(|job| job.within(preemptions)).collect();
                pool.run(&pass, |method| Task::QuickPass(method, executions), time_left, &mut |result| {
                    coverage.add(&result.coverage);
                    if self.is_decisive(result) { each(result) } else { Ok(()) }
                })?;
            }
        }
        if deadline.is_none() {
            return pool.run(jobs, Task::Search, || None, each).and(Ok(coverage));
        }
        let (complete, sampled): (Vec<Job>, Vec<Job>) =
            jobs.iter().partition(|job| job.method.preemptions().is_some());
        pool.run(&complete, Task::Search, time_left, each)?;
        let rounds = sampled.len().div_ceil(self.threads).max(1);
        let share = time_left().map(|time| time / rounds as u32);
        pool.run(&sampled, Task::Search, || share, each).and(Ok(coverage))
    }
}

/// Runs searches side by side, until one of them stops the campaign.
struct Pool<'a> {
    checker: &'a Checker<'a>,
    weakened: &'a [Weakening],
    is_stopped: AtomicBool,
}

impl Pool<'_> {
    /// `time` is asked as each search starts.
    fn run(
        &self,
        jobs: &[Job],
        task: impl Fn(Method) -> Task + Sync,
        time: impl Fn() -> Option<Duration> + Sync,
        each: Each,
    ) -> Result<()> {
        let is_stuck =
            |result: &SearchResult| result.failure.as_ref().is_some_and(|failure| failure.is_stuck);
        let search = |job: &Job| {
            if self.is_stopped.load(Relaxed) {
                return None;
            }
            let request = self.checker.request(job.scenario, task(job.method), self.weakened);
            let result =
                self.checker.subject.search(&Request { time: time(), ..request }, &self.is_stopped)?;
            if is_stuck(&result) {
                // Its thread may be filling memory, so earlier searches are not waited for.
                self.is_stopped.store(true, Relaxed);
            }
            Some(result)
        };
        let mut is_over = false;
        map_in_order(jobs, self.checker.threads, search, |result| {
            let Some(result) = result.filter(|_| !is_over) else { return Ok(()) };
            is_over =
                is_stuck(&result) || (self.checker.is_decisive(&result) && !self.checker.campaign.keep_going);
            self.is_stopped.fetch_or(is_over, Relaxed);
            each(&result).inspect_err(|_| self.is_stopped.store(true, Relaxed))
        })
    }
}
