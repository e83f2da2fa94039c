//! What the scenarios have run of a tree, and what they have not.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Library;
use super::barriers::Barrier;
use super::places::Place;
use super::tree::CHECKED_FILES;

/// What has run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// The barriers that a backend has come to while others were running.
    pub barriers: BTreeSet<Barrier>,
    /// Indices into the library's blocks. The setup's count too.
    pub(super) blocks: BTreeSet<usize>,
}

/// What has not run, in the checked files.
#[derive(Debug, Default, Serialize)]
pub struct Unreached {
    /// Such as `xlog.c:3165`, for each use of `pg_read_barrier`, `pg_write_barrier` or `pg_memory_barrier`.
    pub barriers: Vec<String>,
    /// By file.
    pub functions: BTreeMap<&'static str, BTreeSet<&'static str>>,
    /// By file, the first line of each block that has not run in a function that has.
    pub lines: BTreeMap<&'static str, BTreeSet<u32>>,
}

fn is_checked(place: &Place) -> bool {
    CHECKED_FILES.iter().any(|path| path.rsplit('/').next() == Some(place.file))
}

impl Coverage {
    /// Adds what another search has run.
    pub fn add(&mut self, other: &Self) {
        self.barriers.extend(other.barriers.iter().cloned());
        self.blocks.extend(&other.blocks);
    }

    /// What `library` has beyond this.
    pub fn unreached(&self, library: &Library) -> Unreached {
        let places = &library.places;
        let mut unreached = Unreached::default();

        let has_run =
            |place: &Place| self.barriers.iter().any(|run| run.file == place.file && run.line == place.line);
        let fences: BTreeSet<Place> =
            places.fences.iter().map(|&id| places.get(id)).filter(is_checked).collect();
        unreached.barriers = fences.iter().filter(|place| !has_run(place)).map(Place::to_string).collect();

        let place_of = |block: usize| places.get(places.blocks[block].1);
        let run: BTreeSet<Place> = self.blocks.iter().map(|&block| place_of(block)).collect();
        let functions_run: BTreeSet<_> = run.iter().map(|place| (place.file, place.function)).collect();
        for place in (0..places.blocks.len()).map(place_of).filter(is_checked) {
            if !functions_run.contains(&(place.file, place.function)) {
                unreached.functions.entry(place.file).or_default().insert(place.function);
            } else if !run.contains(&place) {
                unreached.lines.entry(place.file).or_default().insert(place.line);
            }
        }
        unreached
    }
}
