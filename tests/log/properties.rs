//! Property tests. They are seeded; set PROPTEST_RNG_SEED or PROPTEST_CASES for a campaign.

use crate::common::logs::{SEGMENT, payload, scratch, small};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use walbuf::checking::{Layout, Std};
use walbuf::{
    Block, Compression, Folder, Fork, Image, Lsn, NewRecord, PAGE_SIZE, ReadOptions, Relation, Rmgr, Version,
};
use walbuf_model::engine::observer;
use walbuf_model::rig::RingRig;
use walbuf_model::workload::{self, RingOp};

fn seeded(cases: u32) -> ProptestConfig {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest::test_runner::contextualize_config(config)
}

fn chooser(choices: &[Index]) -> impl FnMut(usize) -> usize {
    let mut choices = choices.iter();
    move |count| choices.next().map_or(0, |choice| choice.index(count))
}

fn layouts() -> impl Strategy<Value = Layout> {
    let real = (20..=30_u32).prop_map(|shift| (8192, 1 << shift));
    let small = (6..=8_u32, 1..=5_u64).prop_map(|(shift, pages)| (1 << shift, pages << shift));
    prop_oneof![real, small].prop_map(|(page, segment)| Layout {
        page,
        segment,
        short_header: 24,
        long_header: 40,
    })
}

/// A block's gap to the previous id, relation, fork, number, data length, and image: hole, compression and flag.
type BlockShape = (u8, u32, usize, u32, usize, Option<(Option<(u16, u16)>, usize, bool)>);

fn block_shapes() -> impl Strategy<Value = BlockShape> {
    let hole = prop::option::of((1..4096_u16, 1..4096_u16));
    let data = prop_oneof![4 => 0..300_usize, 1 => Just(65_535)];
    (0..3_u8, 0..2_u32, 0..4_usize, any::<u32>(), data, prop::option::of((hole, 0..4_usize, any::<bool>())))
}

fn blocks<'a>(shapes: &[BlockShape], bytes: &'a [u8], version: u32) -> Vec<Block<'a>> {
    let mut next_id = 0;
    let block = |&(gap, relation, fork, number, data, image): &BlockShape| {
        let fork = [Fork::Main, Fork::FreeSpaceMap, Fork::VisibilityMap, Fork::Init][fork];
        let mut block = Block::new(
            next_id + gap,
            Relation { tablespace: 1663, database: 5, number: relation },
            fork,
            number,
        );
        (next_id, block.data, block.will_init) =
            (block.id + 1, &bytes[gap.into()..][..data], number % 2 == 0);
        block.image = image.map(|(hole, method, apply)| {
            let methods = [None, Some(Compression::Pglz), Some(Compression::Lz4), Some(Compression::Zstd)];
            let (compression, (offset, length)) =
                (methods[if version < 15 { method % 2 } else { method }], hole.unwrap_or_default());
            let mut image = Image::new(
                &bytes[9..][..(PAGE_SIZE - usize::from(length)) / if compression.is_some() { 3 } else { 1 }],
            );
            (image.hole_offset, image.hole_length, image.compression, image.apply) =
                (offset, length, compression, apply);
            image
        });
        block
    };
    shapes.iter().map(block).collect()
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_operations_on_any_geometry_match_the_specification(shape in vec(any::<Index>(), 8), ops in vec(vec(any::<Index>(), 3), 0..60)) {
        let geometry = workload::geometry(&mut chooser(&shape), 5, 6);
        let rig = RingRig::<Std>::new(geometry);
        ops.iter().for_each(|op| RingOp::generate(&mut chooser(op), geometry.capacity()).run(&rig));
        rig.check_all();
        prop_assert_eq!(observer::take_violation(), None);
    }

    /// Walks word by word across an edge, counting usable bytes by hand.
    #[test]
    fn positions_convert_at_page_and_segment_edges(layout in layouts(), segment in 0..1_u64 << 30, page in any::<Index>(), last in any::<bool>()) {
        let pages = layout.segment / layout.page;
        let page = if last { pages - 1 } else { page.index(pages as usize) as u64 };
        let headers = |pages: u64| if pages == 0 { 0 } else { 40 + (pages - 1) * 24 };
        let mut usable = segment * (layout.segment - headers(pages)) + page * layout.page - headers(page);
        let mut end = segment * layout.segment + page * layout.page;
        for _ in 0..layout.page / 8 + 4 {
            let start = end + if end % layout.segment == 0 { 40 } else if end % layout.page == 0 { 24 } else { 0 };
            prop_assert_eq!((layout.start_lsn(usable).0, layout.end_lsn(usable).0), (start, end));
            prop_assert_eq!((layout.usable(start), layout.usable(end)), (usable, usable));
            (usable, end) = (usable + 8, start + 8);
        }
    }

    #[test]
    fn an_lsn_survives_printing(lsn in any::<u64>()) {
        prop_assert_eq!(Lsn(lsn).to_string().to_lowercase().parse(), Ok(Lsn(lsn)));
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn records_survive_the_format_of_every_version(
        version in 13..=19_u32,
        shapes in vec((vec(block_shapes(), 0..11), 0..600_usize, any::<(u32, Option<u16>, Option<u32>)>()), 1..12),
    ) {
        let (dir, bytes) = (scratch(), payload(0, 70_000));
        let wal = small().version(Version::try_from(version).unwrap()).open(&dir).unwrap();
        let all_blocks: Vec<_> = shapes.iter().map(|shape| blocks(&shape.0, &bytes, version)).collect();
        let mut written = Vec::new();
        for ((_, main, (xid, origin, toplevel_xid)), blocks) in shapes.iter().zip(&all_blocks) {
            let mut record = NewRecord::new(Rmgr::HEAP, 0x30);
            (record.blocks, record.main_data, record.xid, record.origin) = (blocks, &bytes[5..][..*main], *xid, *origin);
            record.toplevel_xid = toplevel_xid.filter(|_| version >= 14);
            written.push((wal.append_record(&record).unwrap(), record));
        }
        drop(wal);
        let (mut records, mut prev) = (Folder::open(&dir).unwrap().records(..).unwrap(), None);
        for (span, sent) in written {
            let got = records.read().unwrap().unwrap();
            prop_assert_eq!((got.span, got.prev, got.rmgr, got.info), (span, prev.replace(span.start), sent.rmgr, sent.info));
            prop_assert_eq!((got.xid, got.origin, got.toplevel_xid, got.main_data), (sent.xid, sent.origin, sent.toplevel_xid, sent.main_data));
            prop_assert_eq!(got.blocks().collect::<Vec<_>>(), sent.blocks);
        }
        prop_assert!(records.read().unwrap().is_none());
    }

    /// `None` is a segment switch. The first record leaves 0 to 40 bytes of the first segment.
    #[test]
    fn a_reader_can_start_at_any_position(
        slack in 0..6_usize,
        lens in vec(prop::option::weighted(0.8, prop_oneof![0..200_usize, 8000..30_000_usize]), 1..12),
        starts in vec((any::<Index>(), -48..9000_i64), 30),
    ) {
        let dir = scratch();
        let wal = small().open(&dir).unwrap();
        let mut spans = vec![wal.append(&vec![1; SEGMENT as usize - 40 - 127 * 24 - 60 - 8 * slack]).unwrap()];
        spans.extend(lens.iter().map(|len| len.map_or_else(|| wal.switch_segment(), |len| wal.append(&payload(len, len))).unwrap()));
        wal.close().unwrap();
        let (folder, end) = (Folder::open(&dir).unwrap(), wal.marks().flushed.0);
        for (index, offset) in starts {
            let from = Lsn(index.get(&spans).start.0.saturating_add_signed(offset).clamp(SEGMENT, end));
            let expected = spans.iter().copied().find(|span| span.start.0 >= from.0);
            prop_assert_eq!(folder.records(from..).unwrap().read().unwrap().map(|record| record.span), expected);
            for files_only in [false, true] {
                let mut reader = wal.reader(ReadOptions::new(from).files_only(files_only)).unwrap();
                prop_assert_eq!(reader.read().unwrap().map(|record| record.span), expected);
            }
        }
    }
}
