//! One simulated file: its bytes in the cache, and its bytes on the platter.

use std::collections::BTreeMap;

use super::label;
use crate::engine::Engine;
use crate::engine::observer::reach;
use crate::engine::weak::{Choice, Weak};

/// Half of the smallest page, so that pages, records and even a long header can tear.
pub const SECTOR: usize = 32;

#[derive(Default, Hash)]
pub struct Inode {
    /// What a read gets.
    pub cache: Vec<u8>,
    /// What survives a power failure.
    platter: Vec<u8>,
    /// For each dirty sector, the versions that differ from the platter's, oldest first.
    unsynced: BTreeMap<usize, Vec<[u8; SECTOR]>>,
    /// Which sectors take room. The others are holes.
    allocated: Vec<bool>,
    /// A sector that cannot be read until it is written.
    pub bad_sector: Option<usize>,
    /// Its latest name, for traces.
    pub name: String,
}

/// A sector of `bytes`, with zeros beyond their end.
fn sector(bytes: &[u8], index: usize) -> [u8; SECTOR] {
    std::array::from_fn(|offset| bytes.get(index * SECTOR + offset).copied().unwrap_or(0))
}

impl Inode {
    /// How many sectors take room.
    pub fn room_taken(&self) -> usize {
        self.allocated.iter().filter(|&&is_allocated| is_allocated).count()
    }

    /// How many holes a write of `len` bytes at `offset` would fill.
    pub fn room_needed(&self, offset: usize, len: usize) -> usize {
        let sectors = offset / SECTOR..(offset + len).div_ceil(SECTOR);
        sectors.filter(|&index| self.allocated.get(index) != Some(&true)).count()
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        self.cache.resize(self.cache.len().max(end.next_multiple_of(SECTOR)), 0);
        self.cache[offset..end].copy_from_slice(bytes);
        self.allocated.resize(self.cache.len() / SECTOR, false);
        for index in offset / SECTOR..end.div_ceil(SECTOR) {
            self.allocated[index] = true;
            self.bad_sector.take_if(|bad| *bad == index);
            let version = sector(&self.cache, index);
            let versions = self.unsynced.entry(index).or_default();
            if version != sector(&self.platter, index) && !versions.contains(&version) {
                versions.push(version);
            }
        }
    }

    /// What is cut off counts as overwritten with zeros, in case the file grows again.
    pub fn set_len(&mut self, len: usize) {
        if len < self.cache.len() {
            self.write(len, &vec![0; self.cache.len() - len]);
        }
        self.cache.resize(len, 0);
        self.allocated.truncate(len.div_ceil(SECTOR));
    }

    pub fn sync(&mut self) {
        self.platter.resize(self.cache.len(), 0);
        for index in std::mem::take(&mut self.unsynced).into_keys() {
            if let Some(place) = self.platter.get_mut(index * SECTOR..(index + 1) * SECTOR) {
                place.copy_from_slice(&sector(&self.cache, index));
            }
        }
    }

    /// The cache takes the unsynced sectors for clean, and either keeps them or drops them.
    pub fn fail_sync(&mut self) {
        self.tear();
        if self.cache != self.platter && Weak::choose(Choice::Other, 2) == 1 {
            self.cache = self.platter.clone();
        }
    }

    pub fn lose_power(&mut self) {
        self.tear();
        self.cache = self.platter.clone();
    }

    /// Lets the engine choose what reaches the platter. The rest never will.
    fn tear(&mut self) {
        if self.platter.len() != self.cache.len() && Weak::choose(Choice::Other, 2) == 0 {
            self.platter.resize(self.cache.len(), 0);
        }
        for (index, versions) in std::mem::take(&mut self.unsynced) {
            let bytes = index * SECTOR..(index + 1) * SECTOR;
            if bytes.end > self.platter.len() {
                continue;
            }
            // Age 0 is the newest version, and the highest age is what the platter had.
            let age = Weak::choose(Choice::Other, versions.len() + 1);
            if let Some(version) = versions.iter().rev().nth(age) {
                self.platter[bytes.clone()].copy_from_slice(version);
            }
            if age > 0 {
                reach("a sector is lost");
                Weak::note("disk", || format!("lost: a write to {}, bytes {bytes:?}", label(&self.name)));
            }
        }
    }
}
