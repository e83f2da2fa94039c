//! A log is its folder, whatever becomes of the path by which it was opened.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;

use crate::common::logs::{SEGMENT, contents, fill, messages, scratch, small};
use walbuf::pool::Pool;
use walbuf::{Folder, Fork, Lsn, Relation};

/// Each makes the path `log` lead to `other`, and leaves the first log at `mine`.
const SWAPS: [fn(&Path); 2] = [
    |home| {
        fs::remove_file(home.join("log")).unwrap();
        symlink("other", home.join("log")).unwrap();
    },
    |home| {
        fs::rename(home.join("first"), home.join("mine")).unwrap();
        symlink("other", home.join("first")).unwrap();
    },
];

#[test]
fn the_writer_and_all_readers_stay_in_their_folder() {
    for (swap, mine) in SWAPS.into_iter().zip(["first", "mine"]) {
        let home = scratch();
        let path = |name: &str| home.path().join(name);
        fill(&small().open(path("other")).unwrap(), 4 * SEGMENT);
        let other = contents(path("other"));
        fs::create_dir(path("first")).unwrap();
        symlink("first", path("log")).unwrap();
        let wal = small().open(path("log")).unwrap();
        let mut reader = wal.reader(Lsn(0)).unwrap();
        let folder = Folder::open(path("log")).unwrap();
        let mut followers = [folder.follow(..).unwrap(), folder.follow(..).unwrap().beyond_durable()];

        swap(home.path());
        wal.append(b"unlike the other log").unwrap();
        let last = *fill(&wal, 3 * SEGMENT + 10_000).last().unwrap();
        wal.flush(last.end).unwrap();
        for (span, _) in messages(path(mine)) {
            assert_eq!(reader.try_read().unwrap().unwrap().span, span);
            followers
                .iter_mut()
                .for_each(|follower| assert_eq!(follower.try_read().unwrap().unwrap().span, span));
        }
        assert_eq!(reader.position(), last.end.lsn());
        wal.remove_before(last.start).unwrap();
        wal.close().unwrap();
        assert!(contents(path("other")) == other);
        assert_eq!(small().open(path(mine)).unwrap().recovery().end, last.end);
    }
}

#[test]
fn a_pool_stays_in_its_folder() {
    let home = scratch();
    let path = |name: &str| home.path().join(name);
    let pool = Pool::open(Arc::new(small().open(path("log")).unwrap()), path("data")).unwrap();
    fs::rename(path("data"), path("moved")).unwrap();
    fs::create_dir(path("data")).unwrap();
    pool.file(Relation { tablespace: 1, database: 2, number: 3 }, Fork::Main).unwrap();
    assert_eq!((contents(path("moved")).len(), contents(path("data")).len()), (1, 0));
}
