//! Tags, the words of the ring, and the replacement in progress.

use super::{done_with, published, sees};
use crate::proof::logic::{Clause, Int, Stamp, ascending, clause, forall};
use crate::proof::memory::{message_of, newest, view_of, view_under};
use crate::proof::state::*;

pub fn pages() -> Vec<Clause> {
    vec![
        clause(
            "prepared-pages",
            "Whole pages are prepared, at most a ring's size beyond `written`.",
            prepared().ge(0)
                & (prepared() - capacity()).le(newest(written()))
                & forall(|p: Int| p.lt(prepared()).implies(page_end(p).le(prepared()))),
        ),
        clause(
            "tag-published",
            "A prepared page's tag was stored.",
            forall(|p: Int| {
                p.lt(prepared()).implies(
                    ascending([1.into(), published(p), latest(tag(p))])
                        & value(tag(p), published(p)).is(page_end(p)),
                )
            }),
        ),
        clause(
            "tag-stored-once",
            "No other store gives the slot that tag.",
            forall(|(p, k): (Int, Stamp)| {
                (k.le(latest(tag(p))) & value(tag(p), k).is(page_end(p)))
                    .implies(p.lt(prepared()) & k.is(published(p)))
            }),
        ),
        clause(
            "tags-in-order",
            "A slot's pages are published in the order of the log.",
            forall(|(p, q): (Int, Int)| {
                (q.lt(prepared()) & tag(p).is(tag(q)) & page_end(p).lt(page_end(q)))
                    .implies(published(p).lt(published(q)))
            }),
        ),
        clause(
            "tag-carries-zeros",
            "Whoever acquires a page's tag comes after the zeroing of its unfilled words.",
            forall(|p: Int| {
                (p.lt(prepared()) & !filled(p))
                    .implies(message(tag(p), published(p), word(p)).ge(word_stamp(p)))
            }),
        ),
        clause(
            "later-tags-carry-written",
            "Whoever acquires a later value of the slot's tag sees `written` beyond the page.",
            forall(|(p, k): (Int, Stamp)| {
                (p.lt(prepared()) & published(p).lt(k) & k.le(latest(tag(p)))).implies(sees(
                    message_of(tag(p), k),
                    written(),
                    page_end(p),
                ))
            }),
        ),
        clause(
            "filled-positions",
            "Only positions that are reserved and prepared get filled, and all below `inserted` are.",
            forall(|p| filled(p).implies(p.lt(reserved()) & p.lt(prepared())))
                & forall(|p: Int| p.lt(newest(inserted())).implies(filled(p))),
        ),
        clause(
            "word-contents",
            "The store for a position holds zero until it is filled, and then the log's word.",
            forall(|p: Int| {
                p.lt(zeroed()).implies(
                    ascending([1.into(), word_stamp(p), latest(word(p))])
                        & value(word(p), word_stamp(p)).is(filled(p).choose(appended(p), Int::from(0))),
                )
            }),
        ),
        clause(
            "unwritten-pages-stay",
            "Nothing overwrites a word before its whole page is written.",
            forall(|p: Int| {
                (p.lt(zeroed()) & page_end(p).gt(newest(written())))
                    .implies(latest(word(p)).is(word_stamp(p)) & tenant(word(p)).is(p))
            }),
        ),
        clause(
            "overwrites-carry-later-tag",
            "The message of any store that overwrites a log's word has a later value of its tag.",
            forall(|(p, k): (Int, Stamp)| {
                (filled(p) & word_stamp(p).lt(k) & k.le(latest(word(p))))
                    .implies(message(word(p), k, tag(p)).gt(published(p)))
            }),
        ),
        clause(
            "tenants",
            "A word's newest store is its first value, or the store for its tenant.",
            forall(|p| {
                let (x, q) = (word(p), tenant(word(p)));
                latest(x).is(0) | (q.within(0.into(), zeroed()) & word(q).is(x) & latest(x).is(word_stamp(q)))
            }),
        ),
    ]
}

pub fn replacement() -> Vec<Clause> {
    let (who, slot_tag, new_end) = (holder(mapping_lock()), tag(prepared()), page_end(prepared()));
    let (view, old_end) = (view_under(mapping_lock()), new_end - capacity());
    let after_old_pages =
        |k: Stamp| forall(|p: Int| (p.lt(prepared()) & tag(p).is(slot_tag)).implies(published(p).lt(k)));
    vec![
        clause(
            "zeroing-progress",
            "Only the page that is being replaced is partly zeroed.",
            ascending([prepared(), zeroed(), new_end])
                & (replacer().is(Replacer::Zeroing) | zeroed().is(prepared())),
        ),
        clause(
            "mapping-lock-carries-pages",
            "The holder of the mapping lock knows every tag, and the zeroing of every unfilled word.",
            forall(|p| view(tag(p)).ge(latest(tag(p))))
                & forall(|p: Int| (p.lt(zeroed()) & !filled(p)).implies(view(word(p)).ge(word_stamp(p)))),
        ),
        clause(
            "replacer-saw-written",
            "During a replacement, the lock's holder has acquired `written` beyond the old page.",
            (!replacer().is(Replacer::Idle)).implies(
                held(mapping_lock())
                    & sees(view_of(who), written(), old_end)
                    & done_with(view_of(who), old_end),
            ),
        ),
        clause(
            "old-tag-is-gone",
            "After the retiring store, the slot's tag is newer than all its old pages.",
            replacer().is(Replacer::Retired).implies(after_old_pages(latest(slot_tag))),
        ),
        clause(
            "zeros-follow-retirement",
            "While it zeroes, the replacer's last release fence covers that store.",
            replacer().is(Replacer::Zeroing).implies(after_old_pages(fenced(who, slot_tag))),
        ),
    ]
}
