//! The specification of the subsystem `wal`: the records that backends insert, the segment files, and what
//! must hold of both.

pub mod calls;
mod files;
mod judge;
mod records;

use self::files::Files;
use self::records::Records;
use crate::engine::Shared;

/// What the backends share outside shared memory.
pub struct Log {
    records: Shared<Records>,
    files: Shared<Files>,
}

impl Log {
    pub fn empty() -> Self {
        Self { records: Shared::new(Records::new()), files: Shared::new(Files::new()) }
    }

    pub fn copy(&self) -> Self {
        Self {
            records: Shared::new(self.records.lock().clone()),
            files: Shared::new(self.files.lock().clone()),
        }
    }
}

/// A record that a backend is inserting. The tree fills in its `xl_prev` once it has reserved it.
#[derive(Clone, Copy)]
pub struct Inserting {
    number: usize,
    /// That field, in the backend's heap, and what it held when we last looked.
    link: *const u64,
    last_link: u64,
}
