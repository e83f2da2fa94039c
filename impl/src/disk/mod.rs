//! One folder of files, behind a trait, so that the checkers can fail or crash it at any call.

mod directory;
#[allow(clippy::disallowed_types, reason = "no checker runs the real disk")]
mod os;
mod process;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub use directory::Directory;
#[cfg(feature = "pool")]
pub use os::direct_flag;
pub use os::{IdleFiles, OsDisk};
pub use process::Process;

use crate::aligned::{Aligned, IO_BLOCK};
use crate::layout::{Layout, WORD};
use crate::sys::Sys;
use crate::{Error, Result};

/// A write of this size is worth sending on to the device at once.
const WRITE_BACK_LEN: usize = 256 << 10;

/// The ring words of a disk's back end.
pub type Word<D> = <<D as Disk>::Sys as Sys>::Atomic;

/// What a file is opened for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reading an existing file.
    Read,
    /// Reading and writing an existing file.
    Write,
    /// Writing a file that starts empty.
    Create,
}

/// One folder, with the system's calls as they are: reads and writes may be short, and nothing is
/// durable before its sync.
pub trait Disk: Send + Sync + 'static {
    /// The back end whose threads use this disk.
    type Sys: Sys;
    /// An open file. It follows its contents through renames and removal.
    type File: Send;

    /// The folder, for messages.
    fn folder(&self) -> &Path;
    /// The names of the files in the folder.
    fn list(&self) -> io::Result<Vec<String>>;
    /// The files in the folder's subfolders, each as a relative path that can be opened.
    fn list_subfolders(&self) -> Vec<String> {
        Vec::new()
    }
    /// Whether this is a forked child's copy, which hears nothing of what its parent does to the folder.
    fn is_inherited(&self) -> bool {
        false
    }
    /// Opens a file.
    fn open(&self, name: &str, access: Access) -> io::Result<Self::File>;
    /// Reads some bytes, or none at the end of the file.
    fn read(&self, file: &mut Self::File, offset: u64, dst: &mut [u8]) -> io::Result<usize>;
    /// Writes some of `words` followed by `bytes`, and says how many bytes that was.
    fn write(&self, file: &Self::File, offset: u64, words: &[Word<Self>], bytes: &[u8]) -> io::Result<usize>;
    /// Hints that a range is final, so that the disk can start on it before the sync. It promises nothing.
    fn write_back(&self, _file: &Self::File, _range: Range<u64>) {}
    /// Hints that a range will be written, so that its blocks can be found now. It changes no byte and no length.
    fn allocate(&self, _file: &Self::File, _range: Range<u64>) {}
    /// Extends a file with zeros.
    fn set_len(&self, file: &Self::File, len: u64) -> io::Result<()>;
    /// Makes a file's contents durable.
    fn sync(&self, file: &Self::File) -> io::Result<()>;
    /// Renames a file, replacing any other of that name.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Removes a file.
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes the folder's names durable.
    fn sync_folder(&self) -> io::Result<()>;
}

/// An open file whose reads and writes go to the end, and whose errors name it.
pub struct File<D: Disk> {
    handle: D::File,
    path: PathBuf,
}

/// What [`File::salvage`] has read.
pub struct Salvaged {
    /// How many bytes the file has there.
    pub len: usize,
    /// From the first byte that cannot be read to the last, as places in the buffer.
    pub unreadable: Option<Range<usize>>,
}

impl<D: Disk> File<D> {
    pub fn open(disk: &D, name: &str, access: Access) -> Result<Self> {
        let path = disk.folder().join(name);
        match retry(|| disk.open(name, access)) {
            Ok(handle) => Ok(Self { handle, path }),
            Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                Err(Error::unusable(path, cause.to_string()))
            }
            Err(cause) => Err(Error::io("open", path, cause)),
        }
    }

    /// Fills `dst`, or as much of it as the file has.
    pub fn read(&mut self, disk: &D, offset: u64, dst: &mut [u8]) -> Result<usize> {
        let mut done = 0;
        while done < dst.len() {
            match retry(|| disk.read(&mut self.handle, offset + done as u64, &mut dst[done..])) {
                Ok(0) => break,
                Ok(read) => done += read,
                Err(cause) => return Err(Error::io("read", &self.path, cause)),
            }
        }
        Ok(done)
    }

    /// As [`Self::read`], but gives zeros for each block of `block` bytes that the device cannot read.
    /// A block counts as such only if it then fails twice more when it is read alone.
    pub fn salvage(&mut self, disk: &D, offset: u64, dst: &mut [u8], block: u64) -> Result<Salvaged> {
        match self.read(disk, offset, dst) {
            Err(error) if error.is_device_error() => {}
            read => return Ok(Salvaged { len: read?, unreadable: None }),
        }
        let mut salvaged = Salvaged { len: 0, unreadable: None };
        while salvaged.len < dst.len() {
            let (start, at) = (salvaged.len, offset + salvaged.len as u64);
            let end = dst.len().min(start + (block - at % block) as usize);
            let mut read_block = || self.read(disk, at, &mut dst[start..end]);
            match read_block().or_else(|_| read_block()) {
                Ok(0) => break,
                Ok(read) => salvaged.len += read,
                Err(error) if error.is_device_error() => {
                    dst[start..end].fill(0);
                    salvaged.unreadable.get_or_insert(start..end).end = end;
                    salvaged.len = end;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(salvaged)
    }

    /// Writes all of `words` and then all of `bytes`.
    pub fn write(&self, disk: &D, offset: u64, words: &[Word<D>], bytes: &[u8]) -> Result<()> {
        let split = words.len() * WORD;
        let mut done = 0;
        while done < split + bytes.len() {
            let (words, bytes) = (&words[done.min(split) / WORD..], &bytes[done.saturating_sub(split)..]);
            let at = offset + done as u64;
            // A write that stops inside a word is taken up at that word's start.
            let wrote =
                retry(|| disk.write(&self.handle, at, words, bytes)).map(|wrote| wrote - wrote % WORD);
            let wrote = match wrote {
                Ok(0) => return Err(Error::io("write", &self.path, io::ErrorKind::WriteZero.into())),
                Ok(wrote) => wrote,
                Err(cause) => return Err(Error::io("write", &self.path, cause)),
            };
            if wrote >= WRITE_BACK_LEN {
                disk.write_back(&self.handle, at..at + wrote as u64);
            }
            done += wrote;
        }
        Ok(())
    }

    pub fn allocate(&self, disk: &D, range: Range<u64>) {
        disk.allocate(&self.handle, range);
    }

    pub fn set_len(&self, disk: &D, len: u64) -> Result<()> {
        retry(|| disk.set_len(&self.handle, len)).map_err(|cause| Error::io("extend", &self.path, cause))
    }

    /// Renames the file. The caller syncs the folder.
    pub fn rename(&mut self, disk: &D, to: &str) -> Result<()> {
        rename(disk, &self.path.file_name().unwrap_or_default().to_string_lossy(), to)?;
        self.path.set_file_name(to);
        Ok(())
    }

    pub fn sync(&self, disk: &D) -> Result<()> {
        disk.sync(&self.handle).map_err(|cause| Error::io("sync", &self.path, cause))
    }
}

/// Every write of a segment starts and ends on a multiple of this many bytes, as direct I/O needs.
pub fn block(page: u64) -> u64 {
    (page / 2).min(IO_BLOCK as u64)
}

/// A buffer of zeros for going through a whole segment.
pub fn chunk(layout: &Layout) -> Aligned<u8> {
    Aligned::new(layout.segment.min(256 << 10) as usize)
}

fn retry<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

pub fn list(disk: &impl Disk) -> Result<Vec<String>> {
    disk.list().map_err(|cause| Error::io("list", disk.folder(), cause))
}

pub fn sync_folder(disk: &impl Disk) -> Result<()> {
    disk.sync_folder().map_err(|cause| Error::io("sync", disk.folder(), cause))
}

/// Renames a file, replacing any other of that name. The caller syncs the folder.
pub fn rename(disk: &impl Disk, from: &str, to: &str) -> Result<()> {
    disk.rename(from, to).map_err(|cause| Error::io("rename", disk.folder().join(from), cause))
}

/// Removes a file if it is there. The caller syncs the folder.
pub fn remove(disk: &impl Disk, name: &str) -> Result<()> {
    match disk.remove(name) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::io("remove", disk.folder().join(name), cause))
        }
        _ => Ok(()),
    }
}
