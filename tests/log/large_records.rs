//! The commands under a cap on memory: they stream what they can, and fail cleanly where they cannot.

#![cfg(target_os = "linux")]

use std::process::Command;

use crate::common::logs::scratch;
use crate::common::{Ran, arg, run};
use tempfile::TempDir;

/// Runs `walbuf`, with `words` for the shell after it, in `megabytes` of address space.
fn capped(megabytes: u32, words: &str) -> Ran {
    let script = format!("ulimit -v {}; exec \"$0\" {words}", megabytes * 1024);
    // One arena, as each reserves 64 MB of addresses.
    run(
        Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_walbuf")]).env("MALLOC_ARENA_MAX", "1"),
        b"",
    )
}

fn log_with_a_message_of(megabytes: usize) -> TempDir {
    let dir = scratch();
    walbuf::Wal::open(&dir).unwrap().append(&vec![0xFF; megabytes << 20]).unwrap();
    dir
}

#[test]
fn dump_needs_little_more_memory_than_its_largest_record() {
    let dir = log_with_a_message_of(8);
    for form in ["", "--json"] {
        capped(56, &format!("dump '{}' {form} >/dev/null", arg(&dir))).exits(0);
    }
}

#[test]
fn lack_of_memory_for_a_record_is_an_error() {
    let (dir, out) = (log_with_a_message_of(100), scratch());
    let (log, new) = (arg(&dir), arg(&out));
    capped(80, &format!("append '{new}/a' </dev/zero")).refuses(&["line 1", "no memory"]);
    for command in ["dump", "summarize"] {
        capped(80, &format!("{command} '{log}'")).refuses(&["no memory for the record at 0/01000028"]);
    }
    capped(80, &format!("append '{log}'")).exits(0);
    // There is room to read the record, but not for the copy that the readers compare with.
    capped(190, &format!("replay '{log}' '{new}/b' --buffers 8")).refuses(&["no memory for the record"]);
}
