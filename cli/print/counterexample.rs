//! A counterexample as text, as a page and as litmus tests.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use walbuf_model::checker::Counterexample;
use walbuf_model::machines::{MachineReport, Possibility};

use crate::output::{Output, warn};

/// The trace, and all that is known of the machines.
pub fn in_full(Counterexample { trace, machines }: &Counterexample) -> String {
    match &machines.judgement {
        Some(judgement) => format!("{trace}\n\n{}", judgement.text),
        None => trace.to_string(),
    }
}

/// The command that replays it, and one line on the machines.
pub fn in_brief(Counterexample { trace, machines }: &Counterexample) -> String {
    let Some(judgement) = &machines.judgement else { return trace.replay_lines() };
    let group = |possibility: Possibility| {
        let machines = judgement.machines.iter().filter(|(_, finding)| finding.possibility == possibility);
        let titles = machines.map(|(machine, _)| machine.title()).join(", ");
        (!titles.is_empty()).then(|| format!("{possibility}: {titles}"))
    };
    let groups =
        [Possibility::Allowed, Possibility::Unknown, Possibility::Forbidden].into_iter().filter_map(group);
    format!("{}\n  {}", trace.replay_lines(), groups.format("; "))
}

pub fn write_page(found: Option<&Counterexample>, file: &Path) -> Result<()> {
    match found {
        Some(found) => write(file, &found.trace.html())?,
        None => warn(format_args!("there is no counterexample, so {} was not written", file.display())),
    }
    Ok(())
}

pub fn write(file: &Path, text: &str) -> Result<()> {
    fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
}

pub fn write_litmus_tests(found: Option<&Counterexample>, folder: &Path, out: &mut Output) -> Result<()> {
    let reason = match found.map(|found| &found.machines) {
        None => "there is no counterexample",
        Some(MachineReport { is_sequential: true, .. }) => "the failure needs no weak memory",
        Some(MachineReport { files, .. }) if files.is_empty() => {
            "no litmus test of a size that herd7 can take shows the failure"
        }
        Some(MachineReport { files, .. }) => {
            for file in files {
                let path = folder.join(&file.path);
                let parent = path.parent().unwrap_or(folder);
                fs::create_dir_all(parent).with_context(|| format!("cannot write {}", parent.display()))?;
                write(&path, &file.text)?;
            }
            return out.text(format_args!("\nWrote {} litmus tests to {}.", files.len(), folder.display()));
        }
    };
    warn(format_args!("{reason}, so nothing was written to {}", folder.display()));
    Ok(())
}
