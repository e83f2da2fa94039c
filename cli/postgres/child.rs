//! The process that runs one search of a tree. It is given a [`Request`], and prints an [`Answer`].

use std::io::{self, PipeReader, PipeWriter, Read};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use walbuf_model::check::{Campaign, Job, Method, Verdict};
use walbuf_model::counterexample::Replay;
use walbuf_model::postgres::{Coverage, Library, SELF_TEST_SCENARIO, Subject, Weakening};
use walbuf_model::property::Property;
use walbuf_model::trace::{self, Trace};

use super::{Built, paragraph, parse};
use crate::output::{Output, escape};
use crate::what_if::{Trial, Wanted};
use crate::{Status, broken, check, machines, rows};

/// The hidden command that a child is started with.
const COMMAND: &str = "search-postgres";

#[derive(Serialize, Deserialize)]
struct Request {
    library: PathBuf,
    scenario: String,
    weakened: Vec<String>,
    /// The options of a replay command that name the tree.
    flags: String,
    /// The tree and its compiler, as a trace names them.
    build: String,
    property: Option<String>,
    machines: machines::Request,
    task: Task,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Search { campaign: Campaign, method: Method, shrinks: bool },
    Replay { schedule: String, learned: Option<String> },
    SelfTest,
}

impl Task {
    fn search(campaign: &Campaign, job: Job, deadline: Option<Instant>, wanted: Wanted) -> Self {
        let budget = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let campaign = Campaign { budget, ..*campaign };
        Self::Search { campaign, method: job.method, shrinks: wanted == Wanted::Witness }
    }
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
    undefined: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PrintedTrace {
    pub text: String,
    pub html: String,
    pub replay_lines: String,
    pub machines: machines::Answer,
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

    /// The same as an audit takes it.
    pub fn into_trial(self) -> Trial {
        let verdict = match self.outcome {
            Outcome::Holds => Verdict::Holds,
            Outcome::Inconclusive | Outcome::Unsupported => Verdict::Inconclusive,
            Outcome::Violated => Verdict::Violated,
        };
        let (replay_lines, judgement) =
            self.trace.map(|trace| (trace.replay_lines, trace.machines.judgement)).unzip();
        Trial { verdict, row: self.row, replay_lines, judgement: judgement.flatten() }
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
        wanted: Wanted,
    ) -> Answer {
        let task = Task::search(campaign, job, deadline, wanted);
        self.ask(job.scenario.name, job.method.engine(), weakened, self.property, task)
    }

    /// The same with no deadline, and with `property` in place of the value of `--property`.
    pub(super) fn search_for(
        &self,
        property: Option<Property>,
        campaign: &Campaign,
        job: Job,
        weakened: &[Weakening],
        wanted: Wanted,
    ) -> Answer {
        self.ask(
            job.scenario.name,
            job.method.engine(),
            weakened,
            property,
            Task::search(campaign, job, None, wanted),
        )
    }

    pub(super) fn replay(
        &self,
        scenario: &str,
        schedule: String,
        learned: Option<String>,
        weakened: &[Weakening],
    ) -> Answer {
        self.ask(scenario, "weak", weakened, self.property, Task::Replay { schedule, learned })
    }

    pub(super) fn self_test(&self) -> Answer {
        self.ask("self-test", "weak", &[], None, Task::SelfTest)
    }

    fn ask(
        &self,
        scenario: &str,
        engine: &str,
        weakened: &[Weakening],
        property: Option<Property>,
        task: Task,
    ) -> Answer {
        let mut request = Request {
            library: PathBuf::new(),
            scenario: scenario.into(),
            weakened: weakened.iter().map(Weakening::to_string).collect(),
            flags: self.flags.clone(),
            build: self.describe(),
            property: property.map(|property| property.to_string()),
            machines: self.machines.clone(),
            task,
        };
        let mut run = || loop {
            let linked = self.newest();
            request.library = linked.path();
            let answer = self.children.run(&request)?;
            let Some(name) = answer.undefined.as_ref().filter(|_| answer.outcome == Outcome::Unsupported)
            else {
                if answer.outcome != Outcome::Unsupported {
                    self.build.remember(&linked)?;
                }
                return anyhow::Ok(answer);
            };
            if let Some(why) = self.add_definition(&linked, name)? {
                let place = answer.row["reason"].as_str().unwrap_or_default().trim_end_matches('.');
                let reason =
                    format!("{place}, {why}. Define it in a C file, and pass that as --harness FILE.");
                return Ok(Answer::failed(scenario, engine, Outcome::Unsupported, &reason));
            }
        };
        let mut answer = run().unwrap_or_else(|error| {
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
    let property = request.property.as_deref().map(str::parse).transpose()?;
    let subject = Subject::start(library, script, weakened.clone(), property);
    let child = Child { request: &request, subject, weakened };

    let mut answer = match request.task {
        Task::Search { campaign, method, shrinks } => child.search(campaign, method, shrinks),
        Task::Replay { ref schedule, ref learned } => {
            let learned = learned.as_deref().map(parse).transpose()?;
            match child.subject.replay(&parse(schedule)?, learned.as_ref()) {
                Ok(replay) => child.replayed(replay),
                Err(what) => Answer::failed(name, "weak", Outcome::Unsupported, &sentence(&what)),
            }
        }
        Task::SelfTest => self_test(&child.subject),
    };
    answer.undefined = child.subject.undefined().map(String::from);
    answer.coverage = child.subject.coverage();
    out.text(serde_json::to_string(&answer)?)?;
    Ok(Status::Fine)
}

fn sentence(text: &str) -> String {
    let (first, rest) = text.split_at_checked(1).unwrap_or(("", text));
    format!("{}{rest}.", first.to_uppercase())
}

/// A child, once its scenario is set up.
struct Child<'a> {
    request: &'a Request,
    subject: Subject,
    weakened: Vec<Weakening>,
}

impl Child<'_> {
    /// The options of a replay command, with all that has been learned so far.
    fn flags(&self) -> String {
        let mut flags = self.request.flags.clone();
        for weakening in &self.weakened {
            flags += &format!(" --weaken {weakening}");
        }
        if let Some(property) = &self.request.property {
            flags += &format!(" --property {property}");
        }
        if let Some(learned) = self.subject.learned() {
            flags += &format!(" --learned {learned}");
        }
        flags
    }

    /// Describes a failing execution, in `row` too. The other counterexamples are those of `method`.
    fn explain(
        &self,
        replay: &Replay,
        campaign: &Campaign,
        method: Method,
        row: &mut Value,
    ) -> Option<PrintedTrace> {
        let removed: Vec<String> = self.weakened.iter().map(Weakening::describe).collect();
        let trace = Trace::new(replay, (!removed.is_empty()).then(|| removed.join(", and ")), &self.flags())?
            .of_build(format!("{}, with {}", self.request.build, broken::build()));
        let machines = self.request.machines.answer(
            replay,
            |deadline| self.subject.others(campaign, method, deadline),
            |schedule| trace::replay_command(replay.scenario.name, &self.flags(), schedule),
        );
        rows::add_trace(row, &trace);
        machines::add_to_row(row, machines.judgement.as_ref());
        Some(PrintedTrace {
            text: trace.to_string(),
            html: trace.html(),
            replay_lines: trace.replay_lines(),
            machines,
        })
    }

    fn search(&self, campaign: Campaign, method: Method, shrinks: bool) -> Answer {
        let deadline = campaign.budget.and_then(|budget| Instant::now().checked_add(budget));
        let (report, replay) = self.subject.search(campaign, method, deadline, shrinks);
        if let Some(what) = &report.findings.unsupported {
            return Answer::failed(
                report.job.scenario.name,
                method.engine(),
                Outcome::Unsupported,
                &sentence(what),
            );
        }
        let mut row = rows::as_json(&report, None);
        row["bounds"] = rows::bounds(&report).into();
        // Sampling that is to fill its time has no end.
        let whole = machines::whole_search(&campaign, report.job.scenario).method;
        let method = if campaign.budget.is_some() { whole } else { method };
        let trace = replay.and_then(|replay| self.explain(&replay, &campaign, method, &mut row));
        Answer {
            outcome: report.verdict().into(),
            row,
            text: rows::as_text(&report),
            trace,
            ..Answer::default()
        }
    }

    fn replayed(&self, replay: Replay) -> Answer {
        let (verdict, mut row, text) = check::describe_replay(replay.scenario.name, &Ok(replay.clone()));
        let campaign = Campaign::default();
        let method = machines::whole_search(&campaign, replay.scenario).method;
        let trace = self.explain(&replay, &campaign, method, &mut row);
        Answer { outcome: verdict.into(), row, text, trace, ..Answer::default() }
    }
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
