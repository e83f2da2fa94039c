//! Reserving space and filling it, one word at a time.

use walbuf::checking::Site;

use super::Actions;
use crate::proof::action::{Action, Name};
use crate::proof::state::Inserter::{Filling, Found, Locked, Seeking};
use crate::proof::state::*;

pub fn add(ring: &mut Actions<'_>) {
    let (phase, at) = (inserter(me()), insert_at(me()));

    ring.at(Site::Reserve, "An inserter reserves any number of words, page headers included.", |step| {
        let (start, end) = (chosen_position(), chosen_end());
        step.guard("It holds an insertion lock, and has not reserved yet.", phase.is(Locked));
        step.guard("Its space follows the last reservation.", start.is(reserved()) & start.le(end));
        step.lock_briefly(reservation_lock());
        step.set(reserved(), end);
        step.set(phase, Seeking);
        step.set(insert_start(me()), start);
        step.set(at, start);
        step.set(insert_end(me()), end);
        step.set_range(start, end, owner_lock, own_lock(me()));
        step.set_range(start, end, owner_taken, taken(me()));
    });

    ring.at(Site::InsertTag, "An inserter looks whether its page is in its slot.", |step| {
        step.guard("It has words left.", (phase.is(Seeking) | phase.is(Filling)) & at.lt(insert_end(me())));
        let found = step.load(tag(at)).is(page_end(at));
        step.set(phase, found.choose::<Inserter>(Found, Seeking));
    });

    ring.at(Site::InsertFence, "An inserter fences before it stores into a page.", |step| {
        step.guard("It has seen its page's tag, or seen the page prepared under the lock.", phase.is(Found));
        step.fence();
        step.set(phase, Filling);
    });

    ring.at(Site::Copy, "An inserter stores its next word.", |step| {
        fill_next(step);
        step.store(word(at), appended(at));
        step.set(word_stamp(at), latest(word(at)) + 1);
    });

    ring.named(Name::SkipWord, "A segment switch passes over a word.", |step| {
        fill_next(step);
        step.guard("The log has a zero there.", appended(at).is(0));
    });
}

/// Moves on by a word. At a page's end, the next page has to be found.
fn fill_next(step: &mut Action) {
    let (phase, at) = (inserter(me()), insert_at(me()));
    step.guard("It has found its page and fenced.", phase.is(Filling));
    step.guard("It has words left.", at.lt(insert_end(me())));
    step.set(filled(at), true);
    step.set(at, at + 1);
    step.set_if((at + 1).is(page_end(at)), phase, Seeking);
}
