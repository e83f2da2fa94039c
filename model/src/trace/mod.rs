//! Counterexamples for people: an execution in WAL terms, as text or as a page.

mod html;
mod page_run;
mod ring;
mod steps;
mod text;
mod wording;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::text::wrap;
pub(crate) use self::text::{continued, paragraph};
pub(crate) use self::wording::{counted, fence, qualifier};
use crate::counterexample::{Replay, SequentialSearch};
use crate::engine::weak::{Operation, Recording, Schedule};

/// A counterexample, ready to print.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    /// The property that fails.
    pub property: String,
    statement: String,
    /// What was checked, and by which build.
    build: Option<String>,
    scenario: String,
    about: String,
    /// What was switched off, if anything.
    removed: Option<String>,
    /// What the tiny pages are, if there is a ring.
    gloss: Option<String>,
    /// The ring before the threads start.
    opening: String,
    threads: Vec<String>,
    start: ring::RingState,
    steps: Vec<steps::Step>,
    /// What goes wrong at the last step.
    pub failure: String,
    /// Whether it needs weak memory, and how small it is.
    memory: String,
    /// The command that replays it.
    pub command: String,
}

impl Trace {
    /// Describes `replay`, if it has a violation. `removed` says what was switched off, and `flags`
    /// are the options of `walbuf check` that do so.
    pub fn new(replay: &Replay, removed: Option<String>, flags: &str) -> Option<Self> {
        let violation = replay.violation.as_ref()?;
        let list = steps::StepList::new(&replay.recording);
        Some(Self {
            property: violation.property.to_string(),
            statement: violation.property.statement().into(),
            scenario: replay.scenario.name.into(),
            about: replay.scenario.about.into(),
            build: None,
            removed,
            gloss: list.start.gloss(),
            opening: list.start.describe(),
            threads: list.threads.into_iter().map(String::from).collect(),
            start: list.start,
            steps: list.steps,
            failure: violation.message.clone(),
            memory: format!("{} This execution has {}.", memory_needed(replay), size(&replay.recording)),
            command: replay_command(replay.scenario.name, flags, &replay.schedule),
        })
    }

    /// Marks the steps at these places, such as `xlog.c:1835`, as a patch's own.
    pub fn mark_patch(&mut self, places: &BTreeSet<String>) {
        for step in &mut self.steps {
            step.is_in_patch = step.source.as_ref().is_some_and(|source| places.contains(source));
            step.is_notable |= step.is_in_patch;
        }
    }

    /// Adds a sentence on why it can happen.
    pub fn add_remark(&mut self, remark: &str) {
        self.memory = format!("{} {remark}", self.memory);
    }

    /// Says what was checked, and by which build.
    pub fn of_build(self, build: String) -> Self {
        Self { build: Some(build), ..self }
    }
}

/// The command that runs one execution. `flags` are as for [`Trace::new`].
pub fn replay_command(scenario: &str, flags: &str, schedule: &Schedule) -> String {
    format!("walbuf check --scenario {scenario}{flags} --replay {schedule}")
}

/// Whether the failure needs weak memory. It says of other executions only what a search has shown.
fn memory_needed(replay: &Replay) -> &'static str {
    let is_race_alone = replay.recording.stale_reads == 0;
    match replay.sequential {
        _ if replay.recording.has_tear => {
            "It needs a 32-bit platform, where a plain access of 8 bytes is made in two parts."
        }
        _ if !replay.needs_weak_memory() => {
            "It also happens under sequential consistency, so on any hardware."
        }
        SequentialSearch::Holds if is_race_alone => {
            "It needs weak memory: a happens-before edge is missing, and no sequentially consistent execution that was searched fails."
        }
        SequentialSearch::Holds => {
            "It needs weak memory: no sequentially consistent execution that was searched fails."
        }
        SequentialSearch::SamplePasses => {
            "These steps rely on weak memory, but the failure may not need it: sequentially consistent executions were only sampled."
        }
        SequentialSearch::SameStepsFail => {
            "It needs no weak memory: the same steps, in another order, have no stale read."
        }
        SequentialSearch::Fails => {
            "These steps rely on weak memory, but a sequentially consistent execution fails too."
        }
        SequentialSearch::NotRun => {
            "These steps rely on weak memory. Sequentially consistent executions were not searched."
        }
    }
}

fn size(recording: &Recording) -> String {
    let count = |count: u32, noun| counted(count.into(), noun);
    let is_overtaken =
        |operation: &&Operation| matches!(operation, Operation::Store { overtaken_by: Some(_), .. });
    let overtaken = recording.events.iter().map(|event| &event.operation).filter(is_overtaken).count() as u32;
    let preemptions = count(recording.preemptions, "preemption");
    let stale_reads = count(recording.stale_reads.saturating_sub(overtaken), "stale read");
    match overtaken {
        0 => format!("{preemptions} and {stale_reads}"),
        _ => format!("{preemptions}, {stale_reads} and {}", count(overtaken, "overtaken store")),
    }
}
