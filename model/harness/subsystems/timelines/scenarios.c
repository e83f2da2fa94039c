/*
 * A standby replays two segments of timeline 1, is promoted, and commits on timeline 2. Its last record of
 * timeline 1 is incomplete, so the two timelines have other bytes after the switch.
 */
#include "../wal/wal.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "storage/pg_sema.h"
#include "storage/procnumber.h"

/* Readers start in segment 1, which only timeline 1 has. Timeline 2 begins in the middle of a page of segment 2. */
#define FROM RECORD_ON_PAGE(3)
#define SWITCH (WALBUF_PAGE_AT(5) + 32)
#define UPTO WALBUF_PAGE_AT(7)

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

static void copy_the_primary(void) {
    remove_ready_segments(4);
    write_segment();
    walbuf_insert(WALBUF_FIRST_ROOM + 8);
    walbuf_flush(walbuf_insert(2 * WALBUF_ROOM));
    lose_page(WALBUF_PAGE_AT(6));
    host->calls.end_timeline(HERE, SWITCH);
    restore_first_control_file();
    touch(STANDBY_SIGNAL_FILE);
    touch(PROMOTE_SIGNAL_FILE);
}

/* Backends take turns on their semaphores, which costs no preemption. */
static void await_turn(void) {
    PGSemaphoreLock((PGSemaphore)(size_t)MyProcNumber);
}

static void give_turn(size_t backend) {
    PGSemaphoreUnlock((PGSemaphore)backend);
}

/* The startup process first asks this when it has replayed all that it has. */
static bool await_promotion(void) {
    give_turn(OPERATOR);
    await_turn();
    return true;
}

/* After this, either of the two can go first. */
static void connect_and_promote(void) {
    await_turn();
    give_turn(READER);
    give_turn(STARTUP_PROCESS);
}

static void promote_and_commit(void) {
    is_promotion_asked_for = await_promotion;
    run_startup_process();
    walbuf_flush(walbuf_insert(WALBUF_ROOM));
}

/* The last segment of timeline 1 then gets the suffix .partial. */
static void promote_with_archiving(void) {
    XLogArchiveMode = ARCHIVE_MODE_ON;
    promote_and_commit();
}

static void be_admitted(void) {
    await_turn();
    decoding.timeline_switch = SWITCH;
    walbuf_reach(RecoveryInProgress() ? "connected to a standby" : "connected to a primary");
}

static void decode_for_a_backend(void) {
    be_admitted();
    decode_locally(FROM, UPTO);
}

static void decode_logically(void) {
    be_admitted();
    decode_as_logical_sender(FROM, UPTO);
}

static void summarize(void) {
    be_admitted();
    decode_as_summarizer(FROM, UPTO);
}

/* A standby asks for a new timeline from the start of its first segment. */
static void stream_new_timeline(void) {
    if (standby.has != SWITCH)
        walbuf_violate("exact-read", "ends timeline 1 at 0/%X, and not at 0/%X", (uint32)standby.has, (uint32)SWITCH);
    standby.end_of_timeline = 0;
    start_replication(2, WALBUF_PAGE_AT(4));
}

static void stream_both_timelines(void) {
    be_admitted();
    standby = (Standby){.wants = UPTO, .end_of_timeline = SWITCH, .at_end_of_timeline = stream_new_timeline};
    start_replication(1, FROM);
}

#define PROMOTION(prefix, reader, body, promoter)                                                            \
    {                                                                                                        \
        .name = prefix "-promotion", .about = "A standby is promoted while the " reader " reads its WAL.",   \
        .setup = copy_the_primary,                                                                           \
        .backends = {{reader, body}, {"startup process", promoter}, {"operator", connect_and_promote}},      \
        .outcomes = {"read it all", "connected to a standby", "connected to a primary", "page in the buffers"}, \
        .buffers = 4, .preemptions = 1,                                                                      \
    }

EXPORT const WalbufScenario timeline_scenarios[] = {
    PROMOTION("physical", "physical sender", stream_both_timelines, promote_and_commit),
    PROMOTION("logical", "logical sender", decode_logically, promote_with_archiving),
    PROMOTION("local", "local reader", decode_for_a_backend, promote_with_archiving),
    PROMOTION("summarizer", "summarizer", summarize, promote_and_commit),
    {0},
};
