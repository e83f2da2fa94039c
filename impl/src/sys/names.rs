//! The names that checkers see. The reasons for each ordering stand at the site itself.

macro_rules! sites {
    ($($(#[$doc:meta])* $site:ident,)*) => {
        /// One place in the source that touches shared memory, fences, locks or waits.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(not(feature = "pool"), allow(dead_code))]
        pub enum Site {
            $($(#[$doc])* $site,)*
        }

        #[cfg(feature = "checking")]
        impl Site {
            /// Every site, in protocol order.
            pub const ALL: &[Site] = &[$(Site::$site,)*];
        }
    };
}

sites! {
    /// Fills the last partial page when the log opens.
    Seed,
    /// Takes an insertion lock.
    TakeLock,
    /// Reserves space.
    Reserve,
    /// An inserter looks for its page.
    InsertTag,
    /// An inserter says how far it has come.
    Advertise,
    /// Between finding the page and storing into it.
    InsertFence,
    /// An inserter stores a word.
    Copy,
    /// Frees an insertion lock.
    ReleaseLock,
    /// Gives up an insertion halfway.
    AbandonLock,
    /// Looks whether a scan of the insertion locks is needed.
    PeekInserted,
    /// Reads the end of reserved space.
    ReadReserved,
    /// Reads an insertion lock.
    Scan,
    /// Takes the queue of an insertion lock.
    LockQueue,
    /// Tells a lock's holder that somebody sleeps on it.
    MarkSleeper,
    /// Sleeps on an insertion lock.
    AwaitInserter,
    /// Wakes those who sleep on an insertion lock.
    WakeScanners,
    /// Raises `inserted`.
    PublishInserted,
    /// Takes the mapping lock.
    LockMapping,
    /// Checks that a slot's page has been written.
    ReuseCheck,
    /// Clears a slot's tag.
    Retire,
    /// Between clearing the tag and zeroing.
    RetireFence,
    /// Zeroes a word.
    Zero,
    /// Stores a slot's new tag.
    PublishTag,
    /// Takes the write lock.
    LockWriter,
    /// The writer reads `inserted`.
    WriteBound,
    /// The writer copies a word of the unfinished page.
    Stage,
    /// Raises `written`.
    PublishWritten,
    /// Raises `flushed`.
    PublishFlushed,
    /// Takes the group commit's lock.
    LockGroup,
    /// A leader chooses how far to flush.
    GroupGoal,
    /// A follower sleeps.
    AwaitLeader,
    /// A leader wakes the followers that it served.
    WakeFollowers,
    /// A leader wakes its successor.
    WakeNextLeader,
    /// A reader bounds its read by `inserted`.
    ReadBound,
    /// A reader's first tag check.
    FirstCheck,
    /// A reader copies a word.
    ReadWord,
    /// Between the reader's copy and its second check.
    RecheckFence,
    /// A reader's second tag check.
    Recheck,
    /// Reads `inserted` for a caller.
    LoadInserted,
    /// Reads `written` for a caller.
    LoadWritten,
    /// Reads `flushed` for a caller.
    LoadFlushed,
    /// Takes the lock of those who wait for a mark.
    LockWatch,
    /// Sleeps until a mark moves.
    AwaitMark,
    /// Wakes those who wait for a mark.
    WakeWatchers,
    /// Refuses further reservations.
    StopReserving,
    /// Takes the lock under which segment files get their names.
    LockInstall,
    /// Takes the lock on pins and on the oldest kept position.
    LockRetention,
    /// Takes the lock that lets one thread at a time remove segments.
    LockRemoval,
    /// Takes the lock on the page pool's table.
    LockTable,
    /// Sleeps until a read or a write of a frame ends.
    AwaitFrame,
    /// Wakes those who wait for a frame.
    WakeFrameWaiters,
    /// An I/O worker sleeps until there is a read to do.
    AwaitWork,
    /// Wakes I/O workers.
    WakeWorkers,
    /// Takes a content lock in share mode.
    LockShared,
    /// Frees a content lock held in share mode.
    UnlockShared,
    /// Takes a content lock in exclusive mode.
    LockExclusive,
    /// Frees a content lock held in exclusive mode.
    UnlockExclusive,
    /// Looks at a busy content lock.
    PeekContentLock,
    /// Takes the queue of the content locks.
    LockContentQueue,
    /// Tells a content lock's holders that somebody sleeps on it.
    MarkContentSleeper,
    /// Sleeps on a content lock.
    AwaitContent,
    /// Wakes those who sleep on content locks.
    WakeContentWaiters,
    /// Reads whether a page is dirty, and its LSN.
    ReadPageLsn,
    /// Marks a page dirty, with its LSN.
    MarkDirty,
    /// Marks a written page clean.
    MarkClean,
}

/// A shared variable, lock or queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(not(feature = "pool"), allow(dead_code))]
pub enum Var {
    /// A word of page memory, counted from the start of the ring.
    #[cfg(feature = "checking")]
    Word(usize),
    /// A slot's tag: `xlblocks[i]`.
    Tag(usize),
    /// An insertion lock and its `insertingAt`.
    InsertLock(usize),
    /// Those who sleep on an insertion lock.
    InsertQueue(usize),
    /// `logInsertResult`.
    Inserted,
    /// `logWriteResult`.
    Written,
    /// `logFlushResult`.
    Flushed,
    /// `insertpos_lck`.
    Reservation,
    /// `WALBufMappingLock`.
    Mapping,
    /// `WALWriteLock`.
    Writer,
    /// The group commit's queue.
    Group,
    /// Those who wait for a mark.
    Watch,
    /// The naming of segment files.
    Install,
    /// Pins and `lastRemovedSegNo`.
    Retention,
    /// The removal of segments.
    Removal,
    /// The page pool's table: `BufMappingLock` and the buffer headers.
    Table,
    /// Those who wait for a frame's I/O.
    FrameQueue,
    /// Idle I/O workers.
    WorkerQueue,
    /// A frame's content lock.
    ContentLock(usize),
    /// Those who sleep on content locks.
    ContentQueue,
    /// A frame's dirty flag and page LSN.
    PageLsn(usize),
}

/// A safeguard that a checker can switch off through [`Sys::broken`](super::Sys::broken).
///
/// Safeguards that are a single access or fence need no hook: the back end skips or weakens the site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "pool"), allow(dead_code))]
pub enum Break {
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
    /// Sleep without looking again at the mark.
    LostWakeup,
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
    /// Write a page eagerly although flushed WAL does not cover it.
    DataBeforeWal,
    /// Read an eagerly written page's LSN before taking its content lock.
    StalePageLsn,
    /// Forget the rest of a split read when the next one begins.
    StreamDropsBlocks,
    /// Keep the queued pins when a stream is reset.
    PinLeakOnReset,
}
