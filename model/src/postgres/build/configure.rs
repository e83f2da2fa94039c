//! pg_config.h and PostgreSQL's generated headers, made outside the tree.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail};
use walkdir::WalkDir;

use super::Build;
use super::folder::{Folder, OUR_FAULT, Stamp, remove_folder};
use crate::cache::{self, digest};
use crate::programs::output_of;

/// The files whose change calls for another run of configure.
const INPUTS: [&str; 3] = ["configure", "src/include/pg_config.h.in", "src/Makefile.global.in"];
/// The user's settings for builds of their own, which would only get in the way.
const IGNORED_VARIABLES: [&str; 8] =
    ["CFLAGS", "CPPFLAGS", "LDFLAGS", "LIBS", "COPT", "MAKEFLAGS", "MAKELEVEL", "CONFIG_SITE"];
/// The user's options come after these, and so can undo them.
const OPTIONS: [&str; 4] =
    ["--enable-option-checking=fatal", "--without-icu", "--without-readline", "--without-zlib"];
/// The folders in which headers are generated.
const GENERATING: [&str; 2] = ["src/backend", "src/include"];

pub fn run(build: &Build, folder: &Folder, announce: impl Fn(&str)) -> Result<()> {
    refuse_options_with_no_effect(build)?;
    let script = digest(INPUTS.map(|file| fs::read(build.tree.root.join(file)).ok()));
    let (configured, generated) =
        (Stamp(folder.root.join("configured.stamp")), Stamp(folder.root.join("generated.stamp")));
    if !configured.matches(script) {
        announce(&format!("configuring PostgreSQL {} in {}", build.tree.version, folder.root.display()));
        configured.clear()?;
        generated.clear()?;
        configure(build, folder, script)?;
        configured.set(script)?;
    }
    let inputs = inputs_of_headers(&build.tree.root)?;
    if !generated.matches(inputs) {
        generated.clear()?;
        generate_headers(folder)?;
        generated.set(inputs)?;
    }
    Ok(())
}

fn refuse_options_with_no_effect(build: &Build) -> Result<()> {
    for option in &build.configure_options {
        if option.starts_with("--with-wal-blocksize") {
            bail!("{option} would have no effect, as the harness sets the size of a page");
        }
        // c.h takes the pg_config.h beside it before any other.
        if build.tree.root.join("src/include/pg_config.h").exists() {
            bail!(
                "{option} would have no effect, as the tree is configured in place and its own options hold; \
                 run its configure with that option, or `make distclean`"
            );
        }
    }
    Ok(())
}

/// Trees with the same `script` share configure's answers, which take most of its time.
fn configure(build: &Build, folder: &Folder, script: u64) -> Result<()> {
    let key = digest((script, &build.compiler.program, &build.compiler.version, &build.configure_options));
    let shared_answers = cache::folder("postgres")?.join(format!("{key:016x}.answers"));
    let answers = folder.configured().join("config.cache");
    remove_folder(&folder.configured())?;
    fs::create_dir(folder.configured())?;
    fs::write(&answers, fs::read(&shared_answers).unwrap_or_default())?;

    let mut configure = command_in(folder, "sh");
    configure.arg(folder.source().join("configure")).arg("--config-cache");
    configure.args(OPTIONS).args(&build.configure_options);
    configure.env("CC", &build.compiler.program);
    configure.env("BISON", stand_in(folder, "bison", "bison (GNU Bison) 3.8")?);
    configure.env("FLEX", stand_in(folder, "flex", "flex 2.6.4")?);
    output_of(&mut configure).map_err(|error| anyhow!("{error:#}\nthe tree's configure script fails"))?;
    Ok(fs::rename(answers, shared_answers)?)
}

/// configure insists on bison and flex, but nothing that we compile needs their output.
fn stand_in(folder: &Folder, program: &str, version: &str) -> Result<PathBuf> {
    let path = folder.configured().join(format!("no-{program}"));
    fs::write(&path, format!("#!/bin/sh\necho '{version}'\n"))?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
    Ok(path)
}

/// A digest of every file that a header could be generated from.
fn inputs_of_headers(tree: &Path) -> Result<u64> {
    let is_input = |path: &Path| match path.extension().and_then(|extension| extension.to_str()) {
        Some(extension) => ["h", "dat", "txt", "pl", "pm", "sed", "d", "mk"].contains(&extension),
        None => path.ends_with("Makefile"),
    };
    let mut inputs = Vec::new();
    for entry in GENERATING.iter().flat_map(|part| WalkDir::new(tree.join(part)).sort_by_file_name()) {
        let entry = entry?;
        if entry.file_type().is_file() && is_input(entry.path()) {
            inputs.push(digest((entry.path(), fs::read(entry.path())?)));
        }
    }
    Ok(digest(inputs))
}

/// make goes by the times of files, which say nothing once a tree has been replaced. So it starts afresh.
fn generate_headers(folder: &Folder) -> Result<()> {
    start_afresh(folder).context("cannot lay out the generated headers in the cache")?;
    // Only the grammar's header needs bison, and none of our files includes it.
    let mut make = command_in(folder, "make");
    make.args(["-s", "-C", "src/backend", "generated-headers", "-o", "parser/gram.h"]);
    output_of(&mut make).map_err(|error| {
        anyhow!("{error:#}\nthe tree's makefiles cannot generate its headers. If its own build can, then {OUR_FAULT}")
    })?;
    Ok(())
}

/// Leaves what configure has made, and a link to each makefile.
fn start_afresh(folder: &Folder) -> Result<()> {
    let configured = folder.configured();
    remove_folder(&configured.join("src/backend"))?;
    for entry in fs::read_dir(configured.join("src/include"))? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_folder(&entry.path())?;
        }
    }
    for entry in GENERATING.iter().flat_map(|part| WalkDir::new(folder.source().join(part))) {
        let entry = entry?;
        let twin = configured.join(entry.path().strip_prefix(folder.source())?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(twin)?;
        } else if entry.file_name() == "Makefile" && !twin.is_symlink() {
            symlink(entry.path(), twin)?;
        }
    }
    // Or else make would run configure again.
    let now = SystemTime::now();
    for made in ["config.status", "src/Makefile.global", "src/include/stamp-h"] {
        File::open(configured.join(made))?.set_modified(now)?;
    }
    Ok(())
}

fn command_in(folder: &Folder, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder.configured());
    for variable in IGNORED_VARIABLES {
        command.env_remove(variable);
    }
    command
}
