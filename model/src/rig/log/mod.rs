//! The whole log, with real headers on small pages, on the simulated disk, through crashes.

mod damage;
mod ledger;
mod process;
mod readers;
mod recovery;

use std::sync::Arc;

use ledger::Ledger;
pub use process::Process;
pub use readers::ReaderSetup;
use walbuf::checking::{Config, Log};

use crate::buffers;
use crate::disk::{Crash, Faults, Health, SimDisk};
use crate::engine::observer::{self, reach, violate};
use crate::engine::weak::{Choice, Weak};
use crate::engine::{Engine, Shared, SharedGuard};
use crate::property::Property;

/// The sizes of a small log.
#[derive(Clone, Copy, Debug)]
pub struct LogSizes {
    /// Bytes in a page: a power of two from 64 on.
    pub page: u64,
    /// Pages in a segment.
    pub segment_pages: u64,
    /// Pages in the ring.
    pub slots: usize,
    /// Insertion locks.
    pub locks: usize,
}

/// A disk, and what must be on it.
#[derive(Clone)]
pub struct LogRig {
    /// The disk.
    pub disk: SimDisk,
    config: Config,
    ledger: Arc<Shared<Ledger>>,
}

impl LogRig {
    /// An empty disk with no faults.
    pub fn new(sizes: LogSizes) -> Self {
        buffers::watch();
        let config = Config {
            page: sizes.page,
            segment: Some(sizes.page * sizes.segment_pages),
            version: None,
            system_id: 7,
            now: 0,
            slots: sizes.slots,
            locks: sizes.locks,
            max_pinned: u64::MAX,
            spare_segments: 1,
        };
        Self { disk: SimDisk::default(), config, ledger: Arc::default() }
    }

    /// Lets pins hold removal back by at most this many bytes.
    pub fn max_pinned(mut self, bytes: u64) -> Self {
        self.config.max_pinned = bytes;
        self
    }

    /// Opens the log, again after each fault that stops it, and checks what recovery gives.
    /// Returns `None` after a violation.
    pub fn open(&self) -> Option<Process> {
        while !observer::violated() {
            Weak::note("StartupXLOG", || "recovery starts".into());
            let files = self.disk.files();
            self.ledger().keeps_mark = false;
            match Log::open(self.disk.clone(), self.config) {
                // A fault that recovery could ignore may still have killed the process.
                Ok(log) if self.disk.health() != Health::Dead => {
                    let process = Process::new(self.clone(), log);
                    let faults = self.disk.allow(Faults::default());
                    process.check_recovery(&files);
                    self.disk.forget_failures();
                    self.disk.allow(faults);
                    return if observer::violated() { None } else { Some(process) };
                }
                // A lack of room is no excuse, and would not pass by itself.
                Err(error) if self.disk.health() <= Health::Full => {
                    violate(Property::Durable, format!("Recovery fails: {error}."));
                }
                _ => {
                    reach("recovery is interrupted");
                    self.ledger().before_crash = None;
                    self.crash(None);
                }
            }
        }
        None
    }

    /// Ends the process, in a way that the engine chooses if `crash` is `None`.
    fn crash(&self, crash: Option<Crash>) {
        let choose = || [Crash::Power, Crash::Process][Weak::choose(Choice::Other, 2)];
        self.disk.restart(crash.unwrap_or_else(choose));
    }

    fn ledger(&self) -> SharedGuard<'_, Ledger> {
        self.ledger.lock()
    }
}
