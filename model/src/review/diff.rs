//! A diff of our own making, as files and lines.

/// Which tree a line is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    /// The patched one, which has the added lines.
    Patched,
    /// The base, which has the deleted ones.
    Base,
}

/// A file that the change touches.
pub struct FileDiff {
    /// Its path from the top of the tree.
    pub path: String,
    /// Its hunks, one after another.
    pub lines: Vec<DiffLine>,
}

/// A line of a hunk.
pub struct DiffLine {
    /// The line as the diff has it, with its first character.
    pub text: String,
    /// If it is added or deleted, the side that has it and its number there.
    pub change: Option<(Side, u32)>,
}

impl FileDiff {
    /// The name by which traces and coverage know the file.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The numbers of the lines that only this side has.
    pub fn changed(&self, side: Side) -> impl Iterator<Item = u32> {
        self.lines
            .iter()
            .filter_map(|line| line.change)
            .filter(move |change| change.0 == side)
            .map(|change| change.1)
    }
}

/// Reads what `git diff-tree -p --no-prefix --no-renames` prints.
pub fn parse(diff: &str) -> Vec<FileDiff> {
    let mut files: Vec<FileDiff> = Vec::new();
    // The next line's number on each side, once a hunk has begun.
    let mut next = None;
    for text in diff.lines() {
        if let Some(path_twice) = text.strip_prefix("diff --git ") {
            let path = path_twice.get(..path_twice.len() / 2).unwrap_or(path_twice);
            files.push(FileDiff { path: path.trim_matches('"').into(), lines: Vec::new() });
            next = None;
        } else if text.starts_with("@@ ") {
            let start = |word: Option<&str>| word?[1..].split(',').next()?.parse::<u32>().ok();
            next = start(text.split(' ').nth(1)).zip(start(text.split(' ').nth(2)));
        }
        let (Some(file), Some((base, patched))) = (files.last_mut(), next) else { continue };
        let (change, after) = match text.as_bytes().first() {
            Some(b'+') => (Some((Side::Patched, patched)), (base, patched + 1)),
            Some(b'-') => (Some((Side::Base, base)), (base + 1, patched)),
            Some(b' ') => (None, (base + 1, patched + 1)),
            _ => (None, (base, patched)),
        };
        file.lines.push(DiffLine { text: text.into(), change });
        next = Some(after);
    }
    files
}
