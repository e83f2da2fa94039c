//! The ways in which master moves away from a release, each as a small edit to 18.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::scratch::{Line, Scratch, XLOG, in_xlog};
use super::{assert_has, flat, violation};
use crate::common::{arg, run};

const XLOG_H: &str = "src/include/access/xlog.h";
const XLOGINSERT: &str = "src/backend/access/transam/xloginsert.c";
const NEW_FILE: &str = "src/backend/access/transam/flushcount.c";
const IN_A_FLUSH: Line = in_xlog("XLogFlush", "WalSndWakeupProcessRequests", 0);
const IN_THE_LIST: Line = Line {
    file: "src/backend/storage/ipc/ipci.c",
    function: "CreateOrAttachShmemStructs",
    text: "WalSndShmemInit();",
    nth: 0,
};

/// A module that counts flushes, unless it has no memory.
const MODULE: &str = r#"#include "postgres.h"
#include "port/atomics.h"
#include "storage/shmem.h"

static pg_atomic_uint32 *flushes;

void
FlushCountShmemInit(void)
{
	bool found;

	flushes = ShmemInitStruct("flushes", sizeof(*flushes), &found);
}

void
CountFlush(void)
{
	if (flushes != NULL && pg_atomic_fetch_add_u32(flushes, 1) == 2)
		elog(ERROR, "the third flush");
}
"#;

fn with_module(is_listed: bool) -> Scratch {
    let tree = Scratch::new();
    tree.write(NEW_FILE, MODULE);
    tree.add_definitions(XLOG, "extern void CountFlush(void);");
    tree.insert_before(IN_A_FLUSH, "CountFlush();");
    if is_listed {
        tree.replace_text(IN_THE_LIST, "WalSndShmemInit();\nFlushCountShmemInit();");
    }
    tree
}

fn added_files(row: &Value) -> String {
    row["added_files"].to_string()
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_new_argument_comes_from_the_trees_own_caller() {
    let tree = Scratch::new();
    tree.replace(XLOG_H, "bool topxid_included);", "bool topxid_included, int answer);");
    tree.replace_text(in_xlog("XLogInsertRecord", "topxid_included)", 0), "topxid_included, int answer)");
    tree.insert_before(in_xlog("XLogInsertRecord", "START_CRIT_SECTION", 0), "Assert(answer == 42);");
    tree.replace_text(
        Line { file: XLOGINSERT, function: "XLogInsert", text: " topxid_included);", nth: 0 },
        " topxid_included, 42);",
    );
    tree.check(&["marks"]).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_new_file_is_found_named_and_checked_and_its_module_is_started() {
    let tree = with_module(true);
    let rows = tree.check(&["reader-vs-replacer"]).exits(0).rows();
    assert_has(&added_files(&rows[0]), &[NEW_FILE, "waiteventset.c"]);
    assert_has(&tree.run("check", &["--scenario", "reader-vs-replacer"]).exits(0).stdout, &["flushcount.c"]);
    let row = violation(tree.check(&["marks"]));
    assert_has(&flat(&row, "message"), &["CountFlush at flushcount.c:19", "the third flush"]);

    // Back on a branch that lacks the file.
    tree.undo();
    assert!(!added_files(&tree.check(&["marks"]).exits(0).rows()[0]).contains(NEW_FILE));
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_module_that_was_not_started_is_no_pass() {
    let rows = with_module(false).check(&["two-committers"]).exits(3).rows();
    assert_eq!(rows[0]["verdict"], "unsupported");
    assert_has(&flat(&rows[0], "reason"), &["FlushCountShmemInit asks for shared memory at flushcount.c:12"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn modules_may_be_listed_in_a_header_and_have_callbacks() {
    let tree = with_module(false);
    let types =
        "typedef struct { const char *name; ssize_t size; size_t alignment; void **ptr; } ShmemStructOpts;
        typedef struct { void (*request_fn)(void *), (*init_fn)(void *); void *opaque_arg; } ShmemCallbacks;
        extern void ShmemRequestStructWithOpts(const ShmemStructOpts *options);
        extern void InitShmemAllocation(void);";
    tree.replace("src/include/storage/shmem.h", "extern void InitShmemAllocation(void);", types);
    let list = ["Absent", "Old", "FlushCount"].map(|name| format!("PG_SHMEM_SUBSYSTEM({name}Callbacks)\n"));
    tree.write("src/include/storage/subsystemlist.h", &list.concat());
    tree.add_definitions(
        XLOG,
        "#define MODULE(name) { extern void name(void) __attribute__((weak, visibility(\"hidden\"))); if (name) name(); }
        static void start_old(void *unused) {
        #include \"modules.inc\"
        }
        const ShmemCallbacks OldCallbacks = {.init_fn = start_old};",
    );
    tree.replace(NEW_FILE, "FlushCountShmemInit(void)", "RequestFlushCount(void *unused)");
    tree.replace(NEW_FILE, "\tbool found;\n", "");
    tree.replace(
        NEW_FILE,
        "flushes = ShmemInitStruct(\"flushes\", sizeof(*flushes), &found);\n}",
        "ShmemRequestStructWithOpts(&(ShmemStructOpts){\"flushes\", 4, 0, (void **) &flushes});\n}
        const ShmemCallbacks FlushCountCallbacks = {.request_fn = RequestFlushCount};",
    );
    assert_has(&flat(&violation(tree.check(&["two-committers"])), "message"), &["the third flush"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_new_line_of_start_up_runs() {
    let tree = Scratch::new();
    tree.insert_before(
        in_xlog("StartupXLOG", "LogwrtRqst.Write = EndOfLog", 0),
        "XLogCtl->lastFpwDisableRecPtr = 7;",
    );
    tree.insert_before(IN_A_FLUSH, "Assert(XLogCtl->lastFpwDisableRecPtr == 7);");
    tree.check(&["marks"]).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn c11_loads_and_stores_are_checked_with_their_orderings() {
    let tree = Scratch::new();
    let first_check = in_xlog("WALReadFromBuffers", "pg_atomic_read_u64(&XLogCtl->xlblocks[idx])", 0);
    let site = tree.place(first_check);
    tree.replace_text(first_check, "__atomic_load_n(&XLogCtl->xlblocks[idx].value, __ATOMIC_ACQUIRE)");
    let new_tag = in_xlog(
        "AdvanceXLInsertBuffer",
        "pg_atomic_write_u64(&XLogCtl->xlblocks[nextidx], NewPageEndPtr)",
        0,
    );
    tree.replace_text(
        new_tag,
        "__atomic_store_n(&XLogCtl->xlblocks[nextidx].value, NewPageEndPtr, __ATOMIC_RELEASE)",
    );
    tree.replace_text(in_xlog("AdvanceXLInsertBuffer", "pg_write_barrier();", 1), "");
    let quick = |more: &[&str]| {
        tree.run(
            "check",
            &[&["--json", "--scenario", "inserter-replacer-reader", "--preemptions", "1"], more].concat(),
        )
    };
    assert!(!quick(&[]).exits(0).rows().last().unwrap()["unreached"].to_string().contains(&site));
    let store = tree.place(in_xlog("AdvanceXLInsertBuffer", "__atomic_store_n", 0));
    violation(quick(&["--weaken", &store]));
    quick(&["--weaken", &site]).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_spinlock_keeps_its_name_in_an_inline_function() {
    let tree = Scratch::new();
    let inline = "static inline void SpinLockAcquire(volatile slock_t *lock) { S_LOCK(lock); }";
    tree.replace("src/include/storage/spin.h", "#define SpinLockAcquire(lock) S_LOCK(lock)", inline);
    let twice = "SpinLockAcquire(&XLogCtl->info_lck); SpinLockAcquire(&XLogCtl->info_lck);";
    tree.insert_before(in_xlog("WALReadFromBuffers", "memcpy", 0), twice);
    assert_has(&flat(&violation(tree.check(&["reader-vs-replacer"])), "trace"), &["info_lck"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_branch_with_older_files_gets_its_own_generated_headers() {
    let tree = Scratch::new();
    tree.check(&["marks"]).exits(0);
    let events = "src/backend/utils/activity/wait_event_names.txt";
    tree.replace(
        events,
        "\nWAL_WRITE\t\"Waiting for a write",
        "\nWAL_WRITE_AGAIN\t\"Waiting again.\"\nWAL_WRITE\t\"Waiting for a write",
    );
    tree.insert_before(IN_A_FLUSH, "pgstat_report_wait_start(WAIT_EVENT_WAL_WRITE_AGAIN);");
    run(Command::new("touch").args(["-d", "2001-01-01"]).arg(tree.root.join(events)), b"").exits(0);
    tree.check(&["marks"]).exits(0);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_build_option_is_passed_on_or_refused_by_name() {
    let tree = Scratch::new();
    tree.insert_before(
        IN_A_FLUSH,
        "\n#ifdef USE_INJECTION_POINTS\nelog(ERROR, \"the option is on\");\n#endif\n",
    );
    tree.check(&["marks"]).exits(0);
    let with = |option| tree.run("check", &["--json", "--scenario", "marks", "--configure", option]);
    assert_has(&flat(&violation(with("--enable-injection-points")), "message"), &["the option is on"]);
    with("--with-unicorns").refuses(&["--with-unicorns"]);
    with("--with-wal-blocksize=4").refuses(&["--with-wal-blocksize=4 would have no effect"]);
    tree.write("src/include/pg_config.h", "");
    with("--enable-injection-points").refuses(&["configured in place"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_failure_to_compile_is_laid_to_whoever_is_at_fault() {
    let tree = Scratch::new();
    tree.replace_all(XLOG, "UpdateControlFile", "SaveControlFile");
    tree.check(&[]).refuses(&["UpdateControlFile", "The fault is walbuf's and not the tree's"]);

    tree.undo();
    let folder = tempfile::tempdir().unwrap();
    let own = folder.path().join("own.c");
    fs::write(&own, "int broken = ;").unwrap();
    tree.run("check", &["--harness", arg(&own)]).refuses(&["own.c does not compile; correct it"]);

    tree.insert_before(IN_A_FLUSH, "misspelt_name = 1;");
    let place = format!("{}/{XLOG}:{}", tree.root.display(), tree.number(IN_A_FLUSH));
    tree.check(&[]).refuses(&[
        &place,
        "misspelt_name",
        "the tree does not compile, even without the harness",
    ]);
}
