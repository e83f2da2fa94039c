//! What a subject requires of every store. An engine knows nothing of that but these calls.

use std::cell::Cell;
use std::hash::Hash;

use walbuf::checking::{Site, Var};

use super::digest::Digest;
use super::state::{self, Object};
use crate::property::Violation;

/// A subject's requirements on its variables.
pub trait Rules {
    /// A variable has come into being.
    fn created(&self, var: Var, value: u64);

    /// A variable has a new newest value.
    fn stored(&self, var: Var, old: u64, new: u64);

    /// Whether a variable is data with one writer at a time, so that two unordered stores to it are a race.
    fn is_data(&self, var: Var) -> bool;

    /// What is violated by two accesses that nothing orders.
    fn race(&self, earlier: Racer, later: Racer) -> Violation;
}

/// One side of a race.
#[derive(Clone, Copy)]
pub struct Racer {
    /// The thread's name.
    pub thread: &'static str,
    /// What it does.
    pub access: RacingAccess,
}

/// An access that must not race.
#[derive(Clone, Copy)]
pub enum RacingAccess {
    /// A store, which has no site if it is a variable's first value.
    Store(Option<Site>),
    /// A read by the system, for a write to a file.
    FileWrite,
}

thread_local!(static RULES: Cell<Option<&'static dyn Rules>> = const { Cell::new(None) });

/// Applies these rules to this thread's executions. A plan calls it before it makes its variables.
pub fn enforce(rules: &'static dyn Rules) {
    RULES.set(Some(rules));
}

#[inline]
pub(super) fn in_force() -> Option<&'static dyn Rules> {
    RULES.get()
}

/// Rules may keep values of their own, of which a reduced search must hear. This says that they are now these.
pub fn own_values_are(values: [u64; 3]) {
    let [first, second, third] = values;
    state::replace(Object::RULES, || Digest::from(first).then(second).then(third));
}

/// Says that the present step depends on those values.
pub fn consult_own_values() {
    state::consult(Object::RULES);
}

/// Says that the present thread has learned this one fact about them.
pub fn own_fact<T: Hash>(fact: T) -> T {
    state::read_fact(Object::RULES, fact)
}
