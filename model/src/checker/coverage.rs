//! What searches have run of a subject.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Left, Weakening};

/// A site, and what it does to order memory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Barrier {
    /// Such as `recheck-fence` or `xlog.c:1835`.
    pub site: String,
    /// PostgreSQL's function that it is in.
    pub function: String,
    /// As its language names it, such as `Acquire` or `read`.
    pub ordering: String,
    /// Whether an audit that finds it needed goes on to try each of its halves.
    pub has_halves: bool,
}

impl Barrier {
    /// The barrier with only this left of it.
    pub fn weakened(&self, left: Left) -> Weakening {
        Weakening { site: self.site.clone(), left }
    }
}

/// What has run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// The sites that a thread has come to.
    pub sites: BTreeSet<Barrier>,
    /// Those among them that it has come to while others were running.
    pub concurrent_sites: BTreeSet<Barrier>,
    /// By the name of their file, the lines of C of which some code has run. Those of start-up count too.
    pub lines: BTreeMap<String, BTreeSet<u32>>,
    /// For each plain variable of C that has a race, the lines that use it with no atomic operation.
    pub races: BTreeMap<String, BTreeSet<PlainAccess>>,
}

/// A line that loads or stores a plain variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PlainAccess {
    /// Its file's name.
    pub file: String,
    /// Its number.
    pub line: u32,
    /// Its function.
    pub function: String,
}

impl Coverage {
    /// Adds what another search has run.
    pub fn add(&mut self, other: &Self) {
        self.sites.extend(other.sites.iter().cloned());
        self.concurrent_sites.extend(other.concurrent_sites.iter().cloned());
        for (file, lines) in &other.lines {
            self.lines.entry(file.clone()).or_default().extend(lines);
        }
        for (variable, accesses) in &other.races {
            self.races.entry(variable.clone()).or_default().extend(accesses.iter().cloned());
        }
    }

    /// Whether a thread has come to the site of this name.
    pub fn has_site(&self, site: &str) -> bool {
        self.sites.iter().any(|reached| reached.site == site)
    }

    /// Whether some code of this line has run.
    pub fn has_line(&self, file: &str, line: u32) -> bool {
        self.lines.get(file).is_some_and(|lines| lines.contains(&line))
    }
}

/// What has not run, in a tree's checked files.
#[derive(Debug, Default, Serialize)]
pub struct Unreached {
    /// Such as `xlog.c:3165`, for each use of `pg_read_barrier`, `pg_write_barrier` or `pg_memory_barrier`.
    pub barriers: Vec<String>,
    /// By file.
    pub functions: BTreeMap<&'static str, BTreeSet<&'static str>>,
    /// By file, the first line of each block that has not run in a function that has.
    pub lines: BTreeMap<&'static str, BTreeSet<u32>>,
    /// By file, how many of the lines for which the compiler has made code have run.
    pub lines_of_code: BTreeMap<&'static str, LineCount>,
}

/// A file's lines of code.
#[derive(Debug, Default, Serialize)]
pub struct LineCount {
    /// Those that have run.
    pub run: usize,
    /// All of them.
    pub all: usize,
}

/// What a tree's build has.
#[derive(Default)]
pub struct Compiled {
    /// The tree's C files, from its top.
    pub files: BTreeSet<String>,
    /// The functions, each after the name of its file. Those of headers count if something calls them.
    pub functions: BTreeSet<(&'static str, &'static str)>,
    /// Each use of `pg_read_barrier`, `pg_write_barrier` or `pg_memory_barrier`.
    pub barriers: BTreeSet<Barrier>,
    /// For each scenario, the files that its subsystem checks.
    pub checked_by: BTreeMap<&'static str, &'static [String]>,
    /// A digest of the checked files, the harness and the options that they were compiled with.
    pub inputs: u64,
}
