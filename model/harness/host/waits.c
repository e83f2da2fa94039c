/*
 * Spinlocks, semaphores and sleeps.
 */
#include "host.h"

const char *walbuf_spinlock_name;

void walbuf_take_spinlock(volatile void *lock) {
    if (is_modelled(lock))
        host->calls.take_spinlock(HERE, (size_t)lock, walbuf_spinlock_name);
}

void walbuf_release_spinlock(volatile void *lock) {
    if (is_modelled(lock))
        host->calls.release_spinlock(HERE, (size_t)lock);
}

/* A semaphore is the number of the backend that owns it. */
void PGSemaphoreLock(void *semaphore) {
    host->calls.await_post(HERE, (size_t)semaphore, HOST_WAKER_SEMAPHORE, false);
}

void PGSemaphoreUnlock(void *semaphore) {
    host->calls.post(HERE, (size_t)semaphore, HOST_WAKER_SEMAPHORE);
}

void walbuf_spin(void) {
    host->calls.sleep(HERE, false);
}

REPLACEABLE void pg_usleep(long microseconds) {
    host->calls.sleep(HERE, true);
}
