//! Shared memory, as the tree's code and as the engine see it.
//!
//! The engine holds the values. The real bytes only carry one to a load or from a store, and are compared
//! with what was last put there, so that a store which no hook has announced is noticed.

use std::ops::Range;

use rustc_hash::FxHashMap;
use walbuf::checking::{Role, Var};

use super::cells::{Cells, WORD};
use super::names::{Names, new_var};
use crate::engine::weak::{Spinlock, Word};
use crate::postgres::host::interface::NameRole;

/// A cell that the engine has heard of.
#[derive(Clone, Copy)]
pub struct Live {
    pub word: Word,
    pub role: NameRole,
}

/// A cell that some execution has used.
struct UsedCell {
    bytes: Range<usize>,
    var: Var,
    role: NameRole,
}

impl UsedCell {
    /// Gives the engine a word for it, with its value in `memory`.
    fn make(&self, memory: &[u8]) -> Live {
        Live { word: Word::new(self.var, value_of(memory, &self.bytes)), role: self.role }
    }
}

pub struct SharedMemory {
    real: *mut u8,
    /// The bytes with which each execution starts.
    start: Vec<u8>,
    /// What the real bytes must be.
    expected: Vec<u8>,
    pub cells: Cells,
    pub names: Names,
    /// The cells and the spinlocks that any execution has used, in the order of their first uses. Each
    /// execution makes them all in that order, so the engine gives each the same number every time.
    used_cells: Vec<UsedCell>,
    used_spinlocks: Vec<(usize, Var)>,
    /// By offset. These last for one execution.
    live: Vec<Option<Live>>,
    spinlocks: FxHashMap<usize, Spinlock>,
}

/// A cell's value. No cell goes beyond its aligned word, and whole words are quicker to handle than its bytes.
#[inline]
fn value_of(memory: &[u8], cell: &Range<usize>) -> u64 {
    let word = u64::from_le_bytes(memory.as_chunks().0[cell.start / WORD]);
    (word >> shift_of(cell)) & mask_of(cell)
}

#[inline]
fn set_value(memory: &mut [u8], cell: &Range<usize>, value: u64) {
    let word = &mut memory.as_chunks_mut().0[cell.start / WORD];
    let others = u64::from_le_bytes(*word) & !(mask_of(cell) << shift_of(cell));
    *word = (others | (value & mask_of(cell)) << shift_of(cell)).to_le_bytes();
}

fn shift_of(cell: &Range<usize>) -> usize {
    8 * (cell.start % WORD)
}

fn mask_of(cell: &Range<usize>) -> u64 {
    u64::MAX >> (8 * (WORD - cell.len()))
}

impl SharedMemory {
    /// Takes the present contents of the `size` bytes at `real` as the start of every execution.
    ///
    /// # Safety
    /// Those bytes stay allocated, and only the library's code touches them, between calls of these methods.
    pub unsafe fn new(real: *mut u8, size: usize, names: Names) -> Self {
        assert!(size.is_multiple_of(WORD), "shared memory is allocated in whole words");
        // SAFETY: the caller's promise.
        let start = unsafe { std::slice::from_raw_parts(real, size) }.to_vec();
        let pages = names.all(NameRole::Pages).next().unwrap_or_default();
        Self {
            real,
            expected: start.clone(),
            start,
            cells: Cells::new(size, pages),
            names,
            used_cells: Vec::new(),
            used_spinlocks: Vec::new(),
            live: vec![None; size],
            spinlocks: FxHashMap::default(),
        }
    }

    fn real(&self) -> &[u8] {
        // SAFETY: the promise made to `new`.
        unsafe { std::slice::from_raw_parts(self.real, self.start.len()) }
    }

    fn real_mut(&mut self) -> &mut [u8] {
        // SAFETY: the promise made to `new`.
        unsafe { std::slice::from_raw_parts_mut(self.real, self.start.len()) }
    }

    /// The offsets of `length` bytes at `address`, if all of them are in shared memory.
    #[inline]
    pub fn offsets(&self, address: usize, length: usize) -> Option<Range<usize>> {
        let start = address.checked_sub(self.real as usize)?;
        let end = start.checked_add(length).filter(|&end| end <= self.start.len())?;
        Some(start..end)
    }

    /// Starts an execution. Only cells that were used can have changed, unless a store had no hook, and that
    /// stays to be found. The variables that the properties and the trace's picture watch come first.
    pub fn reset(&mut self) {
        for index in 0..self.used_cells.len() {
            let cell = self.used_cells[index].bytes.clone();
            self.live[cell.start] = None;
            self.put(cell.clone(), value_of(&self.start, &cell));
        }
        // If the search has learned to cut a cell, it starts again, and so do the numbers.
        if self.used_cells.iter().any(|used| self.cells.cell(used.bytes.start) != used.bytes) {
            self.used_cells.clear();
        }
        for used in &self.used_cells {
            self.live[used.bytes.start] = Some(used.make(&self.start));
        }
        if self.used_cells.is_empty() {
            let watched =
                [NameRole::Inserted, NameRole::Written, NameRole::Flushed, NameRole::Tag, NameRole::Pages];
            let variables = watched.into_iter().flat_map(|role| self.names.all(role));
            for cell in variables.flat_map(|bytes| self.cells.within(bytes)).collect::<Vec<_>>() {
                self.live(cell);
            }
        }
        for &(offset, var) in &self.used_spinlocks {
            self.spinlocks.insert(offset, Spinlock::new(var));
        }
    }

    /// The engine's word for a cell.
    #[inline]
    pub fn live(&mut self, cell: Range<usize>) -> Live {
        self.live[cell.start].unwrap_or_else(|| self.use_first(cell))
    }

    #[cold]
    fn use_first(&mut self, cell: Range<usize>) -> Live {
        let used =
            UsedCell { var: self.names.var(cell.clone()), role: self.names.role(cell.start), bytes: cell };
        let live = used.make(&self.start);
        self.live[used.bytes.start] = Some(live);
        self.used_cells.push(used);
        live
    }

    /// The engine's mutex for the spinlock at `offset`. `expression` is how the tree has named it.
    pub fn spinlock(&mut self, offset: usize, expression: impl FnOnce() -> String) -> Spinlock {
        *self.spinlocks.entry(offset).or_insert_with(|| {
            let var = new_var(expression(), Role::Lock);
            self.used_spinlocks.push((offset, var));
            Spinlock::new(var)
        })
    }

    /// Puts a value in a cell's real bytes, for the access that is about to run.
    #[inline]
    pub fn put(&mut self, cell: Range<usize>, value: u64) {
        // A store that no hook has announced stays in place, to be found.
        if value_of(self.real(), &cell) == value_of(&self.expected, &cell) {
            set_value(self.real_mut(), &cell, value);
            set_value(&mut self.expected, &cell, value);
        }
    }

    /// The value that an announced store has left in a cell's real bytes.
    #[inline]
    pub fn collect(&mut self, cell: Range<usize>) -> u64 {
        let value = value_of(self.real(), &cell);
        set_value(&mut self.expected, &cell, value);
        value
    }

    /// Whether a load of these bytes, which is about to run, gets anything but their newest value.
    pub fn is_stale(&mut self, mut bytes: Range<usize>) -> bool {
        while let Some(cell) = self.cells.take_first(&mut bytes) {
            if self.live(cell.clone()).word.newest() != value_of(self.real(), &cell) {
                return true;
            }
        }
        false
    }

    /// Whether these real bytes are all zero.
    pub fn has_zeros(&self, bytes: Range<usize>) -> bool {
        self.real()[bytes].iter().all(|&byte| byte == 0)
    }

    /// The variable to which something has stored without a hook, if there is one.
    pub fn unseen_store(&self) -> Option<Var> {
        if self.real() == self.expected {
            return None;
        }
        let offset = self.real().iter().zip(&self.expected).position(|(real, expected)| real != expected)?;
        Some(self.names.var(self.cells.cell(offset)))
    }

    /// Puts every cell's newest value in place, for a backend that runs alone.
    pub fn put_newest(&mut self) {
        for index in 0..self.used_cells.len() {
            let cell = self.cells.cell(self.used_cells[index].bytes.start);
            let value = self.live(cell.clone()).word.newest();
            self.put(cell, value);
        }
    }

    /// Puts the first bytes back, after a backend has run alone and so with no hooks.
    pub fn restore(&mut self) {
        // SAFETY: the promise made to `new`.
        unsafe { self.real.copy_from_nonoverlapping(self.start.as_ptr(), self.start.len()) };
        for UsedCell { bytes, .. } in &self.used_cells {
            self.expected[bytes.clone()].copy_from_slice(&self.start[bytes.clone()]);
        }
    }
}
