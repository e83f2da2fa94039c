/*
 * Scenarios of segment files. Unlike the others, they start with no segment ready.
 */
#include "../wal/wal.h"

#include "access/xlog.h"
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

/* One backend, in each way that a setting can choose. */
static void create_in_every_way(void) {
    int methods[] = {WAL_SYNC_METHOD_FSYNC, WAL_SYNC_METHOD_OPEN_DSYNC, WAL_SYNC_METHOD_FDATASYNC};

    for (int at = 0; at < lengthof(methods); at++) {
        assign_wal_sync_method(methods[at], NULL);
        wal_sync_method = methods[at];
        wal_init_zero = at != 1;
        wal_recycle = at != 2;
        walbuf_flush(walbuf_insert(SEGMENT_ROOM));
        make_checkpoint();
    }
    if (CheckpointStats.ckpt_segs_removed > 0)
        walbuf_reach("removed");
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

/* A reader with no slot holds nothing. The senders must notice that, and xlogreader.c does for the others. */
static void send_old_segment(void) {
    allow_error("has already been removed", "told of the removal");
    send_physical(LOG_START, WALBUF_PAGE_AT(4));
}

static void decode_old_segment_logically(void) {
    allow_error("has already been removed", "told of the removal");
    decode_as_logical_sender(LOG_START, WALBUF_PAGE_AT(2));
}

static void decode_old_segment_locally(void) {
    allow_error("has already been removed", "told of the removal");
    decoding.may_lose_its_segment = true;
    decode_locally(LOG_START, WALBUF_PAGE_AT(2));
}

static void summarize_old_segment(void) {
    allow_error("has already been removed", "told of the removal");
    decoding.may_lose_its_segment = true;
    decode_as_summarizer(LOG_START, WALBUF_PAGE_AT(2));
}

#define AGAINST_REMOVAL(prefix, reader, body)                                                                \
    {                                                                                                        \
        .name = prefix "-removal", .about = "The " reader " reads a segment that is recycled and written anew.", \
        .setup = leave_one_old_segment,                                                                      \
        .backends = {{reader, body}, {"checkpointer", recycle}, {"committer", commit_small}},    \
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
    AGAINST_REMOVAL("logical", "logical sender", decode_old_segment_logically),
    AGAINST_REMOVAL("local", "local reader", decode_old_segment_locally),
    AGAINST_REMOVAL("summarizer", "summarizer", summarize_old_segment),
    {0},
};
