//! What the writers have appended, kept until every reader has compared it.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use walbuf::{Record, RecordBuf, Span, StartLsn};

/// Writers pause while the readers are this many bytes behind, so memory stays flat.
const MAX_BYTES: usize = 16 << 20;

pub struct Unverified {
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

struct Backlog {
    records: BTreeMap<StartLsn, Appended>,
    /// The size of all `records`.
    bytes: usize,
    readers: usize,
    /// The writers that have not finished.
    writers: usize,
    failed: bool,
}

struct Appended {
    /// Its place in the new log.
    span: Span,
    record: Arc<RecordBuf>,
    /// The readers that have yet to see it.
    readers_left: usize,
}

impl Unverified {
    pub fn new(writers: usize, readers: usize) -> Self {
        let backlog = Backlog { records: BTreeMap::new(), bytes: 0, readers, writers, failed: false };
        Self { backlog: Mutex::new(backlog), changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until the backlog is `ready`, or some thread has failed.
    fn lock_when(&self, ready: impl Fn(&Backlog) -> bool) -> MutexGuard<'_, Backlog> {
        self.changed
            .wait_while(self.lock(), |backlog| !backlog.failed && !ready(backlog))
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes an append, and says whether the writer should flush and wait for the readers.
    pub fn add(&self, span: Span, record: RecordBuf) -> bool {
        let mut backlog = self.lock();
        if backlog.readers > 0 {
            backlog.bytes += record.as_record().bytes().len();
            let appended = Appended { span, record: Arc::new(record), readers_left: backlog.readers };
            backlog.records.insert(span.start, appended);
        }
        self.changed.notify_all();
        backlog.bytes > MAX_BYTES
    }

    pub fn wait_for_room(&self) {
        drop(self.lock_when(|backlog| backlog.bytes <= MAX_BYTES));
    }

    /// Waits until `bytes` are unread, or no more can become so.
    pub fn wait_for_backlog(&self, bytes: usize) {
        drop(self.lock_when(|backlog| backlog.bytes >= bytes.min(MAX_BYTES) || backlog.writers == 0));
    }

    /// Whether `got` is what was appended at its position. Its writer may not have said so yet.
    pub fn matches(&self, got: &Record<'_>) -> bool {
        let start = got.span.start;
        let mut backlog =
            self.lock_when(|backlog| backlog.records.contains_key(&start) || backlog.writers == 0);
        let Some(appended) = backlog.records.get_mut(&start) else { return false };
        appended.readers_left -= 1;
        let span = appended.span;
        let record = Arc::clone(&appended.record);
        let sent = record.as_record();
        if appended.readers_left == 0 {
            backlog.records.remove(&start);
            backlog.bytes -= sent.bytes().len();
            self.changed.notify_all();
        }
        drop(backlog);
        got.span == span
            && got.rmgr == sent.rmgr
            && got.info == sent.info
            && got.xid == sent.xid
            && got.body() == sent.body()
    }

    pub fn writer_done(&self) {
        self.lock().writers -= 1;
        self.changed.notify_all();
    }

    /// Lets everybody run to the end.
    pub fn fail(&self) {
        self.lock().failed = true;
        self.changed.notify_all();
    }

    pub fn has_failed(&self) -> bool {
        self.lock().failed
    }

    /// How often a reader has not seen a record.
    pub fn missed(&self) -> u64 {
        self.lock().records.values().map(|appended| appended.readers_left as u64).sum()
    }
}
