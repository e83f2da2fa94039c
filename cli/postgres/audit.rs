//! `walbuf audit --postgres`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::json;
use walbuf_model::audit::Necessity;
use walbuf_model::check::{Campaign, Job, Verdict};
use walbuf_model::parallel::map_in_order;
use walbuf_model::postgres::{Barrier, Coverage, Weakening};
use walbuf_model::scenarios::Scenario;

use super::child::{Answer, Outcome};
use super::{Built, limits, paragraph, parse};
use crate::audit::Args;
use crate::output::{self, Output};
use crate::what_if::{self, Candidate, Pairs, Question, Trial, WITNESS_KEYS, Wanted};
use crate::{Status, machines};

/// Each barrier, and the searches that come to it, the shortest first.
type Reached = BTreeMap<Barrier, Vec<Job>>;

/// The audit of one way to weaken a barrier.
struct Finding<'a> {
    barrier: &'a Barrier,
    weakening: Weakening,
    /// If the barrier is needed, the last is the witness.
    searches: Vec<Trial>,
}

impl Finding<'_> {
    fn need(&self) -> Necessity {
        match self.searches.iter().map(|search| search.verdict).max() {
            Some(Verdict::Violated) => Necessity::Needed,
            Some(Verdict::Holds) => Necessity::Unneeded,
            Some(Verdict::Inconclusive) | None => Necessity::Unknown,
        }
    }
}

pub fn run(args: &Args, tree: &Path, out: &mut Output) -> Result<Status> {
    let asked = args.site.iter().map(|text| parse(text)).collect::<Result<Vec<Weakening>>>()?;
    let request = machines::Request::new(args.machines, false, None)?;
    let built = Built::new(&args.postgres, tree, args.jobs.count(), args.property, request)?;
    let campaign = args.campaign();
    out.text(built.heading())?;
    let (reached, coverage) =
        match survey(&built, &Campaign { deep: false, ..campaign }, &args.scenario, args.jobs.count())? {
            Ok(surveyed) => surveyed,
            Err(answer) => {
                out.text("The tree does not pass as it is, so no barrier can be judged:")?;
                out.row(|| answer.row, || answer.trace.map_or(answer.text, |trace| trace.text))?;
                return Ok(answer.outcome.into());
            }
        };
    for weakening in &asked {
        let is_known = reached.keys().any(|barrier| weakening.weakens(barrier));
        ensure!(is_known, "no scenario comes to a barrier that {weakening} weakens; --list names them all");
    }
    if args.list {
        return list(&reached, out);
    }

    let is_asked =
        |barrier: &Barrier| asked.is_empty() || asked.iter().any(|weakening| weakening.weakens(barrier));
    let barriers: Vec<_> = reached.iter().filter(|(barrier, _)| is_asked(barrier)).collect();
    out.text(format_args!("{:22} {:6} {:28} verdict", "site", "kind", "function"))?;
    let bar = output::progress(barriers.len(), "barriers");
    let (mut status, mut weakenings, mut candidates) = (Status::Fine, Vec::new(), Vec::new());
    let audit = |&(barrier, jobs): &(_, &Vec<Job>)| audit(&built, &campaign, barrier, jobs, &asked);
    map_in_order(&barriers, args.jobs.count(), audit, |findings| {
        bar.inc(1);
        if let Some(first) = findings.first() {
            weakenings.push(first.weakening.clone());
            candidates.push(Candidate {
                name: first.weakening.to_string(),
                is_unneeded: first.need() == Necessity::Unneeded,
                scenarios: scenarios_of(&reached[first.barrier]),
            });
        }
        for finding in findings {
            if finding.need() == Necessity::Unknown {
                status = Status::Inconclusive;
            }
            bar.suspend(|| print(&built, &finding, args.is_in_full(), out))?;
        }
        anyhow::Ok(())
    })?;
    drop(bar);
    if args.pairs {
        let search = |Question { sites, job, property, wanted }: Question| {
            let weakened = sites.iter().map(|&index| weakenings[index].clone()).collect_vec();
            built.search_for(property, &campaign, job, &weakened, wanted).into_trial()
        };
        let pairs = Pairs { candidates, property: args.property, search: &search };
        if !matches!(pairs.run(&campaign, args.jobs.count(), out)?, Status::Fine) {
            status = Status::Inconclusive;
        }
    }

    let unreached = coverage.unreached(built.newest_library()?).barriers.join(" ");
    if !unreached.is_empty() {
        let text = paragraph(&format!("Barriers that no scenario has come to: {unreached}"), "", "  ");
        out.text(format_args!("\n{text}"))?;
    }
    out.text("\n\"Unneeded\" holds for that site alone, within the bounds of `walbuf check`.")?;
    args.print_notes(out)?;
    out.text(limits())?;
    Ok(status)
}

/// Checks the tree as it is. Gives the first search that does not hold, if there is one.
fn survey(
    built: &Built,
    campaign: &Campaign,
    scenarios: &[String],
    threads: usize,
) -> Result<Result<(Reached, Coverage), Answer>> {
    let jobs = campaign.jobs(&built.scenarios(scenarios)?);
    let bar = output::progress(jobs.len(), "searches of the tree as it is");
    let mut answers = Vec::new();
    let search = |&job: &Job| (job, built.search(campaign, job, None, &[], Wanted::Witness));
    let ended = map_in_order(&jobs, threads, search, |(job, answer)| {
        bar.inc(1);
        if answer.outcome != Outcome::Holds {
            built.children.end_all();
            return Err(Box::new(answer));
        }
        answers.push((job, answer));
        Ok(())
    });
    if let Err(answer) = ended {
        return Ok(Err(*answer));
    }
    let self_test = built.self_test();
    if self_test.outcome != Outcome::Holds {
        return Ok(Err(self_test));
    }

    // A complete search gives the smaller witness.
    answers
        .sort_by_key(|(job, answer)| (job.method.preemptions().is_none(), answer.row["executions"].as_u64()));
    let (mut reached, mut coverage) = (Reached::new(), Coverage::default());
    for (job, answer) in answers {
        coverage.add(&answer.coverage);
        for barrier in answer.coverage.barriers {
            reached.entry(barrier).or_default().push(job);
        }
    }
    Ok(Ok((reached, coverage)))
}

fn list(reached: &Reached, out: &mut Output) -> Result<Status> {
    for Barrier { file, line, function, kind } in reached.keys() {
        let site = format!("{file}:{line}");
        out.row(
            || json!({ "site": site, "ordering": kind.to_string(), "function": function }),
            || format!("{site:22} {kind:6} {function}"),
        )?;
    }
    Ok(Status::Fine)
}

fn scenarios_of(jobs: &[Job]) -> Vec<&'static Scenario> {
    jobs.iter().map(|job| job.scenario).unique_by(|scenario| scenario.name).collect()
}

/// Drops a barrier. If a full one is needed, it is also weakened to each of its halves.
fn audit<'a>(
    built: &Built,
    campaign: &Campaign,
    barrier: &'a Barrier,
    jobs: &[Job],
    asked: &[Weakening],
) -> Vec<Finding<'a>> {
    let mut findings: Vec<Finding> = Vec::new();
    for weakening in barrier.weakenings() {
        let is_due = match findings.first() {
            _ if !asked.is_empty() => asked.contains(&weakening),
            None => true,
            Some(dropped) => dropped.need() == Necessity::Needed,
        };
        if !is_due {
            continue;
        }
        let search = |job| {
            built.search(campaign, job, None, std::slice::from_ref(&weakening), Wanted::Witness).into_trial()
        };
        // The survey's searches were never deep.
        let jobs = campaign.jobs(&scenarios_of(jobs));
        let mut searches: Vec<Trial> = Vec::new();
        for (index, &job) in jobs.iter().enumerate() {
            let mut trial = search(job);
            if let Some(judgement) = &mut trial.judgement {
                what_if::try_further(judgement, &jobs[index + 1..], search);
            }
            let is_violated = trial.verdict == Verdict::Violated;
            searches.push(trial);
            if is_violated {
                break;
            }
        }
        findings.push(Finding { barrier, weakening, searches });
    }
    findings
}

fn print(built: &Built, finding: &Finding, in_full: bool, out: &mut Output) -> Result<()> {
    let (Finding { barrier, weakening, searches }, need) = (finding, finding.need());
    let text = |search: &Trial, key: &str| search.row[key].as_str().unwrap_or_default().to_owned();
    let executions: u64 = searches.iter().filter_map(|search| search.row["executions"].as_u64()).sum();
    let names = searches.iter().map(|search| {
        format!("{} ({}, {})", text(search, "scenario"), text(search, "engine"), text(search, "bounds"))
    });
    let mut row = json!({
        "site": weakening.to_string(),
        "ordering": barrier.kind.to_string(),
        "function": barrier.function,
        "verdict": need.to_string(),
        "executions": executions,
        "searches": names.collect::<Vec<_>>(),
    });
    let witness = searches.last().and_then(|search| Some((search, search.replay_lines.as_ref()?)));
    let doubt = searches.iter().find(|search| search.row["reason"].is_string());
    let evidence = match (witness, doubt) {
        (Some((search, replay_lines)), _) => {
            for key in WITNESS_KEYS {
                row[key] = search.row[key].clone();
            }
            machines::add_to_row(&mut row, search.judgement.as_ref());
            let on_machines = machines::describe(search.judgement.as_ref(), in_full);
            if in_full {
                format!("\n\n{}\n{on_machines}", text(search, "trace"))
            } else {
                format!(": {} fails\n{replay_lines}{on_machines}", text(search, "property"))
            }
        }
        (None, Some(search)) => {
            row["reason"] = format!("{}: {}", text(search, "scenario"), text(search, "reason")).into();
            format!("\n{}", paragraph(row["reason"].as_str().unwrap_or_default(), "  ", "  "))
        }
        (None, None) => format!(" in {executions} executions"),
    };
    out.row(
        || built.complete(row),
        || format!("{weakening:22} {:6} {:28} {need}{evidence}", barrier.kind, barrier.function),
    )?;
    out.flush()
}
