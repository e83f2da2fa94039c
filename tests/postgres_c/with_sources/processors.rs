//! What processors do and PostgreSQL's headers do not say.

use serde_json::Value;

use super::scratch::{Scratch, in_xlog};
use super::{assert_has, flat, source, violation};
use crate::common::{arg, command, repo, run, walbuf};

/// The violation of a scenario of processors.c, once its twin is seen to hold.
fn fails_unlike(scenario: &str, twin: &str) -> Value {
    let (tree, harness) = (source(18), repo("tests/postgres_c/c/processors.c"));
    let check = |name| {
        walbuf(&["check", "--json", "--postgres", arg(&tree), "--harness", arg(&harness), "--scenario", name])
    };
    let rows = check(twin).exits(0).rows();
    assert!(!rows.last().unwrap()["races"].to_string().contains("position"));
    violation(check(scenario))
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn an_atomic_operation_is_no_full_barrier() {
    let trace = flat(&fails_unlike("atomic", "barrier"), "trace");
    assert_has(
        &trace,
        &["STALE", "the full barrier that port/atomics.h promises", "As compiled for AArch64"],
    );
}

/// C11 would let it pass the copy, but no processor does.
#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn an_atomic_operation_stays_after_earlier_loads() {
    let tree = Scratch::new();
    tree.replace_text(
        in_xlog("WALReadFromBuffers", "pg_atomic_read_u64", 2),
        "pg_atomic_read_membarrier_u64",
    );
    tree.replace_text(in_xlog("WALReadFromBuffers", "pg_read_barrier();", 1), "");
    tree.check(&["reader-vs-replacer"]).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_plain_position_that_races_can_tear_and_is_listed() {
    let row = fails_unlike("unlocked", "locked");
    assert_has(&flat(&row, "trace"), &["half of each position", "32-bit"]);
    assert_has(&row["races"].to_string(), &["test->position", "processors.c"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn any_word_of_a_copy_can_be_stale() {
    assert_has(&flat(&fails_unlike("one-copy", "two-copies"), "trace"), &["STALE", "has the mark"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_trees_own_spinlock_runs() {
    let tree = Scratch::new();
    assert!(tree.replace_all("src/include/storage/s_lock.h", "*(lock) = 0;", "*(lock) = 1;") > 0);
    assert_eq!(violation(tree.check(&["marks"]))["property"], "progress");
}

#[test]
#[ignore = "needs PostgreSQL's sources, gcc and herd7"]
fn a_counterexample_says_where_it_can_happen_without_being_asked() {
    let (tree, harness) = (source(18), repo("tests/postgres_c/c/processors.c"));
    let mut check = command(&["check", "--json", "--postgres", arg(&tree), "--harness", arg(&harness)]);
    check
        .args(["--scenario", "atomic"])
        .env("WALBUF_HERD7", std::env::var("WALBUF_HERD7").unwrap_or("herd7".into()));
    let machines = &run(&mut check, b"").exits(1).rows()[0]["machines"];
    assert_eq!((&machines["arm"], &machines["x86"]), (&"allowed".into(), &"forbidden".into()));
}
