//! The Rust code's atomics. Each access is a step, and then an operation on a [`Word`].

use std::panic::Location;
use std::sync::atomic::Ordering::{self, Relaxed};

use walbuf::checking::{Atomic, Fetch, Role, Site, SiteKind, Var};

use super::backend::step;
use super::execution::{PageCopy, WaitsFor, with};
use super::{Operation, Order, Word};
use crate::engine::{Sabotage, observer};

/// A word.
pub struct WeakAtomic(pub(super) Word);

impl WeakAtomic {
    /// A step, and then [`Word::update`].
    #[track_caller]
    pub fn update(
        &self,
        site: Site,
        success: Ordering,
        failure: Ordering,
        change: impl Fn(u64) -> Option<u64>,
    ) -> u64 {
        let success = self.begin(site, SiteKind::Update, success);
        self.0.update(
            site,
            success,
            Order { actual: observer::ordering(site, failure), written: failure },
            change,
        )
    }

    /// Takes a step, unless the access only goes on with a page copy, and returns its ordering.
    #[track_caller]
    fn begin(&self, site: Site, kind: SiteKind, written: Ordering) -> Order {
        let caller = Location::caller();
        let (in_page, goes_on) = with(|execution| {
            execution.use_site(site, kind, written, caller);
            let in_page = execution.recording.whole_pages
                && execution.memory.var(self.0.index).role() == Role::PageWord;
            let copying = execution.threads[execution.me].copying;
            (in_page, in_page && copying.is_some_and(|copy| copy.site == site))
        });
        if !goes_on {
            step(WaitsFor::Nothing);
            if in_page {
                with(|execution| {
                    execution.threads[execution.me].copying = Some(PageCopy { site, stale: None })
                });
            }
        }
        Order { actual: observer::ordering(site, written), written }
    }
}

impl Atomic for WeakAtomic {
    fn new(var: Var, value: u64) -> Self {
        with(|execution| Self(Word { index: execution.create(Some(execution.me), var, value) }))
    }

    #[track_caller]
    fn load(&self, site: Site, written: Ordering) -> u64 {
        self.0.load(site, self.begin(site, SiteKind::Load, written))
    }

    #[track_caller]
    fn store(&self, site: Site, value: u64, written: Ordering) {
        if observer::sabotage() == Sabotage::Skip(site) {
            return with(|execution| {
                let var = execution.memory.var(self.0.index);
                execution.record(|| Operation::Skipped { site, var, value });
            });
        }
        self.0.store(site, value, self.begin(site, SiteKind::Store, written));
    }

    #[track_caller]
    fn swap(&self, site: Site, value: u64, ordering: Ordering) -> u64 {
        self.update(site, ordering, Relaxed, |_| Some(value))
    }

    #[track_caller]
    fn fetch(&self, site: Site, operator: Fetch, operand: u64, ordering: Ordering) -> u64 {
        self.update(site, ordering, Relaxed, |old| Some(operator.apply(old, operand)))
    }

    #[track_caller]
    fn compare_exchange(
        &self,
        site: Site,
        old: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        let seen = self.update(site, success, failure, |seen| (seen == old).then_some(new));
        if seen == old { Ok(seen) } else { Err(seen) }
    }
}
