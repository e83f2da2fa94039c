//! Patches that the harness cannot model, or that crash or loop. None may pass.

use super::scratch::{Line, Scratch, WALSENDER, XLOG, in_xlog};
use super::{assert_has, flat, violation};
use crate::common::{arg, repo};

const SCENARIO: &str = "reader-vs-replacer";
/// A line that the reader comes to, and that the setup does not.
const IN_THE_READER: Line = in_xlog("WALReadFromBuffers", "memcpy", 0);

fn patched(definitions: &str, statement: &str) -> Scratch {
    let tree = Scratch::new();
    tree.add_definitions(XLOG, definitions);
    tree.insert_before(IN_THE_READER, statement);
    tree
}

/// The reason for which a patch is unsupported.
fn reason(tree: &Scratch) -> String {
    let rows = tree.check(&[SCENARIO]).exits(3).rows();
    assert_eq!(rows[0]["verdict"], "unsupported", "{}", rows[0]);
    flat(&rows[0], "reason")
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn an_unknown_call_is_unsupported_until_the_user_gives_a_stub() {
    let tree = patched(
        "extern int count_buffer_hit(void);",
        "if (count_buffer_hit() != 42) elog(ERROR, \"not set up\");",
    );
    assert_has(&reason(&tree), &["count_buffer_hit", &tree.place(IN_THE_READER), "--harness"]);
    tree.run("check", &["--scenario", SCENARIO, "--harness", arg(&repo("tests/postgres_c/c/stubs.c"))])
        .exits(0);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn an_unknown_variable_is_unsupported() {
    let tree = patched("extern const bool skip_the_copy;", "if (skip_the_copy) break;");
    assert_has(&reason(&tree), &["skip_the_copy", &tree.place(IN_THE_READER)]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_copy_by_a_function_that_the_harness_lacks_is_unsupported() {
    assert_has(&reason(&patched("", "strncpy(pdst, psrc, 8);")), &["strncpy"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_store_in_assembly_is_unsupported() {
    let tree = patched("", r#"__asm__ volatile("movq $1, %0" : "=m"(XLogCtl->lastSegSwitchLSN));"#);
    assert_has(&reason(&tree), &["inline assembly", &tree.place(IN_THE_READER)]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_store_that_calls_no_hook_is_unsupported() {
    let tree = patched("", r#"sscanf("1", "%lu", &XLogCtl->asyncXactLSN);"#);
    assert_has(&reason(&tree), &["asyncXactLSN", "cannot see"]);
}

fn fails(tree: &Scratch, property: &str, words: &[&str]) {
    let row = violation(tree.check(&[SCENARIO]));
    assert_eq!(row["property"], property);
    assert_has(&flat(&row, "message"), words);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_crash_gets_a_trace() {
    let tree = patched("", "*(volatile int *)8 = 1;");
    fails(&tree, "no-panic", &["segmentation fault", &tree.place(IN_THE_READER)]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn endless_recursion_gets_a_trace() {
    let tree = patched("static int descend(int depth) { return descend(depth + 1) + 1; }", "descend(0);");
    fails(&tree, "no-panic", &["segmentation fault", "descend"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_loop_gets_a_trace() {
    let tree = patched("", "while (npagebytes > 0) {}");
    fails(&tree, "progress", &["loops without end", &tree.place(IN_THE_READER)]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_failure_in_the_setup_is_reported() {
    let tree = Scratch::new();
    tree.insert_before(in_xlog("XLogWrite", "RefreshXLogWriteResult", 0), "Assert(tli == 2);");
    fails(&tree, "no-panic", &["setup in XLogWrite", "Assert(tli == 2)"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_call_beyond_the_boundary_is_unsupported_with_its_file() {
    let tree = patched("", r#"timestamptz_to_str(0);"#);
    assert_has(
        &reason(&tree),
        &["timestamptz_to_str, which is in src/backend/utils/adt/timestamp.c", "the clock"],
    );
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_new_message_goes_to_the_trees_own_receiver() {
    let tree = Scratch::new();
    tree.replace_text(Line { file: WALSENDER, function: "XLogSendPhysical", text: "'w'", nth: 0 }, "'z'");
    let check = || tree.run("check", &["--json", "--scenario", "physical-segment-end", "--preemptions", "1"]);
    assert_has(&flat(&violation(check()), "message"), &["invalid replication message type"]);

    let file = "src/backend/replication/walreceiver.c";
    let in_receiver = |text| Line { file, function: "XLogWalRcvProcessMsg", text, nth: 0 };
    tree.replace_text(in_receiver("case 'w':"), "case 'z':");
    check().exits(0);
    tree.insert_before(in_receiver("XLogWalRcvWrite("), "buf[0] ^= 1;");
    assert_has(&flat(&violation(check()), "message"), &["XLogWalRcvProcessMsg gives"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_violation_that_only_the_survey_finds_is_a_violation() {
    let tree = Scratch::new();
    // A reader must be preempted to see the log grow.
    let look_twice = "{ XLogRecPtr first = GetXLogInsertRecPtr(); Assert(first == GetXLogInsertRecPtr()); }";
    tree.insert_before(in_xlog("GetFlushRecPtr", "RefreshXLogWriteResult", 0), look_twice);
    let row = violation(tree.run("check", &["--json", "--scenario", "marks", "--preemptions", "0"]));
    assert_eq!(row["engine"], "shuttle-random");
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_loop_that_calls_no_hook_is_stopped_by_the_watchdog() {
    let tree = patched("", "{ extern int walbuf_endless(void); walbuf_endless(); }");
    tree.add_definitions(
        XLOG,
        r#"__asm__(".pushsection .text\nwalbuf_endless: jmp walbuf_endless\n.popsection");"#,
    );
    let rows = tree.check(&[SCENARIO]).exits(1).rows();
    assert_has(&flat(&rows[0], "message"), &["loops without a step"]);
}
