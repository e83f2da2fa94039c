//! The logs that a pool under check can stand on. Both are the shipped code.

use walbuf::checking::Geometry;
use walbuf::{EndLsn, Mark};

use crate::buffers;
use crate::disk::{Crash, Faults, SimDisk};
use crate::engine::Engine;
use crate::engine::weak::Weak;
use crate::rig::{LogRig, LogSizes, Process, RingRig};

/// What the pool's rig needs of a log.
pub trait Journal: Send + Sync + 'static {
    /// The back end.
    type Sys: Engine;

    /// The ring, for traces.
    fn geometry(&self) -> Geometry;
    /// Appends a record, unless the log has stopped.
    fn append(&self) -> Option<EndLsn>;
    /// Flushes, and says whether that was acknowledged.
    fn flush(&self, upto: EndLsn) -> bool;
    /// The flushed mark, as this thread sees it.
    fn flushed(&self) -> EndLsn;
    /// How far the log is durable now, or `None` if only a crash can tell.
    fn durable(&self) -> Option<EndLsn>;
    /// Whether the process has died.
    fn is_dead(&self) -> bool {
        false
    }
    /// Cuts the power, and returns where the log ends after that.
    fn crash(&self) -> Option<EndLsn> {
        self.durable()
    }
}

/// The ring alone, which both engines can run.
impl<S: Engine> Journal for RingRig<S> {
    type Sys = S;

    fn geometry(&self) -> Geometry {
        *self.ring.geometry()
    }

    fn append(&self) -> Option<EndLsn> {
        self.append(8).map(EndLsn)
    }

    fn flush(&self, upto: EndLsn) -> bool {
        self.flush(upto.0)
    }

    fn flushed(&self) -> EndLsn {
        EndLsn(self.ring.mark(Mark::Flushed))
    }

    fn durable(&self) -> Option<EndLsn> {
        Some(EndLsn(buffers::fact_of_marks(|marks| marks.flushed)))
    }
}

/// The whole log on the simulated disk. Its marks are not trusted: recovery says what was durable.
pub struct CrashingLog {
    process: Process,
    disk: SimDisk,
}

impl CrashingLog {
    /// An empty log with no faults yet.
    pub fn open() -> Self {
        let rig = LogRig::new(LogSizes { page: 128, segment_pages: 2, slots: 2, locks: 2 });
        Self { process: rig.open().expect("an empty disk opens"), disk: rig.disk }
    }

    /// Lets the process die before any one change to the log's files.
    pub fn allow_crash(&self) {
        self.process.allow(Faults { crashes: 1, errors: 0, shorts: 0 });
    }
}

impl Journal for CrashingLog {
    type Sys = Weak;

    fn geometry(&self) -> Geometry {
        *self.process.log.ring.geometry()
    }

    fn append(&self) -> Option<EndLsn> {
        self.process.append(32).map(|span| span.end)
    }

    fn flush(&self, upto: EndLsn) -> bool {
        self.process.flush(upto)
    }

    fn flushed(&self) -> EndLsn {
        EndLsn(self.process.log.ring.mark(Mark::Flushed))
    }

    fn durable(&self) -> Option<EndLsn> {
        None
    }

    fn is_dead(&self) -> bool {
        self.disk.has_failed()
    }

    fn crash(&self) -> Option<EndLsn> {
        self.process.allow(Faults::default());
        self.process.restart(Some(Crash::Power)).map(|next| next.log.recovery.end)
    }
}
