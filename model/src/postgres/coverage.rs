//! What the scenarios have run of a tree, and what they have not.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::barriers::Barrier;
use super::host::places::Place;
use super::{Library, subsystems};

/// What has run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// The barriers that a backend has come to while others were running.
    pub barriers: BTreeSet<Barrier>,
    /// By the name of their file, the lines of which some code has run. Those of start-up count too.
    pub lines: BTreeMap<String, BTreeSet<u32>>,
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
    subsystems::checked_files().any(|path| path.rsplit('/').next() == Some(place.file))
}

impl Coverage {
    /// Adds what another search has run.
    pub fn add(&mut self, other: &Self) {
        self.barriers.extend(other.barriers.iter().cloned());
        for (file, lines) in &other.lines {
            self.lines.entry(file.clone()).or_default().extend(lines);
        }
    }

    fn has_run(&self, place: &Place) -> bool {
        self.lines.get(place.file).is_some_and(|lines| lines.contains(&place.line))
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

        let starts = || places.blocks.iter().map(|block| block.lines[0]).filter(is_checked);
        let functions_run: BTreeSet<_> =
            starts().filter(|place| self.has_run(place)).map(|place| (place.file, place.function)).collect();
        for place in starts() {
            if !functions_run.contains(&(place.file, place.function)) {
                unreached.functions.entry(place.file).or_default().insert(place.function);
            } else if !self.has_run(&place) {
                unreached.lines.entry(place.file).or_default().insert(place.line);
            }
        }
        unreached
    }
}
