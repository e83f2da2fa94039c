//! pg_config.h and PostgreSQL's generated headers, made outside the tree.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow};

use super::tools::output_of;
use super::{Build, Folder, Stamp, digest};

/// The files whose change calls for another run of configure.
const INPUTS: [&str; 3] = ["configure", "src/include/pg_config.h.in", "src/Makefile.global.in"];
/// The user's settings for builds of their own, which would only get in the way.
const IGNORED_VARIABLES: [&str; 8] =
    ["CFLAGS", "CPPFLAGS", "LDFLAGS", "LIBS", "COPT", "MAKEFLAGS", "MAKELEVEL", "CONFIG_SITE"];

pub fn run(build: &Build, folder: &Folder, announce: impl Fn(&str)) -> Result<()> {
    let inputs = digest(INPUTS.map(|file| fs::read(build.tree.root.join(file)).ok()));
    let stamp = Stamp(folder.root.join("configured.stamp"));
    if !stamp.matches(inputs) {
        announce(&format!("configuring PostgreSQL {} in {}", build.tree.version, folder.root.display()));
        stamp.clear()?;
        configure(build, folder).map_err(|error| anyhow!("{error:#}\nthe tree's configure script fails"))?;
        stamp.set(inputs)?;
    }
    // Only the grammar's header needs bison, and none of our files includes it.
    let mut make = command_in(folder, Path::new("make"));
    make.args(["-s", "-C", "src/backend", "generated-headers", "-o", "parser/gram.h"]);
    output_of(&mut make)
        .map_err(|error| anyhow!("{error:#}\nthe tree's generated headers cannot be made"))?;
    Ok(())
}

fn configure(build: &Build, folder: &Folder) -> Result<()> {
    if folder.configured().exists() {
        fs::remove_dir_all(folder.configured())?;
    }
    fs::create_dir(folder.configured())?;
    let mut configure = command_in(folder, Path::new("sh"));
    configure.arg(folder.source().join("configure"));
    configure.args(["--without-icu", "--without-readline", "--without-zlib"]);
    configure.env("CC", &build.compiler.program);
    configure.env("BISON", stand_in(folder, "bison", "bison (GNU Bison) 3.8")?);
    configure.env("FLEX", stand_in(folder, "flex", "flex 2.6.4")?);
    output_of(&mut configure)?;
    for part in ["src/backend", "src/include"] {
        link_makefiles(&folder.source().join(part), &folder.configured().join(part))?;
    }
    Ok(())
}

/// configure would do this, but it does not follow our link to the tree.
fn link_makefiles(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            link_makefiles(&entry.path(), &to.join(entry.file_name()))?;
        } else if entry.file_name() == "Makefile" {
            std::os::unix::fs::symlink(entry.path(), to.join("Makefile"))?;
        }
    }
    Ok(())
}

fn command_in(folder: &Folder, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder.configured());
    for variable in IGNORED_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// configure insists on bison and flex, but only asks for their versions.
fn stand_in(folder: &Folder, program: &str, version: &str) -> Result<PathBuf> {
    let path = folder.configured().join(format!("no-{program}"));
    fs::write(&path, format!("#!/bin/sh\necho '{version}'\n"))?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
    Ok(path)
}
