//! `--machines` and `--litmus`, for either subject.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use walbuf_model::check::{Campaign, Job};
use walbuf_model::counterexample::Replay;
use walbuf_model::engine::weak::Schedule;
use walbuf_model::machines::{Herd, Judgement, Litmus, LitmusFile, Others, Possibility};
use walbuf_model::scenarios::Scenario;

use crate::output::{Output, warn};

/// How long the other counterexamples of a scenario may take, unless `--time` is given.
const BUDGET: Duration = Duration::from_secs(300);

/// What the footer of an audit says of the machines.
pub const AUDIT_NOTE: &str = "\nherd7 has judged each counterexample of the witness's scenario, and those of\n\
    later scenarios with at most 1 preemption. A compiler can still reorder what a\n\
    processor would not, so the source needs what C11 needs.";

/// What is wanted beside a trace. By default, nothing is.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Request {
    herd: Option<Herd>,
    wants_files: bool,
    budget: Option<Duration>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub judgement: Option<Judgement>,
    files: Vec<LitmusFile>,
    /// Whether the failure needs no weak memory.
    is_sequential: bool,
}

impl Request {
    /// It fails if herd7 is wanted and missing, so that no search runs in vain.
    pub fn new(wants_verdicts: bool, wants_files: bool, budget: Option<Duration>) -> Result<Self> {
        let herd = wants_verdicts.then(Herd::find).transpose().map_err(Error::msg)?;
        Ok(Self { herd, wants_files, budget })
    }

    /// `search` and `command` are as for [`Judgement::new`].
    pub fn answer(
        &self,
        replay: &Replay,
        search: impl FnOnce(Instant) -> Others,
        command: impl Fn(&Schedule) -> String,
    ) -> Answer {
        let is_sequential = replay.fails_on_any_machine();
        let Some(herd) = &self.herd else {
            let test = self.wants_files.then(|| Litmus::of(replay)).flatten();
            let files = test.map(|test| test.files(replay.scenario.name)).unwrap_or_default();
            return Answer { judgement: None, files, is_sequential };
        };
        let now = Instant::now();
        let deadline = self.budget.and_then(|budget| now.checked_add(budget)).unwrap_or(now + BUDGET);
        let mut judgement = Judgement::new(herd, replay, || search(deadline), command, deadline);
        let files = std::mem::take(&mut judgement.files);
        Answer { judgement: Some(judgement), files, is_sequential }
    }
}

/// The search whose counterexamples are tried, for a violation in `scenario`.
pub fn whole_search(campaign: &Campaign, scenario: &'static Scenario) -> Job {
    Job { scenario, method: Campaign { budget: None, ..*campaign }.methods(scenario)[0] }
}

pub fn add_to_row(row: &mut Value, judgement: Option<&Judgement>) {
    if let Some(judgement) = judgement {
        row["machines"] = json!(judgement.verdicts());
        row["machines_report"] = judgement.text.as_str().into();
    }
}

/// An audit's line on the machines, or all that is known of them.
pub fn describe(judgement: Option<&Judgement>, in_full: bool) -> String {
    let Some(judgement) = judgement else { return String::new() };
    if in_full {
        return format!("\n{}\n", judgement.text);
    }
    let group = |possibility: Possibility| {
        let machines = judgement.machines.iter().filter(|(_, finding)| finding.possibility == possibility);
        let titles = machines.map(|(machine, _)| machine.title()).join(", ");
        (!titles.is_empty()).then(|| format!("{possibility}: {titles}"))
    };
    let groups =
        [Possibility::Allowed, Possibility::Unknown, Possibility::Forbidden].into_iter().filter_map(group);
    format!("\n  {}", groups.format("; "))
}

/// Prints the verdicts after a trace, and writes the tests if `--litmus` has named a folder. There is no
/// `answer` without a counterexample.
pub fn finish(answer: Option<&Answer>, folder: Option<&Path>, out: &mut Output) -> Result<()> {
    if let Some(judgement) = answer.and_then(|answer| answer.judgement.as_ref()) {
        out.text(format_args!("\n{}", judgement.text))?;
    }
    let Some(folder) = folder else { return Ok(()) };
    let reason = match answer {
        None => "there is no counterexample",
        Some(answer) if answer.is_sequential => "the failure needs no weak memory",
        Some(answer) if answer.files.is_empty() => {
            "no litmus test of a size that herd7 can take shows the failure"
        }
        Some(answer) => return write(&answer.files, folder, out),
    };
    warn(format_args!("{reason}, so nothing was written to {}", folder.display()));
    Ok(())
}

fn write(files: &[LitmusFile], folder: &Path, out: &mut Output) -> Result<()> {
    for LitmusFile { path, text } in files {
        let path = folder.join(path);
        let written = std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    out.text(format_args!("\nWrote {} litmus tests to {}.", files.len(), folder.display()))
}
