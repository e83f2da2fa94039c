//! The result of one search, for either subject.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Barrier, Coverage, Request, Task};
use crate::check::{Method, Report, Verdict};
use crate::engine::weak::UNBOUNDED;
use crate::machines::{Judgement, MachineReport};
use crate::property::{Property, Violation};
use crate::trace::Trace;

/// What a search has found.
#[derive(Clone, Serialize, Deserialize)]
pub struct SearchResult {
    /// The scenario's name.
    pub scenario: String,
    /// The part of a tree that the scenario belongs to.
    pub subsystem: Option<String>,
    /// What was searched.
    pub extent: Extent,
    /// What that says about the scenario.
    pub verdict: Verdict,
    /// The executions that ran.
    pub executions: u64,
    /// Those among them that the reduction cut short.
    pub repeats: u64,
    /// How long they took.
    pub elapsed: Duration,
    /// The outcomes that some execution reached.
    pub outcomes: BTreeSet<String>,
    /// Whether a search with no preemption bound has met a thread that spins, and so has taken a bound.
    pub has_needed_a_bound: bool,
    /// The properties that failed but were not asked about.
    pub passed_over: BTreeSet<Property>,
    /// The published finding that some executions have shown, and that was passed over.
    pub finding: Option<String>,
    /// What is violated.
    pub failure: Option<Failure>,
    /// Why there is neither a pass nor a violation.
    pub doubt: Option<Doubt>,
    /// What has run.
    pub coverage: Coverage,
}

/// What a result speaks of.
#[derive(Clone, Serialize, Deserialize)]
pub enum Extent {
    /// The executions of a method.
    Search {
        /// The method, with the bound that it had in the end.
        method: Method,
        /// The seed, if it samples.
        seed: Option<u64>,
        /// The most stale reads in an execution, if the scenario limits them.
        stale_reads: Option<u32>,
    },
    /// One execution.
    Replay,
    /// A subject's self-test.
    SelfTest {
        /// What shows that it has passed.
        evidence: Option<String>,
    },
}

/// A property that fails.
#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    /// Which.
    pub property: Property,
    /// How.
    pub message: String,
    /// Whether an execution never ended. Its thread may still be running, so the campaign must stop.
    pub is_stuck: bool,
    /// The execution, if it was wanted and the engine can give it.
    pub counterexample: Option<Counterexample>,
}

/// An execution that fails, for people.
#[derive(Clone, Serialize, Deserialize)]
pub struct Counterexample {
    /// Its steps.
    pub trace: Trace,
    /// On which machines it can happen.
    pub machines: MachineReport,
}

impl Counterexample {
    /// Whether herd7 has said that no processor can run it.
    pub fn is_only_in_theory(&self) -> bool {
        self.machines.judgement.as_ref().is_some_and(Judgement::is_only_in_theory)
    }
}

/// Why a search has come to no conclusion.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Doubt {
    /// It came to its end, but no execution reached these outcomes.
    Missed(Vec<String>),
    /// It met this, which cannot be modelled.
    Unsupported(String),
    /// It stopped short, for this reason.
    CutShort(String),
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missed(outcomes) => write!(f, "never reached: {}", outcomes.join("; ")),
            Self::Unsupported(what) => write!(f, "unsupported: {what}"),
            Self::CutShort(reason) => f.write_str(reason),
        }
    }
}

impl SearchResult {
    /// A pass in which nothing has run.
    pub(crate) fn empty(scenario: &str, extent: Extent) -> Self {
        Self {
            scenario: scenario.into(),
            subsystem: None,
            extent,
            verdict: Verdict::Holds,
            executions: 0,
            repeats: 0,
            elapsed: Duration::ZERO,
            outcomes: BTreeSet::new(),
            has_needed_a_bound: false,
            passed_over: BTreeSet::new(),
            finding: None,
            failure: None,
            doubt: None,
            coverage: Coverage::default(),
        }
    }

    /// The same for a request.
    pub(crate) fn unanswered(request: &Request) -> Self {
        let extent = match request.task {
            Task::Search(method) | Task::QuickPass(method, _) => {
                Extent::Search { method, seed: request.campaign.seed_of(method), stale_reads: None }
            }
            Task::Replay { .. } => Extent::Replay,
        };
        Self::empty(&request.scenario, extent)
    }

    pub(super) fn of(report: &Report) -> Self {
        let Report { job, seed, findings, elapsed, .. } = report;
        let extent =
            Extent::Search { method: job.method, seed: *seed, stale_reads: job.scenario.stale_reads() };
        let mut result = Self {
            executions: findings.executions,
            repeats: findings.repeats,
            elapsed: *elapsed,
            outcomes: findings.outcomes.iter().flatten().map(|&outcome| outcome.into()).collect(),
            has_needed_a_bound: findings.has_needed_a_bound,
            passed_over: findings.passed_over.clone(),
            ..Self::empty(job.scenario.name, extent)
        };
        for (site, used) in &report.sites {
            let barrier = Barrier {
                site: site.to_string(),
                function: site.function.into(),
                ordering: format!("{:?}", used.ordering),
                has_halves: false,
            };
            if used.concurrent {
                result.coverage.concurrent_sites.insert(barrier.clone());
            }
            result.coverage.sites.insert(barrier);
        }
        let missed: Vec<String> = report.missing().into_iter().map(String::from).collect();
        match (&findings.violation, &findings.unsupported, findings.doubt()) {
            (Some(violation), ..) => result.violated(violation, None),
            (None, Some(what), _) => result.doubted(Doubt::Unsupported(what.clone())),
            (None, None, Some(reason)) => result.doubted(Doubt::CutShort(reason)),
            (None, None, None) if !missed.is_empty() => result.doubted(Doubt::Missed(missed)),
            (None, None, None) => result,
        }
    }

    pub(super) fn violated(self, violation: &Violation, counterexample: Option<Counterexample>) -> Self {
        let Violation { property, message, .. } = violation.clone();
        let failure = Failure { property, message, is_stuck: false, counterexample };
        Self { verdict: Verdict::Violated, failure: Some(failure), doubt: None, ..self }
    }

    /// The same, but inconclusive.
    pub(crate) fn doubted(self, doubt: Doubt) -> Self {
        Self { verdict: Verdict::Inconclusive, failure: None, doubt: Some(doubt), ..self }
    }

    /// The published finding, if nothing else stands against a pass.
    pub fn known(&self) -> Option<&str> {
        self.finding.as_deref().filter(|_| self.verdict == Verdict::Holds)
    }

    /// The method, unless this is a replay or a self-test.
    pub fn method(&self) -> Option<Method> {
        match self.extent {
            Extent::Search { method, .. } => Some(method),
            Extent::Replay | Extent::SelfTest { .. } => None,
        }
    }

    /// The engine's name.
    pub fn engine(&self) -> &'static str {
        self.method().map_or("weak", Method::engine)
    }

    /// How far the search went, in a few words.
    pub fn bounds(&self) -> String {
        let Extent::Search { method, seed, stale_reads } = self.extent else { return String::new() };
        match (method.preemptions(), stale_reads) {
            (Some(UNBOUNDED), _) => "no bound".into(),
            (Some(bound), Some(stale_reads)) => format!("preemptions<={bound}, stale reads<={stale_reads}"),
            (Some(bound), None) => format!("preemptions<={bound}"),
            (None, _) => format!("sampled, seed {}", seed.unwrap_or_default()),
        }
    }

    /// The execution that fails, if there is one.
    pub fn counterexample(&self) -> Option<&Counterexample> {
        self.failure.as_ref()?.counterexample.as_ref()
    }
}
