/*
 * What the postmaster, proc.c and pqcomm.c do for a backend: its PGPROC, its latch and its sets of events.
 */
#include "host.h"

#include "libpq/libpq.h"
#include "miscadmin.h"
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
    for (size_t number = 0; number < BACKENDS; number++) {
        PGPROC *proc = GetPGProcByNumber(number);

        MyProcPid = FIRST_PID + number;
        proc->pid = MyProcPid;
        proc->sem = (PGSemaphore)number;
        InitSharedLatch(&proc->procLatch);
        OwnLatch(&proc->procLatch);
        NAME_OF_BACKEND(lwWaiting, "lwWaiting of backend %d");
        NAME_OF_BACKEND(procLatch.is_set, "latch of backend %d");
        NAME_OF_BACKEND(procLatch.maybe_sleeping, "maybe_sleeping of backend %d");
    }
}

void become_backend(int number) {
    IsUnderPostmaster = true;
    MyProcNumber = number;
    MyProcPid = FIRST_PID + number;
    MyProc = GetPGProcByNumber(number);
    MyLatch = &MyProc->procLatch;
    InitializeLatchWaitSet();
}

/* The client's socket never has anything to say. */
void connect_to_client(void) {
    FeBeWaitSet = CreateWaitEventSet(NULL, FeBeWaitSetNEvents);
    AddWaitEventToSet(FeBeWaitSet, WL_SOCKET_WRITEABLE, SOCKET_FD, NULL, NULL);
    AddWaitEventToSet(FeBeWaitSet, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, NULL);
    AddWaitEventToSet(FeBeWaitSet, WL_POSTMASTER_DEATH, PGINVALID_SOCKET, NULL, NULL);
}
