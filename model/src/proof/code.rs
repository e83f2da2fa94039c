//! What the proof takes from the shipped code.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::atomic::Ordering;

use walbuf::checking::Site;

use crate::buffers::Sizes;
use crate::engine::Sabotage;
use crate::engine::weak::{Bounds, Driver, Search, SiteUse};
use crate::scenarios::{self, Scenario};

/// Random executions of each scenario that it takes to reach every site.
const SURVEY_EXECUTIONS: u64 = 100;

/// The scenarios whose executions must be runs of the proof's actions.
pub fn ring_scenarios() -> Vec<&'static Scenario> {
    scenarios::all().filter(|scenario| runs_ring_alone(scenario)).collect()
}

/// Whether a scenario runs the ring alone, onto a flat file. One that fails before it can say so
/// counts too, so that its failure is reported.
pub fn runs_ring_alone(scenario: &Scenario) -> bool {
    let (found, recording) = Search::new(Driver::depth_first()).record(scenario.plan);
    recording.attached::<Sizes>().is_some_and(|sizes| sizes.ring.is_some())
        || (recording.threads.is_empty() && found.findings.violation.is_some())
}

/// How the code uses each site, as seen by running it, and the safeguard that is switched off.
#[derive(Clone, Debug)]
pub struct Code {
    sites: BTreeMap<Site, SiteUse>,
    pub(super) sabotage: Sabotage,
}

impl Code {
    /// Runs the ring's scenarios a little. Memory is sequentially consistent here, so that an ordering
    /// that is too weak does not end the runs early.
    pub fn survey() -> Self {
        let mut sites = BTreeMap::new();
        for scenario in ring_scenarios() {
            let (bounds, executions) = (Bounds::NONE.sequential(), SURVEY_EXECUTIONS);
            sites.extend(
                Search { bounds, executions, ..Search::new(Driver::random(0)) }.run(scenario.plan).sites,
            );
        }
        Self { sites, sabotage: Sabotage::None }
    }

    /// The same code with a safeguard switched off.
    pub fn with(&self, sabotage: Sabotage) -> Self {
        Self { sabotage, ..self.clone() }
    }

    /// A site that never ran counts as Relaxed, which lets the proof assume nothing of it.
    pub(super) fn ordering(&self, site: Site) -> Ordering {
        let written = self.sites.get(&site).map_or(Ordering::Relaxed, |used| used.ordering);
        self.sabotage.ordering(site, written)
    }

    /// Where a site is in the source.
    pub(super) fn caller(&self, site: Site) -> Option<&'static Location<'static>> {
        self.sites.get(&site).map(|used| used.caller)
    }
}
