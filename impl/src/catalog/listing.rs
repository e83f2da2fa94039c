//! Sorting a folder's files by their names: segments, history files, and what is ignored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Selection;
use super::candidate::{COMPRESSED, COMPRESSED_SUFFIXES, Candidate};
use crate::disk::{self, Disk};
use crate::format::{self, Identity, SegmentName};
use crate::layout::Layout;
use crate::{Error, Result};

/// The lengths of MD5, SHA-1 and SHA-256 in hexadecimal.
const CHECKSUM_DIGITS: [usize; 3] = [32, 40, 64];
/// What marks a note about a segment or history file, or a copy that is still being made.
const NOTES: [&str; 6] = ["backup", "ready", "done", "tmp", "temp", "part"];

pub const UNKNOWN_SUFFIX: &str = "walbuf cannot read a file with this suffix; decompress or decrypt it, or move it away if it is no part of this WAL";

/// The files of a folder that bear on its WAL.
#[derive(Default)]
pub struct Listing {
    /// In order of timeline and position, with one file for each name.
    pub candidates: Vec<Candidate>,
    /// The history file of each timeline.
    pub histories: BTreeMap<u32, String>,
    /// The segments whose best file walbuf does not read, for its suffix or its place.
    pub unread: Vec<(SegmentName, String)>,
}

/// What follows a segment's name: `[.partial][-CHECKSUM][.gz]`. Of two files for one segment, the
/// one whose suffix sorts first is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Suffix {
    pub partial: bool,
    form: Form,
    pub checksum: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    #[default]
    Plain,
    Compressed,
    /// It has an unknown suffix, or lies in a subfolder that no archiver is known to make.
    Unknown,
}

impl Suffix {
    /// `None` for a file that is no copy of the segment, such as a `.backup` file or a summary.
    fn parse(text: &str) -> Option<Self> {
        if is_note(text) || text.starts_with(|next: char| next.is_ascii_hexdigit()) {
            return None;
        }
        let text = text.to_ascii_lowercase();
        let mut suffix = Self::default();
        let mut rest = text.as_str();
        if let Some(after) = rest.strip_prefix(".partial") {
            suffix.partial = true;
            rest = after;
        }
        if let Some(digits) = rest.strip_prefix('-') {
            let after = digits.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
            if CHECKSUM_DIGITS.contains(&(digits.len() - after.len())) {
                suffix.checksum = true;
                rest = after;
            }
        }
        // pg_receivewal puts `.partial` last.
        if let Some(before) = rest.strip_suffix(".partial") {
            suffix.partial = true;
            rest = before;
        }
        suffix.form = match rest {
            "" => Form::Plain,
            _ if COMPRESSED_SUFFIXES.contains(&rest) => Form::Compressed,
            _ => Form::Unknown,
        };
        Some(suffix)
    }
}

fn is_note(suffix: &str) -> bool {
    suffix.split('.').any(|part| NOTES.iter().any(|note| part.eq_ignore_ascii_case(note)))
}

/// `path` is a name, or a relative path. Archivers name a subfolder after its segments' first 16 digits.
fn parse_name(path: &str) -> Option<(SegmentName, Suffix)> {
    let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
    let (name, suffix) = SegmentName::parse(file)?;
    let mut suffix = Suffix::parse(suffix)?;
    if !folder.is_empty() && !folder.eq_ignore_ascii_case(&file[..16]) {
        suffix = Suffix { partial: true, form: Form::Unknown, checksum: false };
    }
    Some((name, suffix))
}

impl Listing {
    /// Lists the folder, and reads the start of each segment. A control file may have made the log `known`.
    pub fn read(
        disk: &impl Disk,
        page: u64,
        selection: &Selection,
        known: Option<&Identity>,
    ) -> Result<Self> {
        if let Some(file) = &selection.file {
            return Self::of_one_file(disk, page, file);
        }
        if let (Some(first), Some(log)) = (selection.first, known) {
            return Self::of_own_log(disk, log, first);
        }
        let mut files = disk::list(disk)?;
        if selection.subfolders && known.is_none() {
            files.extend(disk.list_subfolders());
        }
        let mut listing = Self::default();
        let mut copies: BTreeMap<SegmentName, BTreeSet<(Suffix, String)>> = BTreeMap::new();
        for file in files {
            if let Some((name, suffix)) = parse_name(&file) {
                // The names in our own logs are exact, and their control files tell if a segment is lacking.
                let is_stray = known.is_some() && suffix.form == Form::Unknown;
                if !is_stray && selection.first.is_none_or(|first| !name.lies_before(first)) {
                    copies.entry(name).or_default().insert((suffix, file));
                }
            } else if let Some((timeline, suffix)) = format::parse_history_name(&file)
                && !is_note(suffix)
                && (suffix.is_empty() || !listing.histories.contains_key(&timeline))
            {
                listing.histories.insert(timeline, file);
            }
        }
        for (name, copies) in &copies {
            let (suffix, file) = best_copy(disk, copies)?;
            if suffix.form == Form::Unknown {
                listing.unread.push((*name, file.into()));
                continue;
            }
            match Candidate::read(disk, file, *name, suffix, page, known) {
                Ok(candidate) => listing.candidates.push(candidate),
                // Its writer has just recycled it.
                Err(error) if error.is_not_found() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(listing)
    }

    /// The segments of one of our own logs from `first` on. Their names follow each other, so no list is needed.
    fn of_own_log(disk: &impl Disk, log: &Identity, first: SegmentName) -> Result<Self> {
        let mut listing = Self::default();
        let Layout { page, segment, .. } = log.layout;
        for number in first.number(segment).unwrap_or(0).. {
            let name = SegmentName::new(log.timeline, number, segment);
            match Candidate::read(disk, &name.to_string(), name, Suffix::default(), page, Some(log)) {
                Err(error) if error.is_not_found() => break,
                candidate => listing.candidates.push(candidate?),
            }
        }
        Ok(listing)
    }

    /// One file, and its timeline's history if that lies beside it.
    fn of_one_file(disk: &impl Disk, page: u64, file: &str) -> Result<Self> {
        let candidate = match parse_name(file) {
            Some((name, suffix)) if suffix.form != Form::Unknown => {
                Candidate::read(disk, file, name, suffix, page, None)?
            }
            _ => Candidate::read_unnamed(disk, file, page)?,
        };
        let timeline = candidate.name.timeline;
        let histories = BTreeMap::from([(timeline, format::history_name(timeline))]);
        Ok(Self { candidates: vec![candidate], histories, unread: Vec::new() })
    }
}

/// Chooses among the files for one segment.
fn best_copy<'a>(disk: &impl Disk, copies: &'a BTreeSet<(Suffix, String)>) -> Result<(Suffix, &'a str)> {
    let mut best_first = copies.iter();
    let (suffix, file) = best_first.next().expect("a name comes from a file");
    if suffix.form == Form::Compressed {
        return Err(Error::unusable(disk.folder().join(file), COMPRESSED));
    }
    if let Some((other_suffix, other)) = best_first.next()
        && suffix.form == Form::Plain
        && suffix.checksum
        && other_suffix == suffix
    {
        let problem = format!("{file} and {other} are two copies of one segment that differ; keep one");
        return Err(Error::unusable(disk.folder(), problem));
    }
    Ok((*suffix, file))
}

/// Fails if there are any `files`, which may hold WAL that a reader would otherwise miss.
pub fn refuse_unread(folder: &Path, files: &[String]) -> Result<()> {
    let named = match files {
        [] => return Ok(()),
        [first, _, _, .., last] => format!("{} files, from {first} to {last}", files.len()),
        few => few.join(", "),
    };
    let remedy = if files.iter().any(|file| file.contains('/')) {
        "name the subfolder itself, or move the segments out of it"
    } else {
        "decompress or decrypt such files first"
    };
    let problem =
        format!("WAL may lie unread in {named}; {remedy}, or move them away if they are no part of it");
    Err(Error::unusable(folder, problem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_combine_as_archivers_write_them() {
        let parse = |text: &str| Suffix::parse(&text.replace("SUM", &"0a".repeat(20)));
        let suffix = |partial, checksum, form| Some(Suffix { partial, checksum, form });
        assert_eq!(parse(""), suffix(false, false, Form::Plain));
        assert_eq!(parse("-SUM"), suffix(false, true, Form::Plain));
        assert_eq!(parse(".partial-SUM.ZST"), suffix(true, true, Form::Compressed));
        assert_eq!(parse(".gz.partial"), suffix(true, false, Form::Compressed));
        for unknown in ["-20261225", "-SUM0", ".gz.aes"] {
            assert_eq!(parse(unknown), suffix(false, false, Form::Unknown), "{unknown}");
        }
        for other in [".00000028.backup", ".00000028.backup.gz", "-SUM.tmp", "0", ".gz.tmp"] {
            assert_eq!(parse(other), None, "{other}");
        }
    }
}
