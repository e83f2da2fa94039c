//! Inserters, which finish in any order, and what a scan of their locks learns.

use super::{knows, knows_place, published};
use crate::proof::logic::{Bool, Clause, Int, Stamp, Thread, ascending, clause, forall};
use crate::proof::memory::{message_of, newest, view_of};
use crate::proof::state::*;

/// The thread has reserved space, and still holds its insertion lock.
fn inserting(t: Thread) -> Bool {
    inserter(t).is(Inserter::Seeking) | has_page(t)
}

fn at_work(t: Thread, p: Int) -> Bool {
    inserting(t) & p.within(insert_start(t), insert_end(t))
}

fn has_page(t: Thread) -> Bool {
    inserter(t).is(Inserter::Found) | inserter(t).is(Inserter::Filling)
}

/// This value of an insertion lock says that its holder has nothing left to store at `p`.
fn passes(lock_value: Int, p: Int) -> Bool {
    lock_value.is(FREE) | p.lt(lock_value)
}

pub fn insertion() -> Vec<Clause> {
    vec![
        clause(
            "one-holder",
            "An inserter is the one holder of its insertion lock, and knows that it took it.",
            forall(|t| {
                let lock = own_lock(t);
                (!inserter(t).is(Inserter::Idle)).implies(
                    (inserter(t).is(Inserter::Locked) | inserting(t))
                        & kind(lock).is(Kind::InsertLock)
                        & holder(lock).is(t)
                        & newest(lock).ge(0)
                        & ascending([0.into(), taken(t), latest(lock)])
                        & taken(t).le(current(t, lock)),
                )
            }),
        ),
        clause(
            "lock-is-silent-before-reserving",
            "From its taking to the reservation, a lock advertises nothing.",
            forall(|(t, k)| {
                (inserter(t).is(Inserter::Locked) & ascending([taken(t), k, latest(own_lock(t))]))
                    .implies(value(own_lock(t), k).is(UNKNOWN))
            }),
        ),
        clause(
            "insertion-in-range",
            "An inserter stays inside its reservation.",
            forall(|t| {
                inserting(t).implies(ascending([
                    0.into(),
                    insert_start(t),
                    insert_at(t),
                    insert_end(t),
                    reserved(),
                ]))
            }),
        ),
        clause(
            "reservations-are-disjoint",
            "What an inserter has reserved belongs to its lock, and so to no other inserter.",
            forall(|(t, p)| at_work(t, p).implies(owner_lock(p).is(own_lock(t)))),
        ),
        clause(
            "words-behind-inserter",
            "An inserter knows the words that it has passed.",
            forall(|(t, p): (Thread, Int)| {
                (inserting(t) & p.within(insert_start(t), insert_at(t))).implies(knows(view_of(t), p))
            }),
        ),
        clause(
            "words-ahead-of-inserter",
            "The words that it has not passed are unfilled.",
            forall(|(t, p): (Thread, Int)| {
                (inserting(t) & p.within(insert_at(t), insert_end(t))).implies(!filled(p))
            }),
        ),
        clause(
            "inserter-knows-its-page",
            "Once it has found its page, it comes after the page's tag and the zeroing of its words.",
            forall(|t| has_page(t).implies(insert_at(t).lt(prepared())))
                & forall(|(t, p): (Thread, Int)| {
                    (has_page(t) & p.within(insert_at(t), insert_end(t)) & p.lt(page_end(insert_at(t))))
                        .implies(knows_place(view_of(t), p))
                }),
        ),
        clause(
            "words-follow-tag",
            "While it fills a page, its last release fence covers the page's tag.",
            forall(|t| {
                (inserter(t).is(Inserter::Filling) & insert_at(t).lt(insert_end(t)))
                    .implies(fenced(t, tag(insert_at(t))).ge(published(insert_at(t))))
            }),
        ),
    ]
}

pub fn scans() -> Vec<Clause> {
    vec![
        clause(
            "reservation-carries-lock",
            "Whoever takes the reservation lock knows that each reserved position's lock was taken.",
            forall(|p: Int| {
                let lock = owner_lock(p);
                p.lt(reserved()).implies(
                    kind(lock).is(Kind::InsertLock)
                        & ascending([0.into(), owner_taken(p), latest(lock)])
                        & owner_taken(p).le(handed(reservation_lock(), lock)),
                )
            }),
        ),
        clause(
            "lock-remembers-holders",
            "A held lock's newest message has the words of all its earlier holders.",
            forall(|(t, p): (Thread, Int)| {
                let lock = own_lock(t);
                (!inserter(t).is(Inserter::Idle) & p.lt(reserved()) & owner_lock(p).is(lock))
                    .implies(at_work(t, p) | knows(message_of(lock, latest(lock)), p))
            }),
        ),
        clause(
            "lock-carries-words",
            "Once a position's lock is taken, whoever acquires a value that passes it knows its word.",
            forall(|(p, k): (Int, Stamp)| {
                let lock = owner_lock(p);
                (p.lt(reserved()) & ascending([owner_taken(p), k, latest(lock)]) & passes(value(lock, k), p))
                    .implies(knows(message_of(lock, k), p))
            }),
        ),
        clause(
            "scan-follows-reservations",
            "A scan knows that the lock of each position below its horizon was taken.",
            forall(|t| horizon(t).le(reserved()))
                & forall(|(t, p): (Thread, Int)| {
                    p.lt(horizon(t)).implies(current(t, owner_lock(p)).ge(owner_taken(p)))
                }),
        ),
        clause(
            "scan-collects-words",
            "A scan knows each word below its horizon whose lock it has seen pass it.",
            forall(|(t, p): (Thread, Int)| {
                (p.lt(horizon(t)) & passes(scanned(t, owner_lock(p)), p)).implies(knows(view_of(t), p))
            }),
        ),
    ]
}
