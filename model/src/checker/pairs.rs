//! `walbuf audit --pairs`: two barriers that cover for each other.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::audit::quick;
use super::bisect::{failing_alone, failing_pairs};
use super::{Audit, BarrierResult, Necessity, Request, SearchResult, Task, Wanted, Weakening};
use crate::check::{Job, Verdict};
use crate::parallel::map_in_order;
use crate::property::Property;

/// Two barriers that a search passes without either of, and not without both.
pub struct PairResult {
    /// The two, dropped.
    pub weakened: [Weakening; 2],
    /// That search without both.
    pub search: SearchResult,
}

/// The same before its counterexample has been made. The barriers are indices.
struct Found {
    pair: [usize; 2],
    job: Job,
    property: Option<Property>,
}

struct Pairs<'a> {
    audit: &'a Audit<'a>,
    /// What dropping each barrier alone has shown.
    alone: &'a [BarrierResult],
}

impl Audit<'_> {
    /// Reports each pair once, among the barriers that have been dropped `alone`.
    pub fn pairs(
        &self,
        alone: &[BarrierResult],
        mut each: impl FnMut(PairResult) -> Result<()>,
    ) -> Result<()> {
        let scenarios = alone.iter().flat_map(|result| self.scenarios(&result.barrier).iter().copied());
        let mut jobs = self.checker.jobs_without_loom(&scenarios.unique_by(|it| it.name).collect_vec());
        jobs.sort_by_key(|job| job.method.preemptions().is_none());

        let (pairs, mut reported) = (Pairs { audit: self, alone }, BTreeSet::new());
        map_in_order(
            &jobs,
            self.checker.threads,
            |&job| pairs.in_job(job),
            |found| {
                for Found { pair, job, property } in
                    found.into_iter().filter(|found| reported.insert(found.pair))
                {
                    let search = self.checker.ask(&pairs.request(&pair, job, property));
                    each(PairResult { weakened: pair.map(|index| alone[index].weakening.clone()), search })?;
                }
                Ok(())
            },
        )
    }
}

impl Pairs<'_> {
    fn request(&self, barriers: &[usize], job: Job, property: Option<Property>) -> Request {
        let weakened = barriers.iter().map(|&index| self.alone[index].weakening.clone()).collect_vec();
        Request { property, ..self.audit.checker.request(job.scenario, Task::Search(job.method), &weakened) }
    }

    fn verdict(&self, barriers: &[usize], job: Job, property: Option<Property>) -> Verdict {
        let request = Request { wanted: Wanted::Verdict, ..self.request(barriers, job, property) };
        self.audit.checker.ask(&request).verdict
    }

    fn in_job(&self, job: Job) -> Vec<Found> {
        let asked = self.audit.checker.property;
        let (mut spare, mut needed): (Vec<usize>, Vec<usize>) = (0..self.alone.len())
            .filter(|&index| self.audit.comes_to(job, &self.alone[index].barrier))
            .partition(|&index| self.alone[index].necessity() == Necessity::Unneeded);
        let pairs =
            failing_pairs(&spare, &mut |barriers| self.verdict(barriers, job, asked) != Verdict::Holds);
        let mut found = pairs.into_iter().map(|pair| Found { pair, job, property: asked }).collect_vec();
        let Some(quick) = quick(job) else { return found };

        // A barrier that one scenario needs may be covered for in another. One that is needed against an error
        // may also cover for another against wrong bytes.
        for property in [asked, asked.or(Some(Property::ExactRead))].into_iter().dedup() {
            let mut fails = |barriers: &[usize]| self.verdict(barriers, quick, property) == Verdict::Violated;
            let still_needed = failing_alone(&needed, &mut fails);
            if still_needed == needed {
                continue;
            }
            spare.extend(needed.iter().filter(|index| !still_needed.contains(index)));
            spare.sort();
            needed = still_needed;
            let mut known = BTreeMap::new();
            let mut holds_alone = |index| {
                *known.entry(index).or_insert_with(|| self.verdict(&[index], job, property) == Verdict::Holds)
            };
            for pair in failing_pairs(&spare, &mut fails) {
                if found.iter().all(|found| found.pair != pair) && pair.into_iter().all(&mut holds_alone) {
                    found.push(Found { pair, job, property });
                }
            }
        }
        found.sort_by_key(|found| found.pair);
        found
    }
}
