//! The scenarios. Each is written once, calls the shipped functions, and runs under any engine.

mod commit;
mod crash;
mod damage;
mod failure;
mod folder;
mod insert;
mod large;
mod pool;
mod read;
mod readers;
mod tasks;

use crate::disk::Faults;
use crate::engine::weak::{Bounds, UNBOUNDED};
use crate::engine::{Plan, observer};
use crate::property::Property;

const ONE_CRASH: Faults = Faults { crashes: 1, errors: 0, shorts: 0 };
const ONE_ERROR: Faults = Faults { crashes: 0, errors: 1, shorts: 0 };

/// Threads on a small log, and what they must get up to.
pub struct Scenario {
    /// The value of `--scenario`.
    pub name: &'static str,
    /// One line on what races with what.
    pub about: &'static str,
    /// Each of these must be reached by some execution, or the search has missed the point.
    pub outcomes: &'static [&'static str],
    /// How the weak-memory engine searches it.
    pub depth: Depth,
    /// Sets up one execution for the weak-memory engine.
    pub plan: &'static (dyn Fn() -> Plan + Send + Sync),
    /// The same for loom, with its preemption bound. loom cannot choose disk faults, and takes at
    /// most four threads.
    pub loom: Option<(fn() -> Plan, u32)>,
}

/// How far a default search goes. `--deep` adds a preemption to a bound, or multiplies the samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Every execution with at most this many preemptions, which may be [`UNBOUNDED`].
    Complete(u32),
    /// The same, for a scenario that is too large unless its stale reads are limited too.
    Limited {
        /// The most preemptions in an execution.
        preemptions: u32,
        /// The most stale reads in an execution.
        stale_reads: u32,
    },
    /// This many executions each from shuttle's random and PCT schedulers.
    Sampled(u64),
}

impl Scenario {
    /// The same scenario for the weak-memory engine alone, in which only `property` can fail, if one is given.
    pub fn only(&'static self, property: Option<Property>) -> &'static Self {
        let Some(property) = property else { return self };
        let plan = move || {
            observer::ask_only_about(property);
            (self.plan)()
        };
        Box::leak(Box::new(Self { plan: Box::leak(Box::new(plan)), loom: None, ..*self }))
    }

    /// The same scenario for the weak-memory engine alone.
    pub fn without_loom(&'static self) -> &'static Self {
        if self.loom.is_none() { self } else { Box::leak(Box::new(Self { loom: None, ..*self })) }
    }

    /// The most stale reads in an execution of a complete search, if they are limited.
    pub fn stale_reads(&self) -> Option<u32> {
        match self.depth {
            Depth::Limited { stale_reads, .. } => Some(stale_reads),
            Depth::Complete(_) | Depth::Sampled(_) => None,
        }
    }

    /// The bounds of a complete search with at most this many preemptions.
    pub fn bounds(&self, preemptions: u32) -> Bounds {
        Bounds { preemptions, stale_reads: self.stale_reads().unwrap_or(u32::MAX), races: true }
    }
}

/// A scenario that both engines search completely, within these preemption bounds.
macro_rules! on_both_engines {
    ($plan:ident, weak: $weak:expr, loom: $loom:expr, $name:expr, $about:expr, $outcomes:expr) => {
        $crate::scenarios::Scenario {
            name: $name,
            about: $about,
            outcomes: $outcomes,
            depth: $crate::scenarios::Depth::Complete($weak),
            plan: &$plan::<$crate::engine::weak::Weak>,
            loom: Some(($plan::<$crate::engine::loom::Loom>, $loom)),
        }
    };
}
use on_both_engines;

/// Every scenario, from the smallest up, and then the pool's.
pub fn all() -> impl Iterator<Item = &'static Scenario> {
    [
        read::SCENARIOS,
        insert::SCENARIOS,
        commit::SCENARIOS,
        failure::SCENARIOS,
        tasks::SCENARIOS,
        readers::SCENARIOS,
        crash::SCENARIOS,
        folder::SCENARIOS,
        damage::SCENARIOS,
        large::SCENARIOS,
        pool::SCENARIOS,
    ]
    .into_iter()
    .flatten()
}

/// The scenario of this name.
pub fn find(name: &str) -> Option<&'static Scenario> {
    all().find(|scenario| scenario.name == name)
}
