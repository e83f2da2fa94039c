//! From a tree to one shared library that holds its code and the harness.
//!
//! Each pair of a tree and a compiler has a folder in the user's cache. Nothing is written elsewhere.

mod assembly;
mod compile;
mod configure;
mod harness;
mod link;
mod tools;

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use tools::Compiler;

use super::Tree;

/// What to build.
pub struct Build<'a> {
    /// The tree.
    pub tree: &'a Tree,
    /// The C compiler.
    pub compiler: &'a Compiler,
    /// The user's own stubs, start-up lines and scenarios.
    pub user_file: Option<&'a Path>,
    /// How many compilers may run at once.
    pub jobs: usize,
}

/// A build's folder in the cache.
struct Folder {
    root: PathBuf,
}

impl Folder {
    /// A link to the tree. PostgreSQL's makefiles cannot take a path with a space in it.
    fn source(&self) -> PathBuf {
        self.root.join("source")
    }

    /// pg_config.h and the generated headers.
    fn configured(&self) -> PathBuf {
        self.root.join("configured")
    }

    fn harness(&self) -> PathBuf {
        self.root.join("harness")
    }

    fn objects(&self) -> PathBuf {
        self.root.join("objects")
    }
}

impl Build<'_> {
    /// Redoes what is out of date, and opens the library, which a later build replaces but never changes.
    /// `announce` is told of work that takes a while.
    pub fn run(&self, announce: impl Fn(&str)) -> Result<File> {
        self.user_file.map(compile::name_to_include).transpose()?;
        tools::require_all()?;
        let name = format!("{:016x}", digest((&self.tree.root, &self.compiler.version)));
        let folder = Folder { root: cache()?.join(name) };
        let _lock = self.claim(&folder).with_context(|| {
            format!("cannot prepare {}; XDG_CACHE_HOME chooses another place", folder.root.display())
        })?;
        configure::run(self, &folder, announce)?;
        let objects = compile::all(self, &folder)?;
        let linked = link::run(self.compiler, &folder, &objects)?;
        Ok(File::open(linked)?)
    }

    /// Waits until no other build uses the folder, and lays it out. It is ours until the file is dropped.
    fn claim(&self, folder: &Folder) -> Result<File> {
        fs::create_dir_all(folder.objects())?;
        let lock = File::create(folder.root.join("lock"))?;
        lock.lock()?;
        if !folder.source().is_symlink() {
            std::os::unix::fs::symlink(&self.tree.root, folder.source())?;
        }
        harness::unpack(&folder.harness())?;
        Ok(lock)
    }
}

fn cache() -> Result<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    Ok(cache.context("there is no folder for builds; set XDG_CACHE_HOME or HOME")?.join("walbuf/postgres"))
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A file that says from which inputs an output was made.
struct Stamp(PathBuf);

impl Stamp {
    fn matches(&self, inputs: u64) -> bool {
        fs::read(&self.0).is_ok_and(|bytes| bytes == inputs.to_le_bytes())
    }

    /// Comes before the output is touched, so that an interrupted build is redone.
    fn clear(&self) -> Result<()> {
        Ok(fs::write(&self.0, [])?)
    }

    fn set(&self, inputs: u64) -> Result<()> {
        Ok(fs::write(&self.0, inputs.to_le_bytes())?)
    }
}
