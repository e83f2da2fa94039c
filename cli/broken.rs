//! What is switched off in the Rust code, and the counterexamples that follow.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use walbuf_model::bugs::Bug;
use walbuf_model::check::{Campaign, Job, Report};
use walbuf_model::counterexample::{self, Replay};
use walbuf_model::engine::watchdog::{self, Unfinished};
use walbuf_model::engine::{Sabotage, Weakened};
use walbuf_model::machines::Others;
use walbuf_model::property::{Property, Violation};
use walbuf_model::sites::{Site, SiteKind};
use walbuf_model::trace::{self, Trace};

use crate::check::find_site;
use crate::machines;

/// What is switched off, and how to say so.
#[derive(Default)]
pub struct Broken {
    pub sabotage: Sabotage,
    removed: Option<String>,
    flags: String,
}

/// This build, as a trace names it.
pub fn build() -> String {
    let version = env!("CARGO_PKG_VERSION");
    match option_env!("WALBUF_COMMIT") {
        Some(commit) => format!("walbuf {version} (commit {commit})"),
        None => format!("walbuf {version}"),
    }
}

/// Runs executions outside a campaign. An error is what one of them did in place of ending.
pub fn watched<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Violation> {
    watchdog::watch(&AtomicBool::new(false), work).map_err(|unfinished| match unfinished {
        Unfinished::Stuck { violation, .. } => violation,
        Unfinished::Cancelled => unreachable!("nobody else has the flag"),
    })
}

/// Reads `SITE` or `SITE=ORDERING`.
fn parse_weakened(text: &str) -> Result<Weakened> {
    let (name, left) = text.split_once('=').unwrap_or((text, "relaxed"));
    let site = find_site(name)?;
    let ordering = match left {
        "relaxed" | "none" => Relaxed,
        "acquire" | "read" => Acquire,
        "release" | "write" => Release,
        "acq-rel" => AcqRel,
        _ => bail!("{text}: an ordering is relaxed, acquire or read, release or write, or acq-rel"),
    };
    match (site.kind, ordering) {
        (SiteKind::Lock | SiteKind::Wait | SiteKind::Wake, _) => bail!("{site} has no ordering to weaken"),
        (SiteKind::Load, Release | AcqRel) => bail!("{text}: {site} is a load, which cannot release"),
        (SiteKind::Store, Acquire | AcqRel) => bail!("{text}: {site} is a store, which cannot acquire"),
        _ => Ok(Weakened { site, ordering }),
    }
}

fn name(ordering: Ordering) -> Option<&'static str> {
    match ordering {
        Relaxed => None,
        Acquire => Some("acquire"),
        Release => Some("release"),
        _ => Some("acq-rel"),
    }
}

impl Broken {
    pub fn bug(bug: &Bug) -> Self {
        Self {
            sabotage: bug.sabotage,
            removed: Some(bug.removes.into()),
            flags: format!(" --break {}", bug.name),
        }
    }

    /// These sites, made Relaxed.
    pub fn sites(sites: &[Site]) -> Self {
        Self::weakened(sites.iter().map(|&site| Weakened::relaxed(site)).collect())
    }

    /// The values of `--weaken`.
    pub fn parse(texts: &[String]) -> Result<Self> {
        let all = texts.iter().map(|text| parse_weakened(text)).collect::<Result<Vec<_>>>()?;
        for (first, second) in all.iter().tuple_combinations() {
            ensure!(
                first.site != second.site || first == second,
                "--weaken gives {} two orderings",
                first.site
            );
        }
        Ok(Self::weakened(all))
    }

    fn weakened(all: Vec<Weakened>) -> Self {
        if all.is_empty() {
            return Self::default();
        }
        let (mut removed, mut flags) = (Vec::new(), String::new());
        for Weakened { site, ordering } in &all {
            match name(*ordering) {
                Some(left) => {
                    removed.push(format!("all but {left} ordering at {site}"));
                    flags += &format!(" --weaken {site}={left}");
                }
                None => {
                    removed.push(format!("the ordering at {site}"));
                    flags += &format!(" --weaken {site}");
                }
            }
        }
        Self { sabotage: Sabotage::Weaken(all.leak()), removed: Some(removed.join(", and ")), flags }
    }

    /// Has replay commands ask about this property alone, if one is given.
    pub fn only(mut self, property: Option<Property>) -> Self {
        if let Some(property) = property {
            self.flags += &format!(" --property {property}");
        }
        self
    }

    /// The smallest execution that shows the violation in `report`.
    pub fn shrink(&self, report: &Report) -> Option<Replay> {
        let (schedule, sabotage, own) = (report.schedule.clone()?, self.sabotage, report.clone());
        match watched(move || counterexample::shrink(&own, sabotage)) {
            Ok(smallest) => smallest,
            // Shrinking has met another execution, which never ends.
            Err(_) => Some(Replay::run(report.job.scenario, sabotage, schedule)),
        }
    }

    pub fn trace(&self, replay: &Replay) -> Option<Trace> {
        let trace = Trace::new(replay, self.removed.clone(), &self.flags)?;
        Some(trace.of_build(format!("the Rust code of {}", build())))
    }

    /// On which machines `replay` can fail, or else any other execution of `job`.
    pub fn on_machines(
        &self,
        request: &machines::Request,
        replay: &Replay,
        campaign: &Campaign,
        job: Job,
    ) -> machines::Answer {
        let campaign = Campaign { sabotage: self.sabotage, ..*campaign };
        let search = |deadline| {
            watched(move || Others::search(&campaign, job, deadline))
                .unwrap_or_else(|violation| Others::cut_short(violation.message))
        };
        request.answer(replay, search, |schedule| {
            trace::replay_command(job.scenario.name, &self.flags, schedule)
        })
    }
}
