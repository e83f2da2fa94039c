/*
 * Scenarios with too many backends for a complete search. They are sampled.
 */
#include "wal.h"

#include "access/xlog.h"

static void write_first_record(void) {
    walbuf_flush(walbuf_insert(32));
}

static void commit_twice(void) {
    walbuf_flush(walbuf_insert(32));
    walbuf_flush(walbuf_insert(56));
}

static void commit_long(void) {
    walbuf_flush(walbuf_insert(3 * WALBUF_ROOM + 3));
}

static void commit_asynchronously(void) {
    XLogSetAsyncXactLSN(walbuf_insert(48));
}

static void write_in_background(void) {
    XLogBackgroundFlush();
    XLogBackgroundFlush();
}

/* Reads the newest page and a half, three times. */
static void read_the_tail(void) {
    for (int round = 0; round < 3; round++) {
        XLogRecPtr flushed = GetFlushRecPtr(NULL);
        XLogRecPtr from = Max(WALBUF_PAGE_AT(0), flushed - 3 * WALBUF_PAGE / 2);

        walbuf_read_files(walbuf_read_buffers(from, flushed), flushed);
    }
}

/* The commits of each scenario reach page 5, in whatever order they come. */
static void send_five_pages(void) {
    send_physical(WALBUF_PAGE_AT(0), WALBUF_PAGE_AT(5));
}

static void decode_logically(void) {
    decode_as_logical_sender(LOG_START, WALBUF_PAGE_AT(5));
}

static void decode_for_a_backend(void) {
    decode_locally(LOG_START, WALBUF_PAGE_AT(5));
}

static void summarize(void) {
    decode_as_summarizer(LOG_START, WALBUF_PAGE_AT(5));
}

static void switch_and_commit(void) {
    walbuf_switch();
    commit_long();
}

EXPORT const WalbufScenario large_scenarios[] = {
    {
        .name = "many-writers",
        .about = "Four backends commit beside the WAL writer, a physical sender and a reader.",
        .setup = write_first_record,
        .backends = {{"committer A", commit_twice},
                     {"committer B", commit_twice},
                     {"committer C", commit_long},
                     {"inserter", commit_asynchronously},
                     {"WAL writer", write_in_background},
                     {"physical sender", send_five_pages},
                     {"reader", read_the_tail}},
        .outcomes = {"read it all", "hit", "miss"},
        .buffers = 3,
        .samples = 1000,
    },
    {
        .name = "many-readers",
        .about = "All four readers follow a committer, a segment switch and the WAL writer.",
        .setup = write_first_record,
        .backends = {{"committer", commit_twice},
                     {"switcher", switch_and_commit},
                     {"WAL writer", write_in_background},
                     {"physical sender", send_five_pages},
                     {"logical sender", decode_logically},
                     {"local reader", decode_for_a_backend},
                     {"summarizer", summarize}},
        .outcomes = {"read it all", "page in the buffers", "page replaced under the reader"},
        .buffers = 4,
        .samples = 500,
    },
    {0},
};
