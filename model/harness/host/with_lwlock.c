/*
 * The tree's lwlock.c, and the names of its locks.
 */
#include "storage/lmgr/lwlock.c"

#include "host.h"

void name_locks(void) {
    for (int number = 0; number < NUM_INDIVIDUAL_LWLOCKS; number++) {
        LWLock *lock = &MainLWLockArray[number].lock;
        const char *tranche = GetLWTrancheName(number);
        char name[NAMEDATALEN];

        if (tranche != NULL) {
            snprintf(name, sizeof(name), "%sLock", tranche);
            walbuf_name(&lock->state, sizeof(lock->state), WALBUF_LOCK_STATE, name, 0);
        }
    }
    host->lock_holders_mask = LW_LOCK_MASK;
}
