//! The segment files of an open log: making them, ahead of need where possible, and retiring them.
//!
//! A file gets a segment's name only when it is durable, has its full size and starts with a header.
//! The name is durable before any WAL goes into the file.

use super::Retention;
use crate::aligned::Aligned;
use crate::disk::{self, Access, Disk, File};
use crate::format::Identity;
use crate::sys::{Break, Mutex, Site, Sys, Var};
use crate::{Error, Flaw, Lsn, Result};

/// The names of a segment in the making, by the prewriter and by the writer.
pub(super) const DRAFTS: [&str; 2] = ["walbuf-prewrite.tmp", "walbuf-create.tmp"];
/// The size of one write or read when going through a whole segment.
pub(super) const CHUNK: u64 = 256 << 10;

/// Shared by the writer, the prewriter, removers and readers.
pub struct Segments<D: Disk> {
    /// The folder.
    pub disk: D,
    /// What the log's pages share.
    pub identity: Identity,
    /// What is kept, and for whom.
    pub retention: Retention<D::Sys>,
    /// The first segment that has no file. Never held during more than a rename and its sync.
    uninstalled: Mutex<D::Sys, u64>,
    /// The oldest segment whose removal is not known to be durable.
    unremoved: Mutex<D::Sys, u64>,
}

impl<D: Disk> Segments<D> {
    /// For a folder that holds exactly the segments `present`.
    pub(super) fn new(disk: D, identity: Identity, present: std::ops::Range<u64>) -> Self {
        Self {
            disk,
            identity,
            retention: Retention::new(present.start * identity.layout.segment),
            uninstalled: Mutex::new(Var::Install, present.end),
            unremoved: Mutex::new(Var::Removal, present.start),
        }
    }

    /// The error for a flaw of the record or page at `lsn`.
    pub(crate) fn damaged(&self, lsn: u64, flaw: Flaw) -> Error {
        let name = self.identity.segment_name(self.identity.layout.segment_of(lsn));
        Error::Damaged { path: self.disk.folder().join(name), lsn: Lsn(lsn), flaw }
    }

    /// Opens a segment for writing. If it was not made in time, it is made sparse: a commit never
    /// waits for a whole segment of zeros.
    pub(super) fn open_for_writing(&self, number: u64) -> Result<File<D>> {
        if !self.exists(number) {
            self.make(number, DRAFTS[1], self.identity.layout.page)?;
        }
        File::open(&self.disk, &self.identity.segment_name(number), Access::Write)
    }

    /// Makes segment `number` if it is the next one to make, with all its blocks written, so that
    /// syncing it later changes no metadata. One thread at a time may call this.
    pub fn prewrite(&self, number: u64) -> Result<()> {
        if *self.uninstalled.lock(Site::LockInstall) != number {
            return Ok(());
        }
        // If the writer gets there first, the draft serves as the segment after.
        self.make(number + 1, DRAFTS[0], self.identity.layout.segment)
    }

    fn exists(&self, number: u64) -> bool {
        number < *self.uninstalled.lock(Site::LockInstall)
    }

    /// Makes the first missing segment, unless that is beyond `last`, with `filled` bytes written.
    fn make(&self, last: u64, draft: &str, filled: u64) -> Result<()> {
        let installed = self.fill(draft, filled).and_then(|()| self.install(draft, last));
        if !matches!(installed, Ok(true)) {
            // A draft left behind would only take space: the next one replaces it.
            let _ = self.disk.remove(draft);
        }
        installed.map(drop)
    }

    fn fill(&self, draft: &str, filled: u64) -> Result<()> {
        let (disk, segment) = (&self.disk, self.identity.layout.segment);
        let file = File::open(disk, draft, Access::Create)?;
        let mut chunk = Aligned::<u8>::new(filled.min(CHUNK) as usize);
        self.identity.mark_unused(&mut chunk);
        for offset in (0..filled).step_by(chunk.len()) {
            file.write(disk, offset, &[], &chunk)?;
            chunk[..self.identity.layout.long_header as usize].fill(0);
        }
        if filled < segment {
            file.set_len(disk, segment)?;
        }
        file.sync(disk)
    }

    /// `InstallXLogFileSegment`: renames `file` to the first missing segment, unless that is beyond
    /// `last`. Says whether it did.
    fn install(&self, file: &str, last: u64) -> Result<bool> {
        let mut uninstalled = self.uninstalled.lock(Site::LockInstall);
        if *uninstalled > last {
            return Ok(false);
        }
        let renamed = self.disk.rename(file, &self.identity.segment_name(*uninstalled));
        renamed.map_err(|cause| Error::io("rename", self.disk.folder().join(file), cause))?;
        if !D::Sys::broken(Break::NoDirectorySync) {
            disk::sync_folder(&self.disk)?;
        }
        *uninstalled += 1;
        Ok(true)
    }

    /// Retires the segments below the retention's oldest position. They are recycled as future
    /// segments up to number `last_spare`, and removed beyond that.
    pub fn retire(&self, last_spare: u64) -> Result<()> {
        let mut unremoved = self.unremoved.lock(Site::LockRemoval);
        let oldest = self.identity.layout.segment_of(self.retention.oldest());
        // Oldest first, and each durably, so that a crash leaves no gap.
        while *unremoved < oldest {
            let name = self.identity.segment_name(*unremoved);
            match self.install(&name, last_spare) {
                Ok(true) => {}
                Err(error) if !error.is_not_found() => return Err(error),
                _ => disk::remove(&self.disk, &name).and_then(|()| disk::sync_folder(&self.disk))?,
            }
            *unremoved += 1;
        }
        Ok(())
    }
}
