//! The operating system's disk.

use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock, Weak};

use rustix::fs::OFlags;

use super::{Access, Directory, Disk, Process};
use crate::aligned::{Aligned, IO_BLOCK};
use crate::error::lacks_descriptors;
use crate::format::{CONTROL_DRAFT, CONTROL_FILE};
use crate::sys::Std;
use crate::{Error, Result};

/// The most that one direct read takes through a bounce buffer.
const BOUNCE_LEN: usize = 256 << 10;

/// The most ring words in one write through the page cache, so that the device can start on each part of a
/// long write while the next is copied.
const BUFFERED_WORDS: usize = (1 << 20) / size_of::<AtomicU64>();

/// A folder of the real file system.
pub struct OsDisk {
    /// The path by which the folder was found. It serves for messages alone.
    folder: PathBuf,
    pub(crate) directory: Arc<Directory>,
    direct: bool,
    /// Whether the group may read the files that are created.
    group_readable: bool,
    /// The process that may change the folder.
    process: Process,
    /// What gives back descriptors when they run out.
    idle_files: OnceLock<Weak<dyn IdleFiles>>,
}

/// Files that are open only to save opening them again.
///
/// The public readers hold these through their disk, and would lose any auto trait that is not named here.
pub trait IdleFiles: Send + Sync + RefUnwindSafe {
    fn close_all(&self);
}

pub struct OsFile {
    file: fs::File,
    /// Whether it bypasses the page cache.
    direct: bool,
    /// For direct reads that are not aligned.
    bounce: Option<Aligned<u8>>,
}

impl OsDisk {
    /// Holds the folder open. With `direct`, reads and writes of segments bypass the page cache.
    pub fn hold(folder: PathBuf, direct: bool) -> Result<Self> {
        Ok(Self {
            directory: Arc::new(Directory::open(&folder).map_err(|cause| Error::io("open", &folder, cause))?),
            folder,
            direct,
            group_readable: false,
            process: Process::current(),
            idle_files: OnceLock::new(),
        })
    }

    /// Lets the group read new files, whatever the log's mode.
    pub(crate) fn group_readable(self, group_readable: bool) -> Self {
        Self { group_readable, ..self }
    }

    /// Whether reads and writes bypass the page cache.
    pub(crate) fn is_direct(&self) -> bool {
        self.direct
    }

    /// Fails in a forked child, whose copy of a log knows nothing of what the parent has done since.
    pub(crate) fn refuse_child(&self) -> io::Result<()> {
        if self.process.is_current() {
            return Ok(());
        }
        Err(io::Error::other("a forked child cannot change the log that its parent opened"))
    }

    /// Has `files` closed whenever a call lacks a descriptor. Otherwise the writer could wait for ever for
    /// one that its own log holds.
    pub(crate) fn reclaim_from(&self, files: Weak<dyn IdleFiles>) {
        self.idle_files.get_or_init(|| files);
    }

    /// Makes a call that needs a descriptor. If none is free, it closes the idle files and tries once more.
    fn with_descriptor<T>(&self, mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        let result = call();
        if result.as_ref().is_err_and(lacks_descriptors)
            && let Some(files) = self.idle_files.get().and_then(Weak::upgrade)
        {
            files.close_all();
            return call();
        }
        result
    }

    /// Linux answers EINVAL to direct I/O that is not aligned as the device needs.
    fn explain(&self, error: io::Error) -> io::Error {
        if !self.direct || error.raw_os_error() != Some(libc::EINVAL) {
            return error;
        }
        let problem =
            format!("this device needs direct I/O in larger blocks than {IO_BLOCK} bytes; turn it off");
        io::Error::new(io::ErrorKind::Unsupported, problem)
    }
}

impl Disk for OsDisk {
    type Sys = Std;
    type File = OsFile;

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.with_descriptor(|| self.directory.list("."))?.files)
    }

    fn list_subfolders(&self) -> Vec<String> {
        let mut files = Vec::new();
        for (folder, entries) in self.directory.subfolders() {
            files.extend(entries.files.iter().map(|file| format!("{folder}/{file}")));
        }
        files
    }

    fn is_inherited(&self) -> bool {
        !self.process.is_current()
    }

    fn open(&self, name: &str, access: Access) -> io::Result<OsFile> {
        if access != Access::Read {
            self.refuse_child()?;
        }
        // Each commit updates the control file, and must not wait for the device to do so.
        let direct = self.direct && name != CONTROL_FILE && name != CONTROL_DRAFT;
        let flags = if direct { direct_flag()? } else { OFlags::empty() };
        let opened = self.with_descriptor(|| match access {
            Access::Read => self.directory.open_file(name, flags | OFlags::RDONLY),
            Access::Write => self.directory.open_file(name, flags | OFlags::RDWR),
            Access::Create => {
                let ownership = self.directory.ownership_of_log()?;
                self.directory.create_file(name, flags | OFlags::RDWR, ownership, self.group_readable)
            }
        });
        match opened {
            Ok(file) => Ok(OsFile { file, direct, bounce: None }),
            Err(error) if direct && error.raw_os_error() == Some(libc::EINVAL) => Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "this file system refuses direct I/O; turn it off",
            )),
            Err(error) => Err(error),
        }
    }

    fn read(&self, file: &mut OsFile, offset: u64, dst: &mut [u8]) -> io::Result<usize> {
        let skip = (offset % IO_BLOCK as u64) as usize;
        let is_aligned =
            skip == 0 && dst.as_ptr().addr().is_multiple_of(IO_BLOCK) && dst.len().is_multiple_of(IO_BLOCK);
        if !file.direct || is_aligned {
            return file.file.read_at(dst, offset).map_err(|error| self.explain(error));
        }
        let bounce = file.bounce.get_or_insert_with(|| Aligned::new(BOUNCE_LEN + IO_BLOCK));
        let blocks = (skip + dst.len().min(BOUNCE_LEN)).next_multiple_of(IO_BLOCK);
        let read = file
            .file
            .read_at(&mut bounce[..blocks], offset - skip as u64)
            .map_err(|error| self.explain(error))?;
        let len = read.saturating_sub(skip).min(dst.len());
        dst[..len].copy_from_slice(&bounce[skip..][..len]);
        Ok(len)
    }

    #[allow(unsafe_code)]
    fn write(&self, file: &OsFile, offset: u64, words: &[AtomicU64], bytes: &[u8]) -> io::Result<usize> {
        self.refuse_child()?;
        if !self.direct && words.len() > BUFFERED_WORDS {
            return self.write(file, offset, &words[..BUFFERED_WORDS], &[]);
        }
        let both = [
            libc::iovec { iov_base: words.as_ptr().cast_mut().cast(), iov_len: size_of_val(words) },
            libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() },
        ];
        // Direct I/O refuses an empty part, whose address is not aligned.
        let parts = if words.is_empty() {
            &both[1..]
        } else if bytes.is_empty() {
            &both[..1]
        } else {
            &both[..]
        };
        let offset = offset.try_into().map_err(io::Error::other)?;
        // SAFETY: the descriptor is open, and both slices outlive the call, which only reads them.
        // The atomic words are never viewed as a `&[u8]`, so soundness does not rest on the ring's
        // protocol: if they did change meanwhile, the file would merely get mixed bytes.
        let wrote = unsafe {
            libc::pwritev(file.file.as_raw_fd(), parts.as_ptr(), parts.len() as libc::c_int, offset)
        };
        usize::try_from(wrote).map_err(|_| self.explain(io::Error::last_os_error()))
    }

    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    fn write_back(&self, file: &OsFile, range: std::ops::Range<u64>) {
        if !self.direct {
            let (offset, len) = (range.start as i64, (range.end - range.start) as i64);
            // SAFETY: the descriptor is open, and no memory is passed. As the call does not wait, it
            // leaves any write error for the sync to report.
            unsafe { libc::sync_file_range(file.file.as_raw_fd(), offset, len, libc::SYNC_FILE_RANGE_WRITE) };
        }
    }

    #[cfg(target_os = "linux")]
    fn allocate(&self, file: &OsFile, range: std::ops::Range<u64>) {
        // If this fails, the write finds the blocks, or reports why it cannot.
        let keep_size = rustix::fs::FallocateFlags::KEEP_SIZE;
        let _ = rustix::fs::fallocate(&file.file, keep_size, range.start, range.end - range.start);
    }

    fn set_len(&self, file: &OsFile, len: u64) -> io::Result<()> {
        self.refuse_child()?;
        file.file.set_len(len)
    }

    fn sync(&self, file: &OsFile) -> io::Result<()> {
        // The child would take from its parent the report of a failed write.
        self.refuse_child()?;
        file.file.sync_data()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.refuse_child()?;
        self.directory.rename(from, to)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.refuse_child()?;
        self.directory.remove(name)
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.refuse_child()?;
        self.directory.handle.sync_all()
    }
}

#[cfg(target_os = "linux")]
pub fn direct_flag() -> io::Result<OFlags> {
    Ok(OFlags::DIRECT)
}

#[cfg(not(target_os = "linux"))]
pub fn direct_flag() -> io::Result<OFlags> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "direct I/O needs Linux; turn it off"))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_that_refuses_direct_io_is_named_as_the_cause() {
        let error =
            OsDisk::hold("/proc/self".into(), true).unwrap().open("status", Access::Read).err().unwrap();
        assert_eq!(error.to_string(), "this file system refuses direct I/O; turn it off");
    }

    #[test]
    fn a_long_buffered_write_goes_out_in_parts_and_arrives_whole() {
        let dir = tempfile::tempdir().unwrap();
        let disk = OsDisk::hold(dir.path().into(), false).unwrap();
        let numbers = 0..2 * BUFFERED_WORDS as u64 + 1;
        let words: Vec<AtomicU64> = numbers.clone().map(AtomicU64::new).collect();
        let first_call = disk.write(&disk.open("file", Access::Create).unwrap(), 0, &words, b"the tail");
        assert_eq!(first_call.unwrap(), 1 << 20);

        let file = crate::disk::File::open(&disk, "file", Access::Create).unwrap();
        file.write(&disk, 0, &words, b"the tail").unwrap();
        let expected: Vec<u8> = numbers.flat_map(u64::to_ne_bytes).chain(*b"the tail").collect();
        assert!(fs::read(dir.path().join("file")).unwrap() == expected);
    }

    #[test]
    fn an_alignment_that_the_device_refuses_is_named_as_the_cause() {
        let refusal = || io::Error::from_raw_os_error(libc::EINVAL);
        let error = OsDisk::hold(".".into(), true).unwrap().explain(refusal());
        assert_eq!(error.kind(), io::ErrorKind::Unsupported);
        assert!(error.to_string().contains("larger blocks than 4096 bytes"));
        assert_eq!(OsDisk::hold(".".into(), false).unwrap().explain(refusal()).kind(), refusal().kind());
    }
}
