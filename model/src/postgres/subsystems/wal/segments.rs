//! What the segment files must hold: all WAL that is still needed and below the written mark, and after any
//! crash all that is below the flushed mark.

use std::ops::Range;
use std::sync::LazyLock;

use super::judge::difference;
use super::records::Records;
use crate::buffers;
use crate::disk::{Inode, label};
use crate::postgres::host::data_folder::{DataFolder, WAL_FOLDER};
use crate::postgres::host::interface::SEGMENT;
use crate::postgres::host::server::{Phase, Server};
use crate::postgres::subsystems;
use crate::property::{Property, lsn};

const CONTROL_FILE: &str = "global/pg_control";
const HISTORY_FILE: &str = "pg_wal/00000002.history";

/// Somebody's need of the WAL from a position on.
#[derive(Clone, Copy, Hash)]
pub struct Hold {
    pub holder: &'static str,
    pub from: u64,
}

#[derive(Clone, Copy)]
enum View {
    /// What a read gets.
    Now,
    /// Anything that a power failure could leave.
    AfterCrash,
}

/// What is wrong with a segment.
#[derive(Hash)]
enum Flaw {
    /// No file has this name.
    Missing(&'static str),
    /// Such as `00 at 0/128, where the log has 41`.
    Wrong(String),
}

impl std::fmt::Display for Flaw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Missing(name) => write!(f, "no file for {}", label(name)),
            Self::Wrong(difference) => f.write_str(difference),
        }
    }
}

/// How a file differs from `needed`, which begins with its segment.
fn flaw_of_file(file: &Inode, view: View, needed: Range<u64>, records: &Records) -> Option<Flaw> {
    let length = (needed.end - needed.start) as usize;
    let compare = |(offset, bytes): (usize, &[u8])| {
        let bytes = &bytes[..bytes.len().min(length.saturating_sub(offset))];
        difference(records, needed.start + offset as u64, bytes).map(|(_, text)| Flaw::Wrong(text))
    };
    let bytes = match view {
        View::Now => &file.cache,
        View::AfterCrash => file.synced(),
    };
    // A reader takes whole pages, and recovery gives up at one that is short.
    if bytes.len() < SEGMENT as usize {
        return Some(Flaw::Wrong(format!("only {} bytes of {}", bytes.len(), label(&file.name))));
    }
    compare((0, bytes)).or_else(|| match view {
        View::Now => None,
        View::AfterCrash => file.unsynced().find_map(compare),
    })
}

/// Each store of a mark needs a few of these, so they are made once.
fn file_name(timeline: usize, segment: u64) -> &'static str {
    static NAMES: LazyLock<[Vec<String>; 2]> = LazyLock::new(|| {
        [1, 2].map(|timeline| (0..=0xFF).map(|segment| format!("{timeline:08X}{segment:016X}")).collect())
    });
    NAMES[timeline - 1].get(segment as usize).map_or("a segment beyond 255", String::as_str)
}

/// The first flaw of the segments that hold `needed`.
fn first_flaw(disk: &DataFolder, records: &Records, view: View, needed: Range<u64>) -> Option<Flaw> {
    let folder = disk.find(WAL_FOLDER).and_then(|folder| disk.folder(folder)).ok()?;
    // Until its history is written, a new timeline counts only if it has WAL of its own.
    let switch = records.switch.filter(|&switch| needed.end > switch || disk.find(HISTORY_FILE).is_ok());
    (needed.start / SEGMENT..needed.end.div_ceil(SEGMENT)).find_map(|segment| {
        let timeline = if switch.is_some_and(|switch| segment >= switch / SEGMENT) { 2 } else { 1 };
        let name = file_name(timeline, segment);
        let files = match view {
            View::Now => vec![folder.cache.get(name).copied()],
            View::AfterCrash => folder.after_power_failure(name),
        };
        let part = segment * SEGMENT..needed.end.min((segment + 1) * SEGMENT);
        files.into_iter().find_map(|file| match file.and_then(|file| disk.file(file).ok()) {
            Some(file) => flaw_of_file(file, view, part.clone(), records),
            None => Some(Flaw::Missing(name)),
        })
    })
}

/// Where recovery would start after a crash that lost all that is not synced.
fn durable_redo(disk: &DataFolder, offset: usize) -> Option<u64> {
    let control = disk.find(CONTROL_FILE).and_then(|file| disk.file(file)).ok()?;
    Some(u64::from_le_bytes(*control.synced().get(offset..)?.first_chunk()?))
}

impl Server {
    /// The oldest need of WAL.
    fn oldest_hold(&self, disk: &DataFolder, redo_offset: usize) -> Hold {
        let recovery = Hold { holder: "recovery", from: durable_redo(disk, redo_offset).unwrap_or(0) };
        self.log.hold.look(|hold| *hold).filter(|hold| hold.from < recovery.from).unwrap_or(recovery)
    }

    /// The first flaw of the WAL that is needed and below `upto`, and who needs it.
    fn flaw(&mut self, view: View, upto: u64) -> Option<(Flaw, Hold)> {
        let redo_offset = self.host().redo_offset;
        self.disk.look(|disk| {
            let hold = self.oldest_hold(disk, redo_offset);
            Some((self.log.records.look(|records| first_flaw(disk, records, view, hold.from..upto))?, hold))
        })
    }

    /// The written mark has moved to `upto`.
    pub fn expect_written(&mut self, upto: u64) {
        if let Some((flaw, _)) = self.flaw(View::Now, upto) {
            let message = format!("WAL counts as written up to {}, but pg_wal has {flaw}.", lsn(upto));
            self.violate(Property::ExactRead, message);
        }
    }

    /// A crash must keep everything below `upto`, at the time that `when` describes.
    pub fn expect_durable(&mut self, upto: u64, when: &str) {
        match self.flaw(View::AfterCrash, upto) {
            Some((Flaw::Missing(name), _)) if self.excuse_name(name) => self.expect_durable(upto, when),
            Some((flaw, _)) => {
                let upto = lsn(upto);
                let message = format!(
                    "When {when}, WAL counts as flushed up to {upto}, but a crash would leave {flaw}."
                );
                self.violate(Property::Durable, message);
            }
            None => {}
        }
    }

    /// A file or a name has changed, or what is needed has. No needed WAL may have gone.
    pub fn expect_wal_kept(&mut self) {
        if self.phase != Phase::Concurrent {
            return;
        }
        let written = buffers::fact_of_marks(|marks| marks.written);
        if let Some((flaw, Hold { holder, from })) = self.flaw(View::Now, written) {
            let message = format!("pg_wal has {flaw}, although {holder} needs the WAL from {}.", lsn(from));
            self.violate(subsystems::property("kept-wal").expect("a manifest states it"), message);
        }
    }
}
