//! A campaign: which searches a scenario gets, and running one of them on this thread.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::engine::weak::{
    Driver, Exploration, MAX_ENTRIES, Schedule, Search, SiteUse, UNBOUNDED, UNREDUCED_BOUND,
};
use crate::engine::{Findings, Sabotage, loom};
use crate::scenarios::{Depth, Scenario};
use crate::sites::Site;

/// The number of ordering constraints that PCT aims at.
pub(crate) const PCT_DEPTH: usize = 4;
/// How many times more executions `--deep` samples.
const DEEP_SAMPLES: u64 = 30;

/// An engine, and how it is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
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
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Campaign {
    /// What is switched off. It refers to this process's sites, so it is not sent to another.
    #[serde(skip)]
    pub sabotage: Sabotage,
    /// Raises the bounds.
    pub deep: bool,
    /// The preemption bound of every complete search, in place of its scenario's. It only lowers loom's.
    pub preemptions: Option<u32>,
    /// Seeds the sampled searches.
    pub seed: u64,
    /// The executions of each sampled search, in place of its default.
    pub executions: Option<u64>,
    /// Cuts off complete searches. Sampled searches share what is left, and use all of it.
    pub budget: Option<Duration>,
    /// This machine's share.
    pub shard: Option<Shard>,
    /// Runs the other searches even after a violation.
    pub keep_going: bool,
    /// Has complete searches run every order of the threads, even those that come to the same.
    pub is_unreduced: bool,
}

/// One of several machines' shares of a campaign.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Shard {
    /// Which, from 0.
    pub index: usize,
    /// How many there are.
    pub count: usize,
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
#[derive(Clone)]
pub struct Report {
    /// The search.
    pub job: Job,
    /// The seed of a sampled search.
    pub seed: Option<u64>,
    /// What it found.
    pub findings: Findings,
    /// The choices of the violating execution, unless loom found it.
    pub schedule: Option<Schedule>,
    /// The sites that ran, unless it was loom's search.
    pub sites: BTreeMap<Site, SiteUse>,
    /// How long it took.
    pub elapsed: Duration,
}

/// What a search says about its scenario, from best to worst.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Default,
    PartialOrd,
    Ord,
    strum::Display,
    serde::Serialize,
    serde::Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    /// No execution within the bounds, or in the sample, violates a property.
    #[default]
    Holds,
    /// A cap stopped the search, or it never reached one of the scenario's outcomes.
    Inconclusive,
    /// A tree does something that the harness cannot model.
    Unsupported,
    /// An execution violates a property.
    Violated,
}

impl Report {
    /// The scenario's outcomes that no execution reached.
    pub fn missing(&self) -> Vec<&'static str> {
        let reached = |outcome| self.findings.outcomes.iter().any(|outcomes| outcomes.contains(outcome));
        self.job.scenario.outcomes.iter().filter(|outcome| !reached(*outcome)).copied().collect()
    }

    /// Why the search is inconclusive, if it is.
    pub fn doubt(&self) -> Option<String> {
        if self.verdict() != Verdict::Inconclusive {
            return None;
        }
        Some(self.findings.doubt().unwrap_or_else(|| format!("never reached: {}", self.missing().join("; "))))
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
        let raised = |bound: u32| if self.deep { bound.saturating_add(1) } else { bound };
        let mut methods = match scenario.depth {
            Depth::Complete(bound) | Depth::Limited { preemptions: bound, .. } => {
                let bound = if bound == UNBOUNDED && self.is_unreduced { UNREDUCED_BOUND } else { bound };
                vec![Method::DepthFirst(self.preemptions.unwrap_or(raised(bound)))]
            }
            Depth::Sampled(usual) => {
                let samples = match self.executions {
                    Some(executions) => executions,
                    None if self.budget.is_some() => u64::MAX,
                    None if self.deep => usual * DEEP_SAMPLES,
                    None => usual,
                };
                vec![Method::Random(samples), Method::Pct(samples)]
            }
        };
        if let Some((_, bound)) = scenario.loom {
            methods.push(Method::Loom(raised(bound).min(self.preemptions.unwrap_or(UNBOUNDED))));
        }
        methods
    }

    /// This shard's searches. Shards divide the complete ones, and each samples with its own seed.
    pub fn jobs(&self, scenarios: &[&'static Scenario]) -> Vec<Job> {
        let shard = self.shard.unwrap_or(Shard { index: 0, count: 1 });
        let all = scenarios.iter().flat_map(|&scenario| {
            self.methods(scenario).into_iter().map(move |method| Job { scenario, method })
        });
        let mut mine = Vec::new();
        for (index, job) in all.enumerate() {
            if job.method.preemptions().is_none() || index % shard.count == shard.index {
                mine.push(job);
            }
        }
        mine
    }

    /// Runs one search, on this thread and with no watchdog.
    pub fn run_job(&self, job: Job, deadline: Option<Instant>) -> Report {
        self.run_within(job, Limits { deadline, executions: u64::MAX })
    }

    /// A job of the weak-memory engine's, as a search with no deadline.
    pub(crate) fn search(&self, job: Job) -> Search {
        let seed = self.own_seed();
        let search = match job.method {
            Method::DepthFirst(bound) | Method::Loom(bound) => {
                let reduction = if self.is_unreduced { None } else { Some(MAX_ENTRIES) };
                Search { bounds: job.scenario.bounds(bound), reduction, ..Search::new(Driver::depth_first()) }
            }
            Method::Random(executions) => Search { executions, ..Search::new(Driver::random(seed)) },
            Method::Pct(executions) => Search { executions, ..Search::new(Driver::pct(seed, PCT_DEPTH)) },
        };
        Search { sabotage: self.sabotage, ..search }
    }

    pub(crate) fn run_within(&self, job: Job, limits: Limits) -> Report {
        let started = Instant::now();
        if let Method::Loom(bound) = job.method {
            let (plan, _) = job.scenario.loom.expect("the job came from `methods`");
            return self.report(job, loom::search(plan, self.sabotage, bound, limits.deadline), started);
        }
        let search = self.search(job);
        let wanted = search.executions;
        let search =
            Search { deadline: limits.deadline, executions: wanted.min(limits.executions), ..search };
        let Exploration { mut findings, exhausted, schedule, sites } = search.run(job.scenario.plan);
        let job = job.as_searched(&findings);
        if findings.violation.is_some() {
            return Report { schedule: Some(schedule), sites, ..self.report(job, findings, started) };
        }
        let finished = match job.method {
            Method::DepthFirst(_) => exhausted,
            // Sampling that is to fill its time has no number to reach.
            _ => findings.executions == wanted || (wanted == u64::MAX && findings.executions > 0),
        };
        if !finished && findings.doubt().is_none() {
            findings.cap = Some("the time budget");
        }
        Report { sites, ..self.report(job, findings, started) }
    }

    /// The seed of this shard's sampled searches.
    fn own_seed(&self) -> u64 {
        match self.shard {
            Some(Shard { index, count }) => self.seed.wrapping_mul(count as u64).wrapping_add(index as u64),
            None => self.seed,
        }
    }

    /// The seed of a search, if it samples.
    pub(crate) fn seed_of(&self, method: Method) -> Option<u64> {
        method.preemptions().is_none().then(|| self.own_seed())
    }

    fn report(&self, job: Job, findings: Findings, started: Instant) -> Report {
        let seed = self.seed_of(job.method);
        Report { job, seed, findings, schedule: None, sites: BTreeMap::new(), elapsed: started.elapsed() }
    }
}

impl Job {
    /// This search with the bound that it had in the end.
    pub(crate) fn as_searched(self, findings: &Findings) -> Self {
        if findings.has_needed_a_bound {
            Self { method: Method::DepthFirst(UNREDUCED_BOUND), ..self }
        } else {
            self
        }
    }

    /// This search with at most so many preemptions, unless it is loom's.
    pub(crate) fn within(self, preemptions: u32) -> Option<Self> {
        match self.method {
            Method::DepthFirst(bound) => {
                Some(Self { method: Method::DepthFirst(bound.min(preemptions)), ..self })
            }
            Method::Random(_) | Method::Pct(_) => Some(self),
            Method::Loom(_) => None,
        }
    }
}

/// Where a search is cut off.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub deadline: Option<Instant>,
    pub executions: u64,
}
