//! PostgreSQL's own C as a subject of the checker. docs/harness.md is its guide.
//!
//! The tree's files are compiled with a sanitizer's hooks, and linked with the harness in model/harness. The
//! hooks call the weak-memory engine, so the searches, the specification, the shrinker and the traces are
//! those of the Rust ring.
//!
//! | File | Holds |
//! |---|---|
//! | `trees/` | What is read from a tree's text: its version, its definitions and its list of modules. |
//! | `build/` | Making a library of a tree in the cache, and adding the files that a run turns out to need. |
//! | `host/` | Running that library as several backends: hooks, shared memory and waits. |
//! | `subsystems/` | The manifests, and each subsystem's specification. |
//! | `subject`, `child`, `self_test` | The tree as the checker's subject, and the process that runs one search. |
//! | `barriers`, `limits` | What is weakened, and what a verdict rests on. |

// Running C is unsafe by nature. A tree that corrupts memory can only end the process that searches it.
#![allow(unsafe_code)]

mod barriers;
mod build;
mod child;
mod host;
mod limits;
mod self_test;
mod subject;
mod subsystems;
mod trees;

pub use self::child::serve;
use self::subject::TreeCode;
pub use self::subsystems::checked_files;
use self::trees::Tree;
use crate::checker::Subject;
use crate::tree_options::TreeOptions;

/// Builds a tree. `announce` is told of work that takes a while.
pub fn open(options: TreeOptions, announce: impl Fn(&str)) -> anyhow::Result<Box<dyn Subject>> {
    Ok(Box::new(TreeCode::build(options, announce)?))
}
