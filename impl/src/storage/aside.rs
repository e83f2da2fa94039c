//! Keeping segments aside, as they were, before a cut changes them.
//!
//! They stay in the log's folder, under names that neither walbuf nor PostgreSQL takes for a segment's.

use super::Segments;
use crate::disk::{self, Access, Disk, File};
use crate::{Error, Result};

/// How many recoveries' copies a folder holds at most.
const TORN_COPIES: u32 = 4;

/// Why segments are kept aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// Recovery cuts a tail. Later recoveries remove the oldest of these copies.
    Torn,
    /// A repair cuts the log. Only the user removes these.
    Repair,
}

impl Reason {
    fn prefix(self) -> &'static str {
        match self {
            Self::Torn => "walbuf-torn-",
            Self::Repair => "walbuf-cut-",
        }
    }
}

/// The name under which cut `number` keeps the file `segment`.
pub fn name(reason: Reason, number: u32, segment: &str) -> String {
    format!("{}{number}-{segment}", reason.prefix())
}

/// The number for a new cut. It removes the copies that this one puts over the cap.
pub fn next_number(disk: &impl Disk, reason: Reason) -> Result<u32> {
    let files = disk.list().map_err(|cause| Error::io("list", disk.folder(), cause))?;
    let number_of = |file: &str| file.strip_prefix(reason.prefix())?.split_once('-')?.0.parse::<u32>().ok();
    let next = files.iter().filter_map(|file| number_of(file)).max().unwrap_or(0).saturating_add(1);
    if reason == Reason::Torn {
        for file in &files {
            if number_of(file).is_some_and(|number| next - number >= TORN_COPIES) {
                disk::remove(disk, file)?;
            }
        }
    }
    Ok(next)
}

/// Copies the pages that hold the first `len` bytes of the file `from`, durably.
pub fn copy<D: Disk>(segments: &Segments<D>, from: &str, to: &str, len: u64) -> Result<()> {
    let copied = copy_pages(segments, from, to, len);
    if copied.is_err() {
        // The original is still whole, and half a copy would only take room.
        let _ = segments.disk.remove(to);
    }
    copied?;
    segments.sync_folder()
}

fn copy_pages<D: Disk>(segments: &Segments<D>, from: &str, to: &str, len: u64) -> Result<()> {
    let Segments { disk, identity, .. } = segments;
    let len = len.next_multiple_of(identity.layout.page);
    let mut original = File::open(disk, from, Access::Read)?;
    let copy = File::open(disk, to, Access::Create)?;
    let mut chunk = disk::chunk(&identity.layout);
    for offset in (0..len).step_by(chunk.len()) {
        let wanted = chunk.len().min((len - offset) as usize);
        let read = original.read(disk, offset, &mut chunk[..wanted])?;
        copy.write(disk, offset, &[], chunk_padded(&mut chunk, read, identity.layout.page))?;
    }
    copy.sync(disk)
}

/// The first `len` bytes of `chunk`, with zeros up to a whole page.
fn chunk_padded(chunk: &mut [u8], len: usize, page: u64) -> &[u8] {
    let pages = &mut chunk[..len.next_multiple_of(page as usize)];
    pages[len..].fill(0);
    pages
}
