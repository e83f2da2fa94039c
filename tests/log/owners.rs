//! New files follow the log's owner and mode.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use crate::common::logs::{SEGMENT, contents, control_file, fill, flip, scratch, small};
use walbuf::Wal;

/// Only root can give files away, so for any other user this checks the modes alone.
#[test]
fn opening_appending_and_repairing_keep_the_owner_the_group_and_the_mode() {
    for (mode, has_control_file) in [(0o640, true), (0o664, true), (0o640, false)] {
        let dir = scratch();
        fill(&small().open(&dir).unwrap(), SEGMENT + 10_000);
        if !has_control_file {
            fs::remove_file(control_file(&dir)).unwrap();
        }
        let own = dir.path().metadata().unwrap();
        let (user, group) = if own.uid() == 0 { (65_534, 65_533) } else { (own.uid(), own.gid()) };
        for file in contents(&dir).keys() {
            chown(file, Some(user), Some(group)).unwrap();
            fs::set_permissions(file, Permissions::from_mode(mode)).unwrap();
        }
        fill(&small().open(&dir).unwrap(), 3 * SEGMENT + 10_000);
        flip(&dir, 2 * SEGMENT + 100_000, 0);
        Wal::repair(&dir).unwrap();
        for file in contents(&dir).keys() {
            let found = file.metadata().unwrap();
            assert_eq!((found.uid(), found.gid(), found.mode() & 0o777), (user, group, mode), "{file:?}");
        }
    }
}

#[test]
fn a_link_under_the_name_of_a_draft_leads_no_write_elsewhere() {
    let (dir, elsewhere) = (scratch(), scratch());
    let wal = small().open(&dir).unwrap();
    let target = elsewhere.path().join("precious");
    fs::write(&target, "untouched").unwrap();
    symlink(&target, dir.path().join("walbuf-create.tmp")).unwrap();
    wal.append(&vec![7; SEGMENT as usize]).unwrap();
    wal.close().unwrap();
    assert!(fs::read(target).unwrap() == b"untouched");
}
