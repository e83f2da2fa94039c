//! Real bugs of this design, each of which a check must catch once its safeguard is switched off.

use walbuf::checking::{Break, Site};

use crate::engine::Sabotage::{self, Hook, Skip, Weaken};
use crate::engine::Weakened;
use crate::property::Property::{
    self, BoundedRead, Durable, ExactRead, Progress, SafeReuse, StableFlushed, StreamOrder, WalBeforeData,
};
use crate::scenarios::{self, Scenario};

/// A safeguard, and what happens without it.
pub struct Bug {
    /// The value of `--break`.
    pub name: &'static str,
    /// What is taken away. Where no safeguard stands against the bug, it says what is added.
    pub removes: &'static str,
    /// Where the bug, or the guard against it, is known from.
    pub origin: &'static str,
    /// The property that fails.
    pub property: Property,
    /// How it is taken away.
    pub sabotage: Sabotage,
    scenario: &'static str,
}

impl Bug {
    /// The smallest scenario that shows it.
    pub fn scenario(&self) -> &'static Scenario {
        scenarios::find(self.scenario).expect("a bug names a scenario")
    }
}

/// The bug of this name.
pub fn find(name: &str) -> Option<&'static Bug> {
    ALL.iter().find(|bug| bug.name == name)
}

macro_rules! bugs {
    ($($name:literal: $sabotage:expr => $property:ident in $scenario:literal, $removes:literal, $origin:literal;)*) => {
        /// The catalogue.
        pub const ALL: &[Bug] = &[$(
            Bug { name: $name, removes: $removes, origin: $origin, property: $property, sabotage: $sabotage, scenario: $scenario },
        )*];
    };
}

bugs! {
    "no-recheck": Hook(Break::NoRecheck) => ExactRead in "reader-vs-replacer",
        "the reader's second tag check",
        "The basic hazard";
    "no-retire": Skip(Site::Retire) => ExactRead in "reader-vs-replacer",
        "clearing the tag before zeroing",
        "Closed in PostgreSQL 17, before buffer reads came in";
    "no-retire-fence": Weaken(&[Weakened::relaxed(Site::RetireFence)]) => ExactRead in "reader-vs-replacer",
        "the write barrier between clearing the tag and zeroing",
        "CPython PR 121388; dora issue 3288";
    "no-recheck-fence": Weaken(&[Weakened::relaxed(Site::RecheckFence)]) => ExactRead in "reader-vs-replacer",
        "the read barrier between the copy and the second check",
        "CPython PR 121388; dora issue 3288";
    "no-insert-fence": Weaken(&[Weakened::relaxed(Site::InsertFence)]) => ExactRead in "third-thread-inserter",
        "the inserter's barrier between finding its page and filling it",
        "A trap of porting to C++ or Rust atomics";
    "read-past-inserted": Hook(Break::ReadPastInserted) => ExactRead in "out-of-order-inserters",
        "bounding a read by the inserted mark",
        "PostgreSQL's logInsertResult guard";
    "read-past-written": Hook(Break::ReadPastWritten) => BoundedRead in "partly-valid-page",
        "bounding a read of the file by the written mark",
        "A written page is padded with zeros, which a later commit fills";
    "reuse-before-written": Hook(Break::ReuseBeforeWritten) => SafeReuse in "lagging-writer",
        "waiting for the writer before reusing a slot",
        "The basic hazard";
    "relaxed-written": Weaken(&[Weakened::relaxed(Site::PublishWritten), Weakened::relaxed(Site::ReuseCheck)])
        => SafeReuse in "lagging-writer",
        "release and acquire on the written mark",
        "Linux perf ring, bf378d341e";
    "header-not-ready": Hook(Break::HeaderNotReady) => ExactRead in "record-at-page-edge",
        "advertising a page's start, not the spot after its header",
        "PostgreSQL's guard; Neon issue 3319";
    "no-progress-report": Hook(Break::NoProgressReport) => Progress in "record-longer-than-ring",
        "advertising progress before evicting",
        "PostgreSQL's insertingAt";
    "wait-under-write-lock": Hook(Break::WaitUnderWriteLock) => Progress in "record-longer-than-ring",
        "waiting for inserters before taking the write lock",
        "The kind fixed by PostgreSQL 358cde320b";
    "short-read-no-advance": Hook(Break::ShortReadNoAdvance) => ExactRead in "overtaken-read",
        "advancing the position after a partial ring read",
        "Neon PR 9639";
    "stale-segment-file": Hook(Break::StaleSegmentFile) => ExactRead in "reader-changes-segment",
        "nothing; it adds a bug, which takes a ring hit to mean that the open file is that segment's",
        "Reproduced on PostgreSQL 18.6 with a buffer-first page callback";
    "recycled-segment-read": Hook(Break::RecycledSegmentRead) => ExactRead in "reader-vs-recycling",
        "the removal check after a file read",
        "PostgreSQL's CheckXLogRemoved; TiKV issue 17383";
    "lost-wakeup": Hook(Break::LostWakeup) => Progress in "reader-vs-flush",
        "looking again after joining the wait queue",
        "The kind fixed by PostgreSQL 6d34d5500";
    "lost-task-wakeup": Hook(Break::LostTaskWakeup) => Progress in "task-vs-flush",
        "looking again at the mark before leaving a waker",
        "The same hazard, for an async task";
    "last-commit-goal": Hook(Break::LastCommitGoal) => Progress in "two-commit-goals",
        "keeping the highest of the tasks' commit goals",
        "A slip that was planted here";
    "retry-failed-sync": Hook(Break::RetryFailedSync) => Durable in "failing-disk",
        "poisoning the log after an I/O error",
        "PostgreSQL's 2018 fsync finding; fjall issue 308";
    "no-sync-at-segment-end": Hook(Break::NoSyncAtSegmentEnd) => Durable in "committer-reader-crash",
        "syncing a segment before writing the next",
        "YugabyteDB issue 3490";
    "no-directory-sync": Hook(Break::NoDirectorySync) => Durable in "two-committers-crash",
        "syncing the folder after naming a segment",
        "A classic";
    "no-sync-after-recovery": Hook(Break::NoSyncAfterRecovery) => Durable in "death-then-power-loss",
        "syncing the recovered tail before calling it flushed",
        "Follows from the fault model";
    "stale-tail": Hook(Break::StaleTail) => Durable in "torn-tail-twice",
        "clearing what lies beyond the recovered end",
        "Camunda issue 6470; raft-engine issue 214";
    "rewrite-shipped-record": Hook(Break::RewriteShippedRecord) => StableFlushed in "committer-reader-crash",
        "the overwrite-continuation record",
        "PostgreSQL's XLP_FIRST_IS_OVERWRITE_CONTRECORD";
    "mark-before-sync": Hook(Break::MarkBeforeSync) => Durable in "mark-vs-commit",
        "waiting for the sync before recording a position as durable",
        "Follows from the fault model";
    "trust-closed-log": Hook(Break::TrustClosedLog) => ExactRead in "reader-across-reopen",
        "asking the folder whether a closed log's file is still its segment",
        "A fault of walbuf's first release";
    "data-before-wal": Hook(Break::DataBeforeWal) => WalBeforeData in "loader-crash",
        "testing an eagerly written page's LSN against the flushed mark",
        "The WAL rule";
    "stale-page-lsn": Hook(Break::StalePageLsn) => WalBeforeData in "loader-vs-updater",
        "reading the page LSN under the lock that is kept for the write",
        "The kind fixed by PostgreSQL 01268386665f";
    "stream-drops-blocks": Hook(Break::StreamDropsBlocks) => StreamOrder in "split-reads",
        "finishing a split read before starting the next",
        "Found during PostgreSQL's streaming scan work";
    "pin-leak-on-reset": Hook(Break::PinLeakOnReset) => StreamOrder in "stream-reset",
        "releasing a stream's queued pins on reset",
        "Kin to PostgreSQL bug 19006";
}
