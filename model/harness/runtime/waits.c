/*
 * Spinlocks, semaphores and sleeps. No header declares the sleeps here, as their arguments do not matter.
 *
 * A backend that waits on a latch or a condition variable wakes once something that it has read has
 * changed, whether or not anybody signals it.
 */
#include "host.h"

void walbuf_take_spinlock(volatile slock_t *lock, const char *name) {
    if (is_modelled(lock))
        host->take_spinlock(HERE, lock, name);
}

void walbuf_release_spinlock(volatile slock_t *lock) {
    if (is_modelled(lock))
        host->release_spinlock(HERE, lock);
}

/* A semaphore is the number of the backend that owns it. */
void PGSemaphoreLock(void *semaphore) {
    host->semaphore(HERE, (size_t)semaphore, false);
}

void PGSemaphoreUnlock(void *semaphore) {
    host->semaphore(HERE, (size_t)semaphore, true);
}

void walbuf_wait(void) {
    host->sleep(HERE, false);
}

REPLACEABLE void pg_usleep(long microseconds) {
    host->sleep(HERE, true);
}

#define WAITS(name)                                                                                          \
    REPLACEABLE int name(void) {                                                                             \
        walbuf_wait();                                                                                       \
        return 0;                                                                                            \
    }

WAITS(WaitLatch)
WAITS(WaitEventSetWait)
WAITS(ConditionVariableSleep)
WAITS(ConditionVariableTimedSleep)
