//! The reviewer's questions that docs/postgres.md answers.

use serde_json::{Value, json};

use super::scratch::{Scratch, in_xlog};
use super::{assert_has, assert_replays, flat, violation};

fn on_weak_processors(verdict: &str) -> Value {
    json!({ "c11": "allowed", "x86": "forbidden", "arm": verdict, "power": verdict, "riscv": verdict })
}

#[test]
#[ignore = "needs PostgreSQL's sources, gcc and herd7"]
fn herd7_says_on_which_machines_a_barrier_matters() {
    let tree = Scratch::new();
    // The first has an atomic operation on its way, which keeps an order that C11 does not promise.
    for (site, verdict, is_enough_for_c11) in [
        (tree.place(in_xlog("WALReadFromBuffers", "pg_read_barrier", 0)), "allowed", false),
        (tree.place(in_xlog("GetXLogBuffer", "pg_memory_barrier", 0)) + "=read", "forbidden", true),
        (tree.place(in_xlog("AdvanceXLInsertBuffer", "pg_write_barrier", 1)), "allowed", true),
    ] {
        let row = violation(tree.run("check", &["--json", "--weaken", &site, "--machines"]));
        assert_eq!(row["machines"], on_weak_processors(verdict), "{site}: {}", row["machines_report"]);
        let report = flat(&row, "machines_report");
        assert_eq!(report.contains("With the barrier back, C11 forbids it."), is_enough_for_c11, "{report}");
        assert_has(&flat(&row, "trace"), &["Checked: PostgreSQL 18.", "with walbuf"]);
    }
}

/// With no weakening to go by, the accesses are still cut down and judged.
#[test]
#[ignore = "needs PostgreSQL's sources, gcc and herd7"]
fn so_it_does_for_a_barrier_that_a_patch_has_removed() {
    let tree = Scratch::new();
    tree.replace_text(in_xlog("WALReadFromBuffers", "pg_read_barrier();", 0), "");
    let row = violation(tree.run("check", &["--json", "--scenario", "read-inserted", "--machines"]));
    assert_eq!(row["machines"], on_weak_processors("allowed"), "{}", row["machines_report"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_barriers_after_the_first_check_and_the_flush_mark_cover_for_each_other() {
    let tree = Scratch::new();
    let after_check = tree.place(in_xlog("WALReadFromBuffers", "pg_read_barrier", 0));
    let after_mark = tree.place(in_xlog("GetFlushRecPtr", "RefreshXLogWriteResult", 0));
    let scenario = ["--json", "--scenario", "commit-vs-reader"];
    let check = |more: &[&str]| tree.run("check", &[&scenario, more].concat());

    assert_eq!(violation(check(&["--weaken", &after_mark]))["property"], "no-panic");
    let alone = check(&["--weaken", &after_mark, "--property", "exact-read"]).exits(0).rows();
    assert_eq!(alone[0]["passed_over"], json!(["no-panic"]));

    let rows = tree.run("audit", &[&scenario[..], &["--pairs"]].concat()).exits(0).rows();
    let pair = rows.iter().find(|row| row["sites"] == json!([after_check, after_mark])).unwrap();
    assert_eq!(pair["property"], "exact-read");
    assert_replays(pair);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_unreduced_search_has_the_same_outcomes_and_counterexamples() {
    let tree = Scratch::new();
    let both = |options: &[&str], status| {
        let run =
            |more: &[&str]| tree.run("check", &[&["--json"], options, more].concat()).exits(status).rows();
        let (reduced, whole) = (run(&[]), run(&["--no-reduction"]));
        assert_eq!(reduced.len(), whole.len(), "{options:?}");
        for (reduced, whole) in reduced.iter().zip(&whole) {
            for key in ["scenario", "verdict", "outcomes", "trace"] {
                assert_eq!(reduced[key], whole[key], "{options:?}");
            }
        }
        let executions =
            |rows: &[Value]| rows.iter().filter_map(|row| row["executions"].as_u64()).sum::<u64>();
        // A violation can come before the first repeat.
        assert!(status == 1 || executions(&reduced) < executions(&whole), "{options:?}");
    };
    let subsystems =
        ["wal", "waits", "death", "spinlocks", "crashes"].map(|name| ["--subsystem", name]).concat();
    both(&[&subsystems[..], &["--preemptions", "1", "--executions", "100"]].concat(), 0);
    both(
        &[
            "--scenario",
            "logical-removal",
            "--scenario",
            "checkpoint-vs-reply",
            "--scenario",
            "local-after-rename",
        ],
        0,
    );
    for line in [
        in_xlog("WALReadFromBuffers", "pg_read_barrier", 0),
        in_xlog("AdvanceXLInsertBuffer", "pg_write_barrier", 1),
        in_xlog("GetXLogBuffer", "pg_memory_barrier", 0),
    ] {
        both(&["--preemptions", "1", "--weaken", &tree.place(line)], 1);
    }
}
