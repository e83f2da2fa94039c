//! Views and marks: what acquiring each mark gives.

use super::{done_with, knows_below, sees};
use crate::proof::logic::{Bool, Clause, Int, Place, Stamp, all, ascending, clause, forall};
use crate::proof::memory::{SymbolicView, message_of, newest, view_of};
use crate::proof::state::*;

pub fn views() -> Vec<Clause> {
    let exists = |k: Stamp, x| ascending([0.into(), k, latest(x)]);
    vec![
        clause("stamps", "Stamps count from 0.", forall(|x| latest(x).ge(0))),
        clause(
            "threads-know-real-stores",
            "A thread's views name only stores that have been made.",
            all([current, pending, fenced].map(|view| forall(|(t, x)| exists(view(t, x), x)))),
        ),
        clause(
            "messages-name-real-stores",
            "So do the messages of stores, and the views in mutexes.",
            forall(|((x, k), y)| exists(message(x, k, y), y))
                & forall(|(mutex, x)| exists(handed(mutex, x), x)),
        ),
    ]
}

pub fn marks() -> Vec<Clause> {
    let each_mark = |claim: fn(Place) -> Bool| all([flushed(), written(), inserted()].map(claim));
    vec![
        clause(
            "ordered-marks",
            "0 <= flushed <= written <= inserted <= reserved.",
            ascending([0.into(), newest(flushed()), newest(written()), newest(inserted()), reserved()]),
        ),
        clause(
            "marks-never-go-back",
            "Each store to a mark is at least as high as every earlier one.",
            each_mark(|mark| {
                forall(|(j, k)| ascending([j, k, latest(mark)]).implies(value(mark, j).le(value(mark, k))))
            }),
        ),
        clause(
            "inserted-carries-words",
            "Whoever acquires `inserted` knows every word below it.",
            each_store(inserted(), message_of, knows_below),
        ),
        clause(
            "written-carries-inserted",
            "Whoever acquires `written` sees `inserted` as far on.",
            each_store(written(), message_of, |view, mark| sees(view, inserted(), mark)),
        ),
        clause(
            "written-frees-pages",
            "Whoever acquires `written` comes after all stores to the pages below it, and their write.",
            each_store(written(), message_of, done_with),
        ),
        clause(
            "flushed-carries-marks",
            "Whoever acquires `flushed` sees `written` and `inserted` as far on.",
            each_store(flushed(), message_of, |view, mark| {
                sees(view, written(), mark) & sees(view, inserted(), mark)
            }),
        ),
        clause(
            "told-marks-stay",
            "A thread can no longer load a mark below what it has seen of that mark or a lower one.",
            each_mark(|mark| forall(|t| sees(view_of(t), mark, told(t, mark)))),
        ),
    ]
}

/// `claim` holds of the message and the value of every store to `x`.
fn each_store<V: SymbolicView>(
    x: Place,
    view: impl Fn(Place, Stamp) -> V,
    claim: impl FnOnce(V, Int) -> Bool,
) -> Bool {
    forall(|k: Stamp| k.le(latest(x)).implies(claim(view(x, k), value(x, k))))
}
