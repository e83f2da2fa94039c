//! What a review has found, and the verdict that follows.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::barriers::BarrierChange;
use super::diff::FileDiff;
use super::lines::{self, ChangedLine, Fate};
use crate::check::Verdict;
use crate::checker::{Counterexample, PlainAccess, SearchResult, TreeFacts};

/// The result of a review.
#[derive(Default)]
pub struct Report {
    /// What the base is, in words.
    pub base_name: String,
    /// The change.
    pub files: Vec<FileDiff>,
    /// What the verdict rests on, unless nothing was built.
    pub facts: Option<TreeFacts>,
    /// The searches of the patched tree, and then its self-test.
    pub searches: Vec<SearchResult>,
    /// The scenarios that fail there and not in the base.
    pub broken: Vec<String>,
    /// Those that fail there and do not hold in the base either.
    pub failing_in_base: Vec<String>,
    /// The published findings that both sides show.
    pub known: BTreeSet<String>,
    /// Those that only the base shows.
    pub cured: BTreeSet<String>,
    /// The changed lines of code.
    pub lines: Vec<ChangedLine>,
    /// The barriers on changed lines.
    pub barriers: Vec<BarrierChange>,
    /// The races on plain variables that the base lacks.
    pub new_races: BTreeMap<String, BTreeSet<PlainAccess>>,
}

/// Why a patch that breaks nothing still gets no pass.
pub enum Obstacle<'a> {
    /// It changes no C of a server.
    NoCode,
    /// None of its code has run.
    NothingRan,
    /// These lines have not run, and each has a barrier, an atomic operation, a lock, a wait or a wake-up.
    Synchronizing(Vec<&'a ChangedLine>),
    /// It changes this header, for which the harness has its own text.
    ReplacedHeader(&'a str),
    /// This scenario fails in the base too.
    BaseFails(&'a str),
    /// This search has come to no conclusion.
    Undecided(&'a SearchResult),
}

impl Report {
    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        if !self.broken.is_empty() {
            Verdict::Violated
        } else if self.searches.iter().any(|search| search.verdict == Verdict::Unsupported) {
            Verdict::Unsupported
        } else if self.obstacles().is_empty() {
            Verdict::Holds
        } else {
            Verdict::Inconclusive
        }
    }

    /// Whether the patched tree has been searched to the end, so that what has not run there means something.
    pub(super) fn is_whole(&self) -> bool {
        self.verdict() < Verdict::Unsupported
    }

    /// All that stands against a pass, apart from a violation.
    pub fn obstacles(&self) -> Vec<Obstacle<'_>> {
        let replaced = self.files.iter().filter(|file| lines::is_replaced(&file.path));
        let mut obstacles = replaced.map(|file| Obstacle::ReplacedHeader(&file.path)).collect_vec();
        if self.facts.is_none() {
            return vec![Obstacle::NoCode];
        }
        obstacles.extend(self.failing_in_base.iter().map(|scenario| Obstacle::BaseFails(scenario)));
        let is_undecided =
            |search: &&SearchResult| matches!(search.verdict, Verdict::Inconclusive | Verdict::Unsupported);
        obstacles.extend(self.searches.iter().filter(is_undecided).map(Obstacle::Undecided));
        if self.lines_that(Fate::Ran).next().is_none() {
            obstacles.push(Obstacle::NothingRan);
        }
        let missed =
            self.lines.iter().filter(|line| line.synchronizes && line.fate != Fate::Ran).collect_vec();
        if !missed.is_empty() {
            obstacles.push(Obstacle::Synchronizing(missed));
        }
        obstacles
    }

    /// The changed lines of code with this fate.
    pub fn lines_that(&self, fate: Fate) -> impl Iterator<Item = &ChangedLine> {
        self.lines.iter().filter(move |line| line.fate == fate)
    }

    /// How many changed lines of code the build has.
    pub fn compiled_lines(&self) -> usize {
        self.lines.len() - self.lines_that(Fate::NotCompiled).count()
    }

    /// The changed files of C that have code which the build lacks, and those of other programs.
    pub fn not_compiled(&self) -> Vec<&str> {
        let is_left_out = |file: &&FileDiff| {
            let is_other_c = file.path.ends_with(".c") && !lines::is_server_code(&file.path);
            is_other_c
                || lines::is_replaced(&file.path)
                || self.lines_that(Fate::NotCompiled).any(|line| line.path == file.path)
        };
        self.files.iter().filter(is_left_out).map(|file| file.path.as_str()).collect()
    }

    /// An execution that fails only with the patch. One that a processor can run comes first.
    pub fn counterexample(&self) -> Option<&Counterexample> {
        let broken = self.searches.iter().filter(|search| self.broken.contains(&search.scenario));
        broken.filter_map(SearchResult::counterexample).min_by_key(|found| found.is_only_in_theory())
    }
}
