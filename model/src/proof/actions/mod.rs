//! The ring's steps. Each file follows the part of `ring/` that has its name.
//!
//! Any thread may take any step whose guards hold, so one thread can insert, scan, replace and write
//! in the middle of each other, as an inserter that evicts does. Nothing waits: a step that the code
//! would wait for is one whose guard does not hold yet.

mod insert;
mod locks;
mod marks;
mod read;
mod replace;
mod write;

use std::sync::atomic::Ordering::Relaxed;

use walbuf::checking::{Break, Site};

use super::Code;
use super::action::{Action, Name};
use super::logic::Int;
use super::state::*;
use crate::engine::Sabotage;

/// The step from the all-zero state to a new, empty ring.
pub fn start() -> Action {
    let mut step = Action::new(Name::Start, "The log is empty, and every insertion lock is free.", Relaxed);
    step.set_each(|x| (value(x, 0.into()), kind(x).is(Kind::InsertLock).choose(FREE, Int::from(0))));
    step
}

/// Every step that can follow.
pub fn actions(code: &Code) -> Vec<Action> {
    let mut ring = Actions { code, list: Vec::new() };
    for part in [insert::add, locks::add, replace::add, write::add, marks::add, read::add] {
        part(&mut ring);
    }
    ring.list
}

struct Actions<'a> {
    code: &'a Code,
    list: Vec<Action>,
}

impl Actions<'_> {
    /// Adds the action for a site, with the ordering that the code has there.
    fn at(&mut self, site: Site, about: &'static str, define: impl FnOnce(&mut Action)) {
        let mut step = Action::new(Name::At(site), about, self.code.ordering(site));
        define(&mut step);
        self.list.push(step);
    }

    /// Adds an action that is no site: an unlock, a call, or I/O.
    fn named(&mut self, name: Name, about: &'static str, define: impl FnOnce(&mut Action)) {
        let mut step = Action::new(name, about, Relaxed);
        define(&mut step);
        self.list.push(step);
    }

    /// Whether a hook is switched on. The actions change with it as the code does.
    fn broken(&self, hook: Break) -> bool {
        self.code.sabotage == Sabotage::Hook(hook)
    }

    fn skipped(&self, site: Site) -> bool {
        self.code.sabotage == Sabotage::Skip(site)
    }
}
