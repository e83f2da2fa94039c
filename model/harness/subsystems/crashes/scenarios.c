/*
 * Scenarios in which power fails, or a system call does.
 */
#include "../wal/wal.h"

#include "access/xlog.h"

/* Segment 1 has room for a small record and 8 bytes, and no later one is ready. */
static void nearly_fill_segment(void) {
    remove_ready_segments(2);
    walbuf_flush(walbuf_insert(SEGMENT_ROOM - 40));
}

static void commit_small(void) {
    walbuf_flush(walbuf_insert(32));
}

static void commit_into_a_new_segment(void) {
    commit_small();
    walbuf_flush(walbuf_insert(2 * WALBUF_ROOM));
}

/* The checkpoint recycles segments 0 and 1, and the commit goes on into the first of them. */
static void fill_first_segment(void) {
    remove_ready_segments(2);
    write_segment();
}

static void checkpoint_and_commit(void) {
    make_checkpoint();
    if (CheckpointStats.ckpt_segs_recycled > 0)
        walbuf_reach("recycled");
    walbuf_flush(walbuf_insert(SEGMENT_ROOM));
}

static void checkpoint_in_both_ways(void) {
    checkpoint_and_commit();
    wal_recycle = false;
    make_checkpoint();
}

static void commit_and_shut_down(void) {
    commit_small();
    ShutdownXLOG(0, 0);
    walbuf_reach("shut down");
}

EXPORT const WalbufScenario crash_scenarios[] = {
    {
        .name = "crash-in-commits",
        .about = "Power fails while two backends commit.",
        .setup = commit_small,
        .backends = {{"committer A", commit_small}, {"committer B", commit_small}},
        .outcomes = {"a sector is lost"},
        .preemptions = 1,
        .power_fails = true,
    },
    {
        .name = "crash-in-new-segment",
        .about = "Power fails while a commit creates a segment, and writes the end of its record there.",
        .setup = nearly_fill_segment,
        .backends = {{"committer", commit_into_a_new_segment}},
        .outcomes = {"a sector is lost", "a name is lost"},
        .power_fails = true,
    },
    {
        .name = "crash-in-checkpoint",
        .about = "Power fails during a checkpoint, or during a commit into a segment that it has recycled.",
        .setup = fill_first_segment,
        .backends = {{"checkpointer", checkpoint_and_commit}},
        .outcomes = {"recycled", "a sector is lost", "a name is lost"},
        .power_fails = true,
    },
    {
        .name = "crash-in-shutdown",
        .about = "Power fails during a shutdown, or after it.",
        .setup = nearly_fill_segment,
        .backends = {{"checkpointer", commit_and_shut_down}},
        .outcomes = {"shut down", "a sector is lost"},
        .power_fails = true,
    },
    {
        .name = "failed-commit",
        .about = "A system call fails while two backends commit.",
        .setup = commit_small,
        .backends = {{"committer A", commit_small}, {"committer B", commit_small}},
        .outcomes = {"panicked"},
        .preemptions = 1,
        .failed_calls = 1,
    },
    {
        .name = "failed-new-segment",
        .about = "A system call fails while a commit creates a segment.",
        .setup = nearly_fill_segment,
        .backends = {{"committer", commit_into_a_new_segment}},
        .outcomes = {"panicked"},
        .failed_calls = 1,
    },
    {
        .name = "failed-checkpoint",
        .about =
            "A system call fails in a checkpoint that recycles or removes segments, or in the next commit.",
        .setup = fill_first_segment,
        .backends = {{"checkpointer", checkpoint_in_both_ways}},
        .outcomes = {"recycled", "panicked"},
        .failed_calls = 1,
    },
    {0},
};
