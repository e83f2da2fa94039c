/*
 * The tree's xlog.c, and what needs its static functions and variables. A --harness file is included last,
 * so it can use them too.
 */
#include "access/transam/xlog.c"

#include "access/xlogprefetcher.h"

#include "wal.h"

StaticAssertDecl(SizeOfXLogRecord == 24 && offsetof(XLogRecord, xl_prev) == 8 && SizeOfXLogShortPHD == 24 &&
                     SizeOfXLogLongPHD == 40,
                 "walbuf specifies the record and page headers that PostgreSQL has had since version 17");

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
    WALBUF_NAME(XLogCtl->SharedRecoveryState);
    WALBUF_NAME(XLogCtl->InsertTimeLineID);
    WALBUF_NAME(XLogCtl->InstallXLogFileSegmentActive);
    WALBUF_NAME(XLogCtl->Insert.fullPageWrites);
    WALBUF_NAME(XLogCtl->Insert.runningBackups);
    WALBUF_NAME_LSN(XLogCtl->Insert.RedoRecPtr);
    WALBUF_NAME_LSN(XLogCtl->RedoRecPtr);
    WALBUF_NAME_LSN(XLogCtl->replicationSlotMinLSN);
    WALBUF_NAME_LSN(XLogCtl->InitializedUpTo);
    WALBUF_NAME_LSN(XLogCtl->LogwrtRqst.Write);
    WALBUF_NAME_LSN(XLogCtl->LogwrtRqst.Flush);
    WALBUF_NAME_LSN(XLogCtl->asyncXactLSN);
}

EXPORT void choose_wal_settings(void) {
    static bool no_consistency_checks[RM_MAX_ID + 1];

    /* Some modules have shared memory for each data buffer, of which no scenario has any. */
    NBuffers = 16;
    XLOGbuffers = host->buffers;
    wal_segment_size = WALBUF_SEGMENT;
    DataDir = ".";
    /* Recovery reads one record at a time, and reports no progress. */
    recovery_prefetch = RECOVERY_PREFETCH_OFF;
    wal_decode_buffer_size = 2 * WALBUF_SEGMENT;
    log_startup_progress_interval = 0;
    wal_consistency_checking = no_consistency_checks;
    max_wal_senders = BACKENDS;
    /* The WAL writer flushes whatever it writes. */
    WalWriterFlushAfter = 0;
}

void create_control_file(const CheckPoint *checkpoint) {
    /* Newer trees also take a version of data checksums. */
    void (*initialize)(uint64, uint32) = (void *)InitControlFile;

    initialize(host->system_identifier, 0);
    ControlFile->checkPoint = checkpoint->redo;
    ControlFile->checkPointCopy = *checkpoint;
    WriteControlFile();
    ReadControlFile();
}

EXPORT void start_wal(void) {
    XLogCtlData untouched = *XLogCtl;

    host->system_identifier = 0x5151515151515151;
    initdb();
    /* The real one has shared memory of its own. */
    *XLogCtl = untouched;
    /* Backends are as if they had inserted before. A new one needs two tries for its first record. */
    doPageWrites = true;

    host->redo_offset = offsetof(ControlFileData, checkPointCopy.redo);
    host->page_magic = XLOG_PAGE_MAGIC;
#ifdef XLP_BKP_REMOVABLE
    host->page_flags = XLP_BKP_REMOVABLE;
#endif
    name_wal_variables();
}

EXPORT void run_startup_process(void) {
    MyBackendType = B_STARTUP;
    InitXLogInsert();
    StartupXLOG();
}

void restart_server(void) {
    host->calls.restart(HERE);
    ReadControlFile();
}

void restore_first_control_file(void) {
    host->calls.restart(HERE);
    UpdateControlFile();
}

void become_new_inserter(void) {
    doPageWrites = false;
}

void preallocate_segment(void) {
    PreallocXlogFiles(GetFlushRecPtr(NULL), 1);
}

/* The end of a checkpoint that keeps nothing before the redo position. */
void remove_old_segments(void) {
    XLogRecPtr redo = GetRedoRecPtr();

    RemoveOldXlogFiles(redo / wal_segment_size - 1, redo, GetFlushRecPtr(NULL), 1);
}

/* Only a backend that runs alone may call this. */
void set_recovery(bool is_on) {
    XLogCtl->SharedRecoveryState = is_on ? RECOVERY_STATE_ARCHIVE : RECOVERY_STATE_DONE;
}

/* Runs the lines of StartupXLOG that end recovery for other backends, but writes no control file. */
void promote(void) {
#define UpdateControlFile()
#include "end_recovery.inc"
#undef UpdateControlFile
}

bool has_barrier_after_recovery;

/* The linker sends other files' calls here. docs/findings.md says why some scenarios lend this barrier. */
bool __wrap_RecoveryInProgress(void) {
    bool is_in_progress = RecoveryInProgress();

    if (has_barrier_after_recovery && !is_in_progress)
        pg_read_barrier();
    return is_in_progress;
}

void walbuf_replace(void) {
    /* The pass goes by this backend's copy of the written mark. */
    GetXLogWriteRecPtr();
    AdvanceXLInsertBuffer(InvalidXLogRecPtr, XLogCtl->InsertTimeLineID, true);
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

#ifdef WALBUF_USER_FILE
#include WALBUF_USER_FILE
#endif
