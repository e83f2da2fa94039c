//! What the proof takes from the shipped code.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use walbuf::checking::Site;

use crate::engine::Sabotage;
use crate::engine::weak::{Bounds, Driver, Search};
use crate::scenarios::{self, Scenario};

/// Random executions of each scenario that it takes to reach every site.
const SURVEY_EXECUTIONS: u64 = 100;

/// The scenarios that run the ring alone, from an empty log onto a flat file.
const RING_SCENARIOS: [&str; 27] = [
    "reader-vs-replacer",
    "third-thread-inserter",
    "overtaken-read",
    "lagging-writer",
    "out-of-order-inserters",
    "shared-insertion-lock",
    "record-longer-than-ring",
    "record-at-page-edge",
    "segment-switch",
    "failed-eviction",
    "shared-flush",
    "next-leader",
    "marks-in-order",
    "reader-vs-flush",
    "reader-vs-flush-and-close",
    "partly-valid-page",
    "two-preparers",
    "waiter-on-flushed",
    "waiter-on-written",
    "waiter-on-inserted",
    "poller-vs-close",
    "failed-open-in-commit",
    "failed-open-in-eviction",
    "abandoned-append",
    "many-laps",
    "many-committers",
    "any-workload",
];

/// The scenarios whose executions must be runs of the proof's actions.
pub fn ring_scenarios() -> Vec<&'static Scenario> {
    RING_SCENARIOS.iter().map(|name| scenarios::find(name).expect("a ring scenario exists")).collect()
}

/// The ordering at each site, as seen by running the code, and the safeguard that is switched off.
#[derive(Clone, Debug)]
pub struct Code {
    orderings: BTreeMap<Site, Ordering>,
    pub(super) sabotage: Sabotage,
}

impl Code {
    /// Runs the ring's scenarios a little. Memory is sequentially consistent here, so that an ordering
    /// that is too weak does not end the runs early.
    pub fn survey() -> Self {
        let sites = ring_scenarios().into_iter().flat_map(|scenario| {
            let (bounds, executions) = (Bounds::NONE.sequential(), SURVEY_EXECUTIONS);
            Search { bounds, executions, ..Search::new(Driver::random(0)) }.run(scenario.plan).sites
        });
        Self {
            orderings: sites.map(|(site, used)| (site, used.ordering)).collect(),
            sabotage: Sabotage::None,
        }
    }

    /// The same code with a safeguard switched off.
    pub fn with(&self, sabotage: Sabotage) -> Self {
        Self { sabotage, ..self.clone() }
    }

    /// A site that never ran counts as Relaxed, which lets the proof assume nothing of it.
    pub(super) fn ordering(&self, site: Site) -> Ordering {
        self.sabotage.ordering(site, self.orderings.get(&site).copied().unwrap_or(Ordering::Relaxed))
    }
}
