//! From a violation to the smallest execution that shows it.

use std::time::{Duration, Instant};

use crate::check::{Method, Report};
use crate::engine::Sabotage;
use crate::engine::weak::{Bounds, Driver, Exploration, Recording, Schedule, Search};
use crate::graph;
use crate::property::{Property, Violation};
use crate::scenarios::{Depth, Scenario};

/// How long shrinking a sampled execution may take.
const SHRINK_BUDGET: Duration = Duration::from_secs(5);
/// How many sequentially consistent executions are tried for a sampled violation.
const SEQUENTIAL_SAMPLES: u64 = 5_000;
/// How many small preemption bounds are tried before a search's own, which may be none.
const BOUNDS_TRIED: u32 = 4;

/// One execution, step by step.
#[derive(Clone)]
pub struct Replay {
    /// Its scenario.
    pub scenario: &'static Scenario,
    /// Its choices.
    pub schedule: Schedule,
    /// Its steps.
    pub recording: Recording,
    /// What fails at its last step.
    pub violation: Option<Violation>,
    /// Why it shows nothing although nothing fails: it was cut off, or is not the one that was asked for.
    pub doubt: Option<String>,
    /// What it has met that cannot be modelled, if that is the doubt.
    pub unsupported: Option<String>,
    /// What a search under sequential consistency has found, if this execution needs weak memory.
    pub sequential: SequentialSearch,
    /// Whether it fails only because a file write raced with a store.
    needs_racing_write: bool,
}

/// What is known of a scenario under sequential consistency.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequentialSearch {
    /// Nothing, as no search has run to its end.
    NotRun,
    /// No execution within the scenario's bounds fails.
    Holds,
    /// No execution of a sample fails, which says little of a rare failure.
    SamplePasses,
    /// The same steps fail in another order, with no stale read.
    SameStepsFail,
    /// Some execution fails.
    Fails,
}

impl Replay {
    /// Runs the execution that `schedule` describes.
    pub fn run(scenario: &'static Scenario, sabotage: Sabotage, schedule: Schedule) -> Self {
        let search = Search { sabotage, ..Search::new(Driver::replay(schedule.clone())) };
        let (Exploration { findings, schedule: made, .. }, recording) = search.record(scenario.plan);
        let doubt = match schedule.first_missing_from(&made) {
            _ if findings.violation.is_some() => None,
            _ if findings.doubt().is_some() => findings.doubt(),
            Some(choice) => Some(format!("the schedule does not fit: this execution has no choice {choice}")),
            None => None,
        };
        let passes_without_races = || {
            let bounds = Bounds { races: false, ..Bounds::NONE };
            let search = Search { sabotage, bounds, ..Search::new(Driver::replay(made.clone())) };
            search.run(scenario.plan).findings.violation.is_none()
        };
        let (violation, unsupported) = (findings.violation, findings.unsupported);
        let needs_racing_write =
            violation.is_some() && recording.has_uncertain_write && passes_without_races();
        let sequential = SequentialSearch::NotRun;
        Self {
            scenario,
            schedule: made,
            recording,
            violation,
            doubt,
            unsupported,
            sequential,
            needs_racing_write,
        }
    }

    /// If this execution fails and needs weak memory, searches for one that fails without.
    pub fn with_sequential_search(self, sabotage: Sabotage) -> Self {
        if self.violation.is_none() || !self.needs_weak_memory() {
            return self;
        }
        let is_sampled = matches!(self.scenario.depth, Depth::Sampled(_));
        if is_sampled && !self.is_race() && graph::is_reordering(&self.recording) {
            return Self { sequential: SequentialSearch::SameStepsFail, ..self };
        }
        let search = match self.scenario.depth {
            Depth::Complete(bound) | Depth::Limited { preemptions: bound, .. } => {
                depth_first(Bounds::preemptions(bound).sequential())
            }
            Depth::Sampled(_) => sequential_samples(),
        };
        let findings = Search { sabotage, ..search }.run(self.scenario.plan).findings;
        let sequential = match (&findings.violation, findings.doubt()) {
            (Some(_), _) => SequentialSearch::Fails,
            (None, None) if is_sampled => SequentialSearch::SamplePasses,
            (None, None) => SequentialSearch::Holds,
            (None, Some(_)) => SequentialSearch::NotRun,
        };
        Self { sequential, ..self }
    }

    /// Whether this execution is impossible, or harmless, under sequential consistency.
    pub fn needs_weak_memory(&self) -> bool {
        self.recording.stale_reads > 0 || self.is_race()
    }

    /// Whether this execution, or another that has been found, fails under sequential consistency.
    pub fn fails_on_any_machine(&self) -> bool {
        !self.needs_weak_memory()
            || matches!(self.sequential, SequentialSearch::Fails | SequentialSearch::SameStepsFail)
    }

    fn is_race(&self) -> bool {
        self.needs_racing_write || self.violation.as_ref().is_some_and(|violation| violation.race)
    }

    /// What shrinking makes small, the most important first.
    fn size(&self) -> (bool, u32, u32) {
        (self.needs_weak_memory(), self.recording.preemptions, self.recording.stale_reads)
    }
}

fn depth_first(bounds: Bounds) -> Search {
    Search { bounds, ..Search::new(Driver::depth_first()) }
}

fn sequential_samples() -> Search {
    Search {
        bounds: Bounds::NONE.sequential(),
        executions: SEQUENTIAL_SAMPLES,
        ..Search::new(Driver::random(0))
    }
}

/// The smallest execution that violates the same property as the one in `report`.
///
/// It prefers one that is sequentially consistent, then the fewest preemptions, then the fewest stale
/// reads. For a complete search that is the true minimum, if it has at most three preemptions.
/// Otherwise no single choice of the result can be dropped.
pub fn shrink(report: &Report, sabotage: Sabotage) -> Option<Replay> {
    let (scenario, found) = (report.job.scenario, report.schedule.clone()?);
    let shrinker = Shrinker { scenario, sabotage, property: report.findings.violation.as_ref()?.property };
    let smaller = match report.job.method {
        Method::DepthFirst(bound) => shrinker.fewest(bound),
        _ => shrinker.find(sequential_samples()),
    };
    Some(shrinker.drop_choices(smaller.unwrap_or(found)).with_sequential_search(sabotage))
}

struct Shrinker {
    scenario: &'static Scenario,
    sabotage: Sabotage,
    property: Property,
}

impl Shrinker {
    fn is_ours(&self, violation: Option<&Violation>) -> bool {
        violation.is_some_and(|violation| violation.property == self.property)
    }

    /// The first execution of a search that fails, if it violates our property.
    fn find(&self, search: Search) -> Option<Schedule> {
        let found = Search { sabotage: self.sabotage, ..search }.run(self.scenario.plan);
        self.is_ours(found.findings.violation.as_ref()).then_some(found.schedule)
    }

    /// Searches completely, within ever wider bounds.
    fn fewest(&self, bound: u32) -> Option<Schedule> {
        let ever_wider = (0..bound.min(BOUNDS_TRIED)).chain([bound]);
        for preemptions in ever_wider.clone() {
            if let Some(schedule) = self.find(depth_first(Bounds::preemptions(preemptions).sequential())) {
                return Some(schedule);
            }
        }
        for preemptions in ever_wider {
            let bounds = self.scenario.bounds(preemptions);
            let Some(any) = self.find(depth_first(bounds)) else { continue };
            let mut fewer_stale_reads = 0..bounds.stale_reads.min(any.deviations.len() as u32);
            let least_stale = fewer_stale_reads
                .find_map(|stale_reads| self.find(depth_first(Bounds { stale_reads, ..bounds })));
            return Some(least_stale.unwrap_or(any));
        }
        None
    }

    /// Drops unusual choices, in ever smaller runs, while the property still fails and nothing grows.
    fn drop_choices(&self, schedule: Schedule) -> Replay {
        let deadline = Instant::now() + SHRINK_BUDGET;
        let mut best = Replay::run(self.scenario, self.sabotage, schedule);
        let mut run = best.schedule.deviations.len().div_ceil(2);
        while run > 0 {
            let before = best.schedule.deviations.len();
            let mut end = before;
            while end > 0 && Instant::now() < deadline {
                let start = end.saturating_sub(run);
                let mut fewer = best.schedule.clone();
                fewer.deviations.drain(start..end);
                let tried = Replay::run(self.scenario, self.sabotage, fewer);
                if self.is_ours(tried.violation.as_ref()) && tried.size() <= best.size() {
                    best = tried;
                }
                end = start.min(best.schedule.deviations.len());
            }
            // Single choices are tried again for as long as one can be dropped.
            if run > 1 || best.schedule.deviations.len() == before {
                run /= 2;
            }
        }
        best
    }
}
