//! Segments, crashes, checkpoints and timelines: safeguards taken out of the C, and the published findings.

use super::scratch::{Line, Scratch, WALSENDER, WALSUMMARIZER, XLOGUTILS, in_xlog};
use super::{assert_has, flat, violation};

const FD: &str = "src/backend/storage/file/fd.c";
const XLOGREADER: &str = "src/backend/access/transam/xlogreader.c";
const SLOT: &str = "src/backend/replication/slot.c";
const CONTROLDATA: &str = "src/common/controldata_utils.c";

const fn line(file: &'static str, function: &'static str, text: &'static str) -> Line {
    Line { file, function, text, nth: 0 }
}

/// Replaces a text, and requires that the subsystem's default run then fails with these words in its trace.
fn is_caught(subsystem: &str, place: Line, new: &str, property: &str, words: &str) {
    let tree = Scratch::new();
    tree.replace_text(place, new);
    let row = violation(tree.run("check", &["--json", "--subsystem", subsystem]));
    assert_eq!(row["property"], property, "{row}");
    assert_has(&flat(&row, "trace"), &[words]);
}

macro_rules! safeguards {
    ($subsystem:ident; $($name:ident: $place:expr, $new:literal, $property:literal, $words:literal;)*) => {
        mod $subsystem {
            use super::*;
            $(
                #[test]
                #[ignore = "needs PostgreSQL's sources and gcc"]
                fn $name() {
                    is_caught(stringify!($subsystem), $place, $new, $property, $words);
                }
            )*
        }
    };
}

safeguards! { segments;
    a_new_segment_takes_a_free_name:
        in_xlog("XLogFileInitInternal", "tmppath, true,", 0), "tmppath, false,", "kept-wal", "remove segment 2";
    one_backend_installs_at_a_time:
        in_xlog("InstallXLogFileSegment", "LW_EXCLUSIVE", 0), "LW_SHARED", "no-panic", "Assert(access(path";
    a_removal_is_announced_before_it_happens:
        in_xlog("RemoveOldXlogFiles", "UpdateLastRemovedPtr(xlde->d_name);", 0),
        "RemoveXlogFile(xlde, recycleSegNo, &endlogSegNo, insertTLI); UpdateLastRemovedPtr(xlde->d_name); continue;",
        "exact-read", "KEPT OPEN: the file that was segment 1";
    the_logical_sender_asks_about_removal:
        line(WALSENDER, "logical_read_xlog_page", "CheckXLogRemoved("), "if (0) CheckXLogRemoved(",
        "exact-read", "rename segment 1 to segment 4";
    the_last_removed_segment_never_goes_back:
        in_xlog("UpdateLastRemovedPtr", "segno > ", 0), "segno != ", "exact-read", "senders are not told";
    a_segment_that_is_opened_again_still_syncs_each_write:
        in_xlog("XLogFileOpen", "get_sync_bit(wal_sync_method)", 0), "0", "durable", "a crash would leave 00";
    a_flusher_syncs_the_segment_that_was_written:
        in_xlog("XLogWrite", "if (openLogFile >= 0 &&", 0), "if (false &&", "durable", "sync of segment 1";
    a_new_segment_gets_its_whole_length:
        in_xlog("XLogFileInitInternal", "wal_segment_size - 1", 0), "0", "exact-read", "bytes of segment";
}

safeguards! { crashes;
    a_rename_syncs_its_folder:
        line(FD, "durable_rename", "fsync_parent_path(newfile, elevel)"), "0", "durable", "no file for segment 2";
    a_failed_sync_is_a_panic:
        in_xlog("issue_xlog_fsync", "if (msg)", 0), "if (0)", "durable", "sync of segment 1 FAILS";
    a_short_write_goes_on:
        in_xlog("XLogWrite", "nleft -= written;", 0), "nleft = 0;", "exact-read", "which is SHORT";
    a_checkpoint_is_flushed_before_pg_control_names_it:
        in_xlog("CreateCheckPoint", "XLogFlush(recptr);", 0), "", "no-panic", "POWER FAILS";
    recovery_keeps_the_last_page:
        in_xlog("StartupXLOG", "memcpy(page,", 0), "if (0) memcpy(page,", "no-panic", "next startup process";
}

safeguards! { checkpoints;
    an_inserter_looks_at_the_redo_position_again:
        in_xlog("XLogInsertRecord", "fpw_lsn <= RedoRecPtr", 0), "false", "full-page-image", "with no image";
    a_backup_needs_images:
        in_xlog("XLogInsertRecord", "Insert->runningBackups > 0", 0), "false", "full-page-image", "with no image";
    pg_control_is_synced_before_segments_go:
        line(CONTROLDATA, "update_controlfile", "if (do_sync)"), "if (0)", "kept-wal", "recovery needs the WAL";
    a_slot_holds_its_wal:
        in_xlog("KeepLogSeg", "XLogGetReplicationSlotMinimumLSN()", 0), "0", "kept-wal", "the slot needs the WAL";
    the_summarizer_does_not_overrule_a_slot:
        in_xlog("KeepLogSeg", "unsummarized_segno < segno", 0), "unsummarized_segno < *logSegNo",
        "kept-wal", "the slot needs the WAL";
    a_checkpoint_waits_for_a_slot_that_reserves_wal:
        line(SLOT, "ReplicationSlotReserveWal", "ReplicationSlotAllocationLock, LW_EXCLUSIVE"),
        "ReplicationSlotAllocationLock, LW_SHARED", "no-panic", "removed concurrently";
}

safeguards! { timelines;
    the_local_reader_takes_old_pages_from_their_own_timeline:
        line(XLOGUTILS, "read_local_xlog_page_guts", "tli = state->currTLI;"), "", "no-panic", "000000020000000000000001";
    a_reader_opens_another_file_for_another_timeline:
        line(XLOGREADER, "WALRead", "tli != state->seg.ws_tli"), "false", "exact-read", "KEPT OPEN";
    the_summarizer_stops_where_its_timeline_does:
        line(WALSUMMARIZER, "summarizer_read_local_xlog_page", "private_data->tli == latest_tli"), "true",
        "exact-read", "in segment 2";
    a_sender_stops_where_its_timeline_does:
        Line { nth: 1, ..line(WALSENDER, "XLogSendPhysical", "SendRqstPtr = sendTimeLineValidUpto;") }, "",
        "exact-read", "as timeline 1, which has other bytes";
    a_timeline_may_end_with_its_segment:
        line(WALSENDER, "WalSndSegmentOpen", "XLByteToSeg("), "XLByteToPrevSeg(", "no-panic", "000000020000000000000001";
    the_new_timeline_gets_the_start_of_its_segment:
        in_xlog("XLogInitNewTimeline", "endLogSegNo == startLogSegNo", 0), "false", "exact-read", "00 at 0/200";
    a_reader_in_recovery_learns_of_the_new_timeline:
        line(WALSENDER, "logical_read_xlog_page", "GetWALInsertionTimeLineIfSet()"), "0",
        "no-panic", "has already been removed";
}

#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn a_finding_that_is_named_has_a_trace_that_shows_the_point() {
    let tree = Scratch::new();
    for (scenario, words) in [
        ("two-creators", ["rename xlogtemp.102 to segment 2", "a crash would leave no file for segment 2"]),
        ("failed-new-segment", ["FAILS", "a crash would leave no file for segment 2"]),
        ("reader-vs-rename", ["rename segment 2 to 000000010000000000000002.partial", "any hardware"]),
        ("timeline-after-recovery", ["STALE", "needs weak memory"]),
    ] {
        assert_has(&flat(&violation(tree.check(&[scenario])), "trace"), &words);
    }
}

/// The fixes that docs/findings.md suggests.
#[test]
#[ignore = "needs PostgreSQL's sources and gcc"]
fn two_findings_go_with_their_fixes() {
    let tree = Scratch::new();
    tree.insert_before(
        in_xlog("XLogWrite", "openLogFile = XLogFileInit(", 0),
        "close(XLogFileInit(openLogSegNo, tli)); fsync_fname(XLOGDIR, true);",
    );
    tree.insert_before(
        in_xlog("RecoveryInProgress", "return LocalRecoveryInProgress;", 0),
        "pg_read_barrier();",
    );
    tree.check(&["two-creators", "recycler-vs-committer", "timeline-after-recovery"]).exits(0);
}
