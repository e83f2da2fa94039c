//! The harness's C, which is part of the program so that an installed walbuf needs no checkout.

use std::path::Path;
use std::{fs, io};

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../../harness/", $path)))),*]
    };
}

/// Each file's path in model/harness, and its text.
pub const FILES: &[(&str, &str)] = embed![
    "include/host.h",
    "include/port/atomics/arch-x86.h",
    "include/prelude.h",
    "include/walbuf.h",
    "runtime/backend.c",
    "runtime/copies.c",
    "runtime/errors.c",
    "runtime/files.c",
    "runtime/hooks.c",
    "runtime/memory.c",
    "runtime/server.c",
    "runtime/waits.c",
    "scenarios/actions.c",
    "scenarios/decoding.c",
    "scenarios/large.c",
    "scenarios/protocol.c",
    "scenarios/readers.c",
    "tree/probe.c",
    "tree/with_lwlock.c",
    "tree/with_walsender.c",
    "tree/with_walsummarizer.c",
    "tree/with_xlog.c",
];

pub fn unpack(folder: &Path) -> io::Result<()> {
    for (path, text) in FILES {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().expect("a path below the folder"))?;
        fs::write(path, text)?;
    }
    Ok(())
}
