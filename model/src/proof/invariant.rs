//! The invariant. It holds at the start, and every action keeps it.
//!
//! Two ideas carry it. *Knowledge of a word* ([`knows`]) travels from its inserter through the
//! insertion lock, a scan and `inserted`, to the writer and the readers. And *whatever overwrites a
//! word* carries a newer tag in its message, so that a reader that copies it fails its second check.

use super::logic::{Bool, Clause, Int, Place, Stamp, Thread, all, ascending, clause, forall};
use super::memory::{View, message_of, newest, view_of, view_under};
use super::state::*;

pub fn invariant() -> Vec<Clause> {
    [views, marks, pages, replacement, insertion, scans, write_out, reads]
        .into_iter()
        .flat_map(|part| part())
        .collect()
}

/// The stamp that published the page of `p`.
fn published(p: Int) -> Stamp {
    tag_stamp(page_end(p))
}

/// The view knows the newest store for `p`, and the tag of its page.
fn knows_place(view: impl View, p: Int) -> Bool {
    view(word(p)).ge(word_stamp(p)) & view(tag(p)).ge(published(p))
}

/// `p` has its final word, and the view can load neither an older word nor an older tag.
fn knows(view: impl View, p: Int) -> Bool {
    filled(p) & knows_place(view, p)
}

fn knows_below(view: impl View, end: Int) -> Bool {
    forall(|p: Int| p.lt(end).implies(knows(view, p)))
}

/// The oldest store to `mark` that this view can load is at `position` or beyond.
fn sees(view: impl View, mark: Place, position: Int) -> Bool {
    position.le(value(mark, view(mark)))
}

/// `claim` holds of the message and the value of every store to `x`.
fn each_store<V: View>(
    x: Place,
    view: impl Fn(Place, Stamp) -> V,
    claim: impl FnOnce(V, Int) -> Bool,
) -> Bool {
    forall(|k: Stamp| k.le(latest(x)).implies(claim(view(x, k), value(x, k))))
}

/// The last store to each word of the pages up to `end`, and the file's reads of them, happen before.
fn done_with(view: impl View, end: Int) -> Bool {
    forall(|p| page_end(p).le(end).implies(knows(view, p) & view(file_reads()).ge(file_read_stamp(p))))
}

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

fn views() -> Vec<Clause> {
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

fn marks() -> Vec<Clause> {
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

fn pages() -> Vec<Clause> {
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

fn replacement() -> Vec<Clause> {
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

fn insertion() -> Vec<Clause> {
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

fn scans() -> Vec<Clause> {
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

fn write_out() -> Vec<Clause> {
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

fn reads() -> Vec<Clause> {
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
