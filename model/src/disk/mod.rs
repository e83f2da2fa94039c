//! A simulated disk, with a cache and a platter that are kept apart.
//!
//! The fault model:
//! - A sector is written whole or not at all. Until its file is synced, the platter may hold any
//!   version that it has had since the last sync, whatever other sectors hold. The same goes for a
//!   file's length.
//! - Until the folder is synced, any subset of its changes may be on the platter. A rename is atomic.
//! - The process can die before any call that changes something. The cache then survives, and power
//!   may fail later. Or power fails at once, and only the platter is left.
//! - A read or a write can be short. Any call can fail with EIO, and a write with ENOSPC.
//! - A failed sync of a file may lose its unsynced sectors for good. The cache takes them for clean,
//!   and either keeps them or falls back to the platter.
//! - A failed sync of the folder may lose its unsynced changes for good, while the cache keeps them.
//! - Synced data never decays, unless a scenario damages it on purpose.
//!
//! Each call is one step. It orders no memory, so it cannot hide a missing barrier.

mod inode;
mod names;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use inode::Inode;
pub use inode::SECTOR;
use names::{Change, Names};
use walbuf::checking::{Access, CONTROL_FILE, Disk};

use crate::engine::Engine;
use crate::engine::weak::{Choice, Weak, WeakAtomic};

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
    Io,
    Full,
    Short,
}

/// What a call does, which decides the faults that it can meet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// It changes nothing, and cannot be short.
    Looks,
    /// It reads more than a byte.
    Reads,
    /// It changes something, and cannot be short.
    Changes,
    /// It writes bytes.
    Writes,
}

/// How a process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    /// The cache is lost.
    Power,
    /// The cache survives.
    Process,
}

/// What has gone wrong since the last restart, from least to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    /// Nothing.
    #[default]
    Sound,
    /// A write has found the disk full.
    Full,
    /// A call has failed with EIO.
    Failed,
    /// The process is dead: its calls fail and change nothing.
    Dead,
}

#[derive(Default)]
struct State {
    inodes: Vec<Inode>,
    names: Names,
    /// What each file held when it last lost its name.
    retired: BTreeMap<String, Vec<u8>>,
    faults: Faults,
    health: Health,
    /// A write or a sync has failed with EIO since the last restart.
    lost_write: bool,
}

/// A handle on one simulated folder. Its own methods are no calls: they take no step and cannot fail.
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

    /// The worst that has happened since the last restart.
    pub fn health(&self) -> Health {
        self.state().health
    }

    /// Whether a call has failed, or the process has died, since the last restart.
    pub fn has_failed(&self) -> bool {
        self.health() != Health::Sound
    }

    /// Whether a segment's write or sync, or the folder's sync, has failed with EIO since the last restart.
    pub fn has_lost_write(&self) -> bool {
        self.state().lost_write
    }

    /// Forgets the calls that have failed, so that they excuse nothing more.
    pub fn forget_failures(&self) {
        let mut state = self.state();
        state.health = Health::Sound;
        state.lost_write = false;
    }

    /// Every file as the cache has it.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let state = self.state();
        let file = |(name, &inode): (&String, &usize)| (name.clone(), state.inodes[inode].cache.clone());
        state.names.cache.iter().map(file).collect()
    }

    /// A file as the cache has it.
    pub fn peek(&self, name: &str) -> Option<Vec<u8>> {
        let state = self.state();
        state.names.cache.get(name).map(|&inode| state.inodes[inode].cache.clone())
    }

    /// A file as the cache has it, or else as it was when it was renamed or removed.
    pub fn peek_even_retired(&self, name: &str) -> Option<Vec<u8>> {
        self.peek(name).or_else(|| self.state().retired.get(name).cloned())
    }

    /// Damages a synced file: it holds `bytes` from now on, or is gone with `None`.
    pub fn damage(&self, name: &str, bytes: Option<&[u8]>) {
        let state = &mut *self.state();
        let inode = state.names.cache[name];
        if let Some(bytes) = bytes {
            state.inodes[inode].write(0, bytes);
            state.inodes[inode].set_len(bytes.len());
            state.inodes[inode].sync();
        } else {
            state.names.change(Change { inode, from: Some(name.into()), to: None });
            state.names.sync();
        }
    }

    /// Ends the process, if it is not dead yet, and readies the disk for the next.
    pub fn restart(&self, crash: Crash) {
        self.forget_failures();
        if crash == Crash::Process {
            return Weak::note("crash", || "the process is gone; the cache survives".into());
        }
        Weak::note("crash", || "power fails".into());
        let state = &mut *self.state();
        state.names.lose_power();
        for (name, &inode) in &state.names.cache {
            state.inodes[inode].name.clone_from(name);
            state.inodes[inode].lose_power();
        }
    }

    /// Takes a step, and lets the engine choose how the call goes. `Ok(true)` makes it short.
    fn call(&self, function: &'static str, effect: Effect) -> io::Result<bool> {
        Weak::pause();
        let state = &mut *self.state();
        if state.health == Health::Dead {
            return Err(io::Error::from_raw_os_error(EIO));
        }
        let faults = &mut state.faults;
        let is_possible = |fault: &Fault| match fault {
            Fault::None => true,
            Fault::Crash => faults.crashes > 0 && matches!(effect, Effect::Changes | Effect::Writes),
            Fault::Io => faults.errors > 0,
            Fault::Full => faults.errors > 0 && effect == Effect::Writes,
            Fault::Short => faults.shorts > 0 && matches!(effect, Effect::Reads | Effect::Writes),
        };
        let all = [Fault::None, Fault::Crash, Fault::Io, Fault::Full, Fault::Short];
        let mut possible = all.into_iter().filter(is_possible);
        let chosen = Weak::choose(Choice::Fault, possible.clone().count());
        let (health, code) = match possible.nth(chosen).unwrap_or(Fault::None) {
            Fault::None => return Ok(false),
            Fault::Short => {
                faults.shorts -= 1;
                return Ok(true);
            }
            Fault::Crash => {
                faults.crashes -= 1;
                Weak::note("crash", || format!("the process dies before its {function}"));
                Weak::settle();
                (Health::Dead, EIO)
            }
            Fault::Io => {
                faults.errors -= 1;
                Weak::note(function, || "fails with EIO".into());
                (Health::Failed, EIO)
            }
            Fault::Full => {
                faults.errors -= 1;
                Weak::note(function, || "fails with ENOSPC".into());
                (Health::Full, ENOSPC)
            }
        };
        state.health = state.health.max(health);
        Err(io::Error::from_raw_os_error(code))
    }

    /// A call that writes or syncs a file.
    fn call_on(&self, file: usize, function: &'static str, effect: Effect) -> io::Result<bool> {
        self.call(function, effect).inspect_err(|error| {
            let state = &mut *self.state();
            if error.raw_os_error() == Some(EIO) && !state.inodes[file].name.contains("control") {
                state.lost_write = true;
            }
        })
    }

    fn change_name(&self, function: &'static str, from: &str, to: Option<&str>) -> io::Result<()> {
        self.call(function, Effect::Changes)?;
        let state = &mut *self.state();
        let inode = *state.names.cache.get(from).ok_or(io::ErrorKind::NotFound)?;
        state.retired.insert(from.into(), state.inodes[inode].cache.clone());
        state.change(function, Change { inode, from: Some(from.into()), to: to.map(String::from) });
        Ok(())
    }
}

impl State {
    fn change(&mut self, function: &'static str, change: Change) {
        Weak::note(function, || change.describe());
        if let Some(name) = &change.to {
            self.inodes[change.inode].name.clone_from(name);
        }
        self.names.change(change);
    }
}

/// A file's name, short enough for a trace.
fn label(name: &str) -> String {
    match name.get(16..).and_then(|low| u32::from_str_radix(low, 16).ok()) {
        Some(number) => format!("segment {number}"),
        None if name == CONTROL_FILE => "the control file".into(),
        None => "a new file".into(),
    }
}

impl Disk for SimDisk {
    type Sys = Weak;
    type File = usize;

    fn folder(&self) -> &Path {
        Path::new("pg_wal")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.call("readdir", Effect::Looks)?;
        Ok(self.state().names.cache.keys().cloned().collect())
    }

    fn open(&self, name: &str, access: Access) -> io::Result<usize> {
        self.call("open", if access == Access::Create { Effect::Changes } else { Effect::Looks })?;
        let state = &mut *self.state();
        if access == Access::Create {
            state.inodes.push(Inode::default());
            state.change("open", Change { inode: state.inodes.len() - 1, from: None, to: Some(name.into()) });
        }
        Ok(*state.names.cache.get(name).ok_or(io::ErrorKind::NotFound)?)
    }

    fn read(&self, file: &mut usize, offset: u64, dst: &mut [u8]) -> io::Result<usize> {
        let short = self.call("pread", if dst.len() > 1 { Effect::Reads } else { Effect::Looks })?;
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
        let short =
            self.call_on(*file, "pwrite", if whole > 16 { Effect::Writes } else { Effect::Changes })?;
        // A short write stops inside a word, and inside a sector.
        let len = if short { whole / 2 + 3 } else { whole };
        let words = words.iter().flat_map(|word| Weak::read_for_file(word).to_ne_bytes());
        let all: Vec<u8> = words.chain(bytes.iter().copied()).take(len).collect();
        let inode = &mut self.state().inodes[*file];
        inode.write(offset as usize, &all);
        Weak::note("pwrite", || format!("{}, bytes {offset}..{}", label(&inode.name), offset as usize + len));
        Ok(len)
    }

    fn set_len(&self, file: &usize, len: u64) -> io::Result<()> {
        self.call_on(*file, "ftruncate", Effect::Changes)?;
        self.state().inodes[*file].set_len(len as usize);
        Ok(())
    }

    fn sync(&self, file: &usize) -> io::Result<()> {
        let result = self.call_on(*file, "fdatasync", Effect::Changes);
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
        let result = self.call("fsync", Effect::Changes);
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
