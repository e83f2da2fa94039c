//! Linking, with a trap for every symbol that nothing defines.
//!
//! A trap is a page that the host makes inaccessible. So a call of an unknown function, or any use of an
//! unknown variable, faults at an address that names it. The C library counts as unknown too, which keeps
//! the tree's code away from real files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::compile::Object;
use super::tools::output_of;
use super::{Compiler, Folder, Stamp, digest};
use crate::postgres::abi::TRAP_BYTES;

/// Calls of these go through runtime/copies.c.
const WRAPPED: [&str; 6] = ["memcpy", "memmove", "memset", "memcmp", "strlen", "strcmp"];
/// With those, all that the library takes from the C library.
const FORMATTING: [&str; 3] = ["vsnprintf", "__isoc99_sscanf", "__isoc23_sscanf"];

/// Returns the library's path.
pub fn run(compiler: &Compiler, folder: &Folder, objects: &[Object]) -> Result<PathBuf> {
    let library = folder.root.join("postgres.so");
    let inputs: Vec<u64> = objects.iter().map(|object| object.inputs).collect();
    let inputs = digest((inputs, include_str!("link.rs")));
    let stamp = Stamp(folder.root.join("postgres.stamp"));
    if stamp.matches(inputs) && library.exists() {
        return Ok(library);
    }
    stamp.clear()?;
    // A check that is running may have the old file mapped.
    if library.exists() {
        fs::remove_file(&library)?;
    }

    let traps = folder.objects().join("traps.s");
    let link = |unknown: &[&str]| {
        fs::write(&traps, traps_for(unknown))?;
        link(compiler, objects, &traps, &library)
    };
    link(&[]).context("the tree and the harness do not link; a --harness file must define no name twice")?;
    let undefined = output_of(Command::new("nm").args(["-D", "-u", "-P"]).arg(&library))?;
    let names = undefined.lines().filter_map(|line| line.split([' ', '@']).next());
    let unknown: Vec<&str> =
        names.filter(|name| !WRAPPED.contains(name) && !FORMATTING.contains(name)).collect();
    link(&unknown)?;
    stamp.set(inputs)?;
    Ok(library)
}

fn link(compiler: &Compiler, objects: &[Object], traps: &Path, library: &Path) -> Result<String> {
    let mut link = compiler.command();
    // One writable segment, whose relocations are all done at once, is what the host swaps.
    link.args(["-shared", "-nostartfiles", "-Wl,-z,norelro,-z,now,-z,noexecstack,-Bsymbolic"]);
    link.args(WRAPPED.map(|name| format!("-Wl,--wrap={name}")));
    link.args(objects.iter().map(|object| &object.path)).arg(traps).arg("-o").arg(library);
    output_of(&mut link)
}

/// The traps, their names in one string, and the bounds of the table of marks.
fn traps_for(unknown: &[&str]) -> String {
    let mut code = format!(".section walbuf_traps,\"aw\",@nobits\n.balign {TRAP_BYTES}\n");
    code += ".globl walbuf_first_trap\nwalbuf_first_trap:\n";
    for name in unknown {
        code += &format!(".globl {name}\n.hidden {name}\n{name}: .zero {TRAP_BYTES}\n");
    }
    code += &format!(
        ".section .rodata\n.globl walbuf_trap_names\nwalbuf_trap_names: .asciz \"{}\"\n",
        unknown.join(" ")
    );
    code += ".data\n.balign 8\n.globl walbuf_mark_bounds\n";
    code + "walbuf_mark_bounds: .quad __start_walbuf_marks, __stop_walbuf_marks\n"
}
