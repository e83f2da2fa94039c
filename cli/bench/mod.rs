//! `walbuf bench`.

mod bulk;
mod readers;
mod sample;
mod stream;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use tempfile::TempDir;

use crate::Status;
use crate::output::{self, Output};

/// Measure on this machine. Variants run interleaved, and each figure is a median with its spread
#[derive(clap::Subcommand)]
pub enum Bench {
    Readers(readers::Args),
    Stream(stream::Args),
    Bulk(bulk::Args),
}

pub fn run(bench: &Bench, out: &mut Output) -> Result<Status> {
    match bench {
        Bench::Readers(args) => readers::run(args, out),
        Bench::Stream(args) => stream::run(args, out),
        Bench::Bulk(args) => bulk::run(args, out),
    }
}

/// A value as the command line spells it.
fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().into()
}

/// Options of every benchmark.
#[derive(clap::Args)]
struct Common {
    /// Make the scratch folder here, on the device to measure
    #[arg(long, value_name = "DIR", default_value = ".")]
    dir: PathBuf,
    /// Runs of each variant
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

impl Common {
    /// A folder that is removed when it is dropped.
    fn scratch(&self) -> Result<TempDir> {
        let made = tempfile::Builder::new().prefix("walbuf-bench-").tempdir_in(&self.dir);
        made.with_context(|| format!("cannot make a scratch folder in {}", self.dir.display()))
    }

    /// Measures each variant in turn, round after round, and returns each variant's runs.
    fn interleave<V, R>(
        &self,
        variants: &[V],
        mut measure: impl FnMut(&V) -> Result<R>,
    ) -> Result<Vec<Vec<R>>> {
        let bar = output::progress(variants.len() * usize::from(self.runs), "runs");
        let mut results: Vec<Vec<R>> = variants.iter().map(|_| Vec::new()).collect();
        for round in 0..self.runs {
            let mut order: Vec<_> = variants.iter().zip(&mut results).collect();
            // So that no variant always runs in the wake of the same other.
            if round % 2 == 1 {
                order.reverse();
            }
            for (variant, runs) in order {
                runs.push(measure(variant)?);
                bar.inc(1);
            }
        }
        Ok(results)
    }
}
