//! `walbuf audit`.

use anyhow::{Result, ensure};
use serde_json::json;
use walbuf_model::check::Verdict;
use walbuf_model::checker::{
    Audit, Barrier, BarrierResult, Checker, FailsAsItIs, Left, Necessity, Weakening,
};
use walbuf_model::parallel::map_in_order;

use crate::Status;
use crate::output::{self, Output};
use crate::print::{self, tree};
use crate::subject::Searching;

/// Weaken every fence and ordering in turn, and search for what breaks
///
/// A site is "needed" if a property fails once it alone is Relaxed, and "unneeded" if none does within
/// the bounds. A site that no scenario reaches is "unknown", and the exit status is then 3. If a search
/// fails with nothing weakened, the audit prints that failure and stops.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  walbuf audit\n  walbuf audit --site insert-fence --machines\n  walbuf audit --postgres ~/src/postgres"
)]
pub struct Args {
    /// Audit only this site, and print its witness in full; may be repeated
    #[arg(long, value_name = "SITE[=ORDERING]")]
    site: Vec<Weakening>,
    /// Then weaken, two at a time, the sites that a scenario does not need alone
    #[arg(long)]
    pairs: bool,
    /// List the sites, and weaken none
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    searching: Searching,
}

/// Why an audit stops before its last site.
enum Halt {
    Fails(FailsAsItIs),
    Error(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Error(error)
    }
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let (asked, machines) = (args.searching.accept(&args.site)?, args.searching.machine_options()?);
    let subject = args.searching.subject(None)?;
    let checker = args.searching.checker(&*subject, args.searching.depth.campaign(), machines)?;
    tree::heading(&*subject, out)?;
    match audit(args, &checker, &asked, out) {
        Ok(status) => Ok(status),
        Err(Halt::Error(error)) => Err(error),
        Err(Halt::Fails(FailsAsItIs(result))) => {
            out.text("The code does not pass as it is, so no site can be judged:")?;
            print::search::row(&result, &*subject, out)?;
            if let Some(found) = result.counterexample() {
                out.text(format_args!("\n{}", print::counterexample::in_full(found)))?;
            }
            Ok(result.verdict.into())
        }
    }
}

fn audit(args: &Args, checker: &Checker, asked: &[Weakening], out: &mut Output) -> Result<Status, Halt> {
    let scenarios = args.searching.scenarios(checker.subject)?;
    let bar =
        output::progress(checker.subject.survey(&scenarios, &checker.campaign).len(), "searches as it is");
    let audit = Audit::survey(checker, &scenarios, || bar.inc(1)).map_err(Halt::Fails)?;
    drop(bar);
    let barriers = choose(&audit, asked, !args.searching.scenario.is_empty())?;
    if args.list {
        return Ok(list(&barriers, out)?);
    }

    if asked.is_empty() {
        let bar = output::progress(3 * checker.jobs(&scenarios, &[]).len(), "searches of groups of sites");
        audit.prepare(&barriers, || bar.inc(1));
    }
    out.text(print::audit::columns("site", "function", "ordering", "verdict"))?;
    let is_in_full = !asked.is_empty() && !args.pairs;
    let bar = output::progress(barriers.len(), "sites");
    let (mut status, mut dropped) = (Status::Fine, Vec::new());
    let weaken = |barrier: &Barrier| {
        if asked.is_empty() {
            return audit.drop_barrier(barrier);
        }
        let ways = asked.iter().filter(|weakening| weakening.site == barrier.site);
        ways.map(|weakening| audit.weaken(barrier, weakening.left)).collect()
    };
    map_in_order(&barriers, checker.threads, weaken, |results| {
        bar.inc(1);
        for result in results.map_err(Halt::Fails)? {
            let row = || tree::with_facts(print::audit::barrier_as_json(&result), checker.subject);
            bar.suspend(|| out.row(row, || print::audit::barrier_as_text(&result, is_in_full)))?;
            out.flush()?;
            if result.necessity() == Necessity::Unknown {
                status = Status::Inconclusive;
            }
            if result.weakening.left == Left::Nothing {
                dropped.push(result);
            }
        }
        Ok::<(), Halt>(())
    })?;
    drop(bar);
    if args.pairs {
        status = status.max(pairs(&audit, &dropped, out)?);
    }
    print_notes(args, checker, &audit, out)?;
    Ok(status)
}

/// The barriers that were asked for, or else all. Scenarios that were picked need not come to every one.
fn choose(audit: &Audit, asked: &[Weakening], are_scenarios_picked: bool) -> Result<Vec<Barrier>> {
    let mut barriers = audit.barriers();
    for Weakening { site, .. } in asked {
        let is_known = barriers.iter().any(|barrier| barrier.site == *site);
        ensure!(
            is_known,
            "{site} has no ordering to weaken, or no scenario comes to it; --list names the sites"
        );
    }
    if !asked.is_empty() {
        barriers.retain(|barrier| asked.iter().any(|weakening| weakening.site == barrier.site));
    } else if are_scenarios_picked {
        barriers.retain(|barrier| !audit.scenarios(barrier).is_empty());
    }
    Ok(barriers)
}

fn list(barriers: &[Barrier], out: &mut Output) -> Result<Status> {
    for Barrier { site, function, ordering, .. } in barriers {
        out.row(
            || json!({ "site": site, "ordering": ordering, "function": function }),
            || print::audit::columns(site, function, ordering, ""),
        )?;
    }
    Ok(Status::Fine)
}

fn pairs(audit: &Audit, dropped: &[BarrierResult], out: &mut Output) -> Result<Status> {
    out.text("\nPairs that cover for each other:")?;
    let mut verdicts = Vec::new();
    audit.pairs(dropped, |pair| {
        verdicts.push(pair.search.verdict);
        out.row(|| print::audit::pair_as_json(&pair), || print::audit::pair_as_text(&pair))?;
        out.flush()
    })?;
    if verdicts.is_empty() {
        out.text("none")?;
    }
    out.text(
        "\nEvery pair of unneeded sites was searched within the whole bounds. A site that\n\
         is needed was paired in each scenario that does not need it, or not for\n\
         exact-read, with at most 1 preemption.",
    )?;
    Ok(if verdicts.iter().all(|&verdict| verdict == Verdict::Violated) {
        Status::Fine
    } else {
        Status::Inconclusive
    })
}

/// Says what the options have made of the verdicts.
fn print_notes(args: &Args, checker: &Checker, audit: &Audit, out: &mut Output) -> Result<()> {
    out.text("\n\"Unneeded\" holds for that site alone, within the bounds of `walbuf check`.")?;
    if let Some(unreached) = checker.subject.unreached(&audit.coverage) {
        tree::unreached_barriers(&unreached, out)?;
    }
    if !args.searching.scenario.is_empty() {
        out.text("Only the scenarios that were named have been searched.")?;
    }
    if let Some(bound) = args.searching.depth.preemptions {
        out.text(format_args!("Every complete search had preemptions<={bound}, and not its own bound."))?;
    }
    if let Some(property) = checker.property {
        out.text(format_args!("Only violations of {property} have been counted."))?;
    }
    if args.searching.machines {
        out.text(
            "herd7 has judged each counterexample of the witness's scenario, and those of\n\
             later scenarios with at most 1 preemption. A compiler can still reorder what a\n\
             processor would not, so the source needs what C11 needs.",
        )?;
    }
    tree::facts(checker.subject, out)
}
