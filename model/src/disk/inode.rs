//! One simulated file: its bytes in the cache, and its bytes on the platter.

use std::collections::BTreeMap;
use std::ops::Range;

use super::label;
use crate::engine::Engine;
use crate::engine::observer::reach;
use crate::engine::weak::{Choice, Weak};

/// Half of the smallest page, so that pages, records and even a long header can tear.
pub const SECTOR: usize = 32;

#[derive(Clone, Hash)]
pub struct Inode {
    /// The bytes of a sector.
    sector: usize,
    /// What a read gets.
    pub cache: Vec<u8>,
    /// What survives a power failure.
    platter: Vec<u8>,
    /// For each dirty sector, the versions that differ from the platter's, oldest first.
    unsynced: BTreeMap<usize, Vec<Vec<u8>>>,
    /// Which sectors take room. The others are holes.
    allocated: Vec<bool>,
    /// A sector that cannot be read until it is written.
    pub bad_sector: Option<usize>,
    /// Its latest name, for traces.
    pub name: String,
}

/// The part of `range` that `bytes` have.
fn within(bytes: &[u8], range: Range<usize>) -> Range<usize> {
    range.start.min(bytes.len())..range.end.min(bytes.len())
}

impl Inode {
    /// An empty file, whose sectors have so many bytes.
    pub fn new(sector: usize) -> Self {
        Self {
            sector,
            cache: Vec::new(),
            platter: Vec::new(),
            unsynced: BTreeMap::new(),
            allocated: Vec::new(),
            bad_sector: None,
            name: String::new(),
        }
    }

    /// The offsets of a sector.
    fn span(&self, index: usize) -> Range<usize> {
        index * self.sector..(index + 1) * self.sector
    }

    /// A sector of `bytes`, with zeros beyond their end.
    fn sector_of(&self, bytes: &[u8], index: usize) -> Vec<u8> {
        let mut sector = bytes[within(bytes, self.span(index))].to_vec();
        sector.resize(self.sector, 0);
        sector
    }

    /// Puts a version of a sector on the platter, as far as the file reaches there.
    fn persist(&mut self, index: usize, version: &[u8]) {
        let place = within(&self.platter, self.span(index));
        self.platter[place.clone()].copy_from_slice(&version[..place.len()]);
    }

    /// How many sectors take room.
    pub fn room_taken(&self) -> usize {
        self.allocated.iter().filter(|&&is_allocated| is_allocated).count()
    }

    /// How many holes a write of `len` bytes at `offset` would fill.
    pub fn room_needed(&self, offset: usize, len: usize) -> usize {
        let sectors = offset / self.sector..(offset + len).div_ceil(self.sector);
        sectors.filter(|&index| self.allocated.get(index) != Some(&true)).count()
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        self.cache.resize(self.cache.len().max(end), 0);
        self.cache[offset..end].copy_from_slice(bytes);
        self.allocated.resize(self.cache.len().div_ceil(self.sector), false);
        for index in offset / self.sector..end.div_ceil(self.sector) {
            self.allocated[index] = true;
            self.bad_sector.take_if(|bad| *bad == index);
            let version = self.sector_of(&self.cache, index);
            if version != self.sector_of(&self.platter, index) {
                let versions = self.unsynced.entry(index).or_default();
                if !versions.contains(&version) {
                    versions.push(version);
                }
            }
        }
    }

    /// What is cut off counts as overwritten with zeros, in case the file grows again.
    pub fn set_len(&mut self, len: usize) {
        if len < self.cache.len() {
            self.write(len, &vec![0; self.cache.len() - len]);
        }
        self.cache.resize(len, 0);
        self.allocated.truncate(len.div_ceil(self.sector));
    }

    pub fn sync(&mut self) {
        self.platter.resize(self.cache.len(), 0);
        for index in std::mem::take(&mut self.unsynced).into_keys() {
            self.persist(index, &self.sector_of(&self.cache, index));
        }
    }

    /// What survives a power failure, if that loses all that is not synced.
    pub fn synced(&self) -> &[u8] {
        &self.platter
    }

    /// Each version of a sector that a power failure could leave in place of that, with its offset.
    pub fn unsynced(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.unsynced.iter().flat_map(move |(&index, versions)| {
            versions.iter().map(move |version| (index * self.sector, version.as_slice()))
        })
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
            let bytes = self.span(index);
            if bytes.start >= self.platter.len() {
                continue;
            }
            // Age 0 is the newest version, and the highest age is what the platter had.
            let age = Weak::choose(Choice::Other, versions.len() + 1);
            if let Some(version) = versions.iter().rev().nth(age) {
                self.persist(index, version);
            }
            if age > 0 {
                reach("a sector is lost");
                Weak::note("disk", || format!("lost: a write to {}, bytes {bytes:?}", label(&self.name)));
            }
        }
    }
}
