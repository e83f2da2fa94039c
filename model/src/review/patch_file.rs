//! Patch files as reviewers save them. The program `patch` applies them, and skips any text around the diff.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;

use crate::programs::output_of;

pub struct PatchFile {
    name: PathBuf,
    bytes: Vec<u8>,
    /// The path of each file that it changes, as its headers give it.
    paths: Vec<String>,
}

impl PatchFile {
    /// Reads a series. A file with no diff is passed over if it is the cover letter of one.
    pub fn read_all(files: &[PathBuf]) -> Result<Vec<Self>> {
        let mut patches = Vec::new();
        for file in files {
            let patch = Self::read(file)?;
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if !patch.paths.is_empty() {
                patches.push(patch);
            } else if files.len() == 1 || !name.contains("0000-") {
                bail!(
                    "{} holds no diff; give it as plain text, neither compressed nor encoded",
                    file.display()
                );
            }
        }
        Ok(patches)
    }

    fn read(file: &Path) -> Result<Self> {
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        let mut lines = bytes
            .strip_prefix("\u{FEFF}".as_bytes())
            .unwrap_or(&bytes)
            .split(|&byte| byte == b'\n')
            .collect_vec();
        let header_of = |(old, new): (&&[u8], &&[u8])| {
            let is_unified = old.starts_with(b"--- ") && new.starts_with(b"+++ ");
            let is_context = old.starts_with(b"*** ")
                && new.starts_with(b"--- ")
                && !new.trim_ascii_end().ends_with(b"----");
            (is_unified || is_context)
                .then(|| [old, new].map(|line| String::from_utf8_lossy(&line[4..]).into_owned()))
        };
        let headers = lines.iter().tuple_windows().filter_map(header_of).flatten().collect_vec();
        // A diff of files with CRLF has none in its headers, so these have come from saving it.
        if headers.iter().any(|header| header.ends_with('\r')) {
            for line in &mut lines {
                *line = line.strip_suffix(b"\r").unwrap_or(line);
            }
        }
        if lines.last().is_some_and(|line| !line.is_empty()) {
            lines.push(b"");
        }
        let paths = headers.iter().filter_map(|header| header.split(['\t', '\r']).next());
        let paths = paths.filter(|&path| path != "/dev/null").map(String::from).collect();
        Ok(Self { name: file.into(), bytes: lines.join(&b'\n'), paths })
    }

    /// How many leading folders of its paths are not the tree's, such as the `a/` of git.
    fn depth(&self, tree: &Path) -> usize {
        let depth_of = |path: &String| {
            let parts = path.split('/').collect_vec();
            let is_in_tree = |&depth: &usize| match &parts[depth..] {
                ["" | "." | "..", ..] => false,
                [file] => tree.join(file).is_file(),
                rest => tree.join(rest[..rest.len() - 1].join("/")).is_dir(),
            };
            (0..parts.len()).find(is_in_tree)
        };
        self.paths.iter().filter_map(depth_of).min().unwrap_or(1)
    }

    pub fn apply(&self, tree: &Path) -> Result<()> {
        output_of(Command::new("patch").arg("--version"))
            .context("--patch needs the program patch; install it")?;
        let mut input = tempfile::NamedTempFile::new()?;
        input.write_all(&self.bytes)?;
        let mut patch = Command::new("patch");
        patch.current_dir(tree).arg(format!("--strip={}", self.depth(tree))).arg("--input").arg(input.path());
        patch.args([
            "--batch",
            "--forward",
            "--fuzz=0",
            "--no-backup-if-mismatch",
            "--reject-file=-",
            "--remove-empty-files",
        ]);
        let name = self.name.display();
        output_of(&mut patch).map_err(|error| anyhow!("{error:#}\n{name} does not apply to the base"))?;
        Ok(())
    }
}
