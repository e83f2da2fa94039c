//! The options that `check`, `audit` and `review` share, and the subject that they choose.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;
use walbuf_model::bugs::Bug;
use walbuf_model::check::Campaign;
use walbuf_model::checker::{Checker, Subject, Weakening};
use walbuf_model::machines::{Herd, MachineOptions};
use walbuf_model::postgres;
use walbuf_model::property::Property;
use walbuf_model::rust_code::RustCode;
use walbuf_model::scenarios::Scenario;
use walbuf_model::tree_options::TreeOptions;

use crate::args::Jobs;
use crate::output::warn;

/// What is searched, and how far.
#[derive(clap::Args)]
pub struct Searching {
    /// Search only this scenario; may be repeated
    #[arg(long, value_name = "NAME")]
    pub scenario: Vec<String>,
    /// Report only this property, and go on past violations of others
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// Have herd7 try every counterexample of the scenario on x86-64, AArch64, POWER and RISC-V
    #[arg(long)]
    pub machines: bool,
    #[command(flatten)]
    pub depth: Depth,
    /// Take the C of this PostgreSQL source tree, which is built in the user's cache and never changed
    #[arg(long = "postgres", value_name = "TREE")]
    pub tree: Option<PathBuf>,
    #[command(flatten)]
    building: Building,
}

/// How far searches go, and how many run at once.
#[derive(clap::Args)]
pub struct Depth {
    /// Raise each preemption bound by one, and sample 30 times as much
    #[arg(long)]
    deep: bool,
    /// Allow this many preemptions in every complete search, in place of each scenario's own bound. It does
    /// not raise loom's
    #[arg(long, value_name = "N")]
    pub preemptions: Option<u32>,
    #[command(flatten)]
    pub jobs: Jobs,
}

impl Depth {
    pub fn campaign(&self) -> Campaign {
        Campaign { deep: self.deep, preemptions: self.preemptions, ..Campaign::default() }
    }
}

/// How a tree is built.
#[derive(clap::Args)]
pub struct Building {
    /// The C compiler for the tree [default: gcc, or else clang]
    #[arg(long, value_name = "PROGRAM", requires = "tree")]
    cc: Option<String>,
    /// An option for the tree's configure script, such as --enable-injection-points; may be repeated
    #[arg(long, value_name = "OPTION", requires = "tree", allow_hyphen_values = true)]
    configure: Vec<String>,
    /// A C file with stubs, start-up lines or scenarios for the tree
    #[arg(long, value_name = "FILE", requires = "tree")]
    harness: Option<PathBuf>,
    /// Run only the scenarios of this subsystem of the tree; may be repeated
    #[arg(long, value_name = "NAME", requires = "tree")]
    subsystem: Vec<String>,
}

impl Building {
    pub fn of(&self, tree: &Path, jobs: usize) -> TreeOptions {
        TreeOptions {
            tree: tree.into(),
            cc: self.cc.clone(),
            configure: self.configure.clone(),
            harness: self.harness.clone(),
            subsystems: self.subsystem.clone(),
            jobs,
            program: program(),
        }
    }
}

/// This build, as a trace names it.
fn program() -> String {
    let version = env!("CARGO_PKG_VERSION");
    match option_env!("WALBUF_COMMIT") {
        Some(commit) => format!("walbuf {version} (commit {commit})"),
        None => format!("walbuf {version}"),
    }
}

impl Searching {
    /// The values of `--weaken` or `--site`, in the subject's own terms. No tree is built for this.
    pub fn accept(&self, weakened: &[Weakening]) -> Result<Vec<Weakening>> {
        let accept = if self.tree.is_some() { TreeOptions::accept } else { RustCode::accept };
        weakened.iter().map(accept).collect()
    }

    /// It fails if herd7 is wanted and missing, so that nothing is built or searched in vain.
    pub fn machine_options(&self) -> Result<MachineOptions> {
        let herd = self.machines.then(Herd::find).transpose().map_err(Error::msg)?;
        Ok(MachineOptions { herd, is_thorough: self.machines, ..MachineOptions::default() })
    }

    /// The tree, built, or else the Rust code with this bug.
    pub fn subject(&self, bug: Option<&'static Bug>) -> Result<Box<dyn Subject>> {
        ignore_engine_variables();
        let Some(tree) = &self.tree else {
            return Ok(Box::new(RustCode { bug, program: program(), ..RustCode::default() }));
        };
        let options = self.building.of(tree, self.depth.jobs.count());
        postgres::open(options, |work| warn(work)).map_err(print_all_but_the_last_line)
    }

    /// A checker with these options.
    pub fn checker<'a>(
        &self,
        subject: &'a dyn Subject,
        campaign: Campaign,
        machines: MachineOptions,
    ) -> Result<Checker<'a>> {
        let property = self.property.as_deref().map(|name| find_property(subject, name)).transpose()?;
        Ok(Checker {
            campaign,
            property,
            machines,
            threads: self.depth.jobs.count(),
            ..Checker::new(subject)
        })
    }

    /// The scenarios that were named, or else all.
    pub fn scenarios(&self, subject: &dyn Subject) -> Result<Vec<&'static Scenario>> {
        let all = subject.scenarios();
        ensure!(!all.is_empty(), "these subsystems have no scenario for this tree");
        if self.scenario.is_empty() {
            return Ok(all);
        }
        let find = |name: &String| {
            let found = all.iter().copied().find(|scenario| scenario.name == name);
            found.with_context(|| {
                format!("no such scenario: {name}; `walbuf check --list` with these options names them")
            })
        };
        self.scenario.iter().map(find).collect()
    }
}

fn find_property(subject: &dyn Subject, name: &str) -> Result<Property> {
    let all = subject.properties();
    let found = all.iter().copied().find(|property| property.name() == name);
    found.with_context(|| format!("no such property: {name}; the properties are {}", all.iter().format(", ")))
}

/// An error is printed as one line, which would garble a compiler's complaints.
pub fn print_all_but_the_last_line(error: Error) -> Error {
    let text = format!("{error:#}").replace('\t', " ");
    let Some((complaints, last)) = text.rsplit_once('\n') else { return error };
    for line in complaints.lines() {
        warn(line);
    }
    anyhow!("{last}")
}

/// shuttle and loom take seeds and limits from the environment, which would change a run unseen.
/// Call this before any thread is started.
#[allow(unsafe_code)]
pub fn ignore_engine_variables() {
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("SHUTTLE_") || text.starts_with("LOOM_") {
            warn(format_args!("ignoring {text}: only the options decide what is searched"));
            // SAFETY: the process has no other thread yet.
            unsafe { std::env::remove_var(&name) };
        }
    }
}
