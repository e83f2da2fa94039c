//! The vocabulary: every function that a formula may mention.
//!
//! Positions count words, not bytes. A *ghost* has no counterpart in the code: it only remembers
//! the past for the invariant. All state starts at 0, false or a phase's first variant, except
//! what [`start`](super::actions::start) sets.

use super::logic::{Bool, HasSort, Int, Node, Place, Sort, Sorted, Stamp, Term, Thread};

/// An insertion lock that nobody holds.
pub const FREE: i64 = -1;
/// An insertion lock whose holder left a hole in the log.
pub const ABANDONED: i64 = -2;
/// An insertion lock that is held, with no position advertised. It is position 0, as in the code.
pub const UNKNOWN: i64 = 0;

macro_rules! enumerations {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }
        impl Sorted for $name {
            const SORT: Sort = Sort::Int;
        }
        impl From<$name> for Term<$name> {
            fn from(variant: $name) -> Self {
                Self::new(Node::Number(variant as i64))
            }
        }
    )*};
}

enumerations! {
    /// What a place is.
    Kind {
        Inserted,
        Written,
        Flushed,
        /// A ghost word whose stamps count the file's reads of the ring.
        FileReads,
        Reservation,
        Mapping,
        Writer,
        Tag,
        Word,
        InsertLock,
    }
    /// Where a thread is in an append.
    Inserter {
        Idle,
        /// It holds an insertion lock and has not reserved.
        Locked,
        /// It does not know yet that its page is prepared.
        Seeking,
        /// It knows, and the fence is next.
        Found,
        Filling,
    }
    /// Where the holder of the mapping lock is in a replacement.
    Replacer {
        Idle,
        /// It has seen that the slot's old page is written.
        Allowed,
        /// It has cleared the tag, and the fence is next.
        Retired,
        Zeroing,
    }
    /// Where a thread is in a buffer-first read.
    Reader {
        Idle,
        /// Before a pass over the ring, or in the file between two passes.
        Outside,
        /// In a pass, before a page's first check.
        AtPage,
        Copying,
        /// Between the fence and the second check.
        Checking,
        /// A check has failed.
        Missed,
        /// The pass has ended short, and the reader has loaded `written`.
        AtFile,
    }
}

/// How a symbol gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolRole {
    /// It never changes, and only the axioms limit it.
    Fixed,
    /// Each step chooses it anew, within its guards.
    Choice,
    /// Effects change it.
    State,
}

/// What the solver and the evaluator need to know of a symbol.
pub struct Signature {
    pub name: &'static str,
    pub role: SymbolRole,
    pub args: &'static [Sort],
    pub result: Sort,
}

macro_rules! vocabulary {
    ($($role:ident { $($(#[$doc:meta])* fn $name:ident($($arg:ident: $sort:ty),*) -> $result:ty;)* })*) => {
        /// A function of the vocabulary.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(non_camel_case_types)]
        pub enum Symbol {
            $($($name,)*)*
        }

        impl Symbol {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            pub fn signature(self) -> &'static Signature {
                const SIGNATURES: &[Signature] = &[$($(Signature {
                    name: stringify!($name),
                    role: SymbolRole::$role,
                    args: &[$(<$sort>::SORT),*],
                    result: <$result>::SORT,
                },)*)*];
                &SIGNATURES[self as usize]
            }
        }

        $($(
            $(#[$doc])*
            pub fn $name($($arg: $sort),*) -> $result {
                Term::new(Node::Apply(Symbol::$name, vec![$($arg.expr),*]))
            }
        )*)*
    };
}

vocabulary! {
    Fixed {
        /// The word that belongs at a position of the log.
        fn appended(p: Int) -> Int;
        /// The end of a position's page, which is that page's tag.
        fn page_end(p: Int) -> Int;
        /// The size of the ring.
        fn capacity() -> Int;
        /// The word of the ring that a position uses.
        fn word(p: Int) -> Place;
        /// The tag of a position's slot.
        fn tag(p: Int) -> Place;
        fn kind(x: Place) -> Term<Kind>;
        fn inserted() -> Place;
        fn written() -> Place;
        fn flushed() -> Place;
        fn file_reads() -> Place;
        fn reservation_lock() -> Place;
        fn mapping_lock() -> Place;
        fn write_lock() -> Place;
    }

    Choice {
        /// The thread that takes the step.
        fn me() -> Thread;
        /// The store that a load reads.
        fn chosen_stamp() -> Stamp;
        fn chosen_lock() -> Place;
        fn chosen_position() -> Int;
        fn chosen_end() -> Int;
    }

    // Memory. A view gives, for each place, the stamp of the newest store that is known.
    State {
        /// The stamp of a word's newest store.
        fn latest(x: Place) -> Stamp;
        fn value(x: Place, k: Stamp) -> Int;
        /// The view that acquiring a store gives.
        fn message(x: Place, k: Stamp, y: Place) -> Stamp;
        /// What a thread knows now.
        fn current(t: Thread, x: Place) -> Stamp;
        /// What an acquire fence would add to that.
        fn pending(t: Thread, x: Place) -> Stamp;
        /// What its last release fence covered.
        fn fenced(t: Thread, x: Place) -> Stamp;
        /// The view that a mutex's last holder left in it.
        fn handed(mutex: Place, x: Place) -> Stamp;
        fn held(mutex: Place) -> Bool;
        /// The last thread to take a mutex or an insertion lock.
        fn holder(lock: Place) -> Thread;
    }

    // Inserters, and scans of their locks.
    State {
        fn reserved() -> Int;
        fn inserter(t: Thread) -> Term<Inserter>;
        fn own_lock(t: Thread) -> Place;
        /// A thread has reserved `insert_start..insert_end`, and stores next at `insert_at`.
        fn insert_start(t: Thread) -> Int;
        fn insert_at(t: Thread) -> Int;
        fn insert_end(t: Thread) -> Int;
        /// The end of reserved space when a thread began its scan.
        fn horizon(t: Thread) -> Int;
        /// What it has last read from an insertion lock since then.
        fn scanned(t: Thread, lock: Place) -> Int;
        /// Ghost: the stamp with which a thread took its insertion lock.
        fn taken(t: Thread) -> Stamp;
        /// Ghosts: the lock under which a position was reserved, and the stamp that took it.
        fn owner_lock(p: Int) -> Place;
        fn owner_taken(p: Int) -> Stamp;
        /// Ghost: the owner has stored the position's word, or passed over it.
        fn filled(p: Int) -> Bool;
        /// Ghost: the stamp of the newest store for a position: its zero, and later its word.
        fn word_stamp(p: Int) -> Stamp;
    }

    // Under the mapping lock.
    State {
        fn replacer() -> Term<Replacer>;
        fn prepared() -> Int;
        /// The next position to zero.
        fn zeroed() -> Int;
        /// Ghost: the stamp that published the page with this end.
        fn tag_stamp(end: Int) -> Stamp;
        /// Ghost: the position for which a word of the ring was last zeroed.
        fn tenant(x: Place) -> Int;
    }

    // Under the write lock.
    State {
        /// The value of `inserted` that the holder has loaded.
        fn write_bound() -> Int;
        fn is_staged(p: Int) -> Bool;
        fn staging(p: Int) -> Int;
        fn file(p: Int) -> Int;
        /// The end of the log's words in the file.
        fn sent() -> Int;
        /// That end at the last sync.
        fn synced() -> Int;
        /// Ghost: the stamp in `file_reads` of the file's last read of a position from the ring.
        fn file_read_stamp(p: Int) -> Stamp;
    }

    // Readers.
    State {
        fn reader(t: Thread) -> Term<Reader>;
        /// A thread asks for `read_start..read_end`, and has accepted what lies below `read_at`.
        fn read_start(t: Thread) -> Int;
        fn read_at(t: Thread) -> Int;
        fn read_end(t: Thread) -> Int;
        /// The end of the copy that awaits its second check.
        fn copied(t: Thread) -> Int;
        fn buffer(t: Thread, p: Int) -> Int;
        /// The value of `inserted` that bounds the pass over the ring.
        fn read_bound(t: Thread) -> Int;
        /// The value of `written` that bounds the read from the file.
        fn file_bound(t: Thread) -> Int;
        /// Ghost: the highest value that a thread has seen in this mark or a lower one.
        fn told(t: Thread, mark: Place) -> Int;
        /// Ghost: the highest mark that it had seen when its read began.
        fn promised(t: Thread) -> Int;
    }
}
