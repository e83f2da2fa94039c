//! On which machine can a counterexample happen? docs/machines.md is the guide.
//!
//! A recorded execution is cut down to the accesses that make it fail, and written as litmus tests, which
//! herd7 judges. All of this works from the engine's events, so it serves the Rust ring and PostgreSQL's C
//! alike. The memory models in here only choose what herd7 is shown. Every verdict is herd7's.
//!
//! | File | Holds |
//! |---|---|
//! | `c11`, `hardware`, `power`, `cut` | Whether a model forbids an execution's graph, and the smallest part of it that shows so. |
//! | `mapping`, `litmus`, `programs`, `assembly` | What compilers make of each ordering, and the tests' text. |
//! | `herd`, `options` | Running herd7, and what a user asks of it. |
//! | `others`, `judgement`, `text` | A search's other counterexamples, the verdicts on all, and their words. |

mod assembly;
mod c11;
mod cut;
mod hardware;
mod herd;
mod judgement;
mod litmus;
mod mapping;
mod options;
mod others;
mod power;
mod programs;
mod text;

use serde::{Deserialize, Serialize};

pub use self::herd::Herd;
pub use self::judgement::{Finding, Judgement};
pub use self::litmus::{Litmus, LitmusFile};
pub use self::options::{MachineOptions, MachineReport};
pub use self::others::Others;
pub use self::programs::Operation;

/// The language's memory model, or a processor's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Machine {
    /// C11, as repaired by RC11.
    C11,
    /// x86-64.
    X86,
    /// AArch64.
    Arm,
    /// POWER.
    Power,
    /// RISC-V.
    Riscv,
}

impl Machine {
    /// All of them.
    pub const ALL: [Self; 5] = [Self::C11, Self::X86, Self::Arm, Self::Power, Self::Riscv];
    const PROCESSORS: [Self; 4] = [Self::X86, Self::Arm, Self::Power, Self::Riscv];

    /// Its name in a litmus test.
    fn architecture(self) -> &'static str {
        match self {
            Self::C11 => "C",
            Self::X86 => "X86_64",
            Self::Arm => "AArch64",
            Self::Power => "PPC",
            Self::Riscv => "RISCV",
        }
    }

    /// Its name in prose.
    pub fn title(self) -> &'static str {
        match self {
            Self::C11 => "C11",
            Self::X86 => "x86-64",
            Self::Arm => "AArch64",
            Self::Power => "POWER",
            Self::Riscv => "RISC-V",
        }
    }
}

/// What a machine's model says. Of two answers on different counterexamples, the greater stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Possibility {
    /// It cannot happen there.
    Forbidden,
    /// There is no answer, as after a time-out.
    Unknown,
    /// It can.
    Allowed,
}
