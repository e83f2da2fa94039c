//! `walbuf review`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use walbuf_model::machines::{Herd, MachineOptions};
use walbuf_model::review::{Change, Progress, Review};

use crate::Status;
use crate::output::{self, Output, warn};
use crate::print::{self, counterexample, review_page};
use crate::subject::{self, Building, Depth};

/// Judge a change to PostgreSQL, and say how much of it ran
///
/// The change is searched beside its base. Only a violation that the base lacks gives exit status 1. If none of the
/// change's code ran, or a changed line that orders, locks, waits or wakes did not, the status is 3.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  walbuf review ~/src/postgres\n  \
                        walbuf review ~/src/postgres --base master --rev my-branch\n  \
                        walbuf review postgresql-18.6 --patch v3-*.patch --html review.html")]
pub struct Args {
    /// A checkout, whose changes since it left its upstream branch are judged. It is never changed
    tree: PathBuf,
    /// Start from this revision, or from where the change has left it
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Judge this revision in place of the working tree
    #[arg(long, value_name = "REV", conflicts_with = "patch")]
    rev: Option<String>,
    /// Judge these files, applied in order to a copy of the tree, which need be no checkout
    #[arg(long, value_name = "FILE", num_args = 1..)]
    patch: Vec<PathBuf>,
    /// Write a page with the verdict, the diff and the trace
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the start of a --harness file for the functions that have not run
    #[arg(long, value_name = "FILE")]
    skeleton: Option<PathBuf>,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    depth: Depth,
}

/// A bar on a terminal, and elsewhere a line for each stage.
struct Stages(Mutex<ProgressBar>);

impl Progress for Stages {
    fn begin(&self, stage: &str, steps: usize) {
        let mut bar = self.0.lock().expect("nothing panics with this lock");
        bar.finish_and_clear();
        *bar = output::progress(steps, stage);
        if bar.is_hidden() && steps > 0 {
            warn(stage);
        }
    }

    fn step(&self) {
        self.0.lock().expect("nothing panics with this lock").inc(1);
    }
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    subject::ignore_engine_variables();
    let stages = Stages(Mutex::new(ProgressBar::hidden()));
    let review = Review {
        change: Change {
            tree: args.tree.clone(),
            base: args.base.clone(),
            revision: args.rev.clone(),
            patches: args.patch.clone(),
        },
        build: args.building.of(&args.tree, args.depth.jobs.count()),
        campaign: args.depth.campaign(),
        machines: MachineOptions { herd: Herd::find().ok(), ..MachineOptions::default() },
        progress: &stages,
    };
    let report = review.run().map_err(subject::print_all_but_the_last_line)?;
    drop(stages);

    let text = print::review::as_text(&report);
    for row in print::review::as_json(&report) {
        out.json_only(row)?;
    }
    out.text(&text)?;
    if let Some(found) = report.counterexample() {
        out.text(format_args!("\n{}", counterexample::in_full(found)))?;
    }
    if let Some(file) = &args.html {
        counterexample::write(file, &review_page::page(&report, &text))?;
    }
    if let Some(file) = &args.skeleton {
        write_new(file, &print::review::skeleton(&report))?;
    }
    Ok(report.verdict().into())
}

/// A skeleton is there to be edited, so one that exists is never replaced.
fn write_new(file: &Path, text: &str) -> Result<()> {
    let written = File::create_new(file).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {} as a new file", file.display()))
}
