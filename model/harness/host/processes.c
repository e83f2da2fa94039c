/*
 * What the postmaster, proc.c and pqcomm.c do for a backend: its PGPROC, its latch, its sets of events and
 * its exit.
 */
#include "host.h"

#include <unistd.h>

#include "libpq/libpq.h"
#include "miscadmin.h"
#include "replication/syncrep.h"
#include "storage/condition_variable.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/proc.h"

PGPROC *MyProc;
PROC_HDR *ProcGlobal;
WaitEventSet *FeBeWaitSet;
int postmaster_alive_fds[2] = {POSTMASTER_FD};

#define NAME_OF_BACKEND(field, text)                                                                         \
    walbuf_name(&proc->field, sizeof(proc->field), WALBUF_NUMBER, text, number)

void start_processes(void) {
    ProcGlobal = palloc0(sizeof(*ProcGlobal));
    ProcGlobal->allProcs = allocate_shared("allProcs", BACKENDS * sizeof(PGPROC), 0);
    ProcGlobal->statusFlags = allocate_shared("statusFlags", BACKENDS, 0);
    ProcGlobal->allProcCount = BACKENDS;
    for (size_t number = 0; number < BACKENDS; number++) {
        PGPROC *proc = GetPGProcByNumber(number);

        MyProcPid = FIRST_PID + number;
        proc->pid = MyProcPid;
        proc->sem = (PGSemaphore)number;
        InitSharedLatch(&proc->procLatch);
        OwnLatch(&proc->procLatch);
        NAME_OF_BACKEND(lwWaiting, "lwWaiting of backend %d");
        NAME_OF_BACKEND(syncRepState, "syncRepState of backend %d");
        NAME_OF_BACKEND(procLatch.is_set, "latch of backend %d");
        NAME_OF_BACKEND(procLatch.maybe_sleeping, "maybe_sleeping of backend %d");
    }
}

/* The part of ProcKill that other backends could notice. */
static void leave_shared_memory(int code, Datum unused) {
    SyncRepCleanupAtProcExit();
    LWLockReleaseAll();
    ConditionVariableCancelSleep();
}

pid_t getpid(void) {
    return MyProcPid;
}

void exit(int code) {
    walbuf_reach("exited");
    walbuf_end_backend();
}

void become_backend(int number) {
    IsUnderPostmaster = true;
    MyProcNumber = number;
    MyProcPid = FIRST_PID + number;
    MyProc = GetPGProcByNumber(number);
    MyLatch = &MyProc->procLatch;
    InitializeLatchWaitSet();
    on_shmem_exit(leave_shared_memory, 0);
}

void connect_to_client(void) {
    FeBeWaitSet = CreateWaitEventSet(NULL, FeBeWaitSetNEvents);
    AddWaitEventToSet(FeBeWaitSet, WL_SOCKET_WRITEABLE, SOCKET_FD, NULL, NULL);
    AddWaitEventToSet(FeBeWaitSet, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, NULL);
    AddWaitEventToSet(FeBeWaitSet, WL_POSTMASTER_DEATH, PGINVALID_SOCKET, NULL, NULL);
}
