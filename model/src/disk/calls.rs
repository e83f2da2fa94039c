//! The calls that the log makes on the simulated disk, and the faults that each can meet.

use std::io;
use std::path::Path;

use walbuf::checking::{Access, Disk};

use super::inode::Inode;
use super::names::Change;
use super::{EIO, ENOSPC, Health, SECTOR, SimDisk, label};
use crate::engine::Engine;
use crate::engine::weak::{Choice, Weak, WeakAtomic};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    None,
    Crash,
    Io,
    Full,
    Short,
}

/// What a call does, which decides the faults that it can meet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CallKind {
    /// It changes nothing, and cannot be short.
    Looks,
    /// It reads more than a byte.
    Reads,
    /// It changes something, and cannot be short.
    Changes,
    /// It writes bytes.
    Writes,
}

impl SimDisk {
    /// Takes a step, and lets the engine choose how the call goes. `Ok(true)` makes it short.
    fn call(&self, function: &'static str, effect: CallKind) -> io::Result<bool> {
        Weak::pause();
        if self.health() == Health::Dead {
            return Err(self.state().fail(Health::Dead, EIO));
        }
        let faults = self.look(|state| state.faults);
        let is_possible = |fault: &Fault| match fault {
            Fault::None => true,
            Fault::Crash => faults.crashes > 0 && matches!(effect, CallKind::Changes | CallKind::Writes),
            Fault::Io => faults.errors > 0,
            Fault::Full => faults.errors > 0 && effect == CallKind::Writes,
            Fault::Short => faults.shorts > 0 && matches!(effect, CallKind::Reads | CallKind::Writes),
        };
        let all = [Fault::None, Fault::Crash, Fault::Io, Fault::Full, Fault::Short];
        let mut possible = all.into_iter().filter(is_possible);
        let chosen = Weak::choose(Choice::Fault, possible.clone().count());
        let (health, code) = match possible.nth(chosen).unwrap_or(Fault::None) {
            Fault::None => return Ok(false),
            Fault::Short => {
                self.state().faults.shorts -= 1;
                return Ok(true);
            }
            Fault::Crash => {
                self.state().faults.crashes -= 1;
                Weak::note("crash", || format!("the process dies before its {function}"));
                Weak::settle();
                (Health::Dead, EIO)
            }
            Fault::Io => {
                self.state().faults.errors -= 1;
                Weak::note(function, || "fails with EIO".into());
                (Health::Failed, EIO)
            }
            Fault::Full => {
                self.state().faults.errors -= 1;
                Weak::note(function, || "fails with ENOSPC".into());
                (Health::Failed, ENOSPC)
            }
        };
        Err(self.state().fail(health, code))
    }

    /// A call that writes or syncs a file.
    fn call_on(&self, file: usize, function: &'static str, effect: CallKind) -> io::Result<bool> {
        self.call(function, effect).inspect_err(|error| {
            let state = &mut *self.state();
            if error.raw_os_error() == Some(EIO) && !state.inodes[file].name.contains("control") {
                state.lost_write = true;
            }
        })
    }

    fn change_name(&self, function: &'static str, from: &str, to: Option<&str>) -> io::Result<()> {
        self.call(function, CallKind::Changes)?;
        let state = &mut *self.state();
        let inode = *state.names.cache.get(from).ok_or(io::ErrorKind::NotFound)?;
        state.retired.insert(from.into(), state.inodes[inode].cache.clone());
        state.change(function, Change { inode, from: Some(from.into()), to: to.map(String::from) });
        Ok(())
    }
}

impl Disk for SimDisk {
    type Sys = Weak;
    type File = usize;

    fn folder(&self) -> &Path {
        Path::new("pg_wal")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.call("readdir", CallKind::Looks)?;
        Ok(self.look(|state| state.names.cache.keys().cloned().collect()))
    }

    fn open(&self, name: &str, access: Access) -> io::Result<usize> {
        self.call("open", if access == Access::Create { CallKind::Changes } else { CallKind::Looks })?;
        if access == Access::Create {
            let state = &mut *self.state();
            state.inodes.push(Inode::new(SECTOR));
            state.change("open", Change { inode: state.inodes.len() - 1, from: None, to: Some(name.into()) });
        }
        let file = self.look(|state| state.names.cache.get(name).copied()).ok_or(io::ErrorKind::NotFound)?;
        if access == Access::Read && Weak::is_concurrent() {
            Weak::note("open", || format!("{}, for reading", label(name)));
            Weak::note_open(file, || label(name));
        }
        Ok(file)
    }

    fn read(&self, file: &mut usize, offset: u64, dst: &mut [u8]) -> io::Result<usize> {
        let short = self.call("pread", if dst.len() > 1 { CallKind::Reads } else { CallKind::Looks })?;
        let most = if short { dst.len() / 2 } else { dst.len() };
        let sectors = offset as usize / SECTOR..(offset as usize + most).div_ceil(SECTOR);
        if self.look(|state| state.inodes[*file].bad_sector).is_some_and(|bad| sectors.contains(&bad)) {
            Weak::note("pread", || "meets a bad sector".into());
            return Err(io::Error::from_raw_os_error(EIO));
        }
        let bytes = self.look(|state| {
            let rest = state.inodes[*file].cache.get(offset as usize..).unwrap_or_default();
            rest[..rest.len().min(most)].to_vec()
        });
        let len = bytes.len();
        dst[..len].copy_from_slice(&bytes);
        if Weak::is_concurrent() {
            Weak::note("pread", || {
                let name = self.look(|state| label(&state.inodes[*file].name));
                format!("{name}, bytes {offset}..{}", offset as usize + len)
            });
            Weak::note_read_from(*file);
        }
        Ok(len)
    }

    fn write(&self, file: &usize, offset: u64, words: &[WeakAtomic], bytes: &[u8]) -> io::Result<usize> {
        let whole = words.len() * 8 + bytes.len();
        let short =
            self.call_on(*file, "pwrite", if whole > 16 { CallKind::Writes } else { CallKind::Changes })?;
        // A short write stops inside a word, and inside a sector.
        let len = if short { whole / 2 + 3 } else { whole };
        let words = words.iter().flat_map(|word| Weak::read_for_file(word).to_ne_bytes());
        let all: Vec<u8> = words.chain(bytes.iter().copied()).take(len).collect();
        let state = &mut *self.state();
        let needed = || state.room_taken() + state.inodes[*file].room_needed(offset as usize, len);
        if state.room.is_some_and(|room| needed() > room) {
            Weak::note("pwrite", || "finds the disk full".into());
            return Err(state.fail(Health::Full, ENOSPC));
        }
        let inode = &mut state.inodes[*file];
        inode.set_len(inode.cache.len().max((offset as usize + len).next_multiple_of(SECTOR)));
        inode.write(offset as usize, &all);
        Weak::note("pwrite", || format!("{}, bytes {offset}..{}", label(&inode.name), offset as usize + len));
        Ok(len)
    }

    fn set_len(&self, file: &usize, len: u64) -> io::Result<()> {
        self.call_on(*file, "ftruncate", CallKind::Changes)?;
        self.state().inodes[*file].set_len(len as usize);
        Ok(())
    }

    fn sync(&self, file: &usize) -> io::Result<()> {
        let result = self.call_on(*file, "fdatasync", CallKind::Changes);
        let state = &mut *self.state();
        let inode = &mut state.inodes[*file];
        if result.is_ok() {
            inode.sync();
            Weak::note("fdatasync", || label(&inode.name));
        } else if state.health != Health::Dead {
            inode.fail_sync();
        }
        result?;
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change_name("rename", from, Some(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change_name("unlink", name, None)
    }

    fn sync_folder(&self) -> io::Result<()> {
        let result = self.call("fsync", CallKind::Changes);
        let state = &mut *self.state();
        if result.is_ok() {
            state.names.sync();
            Weak::note("fsync", || "the folder".into());
        } else if state.health != Health::Dead {
            state.lost_write = true;
            state.names.tear();
        }
        result?;
        Ok(())
    }
}
