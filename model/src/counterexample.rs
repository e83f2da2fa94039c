//! From a violation to the smallest execution that shows it.

use std::time::{Duration, Instant};

use crate::check::{Method, Report};
use crate::engine::Sabotage;
use crate::engine::weak::{Bounds, Driver, Exploration, Recording, Schedule, Search};
use crate::property::{Property, Violation};
use crate::scenarios::Scenario;

/// How long shrinking a sampled execution may take.
const SHRINK_BUDGET: Duration = Duration::from_secs(5);
/// How many sequentially consistent executions are tried for a sampled violation.
const SEQUENTIAL_SAMPLES: u64 = 5_000;

/// One execution, step by step.
pub struct Replay {
    /// Its scenario.
    pub scenario: &'static Scenario,
    /// Its choices.
    pub schedule: Schedule,
    /// Its steps.
    pub recording: Recording,
    /// What fails at its last step.
    pub violation: Option<Violation>,
}

impl Replay {
    /// Runs the execution that `schedule` describes.
    pub fn run(scenario: &'static Scenario, sabotage: Sabotage, schedule: Schedule) -> Self {
        let (found, recording) =
            Search { sabotage, ..Search::new(Driver::replay(schedule)) }.record(scenario.plan);
        Self { scenario, schedule: found.schedule, recording, violation: found.findings.violation }
    }

    /// Whether this execution is impossible, or harmless, under sequential consistency.
    pub fn needs_weak_memory(&self) -> bool {
        self.recording.stale_reads > 0 || self.violation.as_ref().is_some_and(|violation| violation.race)
    }
}

/// The smallest execution that violates the same property as the one in `report`.
///
/// It prefers one that is sequentially consistent, then the fewest preemptions, then the fewest stale
/// reads. For a complete search that is the true minimum. For a sampled one, no single choice of the
/// result can be dropped.
pub fn shrink(report: &Report, sabotage: Sabotage) -> Option<Replay> {
    let (scenario, found) = (report.job.scenario, report.schedule.clone()?);
    let shrinker = Shrinker { scenario, sabotage, property: report.findings.violation.as_ref()?.property };
    let schedule = match report.job.method {
        Method::DepthFirst(bound) => shrinker.fewest(bound).unwrap_or(found),
        _ => {
            let sequential = Search {
                bounds: Bounds::NONE.sequential(),
                executions: SEQUENTIAL_SAMPLES,
                ..Search::new(Driver::random(0))
            };
            shrinker.find(sequential).unwrap_or(found)
        }
    };
    Some(Replay::run(scenario, sabotage, shrinker.drop_choices(schedule)))
}

struct Shrinker {
    scenario: &'static Scenario,
    sabotage: Sabotage,
    property: Property,
}

impl Shrinker {
    fn find(&self, search: Search) -> Option<Schedule> {
        let Exploration { findings, schedule, .. } =
            Search { sabotage: self.sabotage, ..search }.run(self.scenario.plan);
        findings.violation.filter(|violation| violation.property == self.property).map(|_| schedule)
    }

    fn fewest(&self, bound: u32) -> Option<Schedule> {
        let within = |bounds| self.find(Search { bounds, ..Search::new(Driver::depth_first()) });
        let sequential =
            (0..=bound).find_map(|preemptions| within(self.scenario.bounds(preemptions).sequential()));
        sequential.or_else(|| {
            let (bounds, any) = (0..=bound)
                .map(|preemptions| self.scenario.bounds(preemptions))
                .find_map(|bounds| Some((bounds, within(bounds)?)))?;
            (0..bounds.stale_reads.min(any.deviations.len() as u32))
                .find_map(|stale_reads| within(Bounds { stale_reads, ..bounds }))
                .or(Some(any))
        })
    }

    /// Drops unusual choices, in ever smaller runs, while the property still fails and nothing grows.
    fn drop_choices(&self, schedule: Schedule) -> Schedule {
        let size = |replay: &Replay| {
            (replay.needs_weak_memory(), replay.recording.preemptions, replay.recording.stale_reads)
        };
        let deadline = Instant::now() + SHRINK_BUDGET;
        let mut best = Replay::run(self.scenario, self.sabotage, schedule);
        let mut run = best.schedule.deviations.len().div_ceil(2);
        while run > 0 {
            let (before, mut end) = (best.schedule.deviations.len(), best.schedule.deviations.len());
            while end > 0 && Instant::now() < deadline {
                let (mut fewer, start) = (best.schedule.clone(), end.saturating_sub(run));
                fewer.deviations.drain(start..end);
                let tried = Replay::run(self.scenario, self.sabotage, fewer);
                if tried.violation.as_ref().is_some_and(|violation| violation.property == self.property)
                    && size(&tried) <= size(&best)
                {
                    best = tried;
                }
                end = start.min(best.schedule.deviations.len());
            }
            if run > 1 || best.schedule.deviations.len() == before {
                run /= 2;
            }
        }
        best.schedule
    }
}
