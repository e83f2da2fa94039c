//! `walbuf check --postgres`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::json;
use walbuf_model::check::{Campaign, Job, share_of_time};
use walbuf_model::parallel::map_in_order;
use walbuf_model::postgres::{Coverage, Steps, Unreached, Weakening};
use walbuf_model::scenarios::Scenario;

use super::child::{Answer, Outcome, PrintedTrace};
use super::{Built, limits, paragraph, parse};
use crate::check::{self, Args};
use crate::output::{self, Output, warn};
use crate::what_if::Wanted;
use crate::{Status, machines};

pub fn run(args: &Args, tree: &Path, out: &mut Output) -> Result<Status> {
    let weakened = args.weaken.iter().map(|text| parse(text)).collect::<Result<Vec<Weakening>>>()?;
    let learned = args.learned.as_deref().map(parse::<Steps>).transpose()?;
    let built = Built::new(&args.postgres, tree, args.jobs.count(), args.property, args.request()?)?;
    let scenarios = built.scenarios(&args.scenario)?;
    if args.list {
        return check::list_scenarios(&scenarios, out);
    }
    out.text(built.heading())?;
    let (outcome, trace) = match &args.replay {
        Some(schedule) => {
            let learned = learned.map(|steps| steps.to_string());
            let answer = built.replay(scenarios[0].name, schedule.to_string(), learned, &weakened);
            out.row(|| answer.row, || format!("{}{}\n", answer.text, limits()))?;
            (answer.outcome, answer.trace)
        }
        None => search(args, &built, &scenarios, &weakened, out)?,
    };
    if let Some(trace) = &trace {
        out.text(&trace.text)?;
    }
    check::write_page(args.html.as_deref(), trace.as_ref().map(|trace| trace.html.clone()))?;
    machines::finish(trace.as_ref().map(|trace| &trace.machines), args.litmus.as_deref(), out)?;
    Ok(outcome.into())
}

/// What the searches have come to so far.
#[derive(Default)]
struct Total {
    worst: Outcome,
    first_trace: Option<PrintedTrace>,
    coverage: Coverage,
}

impl Total {
    fn add(&mut self, answer: Answer, out: &mut Output) -> Result<()> {
        out.row(|| answer.row, || answer.text)?;
        self.worst = self.worst.max(answer.outcome);
        self.coverage.add(&answer.coverage);
        if self.first_trace.is_none() {
            self.first_trace = answer.trace;
        }
        out.flush()
    }
}

fn search(
    args: &Args,
    built: &Built,
    scenarios: &[&'static Scenario],
    weakened: &[Weakening],
    out: &mut Output,
) -> Result<(Outcome, Option<PrintedTrace>)> {
    let campaign = args.campaign();
    let jobs = campaign.jobs(scenarios);
    if jobs.is_empty() {
        warn("this shard has no search, so nothing was checked; use fewer shards");
        return Ok((Outcome::Inconclusive, None));
    }
    check::print_columns(out)?;
    let mut total = run_all(built, &campaign, &jobs, args.jobs.count(), weakened, out)?;

    if total.worst == Outcome::Holds {
        require_weakened_barriers(weakened, &total.coverage, built)?;
        let unreached = total.coverage.unreached(built.newest_library()?);
        let mut answer = built.self_test();
        answer.row["unreached"] = json!(unreached);
        out.text(describe(&unreached))?;
        total.add(answer, out)?;
    }
    out.text(paragraph(
        &format!("Also compiled, as the scenarios came to them: {}", built.newest().added.iter().format(" ")),
        "",
        "  ",
    ))?;
    out.text(limits())?;
    out.text(match total.worst {
        Outcome::Holds if campaign.shard.is_some_and(|shard| shard.count > 1) => {
            "\nNo violation in this shard's searches. The other shards have the rest."
        }
        Outcome::Holds => "\nNo violation: checked completely within each search's bounds, or sampled.",
        Outcome::Inconclusive => "\nNo violation was found, but not every search came to a conclusion.",
        Outcome::Unsupported => "\nNo verdict: the tree does something that the harness cannot model.",
        Outcome::Violated => "",
    })?;
    check::print_property(args.property.filter(|_| total.worst <= Outcome::Inconclusive), out)?;
    Ok((total.worst, total.first_trace))
}

/// Runs and prints the searches, up to the first that is violated or unsupported.
fn run_all(
    built: &Built,
    campaign: &Campaign,
    jobs: &[Job],
    threads: usize,
    weakened: &[Weakening],
    out: &mut Output,
) -> Result<Total> {
    let bar = output::progress(jobs.len(), "searches");
    let mut total = Total::default();
    let mut run = |jobs: &[Job], deadline: &(dyn Fn() -> Option<Instant> + Sync)| {
        let search = |&job: &Job| built.search(campaign, job, deadline(), weakened, Wanted::Witness);
        map_in_order(jobs, threads, search, |answer| {
            if total.worst >= Outcome::Unsupported && !campaign.keep_going {
                return Ok(());
            }
            if answer.outcome >= Outcome::Unsupported && !campaign.keep_going {
                built.children.end_all();
            }
            bar.inc(1);
            bar.suspend(|| total.add(answer, out))
        })
    };
    match campaign.budget.and_then(|budget| Instant::now().checked_add(budget)) {
        None => run(jobs, &|| None)?,
        Some(deadline) => {
            let (complete, sampled): (Vec<Job>, Vec<Job>) =
                jobs.iter().partition(|job| job.method.preemptions().is_some());
            run(&complete, &|| Some(deadline))?;
            let share = share_of_time(deadline, sampled.len(), threads);
            run(&sampled, &|| Some(Instant::now() + share))?;
        }
    }
    Ok(total)
}

/// A pass must not seem to say that a barrier can go, when nothing was weakened.
fn require_weakened_barriers(weakened: &[Weakening], coverage: &Coverage, built: &Built) -> Result<()> {
    for weakening in weakened {
        if !coverage.barriers.iter().any(|barrier| weakening.weakens(barrier)) {
            bail!(
                "these searches came to no barrier that {weakening} weakens. A barrier in a macro is at the line \
                 that uses the macro; `walbuf audit{} --list` names them all",
                built.flags
            );
        }
    }
    Ok(())
}

fn describe(unreached: &Unreached) -> String {
    let mut text = String::from("\nFunctions that no scenario has run. A change to these is not checked:\n");
    for (file, functions) in &unreached.functions {
        text += &paragraph(&format!("{file}: {}", functions.iter().format(" ")), "  ", "    ");
        text.push('\n');
    }
    text += "Lines that begin a branch which no scenario has taken, in the other functions:\n";
    for (file, lines) in &unreached.lines {
        text += &paragraph(&format!("{file}: {}", lines.iter().format(" ")), "  ", "    ");
        text.push('\n');
    }
    let barriers = if unreached.barriers.is_empty() { "none".into() } else { unreached.barriers.join(" ") };
    text + &paragraph(&format!("Barriers that no scenario has come to: {barriers}"), "", "  ") + "\n"
}
