//! A review as text, as JSON, and as the start of a scenario.

use itertools::Itertools;
use serde_json::{Value, json};
use walbuf_model::check::Verdict;
use walbuf_model::checker::{Barrier, Necessity};
use walbuf_model::review::{BarrierChange, ChangedLine, Fate, Obstacle, Report, Side};
use walbuf_model::trace::wrap;

use super::{search, tree};
use crate::output::escape;

/// A list in text has at most this many entries. JSON has them all.
const LISTED: usize = 4;

fn paragraph(text: &str, first: &str, rest: &str) -> String {
    wrap(&escape(text.as_bytes()), first, rest)
}

/// The first few of some things.
fn few(all: Vec<String>, most: usize) -> Vec<String> {
    if all.len() <= most {
        return all;
    }
    let more = format!("and {} more", all.len() - (most - 1));
    all.into_iter().take(most - 1).chain([more]).collect()
}

/// Such as `XLogFlush, xlog.c:12 13`, for each function or macro.
fn by_function<'a>(lines: impl Iterator<Item = &'a ChangedLine>) -> Vec<String> {
    let describe = |lines: &[&ChangedLine]| {
        let places =
            [lines[0].place()].into_iter().chain(lines[1..].iter().map(|line| line.number.to_string()));
        let deleted = if lines[0].side == Side::Base { " (deleted)" } else { "" };
        format!("{}, {}{deleted}", lines[0].owner, few(places.collect(), 6).join(" "))
    };
    let is_same =
        |a: &&ChangedLine, b: &&ChangedLine| (a.side, &a.path, &a.owner) == (b.side, &b.path, &b.owner);
    lines.collect_vec().chunk_by(is_same).map(describe).collect()
}

pub fn as_text(report: &Report) -> String {
    let (verdict, ran) = (report.verdict(), report.lines_that(Fate::Ran).count());
    let mut text = vec![match verdict {
        Verdict::Violated => {
            format!("violated; the patch breaks {}, which holds in the base", report.broken.join(" and "))
        }
        _ => format!("{verdict}; ran {ran} of the patch's {} lines of code", report.compiled_lines()),
    }];
    text.push(paragraph(&format!("Base: {}", report.base_name), "", "  "));
    if let Some(facts) = &report.facts {
        let executions: u64 = report.searches.iter().map(|search| search.executions).sum();
        let scenarios = report.searches.iter().filter(|search| search.method().is_some());
        let scenarios = scenarios.unique_by(|search| &search.scenario).count();
        text.push(format!(
            "Searched: {executions} executions in {scenarios} scenarios of PostgreSQL {}",
            facts.postgres
        ));
    }
    for (heading, findings) in [("Known in the base too", &report.known), ("The patch cures", &report.cured)]
    {
        if !findings.is_empty() {
            text.push(format!("{heading}: {}", findings.iter().format(", ")));
        }
    }
    let mut section = |heading: &str, entries: Vec<String>| {
        if !entries.is_empty() {
            text.push(heading.into());
            text.extend(entries.iter().map(|entry| paragraph(entry, "  ", "    ")));
        }
    };
    // A violation ends the searches, so what has not run by then says nothing.
    if verdict != Verdict::Violated {
        section(
            "\nWhy this is no pass, and what would help:",
            report.obstacles().iter().map(explain).collect(),
        );
        section("Lines that did not run:", few(by_function(report.lines_that(Fate::NotRun)), LISTED));
        let files =
            report.not_compiled().into_iter().filter_map(|path| path.rsplit('/').next()).map(String::from);
        section(
            "Changed, but not compiled:",
            Some(few(files.collect(), LISTED).join(", "))
                .into_iter()
                .filter(|files| !files.is_empty())
                .collect(),
        );
    }
    section("Barriers:", few(report.barriers.iter().map(describe).collect(), LISTED));
    section(
        "Races on plain variables that the base lacks:",
        few(tree::races_as_text(&report.new_races), LISTED - 1),
    );
    if verdict == Verdict::Holds {
        text.push("That is within each search's bounds, and the assumptions that --json lists.".into());
    }
    text.join("\n")
}

fn explain(obstacle: &Obstacle) -> String {
    const WRITE_ONE: &str =
        "Pass a scenario that comes there as --harness FILE. --skeleton FILE writes the start of one.";
    match obstacle {
        Obstacle::NoCode => "It changes no C of the server, so nothing was built.".into(),
        Obstacle::NothingRan => format!("No scenario runs any of its code. {WRITE_ONE}"),
        Obstacle::Synchronizing(lines) => format!(
            "These lines order, lock, wait or wake, and did not run: {}. {WRITE_ONE}",
            few(by_function(lines.iter().copied()), LISTED).join("; ")
        ),
        Obstacle::ReplacedHeader(path) => format!(
            "The harness has its own text in place of the assembly in {path}. Judge that by herd7 and on hardware."
        ),
        Obstacle::BaseFails(scenario) => format!(
            "{scenario} does not hold in the base either, so it cannot judge the patch. Rebase onto a base where it does."
        ),
        Obstacle::Undecided(search) => format!("{}: {}.", search.scenario, search.doubt.iter().format("")),
    }
}

fn describe(change: &BarrierChange) -> String {
    let name = |barrier: &Barrier| {
        format!("the {} barrier at {} in {}", barrier.ordering, barrier.site, barrier.function)
    };
    match change {
        BarrierChange::Removed(old) => format!("removes {} (the base's line)", name(old)),
        BarrierChange::Weakened(old, new) => {
            format!("replaces {} (the base's line) by the {} one at {}", name(old), new.ordering, new.site)
        }
        BarrierChange::Added(new, result) => {
            let witness = result.as_ref().and_then(|result| result.witness());
            let verdict =
                match (witness.and_then(|witness| Some((witness, witness.failure.as_ref()?))), result) {
                    (Some((witness, failure)), _) => {
                        format!("needed, or {} fails in {}", failure.property, witness.scenario)
                    }
                    (None, Some(_)) => "not shown to be needed".into(),
                    (None, None) => "not audited".into(),
                };
            format!("adds {}: {verdict}", name(new))
        }
    }
}

fn barrier_as_json(change: &BarrierChange) -> Value {
    let (barrier, kind) = match change {
        BarrierChange::Added(new, _) => (new, "added"),
        BarrierChange::Removed(old) => (old, "removed"),
        BarrierChange::Weakened(old, _) => (old, "weakened"),
    };
    let mut row = match change {
        BarrierChange::Added(_, Some(result)) => super::audit::barrier_as_json(result),
        BarrierChange::Added(_, None) => json!({ "verdict": Necessity::Unknown.to_string() }),
        BarrierChange::Removed(_) => json!({}),
        BarrierChange::Weakened(_, new) => json!({ "to": new.ordering, "new_site": new.site }),
    };
    for (key, value) in [
        ("change", kind),
        ("site", &barrier.site),
        ("function", &barrier.function),
        ("ordering", &barrier.ordering),
    ] {
        row[key] = json!(value);
    }
    row
}

/// A row for each search, and a last one for the whole.
pub fn as_json(report: &Report) -> Vec<Value> {
    let not_run = || report.lines_that(Fate::NotRun);
    let last = json!({
        "verdict": report.verdict().to_string(),
        "base": report.base_name,
        "changed_lines": report.compiled_lines(),
        "run_lines": report.lines_that(Fate::Ran).count(),
        "not_run": not_run().map(ChangedLine::place).collect_vec(),
        "deleted_not_run": not_run().filter(|line| line.side == Side::Base).map(ChangedLine::place).collect_vec(),
        "not_compiled": report.not_compiled(),
        "barriers": report.barriers.iter().map(barrier_as_json).collect_vec(),
        "new_races": report.new_races,
        "broken": report.broken,
        "known": report.known,
        "cured": report.cured,
        "failing_in_base": report.failing_in_base,
        "reasons": report.obstacles().iter().filter(|_| report.broken.is_empty()).map(explain).collect_vec(),
    });
    let rows = report.searches.iter().map(search::as_json).chain([last]);
    rows.map(|row| tree::with_these_facts(row, report.facts.as_ref())).collect()
}

/// A `--harness` file that compiles, with a scenario for each function that has not run.
pub fn skeleton(report: &Report) -> String {
    let missed = report.lines.iter().filter(|line| line.fate != Fate::Ran && line.side == Side::Patched);
    let (mut functions, mut scenarios) = (String::new(), String::new());
    for ChangedLine { owner, number, path, .. } in missed.unique_by(|line| &line.owner) {
        let place = format!("{}:{number}", escape(path.as_bytes()).replace('*', ""));
        functions += &format!(
            "static void come_to_{owner}(void) {{\n    /* Call what leads to {place}, check the result, and then: */\n    \
             /* walbuf_reach(\"done\"); */\n}}\n\n"
        );
        scenarios += &format!(
            "    {{\n        .name = \"patch-{owner}\",\n        .about = \"A backend comes to {owner}, beside a commit.\",\n        \
             .backends = {{{{\"backend\", come_to_{owner}}}, {{\"committer\", commit_a_record}}}},\n        \
             .outcomes = {{\"done\"}},\n        .preemptions = 2,\n    }},\n"
        );
    }
    format!(
        "/* Scenarios for --harness. This file is included at the end of xlog.c, and may use all of walbuf.h. */\n\n\
         static pg_attribute_unused() void commit_a_record(void) {{\n    walbuf_flush(walbuf_insert(32));\n}}\n\n\
         {functions}const WalbufScenario walbuf_scenarios[] = {{\n{scenarios}    {{0}},\n}};\n"
    )
}
