//! A simulated disk, with a cache and a platter that are kept apart.
//!
//! The fault model:
//! - A sector is written whole or not at all. Until its file is synced, the platter may hold any
//!   version that it has had since the last sync, whatever other sectors hold. The same goes for a
//!   file's length.
//! - Until the folder is synced, any subset of its changes may be on the platter. A rename is atomic.
//! - The process can die before any call that changes something. The cache then survives, and power
//!   may fail later. Or power fails at once, and only the platter is left.
//! - A read or a write can be short. Any call can fail with EIO or ENOSPC.
//! - A failed sync of a file may lose its unsynced sectors for good. The cache takes them for clean,
//!   and either keeps them or falls back to the platter. A failed sync of the folder loses nothing.
//! - Synced data never decays.
//!
//! Each call is one step. It orders no memory, so it cannot hide a missing barrier.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use walbuf::checking::{Access, Disk};

use crate::engine::Engine;
use crate::engine::observer::reach;
use crate::engine::weak::{Choice, Weak, WeakAtomic};

/// Half of the smallest page, so that pages, records and even a long header can tear.
pub const SECTOR: usize = 32;
const EIO: i32 = 5;
const ENOSPC: i32 = 28;

/// How many faults of each kind the engine may still choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// Crashes before a call.
    pub crashes: u8,
    /// Calls that fail.
    pub errors: u8,
    /// Reads and writes that are short.
    pub shorts: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fault {
    None,
    Crash,
    Error(i32),
    Short,
}

/// How a process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    /// The cache is lost.
    Power,
    /// The cache survives.
    Process,
}

#[derive(Default)]
struct Inode {
    cache: Vec<u8>,
    platter: Vec<u8>,
    /// For each dirty sector, the versions that differ from the platter's, oldest first.
    unsynced: BTreeMap<usize, Vec<[u8; SECTOR]>>,
    /// Its latest name, for traces.
    name: String,
}

/// A change to the folder: an inode loses a name, gets one, or both.
struct Rename {
    inode: usize,
    from: Option<String>,
    to: Option<String>,
}

#[derive(Default)]
struct State {
    inodes: Vec<Inode>,
    names: BTreeMap<String, usize>,
    durable_names: BTreeMap<String, usize>,
    unsynced_names: Vec<Rename>,
    faults: Faults,
    /// The process is dead: its calls fail and change nothing.
    dead: bool,
    /// A call has failed since the last restart.
    failed: bool,
}

/// A handle on one simulated folder.
#[derive(Clone, Default)]
pub struct SimDisk(Arc<Mutex<State>>);

impl SimDisk {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Sets the faults that may still happen, and returns those that were left.
    pub fn allow(&self, faults: Faults) -> Faults {
        std::mem::replace(&mut self.state().faults, faults)
    }

    /// Whether a call has failed, or the process has died, since the last restart.
    pub fn has_failed(&self) -> bool {
        self.state().failed
    }

    /// A file as the cache has it. This is no call: it takes no step and cannot fail.
    pub fn peek(&self, name: &str) -> Option<Vec<u8>> {
        let state = self.state();
        state.names.get(name).map(|&inode| state.inodes[inode].cache.clone())
    }

    /// Ends the process, if it is not dead yet, and readies the disk for the next.
    pub fn restart(&self, crash: Crash) {
        let state = &mut *self.state();
        (state.dead, state.failed) = (false, false);
        if crash == Crash::Process {
            return Weak::note("crash", || "the process is gone; the cache survives".into());
        }
        Weak::note("crash", || "power fails".into());
        for change in std::mem::take(&mut state.unsynced_names) {
            if Weak::choose(Choice::Other, 2) == 0 {
                change.apply(&mut state.durable_names);
            } else {
                Weak::note("crash", || format!("lost: {}", change.describe()));
            }
        }
        state.names = state.durable_names.clone();
        for (name, &inode) in &state.names {
            let inode = &mut state.inodes[inode];
            inode.name.clone_from(name);
            inode.tear();
            inode.cache = inode.platter.clone();
        }
    }

    /// Takes a step, and lets the engine choose how the call goes. `Ok(true)` makes it short.
    fn call(&self, function: &'static str, changes: bool, may_be_short: bool) -> io::Result<bool> {
        Weak::pause();
        let state = &mut *self.state();
        let Faults { crashes, errors, shorts } = &mut state.faults;
        let options = [
            (Fault::None, true),
            (Fault::Crash, *crashes > 0 && changes),
            (Fault::Error(EIO), *errors > 0),
            (Fault::Error(ENOSPC), *errors > 0 && changes && may_be_short),
            (Fault::Short, *shorts > 0 && may_be_short),
        ];
        let mut options = options.into_iter().filter(|option| option.1).map(|option| option.0);
        if state.dead {
            return Err(io::Error::from_raw_os_error(EIO));
        }
        let code = match options.nth(Weak::choose(Choice::Fault, options.clone().count())) {
            Some(Fault::Short) => {
                *shorts -= 1;
                return Ok(true);
            }
            Some(Fault::Crash) => {
                *crashes -= 1;
                state.dead = true;
                Weak::note("crash", || format!("the process dies before its {function}"));
                Weak::settle();
                EIO
            }
            Some(Fault::Error(code)) => {
                *errors -= 1;
                Weak::note(function, || format!("fails with {}", if code == EIO { "EIO" } else { "ENOSPC" }));
                code
            }
            Some(Fault::None) | None => return Ok(false),
        };
        state.failed = true;
        Err(io::Error::from_raw_os_error(code))
    }

    fn change_name(&self, function: &'static str, from: &str, to: Option<&str>) -> io::Result<()> {
        self.call(function, true, false)?;
        let state = &mut *self.state();
        let inode = *state.names.get(from).ok_or(io::ErrorKind::NotFound)?;
        state.rename(function, Rename { inode, from: Some(from.into()), to: to.map(String::from) });
        Ok(())
    }
}

impl State {
    fn rename(&mut self, function: &'static str, change: Rename) {
        Weak::note(function, || change.describe());
        if let Some(name) = &change.to {
            self.inodes[change.inode].name.clone_from(name);
        }
        change.apply(&mut self.names);
        self.unsynced_names.push(change);
    }
}

impl Rename {
    fn apply(&self, names: &mut BTreeMap<String, usize>) {
        names.retain(|name, inode| (Some(name), *inode) != (self.from.as_ref(), self.inode));
        names.extend(self.to.clone().map(|name| (name, self.inode)));
    }

    fn describe(&self) -> String {
        match [&self.from, &self.to].map(|name| name.as_deref().map(label)) {
            [Some(from), Some(to)] => format!("rename {from} to {to}"),
            [Some(from), None] => format!("remove {from}"),
            [None, to] => format!("create {}", to.unwrap_or_default()),
        }
    }
}

/// A file's name, short enough for a trace.
fn label(name: &str) -> String {
    let number = name.get(16..).and_then(|low| u32::from_str_radix(low, 16).ok());
    number.map_or_else(|| "a new file".into(), |number| format!("segment {number}"))
}

fn sector(bytes: &[u8], index: usize) -> [u8; SECTOR] {
    std::array::from_fn(|offset| bytes.get(index * SECTOR + offset).copied().unwrap_or(0))
}

impl Inode {
    fn write(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        self.cache.resize(self.cache.len().max(end.next_multiple_of(SECTOR)), 0);
        self.cache[offset..end].copy_from_slice(bytes);
        for index in offset / SECTOR..end.div_ceil(SECTOR) {
            let (version, versions) = (sector(&self.cache, index), self.unsynced.entry(index).or_default());
            if version != sector(&self.platter, index) && !versions.contains(&version) {
                versions.push(version);
            }
        }
    }

    fn sync(&mut self) {
        self.platter.resize(self.cache.len(), 0);
        for index in std::mem::take(&mut self.unsynced).into_keys() {
            self.platter[index * SECTOR..][..SECTOR].copy_from_slice(&sector(&self.cache, index));
        }
    }

    /// Lets the engine choose what reaches the platter. The rest never will.
    fn tear(&mut self) {
        if self.platter.len() != self.cache.len() && Weak::choose(Choice::Other, 2) == 0 {
            self.platter.resize(self.cache.len(), 0);
        }
        let sectors = self.platter.len() / SECTOR;
        for (index, versions) in
            std::mem::take(&mut self.unsynced).into_iter().filter(|dirty| dirty.0 < sectors)
        {
            let age = Weak::choose(Choice::Other, versions.len() + 1);
            if let Some(version) = versions.iter().rev().nth(age) {
                self.platter[index * SECTOR..][..SECTOR].copy_from_slice(version);
            }
            if age > 0 {
                reach("a sector is lost");
                Weak::note("disk", || {
                    format!(
                        "lost: a write to {}, bytes {}..{}",
                        label(&self.name),
                        index * SECTOR,
                        (index + 1) * SECTOR
                    )
                });
            }
        }
    }
}

impl Disk for SimDisk {
    type Sys = Weak;
    type File = usize;

    fn folder(&self) -> &Path {
        Path::new("pg_wal")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.call("readdir", false, false)?;
        Ok(self.state().names.keys().cloned().collect())
    }

    fn open(&self, name: &str, access: Access) -> io::Result<usize> {
        self.call("open", access == Access::Create, false)?;
        let state = &mut *self.state();
        if access == Access::Create {
            state.inodes.push(Inode::default());
            state.rename("open", Rename { inode: state.inodes.len() - 1, from: None, to: Some(name.into()) });
        }
        Ok(*state.names.get(name).ok_or(io::ErrorKind::NotFound)?)
    }

    fn read(&self, file: &mut usize, offset: u64, dst: &mut [u8]) -> io::Result<usize> {
        let short = self.call("pread", false, dst.len() > 1)?;
        let inode = &self.state().inodes[*file];
        let rest = inode.cache.get(offset as usize..).unwrap_or_default();
        let len = rest.len().min(if short { dst.len() / 2 } else { dst.len() });
        dst[..len].copy_from_slice(&rest[..len]);
        if Weak::is_concurrent() {
            Weak::note("pread", || {
                format!("{}, bytes {offset}..{}", label(&inode.name), offset as usize + len)
            });
        }
        Ok(len)
    }

    fn write(&self, file: &usize, offset: u64, words: &[WeakAtomic], bytes: &[u8]) -> io::Result<usize> {
        let whole = words.len() * 8 + bytes.len();
        // A short write stops inside a word, and inside a sector.
        let len = if self.call("pwrite", true, whole > 16)? { whole / 2 + 3 } else { whole };
        let words = words.iter().flat_map(|word| Weak::read_for_file(word).to_ne_bytes());
        let all: Vec<u8> = words.chain(bytes.iter().copied()).take(len).collect();
        let inode = &mut self.state().inodes[*file];
        inode.write(offset as usize, &all);
        Weak::note("pwrite", || format!("{}, bytes {offset}..{}", label(&inode.name), offset as usize + len));
        Ok(len)
    }

    fn set_len(&self, file: &usize, len: u64) -> io::Result<()> {
        self.call("ftruncate", true, false)?;
        self.state().inodes[*file].cache.resize(len as usize, 0);
        Ok(())
    }

    fn sync(&self, file: &usize) -> io::Result<()> {
        let result = self.call("fdatasync", true, false);
        let state = &mut *self.state();
        let inode = &mut state.inodes[*file];
        if result.is_ok() {
            inode.sync();
            Weak::note("fdatasync", || label(&inode.name));
        } else if !state.dead {
            inode.tear();
            if inode.cache != inode.platter && Weak::choose(Choice::Other, 2) == 1 {
                inode.cache = inode.platter.clone();
            }
        }
        result.map(drop)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change_name("rename", from, Some(to))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change_name("unlink", name, None)
    }

    fn sync_folder(&self) -> io::Result<()> {
        self.call("fsync", true, false)?;
        let state = &mut *self.state();
        state.durable_names = state.names.clone();
        state.unsynced_names.clear();
        Weak::note("fsync", || "the folder".into());
        Ok(())
    }
}
