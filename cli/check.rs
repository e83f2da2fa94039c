//! `walbuf check` and `walbuf bugs`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::json;
use walbuf_model::bugs::{self, Bug};
use walbuf_model::check::{Campaign, Shard, Verdict};
use walbuf_model::checker::{Checker, Summary, Weakening};
use walbuf_model::engine::weak::Schedule;
use walbuf_model::machines::{Herd, MachineOptions};
use walbuf_model::scenarios::Scenario;

use crate::Status;
use crate::output::{self, Output, warn};
use crate::print::{self, counterexample, tree};
use crate::subject::Searching;

/// Model-check the code that ships, or the C of a PostgreSQL tree
///
/// Small scenarios are searched completely by a weak-memory engine, some of them within a preemption
/// bound, and again by loom. Large ones are sampled. A violation is shrunk and printed step by step.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  walbuf check\n  walbuf check --postgres ~/src/postgres\n  \
                        walbuf check --break no-recheck-fence --html trace.html\n  \
                        walbuf check --weaken insert-fence --machines\n  \
                        walbuf check --deep --time 30m --seed 7 --shard 2/8")]
pub struct Args {
    #[command(flatten)]
    searching: Searching,
    /// Switch a safeguard off, and run the scenario that shows its bug (see `walbuf bugs`)
    #[arg(long = "break", value_name = "NAME", value_parser = parse_bug, conflicts_with = "tree")]
    bug: Option<&'static Bug>,
    /// Take the ordering from a site such as recheck-fence or xlog.c:1835 (see `walbuf audit`), or leave it
    /// a `read` or `write` barrier; may be repeated
    #[arg(long, value_name = "SITE[=ORDERING]", conflicts_with = "bug")]
    weaken: Vec<Weakening>,
    /// Write the counterexample, if it needs weak memory, as litmus tests for C11 and those machines
    #[arg(long, value_name = "DIR")]
    litmus: Option<PathBuf>,
    /// Run every order of the threads, even those that lead to a state that has been searched. This finds the
    /// same, but slowly, so a scenario that has no preemption bound gets one of 2
    #[arg(long)]
    no_reduction: bool,
    /// Run every search, and do not stop at the first violation
    #[arg(long)]
    keep_going: bool,
    /// After a pass, list the functions, branches and barriers of the tree that have not run
    #[arg(long, requires = "tree")]
    unreached: bool,
    /// List the scenarios, and run nothing
    #[arg(long)]
    list: bool,
    /// Write the counterexample, if there is one, as a page to step through
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Run the one execution that a counterexample names
    #[arg(long, value_name = "SCHEDULE", requires = "scenario")]
    replay: Option<Schedule>,
    /// What a replay of a tree must know beside its schedule, as a counterexample names it
    #[arg(long, value_name = "CELLS", requires_all = ["tree", "replay"])]
    learned: Option<String>,
    /// Seed the sampled searches
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Run this many executions in each sampled search
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    executions: Option<u64>,
    /// A time budget, such as 90s or 2h. Sampling uses what complete searches leave of it
    #[arg(long, visible_alias = "budget", value_name = "TIME", value_parser = parse_time)]
    time: Option<Duration>,
    /// Take the Kth of N shares of the complete searches, and sample with a seed of that share's own
    #[arg(long, value_name = "K/N", value_parser = parse_shard)]
    shard: Option<Shard>,
}

pub fn parse_bug(name: &str) -> Result<&'static Bug, &'static str> {
    bugs::find(name).ok_or(match name {
        "flush-to-start-lsn" => "the types rule this bug out: a flush to a record's start does not compile",
        _ => "no such bug; `walbuf bugs` names them",
    })
}

fn parse_time(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    const HELP: &str = "a shard is K/N with K from 1 to N, such as 2/8";
    let (number, count) = text.split_once('/').ok_or(HELP)?;
    match (number.parse::<usize>(), count.parse()) {
        (Ok(number), Ok(count)) if (1..=count).contains(&number) => Ok(Shard { index: number - 1, count }),
        _ => Err(HELP),
    }
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let weakened = args.searching.accept(&args.weaken)?;
    for (first, second) in weakened.iter().tuple_combinations() {
        ensure!(first.site != second.site || first == second, "--weaken gives {} two orderings", first.site);
    }
    let asked = args.searching.machine_options()?;
    let herd = asked.herd.or_else(|| Herd::find().ok());
    let machines = MachineOptions { herd, wants_files: args.litmus.is_some(), time: args.time, ..asked };
    let campaign = Campaign {
        is_unreduced: args.no_reduction,
        seed: args.seed,
        executions: args.executions,
        budget: args.time,
        shard: args.shard,
        keep_going: args.keep_going,
        ..args.searching.depth.campaign()
    };
    let subject = args.searching.subject(args.bug)?;
    let allows_findings = args.searching.scenario.is_empty();
    let checker = Checker { allows_findings, ..args.searching.checker(&*subject, campaign, machines)? };
    let mut scenarios = args.searching.scenarios(&*subject)?;
    if let Some(bug) = args.bug.filter(|_| args.searching.scenario.is_empty()) {
        scenarios.retain(|scenario| scenario.name == bug.scenario().name);
    }
    if args.list {
        return list_scenarios(&scenarios, out);
    }

    tree::heading(&*subject, out)?;
    let summary = match &args.replay {
        Some(schedule) => {
            if scenarios.len() > 1 {
                warn("a schedule belongs to one scenario, so only the first that was named is replayed");
            }
            let result = checker.replay(scenarios[0], schedule.clone(), args.learned.clone(), &weakened);
            print::search::row(&result, &*subject, out)?;
            tree::facts(&*subject, out)?;
            let mut summary = Summary::default();
            summary.add(&result);
            summary
        }
        None => search(args, &checker, &scenarios, &weakened, out)?,
    };
    let found = summary.counterexample.as_ref();
    if let Some(found) = found {
        out.text(format_args!("\n{}", counterexample::in_full(found)))?;
    }
    if let Some(file) = &args.html {
        counterexample::write_page(found, file)?;
    }
    if let Some(folder) = &args.litmus {
        counterexample::write_litmus_tests(found, folder, out)?;
    }
    Ok(summary.verdict.into())
}

fn search(
    args: &Args,
    checker: &Checker,
    scenarios: &[&'static Scenario],
    weakened: &[Weakening],
    out: &mut Output,
) -> Result<Summary> {
    let (subject, jobs) = (checker.subject, checker.jobs(scenarios, weakened));
    if jobs.is_empty() {
        warn("this shard has no search, so nothing was checked; use fewer shards");
        return Ok(Summary { verdict: Verdict::Inconclusive, ..Summary::default() });
    }
    print::search::columns(out)?;
    let bar = output::progress(jobs.len(), "searches");
    let summary = checker.check(&jobs, weakened, &mut |result| {
        bar.inc(1);
        bar.suspend(|| print::search::row(result, subject, out))
    })?;
    drop(bar);

    if let Some(self_test) = &summary.self_test {
        let unreached = subject.unreached(&summary.coverage);
        let mut row = tree::with_facts(print::search::as_json(self_test), subject);
        row["unreached"] = json!(unreached);
        row["races"] = json!(summary.coverage.races);
        out.row(|| row, || print::search::as_text(self_test))?;
        tree::races(&summary.coverage.races, out)?;
        match unreached {
            Some(unreached) if args.unreached => tree::unreached(&unreached, out)?,
            _ => out.text("A pass says nothing of code that has not run, which --unreached lists.")?,
        }
    }
    tree::facts(subject, out)?;
    let conclusion = match summary.verdict {
        Verdict::Holds if args.shard.is_some_and(|shard| shard.count > 1) => {
            "No violation in this shard's searches. The other shards have the rest."
        }
        Verdict::Holds => "No violation: checked completely within each search's bounds, or sampled.",
        Verdict::Inconclusive => "No violation was found, but not every search came to a conclusion.",
        Verdict::Unsupported => "No verdict: the tree does something that the harness cannot model.",
        Verdict::Violated => return Ok(summary),
    };
    out.text(format_args!("\n{conclusion}"))?;
    if summary.has_finding {
        out.text("`known` marks a bug that docs/findings.md publishes. --scenario NAME prints its trace.")?;
    }
    if let Some(property) = checker.property {
        out.text(format_args!("That speaks of {property} alone."))?;
    }
    Ok(summary)
}

fn list_scenarios(scenarios: &[&Scenario], out: &mut Output) -> Result<Status> {
    for Scenario { name, about, outcomes, .. } in scenarios {
        out.row(
            || json!({ "scenario": name, "about": about, "outcomes": outcomes }),
            || format!("{name:26} {about}"),
        )?;
    }
    Ok(Status::Fine)
}

pub fn list_bugs(out: &mut Output) -> Result<Status> {
    for bug in bugs::ALL {
        let (Bug { name, origin, removes, .. }, property) = (bug, bug.property.to_string());
        out.row(
            || json!({ "name": name, "origin": origin, "removes": removes, "property": property, "scenario": bug.scenario().name }),
            || format!("{name}\n  removes {removes}\n  {property} fails in {}\n  origin: {origin}", bug.scenario().name),
        )?;
    }
    Ok(Status::Fine)
}
