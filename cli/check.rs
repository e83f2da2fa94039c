//! `walbuf check` and `walbuf bugs`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use walbuf_model::bugs::{self, Bug};
use walbuf_model::check::{Campaign, Method, Shard, Verdict};
use walbuf_model::counterexample::Replay;
use walbuf_model::engine::Sabotage;
use walbuf_model::engine::weak::Schedule;
use walbuf_model::property::{Property, Violation};
use walbuf_model::scenarios::{self, Scenario};
use walbuf_model::sites::{self, Site};
use walbuf_model::trace::Trace;

use crate::args::{Jobs, Postgres};
use crate::broken::{Broken, watched};
use crate::output::{self, Output, warn};
use crate::rows::{add_trace, add_violation, as_json, as_text};
use crate::{Status, machines};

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
    /// Run only this scenario; may be repeated
    #[arg(long, value_name = "NAME")]
    pub scenario: Vec<String>,
    /// Switch a safeguard off, and run the scenario that shows its bug (see `walbuf bugs`)
    #[arg(long = "break", value_name = "NAME", value_parser = parse_bug, conflicts_with = "tree")]
    bug: Option<&'static Bug>,
    /// Take the ordering from a site such as recheck-fence or xlog.c:1835 (see `walbuf audit`), or leave it
    /// a `read` or `write` barrier; may be repeated
    #[arg(long, value_name = "SITE[=ORDERING]", conflicts_with = "bug")]
    pub weaken: Vec<String>,
    /// Report only this property, and go on past violations of others
    #[arg(long, value_name = "NAME", value_parser = parse_property)]
    pub property: Option<Property>,
    /// Have herd7 say whether x86-64, AArch64, POWER and RISC-V allow the counterexample
    #[arg(long)]
    machines: bool,
    /// Write the counterexample, if it needs weak memory, as litmus tests for C11 and those machines
    #[arg(long, value_name = "DIR")]
    pub litmus: Option<PathBuf>,
    #[command(flatten)]
    pub postgres: Postgres,
    /// Raise each preemption bound by one, and sample 30 times as much
    #[arg(long)]
    deep: bool,
    /// Allow this many preemptions in every complete search, in place of each scenario's own bound. It does
    /// not raise loom's
    #[arg(long, value_name = "N")]
    preemptions: Option<u32>,
    /// Run every order of the threads, even those that lead to a state that has been searched. This finds the
    /// same, but slowly, so a scenario that has no preemption bound gets one of 2
    #[arg(long)]
    no_reduction: bool,
    /// Run every search, and do not stop at the first violation
    #[arg(long)]
    keep_going: bool,
    /// List the scenarios, and run nothing
    #[arg(long)]
    pub list: bool,
    /// Write the counterexample, if there is one, as a page to step through
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Run the one execution that a counterexample names
    #[arg(long, value_name = "SCHEDULE", requires = "scenario")]
    pub replay: Option<Schedule>,
    /// What a replay of a tree must know beside its schedule, as a counterexample names it
    #[arg(long, value_name = "CELLS", requires_all = ["tree", "replay"])]
    pub learned: Option<String>,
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
    #[command(flatten)]
    pub jobs: Jobs,
}

impl Args {
    /// How much to search, with nothing switched off.
    pub fn campaign(&self) -> Campaign {
        Campaign {
            deep: self.deep,
            preemptions: self.preemptions,
            is_unreduced: self.no_reduction,
            seed: self.seed,
            executions: self.executions,
            budget: self.time,
            shard: self.shard,
            keep_going: self.keep_going,
            sabotage: Sabotage::None,
        }
    }

    /// What is wanted beside a trace.
    pub fn request(&self) -> Result<machines::Request> {
        machines::Request::new(self.machines, self.litmus.is_some(), self.time)
    }
}

/// The scenarios of these names, or all of them. Only `property` can fail in them, if it is given.
pub fn find_scenarios(names: &[String], property: Option<Property>) -> Result<Vec<&'static Scenario>> {
    if names.is_empty() {
        return Ok(scenarios::all().map(|scenario| scenario.only(property)).collect());
    }
    let find = |name: &String| {
        let unknown = || format!("no such scenario: {name}; `walbuf check --list` names them");
        Ok(scenarios::find(name).with_context(unknown)?.only(property))
    };
    names.iter().map(find).collect()
}

pub fn parse_property(name: &str) -> Result<Property, String> {
    name.parse().map_err(|_| format!("the properties are {}", Property::NAMES.join(", ")))
}

pub fn find_site(name: &str) -> Result<Site> {
    parse_site(name).map_err(|reason| anyhow!("{name}: {reason}"))
}

pub fn parse_bug(name: &str) -> Result<&'static Bug, &'static str> {
    bugs::find(name).ok_or(match name {
        "flush-to-start-lsn" => "the types rule this bug out: a flush to a record's start does not compile",
        _ => "no such bug; `walbuf bugs` names them",
    })
}

pub fn parse_site(name: &str) -> Result<Site, &'static str> {
    sites::find(name).ok_or("no such site; `walbuf audit` names them")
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

/// shuttle and loom take seeds and limits from the environment, which would change a run unseen.
/// Call this before any thread is started.
#[allow(unsafe_code)]
pub fn ignore_engine_variables() {
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("SHUTTLE_") || text.starts_with("LOOM_") {
            warn(format_args!("ignoring {text}: only the options decide what is searched"));
            // SAFETY: the process has no other thread yet.
            unsafe { std::env::remove_var(&name) };
        }
    }
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    ignore_engine_variables();
    if args.replay.is_some() && args.scenario.len() > 1 {
        warn("a schedule belongs to one scenario, so only the first that was named is replayed");
    }
    if let Some(tree) = &args.postgres.tree {
        return crate::postgres::check(args, tree, out);
    }
    let broken = match args.bug {
        Some(bug) => Broken::bug(bug),
        None => Broken::parse(&args.weaken)?,
    };
    let scenarios = match args.bug {
        Some(bug) if args.scenario.is_empty() => vec![bug.scenario().only(args.property)],
        _ => find_scenarios(&args.scenario, args.property)?,
    };
    if args.list {
        return list_scenarios(&scenarios, out);
    }
    let campaign = Campaign { sabotage: broken.sabotage, ..args.campaign() };
    let run = Run { broken: broken.only(args.property), campaign, request: args.request()? };
    let (status, found) = match &args.replay {
        Some(schedule) => replay(&run, scenarios[0], schedule, out)?,
        None => search(&run, args, &scenarios, out)?,
    };
    if let Some(found) = &found {
        out.text(&found.trace)?;
    }
    write_page(args.html.as_deref(), found.as_ref().map(|found| found.trace.html()))?;
    machines::finish(found.as_ref().map(|found| &found.machines), args.litmus.as_deref(), out)?;
    Ok(status)
}

/// Writes a counterexample's page, if `--html` has named a file.
pub fn write_page(file: Option<&Path>, page: Option<String>) -> Result<()> {
    match (file, page) {
        (Some(file), Some(page)) => {
            std::fs::write(file, page).with_context(|| format!("cannot write {}", file.display()))?
        }
        (Some(file), None) => {
            warn(format_args!("there is no counterexample, so {} was not written", file.display()))
        }
        (None, _) => {}
    }
    Ok(())
}

/// The first violation of a run.
struct Counterexample {
    trace: Trace,
    machines: machines::Answer,
}

/// A run on the Rust code.
struct Run {
    broken: Broken,
    campaign: Campaign,
    request: machines::Request,
}

impl Run {
    fn explain(&self, replay: &Replay) -> Option<Counterexample> {
        let trace = self.broken.trace(replay)?;
        let job = machines::whole_search(&self.campaign, replay.scenario);
        Some(Counterexample {
            trace,
            machines: self.broken.on_machines(&self.request, replay, &self.campaign, job),
        })
    }
}

impl Counterexample {
    fn add_to_row(&self, row: &mut Value) {
        add_trace(row, &self.trace);
        machines::add_to_row(row, self.machines.judgement.as_ref());
    }
}

fn replay(
    run: &Run,
    scenario: &'static Scenario,
    schedule: &Schedule,
    out: &mut Output,
) -> Result<(Status, Option<Counterexample>)> {
    let (sabotage, schedule) = (run.broken.sabotage, schedule.clone());
    let replayed =
        watched(move || Replay::run(scenario, sabotage, schedule).with_sequential_search(sabotage));
    let found = replayed.as_ref().ok().and_then(|replay| run.explain(replay));
    let (verdict, mut row, text) = describe_replay(scenario.name, &replayed);
    if let Some(found) = &found {
        found.add_to_row(&mut row);
    }
    out.row(|| row, || text)?;
    Ok((verdict.into(), found))
}

/// The verdict of a replay, and its result as JSON and as text.
pub fn describe_replay(scenario: &str, replayed: &Result<Replay, Violation>) -> (Verdict, Value, String) {
    let verdict = match replayed {
        Ok(Replay { violation: None, doubt: None, .. }) => Verdict::Holds,
        Ok(Replay { violation: None, .. }) => Verdict::Inconclusive,
        _ => Verdict::Violated,
    };
    let mut row =
        json!({ "scenario": scenario, "engine": "weak", "verdict": verdict.to_string(), "executions": 1 });
    let mut text = format!("{scenario}, one execution: {verdict}\n");
    match replayed {
        Ok(Replay { doubt: Some(doubt), .. }) => {
            row["reason"] = doubt.as_str().into();
            text += &format!("  {doubt}");
        }
        Ok(_) => {}
        Err(violation) => {
            add_violation(&mut row, violation);
            text += &format!("  {} fails. {}", violation.property, violation.message);
        }
    }
    (verdict, row, text)
}

pub fn print_columns(out: &mut Output) -> Result<()> {
    out.text(format_args!("{:26} {:14} {:15} {:>10} verdict", "scenario", "engine", "bounds", "executions"))?;
    out.flush()
}

fn search(
    run: &Run,
    args: &Args,
    scenarios: &[&'static Scenario],
    out: &mut Output,
) -> Result<(Status, Option<Counterexample>)> {
    let Run { broken, campaign, .. } = run;
    let mut jobs = campaign.jobs(scenarios);
    // loom checks values alone and gives no trace, so a break is left to the other engine.
    jobs.retain(|job| broken.sabotage == Sabotage::None || !matches!(job.method, Method::Loom(_)));
    if jobs.is_empty() {
        warn("this shard has no search, so nothing was checked; use fewer shards");
        return Ok((Status::Inconclusive, None));
    }

    print_columns(out)?;
    let bar = output::progress(jobs.len(), "searches");
    let mut worst = Verdict::Holds;
    let mut first = None;
    campaign.run(&jobs, args.jobs.count(), |report| {
        let mut row = as_json(&report, None);
        if first.is_none() {
            first = broken.shrink(&report).and_then(|replay| run.explain(&replay));
            if let Some(found) = &first {
                found.add_to_row(&mut row);
            }
        }
        bar.suspend(|| {
            out.row(|| row, || as_text(&report))?;
            out.flush()
        })?;
        bar.inc(1);
        worst = worst.max(report.verdict());
        anyhow::Ok(())
    })?;
    drop(bar);
    out.text(match worst {
        Verdict::Holds if campaign.shard.is_some_and(|shard| shard.count > 1) => {
            "\nNo violation in this shard's searches. The other shards have the rest."
        }
        Verdict::Holds => "\nNo violation: checked completely within each search's bounds, or sampled.",
        Verdict::Inconclusive => "\nNo violation was found, but not every search came to a conclusion.",
        Verdict::Violated => "",
    })?;
    print_property(args.property.filter(|_| worst != Verdict::Violated), out)?;
    Ok((worst.into(), first))
}

/// Says that a verdict speaks of one property alone, if it does.
pub fn print_property(property: Option<Property>, out: &mut Output) -> Result<()> {
    match property {
        Some(property) => out.text(format_args!("That speaks of {property} alone.")),
        None => Ok(()),
    }
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Holds => Self::Fine,
            Verdict::Inconclusive => Self::Inconclusive,
            Verdict::Violated => Self::Violated,
        }
    }
}

pub fn list_scenarios(scenarios: &[&Scenario], out: &mut Output) -> Result<Status> {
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
