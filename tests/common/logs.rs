//! Logs to test on.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walbuf::{Folder, Lsn, Options, Span, Wal};

use super::{Ran, arg, walbuf};

pub const SEGMENT: u64 = 1 << 20;

/// A scratch folder on the build's own file system, as the system's may refuse direct I/O.
pub fn scratch() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// The smallest segments and a ring of eight pages, with no flush but those asked for.
pub fn small() -> Options {
    Options::new().segment_size(SEGMENT).buffers(8).flush_interval(None)
}

/// The file of segment `number` on timeline 1.
pub fn segment(folder: impl AsRef<Path>, number: u64) -> PathBuf {
    folder.as_ref().join(format!("00000001{number:016X}"))
}

/// The file that says how far the log is durable.
pub fn control_file(folder: impl AsRef<Path>) -> PathBuf {
    folder.as_ref().join("walbuf.control")
}

/// The files of this folder that were removed, and whose space this process still holds.
#[cfg(target_os = "linux")]
pub fn removed_but_open(folder: impl AsRef<Path>) -> Vec<String> {
    let folder = folder.as_ref().canonicalize().unwrap();
    let links = std::fs::read_dir("/proc/self/fd").unwrap();
    let files = links.filter_map(|link| link.ok()?.path().read_link().ok());
    let names = files.filter_map(|file| Some(file.strip_prefix(&folder).ok()?.to_str()?.to_owned()));
    names.filter(|name| name.ends_with(" (deleted)")).collect()
}

/// A payload that no other number or length shares.
pub fn payload(number: usize, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(number as u64).fill(&mut bytes);
    bytes
}

/// Appends messages of 3,000 bytes until the log is beyond `upto`.
pub fn fill(wal: &Wal, upto: u64) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    while spans.last().is_none_or(|last| last.end.0 <= upto) {
        spans.push(wal.append(&payload(spans.len(), 3000)).unwrap());
    }
    spans
}

/// The messages in a folder.
pub fn messages(folder: impl AsRef<Path>) -> Vec<(Span, Vec<u8>)> {
    let (mut records, mut messages) = (Folder::open(folder).unwrap().records(..).unwrap(), Vec::new());
    while let Some(record) = records.read().unwrap() {
        messages.extend(record.message().map(|message| (message.span, message.payload.to_vec())));
    }
    messages
}

/// Overwrites the log's bytes at `at`.
pub fn overwrite(folder: impl AsRef<Path>, at: impl Into<Lsn>, bytes: &[u8]) {
    let Lsn(at) = at.into();
    let file = fs::File::options().write(true).open(segment(folder, at / SEGMENT)).unwrap();
    file.write_all_at(bytes, at % SEGMENT).unwrap();
}

/// Flips one bit of the log's byte at `at`.
pub fn flip(folder: impl AsRef<Path>, at: u64, bit: u32) {
    let byte = fs::read(segment(&folder, at / SEGMENT)).unwrap()[(at % SEGMENT) as usize];
    overwrite(folder, Lsn(at), &[byte ^ 1 << bit]);
}

/// Copies a folder's files as they are now, which is what the death of their writer would leave.
pub fn snapshot(folder: impl AsRef<Path>) -> TempDir {
    let copy = scratch();
    for (path, bytes) in contents(folder) {
        fs::write(copy.path().join(path.file_name().unwrap()), bytes).unwrap();
    }
    copy
}

/// Every file of a folder, to show that nothing changed.
pub fn contents(folder: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap_or_default())).collect()
}

/// WAL that a real server wrote, with what PostgreSQL's tools say about it.
pub struct Recorded {
    unpacked: TempDir,
    name: String,
}

impl Recorded {
    pub fn new(major: u32) -> Self {
        Self::named(format!("pg{major}-mixed"))
    }

    /// Two folders with several timelines each, which its README.txt describes.
    pub fn timelines() -> Self {
        Self::named("pg18-timelines".into())
    }

    /// Logs that a release of walbuf wrote, in that version of the format.
    pub fn format(version: u32) -> Self {
        Self::named(format!("format-{version}"))
    }

    fn named(name: String) -> Self {
        let unpacked = scratch();
        let archive = fs::File::open(super::repo(&format!("tests/data/{name}.tar.gz"))).unwrap();
        tar::Archive::new(flate2::read::GzDecoder::new(archive)).unpack(&unpacked).unwrap();
        Self { unpacked, name }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.unpacked.path().join(&self.name).join(path)
    }

    pub fn wal(&self) -> PathBuf {
        self.path("wal")
    }

    /// Replays the set into its folder `copy`, on a ring that is small enough to force file reads.
    pub fn replay(&self, options: &[&str]) -> Ran {
        let threads = ["--writers", "4", "--readers", "3", "--buffers", "8"];
        walbuf(&[&["replay", arg(&self.wal()), arg(&self.path("copy"))], &threads[..], options].concat())
    }

    pub fn expected(&self, file: &str) -> String {
        fs::read_to_string(self.path("expected").join(file)).unwrap()
    }
}
