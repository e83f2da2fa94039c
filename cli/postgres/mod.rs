//! `walbuf check --postgres` and `walbuf audit --postgres`.
//!
//! This process builds the tree and prints. Each search runs in a child, which the tree's code may wreck.

mod audit;
mod check;
mod child;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use walbuf_model::postgres::{ASSUMPTIONS, Build, Compiler, Library, NOT_MODELLED, Tree};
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
    /// Such as `18.6`.
    version: String,
    compiler: Compiler,
    library: &'static Library,
    /// The library, kept open so that children load this build even if another replaces it.
    file: File,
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
        let build = Build { tree: &tree, compiler: &compiler, user_file: options.harness.as_deref(), jobs };
        let file = build.run(|work| warn(work)).map_err(print_all_but_the_last_line)?;

        let mut flags = format!(" --postgres {}", quoted(&folder.to_string_lossy())?);
        if let Some(cc) = &options.cc {
            flags += &format!(" --cc {}", quoted(cc)?);
        }
        if let Some(harness) = &options.harness {
            flags += &format!(" --harness {}", quoted(&harness.to_string_lossy())?);
        }
        let library = Library::load(&path_of(&file))?;
        Ok(Self {
            version: tree.version,
            compiler,
            library,
            file,
            flags,
            property,
            machines,
            children: Children::new()?,
        })
    }

    /// The scenarios of these names, or all of them.
    fn scenarios(&self, names: &[String]) -> Result<Vec<&'static Scenario>> {
        if names.is_empty() {
            return Ok(self.library.scripts.iter().map(|script| script.scenario()).collect());
        }
        let find = |name: &String| {
            let unknown =
                || format!("no such scenario: {name}; `walbuf check{} --list` names them", self.flags);
            Ok(self.library.script(name).with_context(unknown)?.scenario())
        };
        names.iter().map(find).collect()
    }

    fn describe(&self) -> String {
        format!("PostgreSQL {}, built by {}", self.version, escape(self.compiler.version.as_bytes()))
    }

    fn heading(&self) -> String {
        self.describe() + "\n"
    }

    /// Adds to a row of JSON what its verdict rests on.
    fn complete(&self, mut row: Value) -> Value {
        row["postgres"] = self.version.as_str().into();
        row["compiler"] = self.compiler.version.as_str().into();
        row["assumptions"] = json!(ASSUMPTIONS);
        row["not_modelled"] = json!(NOT_MODELLED);
        row
    }
}

/// A path by which this process and its children can open `file`.
fn path_of(file: &File) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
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
