//! Which lines of a change are code, and which of those have run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::diff::{FileDiff, Side};
use super::source::{self, Piece, PieceKind};
use crate::checker::{Compiled, Coverage};

/// The folders that a server's C comes from.
const SERVER_FOLDERS: [&str; 5] =
    ["src/backend/", "src/include/", "src/common/", "src/port/", "src/timezone/"];

/// A changed line of code.
pub struct ChangedLine {
    /// The side that has it.
    pub side: Side,
    /// Its file's path from the top of the tree.
    pub path: String,
    /// Its number on that side.
    pub number: u32,
    /// Its function, or its macro.
    pub owner: String,
    /// What has become of it.
    pub fate: Fate,
    /// Whether it has a barrier, an atomic operation, a lock, a wait or a wake-up.
    pub synchronizes: bool,
}

/// What the scenarios have done with a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// Some of its statement has run. For a macro, a statement that uses it has.
    Ran,
    /// None has.
    NotRun,
    /// It is in no file of the build. For a header, nothing in the build uses it.
    NotCompiled,
}

impl ChangedLine {
    /// Such as `xlog.c:1835`.
    pub fn place(&self) -> String {
        format!("{}:{}", file_name(&self.path), self.number)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub fn is_server_code(path: &str) -> bool {
    SERVER_FOLDERS.iter().any(|folder| path.starts_with(folder))
        && (path.ends_with(".c") || path.ends_with(".h"))
}

/// Whether the harness has its own text in place of this header, or of what other processors have for it.
pub fn is_replaced(path: &str) -> bool {
    path == "src/include/storage/s_lock.h" || path.starts_with("src/include/port/atomics/arch-")
}

pub fn pieces_of(file: &Path) -> Vec<Piece> {
    source::pieces(&String::from_utf8_lossy(&fs::read(file).unwrap_or_default()))
}

/// One side of a change, once its scenarios have run.
pub struct Run<'a> {
    pub side: Side,
    pub root: &'a Path,
    pub compiled: &'a Compiled,
    pub coverage: &'a Coverage,
}

impl Run<'_> {
    /// This side's changed lines of code.
    pub fn changed_lines(&self, files: &[FileDiff]) -> Vec<ChangedLine> {
        let macros = std::cell::LazyCell::new(|| self.fates_of_names());
        let mut lines = Vec::new();
        for file in files.iter().filter(|file| is_server_code(&file.path)) {
            let changed: BTreeSet<u32> = file.changed(self.side).collect();
            for piece in pieces_of(&self.root.join(&file.path)) {
                for &number in changed.range(piece.lines.clone()) {
                    let (owner, fate) = match &piece.kind {
                        PieceKind::Statement { function } => {
                            (function, self.fate_of(&file.path, &piece, function))
                        }
                        PieceKind::Macro { name } => {
                            (name, macros.get(name).copied().unwrap_or(Fate::NotCompiled))
                        }
                    };
                    let place = format!("{}:{number}", file.name());
                    let has_barrier =
                        fate != Fate::NotCompiled && self.compiled.barriers.iter().any(|it| it.site == place);
                    let synchronizes = has_barrier || source::synchronizes(&piece.text);
                    lines.push(ChangedLine {
                        side: self.side,
                        path: file.path.clone(),
                        number,
                        owner: owner.clone(),
                        fate,
                        synchronizes,
                    });
                }
            }
        }
        lines
    }

    fn fate_of(&self, path: &str, statement: &Piece, function: &str) -> Fate {
        let name = file_name(path);
        let is_compiled = if path.ends_with(".h") {
            self.compiled.functions.contains(&(name, function))
        } else {
            self.compiled.files.contains(path)
        };
        if !is_compiled {
            Fate::NotCompiled
        } else if statement.lines.clone().any(|line| self.coverage.has_line(name, line)) {
            Fate::Ran
        } else {
            Fate::NotRun
        }
    }

    /// For each name that compiled code uses, directly or through macros, whether such a use has run.
    fn fates_of_names(&self) -> BTreeMap<String, Fate> {
        let headers = WalkDir::new(self.root.join("src/include")).into_iter().flatten();
        let headers =
            headers.filter_map(|entry| Some(entry.path().strip_prefix(self.root).ok()?.to_str()?.to_owned()));
        let mut macros = BTreeMap::<String, String>::new();
        let mut uses = Vec::new();
        for path in headers.filter(|path| path.ends_with(".h")).chain(self.compiled.files.iter().cloned()) {
            for piece in pieces_of(&self.root.join(&path)) {
                match &piece.kind {
                    PieceKind::Macro { name } => *macros.entry(name.clone()).or_default() += &piece.text,
                    PieceKind::Statement { function } => {
                        uses.push((self.fate_of(&path, &piece, function), piece.text))
                    }
                }
            }
        }
        let mut fates = BTreeMap::new();
        for fate in [Fate::Ran, Fate::NotRun] {
            let mut texts: Vec<&str> =
                uses.iter().filter(|used| used.0 == fate).map(|used| used.1.as_str()).collect();
            while let Some(text) = texts.pop() {
                for name in source::words(text) {
                    if !fates.contains_key(name) {
                        fates.insert(name.to_owned(), fate);
                        texts.extend(macros.get(name).map(String::as_str));
                    }
                }
            }
        }
        fates
    }
}
