//! The changes that docs/postgres.md reports on.

use super::scratch::{Line, Scratch, WALSENDER, WALSUMMARIZER, XLOGUTILS, in_xlog};
use super::{assert_has, flat, violation};
use crate::common::{arg, repo};

/// Each page callback's read of the file, and the scenario in which its reader crosses a segment's end.
const CALLBACKS: [(Line, &str); 3] = [
    (reads_file(XLOGUTILS, "read_local_xlog_page_guts"), "local-segment-end"),
    (reads_file(WALSENDER, "logical_read_xlog_page"), "logical-segment-end"),
    (reads_file(WALSUMMARIZER, "summarizer_read_local_xlog_page"), "summarizer-segment-end"),
];

const fn reads_file(file: &'static str, function: &'static str) -> Line {
    Line { file, function, text: "WALRead(", nth: 0 }
}

/// `on_a_hit` is made of that file's flags.
fn read_buffers_first(tree: &Scratch, callback: Line, on_a_hit: &str) {
    let function = include_str!("../c/buffers_first.c");
    tree.replace_text(callback, "read_buffers_first(");
    tree.add_definitions(callback.file, &format!("#define ON_A_HIT {on_a_hit}\n{function}"));
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_naive_buffer_first_callback_reads_the_wrong_file() {
    let tree = Scratch::new();
    for (callback, scenario) in CALLBACKS {
        tree.undo();
        read_buffers_first(&tree, callback, "DO_NOTHING");
        let row = violation(tree.check(&[scenario]));
        assert_eq!(row["property"], "exact-read");
        assert_has(
            &flat(&row, "trace"),
            &["KEPT OPEN: the file that was segment 1", "THIS READ GOES WRONG", "any hardware"],
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn buffer_first_callbacks_must_close_the_open_file_and_name_the_timeline() {
    let tree = Scratch::new();
    let with = |on_a_hit| {
        tree.undo();
        for (callback, _) in CALLBACKS {
            read_buffers_first(&tree, callback, on_a_hit);
        }
    };
    with("CLOSE");
    assert_eq!(violation(tree.check(&["local-promotion"]))["property"], "named-timeline");
    with("NAME");
    let row = violation(tree.check(&["local-promotion"]));
    assert_has(&flat(&row, "trace"), &["exact-read is violated", "KEPT OPEN"]);

    with("CLOSE | NAME");
    let kinds = ["segment-end", "partial-page", "recycling", "removal", "promotion", "edge-promotion"];
    let names = ["local", "logical", "summarizer"].map(|reader| kinds.map(|kind| format!("{reader}-{kind}")));
    let names = names.iter().flatten().map(String::as_str).chain(["many-readers"]);
    let rows = tree.check(&names.collect::<Vec<_>>()).exits(0).rows();
    let unreached = rows.last().unwrap()["unreached"]["functions"].to_string();
    assert!(!unreached.contains("read_buffers_first"), "{unreached}");
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn two_callers_that_postgresql_does_not_have_fail() {
    let (tree, hazards) = (Scratch::new(), repo("tests/postgres_c/c/hazards.c"));
    let check = |scenario| tree.run("check", &["--json", "--harness", arg(&hazards), "--scenario", scenario]);
    let row = violation(check("read-up-to-written"));
    assert_has(&flat(&row, "trace"), &["cannot read past end", "sees logInsertResult", "STALE"]);
    let row = violation(check("read-inserted-or-file"));
    assert_has(&flat(&row, "trace"), &["WALRead gives the reader 00", "sees xlblocks", "STALE"]);
}

/// Prepares a page outside WALBufMappingLock, in three attempts, each of which mends the one before.
#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn preparing_pages_outside_the_mapping_lock_takes_three_attempts() {
    let tree = Scratch::new();
    let advance = |text| in_xlog("AdvanceXLInsertBuffer", text, 0);

    // The lock covers only the claim of a page.
    tree.replace_line(advance("->InitializedUpTo ="), "LWLockAcquire(WALBufMappingLock, LW_EXCLUSIVE);");
    let claim = "XLogCtl->InitializedUpTo += XLOG_BLCKSZ; LWLockRelease(WALBufMappingLock);";
    tree.insert_before(advance("pg_atomic_write_u64"), claim);
    let row = violation(tree.check(&["inserter-replacer-reader"]));
    assert_has(&flat(&row, "message"), &["replacer's zeroing of the page before the inserter's copy"]);

    // An inserter waits for a page that another backend has claimed, and has a barrier in place of the lock.
    let wait =
        "while ((endptr = pg_atomic_read_u64(XLogCtl->xlblocks + idx)) != expectedEndPtr) pg_spin_delay();";
    tree.replace_line(in_xlog("GetXLogBuffer", "->xlblocks[", 1), &format!("{wait} pg_memory_barrier();"));
    let row = violation(tree.check(&["inserter-replacer-reader"]));
    assert_has(&flat(&row, "message"), &["inserter's copy into the page before the replacer's zeroing"]);

    // A tag of 0 may mean that a page is being prepared, so the end of the buffer's old page is computed.
    let old_end = "OldPageRqstPtr = XLogCtl->InitializedUpTo - XLogCtl->XLogCacheBlck * XLOG_BLCKSZ;";
    tree.replace_line(advance("->xlblocks["), old_end);
    tree.run("check", &["--subsystem", "wal"]).exits(0);
    let new_barrier = tree.place(in_xlog("GetXLogBuffer", "pg_memory_barrier", 0));
    violation(tree.run("check", &["--json", "--scenario", "many-writers", "--weaken", &new_barrier]));
}

/// As when spinlocks are made of atomics, and a sender spins for one on its way to its sleep.
#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_spin_before_a_wait_does_not_use_up_its_time_out() {
    let tree = Scratch::new();
    let wait = Line { file: WALSENDER, function: "WalSndWait", text: "ModifyWaitEvent(", nth: 0 };
    tree.insert_before(wait, "while (GetXLogWriteRecPtr() < 0x240) pg_spin_delay();");
    tree.check(&["physical-partial-page"]).exits(0);
}

/// A reservation without a lock would be like this: another backend can run before a record gets its `xl_prev`.
#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn records_may_get_their_links_in_any_order() {
    let tree = Scratch::new();
    let a_step = "pg_atomic_read_u64(&XLogCtl->logFlushResult);";
    tree.insert_before(in_xlog("ReserveXLogInsertLocation", "*PrevPtr = ", 0), a_step);
    tree.check(&["two-committers"]).exits(0);
}
