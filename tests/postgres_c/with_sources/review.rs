//! `walbuf review`: its verdicts.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::scratch::{Line, Scratch, XLOG, in_xlog};
use super::{assert_has, review_subsystem, source};
use crate::common::{Ran, arg, repo};

fn review(base: &impl AsRef<Path>, patch: &impl AsRef<Path>, more: &[&str]) -> Ran {
    review_subsystem("wal", base.as_ref(), patch.as_ref(), more)
}

/// Reviews the edits to the copy, as a patch on 18.
fn edits(tree: &Scratch, more: &[&str]) -> Ran {
    let (base, patch) = (source(18), tempfile::NamedTempFile::new().unwrap());
    fs::write(&patch, tree.diff()).unwrap();
    review(&base, &patch, more)
}

fn summary(ran: Ran) -> Value {
    ran.rows().pop().unwrap()
}

const FIRST_BARRIER: Line = in_xlog("WALReadFromBuffers", "pg_read_barrier();", 0);
const SECOND_BARRIER: Line = in_xlog("WALReadFromBuffers", "pg_read_barrier();", 1);

/// The README's harmless patch.
fn check_atomically(tree: &Scratch) {
    tree.replace_text(
        in_xlog("WALReadFromBuffers", "pg_atomic_read_u64", 2),
        "pg_atomic_read_membarrier_u64",
    );
    tree.replace_text(SECOND_BARRIER, "");
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_pass_fits_one_screen_and_the_readme_shows_real_output() {
    let tree = Scratch::new();
    check_atomically(&tree);
    let text = edits(&tree, &[]).exits(0).stdout;
    println!("{text}");
    assert!(text.starts_with("holds; ran "), "{text}");
    assert!(text.lines().count() <= 25, "{text}");
    assert_has(&text, &["replaces the read barrier at xlog.c", "needed, or", "exact-read fails in"]);

    tree.undo();
    tree.replace_text(SECOND_BARRIER, "pg_write_barrier();");
    assert_readme_is_part_of(&(text + &edits(&tree, &[]).exits(1).stdout));
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_violation_that_the_base_lacks_has_a_trace_that_marks_the_patch() {
    let (tree, folder) = (Scratch::new(), tempfile::tempdir().unwrap());
    let page = folder.path().join("review.html");
    tree.replace_text(SECOND_BARRIER, "pg_write_barrier();");
    let rows = edits(&tree, &["--json", "--html", arg(&page)]).exits(1).rows();
    assert_eq!(rows.last().unwrap()["broken"], json!(["reader-vs-replacer"]));
    let violated = rows.iter().find(|row| row["verdict"] == "violated").unwrap();
    assert_has(violated["trace"].as_str().unwrap(), &["exact-read is violated", "IN THE PATCH"]);
    assert_has(&fs::read_to_string(page).unwrap(), &["<iframe", "<td>ran<td>", "pg_write_barrier"]);
}

/// Lines move between minor versions, and with them the counts, so no number is compared.
fn without_numbers(line: &str) -> String {
    line.split_whitespace().collect::<String>().replace(|letter: char| letter.is_ascii_digit(), "")
}

#[track_caller]
fn assert_readme_is_part_of(printed: &str) {
    let readme = fs::read_to_string(repo("README.md")).unwrap();
    let blocks = readme.split("```text\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let shown: Vec<_> = blocks.flat_map(str::lines).filter(|line| line.trim() != "...").collect();
    assert!(shown.len() > 10);
    let mut lines = printed.lines().map(without_numbers);
    for line in shown {
        assert!(lines.any(|it| it == without_numbers(line)), "{line:?} is not in:\n{printed}");
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_patch_that_has_not_run_gets_no_pass_and_a_skeleton_that_compiles() {
    let (tree, folder) = (Scratch::new(), tempfile::tempdir().unwrap());
    let skeleton = folder.path().join("skeleton.c");
    let unrun = in_xlog("GetLastSegSwitchData", "return result;", 0);
    tree.insert_before(unrun, "result += 1;");
    let row = summary(edits(&tree, &["--json", "--skeleton", arg(&skeleton)]).exits(3));
    assert_eq!((&row["verdict"], &row["run_lines"]), (&json!("inconclusive"), &json!(0)));
    assert_eq!(row["not_run"][0], tree.place(unrun));

    // It comes to nothing until somebody fills it in.
    let scenario = ["--harness", arg(&skeleton), "--scenario", "patch-GetLastSegSwitchData"];
    assert_has(&tree.run("check", &scenario).exits(3).stdout, &["done"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn new_barriers_are_audited_new_races_are_named_and_a_lock_that_has_not_run_is_no_pass() {
    let tree = Scratch::new();
    let (moved, spare) = (tree.place(FIRST_BARRIER), in_xlog("GetLastSegSwitchData", "return result;", 0));
    tree.replace_text(FIRST_BARRIER, "pg_memory_barrier();");
    let look = in_xlog("WALReadFromBuffers", "inserted = pg_atomic_read_u64", 0);
    tree.insert_before(look, "pg_write_barrier(); if (XLogCtl->InitializedUpTo == 1) return 0;");
    tree.insert_before(spare, "LWLockRelease(WALWriteLock);");
    let row = summary(edits(&tree, &["--json"]).exits(3));

    let barriers = row["barriers"].as_array().unwrap();
    let added =
        |site: &str| barriers.iter().find(|it| it["change"] == "added" && it["site"] == site).unwrap();
    assert_eq!(added(&moved)["verdict"], "needed");
    assert_eq!(added(&tree.place(look))["verdict"], "unneeded");
    assert_has(&row["new_races"].to_string(), &["InitializedUpTo", "WALReadFromBuffers"]);
    assert_has(&row["reasons"].to_string(), &["order, lock, wait or wake", &tree.place(spare)]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_failure_of_the_base_is_not_blamed_on_the_patch() {
    let (base, patch) = (Scratch::new(), tempfile::NamedTempFile::new().unwrap());
    base.replace_text(SECOND_BARRIER, "pg_memory_barrier();");
    fs::write(&patch, base.diff()).unwrap();
    base.undo();
    base.replace_text(FIRST_BARRIER, "");
    let ran = review(&base.root, &patch, &["--json"]);
    let row = summary(ran.exits(3));
    assert_eq!(row["broken"], json!([]));
    assert_has(&row["failing_in_base"].to_string(), &["read-inserted"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_position_that_a_switch_returns_is_judged() {
    let tree = Scratch::new();
    tree.replace(XLOG, "EndPos = StartPos + SizeOfXLogRecord;", "EndPos = StartPos + 2 * SizeOfXLogRecord;");
    assert_has(&summary(edits(&tree, &["--json"]).exits(1))["broken"].to_string(), &["switch"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_lone_break_has_run_only_if_it_has() {
    let tree = Scratch::new();
    let cases = "switch (tli) {\ncase 1:\nbreak;\ncase 2:\nbreak;\ndefault:\nreturn 0;\n}\n";
    let first = tree.number(FIRST_BARRIER);
    tree.insert_before(FIRST_BARRIER, cases);
    let rows = tree.check(&["reader-vs-replacer"]).exits(0).rows();
    let not_run = rows.last().unwrap()["unreached"]["lines"]["xlog.c"].as_array().unwrap();
    let has = |offset| not_run.contains(&json!(first + offset));
    assert_eq!((has(2), has(4)), (false, true), "{not_run:?}");
}
