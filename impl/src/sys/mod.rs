//! The seam between the protocol and whatever runs it: std in production, an engine under check.
//!
//! Every access names its [`Site`] and every shared variable its [`Var`]. std ignores both. A back
//! end must give each call exactly the ordering that it was passed.

mod description;
mod names;
#[allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "this is the back end for std")]
mod real;

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

pub use description::{Break, Role, Site, SiteDescription, SiteKind, Var, VarDescription};
#[cfg(feature = "checking")]
pub use description::{PageUse, Shown};
pub(crate) use description::{breaks, sites, vars};
pub use real::Std;

/// Atomics, fences, locks and waits.
pub trait Sys: Sized + 'static {
    /// An atomic 64-bit word.
    type Atomic: Atomic;
    /// The ring's page memory.
    type Words: Deref<Target = [Self::Atomic]> + Send + Sync;
    /// A mutex with no poisoning.
    type Mutex<T: Send>: Send + Sync;
    /// A held mutex.
    type Guard<'a, T: Send + 'a>: DerefMut<Target = T>;
    /// A condition variable.
    type Condvar: Condvar;

    /// How often to look again at a busy insertion lock before sleeping.
    const SPINS: u32 = 0;
    /// How many naps an inserter takes while it waits for room, before it queues for the write lock.
    const NAPS: u32 = 1;
    /// So many committers are worth a sync at once, without those who are still waking from the last.
    const CROWD: usize = 2;
    /// Whether the ring asserts its invariants. Every engine does, in any build. std does only in a
    /// build with debug assertions.
    const ASSERTS: bool = true;

    /// Zeroed page memory, or `None` if there is not enough.
    fn words(count: usize) -> Option<Self::Words>;
    /// A fence.
    fn fence(site: Site, ordering: Ordering);
    /// A new mutex. Use [`Mutex::new`].
    fn mutex<T: Send>(var: Var, value: T) -> Self::Mutex<T>;
    /// Takes a mutex. Use [`Mutex::lock`].
    fn lock<T: Send>(site: Site, mutex: &Self::Mutex<T>) -> Self::Guard<'_, T>;
    /// Releases the mutex, sleeps until notified or until `deadline`, and takes the mutex again.
    fn wait<'a, T: Send + 'a>(
        site: Site,
        condvar: &Self::Condvar,
        guard: Self::Guard<'a, T>,
        deadline: Option<Instant>,
    ) -> Self::Guard<'a, T>;
    /// Lets time pass before a retry. An engine has no clock, and may switch threads at any step anyway.
    fn sleep(_duration: Duration) {}
    /// Hints that the words one page beyond `words` will soon be stored. It is no access, and orders nothing.
    #[inline(always)]
    fn prefetch_next_page(_words: &[Self::Atomic]) {}
    /// A small number that differs between threads, to spread them over the insertion locks.
    fn thread_number() -> usize;

    /// Whether a checker has switched a safeguard off. Constant `false` in production.
    #[inline(always)]
    fn broken(_: Break) -> bool {
        false
    }
}

/// `AtomicU64`, with a site for every access.
pub trait Atomic: Send + Sync {
    /// A new word.
    fn new(var: Var, value: u64) -> Self;
    /// Loads the word.
    fn load(&self, site: Site, ordering: Ordering) -> u64;
    /// Stores the word.
    fn store(&self, site: Site, value: u64, ordering: Ordering);
    /// Stores the word and returns what it held.
    fn swap(&self, site: Site, value: u64, ordering: Ordering) -> u64;
    /// Combines the word with `operand`, and returns what it held: `fetch_add` and its kin.
    fn fetch(&self, site: Site, operator: Fetch, operand: u64, ordering: Ordering) -> u64;
    /// Stores `new` if the word holds `old`. Either way it returns what it saw. A failure is a load, and
    /// what it saw may be stale.
    fn compare_exchange(
        &self,
        site: Site,
        old: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64>;

    /// Raises the word to at least `value`.
    #[inline(always)]
    #[cfg_attr(feature = "checking", track_caller)]
    fn fetch_max(&self, site: Site, value: u64, ordering: Ordering) {
        self.fetch(site, Fetch::Max, value, ordering);
    }

    /// Stores `new` if the word holds `old`, and says whether it did. A failure is Relaxed.
    #[inline(always)]
    #[cfg_attr(feature = "checking", track_caller)]
    fn compare_and_set(&self, site: Site, old: u64, new: u64, ordering: Ordering) -> bool {
        self.compare_exchange(site, old, new, ordering, Ordering::Relaxed).is_ok()
    }
}

/// How [`Atomic::fetch`] combines a word with its operand. Sums and differences wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[cfg_attr(not(feature = "checking"), allow(dead_code))]
pub enum Fetch {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
}

#[cfg(feature = "checking")]
impl Fetch {
    /// The word's new value.
    pub fn apply(self, word: u64, operand: u64) -> u64 {
        match self {
            Self::Add => word.wrapping_add(operand),
            Self::Sub => word.wrapping_sub(operand),
            Self::And => word & operand,
            Self::Or => word | operand,
            Self::Xor => word ^ operand,
            Self::Min => word.min(operand),
            Self::Max => word.max(operand),
        }
    }
}

/// The waking half of a condition variable; [`Sys::wait`] is the other.
pub trait Condvar: Send + Sync {
    /// A new condition variable.
    fn new(var: Var) -> Self;
    /// Wakes one sleeper, if there is any.
    fn notify_one(&self, site: Site);
    /// Wakes every sleeper.
    fn notify_all(&self, site: Site);
}

/// The back end's mutex.
pub struct Mutex<S: Sys, T: Send>(S::Mutex<T>);

impl<S: Sys, T: Send> Mutex<S, T> {
    /// A new, free mutex.
    pub fn new(var: Var, value: T) -> Self {
        Self(S::mutex(var, value))
    }

    /// Waits for the mutex and takes it.
    #[inline]
    #[cfg_attr(feature = "checking", track_caller)]
    pub fn lock(&self, site: Site) -> S::Guard<'_, T> {
        S::lock(site, &self.0)
    }
}
