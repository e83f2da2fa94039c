//! From a tree to one shared library that holds its code and the harness.
//!
//! A build starts with the files that the subsystems check. Every name that none of them defines is a trap.
//! When a run comes to one, [`Build::extend`] adds the tree's file that defines it.
//!
//! Each tree, compiler and set of configure's options has a folder in the user's cache. Nothing is written
//! elsewhere.

pub mod assembly;
mod compile;
mod configure;
mod folder;
pub mod link;
mod tools;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use anyhow::{Context, Result};

use self::compile::{Object, Unit};
use self::folder::Folder;
pub use self::tools::Compiler;
use super::trees::boundary_of;
use super::{Tree, subsystems};
use crate::cache::digest;

/// What to build.
pub struct Build {
    /// The tree.
    pub tree: Tree,
    /// The C compiler.
    pub compiler: Compiler,
    /// The user's options for the tree's configure script.
    pub configure_options: Vec<String>,
    /// The user's own stubs, start-up lines and scenarios.
    pub user_file: Option<PathBuf>,
    /// How many compilers may run at once.
    pub jobs: usize,
}

/// A library that has been built.
pub struct Linked {
    /// It stays open, since a later build puts another file in its place.
    file: File,
    /// The tree's files that it has beyond the checked ones.
    pub added: BTreeSet<String>,
    /// A digest of all that its other objects were made from.
    pub inputs: u64,
}

impl Linked {
    /// A path by which this process and its children can open it.
    pub fn path(&self) -> PathBuf {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd()).into()
    }
}

/// What has become of a name that no compiled file defines.
pub enum Extension {
    /// This library has it.
    Linked(Linked),
    /// No file can be added, for a reason that follows the name in a sentence.
    Refused(String),
}

impl Build {
    /// Redoes what is out of date. `announce` is told of work that takes a while.
    pub fn run(&self, announce: impl Fn(&str)) -> Result<Linked> {
        self.user_file.as_deref().map(compile::name_to_include).transpose()?;
        tools::require_all()?;
        let folder = Folder::claim(self)?;
        configure::run(self, &folder, announce)?;
        folder.unpack_harness(&self.tree)?;
        // The tree may be on another branch by now.
        let remembered = fs::read_to_string(folder.added_files()).unwrap_or_default();
        let usual = subsystems::all().iter().flat_map(|subsystem| &subsystem.uses).map(String::as_str);
        let files: BTreeSet<&str> = remembered.lines().chain(usual).collect();
        let present = files.into_iter().filter(|file| self.tree.root.join(file).is_file());
        self.link(&folder, present)
    }

    /// Adds the file that defines `name` to a library.
    pub fn extend(&self, linked: &Linked, name: &str) -> Result<Extension> {
        let folder = Folder::claim(self)?;
        let mut reason = "which the tree does not define".to_owned();
        for file in self.tree.files_that_define(name)? {
            if let Some(topic) = boundary_of(&file) {
                let reason = format!("which is in {file}. The harness stands in for {topic}, and lacks this");
                return Ok(Extension::Refused(reason));
            }
            match Unit::added(&folder, &file).update(self, &folder) {
                Ok(object) if object.defined.contains(name) && !linked.added.contains(&file) => {
                    let added = linked.added.iter().chain([&file]).map(String::as_str);
                    return Ok(Extension::Linked(self.link(&folder, added)?));
                }
                Ok(_) => {}
                Err(error) => reason = format!("which is in {file}. That does not compile: {}", gist(&error)),
            }
        }
        Ok(Extension::Refused(reason))
    }

    /// Has later builds of this tree start with the files that `linked` has added.
    pub fn remember(&self, linked: &Linked) -> Result<()> {
        let lines: String = linked.added.iter().flat_map(|file| [file, "\n"]).collect();
        let folder = Folder::claim(self)?;
        fs::write(folder.added_files(), lines).context("cannot write to the cache")
    }

    fn link<'a>(&self, folder: &Folder, added: impl Iterator<Item = &'a str>) -> Result<Linked> {
        let mut objects: Vec<Object> = Vec::new();
        let units = Unit::always_compiled(folder);
        for (unit, object) in units.iter().zip(compile::all(self, folder, &units)) {
            objects.push(object.map_err(|error| unit.blame(error, self, folder))?);
        }
        let inputs = digest(objects.iter().map(|object| object.inputs).collect::<Vec<_>>());
        // One that has stopped compiling is left out. If a run needs it, `extend` says what is wrong.
        let files: Vec<&str> = added.collect();
        let units: Vec<Unit> = files.iter().map(|file| Unit::added(folder, file)).collect();
        let mut added = BTreeSet::new();
        for (file, object) in files.into_iter().zip(compile::all(self, folder, &units)) {
            if let Ok(object) = object {
                objects.push(object);
                added.insert(file.to_owned());
            }
        }
        let file = File::open(link::run(&self.compiler, folder, &objects)?)?;
        Ok(Linked { file, added, inputs })
    }
}

/// The first of a compiler's errors.
fn gist(error: &anyhow::Error) -> String {
    let complaints = format!("{error:#}");
    complaints.lines().find(|line| line.contains("error")).unwrap_or(&complaints).to_owned()
}
