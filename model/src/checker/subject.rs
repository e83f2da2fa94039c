//! What the checker asks of a subject.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Barrier, Compiled, Coverage, SearchResult, Unreached, Weakening};
use crate::check::{Campaign, Job, Method};
use crate::engine::weak::Schedule;
use crate::machines::MachineOptions;
use crate::property::Property;
use crate::scenarios::Scenario;

/// Code that can be checked: the Rust log, or a tree of PostgreSQL.
pub trait Subject: Sync {
    /// Its scenarios, in the order in which they run.
    fn scenarios(&self) -> Vec<&'static Scenario>;

    /// What those require.
    fn properties(&self) -> Vec<Property>;

    /// Answers a request, unless `cancel` is set first. Wherever its code runs, a [`super::Searcher`] does
    /// the work.
    fn search(&self, request: &Request, cancel: &AtomicBool) -> Option<SearchResult>;

    /// The searches from which an audit learns which scenarios come to which barrier.
    fn survey(&self, scenarios: &[&'static Scenario], campaign: &Campaign) -> Vec<Job>;

    /// What an audit weakens after those searches, in the order of the source.
    fn barriers(&self, surveyed: &Coverage) -> Vec<Barrier>;

    /// Shows that a pass of this build can mean something, if that is in doubt.
    fn self_test(&self) -> Option<SearchResult> {
        None
    }

    /// What its verdicts rest on, if it is a tree.
    fn tree_facts(&self) -> Option<TreeFacts> {
        None
    }

    /// What its build has, if it is a tree.
    fn compiled(&self) -> Compiled {
        Compiled::default()
    }

    /// Its code that has not run, if it counts lines.
    fn unreached(&self, _run: &Coverage) -> Option<Unreached> {
        None
    }
}

/// One search of one scenario.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// The scenario's name.
    pub scenario: String,
    /// Which executions.
    pub task: Task,
    /// The campaign that it belongs to.
    pub campaign: Campaign,
    /// How long it may take.
    pub time: Option<Duration>,
    /// What is switched off.
    pub weakened: Vec<Weakening>,
    /// The only property that can fail, if there is one.
    pub property: Option<Property>,
    /// Whether the executions that show a published finding are passed over.
    pub allows_findings: bool,
    /// How much of a violation is wanted.
    pub wanted: Wanted,
}

/// The executions that a request asks for.
#[derive(Clone, Serialize, Deserialize)]
pub enum Task {
    /// All those of a method.
    Search(Method),
    /// The first so many of those.
    QuickPass(Method, u64),
    /// The one that a counterexample names.
    Replay {
        /// Its choices.
        schedule: Schedule,
        /// What its search had learned of a tree's variables.
        learned: Option<String>,
    },
}

/// How much of a violation a request asks for.
#[derive(Clone, Serialize, Deserialize)]
pub enum Wanted {
    /// Its property.
    Verdict,
    /// Its smallest counterexample.
    Counterexample(MachineOptions),
}

/// What every verdict on a tree rests on. The names are the keys in JSON.
#[derive(Serialize)]
pub struct TreeFacts {
    /// Its version, such as `18.6`.
    pub postgres: String,
    /// The first line of the compiler's `--version`.
    pub compiler: String,
    /// The files that were compiled because a run came to them.
    pub added_files: BTreeSet<String>,
    /// How PostgreSQL's primitives map to the engine's memory model.
    pub assumptions: &'static [&'static str],
    /// What no scenario has.
    pub not_modelled: &'static [&'static str],
}
