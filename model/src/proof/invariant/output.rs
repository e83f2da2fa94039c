//! The two ways out of the ring: to the file, and to a reader.

use super::{knows, knows_below, published, sees};
use crate::proof::logic::{Clause, Int, Place, Stamp, Thread, all, ascending, clause, forall};
use crate::proof::memory::{newest, view_of, view_under};
use crate::proof::state::*;

pub fn write_out() -> Vec<Clause> {
    let (view, own_view) = (view_under(write_lock()), view_of(holder(write_lock())));
    vec![
        clause(
            "file-is-exact",
            "The file holds the log at least up to `written`.",
            newest(written()).le(sent()) & forall(|p: Int| p.lt(sent()).implies(file(p).is(appended(p)))),
        ),
        clause(
            "flushed-is-synced",
            "The file held the log up to `flushed` when it was last synced.",
            ascending([newest(flushed()), synced(), sent()]),
        ),
        clause(
            "staging-is-exact",
            "A staged word is the log's.",
            forall(|p| is_staged(p).implies(staging(p).is(appended(p)))),
        ),
        clause(
            "write-lock-carries-marks",
            "The holder of the write lock comes after all that earlier holders did and saw.",
            all([written(), flushed(), file_reads()].map(|x| view(x).ge(latest(x))))
                & sees(view, inserted(), newest(written())),
        ),
        clause(
            "writer-knows-its-bound",
            "The writer knows every word below its bound, and sees `inserted` that far on.",
            held(write_lock())
                .implies(knows_below(own_view, write_bound()) & sees(own_view, inserted(), write_bound())),
        ),
        clause(
            "file-reads-are-counted",
            "Each of the file's reads of the ring has a stamp in `file_reads`.",
            forall(|p| file_read_stamp(p).le(latest(file_reads()))),
        ),
    ]
}

pub fn reads() -> Vec<Clause> {
    let in_copy = |t| reader(t).is(Reader::Copying) | reader(t).is(Reader::Checking);
    // Each word of the copy is right, unless `tag_view` has a later value of the page's tag.
    let copy_is_sound = |phase: Reader, tag_view: fn(Thread, Place) -> Stamp| {
        forall(|(t, p): (Thread, Int)| {
            let at = read_at(t);
            (reader(t).is(phase) & p.within(at, copied(t)))
                .implies(buffer(t, p).is(appended(p)) | tag_view(t, tag(at)).gt(published(at)))
        })
    };
    vec![
        clause(
            "exact-read",
            "Every word that a read has accepted, from ring or file, is the word appended there.",
            forall(|(t, p): (Thread, Int)| {
                p.within(read_start(t), read_at(t)).implies(buffer(t, p).is(appended(p)))
            }),
        ),
        clause(
            "reader-knows-its-bound",
            "A reader knows every word below its bound.",
            forall(|(t, p): (Thread, Int)| p.lt(read_bound(t)).implies(knows(view_of(t), p))),
        ),
        clause(
            "reader-in-range",
            "A copy stays in one page and below the bound, and a file read below `written`.",
            forall(|t| {
                let at = read_at(t);
                at.ge(0)
                    & file_bound(t).le(newest(written()))
                    & in_copy(t).implies(at.lt(read_bound(t)) & ascending([at, copied(t), page_end(at)]))
            }),
        ),
        clause(
            "bad-copy-brings-later-tag",
            "If a reader has copied a wrong word, an acquire fence will show it a later tag.",
            copy_is_sound(Reader::Copying, pending),
        ),
        clause(
            "bad-copy-fails-recheck",
            "After the fence, such a reader can no longer load its page's tag.",
            copy_is_sound(Reader::Checking, current),
        ),
        clause(
            "miss-means-written",
            "After a miss, the reader sees `written` beyond its page.",
            forall(|t| {
                reader(t).is(Reader::Missed).implies(sees(view_of(t), written(), page_end(read_at(t))))
            }),
        ),
        clause(
            "bounds-cover-promise",
            "A pass's bound covers the marks seen before the read, and the file covers what it leaves of them.",
            forall(|t| {
                let at = read_at(t);
                promised(t).le(told(t, inserted()))
                    & (reader(t).is(Reader::AtPage) | in_copy(t)).implies(promised(t).le(read_bound(t)))
                    & reader(t).is(Reader::AtFile).implies(at.lt(file_bound(t)) | at.ge(promised(t)))
            }),
        ),
    ]
}
