//! Keeping the control file up to date.
//!
//! The file only ever states lower bounds, so an update that is lost or fails harms nothing. It is
//! never written on the way to a commit.

use std::sync::Arc;

use super::Segments;
use crate::Result;
use crate::aligned::Aligned;
use crate::disk::{Access, Disk, File};
use crate::format::{CONTROL_FILE, CONTROL_LEN, Control};
use crate::sys::{Mutex, Site, Var};

/// The name of a control file in the making.
pub(super) const CONTROL_DRAFT: &str = "walbuf-control.tmp";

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
    /// The `durable` of the last write.
    written_durable: Option<u64>,
    /// The `oldest` of the last sync, or else of the log when it was opened.
    synced_oldest: u64,
    /// The end of a record, which becomes `durable` once the flushed mark has passed it.
    awaited: u64,
}

impl<D: Disk> ControlFile<D> {
    /// Starts from `control`, and writes nothing yet.
    pub fn new(segments: Arc<Segments<D>>, control: Control) -> Self {
        let state = State {
            file: None,
            control,
            written_durable: None,
            synced_oldest: control.oldest,
            awaited: control.durable,
        };
        Self { segments, state: Mutex::new(Var::Control, state) }
    }

    /// Records that the log is synced up to `flushed`, with no sync of the file.
    ///
    /// `flushed` may lie inside a record, and only a record's end tells a torn tail from a damaged
    /// length. So the caller names `record_end`, which is recorded once `flushed` has reached it.
    pub fn record_flushed(&self, flushed: u64, record_end: u64) -> Result<()> {
        let mut state = self.state.lock(Site::LockControl);
        if flushed >= state.awaited {
            state.control.durable = state.awaited;
            state.awaited = state.awaited.max(record_end);
        }
        if flushed >= state.awaited {
            state.control.durable = state.awaited;
        }
        if state.written_durable != Some(state.control.durable) {
            state.write(&self.segments)?;
        }
        Ok(())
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

    /// How often the log has been repaired.
    pub fn repairs(&self) -> u32 {
        self.state.lock(Site::LockControl).control.repairs
    }

    /// Makes all that has been recorded durable.
    pub fn sync(&self) -> Result<()> {
        self.state.lock(Site::LockControl).write_and_sync(&self.segments)
    }
}

impl<D: Disk> State<D> {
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
        self.written_durable = Some(self.control.durable);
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
    overwrite(disk, &file, control)?;
    file.sync(disk)?;
    file.rename(disk, CONTROL_FILE)?;
    segments.sync_folder()?;
    Ok(file)
}

fn overwrite<D: Disk>(disk: &D, file: &File<D>, control: &Control) -> Result<()> {
    let unit = super::write_unit(&control.identity.layout) as usize;
    let mut bytes = Aligned::<u8>::new(CONTROL_LEN.next_multiple_of(unit));
    bytes[..CONTROL_LEN].copy_from_slice(control.encode().filled());
    file.write(disk, 0, &[], &bytes)
}
