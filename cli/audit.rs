//! `walbuf audit`.

use anyhow::{Result, ensure};
use serde_json::json;
use walbuf_model::audit::{FailsAsItIs, Necessity, SiteReport, Survey};
use walbuf_model::check::{Campaign, Job, Report};
use walbuf_model::parallel::map_in_order;
use walbuf_model::property::Property;
use walbuf_model::sites::Site;
use walbuf_model::trace::Trace;

use crate::args::{Jobs, Postgres};
use crate::broken::Broken;
use crate::output::{self, Output};
use crate::what_if::{self, Candidate, Pairs, Question, Trial, WITNESS_KEYS, Wanted};
use crate::{Status, check, machines, rows};

/// Weaken every fence and ordering in turn, and search for what breaks
///
/// A site is "needed" if a property fails once it alone is Relaxed, and "unneeded" if none does within
/// the bounds. A site that no scenario reaches is "unknown", and the exit status is then 3. If a search
/// fails with nothing weakened, the audit prints that failure and stops.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  walbuf audit\n  walbuf audit --site insert-fence --machines\n  walbuf audit --postgres ~/src/postgres"
)]
pub struct Args {
    /// Audit only this site, and print its witness in full; may be repeated
    #[arg(long, value_name = "SITE")]
    pub site: Vec<String>,
    /// Search only this scenario; may be repeated
    #[arg(long, value_name = "NAME")]
    pub scenario: Vec<String>,
    /// Count only violations of this property
    #[arg(long, value_name = "NAME", value_parser = check::parse_property)]
    pub property: Option<Property>,
    /// Then weaken, two at a time, the sites that a scenario does not need alone
    #[arg(long)]
    pub pairs: bool,
    /// Have herd7 say on which machines each weakening fails
    #[arg(long)]
    pub machines: bool,
    #[command(flatten)]
    pub postgres: Postgres,
    /// List the tree's barriers that the scenarios come to, and weaken none
    #[arg(long, requires = "tree")]
    pub list: bool,
    /// Raise each preemption bound by one, and sample 30 times as much
    #[arg(long)]
    deep: bool,
    /// Allow this many preemptions in every complete search, in place of each scenario's own bound
    #[arg(long, value_name = "N")]
    preemptions: Option<u32>,
    #[command(flatten)]
    pub jobs: Jobs,
}

impl Args {
    /// How much to search.
    pub fn campaign(&self) -> Campaign {
        Campaign { deep: self.deep, preemptions: self.preemptions, ..Campaign::default() }
    }

    /// Whether each witness is printed as a whole trace.
    pub fn is_in_full(&self) -> bool {
        !self.site.is_empty() && !self.pairs
    }

    /// Says what the options have made of the verdicts.
    pub fn print_notes(&self, out: &mut Output) -> Result<()> {
        if !self.scenario.is_empty() {
            out.text("\nOnly the scenarios that were named have been searched.")?;
        }
        if let Some(bound) = self.preemptions {
            out.text(format_args!(
                "\nEvery complete search had preemptions<={bound}, and not its own bound."
            ))?;
        }
        if let Some(property) = self.property {
            out.text(format_args!("\nOnly violations of {property} have been counted."))?;
        }
        if self.machines {
            out.text(machines::AUDIT_NOTE)?;
        }
        Ok(())
    }
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    check::ignore_engine_variables();
    if let Some(tree) = &args.postgres.tree {
        return crate::postgres::audit(args, tree, out);
    }
    let asked = args.site.iter().map(|name| check::find_site(name)).collect::<Result<Vec<Site>>>()?;
    let request = machines::Request::new(args.machines, false, None)?;
    let survey = match Survey::of(&check::find_scenarios(&args.scenario, args.property)?) {
        Ok(survey) => survey,
        Err(failure) => return print_failure(&failure, args.property, out),
    };
    let mut sites = survey.to_audit();
    for &site in &asked {
        ensure!(sites.contains(&site), "{site} has no ordering to weaken");
    }
    // Scenarios that were picked cannot be expected to come to every site.
    let is_in_scope = |site: &Site| args.scenario.is_empty() || !survey.scenarios(*site).is_empty();
    sites.retain(|site| if asked.is_empty() { is_in_scope(site) } else { asked.contains(site) });

    let campaign = args.campaign();
    let auditor = Auditor { survey, campaign, property: args.property, request };
    out.text(format_args!("{:18} {:9} {:9} evidence", "site", "ordering", "verdict"))?;
    let bar = output::progress(sites.len(), "sites");
    let (mut status, mut candidates) = (Status::Fine, Vec::new());
    let audit = |&site: &Site| auditor.audit(site);
    let ended = map_in_order(&sites, args.jobs.count(), audit, |audited| {
        let (report, witness) = audited.map_err(Halt::Fails)?;
        if report.necessity() == Necessity::Unknown {
            status = Status::Inconclusive;
        }
        candidates.push(Candidate {
            name: report.site.to_string(),
            is_unneeded: report.necessity() == Necessity::Unneeded,
            scenarios: auditor.survey.scenarios(report.site).to_vec(),
        });
        bar.inc(1);
        bar.suspend(|| print(&report, witness.as_ref(), args.is_in_full(), out)).map_err(Halt::Output)
    });
    drop(bar);
    match ended {
        Ok(()) => {}
        Err(Halt::Fails(failure)) => return print_failure(&failure, args.property, out),
        Err(Halt::Output(error)) => return Err(error),
    }

    if args.pairs {
        let search = |question: Question| {
            let sites: Vec<Site> = question.sites.iter().map(|&index| sites[index]).collect();
            let job = Job { scenario: question.job.scenario.only(question.property), ..question.job };
            auditor.search(&Broken::sites(&sites).only(question.property), job, question.wanted)
        };
        let pairs = Pairs { candidates, property: args.property, search: &search };
        if !matches!(pairs.run(&campaign, args.jobs.count(), out)?, Status::Fine) {
            status = Status::Inconclusive;
        }
    }
    args.print_notes(out)?;
    Ok(status)
}

/// Why an audit stops before its last site.
enum Halt {
    Fails(FailsAsItIs),
    Output(anyhow::Error),
}

struct Auditor {
    survey: Survey,
    campaign: Campaign,
    property: Option<Property>,
    request: machines::Request,
}

impl Auditor {
    /// The audit of one site, and its witness if it is needed.
    fn audit(&self, site: Site) -> Result<(SiteReport, Option<Trial>), FailsAsItIs> {
        let report = self.survey.audit(site, self.campaign)?;
        let broken = Broken::sites(&[site]).only(self.property);
        let mut witness = report.witness().map(|witness| self.trial(&broken, witness, Wanted::Witness));
        if let Some(judgement) = witness.as_mut().and_then(|witness| witness.judgement.as_mut()) {
            let further = &self.survey.jobs(site, &self.campaign)[report.searches.len()..];
            what_if::try_further(judgement, further, |job| self.search(&broken, job, Wanted::Witness));
        }
        Ok((report, witness))
    }

    fn search(&self, broken: &Broken, job: Job, wanted: Wanted) -> Trial {
        let report = Campaign { sabotage: broken.sabotage, ..self.campaign }.run_watched(job);
        self.trial(broken, &report, wanted)
    }

    fn trial(&self, broken: &Broken, report: &Report, wanted: Wanted) -> Trial {
        let replay = if wanted == Wanted::Witness { broken.shrink(report) } else { None };
        let trace = replay.as_ref().and_then(|replay| broken.trace(replay));
        let answer =
            replay.map(|replay| broken.on_machines(&self.request, &replay, &self.campaign, report.job));
        Trial {
            verdict: report.verdict(),
            row: rows::as_json(report, trace.as_ref()),
            replay_lines: trace.map(|trace| trace.replay_lines()),
            judgement: answer.and_then(|answer| answer.judgement),
        }
    }
}

fn print_failure(failure: &FailsAsItIs, property: Option<Property>, out: &mut Output) -> Result<Status> {
    let FailsAsItIs(report) = failure;
    let intact = Broken::default().only(property);
    let trace = intact.shrink(report).and_then(|replay| intact.trace(&replay));
    out.text("The code does not pass as it is, so no site can be judged:")?;
    out.row(
        || rows::as_json(report, trace.as_ref()),
        || trace.as_ref().map_or_else(|| rows::as_text(report), Trace::to_string),
    )?;
    Ok(report.verdict().into())
}

fn print(report: &SiteReport, witness: Option<&Trial>, in_full: bool, out: &mut Output) -> Result<()> {
    let (site, need) = (report.site.to_string(), report.necessity());
    let ordering = report.used.map_or("?".into(), |used| format!("{:?}", used.ordering));
    let executions: u64 = report.searches.iter().map(|search| search.findings.executions).sum();
    let searches = report.searches.iter().map(|search| {
        format!("{} ({}, {})", search.job.scenario.name, search.job.method.engine(), rows::bounds(search))
    });
    let searches: Vec<String> = searches.collect();
    let judgement = witness.and_then(|witness| witness.judgement.as_ref());
    let on_machines = machines::describe(judgement, in_full);
    let text = |witness: &Trial, key: &str| witness.row[key].as_str().unwrap_or_default().to_owned();
    let evidence = match witness {
        Some(witness) if in_full => format!("\n\n{}\n{on_machines}", text(witness, "trace")),
        Some(witness) => {
            let replay = witness.replay_lines.as_deref().unwrap_or_default();
            format!("{} fails\n{replay}{on_machines}", text(witness, "property"))
        }
        None if searches.is_empty() => "no scenario reaches it".into(),
        None => format!("{executions} executions, this site alone:\n  {}", searches.join("\n  ")),
    };
    let mut row = json!({ "site": site, "ordering": ordering, "verdict": need.to_string(), "executions": executions, "searches": searches });
    if let Some(witness) = witness {
        for key in WITNESS_KEYS {
            row[key] = witness.row[key].clone();
        }
    }
    machines::add_to_row(&mut row, judgement);
    out.row(|| row, || format!("{site:18} {ordering:9} {need:9} {evidence}"))?;
    out.flush()
}
