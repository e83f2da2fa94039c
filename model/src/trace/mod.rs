//! Counterexamples for people: an execution in WAL terms, as text or as a page.

mod html;
mod ring;
mod steps;
mod text;
mod wording;

use serde::Serialize;

use crate::counterexample::Replay;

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
        let (violation, recording) = (replay.violation.as_ref()?, &replay.recording);
        let plural = |count: u32, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let size = format!(
            "{} and {}",
            plural(recording.preemptions, "preemption"),
            plural(recording.stale_reads, "stale read")
        );
        let kind = match (replay.needs_weak_memory(), recording.stale_reads) {
            (false, _) => "It also happens under sequential consistency, so on any hardware.",
            (true, 0) => {
                "It needs weak memory: a happens-before edge is missing, and no sequentially consistent execution that was searched fails."
            }
            (true, _) => {
                "It needs weak memory: no sequentially consistent execution that was searched fails."
            }
        };
        let list = steps::StepList::new(recording);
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
            memory: format!("{kind} This execution has {size}."),
            command: format!(
                "walbuf check --scenario {}{flags} --replay {}",
                replay.scenario.name, replay.schedule
            ),
        })
    }
}
