//! Loads, stores, read-modify-writes and barriers.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use super::{Call, serve};
use crate::engine::weak::{Order, Weak, Word};
use crate::postgres::barriers::{BarrierKind, line_of, weaken};
use crate::postgres::host::cells::Class;
use crate::postgres::host::interface::{AccessKind, Frame, NameRole, PAGE, Update};
use crate::postgres::host::memory::Live;
use crate::postgres::host::places::Caller;
use crate::postgres::host::server::{self, PendingStore, Server};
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

pub extern "C-unwind" fn access(
    frame: Frame,
    address: usize,
    length: usize,
    access: AccessKind,
    order: c_int,
) {
    serve(frame, |call| {
        let Some(Admitted { bytes, caller, is_step }) =
            server::with(|server| server.admit(call, address, length, access))
        else {
            return;
        };
        if is_step {
            call.step();
        }
        server::with(|server| {
            if server.memory.cells.class(bytes.start) == Class::Page {
                server.state().is_at_page = true;
            }
            let is_load = matches!(access, AccessKind::Load | AccessKind::VolatileLoad);
            // No processor gives a SeqCst access less than this, and the engine cannot give it more.
            let order = match (ordering(order), is_load) {
                (Relaxed, _) => Order::RELAXED,
                (_, true) => server.reach_barrier(caller, BarrierKind::Read, Acquire),
                (_, false) => server.reach_barrier(caller, BarrierKind::Write, Release),
            };
            if is_load {
                server.load(bytes, caller, order);
            } else {
                server.announce_store(PendingStore { bytes, caller, order });
            }
        });
    });
}

pub extern "C-unwind" fn update(
    frame: Frame,
    address: usize,
    length: usize,
    operation: Update,
    operand: u64,
    expected: u64,
    order: c_int,
) -> u64 {
    let change = |old: u64| {
        let new = match operation {
            Update::Exchange => operand,
            Update::Add => old.wrapping_add(operand),
            Update::And => old & operand,
            Update::Or => old | operand,
            Update::Xor => old ^ operand,
            Update::CompareExchange if old == expected => operand,
            Update::CompareExchange => return None,
        };
        Some(new & (u64::MAX >> (64 - 8 * length)))
    };
    serve(frame, |call| {
        let Some((cell, caller)) = server::with(|server| server.admit_update(call, address, length)) else {
            return 0;
        };
        if operation == Update::CompareExchange && call.seed == Some(cell.start) {
            call.seed = None;
        }
        call.step();
        server::with(|server| {
            let live = server.memory.live(cell);
            let order = server.reach_barrier(caller, BarrierKind::Atomic, ordering(order));
            if order.actual != order.written {
                server
                    .note(Caller { outer: caller.inner, ..caller }, || weakened_update(order.actual).into());
            }
            let act = server.act_of_update(live, caller, change);
            let site = server.sites.get(caller.outer, act);
            let afterwards = |ordering| if ordering == Release { Relaxed } else { ordering };
            Weak::add_implied_fence(site, order);
            let old = live.word.update(site, Order::RELAXED, Order::RELAXED, change);
            Weak::add_implied_fence(
                site,
                Order { actual: afterwards(order.actual), written: afterwards(order.written) },
            );
            server.check_marks(live);
            old
        })
    })
}

fn weakened_update(ordering: Ordering) -> &'static str {
    match ordering {
        Acquire => "ONLY a read barrier in this atomic operation",
        Release => "ONLY a write barrier in this atomic operation",
        _ => "NO barrier in this atomic operation",
    }
}

pub extern "C-unwind" fn fence(frame: Frame, order: c_int) {
    let written = ordering(order);
    let kind = match written {
        Relaxed => return,
        Acquire => BarrierKind::Read,
        Release => BarrierKind::Write,
        _ => BarrierKind::Full,
    };
    serve(frame, |call| {
        let (site, order) = server::with(|server| {
            let caller = call.caller(server);
            let act = if caller.is_in_lock() { Act::QuietFence } else { Act::Fence };
            server.state().is_at_page = false;
            // `pg_atomic_monotonic_advance_u64` has a barrier on one path and a compare-and-swap on the other.
            let is_part_of_atomic = kind == BarrierKind::Full && call.is_from_header(server);
            let kind = if is_part_of_atomic { BarrierKind::Atomic } else { kind };
            (server.sites.get(caller.inner, act), server.reach_barrier(caller, kind, written))
        });
        if order.actual == SeqCst {
            call.step();
        }
        Weak::add_fence(site, order);
    });
}

impl Server {
    /// The offsets of an access, once its cells are known to be at least of `class`.
    fn classify(&mut self, call: &Call, address: usize, length: usize, class: Class) -> Option<Range<usize>> {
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

    fn admit(&mut self, call: &Call, address: usize, length: usize, access: AccessKind) -> Option<Admitted> {
        let is_load = matches!(access, AccessKind::Load | AccessKind::VolatileLoad);
        let is_constant = |bytes| self.memory.cells.highest(bytes) == Class::Constant;
        if is_load && self.memory.offsets(address, length).is_some_and(is_constant) {
            return None;
        }
        let least = match access {
            AccessKind::Load => Class::Constant,
            AccessKind::Store => Class::Guarded,
            AccessKind::VolatileLoad | AccessKind::VolatileStore => Class::Racy,
        };
        let bytes = self.classify(call, address, length, least)?;
        let caller = call.caller(self);
        let is_step = match self.memory.cells.highest(bytes.clone()) {
            Class::Constant | Class::Guarded => false,
            Class::Racy if access == AccessKind::VolatileLoad && self.is_seed(caller) => {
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

    fn is_seed(&self, caller: Caller) -> bool {
        self.memory.cells.seeds_are_harmless
            && self.library.places.get(caller.inner).function == SEEDING_FUNCTION
    }

    fn admit_update(&mut self, call: &Call, address: usize, length: usize) -> Option<(Range<usize>, Caller)> {
        let bytes = self.classify(call, address, length, Class::Racy)?;
        let caller = call.caller(self);
        if self.memory.cells.cell(bytes.start) != bytes {
            self.unsupported(caller, "an atomic operation on bytes that are also accessed in other sizes");
            return None;
        }
        Some((bytes, caller))
    }

    /// Whether a guarded cell has turned out to be racy, in which case the search starts again.
    fn finds_race(&mut self, cell: Range<usize>, races: impl FnOnce(Word) -> bool) -> bool {
        let has_race = races(self.memory.live(cell.clone()).word);
        if has_race {
            self.memory.cells.learn(cell, Class::Racy);
            self.start_again();
        }
        has_race
    }

    /// Puts in place what a load is to see.
    fn load(&mut self, bytes: Range<usize>, caller: Caller, order: Order) {
        let cells: Vec<_> = self.memory.cells.within(bytes.clone()).collect();
        if bytes.len() > 8 && cells.iter().all(|cell| self.memory.cells.class(cell.start) == Class::Page) {
            let words: Vec<_> = cells.iter().map(|cell| self.memory.live(cell.clone()).word).collect();
            let values = Word::copy(&words, self.sites.get(caller.outer, Act::CopyPage));
            for (cell, value) in cells.into_iter().zip(values) {
                self.memory.put(cell, value);
            }
            return;
        }
        for cell in cells {
            let class = self.memory.cells.class(cell.start);
            if class == Class::Constant {
                continue;
            }
            if class == Class::Guarded && self.finds_race(cell.clone(), Word::load_would_race) {
                return;
            }
            let live = self.memory.live(cell.clone());
            // Of a lock's inner loads, only an inserter's progress tells a reader anything.
            let is_shown = class == Class::Racy && (!caller.is_in_lock() || live.role == NameRole::Position);
            let site = self.sites.get(caller.outer, if is_shown { Act::Load } else { Act::QuietLoad });
            let value = if class == Class::Guarded {
                live.word.load_guarded(site)
            } else {
                live.word.load(site, order)
            };
            self.memory.put(cell, value);
        }
    }

    /// A store may cover part of a page's word, so the rest of that must be in place.
    fn announce_store(&mut self, store: PendingStore) {
        for cell in self.memory.cells.within(store.bytes.clone()).collect::<Vec<_>>() {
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
    pub fn collect_store(&mut self) {
        let Some(PendingStore { bytes, caller, order }) = self.pending.take() else { return };
        let cells: Vec<_> = self.memory.cells.within(bytes.clone()).collect();
        let values: Vec<u64> = cells.iter().map(|cell| self.memory.collect(cell.clone())).collect();
        let is_zeroing = bytes.len() >= PAGE as usize && values.iter().all(|&value| value == 0);
        for (cell, value) in cells.into_iter().zip(values) {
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
                live.word.store(site, value, order);
            }
            self.check_marks(live);
        }
    }

    /// Notes that a backend has come to a barrier, and returns what is left of its ordering.
    fn reach_barrier(&mut self, caller: Caller, kind: BarrierKind, written: Ordering) -> Order {
        self.barriers.insert((caller.inner, kind));
        let place = self.library.places.get(caller.inner);
        let here = self
            .weakened
            .iter()
            .filter(|weakening| line_of(&weakening.site) == Some((place.file, place.line)));
        Order { actual: here.fold(written, |ordering, weakening| weaken(ordering, weakening.left)), written }
    }

    /// Of a lock's inner steps, a trace shows the one that takes it, frees it or advertises progress.
    fn act_of_update(&mut self, live: Live, caller: Caller, change: impl Fn(u64) -> Option<u64>) -> Act {
        let old = live.word.newest();
        let new = change(old).unwrap_or(old);
        if !caller.is_in_lock() {
            return if new == old { Act::Peek } else { Act::Update };
        }
        let holders = u64::from(self.host().lock_holders_mask);
        match live.role {
            NameRole::LockState if new & holders > old & holders => Act::TakeLock,
            NameRole::LockState if new & holders < old & holders => Act::ReleaseLock,
            NameRole::Position if new != 0 => Act::Update,
            _ => Act::QuietUpdate,
        }
    }
}
