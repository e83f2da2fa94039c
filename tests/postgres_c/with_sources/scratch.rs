//! A copy of PostgreSQL 18 that tests edit. It keeps its path, so that it is configured only once.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::common::{Ran, arg, run, walbuf};

pub const XLOG: &str = "src/backend/access/transam/xlog.c";
pub const XLOGUTILS: &str = "src/backend/access/transam/xlogutils.c";
pub const WALSENDER: &str = "src/backend/replication/walsender.c";
pub const WALSUMMARIZER: &str = "src/backend/postmaster/walsummarizer.c";
pub const LWLOCK: &str = "src/backend/storage/lmgr/lwlock.c";

/// Whether this run has made the copy.
static IS_COPIED: Mutex<bool> = Mutex::new(false);

/// The files that tests have written since the last undo.
static WRITTEN: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The copy, for one test at a time.
pub struct Scratch {
    pub root: PathBuf,
    _turn: MutexGuard<'static, bool>,
}

/// A line, as the `nth` from 0 that holds `text` after the start of a function or a macro.
#[derive(Clone, Copy)]
pub struct Line {
    pub file: &'static str,
    pub function: &'static str,
    pub text: &'static str,
    pub nth: usize,
}

pub const fn in_xlog(function: &'static str, text: &'static str, nth: usize) -> Line {
    Line { file: XLOG, function, text, nth }
}

impl Scratch {
    /// The copy, with no edits.
    pub fn new() -> Self {
        let mut is_copied = IS_COPIED.lock().unwrap_or_else(PoisonError::into_inner);
        // The space is there to be survived.
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("postgres 18");
        if !*is_copied {
            run(Command::new("rm").arg("-rf").arg(&root), b"").exits(0);
            run(Command::new("cp").arg("-RHp").arg(super::source(18)).arg(&root), b"").exits(0);
            *is_copied = true;
        }
        let scratch = Self { root, _turn: is_copied };
        scratch.undo();
        scratch
    }

    pub fn undo(&self) {
        for file in WRITTEN.lock().unwrap().drain(..) {
            match fs::read(super::source(18).join(&file)) {
                Ok(original) => fs::write(self.root.join(file), original).unwrap(),
                Err(_) => _ = fs::remove_file(self.root.join(file)),
            }
        }
    }

    pub fn write(&self, file: &str, text: &str) {
        WRITTEN.lock().unwrap().push(file.into());
        fs::write(self.root.join(file), text).unwrap();
    }

    /// The edits, as a patch on 18.
    pub fn diff(&self) -> String {
        let files: BTreeSet<String> = WRITTEN.lock().unwrap().iter().cloned().collect();
        let diff_of = |file: String| {
            let mut diff = Command::new("diff");
            diff.args(["-uN", "--label", &format!("a/{file}"), "--label", &format!("b/{file}")]);
            run(diff.arg(super::source(18).join(&file)).arg(self.root.join(&file)), b"").stdout
        };
        files.into_iter().map(diff_of).collect()
    }

    /// Replaces a text that the file has exactly once.
    pub fn replace(&self, file: &str, old: &str, new: &str) {
        assert_eq!(self.replace_all(file, old, new), 1, "{old} in {file}");
    }

    /// Returns how often the file has had that text.
    pub fn replace_all(&self, file: &str, old: &str, new: &str) -> usize {
        let text = fs::read_to_string(self.root.join(file)).unwrap();
        self.write(file, &text.replace(old, new));
        text.matches(old).count()
    }

    fn lines(&self, file: &str) -> Vec<String> {
        fs::read_to_string(self.root.join(file)).unwrap().lines().map(String::from).collect()
    }

    /// A line's number, from 1.
    pub fn number(&self, line: Line) -> usize {
        let lines = self.lines(line.file);
        let opening = format!("{}(", line.function);
        let start = lines.iter().position(|text| text.trim_start_matches("#define ").starts_with(&opening));
        let is_it =
            |&index: &usize| lines[index].contains(line.text) && !lines[index].trim_start().starts_with("* ");
        let found = (start.expect(line.function)..lines.len()).filter(is_it).nth(line.nth);
        found.unwrap_or_else(|| panic!("{} has no {}", line.function, line.text)) + 1
    }

    /// Such as `xlog.c:1835`.
    pub fn place(&self, line: Line) -> String {
        format!("{}:{}", line.file.rsplit('/').next().unwrap(), self.number(line))
    }

    fn edit(&self, line: Line, change: impl FnOnce(&str) -> String) {
        let (mut lines, index) = (self.lines(line.file), self.number(line) - 1);
        lines[index] = change(&lines[index]);
        self.write(line.file, &(lines.join("\n") + "\n"));
    }

    /// Puts `new` in place of the text by which the line was found.
    pub fn replace_text(&self, line: Line, new: &str) {
        self.edit(line, |old| old.replacen(line.text, new, 1));
    }

    pub fn replace_line(&self, line: Line, new: &str) {
        self.edit(line, |_| new.into());
    }

    /// Puts code at the start of a line, so that no line gets another number.
    pub fn insert_before(&self, line: Line, code: &str) {
        self.edit(line, |old| format!("{code} {old}"));
    }

    /// Adds code after the `#include` lines at the top of a file.
    pub fn add_definitions(&self, file: &str, code: &str) {
        let mut lines = self.lines(file);
        // One that stands alone is under an `#ifdef`.
        let are_includes = |pair: &[String]| pair.iter().all(|line| line.starts_with("#include"));
        let last_pair = lines.windows(2).rposition(are_includes).unwrap();
        lines.insert(last_pair + 2, code.into());
        self.write(file, &(lines.join("\n") + "\n"));
    }

    pub fn run(&self, command: &str, more: &[&str]) -> Ran {
        walbuf(&[&[command, "--postgres", arg(&self.root)], more].concat())
    }

    /// `check --json`, of the scenarios that are named, or else of all.
    pub fn check(&self, scenarios: &[&str]) -> Ran {
        let options = scenarios.iter().flat_map(|name| ["--scenario", name]);
        self.run("check", &options.chain(["--json"]).collect::<Vec<_>>())
    }
}
