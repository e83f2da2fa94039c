//! `walbuf review`: the forms in which a change can be given.
//!
//! The change is to files that are no C, so nothing is built. The page shows what the command took it to be.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{assert_has, source};
use crate::common::{Ran, arg, command, run};

const FIRST: &str = "doc/TODO";
const SECOND: &str = "doc/a new note";

/// A checkout of 18's documentation, which is also a tree that patches apply to, and a cache of its own.
struct Reviewer {
    home: tempfile::TempDir,
    tree: PathBuf,
}

impl Reviewer {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let tree = home.path().join("my tree");
        fs::create_dir_all(tree.join("src")).unwrap();
        run(Command::new("cp").arg("-R").arg(source(18).join("doc")).arg(&tree), b"").exits(0);
        fs::copy(source(18).join("src/Makefile"), tree.join("src/Makefile")).unwrap();
        let reviewer = Self { home, tree };
        reviewer.git(&["init", "--quiet", "--initial-branch=master"]);
        reviewer.commit("The base");
        reviewer
    }

    fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(&self.tree).args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
        run(git.args(arguments), b"").exits(0).stdout
    }

    fn commit(&self, subject: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", subject]);
    }

    fn add_line(&self, file: &str, line: &str) {
        let file = self.tree.join(file);
        fs::write(&file, fs::read_to_string(&file).unwrap_or_default() + line + "\n").unwrap();
    }

    /// Makes the branch `topic`, whose second commit builds on its first.
    fn with_topic() -> Self {
        let reviewer = Self::new();
        reviewer.git(&["switch", "--quiet", "--create", "topic"]);
        reviewer.add_line(FIRST, "One <b>");
        reviewer.commit("One");
        reviewer.add_line(FIRST, "Two");
        reviewer.add_line(SECOND, "Three");
        reviewer.commit("Two");
        reviewer
    }

    fn save(&self, name: &str, text: &str) -> String {
        let file = self.home.path().join(name);
        fs::write(&file, text).unwrap();
        arg(&file).into()
    }

    fn review(&self, tree: &Path, more: &[&str]) -> Ran {
        let mut review = command(&[&["review", arg(&tree)], more].concat());
        run(review.env("XDG_CACHE_HOME", self.home.path()), b"")
    }

    /// The lines that a review takes to be added or deleted. It must leave the checkout as it was.
    fn changes_in(&self, tree: &Path, more: &[&str]) -> Vec<String> {
        // git renews the time of an object that it would otherwise have to write again.
        let listing = ["-name", "objects", "-prune", "-o", "-printf", "%p %s %C@\n"];
        let state = || run(Command::new("find").arg(&self.tree).args(listing), b"").stdout;
        let (before, page) = (state(), self.home.path().join("page.html"));
        let text = self.review(tree, &[&["--html", arg(&page)], more].concat()).exits(3).stdout;
        assert_has(&text, &["nothing was built"]);
        assert!(state() == before, "the checkout was changed");
        let page = fs::read_to_string(page).unwrap();
        let cells = page.lines().filter_map(|row| Some(row.rsplit_once("<td>")?.1));
        cells.filter(|cell| cell.starts_with(['+', '-'])).map(String::from).collect()
    }

    fn changes(&self, more: &[&str]) -> Vec<String> {
        self.changes_in(&self.tree, more)
    }
}

const WHOLE: [&str; 3] = ["+One &lt;b&gt;", "+Two", "+Three"];

#[test]
#[ignore = "needs PostgreSQL's sources"]
fn commits_uncommitted_changes_revisions_and_worktrees_are_taken() {
    let reviewer = Reviewer::with_topic();
    assert_eq!(reviewer.changes(&[]), WHOLE);
    assert_eq!(reviewer.changes(&["--base", "HEAD~"]), WHOLE[1..]);
    reviewer.add_line(SECOND, "Four");
    assert_eq!(reviewer.changes(&[]), [&WHOLE[..], &["+Four"]].concat());
    assert_eq!(reviewer.changes(&["--rev", "topic~"]), WHOLE[..1]);

    reviewer.git(&["switch", "--quiet", "--discard-changes", "master"]);
    assert_eq!(reviewer.changes(&["--rev", "topic"]), WHOLE);
    let worktree = reviewer.home.path().join("worktree");
    reviewer.git(&["worktree", "add", "--quiet", arg(&worktree), "topic"]);
    assert_eq!(reviewer.changes_in(&worktree, &[]), WHOLE);
    reviewer.add_line(FIRST, "Five");
    assert_eq!(reviewer.changes(&[]), ["+Five"]);
}

#[test]
#[ignore = "needs PostgreSQL's sources"]
fn patch_files_are_taken_as_reviewers_save_them() {
    let reviewer = Reviewer::with_topic();
    let (home, diff) = (arg(&reviewer.home), reviewer.git(&["diff", "master"]));
    let series = reviewer.git(&["format-patch", "--cover-letter", "-v2", "-o", home, "master"]);
    let mailbox = reviewer.git(&["format-patch", "--stdout", "master"]);
    run(Command::new("cp").arg("-R").arg(&reviewer.tree).arg(reviewer.home.path().join("new")), b"").exits(0);
    reviewer.git(&["switch", "--quiet", "master"]);
    fs::remove_dir_all(reviewer.tree.join(".git")).unwrap();
    let plain_diff = |format| {
        let mut diff = Command::new("diff");
        run(diff.current_dir(home).args([format, "-rN", "my tree/doc", "new/doc"]), b"").exits(1).stdout
    };

    let series: Vec<_> = ["--patch"].into_iter().chain(series.lines()).collect();
    assert_eq!(reviewer.changes(&series), WHOLE);
    for (name, text) in [
        ("git.diff", diff.clone()),
        ("mailbox", mailbox.clone()),
        ("with a space and CRLF.patch", mailbox.replace('\n', "\r\n")),
        ("mail.txt", format!("Hi,\n\n--- as discussed ---\n> the first try\n\n{diff}\n-- \nA reviewer\n")),
        ("marked.diff", format!("\u{FEFF}{}", diff.trim_end())),
        ("unified.diff", plain_diff("-u")),
        ("context.diff", plain_diff("-c")),
    ] {
        assert_eq!(reviewer.changes(&["--patch", &reviewer.save(name, &text)]), WHOLE, "{name}");
    }
}

#[test]
#[ignore = "needs PostgreSQL's sources"]
fn a_change_that_cannot_be_had_is_refused_with_the_cause() {
    let reviewer = Reviewer::with_topic();
    let second = reviewer.save("second.patch", &reviewer.git(&["diff", "topic~", "topic"]));
    let letter = reviewer.save("letter.txt", "The patch is attached.\n");
    reviewer.git(&["switch", "--quiet", "master"]);
    let review = |more: &[&str]| reviewer.review(&reviewer.tree, more);
    review(&[]).refuses(&["nothing to review", "is empty"]);
    review(&["--rev", "nope"]).refuses(&["has no revision nope"]);
    review(&["--base=--all"]).refuses(&["has no revision --all"]);
    review(&["--patch", &second]).refuses(&["second.patch does not apply", "FAILED"]);
    review(&["--patch", &letter]).refuses(&["letter.txt holds no diff"]);
    review(&["--patch", "no/such.patch"]).refuses(&["cannot read no/such.patch"]);
    reviewer.review(&source(18), &[]).refuses(&["not the top of a git checkout", "--patch"]);
}
