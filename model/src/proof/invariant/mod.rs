//! The invariant. It holds at the start, and every action keeps it.
//!
//! Two ideas carry it. *Knowledge of a word* ([`knows`]) travels from its inserter through the
//! insertion lock, a scan and `inserted`, to the writer and the readers. And *whatever overwrites a
//! word* carries a newer tag in its message, so that a reader that copies it fails its second check.

mod insert;
mod marks;
mod output;
mod pages;

use super::logic::{Bool, Clause, Int, Place, Stamp, forall};
use super::memory::SymbolicView;
use super::state::*;

pub fn invariant() -> Vec<Clause> {
    let (memory, ring) = ([marks::views(), marks::marks()], [pages::pages(), pages::replacement()]);
    let (input, output) = ([insert::insertion(), insert::scans()], [output::write_out(), output::reads()]);
    [memory, ring, input, output].concat().concat()
}

/// The stamp that published the page of `p`.
fn published(p: Int) -> Stamp {
    tag_stamp(page_end(p))
}

/// The view knows the newest store for `p`, and the tag of its page.
fn knows_place(view: impl SymbolicView, p: Int) -> Bool {
    view(word(p)).ge(word_stamp(p)) & view(tag(p)).ge(published(p))
}

/// `p` has its final word, and the view can load neither an older word nor an older tag.
fn knows(view: impl SymbolicView, p: Int) -> Bool {
    filled(p) & knows_place(view, p)
}

fn knows_below(view: impl SymbolicView, end: Int) -> Bool {
    forall(|p: Int| p.lt(end).implies(knows(view, p)))
}

/// The oldest store to `mark` that this view can load is at `position` or beyond.
fn sees(view: impl SymbolicView, mark: Place, position: Int) -> Bool {
    position.le(value(mark, view(mark)))
}

/// The last store to each word of the pages up to `end`, and the file's reads of them, happen before.
fn done_with(view: impl SymbolicView, end: Int) -> Bool {
    forall(|p| page_end(p).le(end).implies(knows(view, p) & view(file_reads()).ge(file_read_stamp(p))))
}
