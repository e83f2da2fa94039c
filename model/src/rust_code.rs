//! The Rust log as a subject of the checker. Its scenarios run in this process.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use anyhow::{Context, Result, bail};

use crate::bugs::Bug;
use crate::check::{Campaign, Job, Method};
use crate::checker::{Barrier, Coverage, Left, Request, SearchResult, Searcher, Stage, Subject, Weakening};
use crate::engine::watchdog::{self, Unfinished};
use crate::engine::{Sabotage, Weakened};
use crate::property::Property;
use crate::scenarios::{self, Scenario};
use crate::sites::{self, SiteKind};

/// Random executions of each scenario that it takes to find the sites that it reaches.
const SURVEY_EXECUTIONS: u64 = 400;

/// The code that ships.
pub struct RustCode {
    /// Its scenarios.
    pub scenarios: Vec<&'static Scenario>,
    /// The safeguard that is switched off, if one is. Nothing can be weakened beside it.
    pub bug: Option<&'static Bug>,
    /// This program, as a trace names it.
    pub program: String,
}

impl Default for RustCode {
    fn default() -> Self {
        Self { scenarios: scenarios::all().collect(), bug: None, program: "walbuf".into() }
    }
}

/// The engine's form of a weakening, if the Rust code has such a site.
fn resolve(weakening: &Weakening) -> Result<Weakened> {
    let site = sites::find(&weakening.site)
        .with_context(|| format!("no such site: {}; `walbuf audit --list` names them", weakening.site))?;
    let ordering = match weakening.left {
        Left::Nothing => Relaxed,
        Left::Read => Acquire,
        Left::Write => Release,
        Left::AcqRel => AcqRel,
    };
    match (site.kind, ordering) {
        (SiteKind::Lock | SiteKind::Wait | SiteKind::Wake, _) => bail!("{site} has no ordering to weaken"),
        (SiteKind::Load, Release | AcqRel) => bail!("{weakening}: {site} is a load, which cannot release"),
        (SiteKind::Store, Acquire | AcqRel) => bail!("{weakening}: {site} is a store, which cannot acquire"),
        _ => Ok(Weakened { site, ordering }),
    }
}

impl RustCode {
    /// A user's weakening with its site's usual name, or why it fits no site.
    pub fn accept(weakening: &Weakening) -> Result<Weakening> {
        Ok(Weakening { site: resolve(weakening)?.site.to_string(), ..*weakening })
    }
}

/// A new thread of this process, which is left behind if the flag is set.
struct OwnThread<'a>(&'a AtomicBool);

impl Stage for OwnThread<'_> {
    fn watch<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Unfinished> {
        watchdog::watch(self.0, work)
    }
}

impl Subject for RustCode {
    fn scenarios(&self) -> Vec<&'static Scenario> {
        match self.bug {
            Some(_) => self.scenarios.iter().map(|scenario| scenario.without_loom()).collect(),
            None => self.scenarios.clone(),
        }
    }

    fn properties(&self) -> Vec<Property> {
        Property::built_in().collect()
    }

    fn search(&self, request: &Request, cancel: &AtomicBool) -> Option<SearchResult> {
        let scenario = self.scenarios.iter().find(|scenario| scenario.name == request.scenario);
        let weakened = request.weakened.iter().map(|weakening| resolve(weakening).expect("it was accepted"));
        let sabotage = match self.bug {
            Some(bug) => bug.sabotage,
            None if request.weakened.is_empty() => Sabotage::None,
            None => Sabotage::Weaken(weakened.collect::<Vec<_>>().leak()),
        };
        let searcher = Searcher {
            stage: &OwnThread(cancel),
            request,
            scenario: scenario.expect("a request names one of ours").only(request.property),
            sabotage,
            subject: format!("the Rust code of {}", self.program),
            lacks: self.bug.map(|bug| bug.removes),
            options: &self.bug.map(|bug| format!(" --break {}", bug.name)).unwrap_or_default(),
        };
        searcher.run()
    }

    fn survey(&self, scenarios: &[&'static Scenario], _: &Campaign) -> Vec<Job> {
        scenarios
            .iter()
            .map(|&scenario| Job { scenario, method: Method::Random(SURVEY_EXECUTIONS) })
            .collect()
    }

    /// The fences and the accesses that are not Relaxed, and any site that nothing reaches.
    fn barriers(&self, surveyed: &Coverage) -> Vec<Barrier> {
        let mut barriers = Vec::new();
        for site in sites::all() {
            let (name, function) = (site.to_string(), site.function.into());
            match surveyed.sites.iter().find(|reached| reached.site == name) {
                Some(reached) if reached.ordering == format!("{Relaxed:?}") => {}
                Some(reached) => barriers.push(reached.clone()),
                None => {
                    barriers.push(Barrier { site: name, function, ordering: "?".into(), has_halves: false })
                }
            }
        }
        barriers
    }
}
