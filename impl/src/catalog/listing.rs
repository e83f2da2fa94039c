//! Sorting a folder's files by their names: segments, history files, and what is ignored.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use super::Selection;
use super::candidate::{COMPRESSED, COMPRESSIONS, Candidate};
use crate::disk::Disk;
use crate::format::{self, CONTROL_FILE, Identity, SegmentName};
use crate::{Error, Result};

/// The lengths of MD5, SHA-1 and SHA-256 in hexadecimal.
const CHECKSUM_DIGITS: [usize; 3] = [32, 40, 64];

/// The files of a folder that bear on its WAL.
pub struct Listing {
    /// In order of timeline and position, with one file for each name.
    pub candidates: Vec<Candidate>,
    /// The history file of each timeline.
    pub histories: BTreeMap<u32, String>,
}

/// What follows a segment's name: `[.partial][-CHECKSUM][.gz]`. Of two files for one segment, the
/// one whose suffix sorts first is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Suffix {
    pub partial: bool,
    compressed: bool,
    pub checksum: bool,
}

impl Suffix {
    /// `None` for any other text, such as that of a `.backup` file.
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let mut suffix = Self::default();
        let mut rest = text.as_str();
        if let Some(after) = rest.strip_prefix(".partial") {
            suffix.partial = true;
            rest = after;
        }
        if let Some(digits) = rest.strip_prefix('-') {
            rest = digits.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
            if !CHECKSUM_DIGITS.contains(&(digits.len() - rest.len())) {
                return None;
            }
            suffix.checksum = true;
        }
        // pg_receivewal puts `.partial` last.
        if let Some(before) = rest.strip_suffix(".partial") {
            suffix.partial = true;
            rest = before;
        }
        suffix.compressed = rest == ".zstd" || COMPRESSIONS.iter().any(|method| method.suffix == rest);
        (rest.is_empty() || suffix.compressed).then_some(suffix)
    }
}

fn parse_name(file: &str) -> Option<(SegmentName, Suffix)> {
    let (name, suffix) = SegmentName::parse(file)?;
    Some((name, Suffix::parse(suffix)?))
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
        let mut listing = Self { candidates: Vec::new(), histories: BTreeMap::new() };
        let mut copies: BTreeMap<SegmentName, BTreeSet<(Suffix, String)>> = BTreeMap::new();
        for file in disk.list().map_err(|cause| Error::io("list", disk.folder(), cause))? {
            if let Some((name, suffix)) = parse_name(&file) {
                copies.entry(name).or_default().insert((suffix, file));
            } else if let Some(timeline) = format::parse_history_name(&file) {
                listing.histories.insert(timeline, file);
            }
        }
        for (name, copies) in &copies {
            let (suffix, file) = best_copy(disk, copies)?;
            match Candidate::read(disk, file, *name, suffix, page, known) {
                Ok(candidate) => listing.candidates.push(candidate),
                // Its writer has just recycled it.
                Err(error) if error.is_not_found() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(listing)
    }

    /// One file, and its timeline's history if that lies beside it.
    fn of_one_file(disk: &impl Disk, page: u64, file: &str) -> Result<Self> {
        let candidate = match parse_name(file) {
            Some((name, suffix)) => Candidate::read(disk, file, name, suffix, page, None)?,
            None => Candidate::read_unnamed(disk, file, page)?,
        };
        let timeline = candidate.name.timeline;
        let histories = BTreeMap::from([(timeline, format::history_name(timeline))]);
        Ok(Self { candidates: vec![candidate], histories })
    }
}

/// Chooses among the files for one segment.
fn best_copy<'a>(disk: &impl Disk, copies: &'a BTreeSet<(Suffix, String)>) -> Result<(Suffix, &'a str)> {
    let mut best_first = copies.iter();
    let (suffix, file) = best_first.next().expect("a name comes from a file");
    if suffix.compressed {
        return Err(Error::unusable(disk.folder().join(file), COMPRESSED));
    }
    if let Some((other_suffix, other)) = best_first.next()
        && suffix.checksum
        && other_suffix == suffix
    {
        let problem = format!("{file} and {other} are two copies of one segment that differ; keep one");
        return Err(Error::unusable(disk.folder(), problem));
    }
    Ok((*suffix, file))
}

/// Refuses a pipe, a socket or a device among the files that reading the folder or file at `path`
/// would open. WAL is read by position, and merely opening a pipe can wait for ever.
pub fn refuse_special_files(path: &Path) -> Result<()> {
    refuse_special_file(path)?;
    let is_folder = path.is_dir();
    let folder = if is_folder { path } else { path.parent().unwrap_or(path) };
    // Whatever else is wrong with the path is reported by the call that uses it.
    let Ok(entries) = folder.read_dir() else { return Ok(()) };
    for entry in entries.flatten() {
        let Ok(file) = entry.file_name().into_string() else { continue };
        let is_read = format::parse_history_name(&file).is_some()
            || (is_folder && (parse_name(&file).is_some() || file == CONTROL_FILE));
        if is_read && !entry.file_type().is_ok_and(|kind| kind.is_file()) {
            refuse_special_file(&entry.path())?;
        }
    }
    Ok(())
}

fn refuse_special_file(path: &Path) -> Result<()> {
    let Ok(kind) = path.metadata().map(|metadata| metadata.file_type()) else { return Ok(()) };
    let what = if kind.is_fifo() {
        "a pipe"
    } else if kind.is_socket() {
        "a socket"
    } else if kind.is_char_device() {
        "a device"
    } else {
        return Ok(());
    };
    Err(Error::unusable(
        path,
        format!("this is {what}, and walbuf reads WAL only from files; save it to one"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_combine_as_archivers_write_them() {
        let parse = |text: &str| Suffix::parse(&text.replace("SUM", &"0a".repeat(20)));
        let suffix = |partial, checksum, compressed| Some(Suffix { partial, checksum, compressed });
        assert_eq!(parse(""), suffix(false, false, false));
        assert_eq!(parse("-SUM"), suffix(false, true, false));
        assert_eq!(parse(".partial-SUM.ZST"), suffix(true, true, true));
        assert_eq!(parse(".gz.partial"), suffix(true, false, true));
        for other in [".00000028.backup", "-20261225", "-SUM.tmp", "-SUM0", "0", ".gz.tmp"] {
            assert_eq!(parse(other), None, "{other}");
        }
    }
}
