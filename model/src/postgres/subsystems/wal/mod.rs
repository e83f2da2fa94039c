//! The specification of the WAL: the records that backends insert, and what must hold of them in the buffers and
//! in the segment files.

pub mod calls;
mod judge;
mod records;
mod renames;
mod segments;
mod writes;

use self::records::Records;
use self::renames::Renames;
use self::segments::Hold;
use self::writes::Destinations;
use crate::engine::Shared;

/// What the backends share outside shared memory and the disk.
#[derive(Default)]
pub struct Log {
    records: Shared<Records>,
    destinations: Shared<Destinations>,
    hold: Shared<Option<Hold>>,
    renames: Shared<Renames>,
}

impl Log {
    /// What an execution starts with, if the setup has left this.
    pub fn copy(&self) -> Self {
        Self {
            records: Shared::new(self.records.lock().clone()),
            hold: Shared::new(*self.hold.lock()),
            destinations: Shared::default(),
            renames: Shared::default(),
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
