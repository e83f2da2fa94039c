//! `walbuf audit --postgres`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use walbuf_model::audit::Necessity;
use walbuf_model::check::{Campaign, Job};
use walbuf_model::parallel::map_in_order;
use walbuf_model::postgres::{Barrier, Coverage, Weakening};

use super::child::{Answer, Outcome};
use super::{Built, limits, paragraph, parse};
use crate::Status;
use crate::audit::Args;
use crate::output::{self, Output};

/// Each barrier, and the searches that come to it, the shortest first.
type Reached = BTreeMap<Barrier, Vec<Job>>;

/// The audit of one way to weaken a barrier.
struct Finding<'a> {
    barrier: &'a Barrier,
    weakening: Weakening,
    /// If the barrier is needed, the last is the witness.
    searches: Vec<Answer>,
}

impl Finding<'_> {
    fn need(&self) -> Necessity {
        match self.searches.iter().map(|search| search.outcome).max() {
            Some(Outcome::Violated) => Necessity::Needed,
            Some(Outcome::Holds) => Necessity::Unneeded,
            Some(Outcome::Inconclusive | Outcome::Unsupported) | None => Necessity::Unknown,
        }
    }
}

pub fn run(args: &Args, tree: &Path, out: &mut Output) -> Result<Status> {
    let asked = args.site.iter().map(|text| parse(text)).collect::<Result<Vec<Weakening>>>()?;
    let built = Built::new(&args.postgres, tree, args.jobs.count())?;
    let campaign = Campaign { deep: args.deep, ..Campaign::default() };
    out.text(built.heading())?;
    let (reached, coverage) = match survey(&built, args.jobs.count())? {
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
    let mut status = Status::Fine;
    let audit = |&(barrier, jobs): &(_, &Vec<Job>)| audit(&built, &campaign, barrier, jobs, &asked);
    map_in_order(&barriers, args.jobs.count(), audit, |findings| {
        bar.inc(1);
        for finding in findings {
            if finding.need() == Necessity::Unknown {
                status = Status::Inconclusive;
            }
            bar.suspend(|| print(&built, &finding, !asked.is_empty(), out))?;
        }
        anyhow::Ok(())
    })?;
    drop(bar);

    let unreached = coverage.unreached(built.library).barriers.join(" ");
    if !unreached.is_empty() {
        out.text(paragraph(&format!("\nBarriers that no scenario has come to: {unreached}"), "", "  "))?;
    }
    out.text("\n\"Unneeded\" holds for that site alone, within the bounds of `walbuf check`.")?;
    out.text(limits())?;
    Ok(status)
}

/// Checks the tree as it is. Gives the first search that does not hold, if there is one.
fn survey(built: &Built, threads: usize) -> Result<Result<(Reached, Coverage), Answer>> {
    let campaign = Campaign::default();
    let jobs = campaign.jobs(&built.scenarios(&[])?);
    let bar = output::progress(jobs.len(), "searches of the tree as it is");
    let mut answers = Vec::new();
    let search = |&job: &Job| (job, built.search(&campaign, job, None, &[]));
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
        let mut searches: Vec<Answer> = Vec::new();
        // The survey's searches were never deep.
        let scenarios: Vec<_> =
            itertools::Itertools::unique_by(jobs.iter().map(|job| job.scenario), |scenario| scenario.name)
                .collect();
        for job in campaign.jobs(&scenarios) {
            searches.push(built.search(campaign, job, None, std::slice::from_ref(&weakening)));
            if searches.last().is_some_and(|search| search.outcome == Outcome::Violated) {
                break;
            }
        }
        findings.push(Finding { barrier, weakening, searches });
    }
    findings
}

fn print(built: &Built, finding: &Finding, in_full: bool, out: &mut Output) -> Result<()> {
    let (Finding { barrier, weakening, searches }, need) = (finding, finding.need());
    let text = |search: &Answer, key: &str| search.row[key].as_str().unwrap_or_default().to_owned();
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
    let witness = searches.last().and_then(|search| Some((search, search.trace.as_ref()?)));
    let doubt = searches.iter().find(|search| search.row["reason"].is_string());
    let evidence = match (witness, doubt) {
        (Some((search, trace)), _) => {
            for key in ["property", "message", "replay", "trace"] {
                row[key] = search.row[key].clone();
            }
            if in_full {
                format!("\n\n{}\n", trace.text)
            } else {
                format!(": {} fails\n{}", text(search, "property"), trace.replay_lines)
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
