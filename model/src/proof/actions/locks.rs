//! Insertion locks, and the scan that turns them into the `inserted` mark.

use walbuf::checking::{Break, Site};

use super::Actions;
use super::marks::tell;
use crate::proof::action::Action;
use crate::proof::logic::{Place, ascending, forall};
use crate::proof::memory::newest;
use crate::proof::state::Inserter::{Idle, Locked, Seeking};
use crate::proof::state::*;

pub fn add(ring: &mut Actions<'_>) {
    holders(ring);
    scans(ring);
}

fn holders(ring: &mut Actions<'_>) {
    let (phase, at, end) = (inserter(me()), insert_at(me()), insert_end(me()));

    ring.at(Site::TakeLock, "A thread takes any free insertion lock.", |step| {
        let lock = any_lock(step);
        step.guard("It holds none, and this one is free.", phase.is(Idle) & newest(lock).is(FREE));
        step.update(lock, UNKNOWN);
        step.set(phase, Locked);
        step.set(own_lock(me()), lock);
        step.set(holder(lock), me());
        step.set(taken(me()), latest(lock) + 1);
    });

    let skips_header = ring.broken(Break::HeaderNotReady);
    ring.at(Site::Advertise, "An inserter that lacks its page says how far it has come.", |step| {
        let progress = chosen_position();
        step.guard("It is looking for its page.", phase.is(Seeking));
        step.guard(
            "It advertises the next position that it will store.",
            if skips_header { ascending([at, progress, end]) } else { progress.is(at) },
        );
        step.update(own_lock(me()), progress);
    });

    ring.at(Site::ReleaseLock, "An inserter frees its lock.", |step| {
        step.guard("It has filled all that it reserved.", phase.is(Locked) | (!phase.is(Idle) & at.is(end)));
        step.update(own_lock(me()), FREE);
        step.set(phase, Idle);
    });

    ring.at(Site::AbandonLock, "An inserter gives up at any point, and its lock stays taken.", |step| {
        step.guard("It holds an insertion lock.", !phase.is(Idle));
        step.update(own_lock(me()), ABANDONED);
        step.set(phase, Idle);
    });
}

fn scans(ring: &mut Actions<'_>) {
    ring.at(Site::ReadReserved, "A thread reads the end of reserved space, which begins a scan.", |step| {
        step.lock_briefly(reservation_lock());
        step.set(horizon(me()), reserved());
        step.set_each(|lock| (scanned(me(), lock), UNKNOWN.into()));
    });

    ring.at(Site::Scan, "A thread reads any insertion lock.", |step| {
        let lock = any_lock(step);
        let seen = step.load(lock);
        step.set(scanned(me(), lock), seen);
    });

    ring.at(
        Site::MarkSleeper,
        "A thread sets a lock's sleeper bit, which is no part of its value.",
        |step| {
            let lock = any_lock(step);
            step.update(lock, newest(lock));
        },
    );

    ring.at(Site::PublishInserted, "A scan raises `inserted`, unless it is already further on.", |step| {
        let finished = chosen_position();
        let allows = |lock| scanned(me(), lock).is(FREE) | finished.le(scanned(me(), lock));
        step.guard("The position was reserved when the scan began.", finished.le(horizon(me())));
        step.guard(
            "Since then it has seen every insertion lock free, or at least that far on.",
            finished.is(0) | forall(|lock| kind(lock).is(Kind::InsertLock).implies(allows(lock))),
        );
        let raised = newest(inserted()).max(finished);
        step.update(inserted(), raised);
        tell(step, &[inserted()], raised);
    });
}

fn any_lock(step: &mut Action) -> Place {
    step.guard("The word is an insertion lock.", kind(chosen_lock()).is(Kind::InsertLock));
    chosen_lock()
}
