//! Page replacement, in LSN order under the mapping lock.

use walbuf::checking::{Break, Site};

use super::Actions;
use crate::proof::action::{Action, Name};
use crate::proof::logic::{Int, forall};
use crate::proof::memory::{holding, newest};
use crate::proof::state::Replacer::{Allowed, Idle, Retired, Zeroing};
use crate::proof::state::*;

pub fn add(ring: &mut Actions<'_>) {
    let (slot_tag, new_end) = (tag(prepared()), page_end(prepared()));
    let in_phase = |phase| holding(mapping_lock()) & replacer().is(phase);

    ring.at(Site::LockMapping, "A thread takes the mapping lock.", |step| step.lock(mapping_lock()));

    let never_waits = ring.broken(Break::ReuseBeforeWritten);
    ring.at(Site::ReuseCheck, "The replacer looks whether the next slot's old page is written.", |step| {
        step.guard("It holds the mapping lock, between two pages.", in_phase(Idle));
        let is_written = step.load(written()).ge(new_end - capacity());
        step.set_if(if never_waits { true.into() } else { is_written }, replacer(), Allowed);
    });

    let keeps_tag = ring.skipped(Site::Retire);
    ring.at(Site::Retire, "The replacer clears the slot's tag.", |step| {
        step.guard("It has just seen that the old page is written.", in_phase(Allowed));
        reuse_safely(step);
        if !keeps_tag {
            step.store(slot_tag, 0);
        }
        step.set(replacer(), Retired);
    });

    ring.at(Site::RetireFence, "The replacer fences before it zeroes.", |step| {
        step.guard("It has just cleared the tag.", in_phase(Retired));
        step.fence();
        step.set(replacer(), Zeroing);
    });

    ring.at(Site::Zero, "The replacer zeroes the slot's next word.", |step| {
        let at = zeroed();
        step.guard("It has cleared the tag and fenced.", in_phase(Zeroing));
        step.guard("The page has words left.", at.lt(new_end));
        reuse_safely(step);
        step.store(word(at), 0);
        step.set(zeroed(), at + 1);
        step.set(word_stamp(at), latest(word(at)) + 1);
        step.set(tenant(word(at)), at);
    });

    ring.at(Site::PublishTag, "The replacer stores the new page's tag.", |step| {
        step.guard("It has zeroed the whole page.", in_phase(Zeroing) & zeroed().is(new_end));
        step.store(slot_tag, new_end);
        step.set(tag_stamp(new_end), latest(slot_tag) + 1);
        step.set(prepared(), new_end);
        step.set(replacer(), Idle);
    });

    ring.named(
        Name::UnlockMapping,
        "The replacer leaves, and knows whether its own page is there.",
        |step| {
            step.guard("It is between two pages.", replacer().is(Idle));
            step.unlock(mapping_lock());
            let found = inserter(me()).is(Inserter::Seeking) & insert_at(me()).lt(prepared());
            step.set_if(found, inserter(me()), Inserter::Found);
        },
    );
}

/// The property `safe-reuse`. No later file write reads those pages, as it starts at `written`.
fn reuse_safely(step: &mut Action) {
    step.duty(
        "safe-reuse",
        "Every earlier page of the slot is written, and the file's reads of it happen before this step.",
        forall(|p: Int| {
            (p.lt(prepared()) & tag(p).is(tag(prepared()))).implies(
                page_end(p).le(newest(written())) & current(me(), file_reads()).ge(file_read_stamp(p)),
            )
        }),
    );
}
