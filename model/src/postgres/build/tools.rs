//! The programs that a build runs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

/// How many lines of a failed program's output an error shows.
const LINES_SHOWN: usize = 30;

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

/// Runs a command to its end, and returns what it printed. A failure holds the start of its complaints.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        let complaints = String::from_utf8_lossy(&output.stderr);
        let shown: Vec<&str> = complaints.lines().take(LINES_SHOWN).collect();
        bail!("{program} ended with {}:\n{}", output.status, shown.join("\n"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
