//! Recognising a source tree of PostgreSQL.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// `WALReadFromBuffers` and the atomic marks came with this version.
const OLDEST_MAJOR: u32 = 17;

/// The files whose code the scenarios run, from the top of a tree.
pub const CHECKED_FILES: [&str; 6] = [
    "src/backend/access/transam/xlog.c",
    "src/backend/access/transam/xlogreader.c",
    "src/backend/access/transam/xlogutils.c",
    "src/backend/postmaster/walsummarizer.c",
    "src/backend/replication/walsender.c",
    "src/backend/storage/lmgr/lwlock.c",
];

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
                 and `src`"
            );
        };
        let major: String = version.chars().take_while(char::is_ascii_digit).collect();
        ensure!(
            major.parse().is_ok_and(|major: u32| major >= OLDEST_MAJOR),
            "{shown} is PostgreSQL {version}, which cannot read WAL from its buffers; use version \
             {OLDEST_MAJOR} or later"
        );
        for file in CHECKED_FILES {
            ensure!(root.join(file).is_file(), "{shown} lacks {file}; use a complete source tree");
        }
        Ok(Self { root, version })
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
