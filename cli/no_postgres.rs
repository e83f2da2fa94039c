//! In place of postgres/, on a platform that the harness does not run on.

use std::path::Path;

use anyhow::{Result, bail};

use crate::Status;
use crate::output::Output;

pub fn check(_: &crate::check::Args, _: &Path, _: &mut Output) -> Result<Status> {
    refuse()
}

pub fn audit(_: &crate::audit::Args, _: &Path, _: &mut Output) -> Result<Status> {
    refuse()
}

pub fn search(_: &str, _: &mut Output) -> Result<Status> {
    refuse()
}

fn refuse() -> Result<Status> {
    bail!(
        "--postgres needs Linux with glibc on x86-64; run it in such a container or virtual machine. The verdict \
         does not depend on the processor that it runs on"
    )
}
