//! Letting the group read a log that was made without that.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::disk::{Disk, OsDisk};
use crate::format::{CONTROL_FILE, SegmentName};
use crate::{Error, Result};

const GROUP_READ: u32 = 0o040;
const GROUP_SEARCH: u32 = 0o010;

/// Opens the folder, its segments and its control file to the group. A recycled segment keeps its
/// mode for good, so setting that of new files alone would not do.
pub fn let_group_read(disk: &OsDisk) -> Result<()> {
    let folder = disk.folder();
    allow(folder, GROUP_READ | GROUP_SEARCH)?;
    for name in disk.list().map_err(|cause| Error::io("list", folder, cause))? {
        if name == CONTROL_FILE || SegmentName::parse(&name).is_some() {
            allow(&folder.join(name), GROUP_READ)?;
        }
    }
    Ok(())
}

fn allow(path: &Path, bits: u32) -> Result<()> {
    let add_bits = || -> io::Result<()> {
        let mode = path.metadata()?.permissions().mode();
        if mode & bits == bits {
            Ok(())
        } else {
            fs::set_permissions(path, Permissions::from_mode(mode | bits))
        }
    };
    add_bits().map_err(|cause| Error::io("let the group read", path, cause))
}
