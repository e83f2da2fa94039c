//! The two sides of a change: the *base*, and the *patched* tree.
//!
//! git and patch do the work, in a repository of our own in the cache. That borrows the objects of the user's,
//! and the user's tree, index and refs are only ever read.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::patch_file::PatchFile;
use crate::cache;
use crate::programs::output_of;

/// The variables by which git could be sent to another repository than the one that we name.
const GIT_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_DIFF_OPTS"];

/// How the user has given a change.
pub struct Change {
    /// A checkout, or with patches any tree.
    pub tree: PathBuf,
    /// The revision that the change starts from.
    pub base: Option<String>,
    /// The revision that has the change, in place of the working tree.
    pub revision: Option<String>,
    /// Files to apply to the base, in order.
    pub patches: Vec<PathBuf>,
}

/// Both sides, as git's trees. No other review of the same tree runs while this exists.
pub struct Sides {
    workspace: Workspace,
    base: String,
    patched: String,
    /// The user's own folder, if that is the patched side.
    working_tree: Option<PathBuf>,
    /// What the base is, in words.
    pub base_name: String,
}

fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_OPTIONAL_LOCKS", "0");
    for variable in GIT_VARIABLES {
        git.env_remove(variable);
    }
    git
}

fn line_of(command: &mut Command) -> Result<String> {
    Ok(output_of(command)?.trim_end_matches('\n').into())
}

impl Sides {
    pub fn of(change: &Change) -> Result<Self> {
        let shown = change.tree.display();
        let root = change.tree.canonicalize().with_context(|| format!("cannot open the tree {shown}"))?;
        output_of(git(&root).arg("--version")).context("a review needs git; install it")?;
        let patches = PatchFile::read_all(&change.patches)?;
        let checkout = root.join(".git").exists().then(|| Checkout(&root));
        let needs_history = patches.is_empty() || change.base.is_some();
        ensure!(
            checkout.is_some() || !needs_history,
            "{shown} is not the top of a git checkout, so it has no revisions; give the change as --patch FILE alone"
        );
        let workspace = Workspace::claim(&root, checkout.as_ref())?;
        let (base, base_name) = match (&checkout, &change.base) {
            (Some(checkout), _) if patches.is_empty() => checkout.fork(change)?,
            (Some(checkout), Some(base)) => checkout.named(checkout.commit(base)?)?,
            _ => (workspace.snapshot(&root, checkout.as_ref())?, shown.to_string()),
        };
        let (patched, working_tree) = match (&checkout, &change.revision) {
            _ if !patches.is_empty() => (workspace.apply(&base, &patches)?, None),
            (Some(checkout), Some(revision)) => (checkout.commit(revision)?, None),
            _ => (workspace.snapshot(&root, checkout.as_ref())?, Some(change.tree.clone())),
        };
        Ok(Self { workspace, base, patched, working_tree, base_name })
    }

    /// The change as a unified diff, with no renames.
    pub fn diff(&self) -> Result<String> {
        let mut diff = self.workspace.git(&self.workspace.root, "none");
        diff.args(["-c", "core.quotePath=false", "diff-tree", "-r", "-p", "--no-renames", "--no-prefix"]);
        output_of(diff.args([&self.base, &self.patched]))
    }

    /// A folder that holds the base, and what tells it from any other.
    pub fn base(&self) -> Result<(PathBuf, &str)> {
        Ok((self.workspace.check_out("base", &self.base)?, &self.base))
    }

    /// A folder that holds the patched tree.
    pub fn patched(&self) -> Result<PathBuf> {
        self.working_tree.clone().map_or_else(|| self.workspace.check_out("patched", &self.patched), Ok)
    }
}

/// The user's repository, by its top folder.
struct Checkout<'a>(&'a Path);

impl Checkout<'_> {
    fn ask(&self, arguments: &[&str]) -> Result<String> {
        line_of(git(self.0).args(arguments))
    }

    fn commit(&self, revision: &str) -> Result<String> {
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .map_err(|_| anyhow!("{} has no revision {revision}", self.0.display()))
    }

    fn named(&self, commit: String) -> Result<(String, String)> {
        let name = self.ask(&["log", "-1", "--no-show-signature", "--format=%h (%s)", &commit, "--"])?;
        Ok((commit, name))
    }

    /// The commit at which a change has left its base, or else its upstream branch, and that commit's name.
    fn fork(&self, change: &Change) -> Result<(String, String)> {
        let revision = change.revision.as_deref().unwrap_or("HEAD");
        let tip = self.commit(revision)?;
        let upstream = match &change.base {
            Some(base) => Some(self.commit(base)?),
            None => self.commit(&format!("{revision}@{{upstream}}")).ok(),
        };
        if let Some(upstream) = upstream {
            return self.named(self.ask(&["merge-base", &upstream, &tip]).unwrap_or(upstream));
        }
        // Its own commits are those that none of PostgreSQL's main branches has, here or in a remote.
        let main = ["[m]aster", "[m]ain", "REL_*_STABLE"]
            .map(|name| [format!("--branches={name}"), format!("--remotes=*/{name}")]);
        let own =
            line_of(git(self.0).args(["rev-list", "--boundary", &tip, "--not"]).args(main.as_flattened()))?;
        match own.lines().find_map(|line| line.strip_prefix('-')) {
            Some(boundary) => self.named(boundary.into()),
            None if own.is_empty() => self.named(tip),
            None => {
                bail!("{revision} has no upstream branch; name the revision that it starts from with --base")
            }
        }
    }
}

/// Our repository for one tree of the user's, with a folder for each side.
struct Workspace {
    root: PathBuf,
    _lock: File,
}

impl Workspace {
    fn claim(tree: &Path, checkout: Option<&Checkout>) -> Result<Self> {
        let root = cache::folder("review")?.join(cache::name_for((tree, checkout.is_some())));
        let workspace = Self { _lock: cache::claim(&root)?, root };
        output_of(git(&workspace.root).args(["init", "--quiet", "--bare", "--template=", "git"]))?;
        if let Some(checkout) = checkout {
            let objects = checkout.ask(&["rev-parse", "--path-format=absolute", "--git-path", "objects"])?;
            fs::write(workspace.root.join("git/objects/info/alternates"), objects + "\n")?;
        }
        Ok(workspace)
    }

    /// git on a folder, with the index of this name.
    fn git(&self, folder: &Path, index: &str) -> Command {
        let mut git = git(folder);
        git.env("GIT_DIR", self.root.join("git")).env("GIT_WORK_TREE", ".");
        git.env("GIT_INDEX_FILE", self.root.join(format!("{index}.index")));
        git.args([
            "-c",
            "core.autocrlf=false",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.looseCompression=1",
        ]);
        git
    }

    /// The user's files as they are now. Of a checkout's untracked files, only those in src/ count.
    fn snapshot(&self, tree: &Path, checkout: Option<&Checkout>) -> Result<String> {
        let run = |arguments: &[&str]| line_of(self.git(tree, "users").args(arguments));
        match checkout {
            Some(checkout) => {
                run(&["read-tree", "--reset", &checkout.commit("HEAD")?])?;
                run(&["add", "--update"])?;
                run(&["add", "--all", "src"])?
            }
            None => run(&["add", "--all"])?,
        };
        run(&["write-tree"])
    }

    /// Makes a side's folder hold `tree`. Only the files that differ are written.
    fn check_out(&self, side: &str, tree: &str) -> Result<PathBuf> {
        let folder = self.root.join(side);
        fs::create_dir_all(&folder)?;
        output_of(self.git(&folder, side).args(["read-tree", "-u", "--reset", tree]))?;
        output_of(self.git(&folder, side).args(["clean", "-fdxq"]))?;
        Ok(folder)
    }

    fn apply(&self, base: &str, patches: &[PatchFile]) -> Result<String> {
        let folder = self.check_out("patched", base)?;
        for patch in patches {
            patch.apply(&folder)?;
        }
        output_of(self.git(&folder, "patched").args(["add", "--all", "--force"]))?;
        line_of(self.git(&folder, "patched").arg("write-tree"))
    }
}
