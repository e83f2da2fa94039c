//! `walbuf audit`.

use anyhow::{Result, ensure};
use serde_json::json;
use walbuf_model::audit::{Necessity, SiteReport, Survey};
use walbuf_model::check::Campaign;
use walbuf_model::parallel::map_in_order;
use walbuf_model::sites::Site;
use walbuf_model::trace::Trace;

use crate::Status;
use crate::args::{Jobs, Postgres};
use crate::check::{self, Broken};
use crate::output::{self, Output};

/// Weaken every fence and ordering in turn, and search for what breaks
///
/// A site is "needed" if a property fails once it alone is Relaxed, and "unneeded" if none does within
/// the bounds. A site that no scenario reaches is "unknown", and the exit status is then 3.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  walbuf audit\n  walbuf audit --site insert-fence\n  walbuf audit --postgres ~/src/postgres"
)]
pub struct Args {
    /// Audit only this site, and print its witness in full; may be repeated
    #[arg(long, value_name = "SITE")]
    pub site: Vec<String>,
    #[command(flatten)]
    pub postgres: Postgres,
    /// List the tree's barriers that the scenarios come to, and weaken none
    #[arg(long, requires = "tree")]
    pub list: bool,
    /// Allow one more preemption, and sample 30 times as much
    #[arg(long)]
    pub deep: bool,
    #[command(flatten)]
    pub jobs: Jobs,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    check::ignore_engine_variables();
    if let Some(tree) = &args.postgres.tree {
        return crate::postgres::audit(args, tree, out);
    }
    let asked = args.site.iter().map(|name| check::find_site(name)).collect::<Result<Vec<Site>>>()?;
    let survey = Survey::take();
    let mut sites = survey.to_audit();
    for &site in &asked {
        ensure!(sites.contains(&site), "{site} has no ordering to weaken");
    }
    sites.retain(|site| asked.is_empty() || asked.contains(site));

    let campaign = Campaign { deep: args.deep, ..Campaign::default() };
    let audit = |&site: &Site| {
        let report = survey.audit(site, campaign);
        let witness = report.witness().and_then(|witness| Broken::site(site).explain(witness));
        (report, witness)
    };
    out.text(format_args!("{:18} {:9} {:9} evidence", "site", "ordering", "verdict"))?;
    let bar = output::progress(sites.len(), "sites");
    let mut status = Status::Fine;
    map_in_order(&sites, args.jobs.count(), audit, |(report, witness)| {
        if report.necessity() == Necessity::Unknown {
            status = Status::Inconclusive;
        }
        bar.inc(1);
        bar.suspend(|| print(&report, witness.as_ref(), !args.site.is_empty(), out))
    })?;
    Ok(status)
}

fn print(report: &SiteReport, witness: Option<&Trace>, in_full: bool, out: &mut Output) -> Result<()> {
    let (site, need) = (report.site.to_string(), report.necessity());
    let ordering = report.used.map_or("?".into(), |used| format!("{:?}", used.ordering));
    let executions: u64 = report.searches.iter().map(|search| search.findings.executions).sum();
    let searches = report.searches.iter().map(|search| {
        format!("{} ({}, {})", search.job.scenario.name, search.job.method.engine(), check::bounds(search))
    });
    let searches: Vec<String> = searches.collect();
    let evidence = match witness {
        Some(trace) if in_full => format!("\n\n{trace}\n"),
        Some(trace) => format!("{} fails\n{}", trace.property, trace.replay_lines()),
        None if searches.is_empty() => "no scenario reaches it".into(),
        None => format!("{executions} executions, this site alone:\n  {}", searches.join("\n  ")),
    };
    let mut row = json!({ "site": site, "ordering": ordering, "verdict": need.to_string(), "executions": executions, "searches": searches });
    if let Some(trace) = witness {
        check::add_trace(&mut row, trace);
    }
    out.row(|| row, || format!("{site:18} {ordering:9} {need:9} {evidence}"))?;
    out.flush()
}
