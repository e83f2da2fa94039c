//! A recorded execution.

use std::sync::atomic::Ordering;

use walbuf::checking::{Site, Var};

use crate::engine::Attachment;

/// One step. A store's timestamp is the number of stores to its word that ran before it. An `ordering`
/// differs from the `written` one if it was weakened.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Operation {
    /// A word comes into being.
    Create { var: Var, value: u64 },
    /// A load, or a compare-and-set that failed. It is stale unless `timestamp` is `newest`.
    Load {
        site: Site,
        var: Var,
        ordering: Ordering,
        written: Ordering,
        value: u64,
        timestamp: u32,
        newest: u32,
    },
    /// A file write reads a word.
    FileRead { var: Var, value: u64, timestamp: u32 },
    /// A file write returns, and so has read all its words.
    FileWriteEnds,
    /// A store, or a read-modify-write that `replaced` a value. If it does not become its word's newest,
    /// it is `overtaken_by` the store that follows it in modification order.
    Store {
        site: Site,
        var: Var,
        ordering: Ordering,
        written: Ordering,
        value: u64,
        timestamp: u32,
        replaced: Option<u64>,
        overtaken_by: Option<u32>,
    },
    /// A fence.
    Fence { site: Site, ordering: Ordering, written: Ordering },
    /// A store that was switched off.
    Skipped { site: Site, var: Var, value: u64 },
    /// A mutex is taken, also at the end of a wait.
    Lock { site: Site, var: Var },
    /// A mutex is released, also at the start of a wait.
    Unlock { var: Var },
    /// A semaphore is raised.
    Post { number: usize },
    /// It is lowered.
    Await { number: usize },
    /// The thread goes to sleep.
    Sleep { site: Site, var: Var },
    /// Sleepers are woken.
    Notify { site: Site, var: Var },
    /// The thread can never take this mutex.
    Stuck { site: Site, var: Var },
    /// A step of the scenario or the disk, under the name of its function.
    Note { function: &'static str, source: Option<(&'static str, u32)>, text: String },
    /// The note before this one has opened a file for reading. `file` is a number for it.
    Opens { file: usize, name: String },
    /// The note before this one has read from that file.
    ReadsFrom { file: usize },
    /// Something that the subject has done outside shared memory.
    Landmark(Attachment),
}

impl Operation {
    /// What it holds, if it is a landmark of this type.
    pub fn landmark<T: 'static>(&self) -> Option<&T> {
        if let Self::Landmark(landmark) = self { landmark.get() } else { None }
    }

    /// Its site, if it has one.
    pub fn site(&self) -> Option<Site> {
        match *self {
            Self::Load { site, .. }
            | Self::Store { site, .. }
            | Self::Fence { site, .. }
            | Self::Skipped { site, .. }
            | Self::Lock { site, .. }
            | Self::Sleep { site, .. }
            | Self::Notify { site, .. }
            | Self::Stuck { site, .. } => Some(site),
            _ => None,
        }
    }
}

/// A step, and the thread that took it. Thread 0 sets up and finishes.
#[derive(Clone, Debug)]
pub struct Event {
    /// The thread.
    pub thread: usize,
    /// The step.
    pub operation: Operation,
}

/// All steps of an execution, up to its violation if it has one.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// The names of threads 1 and up.
    pub threads: Vec<&'static str>,
    /// What the plan has attached.
    pub attachment: Option<Attachment>,
    /// Whether page copies were single steps.
    pub whole_pages: bool,
    /// The steps.
    pub events: Vec<Event>,
    /// How many of them set the scenario up.
    pub setup: usize,
    /// The event that read the wrong byte, if the violation is one and the plan can tell.
    pub wrong_read: Option<usize>,
    /// The preemptions among them.
    pub preemptions: u32,
    /// The stale reads among them, and the stores that were overtaken.
    pub stale_reads: u32,
    /// Whether a file write has met a word that it could read in two ways.
    pub has_uncertain_write: bool,
    /// Whether an access was made in two parts, and got one from each of two values.
    pub has_tear: bool,
}

impl Recording {
    /// What the plan has attached, if that is of this type.
    pub fn attached<T: 'static>(&self) -> Option<&T> {
        self.attachment.as_ref()?.get()
    }
}
