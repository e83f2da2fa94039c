//! `walbuf prove`: `exact-read`, `no-gap`, `ordered-marks` and `safe-reuse`, for any number of
//! threads, insertion locks, slots and laps, under release/acquire memory.
//!
//! The proof is an inductive invariant. Read it in this order:
//!
//! | File | Holds |
//! |---|---|
//! | `state` | The vocabulary. |
//! | `axioms` | What is assumed of the geometry. |
//! | `memory` | Loads, stores, fences and mutexes. |
//! | `actions` | The ring's steps, with the duties `no-gap`, `safe-reuse` and `ordered-marks-as-seen`. |
//! | `invariant` | What every step keeps, `exact-read` and `ordered-marks` among it. |
//!
//! `logic` and `action` are the notation. `smt`, `triggers` and `solver` take it to a solver. The rest
//! ties it to the shipped code: `code` records the orderings, `run` follows a recorded execution by
//! way of `encoding` and `world`, `mismatch` says where that fails, and `conformance` and `witness` choose
//! the executions.

mod action;
mod actions;
mod axioms;
mod code;
mod conformance;
mod encoding;
mod invariant;
mod logic;
mod memory;
mod mismatch;
mod run;
mod smt;
mod solver;
mod state;
mod triggers;
mod witness;
mod world;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use self::action::{Action, Name};
pub use self::code::{Code, ring_scenarios, runs_ring_alone};
pub use self::conformance::{Conformance, Coverage};
use self::logic::Clause;
pub use self::mismatch::Mismatch;
pub use self::run::OUTSIDE;
pub use self::smt::{Obligation, Script};
pub use self::solver::{Answer, Solver};
pub use self::witness::{Witness, WitnessStep};
use crate::sites::{self, Site};

/// The axioms, actions and invariant for one version of the code.
#[derive(Clone)]
pub struct Proof {
    axioms: Arc<[Clause]>,
    invariant: Arc<[Clause]>,
    actions: Arc<BTreeMap<Name, Action>>,
    code: Arc<Code>,
}

impl Proof {
    /// The proof for this code's orderings.
    pub fn new(code: &Code) -> Self {
        let actions = std::iter::once(actions::start()).chain(actions::actions(code));
        Self {
            axioms: axioms::axioms().into(),
            invariant: invariant::invariant().into(),
            actions: Arc::new(actions.map(|action| (action.name, action)).collect()),
            code: Arc::new(code.clone()),
        }
    }

    /// The obligations: one script for the start, and one for each action.
    pub fn scripts(&self) -> Vec<Script> {
        let in_protocol_order = self.actions.values().sorted_by_key(|action| match action.name {
            Name::Start => 0,
            Name::At(site) => 1 + sites::all().take_while(|&earlier| earlier != site).count(),
            _ => usize::MAX,
        });
        in_protocol_order.map(|action| Script::new(&self.axioms, &self.invariant, action)).collect()
    }

    /// The name and the sentence of each clause of the invariant.
    pub fn clauses(&self) -> Vec<(&'static str, &'static str)> {
        self.invariant.iter().map(|clause| (clause.name, clause.about)).collect()
    }

    /// Whether a site is one of the actions.
    pub fn covers(&self, site: Site) -> bool {
        self.actions.contains_key(&Name::At(site))
    }

    fn action(&self, name: Name) -> Result<&Action, String> {
        self.actions.get(&name).ok_or_else(|| format!("The proof has no such step at {name}."))
    }
}
