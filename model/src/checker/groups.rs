//! Sparing an audit most of its searches that pass, which are the long ones.
//!
//! Weakening more barriers only adds executions. So if a search passes with a whole group weakened, it passes
//! with each of them alone. A group that fails is divided. A sample is likewise drawn from the larger set.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Mutex;

use itertools::Itertools;

use super::audit::quick;
use super::{Audit, Barrier, Left, Request, SearchResult, Task, Wanted};
use crate::check::{Job, Verdict};
use crate::parallel::map_in_order;

impl Audit<'_> {
    /// Searches with `barriers` weakened in groups, so that [`Self::drop_barrier`] finds its passes done.
    /// `searched` is told of each scenario's search that has ended, up to three times.
    pub fn prepare(&self, barriers: &[Barrier], searched: impl Fn()) {
        let needed = self.search_groups(barriers.iter().collect(), Left::Nothing, &searched);
        for half in [Left::Read, Left::Write] {
            self.search_groups(needed.iter().copied().filter(|it| it.has_halves).collect(), half, &searched);
        }
    }

    /// Returns the barriers that fail alone.
    fn search_groups<'b>(
        &self,
        barriers: Vec<&'b Barrier>,
        left: Left,
        searched: impl Fn(),
    ) -> Vec<&'b Barrier> {
        let groups = Groups { audit: self, left, needed: Mutex::default() };
        let scenarios = barriers.iter().flat_map(|barrier| self.scenarios(barrier).iter().copied());
        let mut scenarios = scenarios.unique_by(|scenario| scenario.name).collect_vec();
        scenarios.sort_by_key(|scenario| self.rank(scenario));
        let jobs = self.checker.jobs_without_loom(&scenarios);
        let search = |&job: &Job| {
            groups.divide(job, barriers.iter().copied().filter(|it| self.comes_to(job, it)).collect());
        };
        let Ok(()) = map_in_order(&jobs, self.checker.threads, search, |()| {
            searched();
            Ok::<(), Infallible>(())
        });
        barriers.iter().copied().filter(|barrier| groups.is_needed(barrier)).collect()
    }
}

struct Groups<'a> {
    audit: &'a Audit<'a>,
    /// What is left of each barrier in a group.
    left: Left,
    /// The sites that have failed alone. No later search needs them.
    needed: Mutex<BTreeSet<String>>,
}

impl Groups<'_> {
    fn is_needed(&self, barrier: &Barrier) -> bool {
        self.needed.lock().expect("nothing panics with this lock").contains(&barrier.site)
    }

    fn search(&self, job: Job, group: &[&Barrier]) -> SearchResult {
        let weakened = group.iter().map(|barrier| barrier.weakened(self.left)).collect_vec();
        let request = self.audit.checker.request(job.scenario, Task::Search(job.method), &weakened);
        self.audit.checker.ask(&Request { wanted: Wanted::Verdict, ..request })
    }

    fn divide(&self, job: Job, mut group: Vec<&Barrier>) {
        group.retain(|barrier| !self.is_needed(barrier));
        if group.is_empty() {
            return;
        }
        // A smaller search shows most failures, and sooner.
        let early = quick(job).filter(|quick| quick.method != job.method).map(|job| self.search(job, &group));
        let result =
            early.filter(|it| it.verdict == Verdict::Violated).unwrap_or_else(|| self.search(job, &group));
        match (result.verdict, &group[..]) {
            (Verdict::Holds, _) => {
                for barrier in group {
                    self.audit.note_pass(job, barrier.weakened(self.left), result.clone());
                }
            }
            (Verdict::Violated, [barrier]) => {
                self.needed.lock().expect("nothing panics with this lock").insert(barrier.site.clone());
            }
            (_, [_]) => {}
            _ => {
                let second = group.split_off(group.len() / 2);
                self.divide(job, group);
                self.divide(job, second);
            }
        }
    }
}
