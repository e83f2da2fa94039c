//! Telling files of two logs in one folder from damage. A repair must not cut a log for those.

use super::candidate::{Candidate, FirstBytes};
use crate::disk::Disk;
use crate::format::{CONTROL_FILE, Control, Identity};
use crate::{Error, Result};

/// What all first headers agree on. Its timeline is that of any of them.
pub fn common_identity(disk: &impl Disk, candidates: &[Candidate]) -> Result<Identity> {
    let mut headers = candidates.iter().filter_map(|candidate| match candidate.first_bytes {
        FirstBytes::Header(identity, _) => Some((&candidate.file, identity)),
        _ => None,
    });
    let Some((first_file, first)) = headers.next() else {
        let problem = "no segment here starts with a WAL header; the files are unused or damaged, so choose another folder";
        return Err(Error::unusable(disk.folder(), problem));
    };
    if let Some((other_file, other)) = headers.find(|(_, other)| !other.is_same_cluster(&first)) {
        let problem = format!(
            "this folder mixes two clusters: {first_file} ({}) and {other_file} ({}); give each its own folder",
            describe(&first),
            describe(&other)
        );
        return Err(Error::unusable(disk.folder(), problem));
    }
    Ok(first)
}

/// Fails if there are segments of another log than the one that `control` describes.
///
/// A single such segment is damage instead if one flipped bit would explain it, or if it stands where the
/// log is known to have had its own, beside others of those.
pub fn check_control(disk: &impl Disk, control: &Control, candidates: &[Candidate]) -> Result<()> {
    let log = &control.identity;
    let mut others = candidates.iter().filter_map(|candidate| Some((candidate, candidate.other_log?)));
    let Some((Candidate { file, address, .. }, other)) = others.next() else { return Ok(()) };
    let is_among_own = *address < control.durable && candidates.iter().any(Candidate::is_in_place);
    let may_be_damage = is_among_own || (log.system_id ^ other.system_id).count_ones() <= 1;
    if may_be_damage && others.all(|(_, next)| next != other) {
        return Ok(());
    }
    let why = format!(
        "it describes one log ({}), and {file} belongs to another ({})",
        describe(log),
        describe(&other)
    );
    Err(stray_control(disk, &why))
}

pub fn stray_control(disk: &impl Disk, why: &str) -> Error {
    let problem = format!(
        "this control file does not go with the segments: {why}; to use those segments, move it out of the folder, with any segment of its own log"
    );
    Error::unusable(disk.folder().join(CONTROL_FILE), problem)
}

fn describe(log: &Identity) -> String {
    format!("system {}, PostgreSQL {}, segments of {} bytes", log.system_id, log.version, log.layout.segment)
}
