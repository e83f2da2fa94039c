//! Tests on real trees. `WALBUF_PG_SOURCES` names a folder that `.ci/postgres-sources` has filled.
//!
//! With `--nocapture` they print the traces that docs/postgres.md describes.

mod audit;
mod both_subjects;
mod drift;
mod files;
mod generated;
mod patches;
mod processors;
mod removals;
mod review;
mod review_input;
pub mod scratch;
mod unmodified;
mod unsupported;
mod waits;
mod what_if;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::common::{Ran, arg, run, walbuf, without_herd};

fn source(major: u32) -> PathBuf {
    let folder = std::env::var_os("WALBUF_PG_SOURCES");
    PathBuf::from(
        folder.expect("run `.ci/postgres-sources FOLDER`, and set WALBUF_PG_SOURCES to that folder"),
    )
    .join(major.to_string())
}

/// A review of a patch file, by one subsystem and within one preemption.
fn review_subsystem(subsystem: &str, base: &Path, patch: &Path, more: &[&str]) -> Ran {
    let options = ["--subsystem", subsystem, "--preemptions", "1", "--patch", arg(&patch)];
    walbuf(&[&["review", arg(&base)], &options[..], more].concat())
}

/// The row of a run's violation, once its replay command is seen to give the same trace.
#[track_caller]
fn violation(ran: Ran) -> Value {
    let row = ran.exits(1).rows().into_iter().find(|row| row["verdict"] == "violated").unwrap();
    assert_replays(&row);
    row
}

#[track_caller]
fn assert_replays(row: &Value) {
    let trace = row["trace"].as_str().unwrap();
    println!("{trace}\n");
    let script =
        format!("walbuf() {{ \"$0\" --json \"$@\"; }}\n{}", trace.split_once("Replay it with:\n").unwrap().1);
    let replayed =
        run(without_herd(&mut Command::new("sh")).args(["-c", &script, env!("CARGO_BIN_EXE_walbuf")]), b"")
            .exits(1);
    assert_eq!(replayed.rows()[0]["trace"].as_str().unwrap(), trace);
}

/// A row's text under `key`, with its lines joined.
fn flat(row: &Value, key: &str) -> String {
    row[key]
        .as_str()
        .unwrap_or_else(|| panic!("no {key} in {row}"))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
