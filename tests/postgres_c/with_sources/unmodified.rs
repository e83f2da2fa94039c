//! PostgreSQL as it is released.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::scratch::{Scratch, in_xlog};
use super::{assert_has, flat, source};
use crate::common::{arg, command, repo, run};

/// Every file's name, size and time of change.
fn listing(tree: &Path) -> String {
    run(Command::new("find").arg("-H").arg(tree).args(["-printf", "%p %s %C@\n"]), b"").exits(0).stdout
}

fn check(major: u32, compiler: &str, more: &[&str]) -> Vec<Value> {
    let (tree, elsewhere) = (source(major), tempfile::tempdir().unwrap());
    let before = listing(&tree);
    let mut check =
        command(&[&["check", "--json", "--postgres", arg(&tree), "--cc", compiler], more].concat());
    // Other tests share gcc's build of 18, which other options would have them compile again.
    if (major, compiler) != (18, "gcc") {
        check.env("WALBUF_CFLAGS", "-Wall -Werror");
    }
    let rows = run(check.current_dir(&elsewhere), b"").exits(0).rows();
    assert!(listing(&tree) == before, "the tree was changed");
    rows
}

fn holds(major: u32, compiler: &str) {
    let rows = check(major, compiler, &[]);
    let findings = fs::read_to_string(repo("docs/findings.md")).unwrap();
    assert!(rows.len() > 90);
    for row in &rows {
        let is_known =
            row["verdict"] == "known" && findings.contains(&format!("`{}`", flat(row, "scenario")));
        assert!(row["verdict"] == "holds" || is_known, "{row}");
        assert!(row["postgres"].as_str().unwrap().starts_with(&major.to_string()));
        assert!(row["subsystem"].is_string());
        assert!(row["assumptions"].is_array() && row["not_modelled"].is_array());
    }
    let self_test = rows.last().unwrap();
    assert_eq!(self_test["scenario"], "self-test");
    let lines = |key| self_test["unreached"]["lines_of_code"]["xlog.c"][key].as_u64().unwrap();
    assert!(100 * lines("run") >= 45 * lines("all"), "{} of {} lines", lines("run"), lines("all"));
    let unreached = self_test["unreached"]["functions"].to_string();
    assert_has(&unreached, &["\"CreateRestartPoint\"", "\"XLogSendLogical\""]);
    for function in [
        "WALReadFromBuffers",
        "XLogBackgroundFlush",
        "ReserveXLogSwitch",
        "LWLockWakeup",
        "LWLockDequeueSelf",
        "WalSndLoop",
        "WalSndWait",
        "logical_read_xlog_page",
        "read_local_xlog_page",
        "summarizer_read_local_xlog_page",
    ] {
        assert!(!unreached.contains(&format!("\"{function}\"")), "{function} has not run");
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn version_18_holds_with_gcc() {
    holds(18, "gcc");
}

/// So a whole run with one compiler speaks for the other.
#[test]
#[ignore = "needs PostgreSQL's sources, gcc and clang"]
fn gcc_and_clang_give_the_same_executions() {
    let options =
        ["--subsystem", "wal", "--subsystem", "crashes", "--preemptions", "1", "--executions", "50"];
    let counts = |compiler| {
        let rows = check(17, compiler, &options);
        rows.iter().map(|row| (flat(row, "scenario"), row["executions"].as_u64())).collect::<Vec<_>>()
    };
    assert_eq!(counts("gcc"), counts("clang"));
}

#[test]
#[ignore = "needs PostgreSQL's sources and clang"]
fn version_17_holds_with_clang() {
    holds(17, "clang");
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn version_19_holds_once_debian_has_it() {
    if source(19).exists() {
        holds(19, "gcc");
    } else {
        println!("NOT TESTED: the source of version 19 is not there");
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_pass_says_what_it_rests_on_and_what_has_not_run() {
    let tree = Scratch::new();
    let never = in_xlog("WALReadFromBuffers", "return 0;", 0);
    tree.replace_line(never, "{ pg_memory_barrier(); return 0; }");
    let text = tree
        .run("check", &["--scenario", "marks", "--scenario", "segment-switch", "--unreached"])
        .exits(0)
        .stdout;
    assert_has(
        &text,
        &[
            "PostgreSQL 18.",
            "stale reads<=1",
            "Self-test passed",
            "Assumed:",
            "Not modelled: a crash during a promotion",
        ],
    );
    let (functions, barriers) = text.split_once("Barriers that no scenario has come to").unwrap();
    assert_has(functions, &["WALReadFromBuffers"]);
    assert_has(barriers, &[&tree.place(never)]);

    tree.run("check", &["--scenario", "nope"]).refuses(&["no such scenario", "--list"]);
    tree.run("check", &["--scenario", "marks", "--time", "0"]).exits(3);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_self_test_adds_the_files_that_only_it_comes_to() {
    let tree = Scratch::new();
    let file = "src/backend/access/transam/readcount.c";
    tree.write(file, "void\nCountRead(void)\n{\n}\n");
    tree.insert_before(
        in_xlog("WALReadFromBuffers", "memcpy", 0),
        "{ extern void CountRead(void); CountRead(); }",
    );
    let rows = tree.check(&["marks"]).exits(0).rows();
    assert!(!rows[0]["added_files"].to_string().contains(file));
    assert_has(&rows[1]["added_files"].to_string(), &[file]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_tree_in_which_barriers_make_no_difference_fails_the_self_test() {
    let tree = Scratch::new();
    tree.insert_before(in_xlog("WALReadFromBuffers", "RecoveryInProgress", 0), "return 0;");
    let rows = tree.check(&["marks"]).exits(3).rows();
    assert_eq!((&rows[0]["verdict"], &rows[1]["verdict"]), (&"holds".into(), &"inconclusive".into()));
    assert_has(&rows[1].to_string(), &["self-test", "holds even without its barriers"]);
}
