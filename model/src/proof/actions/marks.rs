//! Loads of the marks, by any thread at any time.

use walbuf::checking::Site;

use super::Actions;
use super::read::turn_to_file;
use crate::proof::action::Action;
use crate::proof::logic::{Int, Place};
use crate::proof::state::*;

pub fn add(ring: &mut Actions<'_>) {
    ring.at(Site::LoadFlushed, "A thread loads `flushed`.", |step| {
        load_mark(step, &[flushed(), written(), inserted()]);
    });

    ring.at(Site::LoadWritten, "A thread loads `written`, which may end a pass over the ring.", |step| {
        let seen = load_mark(step, &[written(), inserted()]);
        turn_to_file(step, seen);
    });

    for (site, about) in [
        (Site::LoadInserted, "A thread loads `inserted` for its caller."),
        (Site::PeekInserted, "A thread loads `inserted`, to spare itself a scan."),
        (Site::GroupGoal, "A leader loads `inserted`, to choose how far to flush."),
    ] {
        ring.at(site, about, |step| _ = load_mark(step, &[inserted()]));
    }
}

/// Loads the first of `marks`. The others are the marks above it.
fn load_mark(step: &mut Action, marks: &[Place]) -> Int {
    let seen = step.load(marks[0]);
    step.duty(
        "ordered-marks-as-seen",
        "A thread finds a mark at least as far on as it has seen that mark, or a lower one, before.",
        seen.ge(told(me(), marks[0])),
    );
    tell(step, marks, seen);
    seen
}

/// Notes that the thread now expects these marks at `position` or beyond.
pub fn tell(step: &mut Action, marks: &[Place], position: Int) {
    for &mark in marks {
        step.set(told(me(), mark), told(me(), mark).max(position));
    }
}
