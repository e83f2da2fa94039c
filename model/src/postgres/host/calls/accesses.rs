//! Loads and stores.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use super::{Call, serve};
use crate::engine::weak::{Order, Word};
use crate::postgres::barriers::BarrierKind;
use crate::postgres::host::cells::Class;
use crate::postgres::host::finding::Deed;
use crate::postgres::host::interface::{AccessKind, Frame, NameRole, PAGE};
use crate::postgres::host::places::Caller;
use crate::postgres::host::races;
use crate::postgres::host::server::{self, Access, Server};
use crate::postgres::host::sites::Act;
use crate::property::Property;

/// The function whose first load only seeds a compare-and-swap.
const SEEDING_FUNCTION: &str = "LWLockAttemptLock";

/// The ordering that a sanitizer's hook is given as a number.
pub fn ordering(order: c_int) -> Ordering {
    match order & 0xFF {
        0 => Relaxed,
        1 | 2 => Acquire,
        3 => Release,
        4 => AcqRel,
        _ => SeqCst,
    }
}

/// An access that the engine must hear of.
struct Admitted {
    bytes: Range<usize>,
    caller: Caller,
    is_step: bool,
}

pub extern "C-unwind" fn access(frame: Frame, address: usize, length: usize, kind: AccessKind, order: c_int) {
    serve(frame, |call| make_access(call, address..address + length, kind, order, None));
}

/// `to` is where a copy goes in the backend's own memory.
pub(super) fn make_access(
    call: &Call,
    addresses: Range<usize>,
    kind: AccessKind,
    order: c_int,
    to: Option<usize>,
) {
    let Some(Admitted { bytes, caller, is_step }) =
        server::with(|server| server.admit(call, addresses, kind))
    else {
        return;
    };
    if is_step {
        call.step();
    }
    server::with(|server| {
        let is_page = |offset| server.memory.cells.class(offset) == Class::Page;
        let is_in_pages = is_page(bytes.start) && is_page(bytes.end - 1);
        server.state().is_at_page |= is_in_pages;
        let order = match ordering(order) {
            Relaxed => Order::RELAXED,
            written if kind.is_load() => server.reach_barrier(caller, BarrierKind::Read, written),
            written => server.reach_barrier(caller, BarrierKind::Write, written),
        };
        // PostgreSQL's atomics are volatile variables that only the functions of its headers touch.
        let is_plain = match kind {
            AccessKind::Load | AccessKind::Store => true,
            AccessKind::VolatileLoad | AccessKind::VolatileStore => !call.is_from_header(server),
            AccessKind::AtomicLoad | AccessKind::AtomicStore => false,
        };
        let deed = if kind.is_load() { Deed::Load(bytes.clone()) } else { Deed::Other };
        let access = Access { bytes, caller, order, is_plain };
        if !kind.is_load() {
            server.announce_store(access);
        } else if is_in_pages && access.bytes.len() > 8 {
            server.copy_pages(access.bytes, caller, to);
        } else {
            server.load(&access);
        }
        if is_step {
            server.follow_finding(call, deed);
        }
    });
}

impl AccessKind {
    fn is_load(self) -> bool {
        matches!(self, Self::Load | Self::VolatileLoad | Self::AtomicLoad)
    }
}

impl Server {
    /// The offsets of an access, once its cells are known to be at least of `class`.
    pub(super) fn classify(
        &mut self,
        call: &Call,
        address: usize,
        length: usize,
        class: Class,
    ) -> Option<Range<usize>> {
        let Some(bytes) = self.memory.offsets(address, length) else {
            self.fail(Property::NoPanic, call.caller(self), "runs off the end of shared memory");
            return None;
        };
        if self.memory.cells.learn(bytes.clone(), class) {
            self.start_again();
            return None;
        }
        Some(bytes)
    }

    fn admit(&mut self, call: &Call, addresses: Range<usize>, access: AccessKind) -> Option<Admitted> {
        let (address, length, is_load) = (addresses.start, addresses.len(), access.is_load());
        let is_constant = |bytes| self.memory.cells.highest(bytes) == Class::Constant;
        if is_load && self.memory.offsets(address, length).is_some_and(is_constant) {
            return None;
        }
        let least = match access {
            AccessKind::Load => Class::Constant,
            AccessKind::Store => Class::Guarded,
            _ => Class::Racy,
        };
        let bytes = self.classify(call, address, length, least)?;
        let caller = call.caller(self);
        let is_step = match self.memory.cells.highest(bytes.clone()) {
            Class::Constant | Class::Guarded => false,
            Class::Racy if is_load && access != AccessKind::Load && self.is_seed(caller) => {
                let value = self.memory.live(bytes.clone()).word.newest();
                self.state().seed = Some(bytes.start);
                self.memory.put(bytes, value);
                return None;
            }
            Class::Racy => true,
            // Accesses to pages with nothing between them are one step, but each copy out is its own.
            Class::Page => !self.state().is_at_page || (is_load && length > 8),
        };
        Some(Admitted { bytes, caller, is_step })
    }

    pub(super) fn is_seed(&self, caller: Caller) -> bool {
        self.memory.cells.seeds_are_harmless
            && self.library.places.get(caller.inner).function == SEEDING_FUNCTION
    }

    /// Whether a guarded cell has turned out to be racy, in which case the search starts again.
    fn finds_race(&mut self, cell: Range<usize>, races: impl FnOnce(Word) -> bool) -> bool {
        let has_race = races(self.memory.live(cell.clone()).word);
        if has_race {
            self.races.add_race(&cell);
            self.memory.cells.learn(cell, Class::Racy);
            self.start_again();
        }
        has_race
    }

    /// Puts in place what a load is to see.
    fn load(&mut self, access: &Access) {
        let caller = access.caller;
        let mut rest = access.bytes.clone();
        while let Some(cell) = self.memory.cells.take_first(&mut rest) {
            let class = self.memory.cells.class(cell.start);
            if class == Class::Constant {
                continue;
            }
            self.note_plain_access(access, &cell);
            if class == Class::Guarded && self.finds_race(cell.clone(), Word::load_would_race) {
                return;
            }
            let live = self.memory.live(cell.clone());
            // Of a lock's inner loads, only an inserter's progress tells a reader anything.
            let is_shown = class == Class::Racy && (!caller.is_in_lock() || live.role == NameRole::Position);
            let site = self.sites.get(caller.outer, if is_shown { Act::Load } else { Act::QuietLoad });
            let mut value = match class {
                Class::Guarded => live.word.load_guarded(site),
                _ => live.word.load(site, access.order),
            };
            if self.can_tear(access, &cell) || self.memory.cells.stored_in_parts.contains(&cell.start) {
                value = self.tear(live.word, value, caller);
            }
            self.memory.put(cell, value);
        }
    }

    /// Keeps the list of races.
    fn note_plain_access(&mut self, access: &Access, cell: &Range<usize>) {
        let class = self.memory.cells.class(cell.start);
        if !access.is_plain || class == Class::Page {
            return;
        }
        self.races.add_access(cell.start, access.caller.inner);
        let word = self.memory.live(cell.clone()).word;
        if class == Class::Racy && !self.races.has_race(cell.start) && word.has_unordered_store() {
            self.races.add_race(cell);
        }
    }

    /// Whether a 32-bit platform makes this access in two parts, while another may come between them.
    fn can_tear(&self, access: &Access, cell: &Range<usize>) -> bool {
        access.is_plain && cell.len() == 8 && self.memory.cells.class(cell.start) == Class::Racy
    }

    /// `value`, or a mix of it and the word's newest.
    fn tear(&mut self, word: Word, value: u64, caller: Caller) -> u64 {
        let Some(mixed) = word.tear(value, races::low_parts) else { return value };
        let newest = word.newest();
        self.note(caller, || {
            format!("TORN: makes {mixed:#x} of one half each of {value:#x} and {newest:#x}")
        });
        mixed
    }

    /// A store may cover part of a page's word, so the rest of that must be in place.
    fn announce_store(&mut self, store: Access) {
        let mut rest = store.bytes.clone();
        while let Some(cell) = self.memory.cells.take_first(&mut rest) {
            self.note_plain_access(&store, &cell);
            if self.can_tear(&store, &cell) && self.memory.cells.stored_in_parts.insert(cell.start) {
                return self.start_again();
            }
            let is_guarded = self.memory.cells.class(cell.start) == Class::Guarded;
            if is_guarded && self.finds_race(cell.clone(), Word::store_would_race) {
                return;
            }
            let value = self.memory.live(cell.clone()).word.newest();
            self.memory.put(cell, value);
        }
        self.pending = Some(store);
    }

    /// Gives the engine the store that the running backend has made since its last call.
    #[inline]
    pub fn collect_store(&mut self) {
        if let Some(store) = self.pending.take() {
            self.collect(store);
        }
    }

    fn collect(&mut self, store: Access) {
        let Access { bytes, caller, order, .. } = store.clone();
        let is_zeroing = bytes.len() >= PAGE as usize && self.memory.has_zeros(bytes.clone());
        let mut rest = bytes;
        while let Some(cell) = self.memory.cells.take_first(&mut rest) {
            let value = self.memory.collect(cell.clone());
            let (class, live) = (self.memory.cells.class(cell.start), self.memory.live(cell.clone()));
            let act = match class {
                Class::Page if is_zeroing => Act::ZeroPage,
                Class::Page => Act::FillPage,
                Class::Racy if !caller.is_in_lock() => Act::Store,
                _ => Act::QuietStore,
            };
            let site = self.sites.get(caller.outer, act);
            if class == Class::Page {
                if live.word.store_data(site, value) {
                    self.spoil_file(cell.start, is_zeroing);
                }
            } else {
                let races = self.can_tear(&store, &cell) && live.word.load_would_race();
                let value = if races { self.tear(live.word, value, caller) } else { value };
                live.word.store(site, value, order);
            }
            self.check_marks(live);
        }
    }
}
