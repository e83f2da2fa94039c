//! How an execution's choices are written down.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

/// One choice that was not the ordinary one. Counting decisions by thread keeps the others
/// meaningful when shrinking drops one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Deviation {
    pub thread: usize,
    pub decision: u32,
    pub option: usize,
}

/// The choices that replay an execution exactly. It reads like `b3.1-c0.2`: thread `b` takes
/// option 1 at its decision 3, and so on. `none` is the execution with no unusual choice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Schedule {
    pub(crate) deviations: Vec<Deviation>,
}

impl Schedule {
    /// The first of these choices that an execution with the choices `made` did not make.
    pub fn first_missing_from(&self, made: &Self) -> Option<String> {
        let missing = |wanted: &&Deviation| wanted.option > 0 && !made.deviations.contains(wanted);
        self.deviations.iter().find(missing).map(Deviation::to_string)
    }
}

impl fmt::Display for Deviation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}.{}", char::from(b'a' + self.thread as u8), self.decision, self.option)
    }
}

impl Deviation {
    fn parse(text: &str) -> Option<Self> {
        let letter = text.bytes().next().filter(u8::is_ascii_lowercase)?;
        let (decision, option) = text[1..].split_once('.')?;
        let thread = usize::from(letter - b'a');
        Some(Self { thread, decision: decision.parse().ok()?, option: option.parse().ok()? })
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.deviations.is_empty() {
            return f.write_str("none");
        }
        write!(f, "{}", self.deviations.iter().format("-"))
    }
}

impl FromStr for Schedule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "none" {
            return Ok(Self::default());
        }
        match text.split('-').map(Deviation::parse).collect() {
            Some(deviations) => Ok(Self { deviations }),
            None => Err("a schedule reads like b3.1-c0.2, as printed under a counterexample"),
        }
    }
}
