//! Weakening barriers at run time.

use super::scratch::{Scratch, in_xlog};
use super::{assert_has, assert_replays, flat, violation};
use crate::common::arg;

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_audit_tells_needed_barriers_from_others() {
    let tree = Scratch::new();
    let inserters = tree.place(in_xlog("GetXLogBuffer", "pg_memory_barrier", 0)) + "=read";
    let in_an_assertion = tree.place(in_xlog("XLogWrite", "pg_read_barrier", 0));
    let sites = ["--site", &inserters, "--site", &in_an_assertion];
    let rows = tree
        .run("audit", &[&["--json", "--subsystem", "wal", "--preemptions", "1"], &sites[..]].concat())
        .exits(0)
        .rows();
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

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn searching_barriers_in_groups_gives_the_verdicts_of_searching_each_alone() {
    let tree = Scratch::new();
    let audit = |more: &[&str]| {
        let options =
            ["--json", "--scenario", "inserter-replacer-reader", "--scenario", "marks", "--preemptions", "1"];
        let rows = tree.run("audit", &[&options, more].concat()).exits(0).rows();
        rows.iter()
            .map(|row| [flat(row, "site"), flat(row, "verdict"), row["property"].to_string()])
            .collect::<Vec<_>>()
    };
    let in_groups = audit(&[]);
    for verdict in ["needed", "unneeded"] {
        assert!(in_groups.iter().filter(|row| row[1] == verdict).count() > 5, "{in_groups:?}");
    }
    // Sites that are named are searched alone.
    assert_eq!(
        audit(&in_groups.iter().flat_map(|[site, ..]| ["--site", site]).collect::<Vec<_>>()),
        in_groups
    );
}
