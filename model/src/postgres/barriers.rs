//! The barriers of a tree, and weakening them at run time.

use std::fmt;
use std::str::FromStr;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::host::places::Place;

/// What a line does to order memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum BarrierKind {
    /// `pg_read_barrier`.
    Read,
    /// `pg_write_barrier`.
    Write,
    /// `pg_memory_barrier`.
    Full,
    /// An atomic read-modify-write, which PostgreSQL defines as a full barrier.
    Atomic,
}

impl fmt::Display for BarrierKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Full => "full",
            Self::Atomic => "atomic",
        })
    }
}

/// A barrier that a scenario has come to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Barrier {
    /// Its file's name.
    pub file: String,
    /// Its line. For a barrier in a macro or in a header's function, that is the line that uses it.
    pub line: u32,
    /// Its function.
    pub function: String,
    /// Its kind.
    pub kind: BarrierKind,
}

impl Barrier {
    /// The ways to weaken it, the most thorough first.
    pub fn weakenings(&self) -> Vec<Weakening> {
        let left: &[Left] = match self.kind {
            BarrierKind::Read | BarrierKind::Write => &[Left::Nothing],
            BarrierKind::Full | BarrierKind::Atomic => &[Left::Nothing, Left::Read, Left::Write],
        };
        left.iter().map(|&left| Weakening { file: self.file.clone(), line: self.line, left }).collect()
    }
}

/// What is left of a weakened barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Left {
    Nothing,
    Read,
    Write,
}

/// A line whose barriers are weakened. It reads like `xlog.c:1835`, `xlog.c:1720=read` or `xlog.c:1720=write`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weakening {
    file: String,
    line: u32,
    left: Left,
}

impl Weakening {
    pub(super) fn is_at(&self, place: Place) -> bool {
        self.line == place.line && self.file == place.file
    }

    /// Whether it takes anything from `barrier`.
    pub fn weakens(&self, barrier: &Barrier) -> bool {
        barrier.weakenings().contains(self)
    }

    /// What is left of a barrier that was written with this ordering.
    pub(super) fn apply(&self, written: Ordering) -> Ordering {
        match (self.left, written) {
            (Left::Read, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst) => Ordering::Acquire,
            (Left::Write, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst) => Ordering::Release,
            _ => Ordering::Relaxed,
        }
    }

    /// What is switched off, in words.
    pub fn describe(&self) -> String {
        let Self { file, line, left } = self;
        match left {
            Left::Nothing => format!("the barrier at {file}:{line}"),
            Left::Read => format!("all but a read barrier at {file}:{line}"),
            Left::Write => format!("all but a write barrier at {file}:{line}"),
        }
    }
}

impl fmt::Display for Weakening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let left = match self.left {
            Left::Nothing => "",
            Left::Read => "=read",
            Left::Write => "=write",
        };
        f.pad(&format!("{}:{}{left}", self.file, self.line))
    }
}

impl FromStr for Weakening {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "a barrier of a tree reads like xlog.c:1835, xlog.c:1720=read or xlog.c:1720=write";
        let (place, left) = match text.split_once('=') {
            None => (text, Left::Nothing),
            Some((place, "relaxed" | "none")) => (place, Left::Nothing),
            Some((place, "read" | "acquire")) => (place, Left::Read),
            Some((place, "write" | "release")) => (place, Left::Write),
            Some(_) => return Err(FORM),
        };
        let (path, line) = place.rsplit_once(':').ok_or(FORM)?;
        let file = path.rsplit('/').next().unwrap_or(path);
        Ok(Self { file: file.into(), line: line.parse().map_err(|_| FORM)?, left })
    }
}
