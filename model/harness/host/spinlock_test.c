/*
 * Runs the tree's spinlock for this processor as it is, assembly included, with nobody to compete with. The
 * subsystem `spinlocks` checks the portable one under contention.
 */
#include "host.h"

#include "own_spinlock.h"

void test_native_spinlock(void) {
    volatile OwnSpinlock lock;

    S_INIT_LOCK(&lock);
    for (int round = 0; round < 2; round++) {
        if (TAS(&lock) != 0)
            walbuf_violate("progress", "cannot take a free spinlock of storage/s_lock.h");
        if (TAS(&lock) == 0 || TAS_SPIN(&lock) == 0)
            walbuf_fail("takes a spinlock of storage/s_lock.h that is held");
        S_UNLOCK(&lock);
    }
}
