//! Our sites and variables in PostgreSQL 18's words.

use walbuf::checking::{Site, Var};

/// The PostgreSQL function that takes the same step.
pub fn function(site: Site) -> &'static str {
    use Site::*;
    match site {
        Seed => "StartupXLOG",
        TakeLock => "WALInsertLockAcquire",
        Reserve => "ReserveXLogInsertLocation",
        InsertTag | InsertFence | Advertise => "GetXLogBuffer",
        Copy => "CopyXLogRecordToWAL",
        ReleaseLock | AbandonLock => "WALInsertLockRelease",
        PeekInserted | Scan | MarkSleeper | AwaitInserter | PublishInserted => "WaitXLogInsertionsToFinish",
        ReadReserved => "GetXLogInsertRecPtr",
        LockQueue | WakeScanners => "LWLockWakeup",
        LockMapping | ReuseCheck | Retire | RetireFence | Zero | PublishTag => "AdvanceXLInsertBuffer",
        LockWriter | WriteBound | Stage | PublishWritten | PublishFlushed => "XLogWrite",
        LockGroup | GroupGoal | AwaitLeader | WakeFollowers | WakeNextLeader => "XLogFlush",
        ReadBound | FirstCheck | ReadWord | RecheckFence | Recheck => "WALReadFromBuffers",
        LoadInserted | LoadWritten | LoadFlushed => "RefreshXLogWriteResult",
        LockWatch | AwaitMark => "WalSndWaitForWal",
        WakeWatchers => "WalSndWakeup",
        StopReserving => "ShutdownXLOG",
        LockInstall => "InstallXLogFileSegment",
        LockRetention => "CheckXLogRemoved",
        LockRemoval => "RemoveOldXlogFiles",
        LockTable => "BufferAlloc",
        AwaitFrame => "WaitIO",
        WakeFrameWaiters => "TerminateBufferIO",
        AwaitWork => "IoWorkerMain",
        WakeWorkers => "pgaio_worker_submit",
        LockShared | UnlockShared | LockExclusive | UnlockExclusive | PeekContentLock => "LockBuffer",
        LockContentQueue | MarkContentSleeper | AwaitContent => "LWLockQueueSelf",
        WakeContentWaiters => "LWLockWakeup",
        ReadPageLsn => "BufferGetLSN",
        MarkDirty => "MarkBufferDirty",
        MarkClean => "FlushBuffer",
    }
}

/// PostgreSQL's name for a variable or lock, or else a plain one.
pub fn variable(var: Var) -> String {
    match var {
        Var::Word(index) => return format!("word {index} of the ring"),
        Var::Tag(slot) => return format!("xlblocks[{slot}]"),
        Var::InsertLock(index) => return format!("insertion lock {index}"),
        Var::InsertQueue(index) => return format!("insertion lock {index}'s queue"),
        Var::ContentLock(frame) => return format!("frame {frame}'s content lock"),
        Var::PageLsn(frame) => return format!("frame {frame}'s page LSN"),
        Var::Inserted => "logInsertResult",
        Var::Written => "logWriteResult",
        Var::Flushed => "logFlushResult",
        Var::Reservation => "insertpos_lck",
        Var::Mapping => "WALBufMappingLock",
        Var::Writer => "WALWriteLock",
        Var::Group => "the commit queue",
        Var::Watch => "the readers' queue",
        Var::Install => "ControlFileLock",
        Var::Retention => "info_lck",
        Var::Removal => "the removal lock",
        Var::Table => "BufMappingLock",
        Var::FrameQueue => "the buffer I/O queue",
        Var::WorkerQueue => "the I/O workers' queue",
        Var::ContentQueue => "the content locks' queue",
    }
    .into()
}
