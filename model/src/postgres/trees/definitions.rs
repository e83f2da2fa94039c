//! Finding the file that defines a function or a variable, and whether the build may take it.

use anyhow::Result;
use walkdir::WalkDir;

use super::Tree;

/// The folders that a server is made from.
const SERVER_FOLDERS: [&str; 4] = ["src/backend", "src/common", "src/port", "src/timezone"];

/// The *boundary*: the files that are never compiled, by what they do and by the start of their paths. The
/// harness stands in for what the scenarios need of them, and for nothing else of a tree.
const BOUNDARY: [(&str, &[&str]); 7] = [
    (
        "system calls",
        &[
            "src/backend/libpq/pqcomm.c",
            "src/backend/port/",
            "src/backend/storage/ipc/dsm",
            "src/backend/storage/ipc/shmem",
            "src/port/pg_strong_random.c",
            "src/port/pgsleep.c",
        ],
    ),
    (
        "processes and signals",
        &[
            "src/backend/libpq/pqsignal.c",
            "src/backend/postmaster/postmaster.c",
            "src/backend/storage/ipc/pmsignal.c",
            "src/backend/storage/lmgr/proc.c",
            "src/backend/utils/misc/ps_status.c",
            "src/port/pqsignal.c",
        ],
    ),
    ("the clock", &["src/backend/utils/adt/timestamp.c", "src/common/instr_time.c"]),
    (
        "memory contexts",
        &["src/backend/utils/mmgr/", "src/backend/utils/resowner/", "src/common/fe_memutils.c"],
    ),
    ("error reports", &["src/backend/utils/error/", "src/port/snprintf.c"]),
    ("statistics", &["src/backend/executor/instrument.c", "src/backend/utils/activity/"]),
    (
        "settings and injection points",
        &["src/backend/utils/misc/guc", "src/backend/utils/misc/injection_point.c"],
    ),
];

/// What a file of the boundary is about, if `file` is one.
pub fn boundary_of(file: &str) -> Option<&'static str> {
    let is_in = |starts: &[&str]| starts.iter().any(|start| file.starts_with(start));
    BOUNDARY.iter().find(|(_, starts)| is_in(starts)).map(|&(topic, _)| topic)
}

impl Tree {
    /// The files that seem to define `name`, in the order of their paths. Only compiling one tells for sure.
    pub(in crate::postgres) fn files_that_define(&self, name: &str) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for folder in SERVER_FOLDERS {
            for entry in WalkDir::new(self.root.join(folder)).sort_by_file_name() {
                let entry = entry?;
                let file = entry.path().strip_prefix(&self.root)?.to_string_lossy();
                // A build in the tree leaves links to files that are found anyway.
                let is_source =
                    entry.file_type().is_file() && file.ends_with(".c") && !file.contains("win32");
                if is_source && seems_to_define(&self.read(&file)?, name) {
                    found.push(file.into_owned());
                }
            }
        }
        Ok(found)
    }
}

/// In PostgreSQL's style, only what is outside any function begins at the start of a line.
fn seems_to_define(source: &str, name: &str) -> bool {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    source.match_indices(name).any(|(at, _)| {
        let (earlier, before) = source[..at].rsplit_once('\n').unwrap_or(("", &source[..at]));
        let after = &source[at + name.len()..];
        if before.ends_with(is_in_name) || after.starts_with(is_in_name) || before.contains('=') {
            return false;
        }
        // A function's type stands on the line above its name.
        let start = if before.is_empty() { earlier.lines().next_back().unwrap_or("") } else { before };
        let is_excluded = ["static", "extern", "typedef"].iter().any(|word| start.starts_with(word));
        start.starts_with(is_in_name) && !is_excluded && !before.contains(',')
    })
}

#[cfg(test)]
mod tests {
    use super::seems_to_define;

    #[test]
    fn a_definition_is_told_from_a_use() {
        for source in [
            "void\nWake(int all)\n{",
            "void\r\nWake(int all)\r\n{",
            "\nint\t\tWake = 1;",
            "\nconst Table Wake[] = {",
            "\nstruct State *Wake;",
            "\nvoid (*Wake) (int) = NULL;",
            "\nvoid Wake(void) {",
        ] {
            assert!(seems_to_define(source, "Wake"), "{source}");
        }
        for source in [
            "static void\nWake(int all)\n{",
            "\nstatic int Wake;",
            "\nextern int Wake;",
            "\n\tWake(1);",
            "\n * Wake is called first.",
            "void\nWakeAll(void)\n{",
            "\nint reWake;",
            "\nint *other = &Wake;",
        ] {
            assert!(!seems_to_define(source, "Wake"), "{source}");
        }
    }
}
