//! Read streams. Every test runs under each method, buffered and direct.

use std::cell::Cell;

use walbuf::PAGE_SIZE;
use walbuf::pool::{Error, IoMethod, Options};

use super::{Site, assert_holds, table};

macro_rules! under_every_method {
    ($($test:ident),* $(,)?) => {
        under_every_method!(@one sync, Sync, $($test)*);
        under_every_method!(@one worker, Worker, $($test)*);
        #[cfg(target_os = "linux")]
        under_every_method!(@one io_uring, IoUring, $($test)*);
    };
    (@one $module:ident, $method:ident, $($test:ident)*) => {
        mod $module {
            $(#[test] fn $test() { super::run(super::IoMethod::$method, super::$test) })*
        }
    };
}

under_every_method! {
    a_cold_scan_combines_its_reads,
    any_blocks_come_in_order_whatever_is_cached,
    an_error_comes_at_its_own_block,
    a_stream_can_be_dropped_or_leaked_with_reads_in_flight,
    look_ahead_leaves_frames_for_the_caller,
    alternating_hits_and_misses_still_look_ahead,
    a_cached_scan_does_not_look_ahead,
    a_parked_stream_blocks_nobody,
    streams_of_several_threads_share_a_small_pool,
    more_reads_than_the_kernel_queue_holds,
    page_images_are_logged_from_a_cold_file,
}

fn run(method: IoMethod, test: fn(Options, IoMethod)) {
    if method != IoMethod::IoUring || super::has_io_uring() {
        test(Options::new().frames(1024).io_method(method), method);
        if cfg!(target_os = "linux") {
            test(Options::new().frames(1024).io_method(method).direct_io(true), method);
        }
    }
}

fn a_cold_scan_combines_its_reads(options: Options, method: IoMethod) {
    let site = Site::new(1039);
    let pool = site.open(options);
    let checked =
        (0..).zip(table(&pool).stream(0..1039)).map(|(block, page)| assert_holds(&page.unwrap(), block));
    assert_eq!(checked.count(), 1039);
    // 1, 2, 4 and 8 blocks, and then 16 at a time.
    let stats = pool.stats();
    assert_eq!((stats.reads, stats.blocks_read, stats.pinned), (4 + 64, 1039, 0));
    assert_eq!(stats.background_reads, if method == IoMethod::Sync { 0 } else { stats.reads });
}

/// Splits, repeats, resets and every limit, with the pins counted after each pass.
fn any_blocks_come_in_order_whatever_is_cached(options: Options, _: IoMethod) {
    const BLOCKS: u32 = 80;
    let site = Site::new(BLOCKS);
    for seed in 0..25 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let limits = options.clone().frames(random.usize(1..60)).combine_limit(random.usize(1..7));
        let pool = site.open(limits.io_concurrency(random.usize(1..5)));
        let file = table(&pool);
        let mut stream = file.stream(Vec::new());
        for _ in 0..4 {
            (0..random.usize(..20)).for_each(|_| drop(file.read(random.u32(..BLOCKS)).unwrap()));
            let mut last = 0;
            let mut next = |_| {
                last = if random.u8(..5) == 0 { random.u32(..BLOCKS) } else { (last + 1) % BLOCKS };
                last
            };
            let blocks: Vec<u32> = (0..60).map(&mut next).collect();
            stream.reset(blocks.clone());
            let take = random.usize(..90).min(blocks.len());
            blocks[..take].iter().for_each(|&block| assert_holds(&stream.next().unwrap().unwrap(), block));
            assert!(take < blocks.len() || stream.next().is_none(), "seed {seed}");
            stream.reset(Vec::new());
            assert_eq!(pool.stats().pinned, 0, "seed {seed}");
        }
    }
}

/// The file is cut behind the pool's back, inside a block and inside a combined read.
fn an_error_comes_at_its_own_block(options: Options, _: IoMethod) {
    let site = Site::new(64);
    let pool = site.open(options);
    let file = table(&pool);
    let whole = std::fs::read(site.path()).unwrap();
    std::fs::write(site.path(), &whole[..40 * PAGE_SIZE + 4096]).unwrap();

    let blocks = (0..44).chain([64, u32::MAX, 7, 41, 8]);
    let mut stream = file.stream(blocks.clone());
    for expected in blocks {
        match stream.next().unwrap() {
            Ok(page) if expected < 40 => assert_holds(&page, expected),
            Err(Error::Unreadable { block, .. }) if (40..64).contains(&block) => assert_eq!(block, expected),
            Err(Error::NoSuchBlock { block, blocks: 64, .. }) => assert_eq!(block, expected),
            other => panic!("block {expected} gives {other:?}"),
        }
    }
    assert!(stream.next().is_none());
    let message = file.read(41).unwrap_err().to_string();
    assert!(message.contains("block 41 of") && message.ends_with("the file was cut short"), "{message}");

    std::fs::write(site.path(), &whole).unwrap();
    assert_holds(&file.read(40).unwrap(), 40);
    assert_eq!(pool.stats().pinned, 0);
}

fn a_stream_can_be_dropped_or_leaked_with_reads_in_flight(options: Options, _: IoMethod) {
    let site = Site::new(600);
    for taken in [1, 2, 20, 100] {
        let pool = site.open(options.clone().frames(256));
        let mut stream = table(&pool).stream(0..600);
        stream.by_ref().take(taken).for_each(drop);
        assert!(taken == 1 || pool.stats().pinned > 0);
        drop(stream);
        assert_eq!(pool.stats().pinned, 0);
        // A read that ended late would land in a frame that has gone to another block.
        (300..600)
            .zip(table(&pool).stream(300..600))
            .for_each(|(block, page)| assert_holds(&page.unwrap(), block));
        (350..600).for_each(|block| assert_holds(&table(&pool).read(block).unwrap(), block));

        let mut leaked = table(&pool).stream(0..600);
        leaked.by_ref().take(taken).for_each(drop);
        std::mem::forget(leaked);
    }
}

fn look_ahead_leaves_frames_for_the_caller(options: Options, _: IoMethod) {
    let site = Site::new(400);
    let pool = site.open(options.frames(32).io_concurrency(1000));
    let (file, mut most) = (table(&pool), 0);
    for (one, other) in file.stream(0..150).zip(file.stream(150..300)) {
        let (one, _other) = (one.unwrap(), other.unwrap());
        most = most.max(pool.stats().pinned);
        let own = |index| file.read(300 + (one.block() + index) % 100).unwrap();
        assert_eq!((0..14).map(own).collect::<Vec<_>>().len(), 14);
    }
    assert!((16..=18).contains(&most), "{most} frames were pinned");
}

/// How far the callback gets ahead of the caller, at most, in the second half of a scan of 400 blocks.
fn lead(options: Options, cached: impl Iterator<Item = u32>) -> u32 {
    let site = Site::new(400);
    let pool = site.open(options);
    cached.for_each(|block| drop(table(&pool).read(block).unwrap()));
    let named = Cell::new(0);
    let stream = table(&pool).stream((0..400).inspect(|&block| named.set(block)));
    stream.skip(200).map(|page| named.get() - page.unwrap().block()).max().unwrap()
}

fn alternating_hits_and_misses_still_look_ahead(options: Options, _: IoMethod) {
    assert!(lead(options, (0..400).step_by(2)) >= 30);
}

fn a_cached_scan_does_not_look_ahead(options: Options, _: IoMethod) {
    assert_eq!(lead(options.clone(), 0..400), 0);
    // The distance comes down again after a miss.
    assert_eq!(lead(options.io_concurrency(2), 10..400), 0);
}

/// The reads that a stream has begun must not depend on its thread, which here is gone.
fn a_parked_stream_blocks_nobody(options: Options, _: IoMethod) {
    let site = Site::new(400);
    let pool = site.open(options);
    let mut stream = table(&pool).stream(0..400);
    std::thread::scope(|threads| _ = threads.spawn(|| stream.by_ref().take(100).for_each(drop)));
    assert!(pool.stats().pinned > 16);
    (100..400).rev().for_each(|block| assert_holds(&table(&pool).read(block).unwrap(), block));
    assert_eq!((100..).zip(stream).map(|(block, page)| assert_holds(&page.unwrap(), block)).count(), 300);
    assert_eq!(pool.stats().blocks_read, 400);
}

fn streams_of_several_threads_share_a_small_pool(options: Options, _: IoMethod) {
    let site = Site::new(200);
    let pool = site.open(options.frames(48).combine_limit(4));
    std::thread::scope(|threads| {
        for start in [0, 0, 3, 100] {
            let (site, file, blocks) = (&site, table(&pool), (start..200).chain(0..start));
            threads.spawn(move || {
                for (block, page) in blocks.clone().zip(file.stream(blocks)) {
                    assert_holds(page.as_ref().unwrap(), block);
                    if block % 8 == 0 {
                        site.change(&page.unwrap());
                    }
                }
            });
        }
    });
    assert_eq!(pool.stats().pinned, 0);
    (0..200)
        .step_by(8)
        .for_each(|block| assert_eq!(table(&pool).read(block).unwrap().read()[PAGE_SIZE - 1], 4));
}

fn more_reads_than_the_kernel_queue_holds(options: Options, _: IoMethod) {
    let site = Site::new(700);
    let pool = site.open(options.combine_limit(1).io_concurrency(1000));
    let mut most = 0;
    for (block, page) in (0..).zip(table(&pool).stream(0..700)) {
        assert_holds(&page.unwrap(), block);
        most = most.max(pool.stats().pinned);
    }
    assert_eq!((most, pool.stats().blocks_read), (511, 700));
}

fn page_images_are_logged_from_a_cold_file(options: Options, _: IoMethod) {
    let site = Site::new(274);
    let pool = site.open(options.frames(64));
    table(&pool).log_newpage_range(0..274, walbuf::pool::PageLayout::Opaque).unwrap();
    let records = super::images::logged(&site);
    assert_eq!(
        records.iter().map(|record| record.1.len()).collect::<Vec<_>>(),
        [32, 32, 32, 32, 32, 32, 32, 32, 18]
    );
    for (expected, (block, image)) in (0..).zip(records.into_iter().flat_map(|record| record.1)) {
        assert!(block == expected && image == super::filled(block), "block {expected}");
    }
}
