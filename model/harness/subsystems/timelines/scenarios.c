/*
 * A standby replays timeline 1, is promoted, and commits on timeline 2.
 */
#include "../wal/wal.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "storage/pg_sema.h"
#include "storage/procnumber.h"

/* Readers start in segment 1, which only timeline 1 has. */
#define FROM RECORD_ON_PAGE(3)
/* Timeline 2 begins in the middle of a page of segment 2, or else with that segment. */
#define IN_A_PAGE (WALBUF_PAGE_AT(5) + 32)
#define AT_AN_EDGE WALBUF_PAGE_AT(4)

enum { READER = 1, STARTUP_PROCESS, OPERATOR };

static void touch(const char *path) {
    close(open(path, O_WRONLY | O_CREAT, 0));
}

static void lose_page(XLogRecPtr page) {
    int file = XLogFileOpen(page / WALBUF_SEGMENT, 1);

    pwrite(file, palloc0(WALBUF_PAGE), WALBUF_PAGE, page % WALBUF_SEGMENT);
    fsync(file);
    close(file);
}

static void become_a_copy(XLogRecPtr end_of_timeline) {
    remove_ready_segments(4);
    host->calls.end_timeline(HERE, end_of_timeline);
    restore_first_control_file();
    touch(STANDBY_SIGNAL_FILE);
    touch(PROMOTE_SIGNAL_FILE);
}

/* The last record is incomplete, so the two timelines have other bytes after the switch. */
static void copy_into_a_page(void) {
    write_segment();
    walbuf_insert(WALBUF_FIRST_ROOM + 8);
    walbuf_flush(walbuf_insert(2 * WALBUF_ROOM));
    lose_page(WALBUF_PAGE_AT(6));
    become_a_copy(IN_A_PAGE);
}

/* A cascading sender may send what was received of that record. */
static void receive_into_a_page(void) {
    copy_into_a_page();
    set_received(WALBUF_PAGE_AT(6));
}

static void copy_one_segment(void) {
    write_segment();
    become_a_copy(AT_AN_EDGE);
}

/* Backends take turns on their semaphores, which costs no preemption. */
static void await_turn(void) {
    PGSemaphoreLock((PGSemaphore)(size_t)MyProcNumber);
}

static void give_turn(size_t backend) {
    PGSemaphoreUnlock((PGSemaphore)backend);
}

static void admit_the_reader(void) {
    give_turn(OPERATOR);
    await_turn();
}

/* The startup process first asks about a promotion when it has replayed all that it has. */
static bool admit_and_say_yes(void) {
    admit_the_reader();
    return true;
}

static bool say_yes(void) {
    return true;
}

static void admit_if_renamed(void) {
    if (access(XLOGDIR "/000000010000000000000002.partial", F_OK) == 0)
        admit_the_reader();
}

/* After this, either of the two can go first. */
static void let_both_go(void) {
    await_turn();
    give_turn(READER);
    give_turn(STARTUP_PROCESS);
}

static void start_up_and_commit(void) {
    run_startup_process();
    walbuf_flush(walbuf_insert(WALBUF_ROOM));
}

static void promote_under_reader(void) {
    is_promotion_asked_for = admit_and_say_yes;
    start_up_and_commit();
}

/* A reader that has found a page in the buffers must then go to the file. */
static void promote_and_replace_pages(void) {
    promote_under_reader();
    walbuf_replace();
}

/* With archiving, the last segment of timeline 1 gets the suffix .partial, some time before recovery ends. */
static void rename_under_reader(void) {
    XLogArchiveMode = ARCHIVE_MODE_ON;
    promote_under_reader();
}

static void rename_before_reader(void) {
    XLogArchiveMode = ARCHIVE_MODE_ON;
    is_promotion_asked_for = say_yes;
    wake_archiver = admit_if_renamed;
    start_up_and_commit();
}

/* Returns a position that the commit on the new timeline passes. */
static XLogRecPtr be_admitted(void) {
    await_turn();
    has_barrier_after_recovery = true;
    walbuf_reach(RecoveryInProgress() ? "connected to a standby" : "connected to a primary");
    return TYPEALIGN_DOWN(WALBUF_PAGE, host->end_of_timeline) + 2 * WALBUF_PAGE;
}

static void decode_for_a_backend(void) {
    decode_locally(FROM, be_admitted());
}

static void decode_logically(void) {
    decode_as_logical_sender(FROM, be_admitted());
}

static void summarize(void) {
    decode_as_summarizer(FROM, be_admitted());
}

/* A standby asks for a new timeline from the start of its first segment. */
static void stream_new_timeline(void) {
    if (standby.has < host->end_of_timeline)
        walbuf_violate("exact-read", "ends timeline 1 at 0/%X, which is too soon", (uint32)standby.has);
    standby.end_of_timeline = 0;
    start_replication(2, WALBUF_PAGE_AT(4));
}

static void stream_both_timelines(void) {
    standby.wants = be_admitted();
    standby.end_of_timeline = host->end_of_timeline;
    standby.at_end_of_timeline = stream_new_timeline;
    start_replication(1, FROM);
}

/* Every reader does these two, but this one has no barrier lent to it. */
static void ask_for_the_timeline(void) {
    await_turn();
    if (RecoveryInProgress())
        return;
    if (GetWALInsertionTimeLine() != 2)
        walbuf_fail("finds that recovery has ended, and then no timeline");
    walbuf_reach("connected to a primary");
}

#define PROMOTION(title, sentence, first, reader, body, promoter, bound)                                     \
    {                                                                                                        \
        .name = title, .about = sentence, .setup = first,                                                    \
        .backends = {{reader, body}, {"startup process", promoter}, {"operator", let_both_go}},              \
        .outcomes = {"read it all", "connected to a standby", "connected to a primary",                      \
                     "page in the buffers"},                                                                 \
        .buffers = 4, .preemptions = bound, .stale_reads = 1,                                                \
    }

#define UNDER_A_READER(prefix, first, reader, body)                                                          \
    PROMOTION(prefix "-promotion", "A standby is promoted while the " reader " reads its WAL.", first,       \
              reader, body, promote_and_replace_pages, 1)

#define AT_A_SEGMENTS_EDGE(prefix, reader, body)                                                             \
    PROMOTION(prefix "-edge-promotion", "The " reader " follows a timeline that begins with a segment.",     \
              copy_one_segment, reader, body, promote_under_reader, 0)

#define AFTER_THE_RENAME(prefix, reader, body)                                                               \
    PROMOTION(prefix "-after-rename", "The " reader " starts once a promotion has renamed the old segment.", \
              copy_into_a_page, reader, body, rename_before_reader, 0)

EXPORT const WalbufScenario timeline_scenarios[] = {
    UNDER_A_READER("physical", receive_into_a_page, "physical sender", stream_both_timelines),
    UNDER_A_READER("logical", copy_into_a_page, "logical sender", decode_logically),
    UNDER_A_READER("local", copy_into_a_page, "local reader", decode_for_a_backend),
    UNDER_A_READER("summarizer", copy_into_a_page, "summarizer", summarize),
    AT_A_SEGMENTS_EDGE("physical", "physical sender", stream_both_timelines),
    AT_A_SEGMENTS_EDGE("logical", "logical sender", decode_logically),
    AT_A_SEGMENTS_EDGE("local", "local reader", decode_for_a_backend),
    AT_A_SEGMENTS_EDGE("summarizer", "summarizer", summarize),
    AFTER_THE_RENAME("logical", "logical sender", decode_logically),
    AFTER_THE_RENAME("local", "local reader", decode_for_a_backend),
    PROMOTION("reader-vs-rename", "A promotion renames the segment that the local reader is about to open.",
              copy_into_a_page, "local reader", decode_for_a_backend, rename_under_reader, 1),
    {
        .name = "timeline-after-recovery",
        .about = "A backend that finds recovery ended asks for the new timeline.",
        .setup = copy_into_a_page,
        .backends = {{"backend", ask_for_the_timeline},
                     {"startup process", promote_under_reader},
                     {"operator", let_both_go}},
        .outcomes = {"connected to a primary"},
    },
    {0},
};
