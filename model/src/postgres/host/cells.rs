//! How shared memory divides into cells, and which of them a search must take steps at.
//!
//! C does not say which variables are shared without a lock, so this is learned by running. What is known
//! only grows, and a search that learns anything starts again. The last one has therefore seen every store
//! and every race within its bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use itertools::Itertools;

use crate::engine::weak::Scrutiny;

/// The largest cell.
pub const WORD: usize = 8;

/// What is known of a cell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// No backend stores to it, so the engine need not hear of it.
    Constant,
    /// Its accesses are plain and never race. They are checked for that, and are no steps.
    Guarded,
    /// It is an atomic, or has a race. Each access is a step, and a load may be stale.
    Racy,
    /// A word of the WAL buffers. It is like a racy cell, but a whole copy is one step.
    Page,
}

pub struct Cells {
    /// The offset of the first page.
    first_page: usize,
    /// The length of the cell that starts at each offset, or 0 inside a cell.
    lengths: Vec<u8>,
    classes: Vec<Class>,
    /// Whether the first load in `LWLockAttemptLock` has always gone straight into a compare-and-swap. A
    /// stale value then only costs a retry, so that load needs no step.
    pub seeds_are_harmless: bool,
    /// What has become of the words that each line has copied out of the pages, if anything has.
    pub scrutiny: BTreeMap<String, Scrutiny>,
    /// The cells of 8 bytes to which some line has stored plainly while they were racy, by their offsets.
    pub stored_in_parts: BTreeSet<usize>,
}

impl Cells {
    pub fn new(size: usize, pages: Range<usize>) -> Self {
        let lengths = (0..size).map(|offset| if offset % WORD == 0 { WORD as u8 } else { 0 }).collect();
        let mut classes = vec![Class::Constant; size];
        let first_page = pages.start;
        classes[pages].fill(Class::Page);
        Self {
            first_page,
            lengths,
            classes,
            seeds_are_harmless: true,
            scrutiny: BTreeMap::new(),
            stored_in_parts: BTreeSet::new(),
        }
    }

    /// Which word of the pages, from 0, lies at this offset.
    pub fn word_of_pages(&self, offset: usize) -> usize {
        (offset - self.first_page) / WORD
    }

    #[inline]
    pub fn class(&self, offset: usize) -> Class {
        self.classes[offset]
    }

    /// The cell that holds the byte at `offset`.
    #[inline]
    pub fn cell(&self, offset: usize) -> Range<usize> {
        let mut start = offset;
        while self.lengths[start] == 0 {
            start -= 1;
        }
        start..start + usize::from(self.lengths[start])
    }

    /// The cells that overlap `bytes`.
    pub fn within(&self, mut bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || self.take_first(&mut bytes))
    }

    /// The first of those, which is taken off `bytes`. This lets a loop over cells change them, and needs no list.
    #[inline]
    pub fn take_first(&self, bytes: &mut Range<usize>) -> Option<Range<usize>> {
        if bytes.start >= bytes.end {
            return None;
        }
        let cell = self.cell(bytes.start);
        bytes.start = cell.end;
        Some(cell)
    }

    /// The highest class among `bytes`.
    #[inline]
    pub fn highest(&self, bytes: Range<usize>) -> Class {
        if self.is_one_cell(&bytes) {
            return self.class(bytes.start);
        }
        self.classes[bytes].iter().copied().max().unwrap_or(Class::Constant)
    }

    /// Most accesses are to one whole cell, of which all bytes have one class.
    #[inline]
    fn is_one_cell(&self, bytes: &Range<usize>) -> bool {
        !bytes.is_empty() && usize::from(self.lengths[bytes.start]) == bytes.len()
    }

    /// Takes in that `bytes` are accessed together, and are at least of `class`. Says whether that is news.
    pub fn learn(&mut self, bytes: Range<usize>, class: Class) -> bool {
        if self.is_one_cell(&bytes) && self.class(bytes.start) >= class {
            return false;
        }
        let mut is_news = self.cut(bytes.start);
        is_news |= self.cut(bytes.end);
        for known in &mut self.classes[bytes] {
            if *known < class {
                *known = class;
                is_news = true;
            }
        }
        is_news
    }

    /// Starts a cell at `offset`, and says whether none did. A page's words stay whole.
    fn cut(&mut self, offset: usize) -> bool {
        if self.lengths.get(offset) != Some(&0) || self.classes[offset] == Class::Page {
            return false;
        }
        let cell = self.cell(offset);
        self.lengths[cell.start] = (offset - cell.start) as u8;
        self.lengths[offset] = (cell.end - offset) as u8;
        true
    }

    /// All that decides which choices an execution has.
    pub fn steps(&self) -> Steps {
        let racy = self.within(0..self.lengths.len()).filter(|cell| self.class(cell.start) == Class::Racy);
        let mut facts: BTreeSet<Fact> = racy.map(|cell| Fact::Racy(cell.start, cell.len())).collect();
        facts.extend(self.stored_in_parts.iter().map(|&offset| Fact::StoredInParts(offset)));
        facts.extend(self.scrutiny.iter().map(|(line, &scrutiny)| Fact::Copy(line.clone(), scrutiny)));
        if !self.seeds_are_harmless {
            facts.insert(Fact::Seeds);
        }
        Steps(facts)
    }

    /// Takes those in too. Cells beyond this shared memory are ignored.
    pub fn add_steps(&mut self, steps: &Steps) {
        for fact in &steps.0 {
            match *fact {
                Fact::Racy(start, length) if start + length > self.lengths.len() => {}
                Fact::Racy(start, length) => _ = self.learn(start..start + length, Class::Racy),
                Fact::StoredInParts(offset) => _ = self.stored_in_parts.insert(offset),
                Fact::Copy(ref line, scrutiny) => _ = self.scrutiny.insert(line.clone(), scrutiny),
                Fact::Seeds => self.seeds_are_harmless = false,
            }
        }
    }
}

/// One thing that a search has learned.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fact {
    /// A racy cell's offset and length.
    Racy(usize, usize),
    StoredInParts(usize),
    Copy(String, Scrutiny),
    Seeds,
}

/// What decides the choices of an execution. A schedule counts choices, so its replay needs all that its search
/// has learned. It reads like `424+1,752/2,xlog.c:1830=compared,seeds`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Steps(BTreeSet<Fact>);

impl Steps {
    /// Those that `earlier` lacks, if there are any.
    pub fn since(&self, earlier: &Self) -> Option<Self> {
        Some(Self(&self.0 - &earlier.0)).filter(|steps| !steps.0.is_empty())
    }
}

impl fmt::Display for Steps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = self.0.iter().map(|fact| match fact {
            Fact::Racy(start, length) => format!("{start}+{length}"),
            Fact::StoredInParts(offset) => format!("{offset}/2"),
            Fact::Copy(line, scrutiny) => format!("{line}={scrutiny}"),
            Fact::Seeds => "seeds".into(),
        });
        write!(f, "{}", facts.format(","))
    }
}

impl FromStr for Steps {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let fact = |part: &str| {
            if let Some((line, scrutiny)) = part.split_once('=') {
                Some(Fact::Copy(line.into(), scrutiny.parse().ok()?))
            } else if let Some((start, length)) = part.split_once('+') {
                Some(Fact::Racy(start.parse::<u32>().ok()? as usize, length.parse::<u8>().ok()?.into()))
            } else if let Some(offset) = part.strip_suffix("/2") {
                Some(Fact::StoredInParts(offset.parse().ok()?))
            } else {
                (part == "seeds").then_some(Fact::Seeds)
            }
        };
        let facts: Option<_> = text.split(',').map(fact).collect();
        facts.map(Self).ok_or("--learned reads like 424+1,752+8, as printed under a counterexample")
    }
}

#[cfg(test)]
mod tests {
    use super::{Cells, Class, Scrutiny, Steps};

    #[test]
    fn neighbours_in_one_word_become_cells_of_their_own() {
        let mut cells = Cells::new(32, 16..32);
        assert!(cells.learn(4..8, Class::Racy));
        assert!(!cells.learn(4..8, Class::Guarded));
        assert!(!cells.learn(18..20, Class::Guarded));
        assert_eq!(cells.within(2..18).collect::<Vec<_>>(), [0..4, 4..8, 8..16, 16..24]);
        assert!(cells.highest(0..4) == Class::Constant && cells.highest(0..8) == Class::Racy);
    }

    #[test]
    fn steps_that_a_search_has_learned_reach_its_replay() {
        let (mut search, mut replay) = (Cells::new(32, 16..32), Cells::new(32, 16..32));
        search.learn(0..8, Class::Racy);
        replay.learn(0..8, Class::Racy);
        assert_eq!(search.steps().since(&replay.steps()), None);
        search.learn(9..10, Class::Racy);
        search.seeds_are_harmless = false;
        search.stored_in_parts.insert(0);
        search.scrutiny.insert("xlog.c:7".into(), Scrutiny::Compared);
        let late = search.steps().since(&replay.steps()).unwrap().to_string();
        assert_eq!(late, "9+1,0/2,xlog.c:7=compared,seeds");
        replay.add_steps(&late.parse::<Steps>().unwrap());
        assert_eq!(replay.steps(), search.steps());
    }
}
