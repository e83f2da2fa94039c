//! A build's folder in the user's cache, and the stamps that say what is up to date there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Build;
use crate::cache;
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
        let name = cache::name_for((&build.tree.root, &build.compiler.version, &build.configure_options));
        let root = cache::folder("postgres")?.join(name);
        let folder = Self { _lock: cache::claim(&root)?, root };
        fs::create_dir_all(folder.objects())?;
        if !folder.source().is_symlink() {
            std::os::unix::fs::symlink(&build.tree.root, folder.source())?;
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

/// Removes a folder with all that it holds, if it exists.
pub fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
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
