/*
 * Scenarios of the four readers of WAL. They hold for a reader that takes every page from the files, and
 * are laid out so that one which tries the buffers first meets hits and misses in the orders that matter.
 */
#include "wal.h"

#include "access/xlog.h"

/* The stretch of the log that the scenario's reader reads. */
typedef struct Stretch {
    XLogRecPtr from;
    XLogRecPtr upto;
} Stretch;

/* Defines a backend for each of the four readers. */
#define READERS_OF(stretch)                                                                                  \
    static pg_attribute_unused() void physical_##stretch(void) {                                             \
        send_physical(stretch.from, stretch.upto);                                                           \
    }                                                                                                        \
    static void logical_##stretch(void) {                                                                    \
        decode_as_logical_sender(stretch.from, stretch.upto);                                                \
    }                                                                                                        \
    static void local_##stretch(void) {                                                                      \
        decode_locally(stretch.from, stretch.upto);                                                          \
    }                                                                                                        \
    static void summarizer_##stretch(void) {                                                                 \
        decode_as_summarizer(stretch.from, stretch.upto);                                                    \
    }

/* Pages 0 to 3, which are segment 1, are full and flushed. */
void write_segment(void) {
    walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM);
    walbuf_insert(WALBUF_ROOM);
    walbuf_flush(walbuf_insert(WALBUF_ROOM));
}

/* Pages 0 to 2 are full and flushed. */
static void write_three_pages(void) {
    walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM);
    walbuf_flush(walbuf_insert(WALBUF_ROOM));
}

/*
 * A segment's end. Page 3 is only in its file, so the reader opens segment 1. Pages 4 and 5 of segment 2
 * are in the buffers until they are replaced. A hit on page 4 and then a miss on page 5 must not read the
 * file that is still open.
 */
static const Stretch across = {RECORD_ON_PAGE(3), WALBUF_PAGE_AT(6)};
READERS_OF(across)

static void write_into_second_segment(void) {
    write_segment();
    walbuf_flush(walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM));
}

/* The physical sender takes all that is flushed at once. So it gets pages 3 and 4 while both are buffered. */
static void write_one_page_of_second_segment(void) {
    write_three_pages();
    walbuf_flush(walbuf_insert(WALBUF_ROOM + WALBUF_FIRST_ROOM));
}

static void send_pages_3_and_4(void) {
    send_physical(RECORD_ON_PAGE(3), WALBUF_PAGE_AT(5));
}

/* A partly valid page. The reader meets page 3 with one record on it, and waits for the next. */
static const Stretch partial = {RECORD_ON_PAGE(2), WALBUF_PAGE_AT(5)};
READERS_OF(partial)

static void write_part_of_a_page(void) {
    write_three_pages();
    walbuf_flush(walbuf_insert(32));
}

static void commit_past_the_page(void) {
    walbuf_flush(walbuf_insert(32));
}

/* Recycled buffers. The reader wants pages 2 and 3, while an inserter takes their buffers. */
static const Stretch recycled = {RECORD_ON_PAGE(2), WALBUF_PAGE_AT(4)};
READERS_OF(recycled)

static void evict_two_pages(void) {
    walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM);
}

/* A switch on page 1, whose padding is all of pages 2 and 3. */
static void write_into_page_1(void) {
    walbuf_flush(walbuf_insert(WALBUF_FIRST_ROOM + 8));
}

static void switch_and_commit(void) {
    walbuf_switch();
    walbuf_flush(walbuf_insert(WALBUF_FIRST_ROOM + 8));
}

static void send_the_padding(void) {
    while (GetFlushRecPtr(NULL) < WALBUF_PAGE_AT(2))
        walbuf_spin();
    send_physical(WALBUF_PAGE_AT(2), WALBUF_PAGE_AT(5));
}

#define ACROSS_A_SEGMENT(prefix, reader, body, first)                                                        \
    {                                                                                                        \
        .name = prefix "-segment-end",                                                                       \
        .about = "The " reader " crosses a segment's end while the pages after it are replaced.",            \
        .setup = first, .backends = {{reader, body}, {"replacer", walbuf_replace}},                          \
        .outcomes = {"read it all", "page in the buffers", "page replaced under the reader"},                \
        .preemptions = 2,                                                                                    \
    }

#define ON_A_PARTIAL_PAGE(prefix, reader, body)                                                              \
    {                                                                                                        \
        .name = prefix "-partial-page",                                                                      \
        .about = "The " reader " reads a partly valid page while a commit fills it.",                        \
        .setup = write_part_of_a_page, .backends = {{reader, body}, {"committer", commit_past_the_page}},    \
        .outcomes = {"read it all", "part of a page"}, .preemptions = 2,                                     \
    }

#define AGAINST_RECYCLING(prefix, reader, body)                                                              \
    {                                                                                                        \
        .name = prefix "-recycling", .about = "The " reader " reads pages whose buffers an inserter takes.", \
        .setup = write_segment, .backends = {{reader, body}, {"inserter", evict_two_pages}},                 \
        .outcomes = {"read it all", "page in the buffers", "page replaced under the reader"},                \
        .preemptions = 2,                                                                                    \
    }

EXPORT const WalbufScenario reader_scenarios[] = {
    ACROSS_A_SEGMENT("physical", "physical sender", send_pages_3_and_4, write_one_page_of_second_segment),
    ON_A_PARTIAL_PAGE("physical", "physical sender", physical_partial),
    AGAINST_RECYCLING("physical", "physical sender", physical_recycled),
    {
        .name = "physical-switch",
        .about = "The physical sender sends the padding of a switch, and the start of the next segment.",
        .setup = write_into_page_1,
        .backends = {{"physical sender", send_the_padding}, {"switcher", switch_and_commit}},
        .outcomes = {"read it all"},
        .preemptions = 2,
        .stale_reads = 1,
    },

    ACROSS_A_SEGMENT("logical", "logical sender", logical_across, write_into_second_segment),
    ON_A_PARTIAL_PAGE("logical", "logical sender", logical_partial),
    AGAINST_RECYCLING("logical", "logical sender", logical_recycled),

    ACROSS_A_SEGMENT("local", "local reader", local_across, write_into_second_segment),
    ON_A_PARTIAL_PAGE("local", "local reader", local_partial),
    AGAINST_RECYCLING("local", "local reader", local_recycled),

    ACROSS_A_SEGMENT("summarizer", "summarizer", summarizer_across, write_into_second_segment),
    ON_A_PARTIAL_PAGE("summarizer", "summarizer", summarizer_partial),
    AGAINST_RECYCLING("summarizer", "summarizer", summarizer_recycled),
    {0},
};
