//! `log_newpage_range`.

use walbuf::pool::PageLayout::{Opaque, Standard};
use walbuf::pool::{Error, Options};
use walbuf::{EndLsn, Lsn, PAGE_SIZE, Rmgr};

use super::{Site, TABLE, filled, table};
use crate::common::{arg, pg_waldump};

/// A record's end, and its blocks with their pages restored.
type Images = (EndLsn, Vec<(u32, Vec<u8>)>);

/// Flushes the log, and reads it back.
pub fn logged(site: &Site) -> Vec<Images> {
    site.wal.flush(site.wal.marks().reserved).unwrap();
    let (mut reader, mut records) = (site.wal.reader(Lsn(0)).unwrap(), Vec::new());
    while let Some(record) = reader.try_read().unwrap() {
        assert_eq!((record.rmgr, record.info, record.main_data.len()), (Rmgr::XLOG, 0xB0, 0));
        let restore = |block: walbuf::Block<'_>| {
            assert_eq!(block.relation, TABLE);
            let image = block.image.unwrap();
            let (before, after) = image.bytes.split_at(image.hole_offset.into());
            (block.number, [before, &vec![0; image.hole_length.into()], after].concat())
        };
        records.push((record.span.end, record.blocks().map(restore).collect()));
    }
    records
}

/// A page with these `pd_lower` and `pd_upper`, and bytes between them too.
fn with_header(block: u32, lower: u16, upper: u16) -> Vec<u8> {
    let mut page = filled(block);
    page[12..16].copy_from_slice([lower, upper].map(u16::to_le_bytes).as_flattened());
    page
}

fn used(block: u32) -> Vec<u8> {
    with_header(block, 40 + block as u16, 6000)
}

fn without_hole(block: u32) -> Vec<u8> {
    let mut page = used(block);
    page[40 + block as usize..6000].fill(0);
    page
}

fn new_page() -> Vec<u8> {
    vec![0; PAGE_SIZE]
}

#[test]
fn new_pages_make_no_record() {
    let site = Site::with_pages((0..32).map(used).chain((32..70).map(|_| new_page())));
    let pool = site.open(Options::new().frames(128));
    for (blocks, layout) in [(32..70, Standard), (32..70, Opaque), (5..5, Standard)] {
        assert_eq!(table(&pool).log_newpage_range(blocks, layout).unwrap(), None);
    }
    assert!(logged(&site).is_empty());
    let end = table(&pool).log_newpage_range(0..70, Standard).unwrap();
    let records = logged(&site);
    assert_eq!((records.len(), records[0].1.len(), Some(records[0].0)), (1, 32, end));
}

/// New pages do not count toward the 32, and every page that changed is in the record of its LSN.
#[test]
fn each_used_page_gets_the_lsn_of_the_record_that_holds_it() {
    let site = Site::with_pages((0..100).map(|block| if block % 3 == 0 { new_page() } else { used(block) }));
    let pool = site.open(Options::new().frames(256));
    table(&pool).log_newpage_range(0..100, Standard).unwrap();
    assert_eq!((site.wal.stats().syncs, pool.stats().pinned), (0, 0));
    pool.checkpoint().unwrap();

    let (records, mut lsns) = (logged(&site), vec![EndLsn(0); 100]);
    assert_eq!(records.iter().map(|record| record.1.len()).collect::<Vec<_>>(), [32, 32, 2]);
    for (end, images) in records {
        for (block, image) in images {
            assert!(block % 3 != 0 && image == without_hole(block), "block {block}");
            lsns[block as usize] = end;
        }
    }
    assert_eq!(site.lsns_on_disk(), lsns);
}

#[test]
fn no_hole_is_cut_from_an_opaque_page_or_by_a_senseless_header() {
    let senseless = [(0, 100), (23, 100), (200, 100), (100, 100), (100, 8193)];
    let mut pages: Vec<_> = senseless.iter().map(|&(lower, upper)| with_header(1, lower, upper)).collect();
    pages.extend([used(5), with_header(6, 0, 0)]);
    let site = Site::with_pages(pages.clone());
    let pool = site.open(Options::new().frames(64));
    table(&pool).log_newpage_range(0..5, Standard).unwrap();
    table(&pool).log_newpage_range(5..7, Opaque).unwrap();
    assert!(logged(&site).into_iter().flat_map(|record| record.1).map(|image| image.1).eq(pages));
}

#[test]
fn a_tiny_pool_makes_smaller_records_and_a_missing_block_is_named() {
    let site = Site::with_pages((0..9).map(used));
    for (frames, sizes) in [(1, vec![1; 9]), (8, vec![4, 4, 1])] {
        let (before, pool) = (logged(&site).len(), site.open(Options::new().frames(frames)));
        table(&pool).log_newpage_range(0..9, Standard).unwrap();
        assert_eq!(logged(&site)[before..].iter().map(|record| record.1.len()).collect::<Vec<_>>(), sizes);
        let error = table(&pool).log_newpage_range(9..12, Standard).unwrap_err();
        assert!(matches!(error, Error::NoSuchBlock { block: 9, .. }), "{error}");
    }
}

#[test]
#[ignore = "needs PostgreSQL 18's pg_waldump"]
fn pg_waldump_lists_and_restores_the_images() {
    let site = Site::with_pages((0..80).map(|block| if block % 10 == 9 { new_page() } else { used(block) }));
    let pool = site.open(Options::new().frames(128));
    table(&pool).log_newpage_range(0..80, Standard).unwrap();
    site.wal.close().unwrap();

    let saved = site.dir.path().join("images");
    let lines = pg_waldump(&site.dir.path().join("wal"), &["--save-fullpage", arg(&saved)]);
    assert_eq!(lines.len(), 3, "{lines:#?}");
    let blocks: Vec<u32> = (0..80).filter(|block| block % 10 != 9).collect();
    for (line, blocks) in lines.iter().zip(blocks.chunks(32)) {
        assert!(line.starts_with("rmgr: XLOG") && line.contains("desc: FPI"), "{line}");
        let listed = |(id, block)| format!(", blkref #{id}: rel 1663/5/16384 blk {block} FPW");
        assert!(line.ends_with(&blocks.iter().enumerate().map(listed).collect::<String>()), "{line}");
    }
    let files: Vec<_> = std::fs::read_dir(saved).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), blocks.len());
    for block in blocks {
        let file = files.iter().find(|file| arg(file).ends_with(&format!(".16384.{block}_main"))).unwrap();
        assert!(std::fs::read(file).unwrap() == without_hole(block), "block {block}");
    }
}
