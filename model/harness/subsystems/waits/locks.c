/*
 * A backend's semaphore has other uses than LWLocks, so a wait for a lock can end before its holder has woken
 * it. The waiter then goes by its lwWaiting alone, with no system call to order memory.
 */
#include "waits.h"

#include "storage/lwlock.h"
#include "storage/proc.h"

/* The post belongs to that other use, so it must still be there afterwards. */
static void with_a_stray_post(WalbufFunction action) {
    PGSemaphoreUnlock(MyProc->sem);
    action();
    PGSemaphoreLock(MyProc->sem);
}

static void take_twice(void) {
    for (int round = 0; round < 2; round++) {
        if (!LWLockAcquire(ControlFileLock, LW_EXCLUSIVE))
            walbuf_reach("waited");
        LWLockRelease(ControlFileLock);
    }
}

static void take_twice_after_a_stray_post(void) {
    with_a_stray_post(take_twice);
}

static void flush_both_pages(void) {
    walbuf_flush(SECOND_END);
    walbuf_reach("flushed");
}

static void flush_after_a_stray_post(void) {
    with_a_stray_post(flush_both_pages);
}

/* It holds its insertion lock while it waits for a buffer, and tells waiters how far it has come. */
static void insert_three_pages(void) {
    walbuf_insert(3 * WALBUF_ROOM);
}

static void fill_both_pages(void) {
    walbuf_insert(WALBUF_FIRST_ROOM + WALBUF_ROOM);
}

EXPORT const WalbufScenario lock_scenarios[] = {
    {
        .name = "stray-post",
        .about = "Two backends take one lock twice, and one's semaphore has been posted for another reason.",
        .backends = {{"waiter", take_twice_after_a_stray_post}, {"holder", take_twice}},
        .outcomes = {"waited"},
        .preemptions = 4,
    },
    {
        .name = "stray-post-flush",
        .about = "A flush whose semaphore has been posted for another reason waits for a long insertion.",
        .setup = fill_both_pages,
        .backends = {{"flusher", flush_after_a_stray_post}, {"inserter", insert_three_pages}},
        .outcomes = {"flushed"},
        .preemptions = 2,
        .stale_reads = 1,
    },
    {0},
};
