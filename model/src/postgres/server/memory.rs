//! Shared memory, as the tree's code and as the engine see it.
//!
//! The engine holds the values. The real bytes only carry one to a load or from a store, and are compared
//! with what was last put there, so that a store which no hook has announced is noticed.

use std::ops::Range;

use rustc_hash::FxHashMap;
use walbuf::checking::{Role, Var};

use super::cells::Cells;
use super::names::{Names, new_var};
use crate::engine::weak::{BareMutex, BareWord};
use crate::postgres::abi::NameRole;

/// A cell that the engine has heard of.
#[derive(Clone, Copy)]
pub struct Live {
    pub word: BareWord,
    pub role: NameRole,
}

pub struct SharedMemory {
    real: *mut u8,
    /// The bytes with which each execution starts.
    start: Vec<u8>,
    /// What the real bytes must be.
    expected: Vec<u8>,
    pub cells: Cells,
    pub names: Names,
    /// By a cell's bytes. These last for all executions.
    vars: FxHashMap<Range<usize>, (Var, NameRole)>,
    lock_vars: FxHashMap<usize, Var>,
    /// By offset. These last for one execution.
    live: FxHashMap<usize, Live>,
    spinlocks: FxHashMap<usize, BareMutex>,
}

fn value_of(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}

impl SharedMemory {
    /// Takes the present contents of the `size` bytes at `real` as the start of every execution.
    ///
    /// # Safety
    /// Those bytes stay allocated, and only the library's code touches them, between calls of these methods.
    pub unsafe fn new(real: *mut u8, size: usize, names: Names) -> Self {
        // SAFETY: the caller's promise.
        let start = unsafe { std::slice::from_raw_parts(real, size) }.to_vec();
        let pages = names.all(NameRole::Pages).next().unwrap_or_default();
        Self {
            real,
            expected: start.clone(),
            start,
            cells: Cells::new(size, pages),
            names,
            vars: FxHashMap::default(),
            lock_vars: FxHashMap::default(),
            live: FxHashMap::default(),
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
    pub fn offsets(&self, address: usize, length: usize) -> Option<Range<usize>> {
        let start = address.checked_sub(self.real as usize)?;
        let end = start.checked_add(length).filter(|&end| end <= self.start.len())?;
        Some(start..end)
    }

    /// Starts an execution. The variables that the properties and the trace's picture watch come first.
    pub fn reset(&mut self) {
        self.expected.copy_from_slice(&self.start);
        // SAFETY: the promise made to `new`.
        unsafe { self.real.copy_from_nonoverlapping(self.start.as_ptr(), self.start.len()) };
        self.live.clear();
        self.spinlocks.clear();
        let watched =
            [NameRole::Inserted, NameRole::Written, NameRole::Flushed, NameRole::Tag, NameRole::Pages];
        let variables = watched.into_iter().flat_map(|role| self.names.all(role));
        let cells: Vec<_> = variables.flat_map(|bytes| self.cells.within(bytes)).collect();
        for cell in cells {
            self.live(cell);
        }
    }

    /// The engine's word for a cell.
    pub fn live(&mut self, cell: Range<usize>) -> Live {
        *self.live.entry(cell.start).or_insert_with(|| {
            let describe = || (self.names.var(cell.clone()), self.names.role(cell.start));
            let (var, role) = *self.vars.entry(cell.clone()).or_insert_with(describe);
            Live { word: BareWord::new(var, value_of(&self.start[cell])), role }
        })
    }

    /// The engine's mutex for the spinlock at `offset`. `expression` is how the tree has named it.
    pub fn spinlock(&mut self, offset: usize, expression: impl FnOnce() -> String) -> BareMutex {
        *self.spinlocks.entry(offset).or_insert_with(|| {
            BareMutex::new(*self.lock_vars.entry(offset).or_insert_with(|| new_var(expression(), Role::Lock)))
        })
    }

    /// Puts a value in a cell's real bytes, for the access that is about to run.
    pub fn put(&mut self, cell: Range<usize>, value: u64) {
        // A store that no hook has announced stays in place, to be found.
        if self.real()[cell.clone()] == self.expected[cell.clone()] {
            let bytes = &value.to_le_bytes()[..cell.len()];
            self.real_mut()[cell.clone()].copy_from_slice(bytes);
            self.expected[cell].copy_from_slice(bytes);
        }
    }

    /// The value that an announced store has left in a cell's real bytes.
    pub fn collect(&mut self, cell: Range<usize>) -> u64 {
        let value = value_of(&self.real()[cell.clone()]);
        let length = cell.len();
        self.expected[cell].copy_from_slice(&value.to_le_bytes()[..length]);
        value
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
        let newest: Vec<_> = self.live.iter().map(|(&offset, live)| (offset, live.word.newest())).collect();
        for (offset, value) in newest {
            self.put(self.cells.cell(offset), value);
        }
    }

    /// Takes the real bytes as they are, after a backend has run alone.
    pub fn accept_real(&mut self) {
        // SAFETY: the promise made to `new`.
        unsafe { self.real.copy_to_nonoverlapping(self.expected.as_mut_ptr(), self.expected.len()) };
    }
}
