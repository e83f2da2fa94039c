/*
 * Start-up and checkpoints call on every module that keeps files or transactions. No scenario has any, so
 * these calls do nothing, even if the file that has the function is in the build.
 */
#include "wal.h"

#include "access/transam.h"
#include "access/xlog.h"
#include "postmaster/bgwriter.h"

#define DOES_NOTHING(name) STUB(name, 0)

/* Their settings, which pg_control records. */
REPLACEABLE uint32 bootstrap_data_checksum_version;
REPLACEABLE int max_locks_per_xact;
REPLACEABLE int max_prepared_xacts;
REPLACEABLE bool track_commit_timestamp;

/* Transactions and their logs. */
DOES_NOTHING(AdvanceNextFullTransactionIdPastXid)
DOES_NOTHING(AdvanceOldestClogXid)
DOES_NOTHING(CheckPointCLOG)
DOES_NOTHING(CheckPointCommitTs)
DOES_NOTHING(CheckPointMultiXact)
DOES_NOTHING(CheckPointPredicate)
DOES_NOTHING(CheckPointSUBTRANS)
DOES_NOTHING(CheckPointTwoPhase)
DOES_NOTHING(CompleteCommitTsInitialization)
DOES_NOTHING(CommitTsParameterChange)
DOES_NOTHING(DeleteAllExportedSnapshotFiles)
DOES_NOTHING(GetOldestTransactionIdConsideredRunning)
DOES_NOTHING(MultiXactAdvanceNextMXact)
DOES_NOTHING(MultiXactAdvanceOldest)
DOES_NOTHING(MultiXactGetCheckptMulti)
DOES_NOTHING(MultiXactSetNextMXact)
DOES_NOTHING(RecoverPreparedTransactions)
DOES_NOTHING(restoreTwoPhaseData)
DOES_NOTHING(SetCommitTsLimit)
DOES_NOTHING(SetMultiXactIdLimit)
DOES_NOTHING(SetTransactionIdLimit)
DOES_NOTHING(StartupCLOG)
DOES_NOTHING(StartupMultiXact)
DOES_NOTHING(StartupSUBTRANS)
DOES_NOTHING(TrimCLOG)
DOES_NOTHING(TrimMultiXact)
DOES_NOTHING(TruncateSUBTRANS)
STUB(GetOldestActiveTransactionId, FirstNormalTransactionId)
STUB(PrescanPreparedTransactions, FirstNormalTransactionId)

void *GetVirtualXIDsDelayingChkpt(int *count, int kind) {
    *count = 0;
    return NULL;
}

/* Tables, and the redo of their records. */
DOES_NOTHING(CheckPointBuffers)
DOES_NOTHING(CheckPointRelationMap)
DOES_NOTHING(pgaio_closing_fd)
DOES_NOTHING(ProcessSyncRequests)
DOES_NOTHING(RelationCacheInitFileRemove)
DOES_NOTHING(ResetUnloggedRelations)
DOES_NOTHING(RmgrCleanup)
DOES_NOTHING(RmgrStartup)
DOES_NOTHING(smgrdestroyall)
DOES_NOTHING(SyncPostCheckpoint)
DOES_NOTHING(SyncPreCheckpoint)

/* This takes the place of RmgrTable. As a constant, it is not copied whenever another backend runs. */
const RmgrData resource_managers[RM_MAX_ID + 1] __asm__("RmgrTable") = {
    [RM_XLOG_ID] = {.rm_name = "XLOG", .rm_redo = xlog_redo},
};

/* Queries on a standby. */
DOES_NOTHING(InitRecoveryTransactionEnvironment)
DOES_NOTHING(KnownAssignedTransactionIdsIdleMaintenance)
DOES_NOTHING(LogStandbySnapshot)
DOES_NOTHING(ProcArrayApplyRecoveryInfo)
DOES_NOTHING(ProcArrayInitRecovery)
DOES_NOTHING(ProcArraySetReplicationSlotXmin)
DOES_NOTHING(StandbyRecoverPreparedTransactions)

/* Logical replication. */
DOES_NOTHING(CheckPointLogicalRewriteHeap)
DOES_NOTHING(CheckPointReplicationOrigin)
DOES_NOTHING(CheckPointSnapBuild)
DOES_NOTHING(ShutDownSlotSync)
DOES_NOTHING(StartupReorderBuffer)
DOES_NOTHING(StartupReplicationOrigin)
DOES_NOTHING(UpdateLogicalDecodingStatusEndOfRecovery)

/* The text of a backup's history. */
STUB(build_backup_content, (long)"")

void (*wake_archiver)(void);

void PgArchWakeup(void) {
    if (wake_archiver != NULL)
        wake_archiver();
}

/* There is no checkpointer's loop, so a backend that would wait for a checkpoint makes it. */
void RequestCheckpoint(int flags) {
    if ((flags & CHECKPOINT_WAIT) != 0)
        CreateCheckPoint(flags);
}
