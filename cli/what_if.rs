//! The parts of an audit that both subjects share: `--pairs`, and `--machines` beyond the first witness.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};
use walbuf_model::audit::Necessity;
use walbuf_model::check::{Campaign, Job, Method, Verdict};
use walbuf_model::machines::Judgement;
use walbuf_model::pairs::{failing_alone, failing_pairs};
use walbuf_model::parallel::map_in_order;
use walbuf_model::property::Property;
use walbuf_model::scenarios::Scenario;

use crate::output::{self, Output};
use crate::{Status, machines};

/// The keys of a search's row that describe its counterexample.
pub const WITNESS_KEYS: [&str; 4] = ["property", "message", "replay", "trace"];

/// How much of a violation is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Verdict,
    /// Its smallest counterexample, with the machines if the audit asks for those.
    Witness,
}

/// One search with some sites weakened.
pub struct Trial {
    pub verdict: Verdict,
    /// Its result, as `check` has it in JSON.
    pub row: Value,
    /// The command that replays its counterexample, cut to the width.
    pub replay_lines: Option<String>,
    pub judgement: Option<Judgement>,
}

/// A complete search cut down to at most one preemption, and to fewer than it had. Stale reads stand in
/// for preemptions, so most failures of weak memory still show.
fn quick(job: Job) -> Option<Job> {
    let Method::DepthFirst(bound) = job.method else { return None };
    Some(Job { method: Method::DepthFirst(bound.saturating_sub(1).min(1)), ..job })
}

/// Searches these further jobs, for as long as one could show the failure on another machine.
pub fn try_further(judgement: &mut Judgement, jobs: &[Job], mut search: impl FnMut(Job) -> Trial) {
    for job in jobs.iter().filter_map(|&job| quick(job)) {
        if !judgement.is_open() {
            break;
        }
        let trial = search(job);
        if let (Some(further), Some(command)) = (trial.judgement, trial.row["replay"].as_str()) {
            judgement.add(further, command);
        }
    }
}

/// A site that has been audited alone.
pub struct Candidate {
    pub name: String,
    /// Whether no scenario needs it alone.
    pub is_unneeded: bool,
    /// Those that come to it.
    pub scenarios: Vec<&'static Scenario>,
}

/// A search with some candidates weakened.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// Their indices.
    pub sites: &'a [usize],
    pub job: Job,
    /// The only property that can fail, if there is one.
    pub property: Option<Property>,
    pub wanted: Wanted,
}

/// The search for pairs.
pub struct Pairs<'a> {
    pub candidates: Vec<Candidate>,
    /// The value of `--property`.
    pub property: Option<Property>,
    pub search: &'a (dyn Fn(Question) -> Trial + Sync),
}

/// Two sites that a search passes without either of, and not without both.
struct Found {
    pair: [usize; 2],
    job: Job,
    property: Option<Property>,
}

impl Pairs<'_> {
    /// Prints each pair once. It is inconclusive if some search was.
    pub fn run(&self, campaign: &Campaign, threads: usize, out: &mut Output) -> Result<Status> {
        let scenarios = self.candidates.iter().flat_map(|candidate| candidate.scenarios.iter().copied());
        let mut jobs = campaign.jobs(&scenarios.unique_by(|scenario| scenario.name).collect_vec());
        jobs.retain(|job| !matches!(job.method, Method::Loom(_)));
        jobs.sort_by_key(|job| job.method.preemptions().is_none());

        out.text("\nPairs that cover for each other:")?;
        let bar = output::progress(jobs.len(), "searches for pairs");
        let (mut printed, mut status) = (BTreeSet::new(), Status::Fine);
        let find = |&job: &Job| self.in_job(job);
        map_in_order(&jobs, threads, find, |found| {
            bar.inc(1);
            for found in found.into_iter().filter(|found| printed.insert(found.pair)) {
                let Found { pair, job, property } = found;
                let trial = (self.search)(Question { sites: &pair, job, property, wanted: Wanted::Witness });
                if trial.verdict != Verdict::Violated {
                    status = Status::Inconclusive;
                }
                bar.suspend(|| self.print(&found, &trial, out))?;
            }
            anyhow::Ok(())
        })?;
        drop(bar);
        if printed.is_empty() {
            out.text("none")?;
        }
        out.text(
            "\nEvery pair of unneeded sites was searched within the whole bounds. A site that\n\
             is needed was paired in each scenario that does not need it, or not for\n\
             exact-read, with at most 1 preemption.",
        )?;
        Ok(status)
    }

    fn verdict(&self, sites: &[usize], job: Job, property: Option<Property>) -> Verdict {
        (self.search)(Question { sites, job, property, wanted: Wanted::Verdict }).verdict
    }

    fn in_job(&self, job: Job) -> Vec<Found> {
        let is_reached = |&index: &usize| {
            self.candidates[index].scenarios.iter().any(|scenario| scenario.name == job.scenario.name)
        };
        let (mut spare, mut needed): (Vec<usize>, Vec<usize>) = (0..self.candidates.len())
            .filter(is_reached)
            .partition(|&index| self.candidates[index].is_unneeded);
        let pairs =
            failing_pairs(&spare, &mut |sites| self.verdict(sites, job, self.property) != Verdict::Holds);
        let mut found =
            pairs.into_iter().map(|pair| Found { pair, job, property: self.property }).collect_vec();
        let Some(quick) = quick(job) else { return found };

        // A site that one scenario needs may be covered for in another. One that is needed against an error
        // may also cover for another against wrong bytes.
        for property in [self.property, self.property.or(Some(Property::ExactRead))].into_iter().dedup() {
            let mut fails = |sites: &[usize]| self.verdict(sites, quick, property) == Verdict::Violated;
            let still_needed = failing_alone(&needed, &mut fails);
            if still_needed == needed {
                continue;
            }
            spare.extend(needed.iter().filter(|index| !still_needed.contains(index)));
            spare.sort();
            needed = still_needed;
            let mut known = BTreeMap::new();
            let mut holds_alone = |index| {
                *known.entry(index).or_insert_with(|| self.verdict(&[index], job, property) == Verdict::Holds)
            };
            for pair in failing_pairs(&spare, &mut fails) {
                if found.iter().all(|found| found.pair != pair) && pair.into_iter().all(&mut holds_alone) {
                    found.push(Found { pair, job, property });
                }
            }
        }
        found.sort_by_key(|found| found.pair);
        found
    }

    fn print(&self, found: &Found, trial: &Trial, out: &mut Output) -> Result<()> {
        let sites = found.pair.map(|index| self.candidates[index].name.as_str());
        let (name, scenario) = (sites.join(" + "), found.job.scenario.name);
        let text = |key: &str| trial.row[key].as_str().unwrap_or_default();
        let need = if trial.verdict == Verdict::Violated { Necessity::Needed } else { Necessity::Unknown };
        let mut row = json!({
            "site": name,
            "sites": sites,
            "verdict": need.to_string(),
            "scenario": scenario,
            "executions": trial.row["executions"],
        });
        for key in WITNESS_KEYS.into_iter().chain(["reason"]).filter(|&key| trial.row[key].is_string()) {
            row[key] = trial.row[key].clone();
        }
        machines::add_to_row(&mut row, trial.judgement.as_ref());
        let evidence = match &trial.replay_lines {
            Some(lines) => format!("{} fails in {scenario}\n{lines}", text("property")),
            None => format!("{need} in {scenario}\n  {}{}", text("reason"), text("message")),
        };
        out.row(
            || row,
            || format!("{name}: {evidence}{}", machines::describe(trial.judgement.as_ref(), false)),
        )?;
        out.flush()
    }
}
