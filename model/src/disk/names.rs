//! The simulated folder's names: those in the cache, and those on the platter.

use std::collections::BTreeMap;

use super::label;
use crate::engine::Engine;
use crate::engine::observer::reach;
use crate::engine::weak::{Choice, Weak};

#[derive(Clone, Default, Hash)]
pub struct SimNames {
    /// The inode of each name, as calls see it.
    pub cache: BTreeMap<String, usize>,
    /// The same, as it survives a power failure.
    platter: BTreeMap<String, usize>,
    /// The changes since the last sync, oldest first.
    unsynced: Vec<Change>,
}

/// A change to the folder: an inode loses a name, gets one, or both.
#[derive(Clone, Hash)]
pub struct Change {
    pub inode: usize,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl SimNames {
    pub fn change(&mut self, change: Change) {
        change.apply(&mut self.cache);
        self.unsynced.push(change);
    }

    pub fn sync(&mut self) {
        for change in std::mem::take(&mut self.unsynced) {
            change.apply(&mut self.platter);
        }
    }

    /// Puts one name on the platter as the cache has it, even if a failed sync has lost it.
    pub fn make_durable(&mut self, name: &str) {
        self.platter.extend(self.cache.get(name).map(|&inode| (name.to_owned(), inode)));
        self.sync();
    }

    /// Each inode that a power failure could leave under a name. `None` stands for no file.
    pub fn after_power_failure(&self, name: &str) -> Vec<Option<usize>> {
        let mut inodes = vec![self.platter.get(name).copied()];
        for change in &self.unsynced {
            if change.to.as_deref() == Some(name) {
                inodes.push(Some(change.inode));
            } else if change.from.as_deref() == Some(name) {
                inodes.push(None);
            }
        }
        inodes
    }

    /// Lets the engine choose which changes reach the platter. The rest never will.
    pub fn tear(&mut self) {
        for change in std::mem::take(&mut self.unsynced) {
            if Weak::choose(Choice::Other, 2) == 0 {
                change.apply(&mut self.platter);
            } else {
                reach("a name is lost");
                Weak::note("disk", || format!("lost: {}", change.describe()));
            }
        }
    }

    pub fn lose_power(&mut self) {
        self.tear();
        self.cache = self.platter.clone();
    }
}

impl Change {
    /// An old name goes whatever inode it has here, as an earlier change to it may have been lost.
    fn apply(&self, names: &mut BTreeMap<String, usize>) {
        if let Some(from) = &self.from {
            names.remove(from);
        }
        if let Some(to) = &self.to {
            names.insert(to.clone(), self.inode);
        }
    }

    pub fn describe(&self) -> String {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => format!("rename {} to {}", label(from), label(to)),
            (Some(from), None) => format!("remove {}", label(from)),
            (None, to) => format!("create {}", label(to.as_deref().unwrap_or_default())),
        }
    }
}
