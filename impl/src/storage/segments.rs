//! The segment files of an open log: making them, ahead of need where possible, and retiring them.
//!
//! A file gets a segment's name only when it is durable, has its full size and starts with a header.
//! The name is durable before any WAL goes into the file. Names come and go one at a time and at
//! the two ends of the log only, so no crash leaves a gap.

use std::ops::Range;

use super::{RecordEnd, Retention};
use crate::disk::{self, Access, Disk, File};
use crate::format::{Control, Identity};
use crate::sys::{Break, Mutex, Site, Sys, Var};
use crate::{Error, Flaw, Lsn, Result};

/// The name of a segment that the prewriter is making.
pub(super) const PREWRITER_DRAFT: &str = "walbuf-prewrite.tmp";
/// The name of a segment that the writer is making.
pub(super) const WRITER_DRAFT: &str = "walbuf-create.tmp";

/// Shared by the writer, the prewriter, removers and readers.
pub struct Segments<D: Disk> {
    /// The folder.
    pub disk: D,
    /// What the log's pages share.
    pub identity: Identity,
    /// What is kept, and for whom.
    pub retention: Retention<D::Sys>,
    /// The end of the last record that is written.
    pub written: RecordEnd,
    /// The end of the last record that is synced.
    pub flushed: RecordEnd,
    /// How often the log had been repaired when it was opened.
    pub(super) repairs: u32,
    /// Held for every sync of the folder, so that whoever syncs hears of any failure.
    names: Mutex<D::Sys, NameState>,
    /// Whether the prewriter has taken room since the writer last lacked it. Held while it does.
    drafted: Mutex<D::Sys, bool>,
    /// The oldest segment whose removal is not known to be durable.
    unremoved: Mutex<D::Sys, u64>,
}

struct NameState {
    /// The first segment that has no file.
    uninstalled: u64,
    /// A failed sync of the folder. It may have lost names, and a second one would not say so.
    failure: Option<Error>,
    /// The tail that recovery had no room to keep aside, and has left for the first write to cut.
    uncut: Option<Range<u64>>,
}

impl<D: Disk> Segments<D> {
    /// For a folder that holds exactly the segments `present`, of the log that `control` describes.
    pub fn new(disk: D, control: &Control, present: Range<u64>) -> Self {
        let identity = control.identity;
        Self {
            disk,
            identity,
            retention: Retention::new(present.start * identity.layout.segment),
            written: RecordEnd::new(control.durable),
            flushed: RecordEnd::new(control.durable),
            repairs: control.repairs,
            names: Mutex::new(
                Var::Install,
                NameState { uninstalled: present.end, failure: None, uncut: None },
            ),
            drafted: Mutex::new(Var::Draft, false),
            unremoved: Mutex::new(Var::Removal, present.start),
        }
    }

    /// The error for a flaw of the record or page at `lsn`.
    pub(crate) fn damaged(&self, lsn: u64, flaw: Flaw) -> Error {
        let name = self.identity.segment_name(self.identity.layout.segment_of(lsn));
        Error::Damaged { path: self.disk.folder().join(name), lsn: Lsn(lsn), flaw, durable: None }
    }

    /// The tail that is still to be cut.
    pub(super) fn uncut(&self) -> Option<Range<u64>> {
        self.names.lock(Site::LockInstall).uncut.clone()
    }

    pub(super) fn set_uncut(&self, tail: Option<Range<u64>>) {
        self.names.lock(Site::LockInstall).uncut = tail;
    }

    /// Whether the disk has room for one more segment. Only a write can tell, as quotas count too.
    pub(super) fn has_room(&self) -> Result<bool> {
        let filled = self.fill(WRITER_DRAFT, self.identity.layout.segment);
        disk::remove(&self.disk, WRITER_DRAFT)?;
        match filled {
            Err(error) if error.is_full() => Ok(false),
            filled => filled.map(|()| true),
        }
    }

    /// Opens a segment for writing. If it was not made in time, it is made sparse: a commit never
    /// waits for a whole segment of zeros.
    pub(super) fn open_for_writing(&self, number: u64) -> Result<File<D>> {
        if number >= self.names.lock(Site::LockInstall).uninstalled {
            self.make(number, WRITER_DRAFT, self.identity.layout.page)?;
        }
        File::open(&self.disk, &self.identity.segment_name(number), Access::Write)
    }

    /// Puts a new, sparse file in the place of segment `number`, which is the last and holds no WAL.
    /// If that fails, the old file counts as missing, and the first write to it tries again.
    pub(super) fn remake(&self, number: u64) -> Result<()> {
        self.names.lock(Site::LockInstall).uninstalled = number;
        self.make(number, WRITER_DRAFT, self.identity.layout.page)
    }

    /// Makes segment `number` if it is the next one to make, with its first `filled` bytes written.
    pub(crate) fn make_ahead(&self, number: u64, filled: u64) -> Result<()> {
        let mut drafted = self.drafted.lock(Site::LockDraft);
        if self.names.lock(Site::LockInstall).uninstalled != number {
            return Ok(());
        }
        *drafted = true;
        // If the writer gets there first, the draft serves as the segment after.
        self.make(number + 1, PREWRITER_DRAFT, filled)
    }

    /// Has the blocks found for these positions, which lie in one segment, if that has its file.
    pub(crate) fn allocate(&self, positions: Range<u64>) {
        let layout = &self.identity.layout;
        let start = layout.segment_start(positions.start);
        let name = self.identity.segment_name(layout.segment_of(start));
        let mut drafted = self.drafted.lock(Site::LockDraft);
        if let Ok(file) = File::open(&self.disk, &name, Access::Write) {
            *drafted = true;
            file.allocate(&self.disk, positions.start - start..positions.end - start);
        }
    }

    /// On a full disk, gives back the room that was taken for the segments after `present`. Says
    /// whether there may be more room than before. If not, the caller fails and the log stops.
    pub(super) fn give_back_room(&self, present: u64) -> bool {
        let mut drafted = self.drafted.lock(Site::LockDraft);
        let was_drafted = std::mem::take(&mut *drafted);
        self.remove_after(present).is_ok_and(|removed| removed || was_drafted)
    }

    /// Removes the segments after `last`, newest first, and says whether there were any.
    pub(super) fn remove_after(&self, last: u64) -> Result<bool> {
        let mut names = self.names.lock(Site::LockInstall);
        if names.uninstalled <= last + 1 {
            return Ok(false);
        }
        names.check()?;
        let mut end = std::mem::replace(&mut names.uninstalled, last + 1);
        // A failed sync, before the log was opened, may have lost the last change at this end of the
        // folder. Then the disk lacks the newest name, or still has the one after it. Giving both
        // names to empty files settles that, so that the removals leave no gap.
        for number in [end - 1, end] {
            match File::open(&self.disk, WRITER_DRAFT, Access::Create) {
                Ok(mut empty) => empty.rename(&self.disk, &self.identity.segment_name(number))?,
                Err(error) if error.is_full() => break,
                Err(error) => return Err(error),
            }
            names.sync(&self.disk)?;
            end = number + 1;
        }
        for number in (last + 1..end).rev() {
            disk::remove(&self.disk, &self.identity.segment_name(number))?;
            names.sync(&self.disk)?;
        }
        Ok(true)
    }

    /// Retires the segments before position `oldest`. They are recycled as future segments up to
    /// number `last_spare`, and removed beyond that.
    pub(crate) fn retire(&self, oldest: u64, last_spare: u64) -> Result<()> {
        let mut unremoved = self.unremoved.lock(Site::LockRemoval);
        while *unremoved < self.identity.layout.segment_of(oldest) {
            let name = self.identity.segment_name(*unremoved);
            let recycled = match self.install(&name, last_spare) {
                // Somebody has deleted it by hand.
                Err(error) if error.is_not_found() => false,
                result => result?,
            };
            if !recycled {
                disk::remove(&self.disk, &name)?;
                self.sync_folder()?;
            }
            *unremoved += 1;
        }
        Ok(())
    }

    /// Makes the folder's names durable.
    pub(super) fn sync_folder(&self) -> Result<()> {
        self.names.lock(Site::LockInstall).sync(&self.disk)
    }

    /// Fails if a sync of the folder ever has.
    pub(crate) fn check_names(&self) -> Result<()> {
        self.names.lock(Site::LockInstall).check()
    }

    /// Makes the first missing segment, unless that is beyond `last`, with `filled` bytes written.
    fn make(&self, last: u64, draft: &str, filled: u64) -> Result<()> {
        let installed = self.fill(draft, filled).and_then(|()| self.install(draft, last));
        if !matches!(installed, Ok(true)) {
            // A draft left behind would only take space: the next one replaces it.
            let _ = self.disk.remove(draft);
        }
        installed?;
        Ok(())
    }

    fn fill(&self, draft: &str, filled: u64) -> Result<()> {
        let layout = &self.identity.layout;
        let file = File::open(&self.disk, draft, Access::Create)?;
        let mut chunk = disk::chunk(layout);
        let len = chunk.len().min(filled as usize);
        self.identity.mark_unused(&mut chunk);
        for offset in (0..filled).step_by(len) {
            file.write(&self.disk, offset, &[], &chunk[..len])?;
            chunk[..layout.long_header as usize].fill(0);
        }
        if filled < layout.segment {
            file.set_len(&self.disk, layout.segment)?;
        }
        file.sync(&self.disk)
    }

    /// `InstallXLogFileSegment`: renames `file` to the first missing segment, unless that is beyond
    /// `last`. Says whether it did.
    fn install(&self, file: &str, last: u64) -> Result<bool> {
        let mut names = self.names.lock(Site::LockInstall);
        names.check()?;
        if names.uninstalled > last {
            return Ok(false);
        }
        disk::rename(&self.disk, file, &self.identity.segment_name(names.uninstalled))?;
        if !D::Sys::broken(Break::NoDirectorySync) {
            names.sync(&self.disk)?;
        }
        names.uninstalled += 1;
        Ok(true)
    }
}

impl NameState {
    fn check(&self) -> Result<()> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None => Ok(()),
        }
    }

    fn sync(&mut self, disk: &impl Disk) -> Result<()> {
        self.check()?;
        let synced = disk::sync_folder(disk);
        self.failure = synced.clone().err();
        synced
    }
}
