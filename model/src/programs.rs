//! Running other programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

/// How many lines of a failed program's output an error shows.
const LINES_SHOWN: usize = 30;

/// Runs a command to its end, and returns what it printed. A failure holds the start of its complaints.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        // patch complains on its standard output.
        let complaints =
            String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
        let shown: Vec<&str> = complaints.lines().take(LINES_SHOWN).collect();
        bail!("{program} ended with {}:\n{}", output.status, shown.join("\n"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
