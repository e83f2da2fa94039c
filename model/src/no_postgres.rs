//! In place of postgres/, on a platform that the harness does not run on.

use anyhow::{Result, bail};

use crate::checker::Subject;
use crate::tree_options::TreeOptions;

const REFUSAL: &str = "a tree can be checked only on Linux with glibc on x86-64; run this in such a container or \
    virtual machine. The verdict does not depend on the processor that it runs on";

/// Refuses.
pub fn open(_: TreeOptions, _: impl Fn(&str)) -> Result<Box<dyn Subject>> {
    bail!(REFUSAL)
}

/// Refuses.
pub fn serve(_: &str) -> Result<String> {
    bail!(REFUSAL)
}
