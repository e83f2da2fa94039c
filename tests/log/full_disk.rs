//! Real files on a disk that has only so many blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use crate::common::hooked::{Call, Hooked, commit};
use crate::common::logs::{SEGMENT, control_file, messages, overwrite, scratch, segment};
use walbuf::checking::{Attempt, Log, ReaderKind, Tail, Wait, repair};
use walbuf::{Error, Lsn, Mark, ReadOptions, Span};

const BLOCK: u64 = 4096;

/// The blocks that each inode has been given, and how many the disk has.
#[derive(Default)]
struct Blocks {
    given: BTreeMap<u64, BTreeSet<u64>>,
    limit: u64,
}

impl Blocks {
    fn used(&self, dir: &Path) -> u64 {
        let inodes = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().metadata().unwrap().ino());
        inodes.map(|inode| self.given[&inode].len() as u64).sum()
    }

    fn account(&mut self, dir: &Path, call: Call) -> io::Result<()> {
        match call {
            Call::Created(inode) => _ = self.given.insert(inode, BTreeSet::new()),
            Call::SetLen(inode, len) => {
                _ = self.given.get_mut(&inode).unwrap().split_off(&len.div_ceil(BLOCK))
            }
            Call::Write(inode, range) | Call::Allocate(inode, range) => {
                let blocks = range.start / BLOCK..range.end.div_ceil(BLOCK);
                let new = blocks.clone().filter(|block| !self.given[&inode].contains(block)).count() as u64;
                if new > 0 && self.used(dir) + new > self.limit {
                    return Err(io::ErrorKind::StorageFull.into());
                }
                self.given.get_mut(&inode).unwrap().extend(blocks);
            }
            _ => {}
        }
        Ok(())
    }
}

/// A disk of `bytes` for the folder `dir`.
fn small_disk(dir: &Path, bytes: u64) -> (Hooked, Arc<Mutex<Blocks>>) {
    let blocks = Arc::new(Mutex::new(Blocks { limit: bytes / BLOCK, ..Blocks::default() }));
    let (own, folder) = (Arc::clone(&blocks), dir.to_owned());
    (Hooked::new(dir, move |call| own.lock().unwrap().account(&folder, call)), blocks)
}

/// Something else takes all the room that is left.
fn use_up(blocks: &Mutex<Blocks>, dir: &Path) {
    let mut blocks = blocks.lock().unwrap();
    blocks.limit = blocks.used(dir);
}

/// Commits messages of `len` bytes until the disk is full, and returns those that were acknowledged.
fn fill_disk(log: &Log<Hooked>, len: usize) -> Vec<Span> {
    let spans: Vec<Span> = std::iter::from_fn(|| commit(log, len).ok()).collect();
    assert!(matches!(log.ring.check_open(), Err(Error::Poisoned { .. })));
    spans
}

fn read_all(log: &Arc<Log<Hooked>>) -> Vec<Span> {
    let mut tail = Tail::new(Arc::clone(log), &ReadOptions::new(Lsn(0)), ReaderKind::Local).unwrap();
    std::iter::from_fn(|| tail.advance(Wait::No).unwrap().then(|| tail.record().span)).collect()
}

#[test]
fn a_log_on_a_full_disk_opens_reads_frees_segments_and_goes_on() {
    // The disk fills in the middle of a segment, or just as a new one is begun.
    for (bytes, len) in
        [(3 * SEGMENT + 300_000, 100_000), (3 * SEGMENT + BLOCK, 100_000), (3 * SEGMENT + BLOCK, 3000)]
    {
        for has_control_file in [true, false] {
            let dir = scratch();
            let (disk, blocks) = small_disk(dir.path(), bytes);
            let log = disk.open_log().unwrap();
            log.record_flushed().unwrap();
            let acknowledged = fill_disk(&log, len);
            log.release().unwrap_err();
            if !has_control_file {
                fs::remove_file(control_file(&dir)).unwrap();
            }
            use_up(&blocks, dir.path());

            let log = disk.open_log().unwrap();
            assert_eq!(read_all(&log), acknowledged);
            log.ring.close().and(log.release()).unwrap();

            let log = disk.open_log().unwrap();
            assert_eq!(log.remove_before(Lsn(3 * SEGMENT)).unwrap(), Lsn(3 * SEGMENT));
            let next = commit(&log, 500_000).unwrap();
            let last_two: Vec<Span> = messages(&dir).iter().rev().take(2).map(|message| message.0).collect();
            assert_eq!(last_two, [next, *acknowledged.last().unwrap()]);
        }
    }
}

#[test]
fn only_a_log_that_was_opened_on_a_full_disk_stops_recycling_and_only_for_two_segments() {
    // Whether the disk is full, the segment that the log has reached, and whether segment 1 is recycled.
    for (is_full, newest, recycles) in [(false, 2, true), (true, 2, false), (true, 3, false), (true, 4, true)]
    {
        let dir = scratch();
        let (disk, blocks) = small_disk(dir.path(), u64::MAX);
        commit(&disk.open_log().unwrap(), SEGMENT as usize).unwrap();
        if is_full {
            use_up(&blocks, dir.path());
        }
        let log = disk.open_log().unwrap();
        blocks.lock().unwrap().limit = u64::MAX;
        for _ in 2..newest {
            commit(&log, SEGMENT as usize).unwrap();
        }
        commit(&log, 10).unwrap();
        log.remove_before(Lsn(2 * SEGMENT)).unwrap();
        assert!(!segment(&dir, 1).exists());
        assert_eq!(segment(&dir, newest + 1).exists(), recycles, "in segment {newest}");
    }
}

#[test]
fn the_record_that_recovery_still_owes_makes_no_append_wait_for_the_disk() {
    let dir = scratch();
    let (disk, blocks) = small_disk(dir.path(), 3 * SEGMENT + 300_000);
    let log = disk.open_log().unwrap();
    log.record_flushed().unwrap();
    fill_disk(&log, 100_000);
    log.release().unwrap_err();
    use_up(&blocks, dir.path());
    let log = disk.open_log().unwrap();
    assert!(log.recovery.abandoned.is_some());
    let owed_at = log.ring.reserved();

    // Every call to the disk waits for this lock.
    let mut stalled = blocks.lock().unwrap();
    let (done, attempt) = std::sync::mpsc::channel();
    let appender = Arc::clone(&log);
    std::thread::spawn(move || done.send(appender.try_append(b"hello".into())));
    let attempt = attempt.recv_timeout(std::time::Duration::from_secs(60)).expect("it does not block");
    let Ok(Attempt::Made(span)) = attempt else { panic!("the ring is empty") };
    stalled.limit = u64::MAX;
    drop(stalled);

    log.ring.flush(span.end).unwrap();
    let after_recovery: Vec<Span> = read_all(&log).into_iter().filter(|span| span.end > owed_at).collect();
    assert!(matches!(after_recovery[..], [_overwrite, ours] if ours == span), "{after_recovery:?}");
}

#[test]
fn a_segment_made_ahead_gives_way_to_the_one_in_use() {
    let dir = scratch();
    let (disk, _) = small_disk(dir.path(), 2 * SEGMENT + SEGMENT / 2);
    let log = disk.open_log().unwrap();
    commit(&log, SEGMENT as usize + 10_000).unwrap();
    log.prewrite(3).unwrap();
    assert!(segment(&dir, 3).exists());
    let end = fill_disk(&log, 10_000).last().unwrap().end;
    assert!(end.0 > 3 * SEGMENT + SEGMENT / 2 - 30_000, "the log stopped at {end}");
}

#[test]
fn a_writer_that_is_behind_finds_its_next_segment_made_with_blocks_for_what_is_reserved() {
    let dir = scratch();
    let (disk, blocks) = small_disk(dir.path(), 4 * SEGMENT);
    let log = disk.open_log_with(256).unwrap();
    let used = || blocks.lock().unwrap().used(dir.path());
    let before = used();
    log.append_message("test", &vec![1; SEGMENT as usize * 3 / 4]).unwrap();
    assert_eq!((log.help_writer(0).unwrap(), used()), (0, before));

    let end = log.append_message("test", &vec![1; SEGMENT as usize / 2]).unwrap().end;
    assert_eq!(log.help_writer(0).unwrap(), end.0);
    assert_eq!(used() - before, (end.0 - 2 * SEGMENT).div_ceil(BLOCK));
    let made = segment(&dir, 2).metadata().unwrap();
    assert_eq!(made.len(), SEGMENT);

    log.ring.flush(end).unwrap();
    assert_eq!(segment(&dir, 2).metadata().unwrap().ino(), made.ino());
    drop(log);
    assert_eq!(messages(&dir).len(), 2);
}

#[test]
fn blocks_that_were_found_ahead_give_way_to_the_present_segment() {
    let dir = scratch();
    let (disk, blocks) = small_disk(dir.path(), 2 * SEGMENT + SEGMENT / 8);
    let log = disk.open_log_with(256).unwrap();
    // The first segment has all its blocks from the start, and the second is sparse.
    commit(&log, SEGMENT as usize + 10_000).unwrap();
    let end = log.append_message("test", &vec![1; SEGMENT as usize * 7 / 4]).unwrap().end;
    log.help_writer(0).unwrap();
    assert!(blocks.lock().unwrap().used(dir.path()) * BLOCK > SEGMENT * 7 / 4);
    assert!(log.ring.flush(end).is_err());
    assert_eq!(log.ring.mark(Mark::Flushed), 3 * SEGMENT);
}

#[test]
fn a_prewriter_that_finds_no_room_stops_nothing() {
    let dir = scratch();
    let (disk, _) = small_disk(dir.path(), SEGMENT + SEGMENT / 2);
    let log = disk.open_log().unwrap();
    assert!(matches!(log.prewrite(2), Err(Error::Io { .. })));
    commit(&log, SEGMENT as usize + 10_000).unwrap();
}

#[test]
fn with_no_room_for_a_copy_whole_records_stay_until_there_is_room_or_a_repair_gives_them_up() {
    for is_repaired in [false, true] {
        let dir = scratch();
        let (disk, blocks) = small_disk(dir.path(), 2 * SEGMENT);
        let log = disk.open_log().unwrap();
        let spans = [(); 3].map(|()| commit(&log, 100).unwrap());
        overwrite(&dir, Lsn(spans[1].start.0 + 80), b"torn");
        use_up(&blocks, dir.path());
        let before = fs::read(segment(&dir, 1)).unwrap();
        let log = disk.open_log().unwrap();
        assert!(log.recovery.cut_deferred && read_all(&log) == spans[..1]);
        assert!(commit(&log, 100).unwrap_err().to_string().contains("no room for a copy"));
        assert!(fs::read(segment(&dir, 1)).unwrap() == before);

        if is_repaired {
            assert!(repair(disk.clone(), 8192).unwrap().cut_bytes > 0);
        }
        let log = disk.open_log().unwrap();
        if !is_repaired {
            blocks.lock().unwrap().limit = u64::MAX;
        }
        assert_eq!(commit(&log, 100).unwrap(), spans[1]);
        assert_eq!(messages(&dir).len(), 2);
        let copy = fs::read(dir.path().join("walbuf-torn-1-000000010000000000000001")).ok();
        assert_eq!(copy.as_deref(), (!is_repaired).then_some(&before[..8192]));
    }
}

#[test]
fn a_repair_gives_back_the_room_of_an_unfinished_record_only_on_a_full_disk() {
    for is_full in [false, true] {
        let dir = scratch();
        let (disk, blocks) = small_disk(dir.path(), 3 * SEGMENT + BLOCK);
        let log = disk.open_log().unwrap();
        log.record_flushed().unwrap();
        let first = commit(&log, 10).unwrap();
        commit(&log, 5 * SEGMENT as usize).unwrap_err();
        if !is_full {
            blocks.lock().unwrap().limit = u64::MAX;
        }
        let repaired = repair(disk.clone(), 8192).unwrap();
        assert_eq!((repaired.end, repaired.cut_bytes > 2 * SEGMENT), (first.end, is_full));
        let log = disk.open_log().unwrap();
        assert_eq!(log.recovery.abandoned.is_none(), is_full);
        commit(&log, 2 * SEGMENT as usize).unwrap();
    }
}

#[test]
fn a_log_opens_on_a_disk_that_filled_in_the_middle_of_a_page() {
    let dir = scratch();
    let (disk, blocks) = small_disk(dir.path(), u64::MAX);
    let log = disk.open_log().unwrap();
    let first = commit(&log, 10).unwrap();
    commit(&log, 30_000).unwrap();
    let file = fs::File::options().write(true).open(segment(&dir, 1)).unwrap();
    file.set_len(3 * BLOCK).and_then(|()| file.set_len(SEGMENT)).unwrap();
    let inode = file.metadata().unwrap().ino();
    blocks.lock().unwrap().account(dir.path(), Call::SetLen(inode, 3 * BLOCK)).unwrap();
    use_up(&blocks, dir.path());
    assert_eq!(read_all(&disk.open_log().unwrap()), [first]);
}
