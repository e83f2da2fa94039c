/*
 * The tree's replay loop as a waker, and its wait for WAL. It is given one record, whose replay does nothing.
 */
#include "access/transam.h"
#include "access/xlog_internal.h"
#include "access/xlogprefetcher.h"
#include "storage/procarray.h"
#include "utils/pg_rusage.h"

#include "waits.h"

static XLogReaderState *the_reader(void);
static XLogRecord *next_record(void);
static void redo_nothing(XLogReaderState *reader) {}

#define XLogPrefetcherGetReader(prefetcher) the_reader()
#define XLogPrefetcherReadRecord(prefetcher, error) (*(error) = NULL, next_record())
#define XLogPrefetcherComputeStats(prefetcher)
#define KnownAssignedTransactionIdsIdleMaintenance()
#define RmgrStartup()
#define GetRmgr(id) ((RmgrData){.rm_redo = redo_nothing})
#define AdvanceNextFullTransactionIdPastXid(xid)
#define pg_rusage_init(usage)

#include "access/transam/xlogrecovery.c"

static XLogRecPtr record_end;

static XLogReaderState *the_reader(void) {
    return xlogreader;
}

static XLogRecord *next_record(void) {
    if (xlogreader->EndRecPtr == record_end)
        walbuf_end_backend();
    xlogreader->EndRecPtr = record_end;
    return &xlogreader->record->header;
}

void name_recovery_variables(void) {
    WALBUF_NAME(XLogRecoveryCtl->recoveryWakeupLatch.is_set);
    WALBUF_NAME_LSN(XLogRecoveryCtl->lastReplayedEndRecPtr);
}

void replay(XLogRecPtr from, XLogRecPtr upto) {
    MyBackendType = B_STARTUP;
    StandbyMode = true;
    CheckPointTLI = 1;
    expectedTLEs = readTimeLineHistory(1);
    xlogreader = palloc0(sizeof(*xlogreader));
    xlogreader->private_data = palloc0(sizeof(XLogPageReadPrivate));
    xlogreader->record = palloc0(sizeof(DecodedXLogRecord));
    xlogreader->record->header.xl_rmid = RM_HEAP_ID;
    xlogreader->latestPageTLI = 1;
    xlogreader->EndRecPtr = from;
    record_end = upto;
    PerformWalRecovery();
}

void replay_second(void) {
    replay(FIRST_END, SECOND_END);
}

void await_second_from_the_receiver(void) {
    OwnLatch(&XLogRecoveryCtl->recoveryWakeupLatch);
    StandbyMode = InArchiveRecovery = true;
    currentSource = XLOG_FROM_STREAM;
    curFileTLI = 1;
    readFile = BasicOpenFile(XLOGDIR "/000000010000000000000001", O_RDONLY);
    walbuf_forbid_time_outs();
    if (WaitForWALToBecomeAvailable(SECOND_END - 1, false, false, FIRST_END, 1, FIRST_END, false) !=
        XLREAD_SUCCESS)
        walbuf_fail("stops waiting for the WAL receiver");
    walbuf_reach("read it all");
}
