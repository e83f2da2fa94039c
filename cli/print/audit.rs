//! The rows of an audit.

use itertools::Itertools;
use serde_json::{Value, json};
use walbuf_model::check::Verdict;
use walbuf_model::checker::{Barrier, BarrierResult, Necessity, PairResult, SearchResult};
use walbuf_model::trace::wrap;

use super::{counterexample, search};

pub fn columns(site: &str, function: &str, ordering: &str, verdict: &str) -> String {
    format!("{site:26} {function:28} {ordering:9} {verdict}").trim_end().into()
}

/// The search that decides a barrier's verdict, unless all have passed.
fn decisive(result: &BarrierResult) -> Option<&SearchResult> {
    result.witness().or_else(|| result.searches.iter().find(|search| search.doubt.is_some()))
}

fn executions(result: &BarrierResult) -> u64 {
    result.searches.iter().map(|search| search.executions).sum()
}

fn searches(result: &BarrierResult) -> Vec<String> {
    let describe = |it: &SearchResult| format!("{} ({}, {})", it.scenario, it.engine(), it.bounds());
    result.searches.iter().map(describe).collect()
}

/// What a search that did not pass has found.
fn evidence(search: &SearchResult, is_in_full: bool) -> String {
    let scenario = &search.scenario;
    match (&search.failure, search.counterexample()) {
        (_, Some(found)) if is_in_full => format!("\n{}\n", counterexample::in_full(found)),
        (Some(failure), Some(found)) => {
            format!("  {} fails in {scenario}\n{}", failure.property, counterexample::in_brief(found))
        }
        (Some(failure), None) => {
            wrap(&format!("{} fails in {scenario}. {}", failure.property, failure.message), "  ", "  ")
        }
        (None, _) => wrap(&format!("{scenario}: {}", search.doubt.iter().format("")), "  ", "  "),
    }
}

pub fn barrier_as_text(result: &BarrierResult, is_in_full: bool) -> String {
    let Barrier { function, ordering, .. } = &result.barrier;
    let row = columns(&result.weakening.to_string(), function, ordering, &result.necessity().to_string());
    let evidence = match decisive(result) {
        Some(search) => evidence(search, is_in_full),
        None if result.searches.is_empty() => "  no scenario comes to it".into(),
        None if is_in_full => {
            format!("  {} executions, in:\n  {}", executions(result), searches(result).join("\n  "))
        }
        None => format!("  in {} executions", executions(result)),
    };
    format!("{row}\n{evidence}")
}

pub fn barrier_as_json(result: &BarrierResult) -> Value {
    let mut row = json!({
        "site": result.weakening.to_string(),
        "ordering": result.barrier.ordering,
        "function": result.barrier.function,
        "verdict": result.necessity().to_string(),
        "executions": executions(result),
        "searches": searches(result),
    });
    if let Some(search) = decisive(result) {
        search::add_failure(&mut row, search);
    }
    row
}

pub fn pair_as_text(pair: &PairResult) -> String {
    format!("{}:\n{}", pair.weakened.iter().format(" + "), evidence(&pair.search, false))
}

pub fn pair_as_json(pair: &PairResult) -> Value {
    let sites = pair.weakened.each_ref().map(ToString::to_string);
    let necessity =
        if pair.search.verdict == Verdict::Violated { Necessity::Needed } else { Necessity::Unknown };
    let mut row = json!({
        "site": sites.join(" + "),
        "sites": sites,
        "verdict": necessity.to_string(),
        "scenario": pair.search.scenario,
        "executions": pair.search.executions,
    });
    search::add_failure(&mut row, &pair.search);
    row
}
