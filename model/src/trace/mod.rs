//! Counterexamples for people: an execution in WAL terms, as text or as a page.

mod html;
mod page_run;
mod ring;
mod steps;
mod text;
mod wording;

use serde::Serialize;

use crate::counterexample::{Replay, SequentialSearch};
use crate::engine::weak::{Operation, Recording};

/// A counterexample, ready to print.
#[derive(Debug, Serialize)]
pub struct Trace {
    /// The property that fails.
    pub property: String,
    statement: &'static str,
    scenario: &'static str,
    about: &'static str,
    /// What was switched off, if anything.
    removed: Option<String>,
    /// The ring before the threads start.
    opening: String,
    threads: Vec<&'static str>,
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
            statement: violation.property.statement(),
            scenario: replay.scenario.name,
            about: replay.scenario.about,
            removed,
            opening: list.start.describe(),
            threads: list.threads,
            start: list.start,
            steps: list.steps,
            failure: violation.message.clone(),
            memory: format!("{} This execution has {}.", memory_needed(replay), size(&replay.recording)),
            command: format!(
                "walbuf check --scenario {}{flags} --replay {}",
                replay.scenario.name, replay.schedule
            ),
        })
    }
}

/// Whether the failure needs weak memory. It says of other executions only what a search has shown.
fn memory_needed(replay: &Replay) -> &'static str {
    let is_race_alone = replay.recording.stale_reads == 0;
    match replay.sequential {
        _ if !replay.needs_weak_memory() => {
            "It also happens under sequential consistency, so on any hardware."
        }
        SequentialSearch::Holds if is_race_alone => {
            "It needs weak memory: a happens-before edge is missing, and no sequentially consistent execution that was searched fails."
        }
        SequentialSearch::Holds => {
            "It needs weak memory: no sequentially consistent execution that was searched fails."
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
    let count =
        |count: u32, noun: &str| if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") };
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
