/*
 * Scenarios of inserting, replacing, writing and reading. There are two buffers, so page 2 replaces page 0.
 */
#include "wal.h"

#include "access/xlog.h"

#define SMALL_RECORD 32

/* Pages 0 and 1 are full. */
static void fill_buffers(void) {
    walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM);
}

static void fill_and_flush_buffers(void) {
    walbuf_flush(walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM));
}

/* The log is flushed, and ends 8 bytes into the room of page 1. A small record fills that page. */
#define SHORT_LOG_END (WALBUF_PAGE_AT(1) + 24 + 8)
static void write_short_log(void) {
    walbuf_flush(walbuf_insert(WALBUF_FIRST_ROOM + 8));
}

static void insert_small(void) {
    walbuf_insert(SMALL_RECORD);
}

/* The record reaches the page's last word, so a copy can see its bytes and none of the replacer's. */
static void insert_a_page(void) {
    walbuf_insert(WALBUF_ROOM);
}

static void insert_two_pages(void) {
    walbuf_insert(2 * WALBUF_ROOM);
}

static void insert_more_than_the_buffers(void) {
    walbuf_insert(3 * WALBUF_ROOM);
    walbuf_reach("inserted");
}

static void commit_small(void) {
    walbuf_flush(walbuf_insert(SMALL_RECORD));
}

/* Commits, and says whether this backend's record came first in the log. */
static void commit_and_tell(void) {
    XLogRecPtr end = walbuf_insert(SMALL_RECORD);

    walbuf_reach(end == WALBUF_PAGE_AT(2) ? "reserved first" : "reserved second");
    walbuf_flush(end);
}

static void flush_buffers(void) {
    walbuf_reach(host->calls.is_buffered(HERE, WALBUF_PAGE_AT(0)) ? "flush comes first"
                                                                  : "eviction comes first");
    walbuf_flush(WALBUF_PAGE_AT(2));
}

static void read_flushed(void) {
    XLogRecPtr flushed = GetFlushRecPtr(NULL);

    walbuf_read_files(walbuf_read_buffers(WALBUF_PAGE_AT(0), flushed), flushed);
}

static void read_flushed_from_mid_page(void) {
    XLogRecPtr flushed = GetFlushRecPtr(NULL);

    walbuf_read_files(walbuf_read_buffers(WALBUF_PAGE_AT(0) + 40, flushed), flushed);
}

static void read_newly_flushed(void) {
    XLogRecPtr flushed = GetFlushRecPtr(NULL);

    walbuf_read_files(walbuf_read_buffers(SHORT_LOG_END, flushed), flushed);
}

/* This caller has no barrier of its own after loading the mark. It may not go to the files. */
static void read_inserted(void) {
    walbuf_read_buffers(SHORT_LOG_END, walbuf_inserted());
}

/* Waits for every insertion that has begun, as a flush does, and reads what they inserted. */
static void await_and_read(void) {
    XLogRecPtr next = GetXLogInsertRecPtr();
    XLogRecPtr upto = next % WALBUF_PAGE == 24 ? next - 24 : next;

    walbuf_read_buffers(SHORT_LOG_END, walbuf_await_insertions(upto));
}

static void await_page_1(void) {
    if (GetXLogInsertRecPtr() > WALBUF_PAGE_AT(2))
        walbuf_await_insertions(WALBUF_PAGE_AT(2));
}

/* The later record is in the buffers while the earlier one's inserter has not ended. */
static void insert_and_tell(void) {
    XLogRecPtr end = walbuf_insert(SMALL_RECORD);

    if (end > WALBUF_PAGE_AT(2) && host->calls.unfinished_records(HERE) > 0)
        walbuf_reach("later record ends first");
}

static void write_in_background(void) {
    if (XLogBackgroundFlush())
        walbuf_reach("wrote in the background");
}

static void watch_marks(void) {
    XLogRecPtr flushed = GetFlushRecPtr(NULL);

    if (!sees_ordered_marks())
        walbuf_violate("ordered-marks", "sees the flushed mark beyond the written mark");
    walbuf_reach(flushed == SHORT_LOG_END ? "old marks" : "new marks");
}

/* Each record leaves the next switch in another place: inside a page, across its edge, or at that edge. */
static void switch_everywhere(void) {
    int records[] = {48, 56, 40, WALBUF_FIRST_ROOM + 2 * WALBUF_ROOM + 24,
                     WALBUF_FIRST_ROOM + 2 * WALBUF_ROOM + 16};

    for (int at = 0; at < lengthof(records); at++) {
        walbuf_insert(records[at]);
        walbuf_switch();
    }
    walbuf_switch();
    walbuf_insert(SMALL_RECORD);
    walbuf_switch();
    walbuf_reach("switched");
}

EXPORT const WalbufScenario protocol_scenarios[] = {
    {
        .name = "reader-vs-replacer",
        .about = "A reader copies two pages while the WAL writer replaces them.",
        .setup = fill_and_flush_buffers,
        .backends = {{"reader", read_flushed}, {"replacer", walbuf_replace}},
        .outcomes = {"hit", "short read", "miss"},
        .preemptions = 2,
    },
    {
        .name = "inserter-replacer-reader",
        .about = "A reader copies a page while one backend replaces it and another fills the new one.",
        .setup = fill_and_flush_buffers,
        .backends = {{"reader", read_flushed}, {"replacer", walbuf_replace}, {"inserter", insert_a_page}},
        .outcomes = {"hit", "miss"},
        .preemptions = 2,
    },
    {
        .name = "overtaken-read",
        .about = "An inserter evicts both pages in the middle of a read, which goes on in the file.",
        .setup = fill_and_flush_buffers,
        .backends = {{"reader", read_flushed_from_mid_page}, {"inserter", insert_two_pages}},
        .outcomes = {"short read"},
        .preemptions = 2,
    },
    {
        .name = "commit-vs-reader",
        .about = "A reader reads up to the flushed mark while a commit moves it.",
        .setup = write_short_log,
        .backends = {{"reader", read_newly_flushed}, {"committer", commit_small}},
        .outcomes = {"hit", "nothing to read"},
        .preemptions = 2,
    },
    {
        .name = "read-inserted",
        .about = "A reader reads up to logInsertResult, which a third backend moves past a new record.",
        .setup = write_short_log,
        .backends = {{"reader", read_inserted}, {"inserter", insert_small}, {"awaiter", await_page_1}},
        .outcomes = {"hit", "nothing to read"},
        .preemptions = 2,
    },
    {
        .name = "out-of-order-inserters",
        .about = "Two inserters end in either order while a reader waits for them.",
        .setup = write_short_log,
        .backends = {{"reader", await_and_read},
                     {"inserter A", insert_and_tell},
                     {"inserter B", insert_and_tell}},
        .outcomes = {"hit", "later record ends first"},
        .preemptions = 2,
    },
    {
        .name = "flusher-vs-evictor",
        .about = "A flush and an inserter that needs a buffer both want the same pages written.",
        .setup = fill_buffers,
        .backends = {{"flusher", flush_buffers}, {"inserter", insert_small}},
        .outcomes = {"flush comes first", "eviction comes first"},
        .preemptions = 2,
    },
    {
        .name = "long-record",
        .about = "A record longer than the buffers evicts its own start, while a flush goes on.",
        .setup = fill_buffers,
        .backends = {{"flusher", flush_buffers}, {"inserter", insert_more_than_the_buffers}},
        .outcomes = {"inserted"},
        .preemptions = 2,
    },
    {
        .name = "background-writer",
        .about = "XLogBackgroundFlush writes and replaces pages, beside an inserter and a reader.",
        .setup = fill_buffers,
        .backends = {{"reader", read_flushed},
                     {"WAL writer", write_in_background},
                     {"inserter", insert_small}},
        .outcomes = {"wrote in the background", "hit", "miss"},
        .preemptions = 2,
        .stale_reads = 2,
    },
    {
        .name = "two-committers",
        .about = "Two backends insert and flush, and one may do the other's write.",
        .setup = write_short_log,
        .backends = {{"committer A", commit_and_tell}, {"committer B", commit_small}},
        .outcomes = {"reserved first", "reserved second"},
        .preemptions = 2,
    },
    {
        .name = "marks",
        .about = "A backend loads the written and flushed marks while a commit moves them.",
        .setup = write_short_log,
        .backends = {{"watcher", watch_marks}, {"committer", commit_small}},
        .outcomes = {"old marks", "new marks"},
        .preemptions = 2,
    },
    {
        .name = "segment-switch",
        .about = "A switch takes all insertion locks and the rest of its segment, beside a commit.",
        .setup = write_short_log,
        .backends = {{"committer", commit_and_tell}, {"switcher", walbuf_switch}},
        .outcomes = {"reserved first", "reserved second"},
        .preemptions = 2,
        /* Each of the eight locks could otherwise be seen in any of its past states. */
        .stale_reads = 1,
    },
    {
        .name = "switch-positions",
        .about = "One backend switches at every kind of place in a page and in a segment.",
        .backends = {{"switcher", switch_everywhere}},
        .outcomes = {"switched"},
        .preemptions = 2,
    },
    {0},
};
