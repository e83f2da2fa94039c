/*
 * The tree's lwlock.c, and the locks and PGPROCs that it works on.
 */
#include "storage/lmgr/lwlock.c"

#include "host.h"
#include "storage/shmem.h"

/* The scenario's backends, and the one that runs before and after them. */
#define PROCS (WALBUF_MAX_BACKENDS + 1)

static void boot_procs(void) {
    bool found;

    ProcGlobal = palloc0(sizeof(*ProcGlobal));
    ProcGlobal->allProcs = ShmemInitStruct("allProcs", PROCS * sizeof(PGPROC), &found);
    for (size_t number = 0; number < PROCS; number++) {
        PGPROC *proc = GetPGProcByNumber(number);

        proc->sem = (PGSemaphore)number;
        walbuf_name(&proc->lwWaiting, sizeof(proc->lwWaiting), WALBUF_NUMBER, "lwWaiting of backend %d",
                    number);
    }
}

void boot_locks(void) {
    bool found;

    boot_procs();
    MainLWLockArray =
        ShmemInitStruct("MainLWLockArray", NUM_INDIVIDUAL_LWLOCKS * sizeof(LWLockPadded), &found);
    for (int number = 0; number < NUM_INDIVIDUAL_LWLOCKS; number++) {
        LWLock *lock = &MainLWLockArray[number].lock;
        const char *tranche = GetLWTrancheName(number);
        char name[NAMEDATALEN];

        LWLockInitialize(lock, number);
        if (tranche != NULL) {
            snprintf(name, sizeof(name), "%sLock", tranche);
            walbuf_name(&lock->state, sizeof(lock->state), WALBUF_LOCK_STATE, name, 0);
        }
    }
    host->lock_holders_mask = LW_LOCK_MASK;
}

void become_backend(int number) {
    MyProcNumber = number;
    MyProc = GetPGProcByNumber(number);
}
