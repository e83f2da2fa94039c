//! The programs that a build runs.

use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::programs::output_of;

/// gcc or clang.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// The program.
    pub program: String,
    /// The first line of its `--version`.
    pub version: String,
}

impl Compiler {
    /// The compiler of this name. With no name, gcc or else clang.
    pub fn find(name: Option<&str>) -> Result<Self> {
        let found = match name {
            Some(name) => Self::ask(name).with_context(|| format!("cannot run the C compiler {name}"))?,
            None => Self::ask("gcc")
                .or_else(|| Self::ask("clang"))
                .context("there is no C compiler; install gcc or clang")?,
        };
        Ok(found)
    }

    fn ask(program: &str) -> Option<Self> {
        let version = output_of(Command::new(program).arg("--version")).ok()?;
        Some(Self { program: program.into(), version: version.lines().next()?.into() })
    }

    pub(super) fn is_clang(&self) -> bool {
        self.version.contains("clang")
    }

    pub(super) fn command(&self) -> Command {
        Command::new(&self.program)
    }
}

/// Checks for the programs other than the compiler.
pub fn require_all() -> Result<()> {
    for (program, package) in [("make", "GNU make"), ("perl", "perl"), ("ld", "binutils")] {
        if output_of(Command::new(program).arg("--version")).is_err() {
            bail!("cannot run {program}, which the build of a tree needs; install {package}");
        }
    }
    Ok(())
}
