//! A folder that is held open, so that it stays the same folder whatever becomes of its path.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{self, AtFlags, Dir, FileType, Mode, OFlags, Stat};

use crate::format::{CONTROL_FILE, SegmentName};

const OWNER_READ_WRITE: Mode = Mode::RUSR.union(Mode::WUSR);
const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// Every name is taken relative to it.
pub struct Directory {
    pub(crate) handle: File,
}

/// The names in a folder.
#[derive(Default, PartialEq, Eq)]
pub struct Entries {
    pub files: Vec<String>,
    pub folders: Vec<String>,
}

/// Whom a new file is for.
pub struct Ownership {
    /// A file or folder of the same user and group.
    model: Stat,
    mode: Mode,
}

impl Directory {
    pub fn open(path: &Path) -> io::Result<Self> {
        let opened = fs::open(path, FOLDER, Mode::empty());
        // One file can be read in a folder that may be searched and not listed.
        #[cfg(target_os = "linux")]
        let opened = match opened {
            Err(rustix::io::Errno::ACCESS) => fs::open(path, FOLDER | OFlags::PATH, Mode::empty()),
            opened => opened,
        };
        Ok(Self { handle: opened?.into() })
    }

    /// The same folder, through a descriptor that shares neither its lock nor its position.
    pub fn open_again(&self) -> io::Result<File> {
        Ok(fs::openat(&self.handle, ".", FOLDER, Mode::empty())?.into())
    }

    /// Lists the folder itself with ".", or else a subfolder.
    pub fn list(&self, folder: &str) -> io::Result<Entries> {
        let mut entries = Entries::default();
        for entry in Dir::new(fs::openat(&self.handle, folder, FOLDER, Mode::empty())?)? {
            let entry = entry?;
            let Ok(name) = entry.file_name().to_str() else { continue };
            let kind = match entry.file_type() {
                FileType::Symlink | FileType::Unknown => self.kind(&format!("{folder}/{name}")),
                kind => kind,
            };
            if kind != FileType::Directory {
                entries.files.push(name.into());
            } else if name != "." && name != ".." {
                entries.folders.push(name.into());
            }
        }
        Ok(entries)
    }

    /// The subfolders that can be listed, two levels deep, but for those in which a server keeps its notes.
    pub fn subfolders(&self) -> Vec<(String, Entries)> {
        let mut found = Vec::new();
        let mut waiting = self.list(".").unwrap_or_default().folders;
        waiting.retain(|folder| folder != "archive_status" && folder != "summaries");
        while let Some(folder) = waiting.pop() {
            let Ok(entries) = self.list(&folder) else { continue };
            if !folder.contains('/') {
                waiting.extend(entries.folders.iter().map(|inner| format!("{folder}/{inner}")));
            }
            found.push((folder, entries));
        }
        found
    }

    pub fn stat(&self, name: &str) -> io::Result<Stat> {
        Ok(fs::statat(&self.handle, name, AtFlags::empty())?)
    }

    fn kind(&self, name: &str) -> FileType {
        self.stat(name).map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode))
    }

    /// Opens a file that exists. WAL is read by position, and merely opening a pipe can wait for ever.
    pub fn open_file(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let what = match self.kind(name) {
            FileType::Fifo => "a pipe",
            FileType::Socket => "a socket",
            FileType::CharacterDevice => "a device",
            _ => return Ok(fs::openat(&self.handle, name, flags | OFlags::CLOEXEC, Mode::empty())?.into()),
        };
        let problem = format!("this is {what}, and walbuf reads WAL only from files; save it to one");
        Err(io::Error::new(io::ErrorKind::InvalidData, problem))
    }

    /// Makes a new file. Whatever had the name is removed and not opened, so
    /// no link can lead root to another file.
    pub fn create_file(
        &self,
        name: &str,
        flags: OFlags,
        ownership: Ownership,
        group_readable: bool,
    ) -> io::Result<File> {
        let Ownership { model, mut mode } = ownership;
        match self.remove(name) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let flags = flags | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = File::from(fs::openat(&self.handle, name, flags, OWNER_READ_WRITE)?);
        // Only root can give a file away, and others can only choose among their own groups.
        let given = fchown(&file, Some(model.st_uid), Some(model.st_gid));
        if given.is_err() && fchown(&file, None, Some(model.st_gid)).is_err() {
            // These rights were meant for another group.
            mode -= Mode::RWXG;
        }
        if group_readable {
            mode |= Mode::RGRP;
        }
        match file.set_permissions(Permissions::from_mode(mode.bits() as _)) {
            // Some file systems have one mode for all their files.
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => Err(error),
            _ => Ok(file),
        }
    }

    /// For the folder's owner alone.
    pub fn private(&self) -> io::Result<Ownership> {
        Ok(Ownership { model: fs::fstat(&self.handle)?, mode: OWNER_READ_WRITE })
    }

    /// That of the log's control file, or else of its newest segment. A new log is private.
    pub fn ownership_of_log(&self) -> io::Result<Ownership> {
        let model = match self.stat(CONTROL_FILE) {
            Ok(control) => control,
            Err(_) => match self.list(".")?.files.iter().filter(|name| is_segment(name)).max() {
                Some(newest) => self.stat(newest)?,
                None => return self.private(),
            },
        };
        let shared = Mode::from_raw_mode(model.st_mode) & (Mode::RGRP | Mode::WGRP | Mode::ROTH | Mode::WOTH);
        Ok(Ownership { model, mode: OWNER_READ_WRITE | shared })
    }

    /// Opens the folder, its segments and its control file to the group. A recycled segment keeps its
    /// mode for good, so setting that of new files alone would not do.
    pub fn let_group_read(&self) -> io::Result<()> {
        self.allow(".", Mode::RGRP | Mode::XGRP)?;
        for name in self.list(".")?.files {
            if name == CONTROL_FILE || is_segment(&name) {
                self.allow(&name, Mode::RGRP)?;
            }
        }
        Ok(())
    }

    fn allow(&self, name: &str, rights: Mode) -> io::Result<()> {
        let mode = Mode::from_raw_mode(self.stat(name)?.st_mode);
        if !mode.contains(rights) {
            fs::chmodat(&self.handle, name, mode | rights, AtFlags::empty())?;
        }
        Ok(())
    }

    pub fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        Ok(fs::renameat(&self.handle, from, &self.handle, to)?)
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(&self.handle, name, AtFlags::empty())?)
    }
}

fn is_segment(name: &str) -> bool {
    matches!(SegmentName::parse(name), Some((_, "")))
}
