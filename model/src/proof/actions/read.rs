//! The buffer-first read: passes over the ring, of any number of pages and words, with reads from
//! the file between them.

use walbuf::checking::{Break, Site};

use super::Actions;
use crate::proof::action::{Action, Name};
use crate::proof::logic::{Bool, Int};
use crate::proof::state::Reader::{AtFile, AtPage, Checking, Copying, Idle, Missed, Outside};
use crate::proof::state::*;

pub fn add(ring: &mut Actions<'_>) {
    let (phase, at, end) = (reader(me()), read_at(me()), read_end(me()));

    ring.named(Name::BeginRead, "A thread asks for any range, even one beyond the log.", |step| {
        step.guard("It is in no other read.", phase.is(Idle) & chosen_position().ge(0));
        step.set(phase, Outside);
        step.set(read_start(me()), chosen_position());
        step.set(at, chosen_position());
        step.set(end, chosen_end());
        step.set(promised(me()), told(me(), inserted()));
    });

    pass_over_ring(ring);

    let stays_behind = ring.broken(Break::ShortReadNoAdvance);
    ring.named(Name::ReadFile, "A reader takes its next word from the file.", |step| {
        let source = chosen_position();
        step.guard("It is in no pass over the ring.", phase.is(AtFile) | phase.is(Outside));
        step.guard("It wants the word, and has seen it written.", at.lt(end) & at.lt(file_bound(me())));
        step.guard("It reads where it has got to.", if stays_behind { source.le(at) } else { source.is(at) });
        step.set(buffer(me(), at), file(source));
        step.set(at, at + 1);
        step.set(phase, Outside);
    });

    ring.named(Name::EndRead, "A read returns.", |step| {
        let complete = (phase.is(AtPage) | phase.is(Outside)) & at.ge(end);
        let exhausted = phase.is(AtFile) & at.ge(file_bound(me()));
        step.guard("It has all that it asked for, or neither ring nor file has more.", complete | exhausted);
        step.guard("It returns just the words that it has accepted.", chosen_end().is(at));
        step.duty(
            "no-gap",
            "A read stops short only beyond every mark that its thread had seen when it began.",
            at.ge(end) | at.ge(promised(me())),
        );
        step.set(phase, Idle);
    });
}

fn pass_over_ring(ring: &mut Actions<'_>) {
    let (phase, at, next) = (reader(me()), read_at(me()), copied(me()));
    let below_bound = |p: Int| p.lt(read_bound(me())) & p.lt(read_end(me()));

    let unbounded = ring.broken(Break::ReadPastInserted);
    ring.at(Site::ReadBound, "A reader bounds its pass by `inserted`.", |step| {
        step.guard("It is in a read, and in no pass over the ring.", phase.is(Outside));
        let bound = step.load(inserted());
        step.set(read_bound(me()), if unbounded { bound.max(read_end(me())) } else { bound });
        step.set(phase, AtPage);
    });

    ring.at(Site::FirstCheck, "A reader checks its page's tag before it copies.", |step| {
        step.guard("It has come to a page below its bound.", phase.is(AtPage) & below_bound(at));
        let present = step.load(tag(at)).is(page_end(at));
        step.set(phase, present.choose::<Reader>(Copying, Missed));
        step.set(next, at);
    });

    ring.at(Site::ReadWord, "A reader copies the page's next word.", |step| {
        step.guard("It is between the first check and the fence.", phase.is(Copying));
        step.guard(
            "The word is in that page, and below its bound.",
            next.lt(page_end(at)) & below_bound(next),
        );
        let loaded = step.load_page_word(word(next));
        step.set(buffer(me(), next), loaded);
        step.set(next, next + 1);
    });

    let trusts_copy = ring.broken(Break::NoRecheck);
    ring.at(Site::RecheckFence, "A reader fences after its copy.", |step| {
        step.guard("It has been copying.", phase.is(Copying));
        step.fence();
        if trusts_copy { judge_copy(step, true.into()) } else { step.set(phase, Checking) }
    });

    ring.at(Site::Recheck, "A reader checks the tag again, and keeps or drops its copy.", |step| {
        step.guard("It has just fenced.", phase.is(Checking));
        let present = step.load(tag(at)).is(page_end(at));
        judge_copy(step, present);
    });
}

fn judge_copy(step: &mut Action, keep: Bool) {
    step.set_if(keep, read_at(me()), copied(me()));
    step.set(reader(me()), keep.choose::<Reader>(AtPage, Missed));
}

/// A reader whose pass has ended, at a miss or at its bound, has loaded `written`.
pub fn turn_to_file(step: &mut Action, written: Int) {
    let phase = reader(me());
    let pass_ended = phase.is(Missed) | (phase.is(AtPage) & read_at(me()).ge(read_bound(me())));
    step.set_if(pass_ended, file_bound(me()), written);
    step.set_if(pass_ended, phase, AtFile);
}
