/*
 * Scenarios of segment files. Most start with no later segment ready.
 */
#include "../wal/wal.h"

#include "access/xlog.h"
#include "postmaster/walwriter.h"
#include "utils/guc_hooks.h"

/* Segment 1 has room for 8 more bytes. */
static void nearly_fill_segment(void) {
    remove_ready_segments(2);
    walbuf_flush(walbuf_insert(SEGMENT_ROOM - 8));
}

static void commit_small(void) {
    walbuf_flush(walbuf_insert(32));
}

static void preallocate(void) {
    preallocate_segment();
    walbuf_reach(CheckpointStats.ckpt_segs_added > 0 ? "preallocated" : "found it there");
}

/* A sender that has a file open goes by this number. */
static void expect_removals_announced(void) {
    XLogSegNo announced = XLogGetLastRemovedSegno();

    if (XLogGetOldestSegno(1) > announced + 1)
        walbuf_violate("exact-read", "has removed segment %d, but senders are not told so",
                       (int)announced + 1);
}

/* One backend, in each way that a setting or a file system can choose. */
static void create_in_every_way(void) {
    int methods[] = {WAL_SYNC_METHOD_FSYNC, WAL_SYNC_METHOD_OPEN_DSYNC, WAL_SYNC_METHOD_FDATASYNC};

    for (int at = 0; at < lengthof(methods); at++) {
        /* This closes the segment, so the next commit opens it again. */
        assign_wal_sync_method(methods[at], NULL);
        wal_sync_method = methods[at];
        wal_init_zero = at != 0;
        wal_recycle = at != 2;
        lists_folders_backwards = at == 1;
        commit_small();
        walbuf_flush(walbuf_insert(SEGMENT_ROOM));
        make_checkpoint();
        expect_removals_announced();
        commit_small();
    }
    if (CheckpointStats.ckpt_segs_removed > 0)
        walbuf_reach("removed");
}

/* The flusher has segment 1 open, and has only to sync what the WAL writer has written to segment 2. */
static void commit_and_flush_later(void) {
    commit_small();
    while (GetXLogWriteRecPtr() < WALBUF_PAGE_AT(6))
        walbuf_spin();
    if (GetFlushRecPtr(NULL) < WALBUF_PAGE_AT(6))
        walbuf_reach("written and not flushed");
    walbuf_flush(WALBUF_PAGE_AT(6));
}

/* The WAL writer flushes only the first time. */
static void write_two_pages(void) {
    while (GetFlushRecPtr(NULL) < WALBUF_PAGE_AT(4) - 8)
        walbuf_spin();
    WalWriterFlushAfter = WALBUF_SEGMENT;
    walbuf_insert(8 + WALBUF_FIRST_ROOM);
    XLogBackgroundFlush();
    walbuf_insert(WALBUF_ROOM);
    XLogBackgroundFlush();
}

static void leave_room_for_a_commit(void) {
    walbuf_flush(walbuf_insert(SEGMENT_ROOM - 40));
}

/* Segment 1 is full, and the only one before the redo position. The log ends where segment 4 begins. */
static void leave_one_old_segment(void) {
    remove_ready_segments(2);
    write_segment();
    wal_keep_size_mb = LAST_READY_SEGMENT;
    wal_recycle = false;
    make_checkpoint();
    walbuf_switch();
}

static void recycle(void) {
    remove_old_segments();
    if (CheckpointStats.ckpt_segs_recycled > 0)
        walbuf_reach("recycled");
}

/* The record is longer than the buffers, so the first page of segment 4 is written. */
static void write_a_page(void) {
    walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM + 8);
}

/* A reader with no slot holds nothing. The senders must notice that, and xlogreader.c does for the others. */
static void send_old_segment(void) {
    allow_error("has already been removed", "told of the removal");
    send_physical(LOG_START, WALBUF_PAGE_AT(4));
}

static void await_the_page(void) {
    while (GetXLogWriteRecPtr() <= WALBUF_PAGE_AT(12))
        walbuf_spin();
}

static void open_old_segment_and_send_late(void) {
    standby.before_first_message = await_the_page;
    send_old_segment();
}

static void decode_old_segment_logically(void) {
    allow_error("has already been removed", "told of the removal");
    decode_as_logical_sender(LOG_START, WALBUF_PAGE_AT(2));
}

static void decode_old_segment_locally(void) {
    allow_error("has already been removed", "told of the removal");
    may_lose_its_segment = true;
    decode_locally(LOG_START, WALBUF_PAGE_AT(2));
}

static void summarize_old_segment(void) {
    allow_error("has already been removed", "told of the removal");
    may_lose_its_segment = true;
    decode_as_summarizer(LOG_START, WALBUF_PAGE_AT(2));
}

#define AGAINST_REMOVAL(prefix, reader, body)                                                                \
    {                                                                                                        \
        .name = prefix "-removal",                                                                           \
        .about = "The " reader " reads a segment that is recycled and written anew.",                        \
        .setup = leave_one_old_segment,                                                                      \
        .backends = {{reader, body}, {"checkpointer", recycle}, {"inserter", write_a_page}},                 \
        .outcomes = {"read it all", "told of the removal", "recycled"}, .preemptions = 1,                    \
    }

EXPORT const WalbufScenario segment_scenarios[] = {
    {
        .name = "segment-settings",
        .about = "One backend creates, recycles and removes segments, with each way to fill and sync them.",
        .setup = nearly_fill_segment,
        .backends = {{"backend", create_in_every_way}},
        .outcomes = {"removed"},
    },
    {
        .name = "flush-in-another-segment",
        .about = "A backend flushes what the WAL writer has written, while it has an older segment open.",
        .setup = leave_room_for_a_commit,
        .backends = {{"flusher", commit_and_flush_later}, {"WAL writer", write_two_pages}},
        .outcomes = {"written and not flushed"},
    },
    {
        .name = "two-creators",
        .about = "A commit needs the segment that the checkpointer is preallocating.",
        .setup = nearly_fill_segment,
        .backends = {{"committer", commit_small}, {"checkpointer", preallocate}},
        .outcomes = {"preallocated", "found it there"},
        .preemptions = 2,
    },
    {
        .name = "recycler-vs-committer",
        .about = "A commit needs the segment that the checkpointer is making of an old one.",
        .setup = leave_one_old_segment,
        .backends = {{"committer", commit_small}, {"checkpointer", recycle}},
        .outcomes = {"recycled"},
        .preemptions = 2,
    },
    AGAINST_REMOVAL("physical", "physical sender", send_old_segment),
    AGAINST_REMOVAL("late", "late sender", open_old_segment_and_send_late),
    AGAINST_REMOVAL("logical", "logical sender", decode_old_segment_logically),
    AGAINST_REMOVAL("local", "local reader", decode_old_segment_locally),
    AGAINST_REMOVAL("summarizer", "summarizer", summarize_old_segment),
    {0},
};
