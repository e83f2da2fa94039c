//! The result of one search, as a row.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};
use walbuf_model::checker::{Extent, SearchResult, Subject};
use walbuf_model::engine::weak::UNBOUNDED;
use walbuf_model::trace::wrap;

use super::tree;
use crate::output::Output;

pub fn columns(out: &mut Output) -> Result<()> {
    out.text(format_args!("{:26} {:14} {:15} {:>10} verdict", "scenario", "engine", "bounds", "executions"))?;
    out.flush()
}

pub fn row(result: &SearchResult, subject: &dyn Subject, out: &mut Output) -> Result<()> {
    out.row(|| tree::with_facts(as_json(result), subject), || as_text(result))?;
    out.flush()
}

pub fn as_text(result: &SearchResult) -> String {
    let SearchResult { scenario, executions, .. } = result;
    let verdict = result.known().map_or(result.verdict.to_string(), |finding| format!("known: {finding}"));
    let mut lines = vec![match &result.extent {
        Extent::SelfTest { evidence: Some(evidence) } => {
            wrap(&format!("Self-test passed: {evidence}."), "", "  ")
        }
        Extent::Replay => format!("{scenario}, one execution: {verdict}"),
        _ => {
            format!("{scenario:26} {:14} {:15} {executions:>10} {verdict}", result.engine(), result.bounds())
        }
    }];
    let mut remark = |text: String| lines.push(wrap(&text, "  ", "  "));
    if result.has_needed_a_bound {
        remark("a thread spins, so this search needs a bound".into());
    }
    if !result.passed_over.is_empty() {
        remark(format!("passed over: {}", result.passed_over.iter().format(", ")));
    }
    match (&result.failure, &result.doubt) {
        (Some(failure), _) if failure.counterexample.is_some() => {
            remark(format!("{} fails", failure.property))
        }
        (Some(failure), _) => remark(format!("{} fails. {}", failure.property, failure.message)),
        (None, Some(doubt)) => remark(doubt.to_string()),
        (None, None) => {}
    }
    lines.join("\n")
}

pub fn as_json(result: &SearchResult) -> Value {
    let mut row = json!({
        "scenario": result.scenario,
        "engine": result.engine(),
        "verdict": result.verdict.to_string(),
        "executions": result.executions,
    });
    if let Some(finding) = result.known() {
        row["verdict"] = json!("known");
        row["finding"] = json!(finding);
    }
    if let Some(subsystem) = &result.subsystem {
        row["subsystem"] = json!(subsystem);
    }
    if result.failure.is_some() && !result.coverage.races.is_empty() {
        row["races"] = json!(result.coverage.races);
    }
    match &result.extent {
        Extent::Search { method, seed, stale_reads } => {
            row["repeats"] = json!(result.repeats);
            row["bounds"] = json!(result.bounds());
            row["preemptions"] = json!(method.preemptions());
            row["seed"] = json!(seed);
            row["outcomes"] = json!(result.outcomes);
            row["seconds"] = json!(result.elapsed.as_secs_f64());
            if method.preemptions() == Some(UNBOUNDED) {
                row["unbounded"] = json!(true);
            }
            if let Some(stale_reads) = stale_reads {
                row["stale_reads"] = json!(stale_reads);
            }
        }
        Extent::SelfTest { evidence: Some(evidence) } => row["message"] = json!(evidence),
        Extent::SelfTest { evidence: None } | Extent::Replay => {}
    }
    if !result.passed_over.is_empty() {
        row["passed_over"] = result.passed_over.iter().map(|property| property.name()).collect();
    }
    add_failure(&mut row, result);
    row
}

/// Adds to a row what is violated in a search, or why it has come to no conclusion.
pub fn add_failure(row: &mut Value, result: &SearchResult) {
    if let Some(failure) = &result.failure {
        row["property"] = json!(failure.property.name());
        row["message"] = json!(failure.message);
    }
    if let Some(doubt) = &result.doubt {
        row["reason"] = json!(doubt.to_string());
    }
    let Some(counterexample) = result.counterexample() else { return };
    row["replay"] = json!(counterexample.trace.command);
    row["trace"] = json!(counterexample.trace.to_string());
    if let Some(judgement) = &counterexample.machines.judgement {
        row["machines"] = json!(judgement.verdicts());
        row["machines_report"] = json!(judgement.text);
    }
}
