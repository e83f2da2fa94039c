//! What must hold of any WAL buffers, ours or PostgreSQL's, at every store: `ordered-marks`, and that no page
//! is reused before it is written.

use std::cell::Cell;
use std::hash::Hash;

use walbuf::checking::{Geometry, PageUse, Role, Var};

use crate::engine::rules::{self, Racer, RacingAccess, Rules};
use crate::engine::{Plan, observer};
use crate::property::{Property, Violation, lsn};
use crate::spec::Marks;

thread_local!(static MARKS: Cell<Marks> = Cell::default());

/// What a recording of buffers has attached to it.
pub struct Sizes {
    /// The bytes of a page, for a trace's picture.
    pub page: u64,
    /// The ring's geometry, if the threads run our ring and nothing else. They must then conform to the proof.
    pub ring: Option<Geometry>,
}

/// What a ring's caller or file sees of it, for the proof. `at` is a position in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Landmark {
    /// A reservation, with its page headers and padding.
    Reserved { at: u64, len: usize },
    /// A file write has ended.
    Wrote { at: u64, bytes: Vec<u8> },
    /// A sync has ended.
    Synced,
    /// A buffer-first read begins.
    Asks { at: u64, len: usize },
    /// It reads from the file.
    ReadFile { at: u64, len: usize },
    /// It ends.
    Returns { at: u64, bytes: Vec<u8> },
}

/// Has the engine check the buffers that this thread makes from here on.
pub fn watch() {
    rules::enforce(&BufferRules);
}

/// A plan whose threads run a whole log, with pages of this size. A copy to or from a page is one step.
pub fn log_plan(page: u64) -> Plan {
    Plan::default().attach(Sizes { page, ring: None }).whole_pages()
}

/// A plan whose threads run our ring and nothing else.
pub fn ring_plan(geometry: Geometry) -> Plan {
    Plan::default().attach(Sizes { page: geometry.layout.page, ring: Some(geometry) })
}

/// The newest values of the newest buffers' marks, whatever any thread has seen of them.
pub fn marks() -> Marks {
    fact_of_marks(|marks| marks)
}

/// One fact about those values. As with [`Shared::look`](crate::engine::Shared::look), the caller learns no more.
pub fn fact_of_marks<T: Hash>(fact: impl Fn(Marks) -> T) -> T {
    rules::own_fact(fact(MARKS.get()))
}

fn set_marks(marks: Marks) {
    MARKS.set(marks);
    rules::own_values_are([marks.flushed, marks.written, marks.inserted]);
}

struct BufferRules;

impl Rules for BufferRules {
    fn created(&self, var: Var, value: u64) {
        if var.role() == Role::Inserted {
            set_marks(Marks { flushed: value, written: value, inserted: value });
        }
    }

    fn stored(&self, var: Var, old: u64, new: u64) {
        let before = MARKS.get();
        let after = match var.role() {
            Role::Inserted => Marks { inserted: new, ..before },
            Role::Written => Marks { written: new, ..before },
            Role::Flushed => Marks { flushed: new, ..before },
            // An atomic operation that changes nothing only looks at the tag.
            Role::Tag if new != old => return require_written(var.index, old, before.written),
            _ => return,
        };
        set_marks(after);
        if !after.may_follow(before) {
            observer::violate(Property::OrderedMarks, format!("The marks go from ({before}) to ({after})."));
        }
    }

    fn is_data(&self, var: Var) -> bool {
        matches!(var.role(), Role::PageWord | Role::PageLsn)
    }

    fn race(&self, earlier: Racer, later: Racer) -> Violation {
        let is_reuse = page_use(later) == Some(PageUse::Zero);
        Violation {
            property: if is_reuse { Property::SafeReuse } else { Property::ExactRead },
            message: format!(
                "Nothing orders {} before {}, so the two can mix.",
                describe(earlier),
                describe(later)
            ),
            race: true,
        }
    }
}

/// A slot is being taken from the page that ends at `page_end`.
fn require_written(slot: usize, page_end: u64, written: u64) {
    rules::consult_own_values();
    if page_end > written {
        let (page_end, written) = (lsn(page_end), lsn(written));
        let message = format!(
            "Slot {slot} is taken from the page that ends at {page_end}, but WAL is written only up to {written}."
        );
        observer::violate(Property::SafeReuse, message);
    }
}

fn page_use(racer: Racer) -> Option<PageUse> {
    match racer.access {
        RacingAccess::Store(site) => site?.page,
        RacingAccess::FileWrite => None,
    }
}

fn describe(racer: Racer) -> String {
    let deed = match (racer.access, page_use(racer)) {
        (RacingAccess::FileWrite, _) => "write of the page to the file",
        (_, Some(PageUse::Zero)) => "zeroing of the page",
        (_, Some(PageUse::Fill)) => "copy into the page",
        _ => "store",
    };
    format!("the {}'s {deed}", racer.thread)
}
