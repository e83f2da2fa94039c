//! Pieces of a tree's text that the harness includes, since the functions around them cannot run.

use std::fs;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::Tree;

/// Where a tree with no storage/subsystemlist.h starts its modules.
const LIST_FILE: &str = "src/backend/storage/ipc/ipci.c";
const LIST_FUNCTION: &str = "CreateOrAttachShmemStructs";

/// Some lines of a function. A subsystem's manifest explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Excerpt {
    pub name: String,
    file: String,
    function: String,
    from: Option<String>,
    until: Option<String>,
}

/// The lines of a function's definition, with their numbers. PostgreSQL's style puts its name and its last
/// brace at the start of a line.
fn lines_of<'a>(source: &'a str, function: &str) -> Vec<(usize, &'a str)> {
    let opening = format!("{function}(");
    let from_its_name = (1..).zip(source.lines()).skip_while(|(_, line)| !line.starts_with(&opening));
    from_its_name.take_while_inclusive(|(_, line)| !line.starts_with('}')).collect()
}

impl Tree {
    pub(super) fn read(&self, file: &str) -> Result<String> {
        let bytes = fs::read(self.root.join(file)).with_context(|| format!("cannot read {file}"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The text of an excerpt. Its lines keep their numbers.
    pub(in crate::postgres) fn excerpt(&self, excerpt: &Excerpt) -> Result<String> {
        let Excerpt { file, function, from, until, .. } = excerpt;
        let source = self.read(file)?;
        let lines = lines_of(&source, function);
        let lacks = |text| format!("{function} in {file} has no line with `{text}`");
        ensure!(!lines.is_empty(), "{file} has no {function}");
        let first = match from {
            Some(from) => {
                lines.iter().rposition(|(_, line)| line.contains(from)).with_context(|| lacks(from))?
            }
            None => 0,
        };
        let lines = &lines[first..];
        let end = match until {
            Some(until) => {
                lines.iter().position(|(_, line)| line.contains(until)).with_context(|| lacks(until))?
            }
            None => lines.len(),
        };
        let text: String = lines[..end].iter().flat_map(|(_, line)| [line, "\n"]).collect();
        Ok(format!("#line {} \"{file}\"\n{text}", lines[0].0))
    }

    /// `MODULE(name)` for each function by which ipci.c starts a module. A tree that lists its modules in a
    /// header has none.
    pub(in crate::postgres) fn module_list(&self) -> Result<String> {
        let source = self.read(LIST_FILE)?;
        let lines = lines_of(&source, LIST_FUNCTION);
        let names = lines.iter().filter_map(|(_, line)| Some(line.split_once("();")?.0.trim()));
        let is_name =
            |name: &&str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        Ok(names.filter(is_name).map(|name| format!("MODULE({name})\n")).collect())
    }
}
