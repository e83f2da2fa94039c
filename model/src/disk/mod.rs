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
//! - A scenario can also limit the disk's room. Then every write that needs one sector too many fails
//!   with ENOSPC, until files are removed or shortened.
//! - A failed sync of a file may lose its unsynced sectors for good. The cache takes them for clean,
//!   and either keeps them or falls back to the platter.
//! - A failed sync of the folder may lose its unsynced changes for good, while the cache keeps them.
//! - Synced data never decays, unless a scenario damages it on purpose. It can also make a sector
//!   unreadable, so that every read of it fails with EIO until it is written.
//!
//! Each call is one step. It orders no memory, so it cannot hide a missing barrier.

mod calls;
mod inode;
mod names;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io;
use std::sync::Arc;

pub(crate) use inode::Inode;
pub use inode::SECTOR;
pub(crate) use names::{Change, SimNames};
use walbuf::checking::CONTROL_FILE;

use crate::engine::weak::Weak;
use crate::engine::{Engine, Shared, SharedGuard};

const EIO: i32 = 5;
const ENOSPC: i32 = 28;

/// How many faults of each kind the engine may still choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Faults {
    /// Crashes before a call.
    pub crashes: u8,
    /// Calls that fail.
    pub errors: u8,
    /// Reads and writes that are short.
    pub shorts: u8,
}

/// How a process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Crash {
    /// The cache is lost.
    Power,
    /// The cache survives.
    Process,
}

/// What has gone wrong since the last restart, from least to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Health {
    /// Nothing.
    #[default]
    Sound,
    /// A write has met the limit on the disk's room.
    Full,
    /// The engine has made a call fail.
    Failed,
    /// The process is dead: its calls fail and change nothing.
    Dead,
}

#[derive(Default, Hash)]
struct State {
    inodes: Vec<Inode>,
    names: SimNames,
    /// What each file held when it last lost its name.
    retired: BTreeMap<String, Vec<u8>>,
    faults: Faults,
    health: Health,
    /// A write or a sync has failed with EIO since the last restart.
    lost_write: bool,
    /// A write has failed with ENOSPC since the last restart.
    was_full: bool,
    /// How many calls have failed, for whatever reason but a missing file.
    failed_calls: u32,
    /// The most sectors that the files can take.
    room: Option<usize>,
}

/// A handle on one simulated folder. Its own methods are no calls: they take no step and cannot fail.
#[derive(Clone, Default)]
pub struct SimDisk(Arc<Shared<State>>);

impl Hash for SimDisk {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.state().hash(hasher);
    }
}

impl SimDisk {
    fn state(&self) -> SharedGuard<'_, State> {
        self.0.lock()
    }

    fn look<T: Hash>(&self, fact: impl Fn(&State) -> T) -> T {
        self.0.look(fact)
    }

    /// Sets the faults that may still happen, and returns those that were left.
    pub fn allow(&self, faults: Faults) -> Faults {
        std::mem::replace(&mut self.state().faults, faults)
    }

    /// The worst that has happened since the last restart.
    pub fn health(&self) -> Health {
        self.look(|state| state.health)
    }

    /// Whether a call has failed, or the process has died, since the last restart.
    pub fn has_failed(&self) -> bool {
        self.health() != Health::Sound
    }

    /// Whether a segment's write or sync, or the folder's sync, has failed with EIO since the last restart.
    pub fn has_lost_write(&self) -> bool {
        self.state().lost_write
    }

    /// Whether a write has failed with ENOSPC since the last restart.
    pub fn was_full(&self) -> bool {
        self.state().was_full
    }

    /// How many calls have failed so far.
    pub fn failed_calls(&self) -> u32 {
        self.look(|state| state.failed_calls)
    }

    /// Leaves the disk with so many free sectors, or with no limit.
    pub fn set_free_room(&self, sectors: Option<usize>) {
        let mut state = self.state();
        state.room = sectors.map(|free| state.room_taken() + free);
    }

    /// Forgets the calls that have failed, so that they excuse nothing more.
    pub fn forget_failures(&self) {
        let mut state = self.state();
        state.health = Health::Sound;
        state.lost_write = false;
        state.was_full = false;
    }

    /// Every file as the cache has it.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let state = self.state();
        let file = |(name, &inode): (&String, &usize)| (name.clone(), state.inodes[inode].cache.clone());
        state.names.cache.iter().map(file).collect()
    }

    /// The length of the longest file.
    pub fn longest_file(&self) -> usize {
        let state = self.state();
        state.names.cache.values().map(|&inode| state.inodes[inode].cache.len()).max().unwrap_or(0)
    }

    /// A file as the cache has it.
    pub fn peek(&self, name: &str) -> Option<Vec<u8>> {
        self.look(|state| state.names.cache.get(name).map(|&inode| state.inodes[inode].cache.clone()))
    }

    /// A file as the cache has it, or else as it was when it was renamed or removed.
    pub fn peek_even_retired(&self, name: &str) -> Option<Vec<u8>> {
        self.peek(name).or_else(|| self.look(|state| state.retired.get(name).cloned()))
    }

    /// Damages a synced file: it holds `bytes` from now on, or is gone with `None`.
    pub fn damage(&self, name: &str, bytes: Option<&[u8]>) {
        let state = &mut *self.state();
        let inode = state.names.cache[name];
        if let Some(bytes) = bytes {
            let taken = state.room_taken();
            state.inodes[inode].write(0, bytes);
            state.inodes[inode].set_len(bytes.len());
            state.inodes[inode].sync();
            // Decay leaves as much room free as there was.
            state.room = state.room.map(|room| room + state.room_taken() - taken);
        } else {
            state.names.change(Change { inode, from: Some(name.into()), to: None });
            state.names.sync();
        }
    }

    /// Turns a file into a hole from byte `offset` on, as if a write had found no more room there.
    pub fn leave_hole(&self, name: &str, offset: usize) {
        let state = &mut *self.state();
        let inode = &mut state.inodes[state.names.cache[name]];
        let len = inode.cache.len();
        inode.set_len(offset);
        inode.set_len(len);
    }

    /// Makes the sector that holds byte `offset` of a file unreadable.
    pub fn spoil_sector(&self, name: &str, offset: usize) {
        let state = &mut *self.state();
        let inode = &mut state.inodes[state.names.cache[name]];
        // Its bytes are gone, for those who compare files too.
        inode.write(offset / SECTOR * SECTOR, &[0; SECTOR]);
        inode.sync();
        inode.bad_sector = Some(offset / SECTOR);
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
}

impl State {
    /// Notes a failed call, and returns its error.
    fn fail(&mut self, health: Health, code: i32) -> io::Error {
        self.health = self.health.max(health);
        self.was_full |= code == ENOSPC;
        self.failed_calls += 1;
        io::Error::from_raw_os_error(code)
    }

    fn room_taken(&self) -> usize {
        self.names.cache.values().map(|&inode| self.inodes[inode].room_taken()).sum()
    }

    fn change(&mut self, function: &'static str, change: Change) {
        Weak::note(function, || change.describe());
        if let Some(name) = &change.to {
            self.inodes[change.inode].name.clone_from(name);
        }
        self.names.change(change);
    }
}

/// A file's name, short enough for a trace.
pub(crate) fn label(name: &str) -> String {
    match timeline_and_segment(name) {
        Some((1, segment)) => format!("segment {segment}"),
        Some((timeline, segment)) => format!("segment {segment} of timeline {timeline}"),
        None if name == CONTROL_FILE => "the control file".into(),
        None if name.starts_with("walbuf") => "a new file".into(),
        None => name.escape_debug().to_string(),
    }
}

/// What the name of a segment's file says. No simulated log is long enough to need its middle part.
pub(crate) fn timeline_and_segment(name: &str) -> Option<(u32, u64)> {
    let number = |digits: Option<&str>| u32::from_str_radix(digits?, 16).ok();
    Some((number(name.get(..8))?, number(name.get(16..))?.into()))
}
