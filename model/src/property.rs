//! What must hold.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::IntoEnumIterator;

/// Something that every execution must keep to. proofs.md has the argument and the evidence for the log's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Property {
    /// `exact-read`.
    ExactRead,
    /// `no-gap`.
    NoGap,
    /// `bounded-read`.
    BoundedRead,
    /// `ordered-marks`.
    OrderedMarks,
    /// `safe-reuse`.
    SafeReuse,
    /// `progress`.
    Progress,
    /// `durable`.
    Durable,
    /// `stable-flushed`.
    StableFlushed,
    /// `retention`.
    Retention,
    /// `wal-before-data`.
    WalBeforeData,
    /// `stream-order`.
    StreamOrder,
    /// `stable-pin`.
    StablePin,
    /// `no-panic`. It fails a check, but does not count as catching a listed bug.
    NoPanic,
    /// One that a subsystem of PostgreSQL brings.
    #[strum(disabled)]
    Own {
        /// Its name.
        name: &'static str,
        /// It, in one sentence.
        statement: &'static str,
    },
}

impl Property {
    /// Those that no subsystem has brought.
    pub fn built_in() -> impl Iterator<Item = Self> {
        Self::iter()
    }

    /// The built-in property of this name, or else a new one.
    pub fn new(name: &'static str, statement: &'static str) -> Self {
        Self::built_in().find(|known| known.name() == name).unwrap_or(Self::Own { name, statement })
    }

    /// Such as `exact-read`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Own { name, .. } => name,
            built_in => built_in.into(),
        }
    }

    /// The property in one sentence.
    pub fn statement(self) -> &'static str {
        match self {
            Self::ExactRead => {
                "Every byte that a read returns, from ring or file, is the byte appended at that position."
            }
            Self::NoGap => "A read below its bound succeeds, or says that the segment was removed.",
            Self::BoundedRead => {
                "No reader gets a byte beyond the mark that it asked for, or from a file beyond the written mark."
            }
            Self::OrderedMarks => "flushed <= written <= inserted <= reserved, and no mark goes back.",
            Self::SafeReuse => {
                "A slot is reused only after its page was written, and that write happens before the reuse."
            }
            Self::Progress => {
                "No thread waits for ever, and a ring read takes no lock and a bounded number of steps."
            }
            Self::Durable => {
                "Recovery gives a prefix of the log that holds every acknowledged record and nothing never appended."
            }
            Self::StableFlushed => "A byte once below the flushed mark never changes, even across crashes.",
            Self::Retention => {
                "Removal takes the segments that were asked for, except those that a pin or the newest record needs."
            }
            Self::WalBeforeData => "No data page reaches disk before the WAL up to its LSN is durable.",
            Self::StreamOrder => {
                "A read stream gives exactly its callback's blocks, in order, and leaks no pin."
            }
            Self::StablePin => {
                "A pinned frame is never replaced, and holds its block as it was last changed."
            }
            Self::NoPanic => "No call panics.",
            Self::Own { statement, .. } => statement,
        }
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Property {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.name(), self.statement()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Property {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, statement) = <(String, String)>::deserialize(deserializer)?;
        Ok(Self::new(name.leak(), statement.leak()))
    }
}

/// A property that failed in one execution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// What failed.
    pub property: Property,
    /// How, in WAL terms.
    pub message: String,
    /// Whether it is a missing happens-before edge, not a wrong value.
    pub race: bool,
}

/// An LSN of the tiny logs, without its padding.
pub(crate) fn lsn(at: u64) -> String {
    format!("{:X}/{:X}", at >> 32, at as u32)
}
