//! The real disk, behind a hook that can fail or freeze any call.

use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use walbuf::Span;
use walbuf::checking::{Access, Config, Disk, Log, OsDisk, Std};

use super::logs::SEGMENT;

/// A call to the disk. Files go by their inode numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    /// This one is made before the hook hears of it.
    Created(u64),
    Read(u64, Range<u64>),
    Write(u64, Range<u64>),
    Allocate(u64, Range<u64>),
    SetLen(u64, u64),
    Sync,
    SyncFolder,
}

type Hook = Arc<dyn Fn(Call) -> io::Result<()> + Send + Sync>;

/// Runs a hook before each call.
#[derive(Clone)]
pub struct Hooked {
    disk: Arc<OsDisk>,
    hook: Hook,
}

pub struct HookedFile {
    file: <OsDisk as Disk>::File,
    inode: u64,
}

impl Hooked {
    pub fn new(dir: &Path, hook: impl Fn(Call) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { disk: Arc::new(OsDisk::hold(dir.into(), false).unwrap()), hook: Arc::new(hook) }
    }

    /// Opens a log with the smallest segments and a ring of four pages.
    pub fn open_log(&self) -> walbuf::Result<Arc<Log<Self>>> {
        self.open_log_with(4)
    }

    /// The same with a ring of so many pages.
    pub fn open_log_with(&self, slots: usize) -> walbuf::Result<Arc<Log<Self>>> {
        let config = Config {
            page: 8192,
            segment: Some(SEGMENT),
            version: None,
            system_id: 1,
            now: 0,
            slots,
            locks: 2,
            max_pinned: 0,
            spare_segments: 1,
        };
        Log::open(self.clone(), config).map(Arc::new)
    }
}

/// Appends a message of `len` bytes, and flushes it.
pub fn commit(log: &Log<Hooked>, len: usize) -> walbuf::Result<Span> {
    let span = log.append_message("test", &vec![1; len])?;
    log.ring.flush(span.end)?;
    Ok(span)
}

impl Disk for Hooked {
    type Sys = Std;
    type File = HookedFile;

    fn folder(&self) -> &Path {
        self.disk.folder()
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.disk.list()
    }

    fn open(&self, name: &str, access: Access) -> io::Result<HookedFile> {
        let file = self.disk.open(name, access)?;
        let inode = self.folder().join(name).metadata()?.ino();
        if access == Access::Create {
            (self.hook)(Call::Created(inode))?;
        }
        Ok(HookedFile { file, inode })
    }

    fn read(&self, file: &mut HookedFile, offset: u64, dst: &mut [u8]) -> io::Result<usize> {
        (self.hook)(Call::Read(file.inode, offset..offset + dst.len() as u64))?;
        self.disk.read(&mut file.file, offset, dst)
    }

    fn write(&self, file: &HookedFile, offset: u64, words: &[AtomicU64], bytes: &[u8]) -> io::Result<usize> {
        let len = size_of_val(words) + bytes.len();
        (self.hook)(Call::Write(file.inode, offset..offset + len as u64))?;
        self.disk.write(&file.file, offset, words, bytes)
    }

    fn allocate(&self, file: &HookedFile, range: Range<u64>) {
        if (self.hook)(Call::Allocate(file.inode, range.clone())).is_ok() {
            self.disk.allocate(&file.file, range);
        }
    }

    fn set_len(&self, file: &HookedFile, len: u64) -> io::Result<()> {
        (self.hook)(Call::SetLen(file.inode, len))?;
        self.disk.set_len(&file.file, len)
    }

    fn sync(&self, file: &HookedFile) -> io::Result<()> {
        (self.hook)(Call::Sync)?;
        self.disk.sync(&file.file)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.disk.rename(from, to)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.disk.remove(name)
    }

    fn sync_folder(&self) -> io::Result<()> {
        (self.hook)(Call::SyncFolder)?;
        self.disk.sync_folder()
    }
}
