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

/* Only another lock's wait list can show that the first waker's stores to the waiter's links come too late.
 */
static void take_the_second(void) {
    if (!LWLockAcquire(OidGenLock, LW_EXCLUSIVE))
        walbuf_reach("waited for the second");
    LWLockRelease(OidGenLock);
}

static void take_the_first(void) {
    LWLockAcquire(ControlFileLock, LW_EXCLUSIVE);
    LWLockRelease(ControlFileLock);
}

static void take_both_in_turn(void) {
    take_the_first();
    take_the_second();
}

static void take_both_after_a_stray_post(void) {
    with_a_stray_post(take_both_in_turn);
}

static pg_atomic_uint64 *progress;

void start_locks(void) {
    progress = allocate_shared("progress", sizeof(*progress), 0);
}

static void tell_progress(void) {
    LWLockAcquire(ControlFileLock, LW_EXCLUSIVE);
    LWLockUpdateVar(ControlFileLock, progress, 1);
    LWLockRelease(ControlFileLock);
}

static void await_progress_and_take_the_second(void) {
    uint64 seen;

    LWLockWaitForVar(ControlFileLock, progress, 0, &seen);
    take_the_second();
}

static void await_progress_after_a_stray_post(void) {
    with_a_stray_post(await_progress_and_take_the_second);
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
        .name = "stray-post-two-locks",
        .about = "A backend with a stray post waits for one lock and then for another.",
        .backends = {{"holder A", take_the_first},
                     {"holder B", take_the_second},
                     {"waiter", take_both_after_a_stray_post}},
        .outcomes = {"waited for the second"},
        .preemptions = 3,
    },
    {
        .name = "stray-post-variable",
        .about = "A backend with a stray post waits for one lock's variable and then for another lock.",
        .backends = {{"holder A", tell_progress},
                     {"holder B", take_the_second},
                     {"waiter", await_progress_after_a_stray_post}},
        .outcomes = {"waited for the second"},
        .preemptions = 3,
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
