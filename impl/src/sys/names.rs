//! The log's sites, variables and hooks. The reasons for each ordering stand at the site itself.

use super::description::PageUse;
use super::{breaks, sites, vars};

sites! {
    LOG;
    /// Fills the last partial page when the log opens.
    Seed: Store in "StartupXLOG";
    /// Takes an insertion lock.
    TakeLock: Update in "WALInsertLockAcquire", says("takes {var}");
    /// Reserves space.
    Reserve: Lock in "ReserveXLogInsertLocation", hidden();
    /// An inserter looks for its page.
    InsertTag: Load in "GetXLogBuffer";
    /// An inserter says how far it has come.
    Advertise: Update in "GetXLogBuffer", says("advertises insertingAt = {value}");
    /// Between finding the page and storing into it.
    InsertFence: Fence in "GetXLogBuffer";
    /// An inserter stores a word.
    Copy: Store in "CopyXLogRecordToWAL", page(PageUse::Fill);
    /// Frees an insertion lock.
    ReleaseLock: Update in "WALInsertLockRelease";
    /// Gives up an insertion halfway.
    AbandonLock: Update in "WALInsertLockRelease";
    /// Looks whether a scan of the insertion locks is needed.
    PeekInserted: Load in "WaitXLogInsertionsToFinish";
    /// Reads the end of reserved space.
    ReadReserved: Lock in "GetXLogInsertRecPtr", hidden();
    /// Reads an insertion lock.
    Scan: Load in "WaitXLogInsertionsToFinish";
    /// Takes the queue of an insertion lock.
    LockQueue: Lock in "LWLockWakeup", hidden();
    /// Tells a lock's holder that somebody sleeps on it.
    MarkSleeper: Update in "WaitXLogInsertionsToFinish", hidden();
    /// Sleeps on an insertion lock.
    AwaitInserter: Wait in "WaitXLogInsertionsToFinish";
    /// Wakes those who sleep on an insertion lock.
    WakeScanners: Wake in "LWLockWakeup";
    /// Raises `inserted`.
    PublishInserted: Update in "WaitXLogInsertionsToFinish";
    /// Takes the mapping lock.
    LockMapping: Lock in "AdvanceXLInsertBuffer";
    /// Checks that a slot's page has been written.
    ReuseCheck: Load in "AdvanceXLInsertBuffer";
    /// Clears a slot's tag.
    Retire: Store in "AdvanceXLInsertBuffer";
    /// Between clearing the tag and zeroing.
    RetireFence: Fence in "AdvanceXLInsertBuffer";
    /// Zeroes a word.
    Zero: Store in "AdvanceXLInsertBuffer", page(PageUse::Zero);
    /// Stores a slot's new tag.
    PublishTag: Store in "AdvanceXLInsertBuffer";
    /// Takes the write lock.
    LockWriter: Lock in "XLogWrite";
    /// The writer reads `inserted`.
    WriteBound: Load in "WaitXLogInsertionsToFinish";
    /// The writer reads a word: to copy the unfinished page, or to find where the last record ends.
    Stage: Load in "XLogWrite";
    /// Raises `written`.
    PublishWritten: Store in "XLogWrite";
    /// Raises `flushed`.
    PublishFlushed: Store in "XLogWrite", key();
    /// Takes the group commit's lock.
    LockGroup: Lock in "XLogFlush", hidden();
    /// A leader chooses how far to flush.
    GroupGoal: Load in "XLogFlush";
    /// A follower sleeps.
    AwaitLeader: Wait in "XLogFlush";
    /// A leader wakes the followers that it served.
    WakeFollowers: Wake in "XLogFlush";
    /// The last to leave a round wakes the next leader.
    WakeNextLeader: Wake in "XLogFlush";
    /// A reader bounds its read by `inserted`.
    ReadBound: Load in "WALReadFromBuffers";
    /// A reader's first tag check.
    FirstCheck: Load in "WALReadFromBuffers", says("first check: {assignment}");
    /// A reader copies a word.
    ReadWord: Load in "WALReadFromBuffers", page(PageUse::Copy);
    /// Between the reader's copy and its second check.
    RecheckFence: Fence in "WALReadFromBuffers";
    /// A reader's second tag check.
    Recheck: Load in "WALReadFromBuffers", says("second check: {assignment}"), key();
    /// Reads `inserted` for a caller.
    LoadInserted: Load in "WaitXLogInsertionsToFinish";
    /// Reads `written` for a caller.
    LoadWritten: Load in "RefreshXLogWriteResult";
    /// Reads `flushed` for a caller.
    LoadFlushed: Load in "RefreshXLogWriteResult";
    /// Takes the lock of those who wait for a mark.
    LockWatch: Lock in "WalSndWaitForWal", hidden();
    /// Sleeps until a mark moves.
    AwaitMark: Wait in "WalSndWaitForWal";
    /// Wakes those who wait for a mark.
    WakeWatchers: Wake in "WalSndWakeup";
    /// The listener sleeps until there is news for async tasks.
    AwaitNews: Wait in "WaitLatch";
    /// Wakes the listener.
    WakeListener: Wake in "SetLatch";
    /// Takes the lock on the async tasks that wait.
    LockTasks: Lock in "WaitForLSN";
    /// The background writer sleeps until it is called.
    AwaitCall: Wait in "WalWriterMain";
    /// Wakes the background writer.
    WakeWriter: Wake in "XLogSetAsyncXactLSN";
    /// Says that the log has stopped, to those who poll.
    AnnounceStop: Store in "ShutdownXLOG";
    /// A poll looks whether the log has stopped.
    PeekStop: Load in "WalSndWaitForWal";
    /// An inserter that cannot evict looks whether the log has stopped.
    CheckReserving: Lock in "AdvanceXLInsertBuffer", hidden();
    /// Refuses further reservations.
    StopReserving: Lock in "ShutdownXLOG";
    /// Takes the lock under which segment files get their names.
    LockInstall: Lock in "InstallXLogFileSegment";
    /// Takes the lock on pins and on the oldest kept position.
    LockRetention: Lock in "CheckXLogRemoved";
    /// Takes the lock that lets one thread at a time remove segments.
    LockRemoval: Lock in "RemoveOldXlogFiles";
    /// Takes the lock that the prewriter holds while it makes a segment.
    LockDraft: Lock in "PreallocXlogFiles";
    /// Takes the lock on the control file.
    LockControl: Lock in "UpdateControlFile";
    /// Takes the lock under which the overwrite-continuation record is appended.
    LockOverwrite: Lock in "CreateOverwriteContrecordRecord";
}

vars! {
    /// A word of page memory, counted from the start of the ring.
    #[cfg(feature = "checking")]
    Word(index): PageWord, "word {} of the ring";
    /// A slot's tag: `xlblocks[i]`.
    Tag(slot): Tag, "xlblocks[{}]";
    /// An insertion lock and its `insertingAt`.
    InsertLock(index): InsertLock, "insertion lock {}";
    /// Those who sleep on an insertion lock.
    InsertQueue(index): Lock, "insertion lock {}'s queue";
    /// `logInsertResult`.
    Inserted: Inserted, "logInsertResult";
    /// `logWriteResult`.
    Written: Written, "logWriteResult";
    /// `logFlushResult`.
    Flushed: Flushed, "logFlushResult";
    /// `insertpos_lck`.
    Reservation: Lock, "insertpos_lck";
    /// `WALBufMappingLock`.
    Mapping: Lock, "WALBufMappingLock";
    /// `WALWriteLock`.
    Writer: Lock, "WALWriteLock";
    /// The group commit's queue.
    Group: Lock, "the commit queue";
    /// Those who wait for a mark.
    Watch: Lock, "the readers' queue";
    /// The async tasks that wait, and what they ask of the background writer.
    Tasks: Lock, "the tasks' queue";
    /// Whether the log has stopped.
    Stopped: Number, "the stop flag";
    /// The naming of segment files.
    Install: Lock, "ControlFileLock";
    /// Pins and `lastRemovedSegNo`.
    Retention: Lock, "info_lck";
    /// The removal of segments.
    Removal: Lock, "the removal lock";
    /// The making of a segment ahead of need.
    Draft: Lock, "the prewriter's lock";
    /// The control file.
    Control: Lock, "the control file's lock";
    /// The overwrite-continuation record that is owed.
    Overwrite: Lock, "the overwrite lock";
}

breaks! {
    /// Accept a copy without the second tag check.
    NoRecheck,
    /// Do not bound a read by `inserted`.
    ReadPastInserted,
    /// Reuse a slot whose page is not written.
    ReuseBeforeWritten,
    /// Advertise the spot after a page header that is not stored yet.
    HeaderNotReady,
    /// Evict without advertising progress.
    NoProgressReport,
    /// Wait for inserters while holding the write lock.
    WaitUnderWriteLock,
    /// After a partial ring read, read the file from the old position.
    ShortReadNoAdvance,
    /// Do not bound a read of the file by `written`.
    ReadPastWritten,
    /// Sleep without looking again at the mark.
    LostWakeup,
    /// Leave a waker without looking again at the mark.
    LostTaskWakeup,
    /// Let a later, lower commit goal replace a higher one.
    LastCommitGoal,
    /// Keep the open file after a ring hit in another segment.
    StaleSegmentFile,
    /// Trust a file read without the removal check.
    RecycledSegmentRead,
    /// Go on after an I/O error.
    RetryFailedSync,
    /// Move to the next segment without syncing the last.
    NoSyncAtSegmentEnd,
    /// Use a segment whose name is not durable.
    NoDirectorySync,
    /// Call the recovered tail flushed without syncing it.
    NoSyncAfterRecovery,
    /// Leave what lies beyond the recovered end.
    StaleTail,
    /// Resume at the start of a record that was cut short.
    RewriteShippedRecord,
    /// Raise the mark in the control file before the sync that it vouches for.
    MarkBeforeSync,
    /// Trust a file read after the log has let go of its folder.
    TrustClosedLog,
}
