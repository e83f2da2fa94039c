//! The production back end: std's primitives, with the names dropped.

use std::sync::atomic::{self, AtomicU64, AtomicUsize, Ordering};
use std::sync::{self, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Atomic, Condvar, Fetch, Site, Sys, Var};
use crate::aligned::Aligned;

/// The back end that ships.
pub struct Std;

impl Sys for Std {
    type Atomic = AtomicU64;
    type Words = Aligned<AtomicU64>;
    type Mutex<T: Send> = sync::Mutex<T>;
    type Guard<'a, T: Send + 'a> = MutexGuard<'a, T>;
    type Condvar = sync::Condvar;

    const SPINS: u32 = 100;
    const NAPS: u32 = 200;
    const CROWD: usize = 64;
    const ASSERTS: bool = cfg!(debug_assertions);

    fn words(count: usize) -> Option<Self::Words> {
        Aligned::try_new(count)
    }

    #[inline(always)]
    fn fence(_: Site, ordering: Ordering) {
        atomic::fence(ordering);
    }

    fn mutex<T: Send>(_: Var, value: T) -> sync::Mutex<T> {
        sync::Mutex::new(value)
    }

    #[inline(always)]
    fn lock<T: Send>(_: Site, mutex: &sync::Mutex<T>) -> MutexGuard<'_, T> {
        // The log has its own poisoning, which also wakes the waiters.
        mutex.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait<'a, T: Send + 'a>(
        _: Site,
        condvar: &sync::Condvar,
        guard: MutexGuard<'a, T>,
        deadline: Option<Instant>,
    ) -> MutexGuard<'a, T> {
        let Some(deadline) = deadline else {
            return condvar.wait(guard).unwrap_or_else(PoisonError::into_inner);
        };
        let left = deadline.saturating_duration_since(Instant::now());
        condvar.wait_timeout(guard, left).unwrap_or_else(PoisonError::into_inner).0
    }

    fn sleep(duration: Duration) {
        std::thread::sleep(duration);
    }

    /// A slot was last used a lap ago, so zeroing it would wait for memory. Fetching it a record's length
    /// at a time hides that wait behind the checksums.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    #[allow(unsafe_code)]
    fn prefetch_next_page(words: &[AtomicU64]) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        const CACHE_LINE: usize = 64;
        let next_page = words.as_ptr().cast::<i8>().wrapping_add(crate::PAGE_SIZE);
        let mut offset = 0;
        while offset < size_of_val(words) {
            // SAFETY: every x86-64 processor has the instruction. It gives the program no value and
            // cannot fault, so the address may lie beyond the ring.
            unsafe { _mm_prefetch(next_page.wrapping_add(offset), _MM_HINT_T0) };
            offset += CACHE_LINE;
        }
    }

    #[inline]
    fn thread_number() -> usize {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Ordering::Relaxed));
        NUMBER.with(|number| *number)
    }
}

impl Atomic for AtomicU64 {
    fn new(_: Var, value: u64) -> Self {
        Self::new(value)
    }

    #[inline(always)]
    fn load(&self, _: Site, ordering: Ordering) -> u64 {
        self.load(ordering)
    }

    #[inline(always)]
    fn store(&self, _: Site, value: u64, ordering: Ordering) {
        self.store(value, ordering);
    }

    #[inline(always)]
    fn swap(&self, _: Site, value: u64, ordering: Ordering) -> u64 {
        self.swap(value, ordering)
    }

    #[inline(always)]
    fn fetch(&self, _: Site, operator: Fetch, operand: u64, ordering: Ordering) -> u64 {
        match operator {
            Fetch::Add => self.fetch_add(operand, ordering),
            Fetch::Sub => self.fetch_sub(operand, ordering),
            Fetch::And => self.fetch_and(operand, ordering),
            Fetch::Or => self.fetch_or(operand, ordering),
            Fetch::Xor => self.fetch_xor(operand, ordering),
            Fetch::Min => self.fetch_min(operand, ordering),
            Fetch::Max => self.fetch_max(operand, ordering),
        }
    }

    #[inline(always)]
    fn compare_exchange(
        &self,
        _: Site,
        old: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        self.compare_exchange(old, new, success, failure)
    }
}

impl Condvar for sync::Condvar {
    fn new(_: Var) -> Self {
        Self::new()
    }

    fn notify_one(&self, _: Site) {
        self.notify_one();
    }

    fn notify_all(&self, _: Site) {
        self.notify_all();
    }
}
