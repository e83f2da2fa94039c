//! `walbuf check --postgres` and `walbuf audit --postgres`.
//!
//! This process builds the tree and prints. Each search runs in a child, which the tree's code may wreck.

mod audit;
mod check;
mod child;

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use walbuf_model::postgres::{
    ASSUMPTIONS, Build, Compiler, Extension, Library, Linked, NOT_MODELLED, Tree, subsystems,
};
use walbuf_model::property::Property;
use walbuf_model::scenarios::Scenario;

pub use self::audit::run as audit;
pub use self::check::run as check;
use self::child::Children;
pub use self::child::run as search;
use crate::args::Postgres;
use crate::machines;
use crate::output::{escape, warn};

/// The width of paragraphs, which is that of traces.
const WIDTH: usize = 80;

/// A tree that is built and loaded.
struct Built {
    build: Build,
    /// The newest library. Its scenarios are those of the first.
    linked: Mutex<Vec<Arc<Linked>>>,
    library: &'static Library,
    subsystems: Vec<String>,
    /// The options that name this tree, compiler and harness in a replay command.
    flags: String,
    /// The only property that can fail, if `--property` has named one.
    property: Option<Property>,
    /// What is wanted beside a trace.
    machines: machines::Request,
    children: Children,
}

/// A word as a shell must be given it.
fn quoted(word: &str) -> Result<String> {
    Ok(shlex::try_quote(word)?.into_owned())
}

/// An error is printed as one line, which would garble a compiler's complaints.
fn print_all_but_the_last_line(error: anyhow::Error) -> anyhow::Error {
    let text = format!("{error:#}").replace('\t', " ");
    let Some((complaints, last)) = text.rsplit_once('\n') else { return error };
    for line in complaints.lines() {
        warn(line);
    }
    anyhow!("{last}")
}

impl Built {
    fn new(
        options: &Postgres,
        folder: &Path,
        jobs: usize,
        property: Option<Property>,
        machines: machines::Request,
    ) -> Result<Self> {
        let tree = Tree::open(folder)?;
        let compiler = Compiler::find(options.cc.as_deref())?;
        for name in &options.subsystem {
            let mut known: Vec<&str> = subsystems::all().iter().map(|subsystem| subsystem.name).collect();
            known.extend(options.harness.as_ref().map(|_| subsystems::USERS_SUBSYSTEM));
            ensure!(
                known.contains(&name.as_str()),
                "no such subsystem: {name}; there are {}",
                known.join(", ")
            );
        }
        let (user_file, configure_options) = (options.harness.clone(), options.configure.clone());
        let build = Build { tree, compiler, configure_options, user_file, jobs };
        let linked = build.run(|work| warn(work)).map_err(print_all_but_the_last_line)?;

        let mut flags = format!(" --postgres {}", quoted(&folder.to_string_lossy())?);
        if let Some(cc) = &options.cc {
            flags += &format!(" --cc {}", quoted(cc)?);
        }
        for option in &options.configure {
            flags += &format!(" --configure {}", quoted(option)?);
        }
        if let Some(harness) = &options.harness {
            flags += &format!(" --harness {}", quoted(&harness.to_string_lossy())?);
        }
        let library = Library::load(&linked.path())?;
        Ok(Self {
            build,
            library,
            linked: Mutex::new(vec![Arc::new(linked)]),
            subsystems: options.subsystem.clone(),
            flags,
            property,
            machines,
            children: Children::new()?,
        })
    }

    /// The scenarios of these names, or all of them.
    fn scenarios(&self, names: &[String]) -> Result<Vec<&'static Scenario>> {
        if names.is_empty() {
            return Ok(self
                .library
                .scripts
                .iter()
                .filter(|script| {
                    self.subsystems.is_empty() || self.subsystems.iter().any(|name| name == script.subsystem)
                })
                .map(|script| script.scenario())
                .collect());
        }
        let find = |name: &String| {
            let unknown =
                || format!("no such scenario: {name}; `walbuf check{} --list` names them", self.flags);
            Ok(self.library.script(name).with_context(unknown)?.scenario())
        };
        names.iter().map(find).collect()
    }

    fn newest(&self) -> Arc<Linked> {
        Arc::clone(self.linked.lock().unwrap().last().unwrap())
    }

    fn newest_library(&self) -> Result<&'static Library> {
        Library::load(&self.newest().path())
    }

    /// Makes a newer library than `used`, or says why none can have `name`.
    fn add_definition(&self, used: &Arc<Linked>, name: &str) -> Result<Option<String>> {
        let mut all = self.linked.lock().unwrap();
        if Arc::ptr_eq(all.last().unwrap(), used) {
            match self.build.extend(used, name)? {
                Extension::Linked(linked) => all.push(Arc::new(linked)),
                Extension::Refused(reason) => return Ok(Some(reason)),
            }
        }
        Ok(None)
    }

    fn describe(&self) -> String {
        format!(
            "PostgreSQL {}, built by {}",
            self.build.tree.version,
            escape(self.build.compiler.version.as_bytes())
        )
    }

    fn heading(&self) -> String {
        self.describe() + "\n"
    }

    /// Adds to a row of JSON what its verdict rests on.
    fn complete(&self, mut row: Value) -> Value {
        row["postgres"] = self.build.tree.version.as_str().into();
        row["compiler"] = self.build.compiler.version.as_str().into();
        let script = self.library.script(row["scenario"].as_str().unwrap_or_default());
        row["subsystem"] = script.map_or("wal", |script| script.subsystem).into();
        row["added_files"] = json!(self.newest().added);
        row["assumptions"] = json!(ASSUMPTIONS);
        row["not_modelled"] = json!(NOT_MODELLED);
        row
    }
}

fn parse<T: std::str::FromStr<Err = &'static str>>(text: &str) -> Result<T> {
    text.parse().map_err(|reason| anyhow!("cannot use {text}: {reason}"))
}

fn paragraph(text: &str, first: &str, rest: &str) -> String {
    let options = textwrap::Options::new(WIDTH).initial_indent(first).subsequent_indent(rest);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// What every verdict rests on, as text.
fn limits() -> String {
    let assumptions = ASSUMPTIONS.map(|assumption| paragraph(assumption, "  - ", "    ")).join("\n");
    let not_modelled = paragraph(&format!("Not modelled: {}.", NOT_MODELLED.join("; ")), "", "  ");
    format!("\nAssumed:\n{assumptions}\n{not_modelled}")
}
