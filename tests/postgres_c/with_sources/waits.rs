//! Lost wake-ups and exits: the published findings, and the kinds of bug that PostgreSQL has had.

use std::fs;

use serde_json::{Value, json};

use super::scratch::{LWLOCK, Line, Scratch, WALSENDER, in_xlog};
use super::{assert_has, flat, review_subsystem, source, violation};
use crate::common::{Ran, arg, command, repo, run};

const SYNCREP: &str = "src/backend/replication/syncrep.c";
const LATCH: &str = "src/backend/storage/ipc/latch.c";
const CONDITION_VARIABLE: &str = "src/backend/storage/lmgr/condition_variable.c";
const BUFMGR: &str = "src/backend/storage/buffer/bufmgr.c";

const fn line(file: &'static str, function: &'static str, text: &'static str) -> Line {
    Line { file, function, text, nth: 0 }
}

const WAKE_AFTER_A_FLUSH: Line = in_xlog("XLogFlush", "WalSndWakeupProcessRequests", 0);
const SENDERS_SLEEP: Line = line(WALSENDER, "WalSndWait", "if (WaitEventSetWait(");

/// The default run of these scenarios, in which the published findings are passed over.
fn check_waits(tree: &Scratch) -> Ran {
    tree.run("check", &["--json", "--subsystem", "waits"])
}

/// Applies the fix as docs/findings.md gives it.
fn fix_logical_sender(tree: &Scratch) {
    let page = fs::read_to_string(repo("docs/findings.md")).unwrap();
    let blocks: Vec<_> = page.split("```c\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    let [variable, remember, look_again] = blocks[..] else { panic!("the fix has three parts: {blocks:?}") };
    tree.insert_before(SENDERS_SLEEP, look_again);
    tree.insert_before(line(WALSENDER, "WalSndWaitForWal", "WalSndWait(wakeEvents"), remember);
    tree.add_definitions(WALSENDER, variable);
}

fn review(base: &std::path::Path, patch: &str) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, patch).unwrap();
    review_subsystem("waits", base, file.path(), &["--json"])
}

fn last(rows: Vec<Value>) -> Value {
    rows.into_iter().next_back().unwrap()
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_finding_that_is_named_has_a_trace_that_shows_the_point() {
    let tree = Scratch::new();
    for (scenario, look) in [
        ("logical-wakeup", "sees logFlushResult"),
        ("standby-slots-wakeup", "takes ReplicationSlotControlLock"),
    ] {
        let row = violation(tree.check(&[scenario]));
        assert_eq!(row["property"], "timely-wakeup");
        let mut rest = flat(&row, "trace");
        for step in
            [look, "finds nobody on the wait list", "joins the wait list", "sleeps until", "TIMES OUT"]
        {
            rest =
                rest.split_once(step).unwrap_or_else(|| panic!("{step:?} is not next in: {rest}")).1.into();
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_physical_sender_holds_just_where_it_looks_again() {
    for (tree, flags) in [(source(17), "-Wall -Werror"), (source(18), "")] {
        let code = fs::read_to_string(tree.join(WALSENDER)).unwrap();
        let wait = code.split_once("\nWalSndWait(").unwrap().1.split_once("\n}").unwrap().0;
        let status = if wait.contains("GetFlushRecPtr") { 0 } else { 1 };
        // With these options it shares the builds of the unmodified trees.
        let mut check = command(&["check", "--postgres", arg(&tree), "--scenario", "physical-wakeup"]);
        run(check.env("WALBUF_CFLAGS", flags), b"").exits(status);
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_review_says_that_the_fix_cures_two_findings_and_blames_a_patch_that_brings_one_back() {
    let tree = Scratch::new();
    fix_logical_sender(&tree);
    let fixed = ["logical-wakeup", "cascading-logical-wakeup", "promotion-wakeup", "standby-slots-wakeup"];
    tree.check(&fixed).exits(0);
    let row = last(review(&source(18), &tree.diff()).exits(0).rows());
    assert_eq!(row["cured"], json!(["logical-sender", "standby-slots"]));

    let remember = fs::read_to_string(tree.root.join(WALSENDER)).unwrap();
    let number = remember.lines().position(|text| text == "lastSeenPtr = RecentFlushPtr;").unwrap() + 1;
    let forget = format!(
        "--- a/{WALSENDER}\n+++ b/{WALSENDER}\n@@ -{number} +{number} @@\n\
         -lastSeenPtr = RecentFlushPtr;\n+lastSeenPtr = wait_event == WAIT_EVENT_WAL_SENDER_WAIT_FOR_WAL ? RecentFlushPtr : PG_UINT64_MAX;\n"
    );
    assert_eq!(last(review(&tree.root, &forget).exits(1).rows())["broken"], json!(["standby-slots-wakeup"]));
}

/// Each of these is lost by the same senders in the same scenarios as a published finding.
#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_finding_hides_no_other_lost_wakeup() {
    let tree = Scratch::new();
    let no_wakeup = |tree: &Scratch| tree.replace_line(WAKE_AFTER_A_FLUSH, "");
    let too_early = |tree: &Scratch| {
        no_wakeup(tree);
        tree.insert_before(
            in_xlog("XLogWrite", "if (LogwrtResult.Flush < WriteRqst.Flush", 0),
            "WalSndWakeup(true, true);",
        );
    };
    let wrong_list = |tree: &Scratch| {
        tree.replace_text(line(WALSENDER, "WalSndWakeup", "wal_replay_cv"), "wal_confirm_rcv_cv");
    };
    // This one too needs a preemption, and it leaves the finding's executions as they are.
    let latch_reset = |tree: &Scratch| tree.insert_before(SENDERS_SLEEP, "ResetLatch(MyLatch);");
    // The sender is woken and sees the new position, but has decided by the old one.
    let late_look = |tree: &Scratch| {
        let look = "RecentFlushPtr = GetFlushRecPtr(NULL);";
        tree.insert_before(line(WALSENDER, "WalSndWaitForWal", "WalSndCaughtUp = true;"), look);
        tree.replace_text(
            line(WALSENDER, "WalSndWaitForWal", look),
            &format!("{{ if (RecentFlushPtr == 0 || RecentFlushPtr >= loc) {look} }}"),
        );
    };
    for slip in [&no_wakeup as &dyn Fn(&Scratch), &too_early, &wrong_list, &latch_reset, &late_look] {
        tree.undo();
        slip(&tree);
        let row = violation(check_waits(&tree));
        assert_eq!(row["property"], "timely-wakeup");
        assert!(["physical-wakeup", "logical-wakeup"].contains(&flat(&row, "scenario").as_str()), "{row}");
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_finding_is_known_whatever_a_wait_lists_lock_is_made_of() {
    let tree = Scratch::new();
    tree.add_definitions(
        CONDITION_VARIABLE,
        "#undef SpinLockAcquire
        #undef SpinLockRelease
        #define SpinLockAcquire(lock) while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE)) pg_spin_delay()
        #define SpinLockRelease(lock) __atomic_store_n(lock, 0, __ATOMIC_RELEASE)",
    );
    let rows = tree.run("check", &["--json", "--subsystem", "waits", "--preemptions", "1"]).exits(0).rows();
    assert!(rows.iter().any(|row| row["finding"] == "logical-sender"));
}

/// Replaces a text, and requires that a property then fails in a scenario that holds without that.
fn is_caught(place: Line, new: &str, scenario: &str, property: &str) -> String {
    let tree = Scratch::new();
    tree.replace_text(place, new);
    let row = violation(tree.check(&[scenario]));
    assert_eq!(row["property"], property, "{row}");
    flat(&row, "trace")
}

macro_rules! kinds {
    ($($name:ident: $place:expr, $new:literal, $scenario:literal, $property:literal;)*) => {$(
        #[test]
        #[ignore = "needs PostgreSQL's sources and gcc"]
        fn $name() {
            is_caught($place, $new, $scenario, $property);
        }
    )*};
}

kinds! {
    a_call_to_wake_everybody_leaves_early:
        line(SYNCREP, "SyncRepWakeQueue", "!all && "), "", "sync-standby-removed", "progress";
    only_one_kind_of_waiter_is_woken:
        line(SYNCREP, "SyncRepReleaseWaiters", "false, SYNC_REP_WAIT_WRITE"), "false, SYNC_REP_WAIT_FLUSH",
        "sync-commit-levels", "progress";
    a_waiter_sleeps_again_off_the_list:
        line(CONDITION_VARIABLE, "ConditionVariableTimedSleep", "proclist_push_tail("), "if (0) proclist_push_tail(",
        "standby-slots-function", "timely-wakeup";
    a_signal_is_looked_for_before_the_latch_is_reset:
        line(SYNCREP, "SyncRepWaitForLSN", "rc = WaitLatch("), "ResetLatch(MyLatch); rc = WaitLatch(",
        "cancelled-sync-commit", "progress";
    a_waiter_outlives_the_postmaster:
        line(SYNCREP, "SyncRepWaitForLSN", "if (rc & WL_POSTMASTER_DEATH)"), "if (0)", "orphaned-waiters", "progress";
    a_sender_finishes_with_wal_unsent:
        line(WALSENDER, "WalSndDone", "send_data();"), "proc_exit(0);", "physical-shutdown", "clean-exit";
    a_backend_exits_in_a_critical_section:
        in_xlog("AdvanceXLInsertBuffer", "LWLockAcquire(WALBufMappingLock, LW_EXCLUSIVE);", 0),
        "while (!LWLockConditionalAcquire(WALBufMappingLock, LW_EXCLUSIVE))
             WaitLatch(MyLatch, WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, 1, 0);",
        "postmaster-death", "clean-exit";
}

/// Its scenario has a published finding, and so fails in a stock tree too if it is named.
#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn only_the_first_of_a_list_is_woken() {
    let tree = Scratch::new();
    tree.replace_text(line(CONDITION_VARIABLE, "ConditionVariableBroadcast", "proc != MyProc"), "false");
    let row = violation(check_waits(&tree));
    assert_eq!([flat(&row, "scenario"), flat(&row, "property")], ["two-senders-wakeup", "timely-wakeup"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_waker_loads_a_stale_flag_while_the_waiter_misses_its_store() {
    let barrier = Line { nth: 1, ..line(LATCH, "SetLatch", "pg_memory_barrier();") };
    let trace = is_caught(barrier, "", "sync-commit", "progress");
    assert_has(&trace, &["STALE", "needs weak memory"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_stray_post_shows_the_need_for_the_barriers_before_a_locks_wakeup() {
    let tree = Scratch::new();
    for (function, scenario) in
        [("LWLockWakeup", "stray-post-two-locks"), ("LWLockUpdateVar", "stray-post-variable")]
    {
        let site = tree.place(line(LWLOCK, function, "pg_write_barrier"));
        violation(tree.run("check", &["--json", "--scenario", scenario, "--weaken", &site]));
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn the_example_of_a_subsystem_catches_a_pin_that_goes_between_the_count_and_the_flag() {
    let (tree, example) = (Scratch::new(), repo("model/examples/cleanup_lock.c"));
    let check = || tree.run("check", &["--json", "--harness", arg(&example), "--subsystem", "harness"]);
    assert_eq!(check().exits(0).rows()[0]["scenario"], "cleanup-lock");

    let flag = line(BUFMGR, "LockBufferForCleanup", "buf_state |= BM_PIN_COUNT_WAITER;");
    tree.insert_before(flag, "UnlockBufHdr(bufHdr, buf_state); buf_state = LockBufHdr(bufHdr);");
    assert_eq!(violation(check())["message"], "Nobody is left to wake the vacuum.");
}
