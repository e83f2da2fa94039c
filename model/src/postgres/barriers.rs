//! The barriers of a tree, and weakening them at run time.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use super::host::places::Place;
use crate::checker::{Barrier, Left};

/// What a line does to order memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum BarrierKind {
    /// `pg_read_barrier`, or a load that acquires.
    Read,
    /// `pg_write_barrier`, or a store that releases.
    Write,
    /// `pg_memory_barrier`.
    Full,
    /// An atomic read-modify-write.
    Atomic,
}

impl BarrierKind {
    /// Such a barrier at `place`. For one in a macro or in a header's function, that is the line that uses it.
    pub fn at(self, place: Place) -> Barrier {
        let has_halves = matches!(self, Self::Full | Self::Atomic);
        Barrier {
            site: place.to_string(),
            function: place.function.into(),
            ordering: self.to_string(),
            has_halves,
        }
    }
}

/// The file and the line of a site such as `xlog.c:1835`.
pub fn line_of(site: &str) -> Option<(&str, u32)> {
    let (file, line) = site.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

/// What is left of a barrier that was written with this ordering.
pub fn weaken(written: Ordering, left: Left) -> Ordering {
    match (left, written) {
        (Left::AcqRel, SeqCst) => AcqRel,
        (Left::AcqRel, _) => written,
        (Left::Read, Acquire | AcqRel | SeqCst) => Acquire,
        (Left::Write, Release | AcqRel | SeqCst) => Release,
        _ => Relaxed,
    }
}
