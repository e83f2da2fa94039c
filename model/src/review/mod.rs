//! `walbuf review`: judging a change to PostgreSQL, beside its base. docs/postgres.md is its guide.
//!
//! | File | Holds |
//! |---|---|
//! | `sides`, `patch_file`, `diff` | From what a reviewer has to two trees and their difference. |
//! | `source`, `lines`, `barriers` | Which changed lines are code, whether they have run, and what they order. |
//! | `remembered` | The base's results, which are kept. |
//! | `report` | The result, and the verdict. |

mod barriers;
mod diff;
mod lines;
mod patch_file;
mod remembered;
mod report;
mod sides;
mod source;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

pub use self::barriers::BarrierChange;
pub use self::diff::{DiffLine, FileDiff, Side};
use self::lines::Run;
pub use self::lines::{ChangedLine, Fate};
use self::remembered::Remembered;
pub use self::report::{Obstacle, Report};
pub use self::sides::Change;
use self::sides::Sides;
use crate::check::{Campaign, Job, Verdict};
use crate::checker::{Audit, Barrier, Checker, Compiled, Coverage, Left, PlainAccess, SearchResult, Subject};
use crate::machines::MachineOptions;
use crate::parallel::map_in_order;
use crate::postgres;
use crate::tree_options::TreeOptions;

/// Is told how a review is getting on.
pub trait Progress: Sync {
    /// A stage of so many steps begins.
    fn begin(&self, stage: &str, steps: usize);
    /// One of them has ended.
    fn step(&self);
}

/// A review that is yet to run.
pub struct Review<'a> {
    /// What is reviewed.
    pub change: Change,
    /// How each side is built. Its tree is put in place of this one's.
    pub build: TreeOptions,
    /// How much is searched.
    pub campaign: Campaign,
    /// What is wanted of a counterexample beside its trace.
    pub machines: MachineOptions,
    /// Who is told of progress.
    pub progress: &'a dyn Progress,
}

/// One side, built, and what its searches have run so far.
struct Built<S> {
    root: PathBuf,
    subject: S,
    coverage: Coverage,
}

impl Review<'_> {
    /// Judges the change.
    pub fn run(&self) -> Result<Report> {
        let sides = Sides::of(&self.change)?;
        let files = diff::parse(&sides.diff()?);
        ensure!(
            !files.is_empty(),
            "there is nothing to review: the change from {} is empty",
            sides.base_name
        );
        let mut report = Report { base_name: sides.base_name.clone(), files, ..Report::default() };
        if !report.files.iter().any(|file| lines::is_server_code(&file.path)) {
            return Ok(report);
        }
        let mut patched = self.build_patched(&sides)?;
        let mut base = self.build_base(&sides)?;
        let results = self.search_patched(&mut patched, &mut base, &mut report)?;
        if report.is_whole() {
            let jobs = self.checker(&base.subject).jobs(&base.subject.scenarios(), &[]);
            let in_base = self.search_base(&mut base, &jobs)?;
            self.compare_findings(&*patched.subject, &results, &in_base, &mut report)?;
            report.new_races = new_races(&patched.coverage, &base.coverage);
        }

        let (has, had) = (patched.subject.compiled(), base.subject.subject.compiled());
        report.lines = patched.lines(Side::Patched, &has, &report.files);
        report.lines.extend(base.lines(Side::Base, &had, &report.files));
        let added = patched.barriers(Side::Patched, &has, &report.files);
        report.barriers = barriers::losses(base.barriers(Side::Base, &had, &report.files), &added);
        let checker = Checker { machines: MachineOptions::default(), ..self.checker(&*patched.subject) };
        let audit = report.is_whole().then(|| Audit::after(&checker, results));
        report.barriers.extend(self.audit(added, audit)?);
        report.facts = patched.subject.tree_facts();
        mark_traces(&mut report);
        Ok(report)
    }

    fn checker<'a>(&self, subject: &'a dyn Subject) -> Checker<'a> {
        Checker {
            campaign: self.campaign,
            machines: self.machines.clone(),
            threads: self.build.jobs,
            ..Checker::new(subject)
        }
    }

    fn build_patched(&self, sides: &Sides) -> Result<Built<Box<dyn Subject>>> {
        self.progress.begin("building the patched tree", 1);
        let root = sides.patched()?;
        let subject = postgres::open(TreeOptions { tree: root.clone(), ..self.build.clone() }, |_| ())?;
        Ok(Built { root, subject, coverage: Coverage::default() })
    }

    fn build_base(&self, sides: &Sides) -> Result<Built<Remembered>> {
        self.progress.begin("building the base", 1);
        let (root, identity) = sides.base()?;
        let options = TreeOptions { tree: root.clone(), ..self.build.clone() };
        // The patch may bring an option of configure's, or something that the user's own C needs.
        let plain =
            TreeOptions { configure: Vec::new(), harness: None, subsystems: Vec::new(), ..options.clone() };
        let subject = postgres::open(options, |_| ())
            .or_else(|_| postgres::open(plain, |_| ()))
            .context("the base cannot be built")?;
        let inputs = (identity, subject.compiled().inputs);
        Ok(Built { root, subject: Remembered::new(subject, inputs)?, coverage: Coverage::default() })
    }

    /// Searches until a scenario fails that holds in the base, and returns the searches that have held.
    fn search_patched(
        &self,
        patched: &mut Built<Box<dyn Subject>>,
        base: &mut Built<Remembered>,
        report: &mut Report,
    ) -> Result<Vec<(Job, SearchResult)>> {
        let checker = self.checker(&*patched.subject);
        let mut scenarios = patched.subject.scenarios();
        let checked_by = patched.subject.compiled().checked_by;
        let is_touched = |name| {
            checked_by[name].iter().any(|checked| report.files.iter().any(|file| file.path == *checked))
        };
        scenarios.sort_by_key(|scenario| !is_touched(scenario.name));
        let (mut jobs, mut held) = (checker.jobs(&scenarios, &[]), Vec::new());
        loop {
            self.progress.begin("searching the patched tree", jobs.len());
            let mut results = Vec::new();
            let summary = checker.check(&jobs, &[], &mut |result| {
                self.progress.step();
                results.push(result.clone());
                Ok(())
            })?;
            patched.coverage.add(&summary.coverage);
            for result in &results {
                let is_its_own = |job: &Job| job.scenario.name == result.scenario;
                if result.verdict == Verdict::Violated {
                    let blamed = if self.holds_in_base(base, &result.scenario)? {
                        &mut report.broken
                    } else {
                        &mut report.failing_in_base
                    };
                    blamed.push(result.scenario.clone());
                    jobs.retain(|job| !is_its_own(job));
                } else if let Some(index) = jobs.iter().position(is_its_own) {
                    held.extend(
                        Some((jobs.remove(index), result.clone()))
                            .filter(|_| result.verdict == Verdict::Holds),
                    );
                }
            }
            report.searches.extend(results.into_iter().chain(summary.self_test));
            if summary.verdict != Verdict::Violated || !report.broken.is_empty() {
                return Ok(held);
            }
        }
    }

    /// A published finding is the patch's fault in a scenario where the base does not show it.
    fn compare_findings(
        &self,
        patched: &dyn Subject,
        held: &[(Job, SearchResult)],
        in_base: &[SearchResult],
        report: &mut Report,
    ) -> Result<()> {
        for (job, result) in held {
            let Some(finding) = &result.finding else { continue };
            let in_same_scenario = in_base.iter().find(|old| old.scenario == result.scenario);
            if !in_same_scenario.is_some_and(|old| old.verdict == Verdict::Holds && old.finding.is_none()) {
                report.known.insert(finding.clone());
            } else if report.broken.is_empty() {
                report.broken.push(result.scenario.clone());
                report.searches.retain(|search| search.scenario != result.scenario);
                Checker { allows_findings: false, ..self.checker(patched) }.check(
                    &[*job],
                    &[],
                    &mut |found| {
                        report.searches.push(found.clone());
                        Ok(())
                    },
                )?;
            }
        }
        let is_clean = |scenario: &String| {
            held.iter().any(|(_, result)| result.scenario == *scenario && result.finding.is_none())
        };
        let by_finding = in_base.iter().filter_map(|old| Some((old.finding.clone()?, &old.scenario)));
        for (finding, scenarios) in by_finding.into_group_map() {
            if scenarios.into_iter().all(is_clean) {
                report.cured.insert(finding);
            }
        }
        Ok(())
    }

    /// Whether the base is free of violations in a scenario. One that it lacks has none.
    fn holds_in_base(&self, base: &mut Built<Remembered>, scenario: &str) -> Result<bool> {
        let same = base.subject.scenarios().into_iter().filter(|known| known.name == scenario).collect_vec();
        let jobs = self.checker(&base.subject).jobs(&same, &[]);
        Ok(self.search_base(base, &jobs)?.iter().all(|result| result.verdict == Verdict::Holds))
    }

    fn search_base(&self, base: &mut Built<Remembered>, jobs: &[Job]) -> Result<Vec<SearchResult>> {
        self.progress.begin("searching the base", jobs.len());
        let campaign = Campaign { keep_going: true, ..self.campaign };
        let checker =
            Checker { campaign, machines: MachineOptions::default(), ..self.checker(&base.subject) };
        let mut results = Vec::new();
        let summary = checker.check(jobs, &[], &mut |result| {
            self.progress.step();
            results.push(result.clone());
            Ok(())
        })?;
        base.coverage.add(&summary.coverage);
        Ok(results)
    }

    /// Drops each barrier that the patch adds, if there is an audit to do so.
    fn audit(&self, added: Vec<Barrier>, audit: Option<Audit>) -> Result<Vec<BarrierChange>> {
        self.progress.begin("auditing the patch's barriers", added.len());
        let drop_one = |barrier: &Barrier| {
            let result = audit.as_ref().and_then(|audit| audit.weaken(barrier, Left::Nothing).ok());
            BarrierChange::Added(
                barrier.clone(),
                result.filter(|result| !result.searches.is_empty()).map(Box::new),
            )
        };
        let mut changes = Vec::new();
        map_in_order(&added, self.build.jobs, drop_one, |change| {
            self.progress.step();
            changes.push(change);
            anyhow::Ok(())
        })?;
        Ok(changes)
    }
}

impl<S> Built<S> {
    fn lines(&self, side: Side, compiled: &Compiled, files: &[FileDiff]) -> Vec<ChangedLine> {
        Run { side, root: &self.root, compiled, coverage: &self.coverage }.changed_lines(files)
    }

    fn barriers(&self, side: Side, compiled: &Compiled, files: &[FileDiff]) -> Vec<Barrier> {
        barriers::on_changed_lines(self.coverage.sites.iter().chain(&compiled.barriers), files, side)
    }
}

/// The patched tree's races that the base lacks. Lines move and variables without a name do too, so a race is
/// known by the functions that take part in it.
fn new_races(patched: &Coverage, base: &Coverage) -> BTreeMap<String, BTreeSet<PlainAccess>> {
    let functions = |accesses: &BTreeSet<PlainAccess>| {
        accesses.iter().map(|access| access.function.clone()).collect::<BTreeSet<_>>()
    };
    let mut races = patched.races.clone();
    races
        .retain(|_, accesses| !base.races.values().any(|old| functions(accesses).is_subset(&functions(old))));
    races
}

/// Marks the steps at lines that the patch has added.
fn mark_traces(report: &mut Report) {
    let added = report
        .files
        .iter()
        .flat_map(|file| file.changed(Side::Patched).map(|line| format!("{}:{line}", file.name())));
    let added: BTreeSet<String> = added.collect();
    let failures = report.searches.iter_mut().filter_map(|search| search.failure.as_mut());
    for found in failures.filter_map(|failure| failure.counterexample.as_mut()) {
        found.trace.mark_patch(&added);
    }
}
