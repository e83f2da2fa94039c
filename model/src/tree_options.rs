//! How a user chooses a tree of PostgreSQL and its build. This exists even where no tree can be checked.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::checker::Weakening;

/// The hidden command with which this program is started to search a tree.
pub const CHILD_COMMAND: &str = "search-postgres";

/// A tree, and how it is to be built.
#[derive(Clone)]
pub struct TreeOptions {
    /// Its top folder.
    pub tree: PathBuf,
    /// The C compiler, or else gcc or clang.
    pub cc: Option<String>,
    /// Options for its configure script.
    pub configure: Vec<String>,
    /// The user's own stubs, start-up lines and scenarios.
    pub harness: Option<PathBuf>,
    /// The subsystems whose scenarios run, or else all.
    pub subsystems: Vec<String>,
    /// How many compilers may run at once.
    pub jobs: usize,
    /// This program, as a trace names it.
    pub program: String,
}

impl TreeOptions {
    /// The options of `walbuf check` that make the same build, each after a space, for a shell.
    pub fn for_replay(&self) -> Result<String> {
        let mut options = vec![("postgres", self.tree.to_string_lossy())];
        options.extend(self.cc.iter().map(|cc| ("cc", cc.into())));
        options.extend(self.configure.iter().map(|option| ("configure", option.into())));
        options.extend(self.harness.iter().map(|file| ("harness", file.to_string_lossy())));
        options.iter().map(|(name, value)| Ok(format!(" --{name} {}", shlex::try_quote(value)?))).collect()
    }

    /// A user's weakening with its site's usual name, or why that can be no line of a tree.
    pub fn accept(weakening: &Weakening) -> Result<Weakening> {
        let name = weakening.site.rsplit('/').next().unwrap_or_default();
        let site = name
            .rsplit_once(':')
            .and_then(|(file, line)| Some(format!("{file}:{}", line.parse::<u32>().ok()?)));
        let site = site
            .with_context(|| format!("cannot use {weakening}: a barrier of a tree reads like xlog.c:1835"))?;
        Ok(Weakening { site, ..*weakening })
    }
}
