//! The bulk-write ring.

use walbuf::EndLsn;
use walbuf::pool::Eviction::{Eager, Plain};
use walbuf::pool::{BulkWriter, Options};

use super::{Site, table};

fn load(site: &Site, loader: &mut BulkWriter<'_>, pages: usize) -> Vec<EndLsn> {
    (0..pages).map(|_| site.change(&loader.extend().unwrap())).collect()
}

#[test]
fn a_load_stays_in_its_ring_of_at_most_an_eighth_of_the_pool() {
    let site = Site::new(100);
    let pool = site.open(Options::new().frames(128));
    let file = table(&pool);
    file.stream(0..100).for_each(drop);
    load(&site, &mut file.bulk_writer(2048, Plain), 300);
    let stats = pool.stats();
    assert_eq!((stats.writes, stats.blocks_written, stats.eager_blocks), (300 - 16, 300 - 16, 0));
    file.stream(0..100).for_each(drop);
    assert_eq!(pool.stats().reads, stats.reads);
}

#[test]
fn eager_writes_are_combined_and_stop_at_the_flushed_mark() {
    let site = Site::new(0);
    let pool = site.open(Options::new().frames(256).combine_limit(4));
    let mut loader = table(&pool).bulk_writer(16, Eager);
    let covered = load(&site, &mut loader, 10);
    site.wal.flush(covered[9]).unwrap();
    load(&site, &mut loader, 7);
    let stats = pool.stats();
    assert_eq!((stats.writes, stats.eager_blocks, stats.wal_flushes), (3, 9, 0));
    assert_eq!((site.lsns_on_disk(), site.wal.marks().flushed), (covered.clone(), covered[9]));
}

#[test]
fn eager_writes_pass_over_a_locked_page_but_not_a_pinned_one() {
    let site = Site::new(0);
    let pool = site.open(Options::new().frames(64));
    let mut loader = table(&pool).bulk_writer(6, Eager);
    let mut lsns = load(&site, &mut loader, 6);
    site.wal.flush(lsns[5]).unwrap();
    let (locked, pinned) = (table(&pool).read(2).unwrap(), table(&pool).read(4).unwrap());
    let _guards = (locked.write(), pinned.read());
    load(&site, &mut loader, 1);
    lsns[2] = EndLsn(0);
    assert_eq!((site.lsns_on_disk(), pool.stats().writes), (lsns, 2));
}

#[test]
fn concurrent_loaders_lose_no_page_and_put_none_ahead_of_the_log() {
    for eviction in [Plain, Eager] {
        let site = Site::new(0);
        let pool = site.open(Options::new().frames(64));
        let mut lsns: Vec<(u32, EndLsn)> = std::thread::scope(|threads| {
            let loader = || {
                let mut loader = table(&pool).bulk_writer(8, eviction);
                let pages = (0..100).map(|_| loader.extend().unwrap());
                pages.map(|page| (page.block(), site.change(&page))).collect::<Vec<_>>()
            };
            let loaders: Vec<_> = (0..8).map(|_| threads.spawn(loader)).collect();
            loaders.into_iter().flat_map(|loader| loader.join().unwrap()).collect()
        });
        assert!(site.lsns_on_disk().into_iter().max().unwrap() <= site.wal.marks().flushed);
        assert_eq!(pool.stats().eager_blocks > 0, eviction == Eager);
        pool.checkpoint().unwrap();
        lsns.sort();
        assert_eq!(lsns, (0..).zip(site.lsns_on_disk()).collect::<Vec<_>>());
    }
}
