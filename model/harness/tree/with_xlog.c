/*
 * The tree's xlog.c, and what needs its static functions and variables. A --harness file is included last,
 * so it can use them too.
 */
#include "access/transam/xlog.c"

#include "host.h"

StaticAssertDecl(SizeOfXLogRecord == 24 && offsetof(XLogRecord, xl_prev) == 8 && SizeOfXLogShortPHD == 24 &&
                     SizeOfXLogLongPHD == 40,
                 "walbuf specifies the record and page headers of PostgreSQL 17 and 18");

static void name_wal_variables(void) {
    walbuf_name(XLogCtl->pages, XLOGbuffers * XLOG_BLCKSZ, WALBUF_PAGES, "pages", 0);
    for (int slot = 0; slot < XLOGbuffers; slot++)
        walbuf_name(&XLogCtl->xlblocks[slot], 8, WALBUF_TAG, "xlblocks[%d]", slot);
    walbuf_name(&XLogCtl->logInsertResult, 8, WALBUF_INSERTED, "logInsertResult", 0);
    walbuf_name(&XLogCtl->logWriteResult, 8, WALBUF_WRITTEN, "logWriteResult", 0);
    walbuf_name(&XLogCtl->logFlushResult, 8, WALBUF_FLUSHED, "logFlushResult", 0);
    for (int number = 0; number < NUM_XLOGINSERT_LOCKS; number++) {
        WALInsertLock *lock = &WALInsertLocks[number].l;

        walbuf_name(lock, sizeof(*lock), WALBUF_NUMBER, "WALInsertLocks[%d]", number);
        walbuf_name(&lock->lock.state, 4, WALBUF_LOCK_STATE, "WALInsertLocks[%d]", number);
        walbuf_name(&lock->insertingAt, 8, WALBUF_POSITION, "insertingAt[%d]", number);
    }
    walbuf_name(XLogCtl, sizeof(*XLogCtl), WALBUF_NUMBER, "XLogCtl", 0);
    WALBUF_NAME(XLogCtl->Insert.CurrBytePos);
    WALBUF_NAME(XLogCtl->lastRemovedSegNo);
    WALBUF_NAME_LSN(XLogCtl->InitializedUpTo);
    WALBUF_NAME_LSN(XLogCtl->LogwrtRqst.Write);
    WALBUF_NAME_LSN(XLogCtl->LogwrtRqst.Flush);
    WALBUF_NAME_LSN(XLogCtl->asyncXactLSN);
}

/* A patch may make one of these fields an atomic, which has the same bytes. */
static void set_position(volatile void *field, uint64 position) {
    *(volatile uint64 *)field = position;
}

/* StartupXLOG cannot run here. This leaves what it would, for an empty log that starts with segment 1. */
void boot_wal(int buffers) {
    XLogRecPtr start = WALBUF_PAGE_AT(0);

    XLOGbuffers = buffers;
    wal_segment_size = WALBUF_SEGMENT;
    UsableBytesInSegment = WALBUF_FIRST_ROOM + (WALBUF_SEGMENT / WALBUF_PAGE - 1) * WALBUF_ROOM;
    XLOGShmemInit();
    ControlFile->system_identifier = 0x5151515151515151;
    XLogCtl->InsertTimeLineID = 1;
    XLogCtl->SharedRecoveryState = RECOVERY_STATE_DONE;
    set_position(&XLogCtl->Insert.CurrBytePos, XLogRecPtrToBytePos(start));
    set_position(&XLogCtl->InitializedUpTo, start);
    set_position(&XLogCtl->LogwrtRqst.Write, start);
    set_position(&XLogCtl->LogwrtRqst.Flush, start);
    set_position(&XLogCtl->logInsertResult, start);
    set_position(&XLogCtl->logWriteResult, start);
    set_position(&XLogCtl->logFlushResult, start);

    host->system_identifier = ControlFile->system_identifier;
    host->page_magic = XLOG_PAGE_MAGIC;
#ifdef XLP_BKP_REMOVABLE
    host->page_flags = XLP_BKP_REMOVABLE;
#endif
    name_wal_variables();
}

void walbuf_replace(void) {
    /* The pass goes by this backend's copy of the written mark. */
    GetXLogWriteRecPtr();
    AdvanceXLInsertBuffer(InvalidXLogRecPtr, 1, true);
}

XLogRecPtr walbuf_await_insertions(XLogRecPtr upto) {
    return WaitXLogInsertionsToFinish(upto);
}

XLogRecPtr walbuf_inserted(void) {
    return pg_atomic_read_u64(&XLogCtl->logInsertResult);
}

bool sees_ordered_marks(void) {
    return LogwrtResult.Flush <= LogwrtResult.Write;
}

/* What a checkpoint does to an old segment. A backend that has the file open then reads other bytes. */
void recycle_segment(XLogSegNo segment) {
    char name[MAXFNAMELEN];

    XLogFileName(name, 1, segment, wal_segment_size);
    UpdateLastRemovedPtr(name);
    host->recycle_file(HERE, segment);
}

#ifdef WALBUF_USER_FILE
#include WALBUF_USER_FILE
#endif
