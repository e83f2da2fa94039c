//! `walbuf check`: every scenario under every engine that can run it.

use std::time::{Duration, Instant};

use crate::engine::weak::{Driver, Schedule, Search};
use crate::engine::{Findings, Sabotage, loom};
use crate::scenarios::{Depth, Scenario};

/// The number of ordering constraints that PCT aims at.
pub(crate) const PCT_DEPTH: usize = 4;
/// How many times more executions `--deep` samples.
const DEEP_SAMPLES: u64 = 30;

/// An engine, and how it is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// The weak-memory engine, depth-first within this many preemptions.
    DepthFirst(u32),
    /// loom in every order of the threads, within this many preemptions.
    Loom(u32),
    /// The weak-memory engine under shuttle's random scheduler, for this many executions.
    Random(u64),
    /// The weak-memory engine under shuttle's PCT scheduler, for this many executions.
    Pct(u64),
}

impl Method {
    /// The `engine` of a result.
    pub fn engine(self) -> &'static str {
        match self {
            Self::DepthFirst(_) => "weak",
            Self::Loom(_) => "loom",
            Self::Random(_) => "shuttle-random",
            Self::Pct(_) => "shuttle-pct",
        }
    }

    /// The preemption bound of a complete search.
    pub fn preemptions(self) -> Option<u32> {
        match self {
            Self::DepthFirst(bound) | Self::Loom(bound) => Some(bound),
            Self::Random(_) | Self::Pct(_) => None,
        }
    }
}

/// How much to search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Campaign {
    /// What is switched off.
    pub sabotage: Sabotage,
    /// Raises the bounds.
    pub deep: bool,
    /// Seeds the sampled searches.
    pub seed: u64,
    /// The executions of each sampled search, in place of its default.
    pub executions: Option<u64>,
    /// Cuts off complete searches. Sampled searches share what is left, and use all of it.
    pub budget: Option<Duration>,
    /// This machine's index from 0, and the number of machines.
    pub shard: Option<(usize, usize)>,
}

/// One search.
#[derive(Clone, Copy)]
pub struct Job {
    /// What is searched.
    pub scenario: &'static Scenario,
    /// How.
    pub method: Method,
}

/// The result of one search.
pub struct Report {
    /// The search.
    pub job: Job,
    /// The seed of a sampled search.
    pub seed: Option<u64>,
    /// What it found.
    pub findings: Findings,
    /// The choices of the violating execution, unless loom found it.
    pub schedule: Option<Schedule>,
    /// How long it took.
    pub elapsed: Duration,
}

/// What a search says about its scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    /// No execution within the bounds, or in the sample, violates a property.
    Holds,
    /// A cap stopped the search, or it never reached one of the scenario's outcomes.
    Inconclusive,
    /// An execution violates a property.
    Violated,
}

impl Report {
    /// The scenario's outcomes that no execution reached.
    pub fn missing(&self) -> Vec<&'static str> {
        let reached = |outcome| self.findings.outcomes.iter().any(|outcomes| outcomes.contains(outcome));
        self.job.scenario.outcomes.iter().filter(|outcome| !reached(*outcome)).copied().collect()
    }

    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        match self.findings {
            Findings { violation: Some(_), .. } => Verdict::Violated,
            Findings { cap: None, unsupported: None, .. } if self.missing().is_empty() => Verdict::Holds,
            _ => Verdict::Inconclusive,
        }
    }
}

impl Campaign {
    /// The searches of one scenario.
    pub fn methods(&self, scenario: &Scenario) -> Vec<Method> {
        let extra = u32::from(self.deep);
        let mut methods = match scenario.depth {
            Depth::Complete(bound) | Depth::Limited { preemptions: bound, .. } => {
                vec![Method::DepthFirst(bound + extra)]
            }
            Depth::Sampled(samples) => {
                let default = if self.deep { samples * DEEP_SAMPLES } else { samples };
                let samples = self.executions.or(self.budget.map(|_| u64::MAX)).unwrap_or(default);
                vec![Method::Random(samples), Method::Pct(samples)]
            }
        };
        methods.extend(scenario.loom.map(|(_, bound)| Method::Loom(bound + extra)));
        methods
    }

    /// This shard's searches. Shards divide the complete ones, and each samples with its own seed.
    pub fn jobs(&self, scenarios: &[&'static Scenario]) -> Vec<Job> {
        let (shard, shards) = self.shard.unwrap_or((0, 1));
        let all = scenarios.iter().flat_map(|&scenario| {
            self.methods(scenario).into_iter().map(move |method| Job { scenario, method })
        });
        let mine =
            |(index, job): &(usize, Job)| job.method.preemptions().is_none() || index % shards == shard;
        all.enumerate().filter(mine).map(|(_, job)| job).collect()
    }

    /// Runs `jobs` on `threads` threads, and reports each in order.
    pub fn run<E>(
        &self,
        jobs: &[Job],
        threads: usize,
        mut each: impl FnMut(Report) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(deadline) = self.budget.and_then(|budget| Instant::now().checked_add(budget)) else {
            return crate::parallel::map_in_order(jobs, threads, |job| self.run_job(*job, None), each);
        };
        let (complete, sampled): (Vec<Job>, Vec<Job>) =
            jobs.iter().partition(|job| job.method.preemptions().is_some());
        crate::parallel::map_in_order(
            &complete,
            threads,
            |job| self.run_job(*job, Some(deadline)),
            &mut each,
        )?;
        let share = deadline.saturating_duration_since(Instant::now())
            / sampled.len().div_ceil(threads).max(1) as u32;
        crate::parallel::map_in_order(
            &sampled,
            threads,
            |job| self.run_job(*job, Some(Instant::now() + share)),
            each,
        )
    }

    /// Runs one search.
    pub fn run_job(&self, job: Job, deadline: Option<Instant>) -> Report {
        let started = Instant::now();
        let seed = self.shard.map_or(self.seed, |(shard, shards)| {
            self.seed.wrapping_mul(shards as u64).wrapping_add(shard as u64)
        });
        let report = |findings, schedule| Report {
            job,
            seed: job.method.preemptions().is_none().then_some(seed),
            findings,
            schedule,
            elapsed: started.elapsed(),
        };
        let search = match job.method {
            Method::Loom(bound) => {
                let (plan, _) = job.scenario.loom.expect("the job came from `methods`");
                return report(loom::search(plan, self.sabotage, bound, deadline), None);
            }
            Method::DepthFirst(bound) => {
                Search { bounds: job.scenario.bounds(bound), ..Search::new(Driver::depth_first()) }
            }
            Method::Random(executions) => Search { executions, ..Search::new(Driver::random(seed)) },
            Method::Pct(executions) => Search { executions, ..Search::new(Driver::pct(seed, PCT_DEPTH)) },
        };
        let wanted = search.executions;
        let mut found = Search { sabotage: self.sabotage, deadline, ..search }.run(job.scenario.plan);
        let finished = match job.method {
            Method::DepthFirst(_) => found.exhausted,
            _ => wanted == u64::MAX || found.findings.executions == wanted,
        };
        if !finished && found.findings.violation.is_none() && found.findings.unsupported.is_none() {
            found.findings.cap.get_or_insert("the time budget");
        }
        let schedule = found.findings.violation.is_some().then_some(found.schedule);
        report(found.findings, schedule)
    }
}
