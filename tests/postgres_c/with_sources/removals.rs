//! Each safeguard is taken out of the C, and the default run must find that.

use super::scratch::{LWLOCK, Line, Scratch, in_xlog};
use super::{assert_has, flat, violation};

const READ: &str = "pg_read_barrier();";
const WRITE: &str = "pg_write_barrier();";
const FULL: &str = "pg_memory_barrier();";

enum Change {
    /// The text by which the line is found becomes this.
    Text(&'static str),
    DropLine,
}

/// Makes the change, and requires that the default run stops at a violation of `property`.
fn is_caught(line: Line, change: Change, property: &str) -> String {
    let tree = Scratch::new();
    match change {
        Change::Text(new) => tree.replace_text(line, new),
        Change::DropLine => tree.replace_line(line, ""),
    }
    let row = violation(tree.check(&[]));
    assert_eq!(row["property"], property, "{row}");
    flat(&row, "trace")
}

macro_rules! removals {
    ($($name:ident: $line:expr, $change:expr, $property:literal;)*) => {$(
        #[test]
        #[ignore = "needs PostgreSQL's sources and gcc"]
        fn $name() {
            is_caught($line, $change, $property);
        }
    )*};
}

removals! {
    second_tag_check: in_xlog("WALReadFromBuffers", "->xlblocks[", 1), Change::DropLine, "exact-read";
    barrier_between_the_loads_of_the_marks: in_xlog("RefreshXLogWriteResult", READ, 0), Change::Text(""), "no-panic";
    barrier_before_the_copy: in_xlog("WALReadFromBuffers", READ, 0), Change::Text(""), "exact-read";
    barrier_before_the_zeroing: in_xlog("AdvanceXLInsertBuffer", WRITE, 0), Change::Text(""), "exact-read";
    barrier_before_the_new_tag: in_xlog("AdvanceXLInsertBuffer", WRITE, 1), Change::Text(""), "exact-read";
    barrier_between_the_stores_of_the_marks: in_xlog("XLogWrite", WRITE, 0), Change::Text(""), "ordered-marks";
    inserters_barrier: in_xlog("GetXLogBuffer", FULL, 0), Change::Text(""), "exact-read";
    write_half_of_the_inserters_barrier: in_xlog("GetXLogBuffer", FULL, 0), Change::Text(READ), "exact-read";
    read_half_of_the_inserters_barrier: in_xlog("GetXLogBuffer", FULL, 0), Change::Text(WRITE), "no-panic";
    clearing_the_tag: in_xlog("AdvanceXLInsertBuffer", "pg_atomic_write_u64", 0), Change::DropLine, "exact-read";
    advertising_progress: in_xlog("GetXLogBuffer", "WALInsertLockUpdateInsertingAt", 0), Change::DropLine, "progress";
    waiting_for_the_write: in_xlog("AdvanceXLInsertBuffer", "if (", 0), Change::Text("if (false && "), "safe-reuse";
    sync_at_a_segments_end: in_xlog("XLogWrite", "issue_xlog_fsync", 0), Change::DropLine, "durable";
    second_try_after_joining_a_locks_queue:
        Line { file: LWLOCK, function: "LWLockAcquire", text: "LWLockAttemptLock", nth: 1 }, Change::DropLine, "progress";
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn barrier_after_the_copy_with_a_trace_in_the_trees_own_terms() {
    let copy = Scratch::new().place(in_xlog("WALReadFromBuffers", "memcpy", 0));
    let trace = is_caught(in_xlog("WALReadFromBuffers", READ, 1), Change::Text(""), "exact-read");
    let wrong_read = format!("[{copy}] THIS READ GOES WRONG");
    assert_has(
        &trace,
        &["WALReadFromBuffers:", "takes WALBufMappingLock", "sets xlblocks[0] = 0", "STALE", &wrong_read],
    );
    assert!(!trace.contains("lwlock.c"), "{trace}");
}
