/*
 * The tree's xlogrecovery.c, with a way to begin and end replay in the middle of the log.
 */
#include "access/xlogprefetcher.h"
#include "postmaster/startup.h"

#include "wal.h"

/* If replay comes to this position, the backend ends. */
static XLogRecPtr end_of_replay = PG_UINT64_MAX;

XLogRecPtr end_of_recovered_wal;

static XLogRecord *read_unless_at_end(XLogPrefetcher *prefetcher, char **error) {
    XLogReaderState *reader = XLogPrefetcherGetReader(prefetcher);
    XLogRecord *record;

    if (reader->EndRecPtr >= end_of_replay)
        walbuf_end_backend();
    record = XLogPrefetcherReadRecord(prefetcher, error);
    if (record != NULL)
        end_of_recovered_wal = reader->EndRecPtr;
    return record;
}

bool (*is_promotion_asked_for)(void) = IsPromoteSignaled;

#define XLogPrefetcherReadRecord read_unless_at_end
/* It needs a queue that only the first read makes. */
#define XLogPrefetcherComputeStats(prefetcher)
#define IsPromoteSignaled is_promotion_asked_for
#include "access/transam/xlogrecovery.c"

void name_recovery_variables(void) {
    WALBUF_NAME(XLogRecoveryCtl->recoveryWakeupLatch.is_set);
    WALBUF_NAME_LSN(XLogRecoveryCtl->lastReplayedEndRecPtr);
}

static void become_startup_process(XLogRecPtr from) {
    MyBackendType = B_STARTUP;
    StandbyMode = true;
    recoveryTargetTLI = CheckPointTLI = 1;
    xlogreader = XLogReaderAllocate(wal_segment_size, NULL, XL_ROUTINE(.page_read = XLogPageRead),
                                    palloc0(sizeof(XLogPageReadPrivate)));
    xlogprefetcher = XLogPrefetcherAllocate(xlogreader);
    XLogPrefetcherBeginRead(xlogprefetcher, from);
}

void replay(XLogRecPtr from, XLogRecPtr upto) {
    become_startup_process(from);
    end_of_replay = upto;
    PerformWalRecovery();
}

void await_the_receiver(XLogRecPtr from, XLogRecPtr upto) {
    become_startup_process(from);
    OwnLatch(&XLogRecoveryCtl->recoveryWakeupLatch);
    InArchiveRecovery = true;
    currentSource = XLOG_FROM_STREAM;
    curFileTLI = 1;
    readFile = XLogFileOpen(from / wal_segment_size, 1);
    if (WaitForWALToBecomeAvailable(upto - 1, false, false, from, 1, from, false) != XLREAD_SUCCESS)
        walbuf_fail("stops waiting for the WAL receiver");
}
