//! Keeping segments aside, as they were, before a cut changes them.
//!
//! They stay in the log's folder, under names that neither walbuf nor PostgreSQL takes for a segment's.
//! A copy gets such a name only when it is whole and durable.

use std::ops::Range;

use super::Segments;
use super::segments::WRITER_DRAFT;
use crate::Result;
use crate::disk::{self, Access, Disk, File};

/// How many cuts' copies recovery leaves in a folder.
const TORN_COPIES: u32 = 4;

/// Why segments are kept aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// Recovery cuts a tail. Later recoveries remove the oldest of these copies.
    Torn,
    /// A repair cuts the log. Only the user removes these.
    Repair,
}

/// A file that is kept aside.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Kept {
    /// The name that it had.
    pub segment: String,
    /// The number of the cut.
    pub number: u32,
}

impl Reason {
    fn prefix(self) -> &'static str {
        match self {
            Self::Torn => "walbuf-torn-",
            Self::Repair => "walbuf-cut-",
        }
    }

    /// The name under which cut `number` keeps the file `segment`.
    pub fn name(self, number: u32, segment: &str) -> String {
        format!("{}{number}-{segment}", self.prefix())
    }

    /// The files that are kept for this reason, and the number of the last cut, or 0.
    pub fn list(self, disk: &impl Disk) -> Result<(Vec<Kept>, u32)> {
        let parse = |file: &String| {
            let (number, segment) = file.strip_prefix(self.prefix())?.split_once('-')?;
            Some(Kept { segment: segment.into(), number: number.parse().ok()? })
        };
        let kept: Vec<Kept> = disk::list(disk)?.iter().filter_map(parse).collect();
        let last = kept.iter().map(|kept| kept.number).max().unwrap_or(0);
        Ok((kept, last))
    }
}

/// Keeps the segments that hold `tail`, up to its end, and returns the number of the copy.
///
/// A recovery that was interrupted has left its copy, and a tail that is blanked in part. That is the
/// same cut, so it gets no new number and pushes out no copy.
pub fn keep_tail<D: Disk>(segments: &Segments<D>, tail: &Range<u64>) -> Result<u32> {
    let Segments { disk, identity, .. } = segments;
    let layout = &identity.layout;
    let starts = (layout.segment_start(tail.start)..tail.end).step_by(layout.segment as usize);
    let parts: Vec<(String, u64)> = starts
        .map(|start| {
            (identity.segment_name(layout.segment_of(start)), (tail.end - start).min(layout.segment))
        })
        .collect();
    let (kept, last) = Reason::Torn.list(disk)?;
    let has = |number, segment: &String| kept.contains(&Kept { segment: segment.clone(), number });

    let mut is_same_cut = parts.first().is_some_and(|(segment, _)| has(last, segment));
    for (segment, len) in parts.iter().filter(|(segment, _)| has(last, segment)) {
        is_same_cut = is_same_cut && holds_all(segments, &Reason::Torn.name(last, segment), segment, *len)?;
    }
    let number = if is_same_cut { last } else { last.saturating_add(1) };
    for (segment, len) in parts.iter().filter(|(segment, _)| !is_same_cut || !has(last, segment)) {
        copy(segments, segment, &Reason::Torn.name(number, segment), *len)?;
    }
    for old in kept.iter().filter(|old| number - old.number >= TORN_COPIES) {
        disk::remove(disk, &Reason::Torn.name(old.number, &old.segment))?;
    }
    Ok(number)
}

/// Whether the file `copy` has every byte but the zeros among the first `len` of the file `original`.
fn holds_all<D: Disk>(segments: &Segments<D>, copy: &str, original: &str, len: u64) -> Result<bool> {
    let Segments { disk, identity, .. } = segments;
    let mut copy = File::open(disk, copy, Access::Read)?;
    let mut copied = disk::chunk(&identity.layout);
    let mut has_all = true;
    for_pages(segments, original, len, |offset, bytes| {
        copied.fill(0);
        copy.salvage(disk, offset, &mut copied, disk::block(identity.layout.page))?;
        has_all = has_all && bytes.iter().zip(copied.iter()).all(|(byte, kept)| *byte == 0 || byte == kept);
        Ok(())
    })?;
    Ok(has_all)
}

/// Copies the pages that hold the first `len` bytes of the file `from`, durably.
pub fn copy<D: Disk>(segments: &Segments<D>, from: &str, to: &str, len: u64) -> Result<()> {
    let disk = &segments.disk;
    let copied = File::open(disk, WRITER_DRAFT, Access::Create).and_then(|mut draft| {
        for_pages(segments, from, len, |offset, bytes| draft.write(disk, offset, &[], bytes))?;
        draft.sync(disk)?;
        draft.rename(disk, to)
    });
    if copied.is_err() {
        // The original is still whole, and half a copy would only take room.
        let _ = disk.remove(WRITER_DRAFT);
    }
    copied?;
    segments.sync_folder()
}

/// Passes on the pages that hold the first `len` bytes of a file, with zeros for what cannot be read.
fn for_pages<D: Disk>(
    segments: &Segments<D>,
    name: &str,
    len: u64,
    mut take: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let Segments { disk, identity, .. } = segments;
    let page = identity.layout.page;
    let len = len.next_multiple_of(page);
    let mut file = File::open(disk, name, Access::Read)?;
    let mut chunk = disk::chunk(&identity.layout);
    for offset in (0..len).step_by(chunk.len()) {
        let wanted = chunk.len().min((len - offset) as usize);
        let read = file.salvage(disk, offset, &mut chunk[..wanted], disk::block(page))?.len;
        chunk[read..].fill(0);
        take(offset, &chunk[..read.next_multiple_of(page as usize)])?;
    }
    Ok(())
}
