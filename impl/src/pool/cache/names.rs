//! The pool's sites, variables and hooks. The reasons for each ordering stand at the site itself.

use crate::sys::{breaks, sites, vars};

sites! {
    POOL;
    /// Takes the lock on the page pool's table.
    LockTable: Lock in "BufferAlloc";
    /// Sleeps until a read or a write of a frame ends.
    AwaitFrame: Wait in "WaitIO";
    /// Wakes those who wait for a frame.
    WakeFrameWaiters: Wake in "TerminateBufferIO";
    /// An I/O worker sleeps until there is a read to do.
    AwaitWork: Wait in "IoWorkerMain";
    /// Wakes I/O workers.
    WakeWorkers: Wake in "pgaio_worker_submit";
    /// Takes a content lock in share mode.
    LockShared: Update in "LockBuffer";
    /// Frees a content lock held in share mode.
    UnlockShared: Update in "LockBuffer";
    /// Takes a content lock in exclusive mode.
    LockExclusive: Update in "LockBuffer";
    /// Frees a content lock held in exclusive mode.
    UnlockExclusive: Update in "LockBuffer";
    /// Looks at a busy content lock.
    PeekContentLock: Load in "LockBuffer";
    /// Takes the queue of the content locks.
    LockContentQueue: Lock in "LWLockQueueSelf";
    /// Tells a content lock's holders that somebody sleeps on it.
    MarkContentSleeper: Update in "LWLockQueueSelf";
    /// Sleeps on a content lock.
    AwaitContent: Wait in "LWLockQueueSelf";
    /// Wakes those who sleep on content locks.
    WakeContentWaiters: Wake in "LWLockWakeup";
    /// Reads whether a page is dirty, and its LSN.
    ReadPageLsn: Load in "BufferGetLSN";
    /// Marks a page dirty, with its LSN.
    MarkDirty: Store in "MarkBufferDirty";
    /// Marks a written page clean.
    MarkClean: Store in "FlushBuffer";
}

vars! {
    /// The page pool's table: `BufMappingLock` and the buffer headers.
    Table: Lock, "BufMappingLock";
    /// Those who wait for a frame's I/O.
    FrameQueue: Lock, "the buffer I/O queue";
    /// Idle I/O workers.
    WorkerQueue: Lock, "the I/O workers' queue";
    /// A frame's content lock.
    ContentLock(frame): Number, "frame {}'s content lock";
    /// Those who sleep on content locks.
    ContentQueue: Lock, "the content locks' queue";
    /// A frame's dirty flag and page LSN.
    PageLsn(frame): PageLsn, "frame {}'s page LSN";
}

breaks! {
    /// Write a page eagerly although flushed WAL does not cover it.
    DataBeforeWal,
    /// Read an eagerly written page's LSN before taking its content lock.
    StalePageLsn,
    /// Forget the rest of a split read when the next one begins.
    StreamDropsBlocks,
    /// Keep the queued pins when a stream is reset.
    PinLeakOnReset,
}
