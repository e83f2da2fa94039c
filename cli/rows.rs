//! The result of one search, as a row of text or of JSON.

use itertools::Itertools;
use serde_json::{Value, json};
use walbuf_model::check::Report;
use walbuf_model::engine::weak::UNBOUNDED;
use walbuf_model::property::{Property, Violation};
use walbuf_model::trace::Trace;

pub fn bounds(report: &Report) -> String {
    match report.job.method.preemptions() {
        Some(UNBOUNDED) => "no bound".into(),
        Some(bound) => match report.job.scenario.stale_reads() {
            Some(stale_reads) => format!("preemptions<={bound}, stale reads<={stale_reads}"),
            None => format!("preemptions<={bound}"),
        },
        None => format!("sampled, seed {}", report.seed.unwrap_or_default()),
    }
}

pub fn as_text(report: &Report) -> String {
    let (job, findings) = (report.job, &report.findings);
    let (name, engine) = (job.scenario.name, job.method.engine());
    let mut row = format!(
        "{name:26} {engine:14} {:15} {:>10} {}",
        bounds(report),
        findings.executions,
        report.verdict()
    );
    if findings.has_needed_a_bound {
        row += "\n  a thread spins, so this search needs a bound";
    }
    if !findings.passed_over.is_empty() {
        row += &format!("\n  passed over: {}", findings.passed_over.iter().format(", "));
    }
    match (&findings.violation, report.doubt()) {
        // With no schedule there is no trace to say how it fails.
        (Some(violation), _) if report.schedule.is_none() => {
            format!("{row}\n  {} fails. {}", violation.property, violation.message)
        }
        (Some(violation), _) => format!("{row}\n  {} fails", violation.property),
        (None, Some(doubt)) => format!("{row}\n  {doubt}"),
        (None, None) => row,
    }
}

pub fn as_json(report: &Report, trace: Option<&Trace>) -> Value {
    let mut outcomes: Vec<_> = report.findings.outcomes.iter().flatten().collect();
    outcomes.sort();
    outcomes.dedup();
    let mut row = json!({
        "scenario": report.job.scenario.name,
        "engine": report.job.method.engine(),
        "verdict": report.verdict().to_string(),
        "executions": report.findings.executions,
        "repeats": report.findings.repeats,
        "preemptions": report.job.method.preemptions(),
        "seed": report.seed,
        "outcomes": outcomes,
        "seconds": report.elapsed.as_secs_f64(),
    });
    if report.job.method.preemptions() == Some(UNBOUNDED) {
        row["unbounded"] = true.into();
    }
    if let Some(stale_reads) = report.job.scenario.stale_reads() {
        row["stale_reads"] = stale_reads.into();
    }
    if let Some(violation) = &report.findings.violation {
        add_violation(&mut row, violation);
    }
    if !report.findings.passed_over.is_empty() {
        row["passed_over"] = report.findings.passed_over.iter().map(Property::to_string).collect();
    }
    if let Some(doubt) = report.doubt() {
        row["reason"] = doubt.into();
    }
    if let Some(trace) = trace {
        add_trace(&mut row, trace);
    }
    row
}

pub fn add_violation(row: &mut Value, violation: &Violation) {
    row["property"] = violation.property.to_string().into();
    row["message"] = violation.message.as_str().into();
}

pub fn add_trace(row: &mut Value, trace: &Trace) {
    row["property"] = trace.property.as_str().into();
    row["message"] = trace.failure.as_str().into();
    row["replay"] = trace.command.as_str().into();
    row["trace"] = trace.to_string().into();
}
