//! `walbuf check --postgres` and `walbuf audit --postgres`.

#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

#[path = "../common/mod.rs"]
mod common;
mod with_sources;

use std::fs;
use std::path::Path;

use common::{arg, command, run, walbuf};

/// A folder that passes for a tree until it is built.
fn imitation(version: &str) -> tempfile::TempDir {
    let tree = tempfile::tempdir().unwrap();
    let configure = format!(
        "PACKAGE_NAME='PostgreSQL'\nPACKAGE_VERSION='{version}'\necho 'it is an imitation' >&2\nexit 1\n"
    );
    fs::write(tree.path().join("configure"), configure).unwrap();
    for file in walbuf_model::postgres::checked_files() {
        fs::create_dir_all(tree.path().join(file).parent().unwrap()).unwrap();
        fs::write(tree.path().join(file), "").unwrap();
    }
    fs::create_dir_all(tree.path().join("src/include/access")).unwrap();
    let header = if version.starts_with("16") { "" } else { "WALReadFromBuffers" };
    fs::write(tree.path().join("src/include/access/xlog.h"), header).unwrap();
    tree
}

#[test]
fn a_folder_that_cannot_be_checked_is_refused_with_the_cause() {
    let (empty, old, partial) = (tempfile::tempdir().unwrap(), imitation("16.4"), imitation("18.0"));
    fs::remove_file(partial.path().join(with_sources::scratch::XLOG)).unwrap();
    for command in ["check", "audit"] {
        walbuf(&[command, "--postgres", "no/such/folder"]).refuses(&["cannot open the tree no/such/folder"]);
        walbuf(&[command, "--postgres", arg(&empty)])
            .refuses(&["not a PostgreSQL source tree", "`configure`"]);
        walbuf(&[command, "--postgres", arg(&old)]).refuses(&["PostgreSQL 16.4", "use version 17 or later"]);
        walbuf(&[command, "--postgres", arg(&partial)]).refuses(&["lacks src/backend/access/transam/xlog.c"]);
    }
}

#[test]
fn a_missing_tool_is_named() {
    let (tree, programs) = (imitation("18.0"), tempfile::tempdir().unwrap());
    let check = |more: &[&str]| {
        let mut check = command(&[&["check", "--postgres", arg(&tree)], more].concat());
        run(check.env("PATH", programs.path()).env("XDG_CACHE_HOME", programs.path()), b"")
    };
    // `echo --version` passes for any program that is only asked for its version.
    let provide =
        |program| std::os::unix::fs::symlink(Path::new("/bin/echo"), programs.path().join(program)).unwrap();
    check(&[]).refuses(&["install gcc or clang"]);
    check(&["--cc", "gcc-99"]).refuses(&["cannot run the C compiler gcc-99"]);
    provide("clang");
    check(&["--harness", "no/such.c"]).refuses(&["cannot open no/such.c"]);
    check(&[]).refuses(&["install GNU make"]);
    provide("make");
    check(&[]).refuses(&["install perl"]);
    provide("perl");
    check(&[]).refuses(&["install binutils"]);
}

#[test]
fn options_for_a_tree_are_checked_before_it_is_built() {
    let tree = imitation("18.0");
    walbuf(&["check", "--postgres", arg(&tree), "--weaken", "recheck-fence"])
        .refuses(&["reads like xlog.c:1835"]);
    walbuf(&["audit", "--postgres", arg(&tree), "--site", "xlog.c:1=half"]).refuses(&["xlog.c:1720=read"]);
    walbuf(&["check", "--postgres", arg(&tree), "--break", "no-recheck"]).refuses(&["cannot be used with"]);
    walbuf(&["check", "--postgres", arg(&tree), "--subsystem", "heap"])
        .refuses(&["no such subsystem", "wal"]);
    walbuf(&["check", "--cc", "clang"]).refuses(&["--postgres <TREE>"]);
}
