//! What the library allocates, counted by this program's allocator.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use common::logs::{SEGMENT, fill, overwrite, scratch, small};
use walbuf::{Block, Folder, Fork, Lsn, NewRecord, Options, Relation, Rmgr};

thread_local! {
    /// This thread's allocations, and the bytes that it holds now and has held at most.
    static USE: Cell<(u64, isize, isize)> = const { Cell::new((0, 0, 0)) };
}

struct Counting;

fn count(allocations: u64, bytes: isize) {
    let (count, held, peak) = USE.get();
    USE.set((count + allocations, held + bytes, peak.max(held + bytes)));
}

#[allow(unsafe_code)]
// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(0, -(layout.size() as isize));
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations that `work` makes, and the most bytes that it holds.
fn measure(work: impl FnOnce()) -> (u64, isize) {
    USE.set((0, 0, 0));
    work();
    (USE.get().0, USE.get().2)
}

#[test]
fn appending_and_committing_within_a_segment_allocate_nothing() {
    let dir = scratch();
    let wal = Options::new().buffers(8).flush_interval(None).open(&dir).unwrap();
    let blocks = [Block::new(0, Relation { tablespace: 1, database: 2, number: 3 }, Fork::Main, 4)];
    let mut record = NewRecord::new(Rmgr(128), 0);
    (record.blocks, record.main_data) = (&blocks, &[7; 20_000]);
    // This opens the segment's file.
    wal.flush(wal.append(b"first").unwrap().end).unwrap();
    let (allocations, _) = measure(|| {
        for _ in 0..200 {
            wal.append(&[1; 350]).unwrap();
            wal.flush(wal.append_record(&record).unwrap().end).unwrap();
        }
    });
    assert_eq!(allocations, 0);
}

#[test]
fn memory_does_not_grow_with_the_log() {
    let peak = |segments: u64| {
        let dir = scratch();
        fill(&small().open(&dir).unwrap(), segments * SEGMENT);
        let (_, peak) = measure(|| {
            let wal = small().open(&dir).unwrap();
            let mut reader = wal.reader(Lsn(0)).unwrap();
            while reader.try_read().unwrap().is_some() {}
        });
        peak
    };
    let (short, long) = (peak(3), peak(30));
    assert!(long < short + (16 << 10) && long < 1 << 20, "{short} and {long} bytes");
}

#[test]
fn a_false_length_allocates_nothing() {
    let dir = scratch();
    let spans = fill(&small().open(&dir).unwrap(), SEGMENT + 50_000);
    overwrite(&dir, spans[3].start, &1_000_000_000_u32.to_le_bytes());
    let (_, peak) = measure(|| {
        let mut records = Folder::open(&dir).unwrap().records(..).unwrap();
        for span in &spans[..3] {
            assert_eq!(records.read().unwrap().unwrap().span, *span);
        }
        assert!(matches!(records.read(), Err(walbuf::Error::Damaged { .. })));
    });
    assert!(peak < 1 << 20, "{peak} bytes");
}

#[test]
fn a_point_read_leaves_no_long_record_behind() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let span = wal.append(&vec![7; 900_000]).unwrap();
    measure(|| drop(wal.read_at(span.start).unwrap()));
    let (_, held, _) = USE.get();
    assert!(held < 100_000, "{held} bytes");
}

#[test]
fn opening_and_repairing_hold_no_long_record() {
    let dir = scratch();
    let span = small().open(&dir).unwrap().append(&vec![7; 5 << 20]).unwrap();
    let (_, peak) = measure(|| {
        assert_eq!(small().open(&dir).unwrap().recovery().end, span.end);
        assert_eq!(walbuf::Wal::repair(&dir).unwrap().end, span.end);
    });
    assert!(peak < 1 << 20, "{peak} bytes");
    for at in [SEGMENT + 100_000, span.end.0 - 100] {
        overwrite(&dir, Lsn(at), b"?");
        assert!(matches!(small().open(&dir), Err(walbuf::Error::Damaged { .. })));
        overwrite(&dir, Lsn(at), &[7]);
    }
}

#[test]
fn a_reader_gives_back_a_long_record_at_its_next_read() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    wal.flush(wal.append(&vec![7; 5 << 20]).unwrap().end).unwrap();
    let mut reader = wal.reader(Lsn(0)).unwrap();
    let mut follower = Folder::open(&dir).unwrap().follow(..).unwrap();
    measure(|| {
        while reader.try_read().unwrap().is_some() {}
        while follower.try_read().unwrap().is_some() {}
    });
    let (_, held, _) = USE.get();
    assert!(held < 100_000, "{held} bytes");
}
