//! The process that runs one search of a tree. It is given a [`Request`], and prints an [`Answer`].

use std::io::{self, PipeReader, PipeWriter, Read};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use walbuf_model::check::{Campaign, Job, Shard, Verdict};
use walbuf_model::counterexample::Replay;
use walbuf_model::postgres::{Coverage, Library, SELF_TEST_SCENARIO, Subject, Weakening};
use walbuf_model::trace::Trace;

use super::{Built, paragraph, parse, path_of};
use crate::output::{Output, escape};
use crate::{Status, check};

/// The hidden command that a child is started with.
const COMMAND: &str = "search-postgres";

#[derive(Serialize, Deserialize)]
struct Request {
    library: PathBuf,
    scenario: String,
    weakened: Vec<String>,
    /// The options of a replay command that name the tree.
    flags: String,
    task: Task,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Search {
        /// An index into the campaign's methods for the scenario.
        method: usize,
        deep: bool,
        seed: u64,
        executions: Option<u64>,
        budget: Option<Duration>,
        shard: Option<Shard>,
    },
    Replay {
        schedule: String,
        learned: Option<String>,
    },
    SelfTest,
}

/// A verdict on a tree, from best to worst.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    #[default]
    Holds,
    Inconclusive,
    Unsupported,
    Violated,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Holds,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Violated => Self::Violated,
        }
    }
}

impl From<Outcome> for Status {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Holds => Self::Fine,
            Outcome::Inconclusive | Outcome::Unsupported => Self::Inconclusive,
            Outcome::Violated => Self::Violated,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub outcome: Outcome,
    /// The result as a row of JSON, and as text.
    pub row: Value,
    pub text: String,
    pub trace: Option<PrintedTrace>,
    pub coverage: Coverage,
}

#[derive(Serialize, Deserialize)]
pub struct PrintedTrace {
    pub text: String,
    pub html: String,
    pub replay_lines: String,
}

impl Answer {
    /// A search that has no result, for a reason.
    fn failed(scenario: &str, engine: &str, outcome: Outcome, reason: &str) -> Self {
        let row = json!({ "scenario": scenario, "engine": engine, "verdict": outcome, "executions": 0, "reason": reason });
        let verdict = row["verdict"].as_str().unwrap_or_default();
        let text =
            format!("{scenario:26} {engine:14} {:26} {verdict}\n{}", "", paragraph(reason, "  ", "  "));
        Self { outcome, row, text, ..Self::default() }
    }
}

impl Built {
    /// Runs one search in a child.
    pub(super) fn search(
        &self,
        campaign: &Campaign,
        job: Job,
        deadline: Option<Instant>,
        weakened: &[Weakening],
    ) -> Answer {
        let method = campaign.methods(job.scenario).iter().position(|&method| method == job.method);
        let Campaign { deep, seed, executions, shard, .. } = *campaign;
        let budget = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let method = method.expect("the job is the campaign's");
        let task = Task::Search { method, deep, seed, executions, budget, shard };
        self.ask(job.scenario.name, job.method.engine(), weakened, task)
    }

    pub(super) fn replay(
        &self,
        scenario: &str,
        schedule: String,
        learned: Option<String>,
        weakened: &[Weakening],
    ) -> Answer {
        self.ask(scenario, "weak", weakened, Task::Replay { schedule, learned })
    }

    pub(super) fn self_test(&self) -> Answer {
        self.ask("self-test", "weak", &[], Task::SelfTest)
    }

    fn ask(&self, scenario: &str, engine: &str, weakened: &[Weakening], task: Task) -> Answer {
        let request = Request {
            library: path_of(&self.file),
            scenario: scenario.into(),
            weakened: weakened.iter().map(Weakening::to_string).collect(),
            flags: self.flags.clone(),
            task,
        };
        let mut answer = self.children.run(&request).unwrap_or_else(|error| {
            Answer::failed(scenario, engine, Outcome::Inconclusive, &format!("{error:#}"))
        });
        answer.row = self.complete(answer.row);
        answer
    }
}

/// The children of this process. Each ends as soon as a pipe on its standard input is closed, so none
/// outlives its parent or a run that has stopped early.
pub struct Children {
    reader: PipeReader,
    writer: Mutex<Option<PipeWriter>>,
}

impl Children {
    pub fn new() -> Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self { reader, writer: Mutex::new(Some(writer)) })
    }

    /// Ends those that are running, and any that start later.
    pub fn end_all(&self) {
        *self.writer.lock().expect("nothing panics with this lock") = None;
    }

    fn run(&self, request: &Request) -> Result<Answer> {
        // This is still the running program if its file has been replaced.
        let mut child = Command::new("/proc/self/exe");
        child.arg(COMMAND).arg(serde_json::to_string(request)?).stdin(self.reader.try_clone()?);
        let output = child.output().context("cannot start a process for the search")?;
        serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success()).with_context(|| {
        format!(
            "the search's process ended with {} and no result, as it does if the tree's code stores through a \
             wild pointer. {}",
            output.status,
            escape(output.stderr.trim_ascii())
        )
    })
    }
}

/// The child's side.
pub fn run(request: &str, out: &mut Output) -> Result<Status> {
    std::thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(3);
    });
    let request: Request = serde_json::from_str(request)?;
    let library = Library::load(&request.library)?;
    let name = if matches!(request.task, Task::SelfTest) { SELF_TEST_SCENARIO } else { &request.scenario };
    let script = library.script(name).context("no such scenario")?;
    let weakened = request.weakened.iter().map(|text| parse(text)).collect::<Result<Vec<Weakening>>>()?;
    let subject = Subject::start(library, script, weakened.clone());
    let trace_of = |replay: &Replay| trace(replay, &request.flags, &weakened, &subject);

    let mut answer = match request.task {
        Task::Search { method, deep, seed, executions, budget, shard } => {
            let campaign = Campaign { deep, seed, executions, budget, shard, ..Campaign::default() };
            search(&subject, campaign, method, trace_of)
        }
        Task::Replay { ref schedule, ref learned } => {
            let learned = learned.as_deref().map(parse).transpose()?;
            match subject.replay(&parse(schedule)?, learned.as_ref()) {
                Ok(replay) => {
                    let trace = trace_of(&replay);
                    replayed(name, replay, trace)
                }
                Err(what) => Answer::failed(name, "weak", Outcome::Unsupported, &sentence(&what)),
            }
        }
        Task::SelfTest => self_test(&subject),
    };
    answer.coverage = subject.coverage();
    out.text(serde_json::to_string(&answer)?)?;
    Ok(Status::Fine)
}

fn sentence(text: &str) -> String {
    let (first, rest) = text.split_at_checked(1).unwrap_or(("", text));
    format!("{}{rest}.", first.to_uppercase())
}

fn trace(replay: &Replay, flags: &str, weakened: &[Weakening], subject: &Subject) -> Option<Trace> {
    let mut flags = flags.to_owned();
    for weakening in weakened {
        flags += &format!(" --weaken {weakening}");
    }
    if let Some(learned) = subject.learned() {
        flags += &format!(" --learned {learned}");
    }
    let removed: Vec<String> = weakened.iter().map(Weakening::describe).collect();
    Trace::new(replay, (!removed.is_empty()).then(|| removed.join(", and ")), &flags)
}

fn printed(trace: &Trace) -> PrintedTrace {
    PrintedTrace { text: trace.to_string(), html: trace.html(), replay_lines: trace.replay_lines() }
}

fn search(
    subject: &Subject,
    campaign: Campaign,
    method: usize,
    trace_of: impl Fn(&Replay) -> Option<Trace>,
) -> Answer {
    let method = campaign.methods(subject.scenario())[method];
    let deadline = campaign.budget.and_then(|budget| Instant::now().checked_add(budget));
    let (report, replay) = subject.search(campaign, method, deadline);
    if let Some(what) = &report.findings.unsupported {
        return Answer::failed(
            report.job.scenario.name,
            method.engine(),
            Outcome::Unsupported,
            &sentence(what),
        );
    }
    let trace = replay.as_ref().and_then(trace_of);
    let outcome = report.verdict().into();
    let mut row = check::as_json(&report, trace.as_ref());
    row["bounds"] = check::bounds(&report).into();
    Answer {
        outcome,
        row,
        text: check::as_text(&report),
        trace: trace.as_ref().map(printed),
        ..Answer::default()
    }
}

fn replayed(scenario: &str, replay: Replay, trace: Option<Trace>) -> Answer {
    let (verdict, row, text) = check::describe_replay(scenario, &Ok(replay), trace.as_ref());
    Answer { outcome: verdict.into(), row, text, trace: trace.as_ref().map(printed), ..Answer::default() }
}

fn self_test(subject: &Subject) -> Answer {
    match subject.self_test() {
        Ok(passed) => {
            let row = json!({
                "scenario": "self-test",
                "engine": "weak",
                "verdict": Outcome::Holds,
                "executions": passed.executions,
                "message": passed.evidence,
            });
            let text = paragraph(&format!("Self-test passed: {}.", passed.evidence), "", "  ");
            Answer { row, text, ..Answer::default() }
        }
        Err(reason) => Answer::failed("self-test", "weak", Outcome::Inconclusive, &sentence(&reason)),
    }
}
