//! What is read from the text of a source tree. model/harness/trees has the C that differs between trees.

mod definitions;
mod excerpts;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub(super) use self::definitions::boundary_of;
pub(super) use self::excerpts::Excerpt;
use super::subsystems;

/// The scenarios are about this function, which came with version 17.
const NEEDED: (&str, &str) = ("src/include/access/xlog.h", "WALReadFromBuffers");

/// A source tree. It is only ever read.
#[derive(Clone, Debug)]
pub struct Tree {
    /// Its top folder, as an absolute path.
    pub root: PathBuf,
    /// Such as `18.6` or `19devel`.
    pub version: String,
}

impl Tree {
    /// The tree whose top folder is `folder`, if it can be checked on this machine.
    pub fn open(folder: &Path) -> Result<Self> {
        let shown = folder.display();
        let root = folder.canonicalize().with_context(|| format!("cannot open the tree {shown}"))?;
        let configure = fs::read(root.join("configure")).unwrap_or_default();
        let Some(version) = version_in(&String::from_utf8_lossy(&configure)) else {
            bail!(
                "{shown} is not a PostgreSQL source tree; name the folder that holds PostgreSQL's `configure` \
                 and `src`, even if you build in another"
            );
        };
        let tree = Self { root, version };
        let (header, function) = NEEDED;
        ensure!(
            tree.read(header).is_ok_and(|text| text.contains(function)),
            "{shown} is PostgreSQL {}, whose {header} lacks {function}; use version 17 or later",
            tree.version
        );
        for file in subsystems::checked_files() {
            ensure!(tree.root.join(file).is_file(), "{shown} lacks {file}; use a complete source tree");
        }
        Ok(tree)
    }
}

/// The version that PostgreSQL's configure script states.
fn version_in(configure: &str) -> Option<String> {
    let value = |name: &str| configure.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix('\''));
    if value("PACKAGE_NAME='") != Some("PostgreSQL") {
        return None;
    }
    let version = value("PACKAGE_VERSION='")?;
    version.chars().all(|letter| letter.is_ascii_graphic()).then(|| version.into())
}
