//! What the writers have appended, kept until every reader has compared it.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use walbuf::{Record, RecordBuf, Span, StartLsn};

/// Writers pause while the readers are this many bytes behind, so memory stays flat.
const MAX_BYTES: usize = 16 << 20;

pub struct Ledger {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// Each record, with its place and the number of readers that have yet to see it.
    unread: BTreeMap<StartLsn, (Span, Arc<RecordBuf>, usize)>,
    bytes: usize,
    readers: usize,
    writing: usize,
    failed: bool,
}

impl Ledger {
    pub fn new(writers: usize, readers: usize) -> Self {
        let state = State { unread: BTreeMap::new(), bytes: 0, readers, writing: writers, failed: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    fn when(&self, ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed
            .wait_while(state, |state| !state.failed && !ready(state))
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.when(|_| true));
        self.changed.notify_all();
    }

    /// Notes an append, and says whether the writer should flush and wait for the readers.
    pub fn add(&self, span: Span, record: RecordBuf) -> bool {
        let mut full = false;
        self.change(|state| {
            if state.readers > 0 {
                state.bytes += record.as_record().bytes().len();
                state.unread.insert(span.start, (span, Arc::new(record), state.readers));
            }
            full = state.bytes > MAX_BYTES;
        });
        full
    }

    pub fn wait_for_room(&self) {
        drop(self.when(|state| state.bytes <= MAX_BYTES));
    }

    /// Waits until `bytes` are unread, or no more can become so.
    pub fn wait_for_backlog(&self, bytes: usize) {
        drop(self.when(|state| state.bytes >= bytes.min(MAX_BYTES) || state.writing == 0));
    }

    /// Whether `got` is what was appended at its position. Its writer may not have said so yet.
    pub fn matches(&self, got: &Record<'_>) -> bool {
        let start = got.span.start;
        let mut state = self.when(|state| state.unread.contains_key(&start) || state.writing == 0);
        let Some((span, sent, readers)) = state.unread.get_mut(&start) else { return false };
        *readers -= 1;
        let (span, sent) = (*span, Arc::clone(sent));
        if *readers == 0 {
            state.unread.remove(&start);
            state.bytes -= sent.as_record().bytes().len();
            self.changed.notify_all();
        }
        drop(state);
        let sent = sent.as_record();
        (got.span, got.rmgr, got.info, got.xid, got.body())
            == (span, sent.rmgr, sent.info, sent.xid, sent.body())
    }

    pub fn writer_done(&self) {
        self.change(|state| state.writing -= 1);
    }

    /// Lets everybody run to the end.
    pub fn fail(&self) {
        self.change(|state| state.failed = true);
    }

    pub fn has_failed(&self) -> bool {
        self.when(|_| true).failed
    }

    /// How often a reader has not seen a record.
    pub fn missed(&self) -> u64 {
        self.when(|_| true).unread.values().map(|entry| entry.2 as u64).sum()
    }
}
