//! Pins, locks, replacement and checkpoints.

use std::sync::Arc;

use walbuf::pool::{Error, Options};
use walbuf::{EndLsn, PAGE_SIZE};

use super::{Site, assert_holds, table};

#[test]
fn with_every_frame_pinned_a_request_fails_until_one_is_dropped() {
    let site = Site::new(8);
    let pool = site.open(Options::new().frames(3));
    let file = table(&pool);
    let mut pins: Vec<_> = (0..3).map(|block| file.read(block).unwrap()).collect();
    for error in [file.read(3).err(), file.extend().err(), file.stream([3]).next().unwrap().err()] {
        assert!(matches!(error, Some(Error::AllPinned { frames: 3, .. })), "{error:?}");
    }
    assert_eq!(file.blocks(), 8);
    assert_holds(&file.read(1).unwrap(), 1);
    pins.pop();
    (3..8).for_each(|block| assert_holds(&file.read(block).unwrap(), block));
    (0..).zip(&pins).for_each(|(block, page)| assert_holds(page, block));
}

#[test]
fn the_clock_keeps_a_page_that_is_used_often() {
    let site = Site::new(64);
    let pool = site.open(Options::new().frames(8));
    for block in 1..64 {
        drop((table(&pool).read(0).unwrap(), table(&pool).read(block).unwrap()));
    }
    assert_eq!(pool.stats().reads, 64);
}

/// The test for "needs a flush" and the flush itself must agree, also exactly at the mark.
#[test]
fn eviction_flushes_the_log_exactly_when_the_page_is_beyond_the_flushed_mark() {
    let site = Site::new(3);
    let pool = site.open(Options::new().frames(1));
    let file = table(&pool);
    let covered = site.change(&file.read(0).unwrap());
    site.wal.flush(covered).unwrap();
    assert_eq!(site.wal.marks().flushed, covered);
    let syncs = site.wal.stats().syncs;

    let beyond = site.change(&file.read(1).unwrap());
    assert_eq!((pool.stats().wal_flushes, site.wal.stats().syncs), (0, syncs));
    file.read(2).unwrap();
    assert_eq!((pool.stats().wal_flushes, site.wal.marks().flushed), (1, beyond));
    assert_eq!(site.lsns_on_disk(), [covered, beyond, EndLsn(0)]);
}

#[test]
fn a_page_whose_wal_cannot_be_flushed_is_not_written() {
    let site = Site::new(2);
    let pool = site.open(Options::new().frames(1));
    table(&pool).read(0).unwrap().write().mark_dirty(EndLsn(1 << 40));
    for error in [table(&pool).read(1).unwrap_err(), pool.checkpoint().unwrap_err()] {
        assert!(error.to_string().contains("beyond the end of the log"), "{error}");
    }
    assert_eq!((site.lsns_on_disk(), pool.stats().pinned), (vec![EndLsn(0); 2], 0));
}

#[test]
fn no_change_is_lost_among_threads_evictions_and_checkpoints() {
    const BLOCKS: u32 = 24;
    let site = Site::new(BLOCKS);
    let pool = site.open(Options::new().frames(6));
    let chosen = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        (0..300).map(move |_| random.u32(..BLOCKS))
    };
    std::thread::scope(|threads| {
        let (site, file) = (&site, table(&pool));
        for seed in 0..4 {
            threads.spawn(move || chosen(seed).for_each(|block| _ = site.change(&file.read(block).unwrap())));
        }
        (0..5).for_each(|_| pool.checkpoint().unwrap());
    });
    drop(pool);

    let pool = site.open(Options::new().frames(6));
    for block in 0..BLOCKS {
        let page = table(&pool).read(block).unwrap();
        assert_holds(&page, block);
        let changes = (0..4).flat_map(chosen).filter(|&other| other == block).count();
        assert_eq!(page.read()[PAGE_SIZE - 1], changes as u8, "block {block}");
    }
}

#[test]
fn a_new_page_is_zeros_and_survives_eviction_unchanged() {
    let site = Site::new(1);
    let pool = site.open(Options::new().frames(1));
    let file = table(&pool);
    file.read(0).unwrap();
    assert_eq!(file.extend().unwrap().block(), 1);
    file.read(0).unwrap();
    assert!(*file.read(1).unwrap().read() == [0; PAGE_SIZE]);
}

#[test]
fn bad_options_and_folders_are_refused_by_name() {
    let site = Site::new(0);
    let refusal = |options: Options, folder: &str| {
        options.open(Arc::clone(&site.wal), site.dir.path().join(folder)).err().unwrap().to_string()
    };
    for (options, words) in [
        (Options::new().frames(0), "number of frames must be from 1"),
        (Options::new().workers(33), "workers must be from 1 to 32, not 33"),
        (Options::new().combine_limit(129), "combine limit"),
        (Options::new().io_concurrency(0), "I/O concurrency"),
    ] {
        assert!(refusal(options, "untouched").contains(words), "{words}");
    }
    assert!(!site.dir.path().join("untouched").exists());
    let _first = site.open(Options::new().frames(1));
    assert!(refusal(Options::new().frames(1), "data").contains("in use"));
    assert!(refusal(Options::new().frames(1), "wal").contains("in use"));
}
