//! All that the proof assumes of the ring's geometry. Any page size and number of slots meets it.

use super::logic::{Clause, Int, all, clause, forall};
use super::state::*;

pub fn axioms() -> Vec<Clause> {
    let named = [
        (inserted(), Kind::Inserted),
        (written(), Kind::Written),
        (flushed(), Kind::Flushed),
        (file_reads(), Kind::FileReads),
        (reservation_lock(), Kind::Reservation),
        (mapping_lock(), Kind::Mapping),
        (write_lock(), Kind::Writer),
    ];
    vec![
        clause(
            "distinct-places",
            "The marks, the mutexes, the tags and the words of the ring are all different places.",
            all(named.map(|(place, its_kind)| kind(place).is(its_kind)))
                & forall(|p| kind(tag(p)).is(Kind::Tag))
                & forall(|p| kind(word(p)).is(Kind::Word)),
        ),
        clause(
            "pages-are-intervals",
            "A page ends after each of its positions, and pages do not overlap.",
            forall(|p: Int| p.lt(page_end(p)))
                & forall(|(p, q): (Int, Int)| p.lt(page_end(q)).implies(page_end(p).le(page_end(q)))),
        ),
        clause(
            "one-slot-a-page",
            "The positions of a page share a tag.",
            forall(|(p, q)| page_end(p).is(page_end(q)).implies(tag(p).is(tag(q)))),
        ),
        clause(
            "shared-words",
            "Two positions that use one word lie in different pages of one slot.",
            forall(|(p, q)| {
                (word(p).is(word(q)) & !p.is(q)).implies(tag(p).is(tag(q)) & !page_end(p).is(page_end(q)))
            }),
        ),
        clause(
            "laps",
            "Two pages of one slot lie at least the size of the ring apart.",
            capacity().gt(0)
                & forall(|(p, q)| {
                    (tag(p).is(tag(q)) & page_end(p).lt(page_end(q)))
                        .implies(page_end(p).le(page_end(q) - capacity()))
                }),
        ),
    ]
}
