//! The plain variables that backends use with nothing to order them, and what that can do to a value.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::interface::SEGMENT;
use super::names::Names;
use super::places::{Place, PlaceId, Places};
use crate::checker::PlainAccess;

/// No scenario's log gets this long.
const LONGEST_LOG: u64 = 16 * SEGMENT;

/// What the executions so far have shown. A cell is known by its first offset.
#[derive(Default)]
pub struct Races {
    /// Every cell with each line that uses it plainly.
    accesses: FxHashSet<(usize, PlaceId)>,
    /// The cells at which such an access has raced, and their lengths.
    racing: BTreeMap<usize, usize>,
}

impl Races {
    pub fn add_access(&mut self, cell: usize, place: PlaceId) {
        self.accesses.insert((cell, place));
    }

    pub fn add_race(&mut self, cell: &Range<usize>) {
        self.racing.insert(cell.start, cell.len());
    }

    pub fn has_race(&self, cell: usize) -> bool {
        self.racing.contains_key(&cell)
    }

    /// The lines of each racing variable. One that each backend has counts once.
    pub fn by_name(&self, names: &Names, places: &Places) -> BTreeMap<String, BTreeSet<PlainAccess>> {
        let mut races = BTreeMap::<String, BTreeSet<PlainAccess>>::new();
        for &(cell, id) in self.accesses.iter().filter(|&&(_, id)| id != 0) {
            let Some(length) = self.racing.get(&cell) else { continue };
            let name = names.var(cell..cell + length).to_string();
            let name = name.split(" of backend ").next().unwrap_or_default();
            let Place { file, line, function } = places.get(id);
            races.entry(name.into()).or_default().insert(PlainAccess {
                file: file.into(),
                line,
                function: function.into(),
            });
        }
        races
    }
}

/// The masks of the low part, for each way in which a 32-bit platform could divide these two values.
///
/// A real position has another high half after each 4 GB, which is always at a segment's end. Ours are tiny,
/// so the end of every segment stands for such a place.
pub fn low_parts(first: u64, second: u64) -> Vec<u64> {
    let is_position = |value: u64| (SEGMENT..LONGEST_LOG).contains(&value);
    if is_position(first) && is_position(second) { vec![SEGMENT - 1] } else { vec![u64::from(u32::MAX)] }
}
