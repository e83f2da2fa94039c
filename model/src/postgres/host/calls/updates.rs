//! Read-modify-writes and barriers.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use super::accesses::ordering;
use super::{Call, serve};
use crate::checker::Left;
use crate::engine::weak::{Order, Weak};
use crate::postgres::barriers::{BarrierKind, line_of, weaken};
use crate::postgres::host::cells::Class;
use crate::postgres::host::interface::{Frame, NameRole, Update};
use crate::postgres::host::memory::Live;
use crate::postgres::host::places::Caller;
use crate::postgres::host::server::{self, Server};
use crate::postgres::host::sites::Act;

/// It orders only as much as its instructions do, which is less than port/atomics.h promises.
pub extern "C-unwind" fn update(
    frame: Frame,
    address: usize,
    length: usize,
    operation: Update,
    operand: u64,
    expected: u64,
    order: c_int,
    failure_order: c_int,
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
            let live = server.memory.live(cell.clone());
            let success = server.reach_barrier(caller, BarrierKind::Atomic, ordering(order));
            let written = ordering(failure_order);
            let is_whole = success.actual == success.written || written == Relaxed;
            let failure = Order {
                actual: if is_whole { written } else { weaken(success.actual, Left::Read) },
                written,
            };
            let act = server.act_of_update(live, caller, change);
            let site = server.sites.get(caller.outer, act);
            if success.actual != success.written && caller.is_in_lock() {
                server.note(Caller { outer: caller.inner, ..caller }, || {
                    "the next step is weakened here".into()
                });
            }
            let old = if operation == Update::CompareExchange && server.is_seed(caller) {
                // Its failure only seeds the next try, so a stale value would gain nothing.
                let old = live.word.update_newest(site, success, failure, change);
                server.state().seed = (old != expected).then_some(cell.start);
                old
            } else {
                live.word.update(site, success, failure, change)
            };
            server.check_marks(live);
            old
        })
    })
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
    fn admit_update(&mut self, call: &Call, address: usize, length: usize) -> Option<(Range<usize>, Caller)> {
        let bytes = self.classify(call, address, length, Class::Racy)?;
        let caller = call.caller(self);
        if self.memory.cells.cell(bytes.start) != bytes {
            self.unsupported(caller, "an atomic operation on bytes that are also accessed in other sizes");
            return None;
        }
        Some((bytes, caller))
    }

    /// Notes that a backend has come to a barrier, and returns what is left of its ordering.
    pub(super) fn reach_barrier(&mut self, caller: Caller, kind: BarrierKind, written: Ordering) -> Order {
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
