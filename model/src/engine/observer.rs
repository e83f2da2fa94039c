//! What one execution has shown so far, under any engine.
//!
//! An engine runs all its threads on one thread of the system, so this is thread-local. It orders
//! no memory in the model, and so cannot hide a missing barrier.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use walbuf::checking::{PageUse, Site, SiteKind};

use super::digest::Digest;
use super::{Sabotage, THREADS};
use crate::property::{Property, Violation};

thread_local! {
    static SABOTAGE: Cell<Sabotage> = const { Cell::new(Sabotage::None) };
    static ENDED: Cell<bool> = const { Cell::new(false) };
    static ENDING: RefCell<Option<Ending>> = const { RefCell::new(None) };
    static ASKED_ABOUT: Cell<Option<Property>> = const { Cell::new(None) };
    static PASSED_OVER: RefCell<BTreeSet<Property>> = const { RefCell::new(BTreeSet::new()) };
    static OUTCOMES: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
    static ACTIVITY: RefCell<[Activity; THREADS]> = const { RefCell::new([Activity::NONE; THREADS]) };
}

/// Why an execution was ended early.
pub(super) enum Ending {
    Violation(Violation),
    Unsupported(String),
    /// A property that was not asked about has failed, in a way that no execution can go on from.
    PassedOver,
}

/// What one thread has done. The counts only grow, so a caller subtracts an earlier reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Activity {
    /// Atomic accesses, fences, locks, waits and wake-ups.
    pub steps: u64,
    /// The locks and waits among them.
    pub locks: u64,
    /// The words that it has copied out of pages, kept or not.
    pub words_copied: u64,
}

impl Activity {
    const NONE: Self = Self { steps: 0, locks: 0, words_copied: 0 };
}

pub(super) fn set_sabotage(sabotage: Sabotage) {
    SABOTAGE.set(sabotage);
}

#[inline]
pub(super) fn sabotage() -> Sabotage {
    SABOTAGE.get()
}

/// The ordering that a site has in this search. A SeqCst access ends the execution, as neither engine
/// could give it that ordering.
#[inline]
pub(super) fn ordering(site: Site, written: Ordering) -> Ordering {
    let ordering = sabotage().ordering(site, written);
    if ordering == Ordering::SeqCst && site.kind != SiteKind::Fence {
        unsupported(format!(
            "{site} is a SeqCst access; use acquire and release, with a SeqCst fence if need be"
        ));
    }
    ordering
}

/// Whether a safeguard is switched off. Its counterexample should show the harm that follows, so a
/// rig may then leave out a check that would stop the execution sooner.
pub fn is_sabotaged() -> bool {
    sabotage() != Sabotage::None
}

/// Fails the execution. Only its first violation counts.
pub fn violate(property: Property, message: String) {
    record(Violation { property, message, race: false });
}

/// The same for a missing happens-before edge.
pub fn report_race(property: Property, message: String) {
    record(Violation { property, message, race: true });
}

pub(super) fn record(violation: Violation) {
    let property = violation.property;
    if ASKED_ABOUT.get().is_none_or(|asked| asked == property) {
        return end(Ending::Violation(violation));
    }
    if !violated() {
        PASSED_OVER.with_borrow_mut(|properties| properties.insert(property));
    }
    if matches!(property, Property::NoPanic | Property::Progress) {
        end(Ending::PassedOver);
    }
}

/// Lets only this property fail the present execution, which goes on past other violations where it can.
pub fn ask_only_about(property: Property) {
    ASKED_ABOUT.set(Some(property));
}

/// Asks about every property again, and returns the others that failed in the last execution.
pub(super) fn take_passed_over() -> BTreeSet<Property> {
    ASKED_ABOUT.set(None);
    PASSED_OVER.take()
}

/// Ends the execution at something that cannot be modelled, which makes its search inconclusive.
pub fn unsupported(what: String) {
    end(Ending::Unsupported(what));
}

fn end(ending: Ending) {
    if !ENDED.replace(true) {
        ENDING.set(Some(ending));
    }
}

/// Whether the execution has failed, or has met something unsupported.
#[inline]
pub fn violated() -> bool {
    ENDED.get()
}

/// Says that the execution reached a named outcome.
pub fn reach(outcome: &'static str) {
    OUTCOMES.with_borrow_mut(|outcomes| {
        if let Err(place) = outcomes.binary_search(&outcome) {
            outcomes.insert(place, outcome);
        }
    });
}

pub(super) fn outcomes_so_far() -> Digest {
    OUTCOMES.with_borrow(Digest::of)
}

/// Runs `work`, and forgets the outcomes that it reaches.
pub fn without_outcomes(work: impl FnOnce()) {
    let before = OUTCOMES.take();
    work();
    OUTCOMES.set(before);
}

/// Starts afresh, and returns how the last execution was ended early and the outcomes that it reached.
pub(super) fn take_ending() -> (Option<Ending>, Vec<&'static str>) {
    ENDED.set(false);
    (ENDING.take(), OUTCOMES.take())
}

/// Starts afresh after a run on the production back end, and returns its violation.
pub fn take_violation() -> Option<Violation> {
    match take_ending() {
        (Some(Ending::Violation(violation)), _) => Some(violation),
        (Some(Ending::Unsupported(what)), _) => unreachable!("only an engine finds this unsupported: {what}"),
        (Some(Ending::PassedOver) | None, _) => None,
    }
}

/// What the thread with this [number](walbuf::checking::Sys::thread_number) has done.
pub fn activity(thread: usize) -> Activity {
    ACTIVITY.with_borrow(|threads| threads.get(thread).copied().unwrap_or(Activity::NONE))
}

/// Counts a step of the thread with this number.
#[inline]
pub(super) fn stepped(thread: usize, site: Site) {
    ACTIVITY.with_borrow_mut(|threads| {
        let activity = &mut threads[thread];
        activity.steps += 1;
        if matches!(site.kind, SiteKind::Lock | SiteKind::Wait) {
            activity.locks += 1;
        }
        if site.page == Some(PageUse::Copy) {
            activity.words_copied += 1;
        }
    });
}
