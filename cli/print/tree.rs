//! What is said of a tree beside its searches. Of the Rust code, none of it is.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};
use walbuf_model::checker::{LineCount, PlainAccess, Subject, TreeFacts, Unreached};
use walbuf_model::trace::wrap;

use crate::output::{Output, escape};

pub fn heading(subject: &dyn Subject, out: &mut Output) -> Result<()> {
    let Some(facts) = subject.tree_facts() else { return Ok(()) };
    out.text(format_args!("PostgreSQL {}, built by {}\n", facts.postgres, escape(facts.compiler.as_bytes())))
}

/// A row of JSON, with what its verdict rests on.
pub fn with_facts(row: Value, subject: &dyn Subject) -> Value {
    with_these_facts(row, subject.tree_facts().as_ref())
}

pub fn with_these_facts(mut row: Value, facts: Option<&TreeFacts>) -> Value {
    if let (Value::Object(row), Value::Object(facts)) = (&mut row, json!(facts)) {
        row.extend(facts);
    }
    row
}

/// The same as text.
pub fn facts(subject: &dyn Subject, out: &mut Output) -> Result<()> {
    let Some(facts) = subject.tree_facts() else { return Ok(()) };
    let added = facts.added_files.iter().filter_map(|file| file.rsplit('/').next()).sorted().join(" ");
    let added = format!("Compiled because a run came to them: {}", escape(added.as_bytes()));
    out.text(format_args!("\n{}\nAssumed:", wrap(&added, "", "  ")))?;
    for assumption in facts.assumptions {
        out.text(wrap(assumption, "  - ", "    "))?;
    }
    out.text(wrap(&format!("Not modelled: {}.", facts.not_modelled.join("; ")), "", "  "))
}

/// Each racing variable with its lines.
pub fn races_as_text(races: &BTreeMap<String, BTreeSet<PlainAccess>>) -> Vec<String> {
    let lines = |accesses: &BTreeSet<PlainAccess>| {
        accesses.iter().map(|it| format!("{}:{}", it.file, it.line)).join(" ")
    };
    races.iter().map(|(variable, accesses)| format!("{variable}: {}", lines(accesses))).collect()
}

pub fn races(races: &BTreeMap<String, BTreeSet<PlainAccess>>, out: &mut Output) -> Result<()> {
    if !races.is_empty() {
        out.text("Plain variables that have a race, and the lines that use them:")?;
    }
    races_as_text(races).iter().try_for_each(|race| out.text(wrap(&escape(race.as_bytes()), "  ", "    ")))
}

pub fn unreached(unreached: &Unreached, out: &mut Output) -> Result<()> {
    out.text("Lines of code that have run:")?;
    for (file, LineCount { run, all }) in &unreached.lines_of_code {
        out.text(format!("  {file}: {run} of {all}"))?;
    }
    out.text("\nFunctions that no scenario has run. A change to these is not checked:")?;
    for (file, functions) in &unreached.functions {
        out.text(wrap(&format!("{file}: {}", functions.iter().format(" ")), "  ", "    "))?;
    }
    out.text("Lines that begin a branch which no scenario has taken, in the other functions:")?;
    for (file, lines) in &unreached.lines {
        out.text(wrap(&format!("{file}: {}", lines.iter().format(" ")), "  ", "    "))?;
    }
    unreached_barriers(unreached, out)
}

pub fn unreached_barriers(unreached: &Unreached, out: &mut Output) -> Result<()> {
    let barriers = if unreached.barriers.is_empty() { "none".into() } else { unreached.barriers.join(" ") };
    out.text(wrap(&format!("Barriers that no scenario has come to: {barriers}"), "", "  "))
}
