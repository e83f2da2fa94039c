//! A build's folder in the user's cache, and the stamps that say what is up to date there.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Build;
use crate::postgres::Tree;
use crate::postgres::subsystems::{self, HARNESS};

/// How an error ends if walbuf is to blame.
pub const OUR_FAULT: &str = "walbuf's harness does not fit this tree. The fault is walbuf's and not the tree's: \
    try a newer walbuf, or report these lines with the tree's commit";

/// No other build uses the folder while this exists.
pub struct Folder {
    pub root: PathBuf,
    _lock: File,
}

impl Folder {
    /// Waits until no other build uses the folder, and lays it out.
    pub fn claim(build: &Build) -> Result<Self> {
        let key = digest((&build.tree.root, &build.compiler.version, &build.configure_options));
        let root = cache()?.join(format!("{key:016x}"));
        Self::lay_out(&root, &build.tree).with_context(|| {
            format!("cannot prepare {}; XDG_CACHE_HOME chooses another place", root.display())
        })
    }

    fn lay_out(root: &Path, tree: &Tree) -> Result<Self> {
        fs::create_dir_all(root)?;
        let lock = File::create(root.join("lock"))?;
        lock.lock()?;
        let folder = Self { root: root.into(), _lock: lock };
        fs::create_dir_all(folder.objects())?;
        if !folder.source().is_symlink() {
            std::os::unix::fs::symlink(&tree.root, folder.source())?;
        }
        Ok(folder)
    }

    /// Writes the harness, and the pieces of the tree that it includes.
    pub fn unpack_harness(&self, tree: &Tree) -> Result<()> {
        remove_folder(&self.harness())?;
        fs::create_dir_all(self.excerpts())?;
        HARNESS.extract(self.harness())?;
        fs::write(self.excerpts().join("modules.inc"), tree.module_list()?)?;
        for excerpt in subsystems::all().iter().flat_map(|subsystem| &subsystem.excerpts) {
            let text = tree.excerpt(excerpt).map_err(|error| anyhow::anyhow!("{error:#}\n{OUR_FAULT}"))?;
            fs::write(self.excerpts().join(&excerpt.name), text)?;
        }
        Ok(())
    }

    /// A link to the tree. PostgreSQL's makefiles cannot take a path with a space in it.
    pub fn source(&self) -> PathBuf {
        self.root.join("source")
    }

    /// pg_config.h and the generated headers.
    pub fn configured(&self) -> PathBuf {
        self.root.join("configured")
    }

    pub fn harness(&self) -> PathBuf {
        self.root.join("harness")
    }

    pub fn excerpts(&self) -> PathBuf {
        self.harness().join("excerpts")
    }

    pub fn objects(&self) -> PathBuf {
        self.root.join("objects")
    }

    /// The files that earlier runs have needed, one on each line.
    pub fn added_files(&self) -> PathBuf {
        self.root.join("added-files")
    }
}

pub fn cache() -> Result<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    Ok(cache.context("there is no folder for builds; set XDG_CACHE_HOME or HOME")?.join("walbuf/postgres"))
}

/// Removes a folder with all that it holds, if it exists.
pub fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A file that says from which inputs an output was made. Inputs count by their contents, never their times.
pub struct Stamp(pub PathBuf);

impl Stamp {
    pub fn matches(&self, inputs: u64) -> bool {
        fs::read(&self.0).is_ok_and(|bytes| bytes == inputs.to_le_bytes())
    }

    /// Comes before the output is touched, so that an interrupted build is redone.
    pub fn clear(&self) -> Result<()> {
        Ok(fs::write(&self.0, [])?)
    }

    pub fn set(&self, inputs: u64) -> Result<()> {
        Ok(fs::write(&self.0, inputs.to_le_bytes())?)
    }
}
