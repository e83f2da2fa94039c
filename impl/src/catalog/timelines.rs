//! Which timeline a folder is read along, and which of its ancestors holds each position.

use super::candidate::{COMPRESSED, Candidate, is_compressed};
use super::listing::UNKNOWN_SUFFIX;
use super::{Listing, Selection};
use crate::disk::{Access, Disk, File};
use crate::format::{self, Ancestor, Identity};
use crate::{Error, Result};

const MAX_HISTORY_LEN: usize = 1 << 20;

/// A timeline and its ancestors.
///
/// A recovery can stop before the point where the timeline that it follows began, so a newer
/// timeline may begin at a lower position than its parent. As in `tliOfPointInHistory`, a position
/// therefore belongs to the *newest* timeline that begins at or before it.
#[derive(Clone, Debug)]
pub struct Timelines {
    /// Newest first. With no history, only the followed timeline, from where it is sure to hold.
    branches: Vec<Branch>,
}

#[derive(Clone, Copy, Debug)]
struct Branch {
    timeline: u32,
    begin: u64,
}

impl Timelines {
    /// Follows the selected timeline, or else the newest on which the folder has any WAL.
    pub(super) fn choose(
        disk: &impl Disk,
        listing: &Listing,
        selection: &Selection,
        log: &Identity,
    ) -> Result<Self> {
        let segment = log.layout.segment;
        if let Some(timeline) = selection.timeline {
            return Self::follow(disk, listing, timeline, segment);
        }
        let in_place = || listing.candidates.iter().filter(|candidate| candidate.is_in_place());
        let newest_named = in_place().map(|candidate| candidate.name.timeline).max();
        let newest_named = match (newest_named, listing.candidates.first()) {
            (Some(timeline), _) => timeline,
            (None, Some(unused)) => unused.name.timeline,
            (None, None) => log.timeline,
        };
        // A server archives a timeline's history at once, and its first segment only when that is full.
        for &timeline in listing.histories.keys().rev().take_while(|&&timeline| timeline > newest_named) {
            let timelines = Self::follow(disk, listing, timeline, segment)?;
            if in_place().any(|candidate| timelines.holds_until(candidate, segment).is_some()) {
                return Ok(timelines);
            }
        }
        Self::follow(disk, listing, newest_named, segment)
    }

    fn follow(disk: &impl Disk, listing: &Listing, timeline: u32, segment: u64) -> Result<Self> {
        let in_place = || listing.candidates.iter().filter(|candidate| candidate.is_in_place());
        let has_older = in_place().any(|candidate| candidate.name.timeline < timeline);
        let first_own = in_place().find(|candidate| candidate.name.timeline == timeline);
        let ancestors = match read_history(disk, listing, timeline) {
            Ok(ancestors) => ancestors,
            Err(error) if has_older => return Err(error),
            // The timeline's own segments can be read without it.
            Err(_) => Vec::new(),
        };
        if !ancestors.is_empty() {
            return Ok(Self::from_history(timeline, &ancestors));
        }
        if has_older && first_own.is_some() {
            let problem = format!(
                "there are several timelines, but no {} to join them; add that file, or choose an older timeline",
                format::history_name(timeline)
            );
            return Err(Error::unusable(disk.folder(), problem));
        }
        // A first segment that opens with an ancestor's page has the switch somewhere inside it.
        let begin = match first_own.and_then(Candidate::first_header) {
            Some(header) if (1..timeline).contains(&header.timeline) => header.address + segment,
            _ => 0,
        };
        Ok(Self { branches: vec![Branch { timeline, begin }] })
    }

    fn from_history(newest: u32, ancestors: &[Ancestor]) -> Self {
        let mut branches = Vec::new();
        let mut timeline = newest;
        for parent in ancestors.iter().rev() {
            branches.push(Branch { timeline, begin: parent.left_at.0 });
            timeline = parent.timeline;
        }
        branches.push(Branch { timeline, begin: 0 });
        Self { branches }
    }

    /// The timeline that is followed.
    pub fn newest(&self) -> u32 {
        self.branches[0].timeline
    }

    /// The timeline that holds `position`, unless that takes a history file which is not there.
    pub fn at(&self, position: u64) -> Option<u32> {
        self.branches.iter().find(|branch| branch.begin <= position).map(|branch| branch.timeline)
    }

    /// The lowest timeline that the page at `page` can carry. One with a lower timeline is left over
    /// from WAL that was abandoned, in a file that the server kept as a spare.
    pub fn lowest_for_page(&self, page: u64) -> u32 {
        self.at(page).unwrap_or(1)
    }

    /// The position where a newer timeline takes over from this file, or `u64::MAX` if none does.
    /// `None` means that the file has no part in these timelines.
    ///
    /// A timeline's first file starts with a copy of its parent's part of that segment.
    pub(super) fn holds_until(&self, candidate: &Candidate, segment: u64) -> Option<u64> {
        let start = candidate.name.number(segment)? * segment;
        let mut until = u64::MAX;
        for branch in &self.branches {
            if branch.timeline == candidate.name.timeline {
                let has_begun = branch.begin < start + segment || self.branches.len() == 1;
                return (has_begun && start < until).then_some(until);
            }
            until = until.min(branch.begin);
        }
        None
    }
}

/// The ancestors of `timeline`, oldest first. There are none if it has no history file.
fn read_history<D: Disk>(disk: &D, listing: &Listing, timeline: u32) -> Result<Vec<Ancestor>> {
    let Some(file) = listing.histories.get(&timeline) else { return Ok(Vec::new()) };
    let mut text = vec![0; MAX_HISTORY_LEN];
    let len = File::open(disk, file, Access::Read)?.read(disk, 0, &mut text)?;
    let has_suffix = format::parse_history_name(file).is_some_and(|(_, suffix)| !suffix.is_empty());
    if has_suffix || is_compressed(&text) {
        let problem = if is_compressed(&text) { COMPRESSED } else { UNKNOWN_SUFFIX };
        return Err(Error::unusable(disk.folder().join(file), problem));
    }
    format::parse_history(&String::from_utf8_lossy(&text[..len]), timeline).map_err(|line| {
        let problem = format!("line {line} is not an older timeline followed by an LSN; restore this file");
        Error::unusable(disk.folder().join(file), problem)
    })
}
