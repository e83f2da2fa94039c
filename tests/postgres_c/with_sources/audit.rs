//! Weakening barriers at run time.

use super::scratch::{Scratch, in_xlog};
use super::{assert_has, assert_replays, flat, violation};
use crate::common::{arg, command, repo, run};

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_audit_tells_needed_barriers_from_others() {
    let tree = Scratch::new();
    let inserters = tree.place(in_xlog("GetXLogBuffer", "pg_memory_barrier", 0)) + "=read";
    let in_an_assertion = tree.place(in_xlog("XLogWrite", "pg_read_barrier", 0));
    let rows =
        tree.run("audit", &["--json", "--site", &inserters, "--site", &in_an_assertion]).exits(0).rows();
    let verdicts: Vec<_> = rows.iter().map(|row| [flat(row, "site"), flat(row, "verdict")]).collect();
    assert_eq!(verdicts, [[inserters.as_str(), "needed"], [in_an_assertion.as_str(), "unneeded"]]);
    assert_replays(&rows[0]);
    assert_has(&flat(&rows[0], "trace"), &["ONLY a read barrier, not a full barrier"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn one_barrier_is_dropped_and_shown_as_text_and_as_a_page() {
    let (tree, folder) = (Scratch::new(), tempfile::tempdir().unwrap());
    let site = tree.place(in_xlog("WALReadFromBuffers", "pg_read_barrier", 1));
    let page = folder.path().join("trace.html");
    let row = violation(tree.run("check", &["--json", "--weaken", &site, "--html", arg(&page)]));
    assert_has(&flat(&row, "trace"), &[&format!("NO read barrier [{site}]")]);
    assert_has(&std::fs::read_to_string(page).unwrap(), &[&site, "xlblocks[0]"]);

    // A pass would seem to say that something can go.
    let no_barrier = tree.place(in_xlog("WALReadFromBuffers", "memcpy", 0));
    tree.run("check", &["--scenario", "marks", "--weaken", &no_barrier]).refuses(&["no barrier at"]);
}

/// Lines move between minor versions, so their numbers are not compared.
fn without_line_numbers(trace: &str) -> String {
    let mut parts = trace.split("xlog.c:");
    let first = parts.next().unwrap_or_default().to_owned();
    first
        + &parts
            .map(|part| part.trim_start_matches(|letter: char| letter.is_ascii_digit()))
            .collect::<String>()
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_readme_shows_the_real_trace() {
    let tree = Scratch::new();
    let site = tree.place(in_xlog("WALReadFromBuffers", "pg_read_barrier", 1));
    let mut check = command(&["check", "--json", "--postgres", ".", "--weaken", &site]);
    let rows = run(check.current_dir(&tree.root), b"").exits(1).rows();
    let trace = rows[0]["trace"].as_str().unwrap();

    let readme = std::fs::read_to_string(repo("README.md")).unwrap();
    let (before, rest) = readme.split_once("```text\n").unwrap();
    let (shown, after) = rest.split_once("\n```").unwrap();
    if std::env::var_os("WALBUF_UPDATE").is_some() {
        std::fs::write(repo("README.md"), format!("{before}```text\n{trace}\n```{after}")).unwrap();
    } else {
        assert!(
            without_line_numbers(&without_build(shown)) == without_line_numbers(&without_build(trace)),
            "WALBUF_UPDATE=1 writes:\n{trace}"
        );
    }
}

/// A trace without the lines that name the compiler and the commit.
fn without_build(trace: &str) -> String {
    let (before, rest) = trace.split_once("Checked: ").unwrap();
    format!("{before}{}", &rest[rest.find("Scenario ").unwrap()..])
}
