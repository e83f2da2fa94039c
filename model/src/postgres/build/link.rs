//! Linking, with a trap for every name that nothing defines.
//!
//! A trap is a page that the host makes inaccessible. So a call of an unknown function, or any use of an
//! unknown variable, faults at an address that names it. The C library counts as unknown too, which keeps
//! the tree's code away from real files.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::Compiler;
use super::compile::Object;
use super::folder::{Folder, OUR_FAULT, Stamp};
use crate::cache::digest;
use crate::programs::output_of;

/// The size of one trap, which is that of a page of memory.
pub const TRAP_BYTES: usize = 4096;

/// Calls of these go through the harness, which defines `__wrap_memcpy` and so on.
const WRAPPED: [&str; 8] =
    ["memcpy", "memmove", "memset", "memcmp", "strlen", "strcmp", "proc_exit", "RecoveryInProgress"];
/// With those, all that the library takes from the C library or the linker.
const PROVIDED: &str = "vsnprintf __isoc99_sscanf __isoc23_sscanf strerror strspn \
    __ctype_b_loc __ehdr_start _GLOBAL_OFFSET_TABLE_";

/// Returns the library's path. Of two definitions of a name, it has the one in the earlier object, unless
/// that is weak.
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
    fs::write(&traps, traps_for(&unknown_names(objects)))?;

    let mut link = compiler.command();
    // One writable segment, whose relocations are all done at once, is what the host swaps.
    link.args(["-shared", "-nostartfiles", "-Wl,-z,norelro,-z,now,-z,noexecstack,-z,muldefs,-Bsymbolic"]);
    link.args(WRAPPED.map(|name| format!("-Wl,--wrap={name}")));
    link.args(objects.iter().map(|object| &object.path)).arg(traps).arg("-o").arg(&library);
    output_of(&mut link).map_err(|error| anyhow!("{error:#}\n{OUR_FAULT}"))?;
    stamp.set(inputs)?;
    Ok(library)
}

fn unknown_names(objects: &[Object]) -> Vec<&str> {
    let is_known = |name: &str| {
        WRAPPED.contains(&name.trim_start_matches("__real_"))
            || PROVIDED.split_whitespace().any(|provided| provided == name)
            || objects.iter().any(|object| object.defined.contains(name))
    };
    let needed: BTreeSet<&str> =
        objects.iter().flat_map(|object| &object.needed).map(String::as_str).collect();
    needed.into_iter().filter(|name| !is_known(name)).collect()
}

/// The traps, and their names in one string.
fn traps_for(unknown: &[&str]) -> String {
    let mut code = format!(".section walbuf_traps,\"aw\",@nobits\n.balign {TRAP_BYTES}\n");
    code += ".globl walbuf_first_trap\nwalbuf_first_trap:\n";
    for name in unknown {
        code += &format!(".globl {name}\n.hidden {name}\n{name}: .zero {TRAP_BYTES}\n");
    }
    code + &format!(
        ".section .rodata\n.globl walbuf_trap_names\nwalbuf_trap_names: .asciz \"{}\"\n",
        unknown.join(" ")
    )
}
