//! Keeping the control file up to date.
//!
//! The file only ever states lower bounds, so an update that is lost or fails harms nothing. A commit
//! writes it in place, and never makes or syncs it.

use std::sync::Arc;

use super::Segments;
use crate::Result;
use crate::disk::{self, Access, Disk, File};
use crate::format::{CONTROL_DRAFT, CONTROL_FILE, CONTROL_LEN, Control};
use crate::sys::{Mutex, Site, Var};

/// The control file of an open log.
pub struct ControlFile<D: Disk> {
    segments: Arc<Segments<D>>,
    state: Mutex<D::Sys, State<D>>,
}

struct State<D: Disk> {
    /// The file, from the first write on.
    file: Option<File<D>>,
    /// What the next write says.
    control: Control,
    /// What the last write said.
    written: Option<Control>,
    /// The `oldest` of the last sync, or else of the log when it was opened.
    synced_oldest: u64,
}

impl<D: Disk> ControlFile<D> {
    /// Starts from `control`, and writes nothing yet.
    pub fn new(segments: Arc<Segments<D>>, control: Control) -> Self {
        let state = State { file: None, control, written: None, synced_oldest: control.oldest };
        Self { segments, state: Mutex::new(Var::Control, state) }
    }

    /// Records that the log is synced up to `end`, where a record ends. If there is no file yet, or the
    /// write fails, that is left to [`Self::catch_up`].
    pub(super) fn record_durable(&self, end: u64) {
        let mut state = self.state.lock(Site::LockControl);
        state.control.durable = end;
        if state.file.is_some() {
            let _ = state.catch_up(&self.segments);
        }
    }

    /// Makes the file if need be, and writes what it lacks.
    pub fn catch_up(&self) -> Result<()> {
        self.state.lock(Site::LockControl).catch_up(&self.segments)
    }

    /// Records durably that the segments before position `oldest` are given up.
    pub fn record_oldest(&self, oldest: u64) -> Result<()> {
        let mut state = self.state.lock(Site::LockControl);
        if oldest <= state.synced_oldest {
            return Ok(());
        }
        state.control.oldest = state.control.oldest.max(oldest);
        state.write_and_sync(&self.segments)
    }

    /// Makes all that has been recorded durable.
    pub fn sync(&self) -> Result<()> {
        self.state.lock(Site::LockControl).write_and_sync(&self.segments)
    }
}

impl<D: Disk> State<D> {
    fn catch_up(&mut self, segments: &Segments<D>) -> Result<()> {
        if self.written != Some(self.control) {
            self.write(segments)?;
        }
        Ok(())
    }

    /// It writes again first, as an earlier sync may have failed and dropped the last write.
    fn write_and_sync(&mut self, segments: &Segments<D>) -> Result<()> {
        self.write(segments)?.sync(&segments.disk)?;
        self.synced_oldest = self.control.oldest;
        Ok(())
    }

    fn write(&mut self, segments: &Segments<D>) -> Result<&File<D>> {
        let file = match &mut self.file {
            Some(file) => {
                overwrite(&segments.disk, file, &self.control)?;
                file
            }
            none => none.insert(replace(segments, &self.control)?),
        };
        self.written = Some(self.control);
        Ok(file)
    }
}

/// Puts a new control file in place, since the name of the one that was found may not be durable.
/// On a full disk, the old one has to do.
fn replace<D: Disk>(segments: &Segments<D>, control: &Control) -> Result<File<D>> {
    let disk = &segments.disk;
    let made = make(segments, control);
    if made.is_err() {
        let _ = disk.remove(CONTROL_DRAFT);
    }
    match made {
        Err(full) if full.is_full() => {
            let file = File::open(disk, CONTROL_FILE, Access::Write).or(Err(full))?;
            overwrite(disk, &file, control)?;
            Ok(file)
        }
        made => made,
    }
}

fn make<D: Disk>(segments: &Segments<D>, control: &Control) -> Result<File<D>> {
    let disk = &segments.disk;
    let mut file = File::open(disk, CONTROL_DRAFT, Access::Create)?;
    let mut bytes = control.encode().filled().to_vec();
    bytes.resize(CONTROL_LEN.next_multiple_of(disk::block(control.identity.layout.page) as usize), 0);
    file.write(disk, 0, &[], &bytes)?;
    file.sync(disk)?;
    file.rename(disk, CONTROL_FILE)?;
    segments.sync_folder()?;
    Ok(file)
}

fn overwrite<D: Disk>(disk: &D, file: &File<D>, control: &Control) -> Result<()> {
    file.write(disk, 0, &[], control.encode().filled())
}
