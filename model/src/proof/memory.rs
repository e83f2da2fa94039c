//! The memory model: release and acquire, by views.
//!
//! A word keeps all its stores. A load may read any that is not older than its thread's view of that
//! word. A store carries a view, its message, which an acquiring reader adds to its own. Each
//! operation here takes its ordering from the action, and so from the running code.
//!
//! A store always gets the next stamp. That leaves out no execution, because each plain store has
//! the duty to show that its thread already knows the newest one.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};

use walbuf::checking::SiteKind;

use super::action::{Action, Footprint};
use super::logic::{Bool, Int, Place, Stamp, Thread, ascending};
use super::state::*;

/// For each place, the stamp of the newest store that is known.
pub trait SymbolicView: Fn(Place) -> Stamp + Copy {}

impl<F: Fn(Place) -> Stamp + Copy> SymbolicView for F {}

pub fn view_of(t: Thread) -> impl SymbolicView {
    move |x| current(t, x)
}

pub fn message_of(x: Place, k: Stamp) -> impl SymbolicView {
    move |y| message(x, k, y)
}

/// What a mutex's holder knows, or else what its next holder will.
pub fn view_under(mutex: Place) -> impl SymbolicView {
    move |x| held(mutex).choose(current(holder(mutex), x), handed(mutex, x))
}

/// The value of a word's newest store.
pub fn newest(x: Place) -> Int {
    value(x, latest(x))
}

/// Whether the thread that takes the step holds the mutex.
pub fn holding(mutex: Place) -> Bool {
    held(mutex) & holder(mutex).is(me())
}

/// `view`, which also knows store `k` of `x`.
fn with_store(view: impl SymbolicView, x: Place, k: Stamp) -> impl SymbolicView {
    move |y: Place| y.is(x).choose(view(y).max(k), view(y))
}

/// The step's own view, joined with `other` if `joins`.
fn own_view(joins: bool, other: impl SymbolicView) -> impl SymbolicView {
    move |y| if joins { current(me(), y).max(other(y)) } else { current(me(), y) }
}

impl Action {
    fn acquires(&self) -> bool {
        matches!(self.ordering, Acquire | AcqRel | SeqCst)
    }

    fn releases(&self) -> bool {
        matches!(self.ordering, Release | AcqRel | SeqCst)
    }

    fn set_view(&mut self, view: impl SymbolicView) {
        self.set_each(|y| (current(me(), y), view(y)));
    }

    /// Loads a word. No later load of it by this thread reads an older store.
    pub fn load(&mut self, x: Place) -> Int {
        let loaded = self.load_page_word(x);
        let view = own_view(self.acquires(), message_of(x, chosen_stamp()));
        self.set(current(me(), x), view(x).max(chosen_stamp()));
        loaded
    }

    /// Loads a word of a page. This is weaker than the real thing, as a later load may read an older
    /// store. In return, a view knows a store to a page only if that store happens before.
    pub fn load_page_word(&mut self, x: Place) -> Int {
        let k = chosen_stamp();
        self.guard(
            "A load reads a store that is not older than its thread's view.",
            k.ge(0) & ascending([current(me(), x), k, latest(x)]),
        );
        self.set_each(|y| (pending(me(), y), pending(me(), y).max(message(x, k, y))));
        if self.acquires() {
            self.set_view(own_view(true, message_of(x, k)));
        }
        self.footprint = Some(Footprint { access: SiteKind::Load, place: x, stamp: k, value: value(x, k) });
        value(x, k)
    }

    /// A plain store.
    pub fn store(&mut self, x: Place, new: impl Into<Int>) {
        self.duty(
            "stores-are-ordered",
            "A plain store comes after every earlier store to its word.",
            current(me(), x).ge(latest(x)),
        );
        self.append(SiteKind::Store, x, new.into(), view_of(me()), |_, own| own);
    }

    /// A read-modify-write. It reads the newest store, and carries that store's message on.
    pub fn update(&mut self, x: Place, new: impl Into<Int>) {
        let read = message_of(x, latest(x));
        self.set_each(|y| (pending(me(), y), pending(me(), y).max(read(y))));
        self.append(SiteKind::Update, x, new.into(), own_view(self.acquires(), read), |y, own| {
            own.max(read(y))
        });
    }

    /// Adds a store. `carry` makes its message from what the thread itself passes on.
    fn append(
        &mut self,
        access: SiteKind,
        x: Place,
        new: Int,
        view: impl SymbolicView,
        carry: impl Fn(Place, Stamp) -> Stamp,
    ) {
        let (k, releases) = (latest(x) + 1, self.releases());
        let view = with_store(view, x, k);
        self.set(latest(x), k);
        self.set(value(x, k), new);
        self.set_view(view);
        self.set_each(|y| (message(x, k, y), carry(y, if releases { view(y) } else { fenced(me(), y) })));
        self.footprint = Some(Footprint { access, place: x, stamp: k, value: new });
    }

    /// A fence. A Relaxed one does nothing.
    pub fn fence(&mut self) {
        let view = own_view(self.acquires(), |y| pending(me(), y));
        if self.acquires() {
            self.set_view(view);
        }
        if self.releases() {
            self.set_each(|y| (fenced(me(), y), fenced(me(), y).max(view(y))));
        }
    }

    /// The kernel's read of a word for a file write, which is not atomic. Returns the value, and the
    /// stamp in `file_reads` that a view must know for this read to happen before it.
    pub fn read_for_file(&mut self, x: Place) -> (Int, Stamp) {
        self.duty(
            "file-write-does-not-race",
            "The last store to a word, and the file's earlier reads, happen before the file reads it.",
            current(me(), x).ge(latest(x)) & current(me(), file_reads()).ge(latest(file_reads())),
        );
        let count = latest(file_reads()) + 1;
        self.set(latest(file_reads()), count);
        self.set(current(me(), file_reads()), current(me(), file_reads()).max(count));
        self.footprint =
            Some(Footprint { access: SiteKind::Load, place: x, stamp: latest(x), value: newest(x) });
        (newest(x), count)
    }

    pub fn lock(&mut self, mutex: Place) {
        self.guard("The mutex is free.", !held(mutex));
        self.set(held(mutex), true);
        self.set(holder(mutex), me());
        self.set_view(own_view(true, |y| handed(mutex, y)));
    }

    pub fn unlock(&mut self, mutex: Place) {
        self.guard("The thread holds the mutex.", holding(mutex));
        self.set(held(mutex), false);
        self.set_each(|y| (handed(mutex, y), current(me(), y)));
    }

    /// Takes a mutex and releases it, around work that touches only what it guards.
    pub fn lock_briefly(&mut self, mutex: Place) {
        let view = own_view(true, |y| handed(mutex, y));
        self.set_view(view);
        self.set_each(|y| (handed(mutex, y), view(y)));
    }
}
