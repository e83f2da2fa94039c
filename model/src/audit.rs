//! `walbuf audit`: weakens each ordering in turn, and searches for what breaks.
//!
//! The sites and their orderings come from running the shipped code, not from a table.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering;

use crate::check::{Campaign, Job, Method, Report, Verdict};
use crate::engine::Sabotage;
use crate::engine::weak::SiteUse;
use crate::scenarios::{self, Scenario};
use crate::sites::{self, Site};

/// Random executions of each scenario that it takes to find the sites that it reaches.
const SURVEY_EXECUTIONS: u64 = 400;

/// How the code uses each site, and which scenarios run it beside other threads.
pub struct Survey {
    sites: BTreeMap<Site, Reached>,
}

struct Reached {
    used: SiteUse,
    scenarios: Vec<&'static Scenario>,
}

/// A search that does not pass although nothing is weakened. No failure can then be laid to a site.
pub struct FailsAsItIs(pub Box<Report>);

impl fmt::Debug for FailsAsItIs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {} with nothing weakened", self.0.job.scenario.name, self.0.verdict())
    }
}

/// What weakening a site does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Necessity {
    /// A property fails, in a search where none does with the site as it is.
    Needed,
    /// Nothing fails within the bounds, with this site alone weakened.
    Unneeded,
    /// No scenario reaches the site, or a search was cut off.
    Unknown,
}

/// The audit of one site.
pub struct SiteReport {
    /// The site.
    pub site: Site,
    /// How the code uses it, unless nothing reaches it.
    pub used: Option<SiteUse>,
    /// The searches that ran. If the site is needed, the last is the witness.
    pub searches: Vec<Report>,
}

impl SiteReport {
    /// The verdict.
    pub fn necessity(&self) -> Necessity {
        match self.searches.iter().map(Report::verdict).max() {
            Some(Verdict::Violated) => Necessity::Needed,
            Some(Verdict::Holds) => Necessity::Unneeded,
            Some(Verdict::Inconclusive) | None => Necessity::Unknown,
        }
    }

    /// The search that found a violation.
    pub fn witness(&self) -> Option<&Report> {
        self.searches.last().filter(|report| report.verdict() == Verdict::Violated)
    }
}

impl Survey {
    /// Runs every scenario a little.
    pub fn take() -> Result<Self, FailsAsItIs> {
        Self::of(&scenarios::all().collect::<Vec<_>>())
    }

    /// The same for some scenarios.
    pub fn of(scenarios: &[&'static Scenario]) -> Result<Self, FailsAsItIs> {
        let mut sites = BTreeMap::new();
        for &scenario in scenarios {
            let job = Job { scenario, method: Method::Random(SURVEY_EXECUTIONS) };
            for (site, used) in search_as_it_is(Campaign::default(), job)?.sites {
                let reached = sites.entry(site).or_insert(Reached { used, scenarios: Vec::new() });
                if used.concurrent {
                    reached.scenarios.push(scenario);
                }
            }
        }
        Ok(Self { sites })
    }

    /// How the code uses a site.
    pub fn used(&self, site: Site) -> Option<SiteUse> {
        self.sites.get(&site).map(|reached| reached.used)
    }

    /// The fences and non-relaxed accesses, and any site that nothing reaches.
    pub fn to_audit(&self) -> Vec<Site> {
        sites::all()
            .filter(|&site| self.used(site).is_none_or(|used| used.ordering != Ordering::Relaxed))
            .collect()
    }

    /// The scenarios that run a site beside other threads.
    pub fn scenarios(&self, site: Site) -> &[&'static Scenario] {
        self.sites.get(&site).map_or(&[], |reached| &reached.scenarios)
    }

    /// Their searches, in the order in which an audit runs them.
    pub fn jobs(&self, site: Site, campaign: &Campaign) -> Vec<Job> {
        let mut jobs = campaign.jobs(self.scenarios(site));
        jobs.retain(|job| !matches!(job.method, Method::Loom(_)));
        jobs
    }

    /// Weakens one site, and searches the scenarios that reach it until one fails. That search is then
    /// repeated with nothing weakened.
    pub fn audit(&self, site: Site, campaign: Campaign) -> Result<SiteReport, FailsAsItIs> {
        let weakened = Campaign { sabotage: Sabotage::relax(&[site]), ..campaign };
        let mut searches = Vec::new();
        for job in self.jobs(site, &campaign) {
            let report = weakened.run_watched(job);
            let is_witness = report.verdict() == Verdict::Violated;
            searches.push(report);
            if is_witness {
                search_as_it_is(campaign, job)?;
                break;
            }
        }
        Ok(SiteReport { site, used: self.used(site), searches })
    }
}

/// Runs a search with nothing weakened. It must come to its end, but need not reach every outcome.
fn search_as_it_is(campaign: Campaign, job: Job) -> Result<Report, FailsAsItIs> {
    let report = Campaign { sabotage: Sabotage::None, ..campaign }.run_watched(job);
    if report.findings.violation.is_some() || report.findings.doubt().is_some() {
        return Err(FailsAsItIs(Box::new(report)));
    }
    Ok(report)
}
