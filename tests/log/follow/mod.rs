//! Following a folder: through the library, and with `dump --follow` in a process of its own.

mod command;

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::common::logs::{SEGMENT, control_file, fill, overwrite, payload, scratch, segment, small};
use walbuf::{Error, Folder, Follower, Lsn, PAGE_SIZE, Span, Wal};

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn follow(dir: impl AsRef<Path>) -> Follower {
    Folder::open(dir).unwrap().follow(..).unwrap()
}

fn take(follower: &mut Follower, count: usize) -> Vec<Span> {
    (0..count).map(|_| follower.read_timeout(PATIENCE).unwrap().expect("a record comes").span).collect()
}

fn commit(wal: &Wal, len: usize) -> Span {
    let span = wal.append(&payload(len, len)).unwrap();
    wal.flush(span.end).unwrap();
    span
}

#[test]
fn it_stays_below_the_durable_mark_unless_told_otherwise() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let (mut durable, mut eager) = (follow(&dir), follow(&dir).beyond_durable());
    let spans = fill(&wal, SEGMENT + 200_000);
    assert_eq!(take(&mut eager, 30), spans[..30]);
    assert!(durable.try_read().unwrap().is_none(), "they are written, and not flushed");
    wal.flush(wal.marks().reserved).unwrap();
    assert_eq!(take(&mut durable, spans.len()), spans);
    assert_eq!(take(&mut eager, spans.len() - 30), spans[30..]);
}

#[test]
fn it_goes_on_through_new_segments_switches_recycling_and_reopening() {
    let dir = scratch();
    drop(small().open(&dir).unwrap());
    let mut followers = [follow(&dir), follow(&dir).beyond_durable()];
    for round in 0..6 {
        let wal = small().open(&dir).unwrap();
        let mut spans = fill(&wal, wal.marks().reserved.0 + 700_000);
        if round % 2 == 0 {
            spans.push(wal.switch_segment().unwrap());
        }
        wal.remove_before(followers[0].position()).unwrap();
        drop(wal);
        let resumed = Folder::open(&dir).unwrap().follow(followers[0].position()..).unwrap();
        for follower in followers.iter_mut().chain([&mut { resumed }]) {
            assert_eq!(take(follower, spans.len()), spans);
            assert!(follower.try_read().unwrap().is_none() && !follower.is_finished());
            assert_eq!(follower.position(), spans.last().unwrap().end.lsn());
        }
    }
}

#[test]
fn it_finishes_at_the_end_of_its_range() {
    let dir = scratch();
    let spans = small().open(&dir).unwrap().append_batch(["a", "b"]).unwrap();
    let mut follower = Folder::open(&dir).unwrap().follow(..spans[0].end).unwrap();
    assert_eq!(take(&mut follower, 1), spans[..1]);
    assert!(follower.read().unwrap().is_none() && follower.is_finished());
}

#[test]
fn it_is_told_when_removal_overtakes_it() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let first = commit(&wal, 10);
    let mut followers = [follow(&dir), follow(&dir).beyond_durable()];
    for follower in &mut followers {
        assert_eq!(take(follower, 1), [first]);
    }
    let spans = fill(&wal, 4 * SEGMENT);
    wal.remove_before(spans.last().unwrap().start).unwrap();
    drop(wal);
    for follower in &mut followers {
        // The file that it has open may still hold what it wants.
        let mut expected = spans.iter();
        let error = loop {
            match follower.try_read() {
                Ok(record) => assert_eq!(record.unwrap().span, *expected.next().unwrap()),
                Err(error) => break error,
            }
        };
        assert!(matches!(error, Error::Removed { .. }), "{error}");
    }
}

/// Records of equal lengths take the old ones' places, so no link or checksum gives the change away.
#[test]
fn it_notices_a_repair_and_a_replaced_folder_whether_or_not_it_has_caught_up() {
    for (is_repair, read_first) in [(true, 1), (true, 100), (false, 1), (false, 100)] {
        let home = scratch();
        let dir = home.path().join("log");
        let write = |byte: u8, count: usize| {
            small().open(&dir).unwrap().append_batch(vec![&[byte; 3000]; count]).unwrap()
        };
        let spans = write(1, 100);
        let mut followers = [follow(&dir), follow(&dir).beyond_durable()];
        for follower in &mut followers {
            take(follower, read_first);
        }
        if is_repair {
            overwrite(&dir, spans[10].start, b"damage");
            Wal::repair(&dir).unwrap();
        } else {
            fs::remove_dir_all(&dir).unwrap();
        }
        write(2, 200);
        for follower in &mut followers {
            let error = loop {
                match follower.try_read() {
                    Ok(record) => assert_eq!(record.unwrap().message().unwrap().payload[0], 1),
                    Err(error) => break error,
                }
            };
            assert!(matches!(error, Error::Diverged { .. }), "{error}");
            assert!(error.to_string().contains(if is_repair { "repaired" } else { "replaced" }));
            assert!(matches!(follower.try_read(), Err(Error::Diverged { .. })));
        }
    }
}

#[test]
fn it_notices_a_replaced_folder_that_has_no_control_file() {
    let home = scratch();
    let dir = home.path().join("log");
    let write = |count: usize| {
        small().open(&dir).unwrap().append_batch(vec![b"same"; count]).unwrap();
        fs::remove_file(control_file(&dir)).unwrap();
    };
    write(1);
    let mut follower = follow(&dir);
    take(&mut follower, 1);
    assert!(follower.try_read().unwrap().is_none());
    fs::remove_dir_all(&dir).unwrap();
    write(2);
    assert!(matches!(follower.try_read(), Err(Error::Diverged { .. })));
}

#[test]
fn damage_below_the_mark_is_an_error_and_a_restored_file_lets_it_go_on() {
    let dir = scratch();
    let spans = fill(&small().open(&dir).unwrap(), SEGMENT + 50_000);
    let sound = fs::read(segment(&dir, 1)).unwrap();
    overwrite(&dir, spans[3].start, &[0; 8]);
    let mut follower = follow(&dir);
    assert_eq!(take(&mut follower, 3), spans[..3]);
    for _ in 0..2 {
        assert!(matches!(follower.try_read(), Err(Error::Damaged { .. })));
    }
    fs::write(segment(&dir, 1), sound).unwrap();
    assert_eq!(take(&mut follower, spans.len() - 3), spans[3..]);
}

#[test]
fn a_torn_control_file_is_an_error_until_a_writer_replaces_it() {
    let dir = scratch();
    let span = small().open(&dir).unwrap().append(b"hello").unwrap();
    fs::write(control_file(&dir), "torn").unwrap();
    let mut follower = follow(&dir);
    assert!(
        follower.try_read().unwrap_err().to_string().contains("walbuf.control: this control file is damaged")
    );
    assert_eq!(take(&mut follow(&dir).beyond_durable(), 1), [span]);
    drop(small().open(&dir).unwrap());
    assert_eq!(take(&mut follower, 1), [span]);
}

#[test]
fn a_control_file_that_appears_holds_back_what_was_read_ahead() {
    let dir = scratch();
    let wal = small().open(&dir).unwrap();
    let early_mark = fs::read(control_file(&dir)).unwrap();
    let spans = fill(&wal, SEGMENT + 400_000);
    drop(wal);
    fs::remove_file(control_file(&dir)).unwrap();
    let mut follower = follow(&dir);
    let mut seen = take(&mut follower, 1);
    fs::write(control_file(&dir), early_mark).unwrap();
    // What it has read and vouched for is one page. The next read shows it the file.
    while let Some(record) = follower.try_read().unwrap() {
        seen.push(record.span);
    }
    assert_eq!(seen, spans[..2]);
    drop(small().open(&dir).unwrap());
    assert_eq!(take(&mut follower, spans.len() - 2), spans[2..]);
}

#[test]
fn a_new_timeline_that_leaves_out_a_record_that_was_read_is_an_error() {
    let dir = scratch();
    let spans = small().open(&dir).unwrap().append_batch(["kept", "left out"]).unwrap();
    fs::remove_file(control_file(&dir)).unwrap();
    let on_timeline_1 = Folder::open_timeline(&dir, 1).unwrap().follow(..).unwrap();
    let mut followers = [follow(&dir), on_timeline_1];
    for follower in &mut followers {
        take(follower, 2);
    }
    fs::write(dir.path().join("00000002.history"), format!("1\t{}\tpromoted\n", spans[0].end)).unwrap();
    assert!(matches!(followers[0].try_read(), Err(Error::Diverged { .. })));
    assert!(followers[1].try_read().unwrap().is_none());
}

/// The bytes arrive as at a standby: in pieces of any length, over what the file held before.
#[test]
fn it_gives_each_record_once_from_files_that_are_written_piece_by_piece() {
    let (source, dir) = (scratch(), scratch());
    let wal = small().open(&source).unwrap();
    let spans: Vec<Span> =
        (0..150).map(|number| wal.append(&payload(number, number * number)).unwrap()).collect();
    drop(wal);
    let files = [1, 2].map(|number| fs::read(segment(&source, number)).unwrap());
    let mut random = fastrand::Rng::with_seed(3);
    fs::write(segment(&dir, 1), [&files[0][..40], &payload(0, SEGMENT as usize - 40)].concat()).unwrap();
    let (mut follower, mut seen, mut at) = (follow(&dir), Vec::new(), SEGMENT);
    while seen.len() < spans.len() {
        if at == 2 * SEGMENT {
            fs::write(segment(&dir, 2), &files[0]).unwrap();
        }
        let rest = &files[(at / SEGMENT - 1) as usize][(at % SEGMENT) as usize..];
        let piece = &rest[..random.usize(1..5000).min(rest.len())];
        overwrite(&dir, Lsn(at), piece);
        at += piece.len() as u64;
        while let Some(record) = follower.try_read().unwrap() {
            seen.push(record.span);
        }
        assert!(seen.len() >= spans.iter().filter(|span| span.end.0 <= at).count());
    }
    assert_eq!(seen, spans);
}

#[cfg(target_os = "linux")]
fn bytes_read(work: impl FnOnce()) -> u64 {
    let so_far = || {
        let counters = fs::read_to_string("/proc/thread-self/io").unwrap();
        counters.lines().next().unwrap().strip_prefix("rchar: ").unwrap().parse::<u64>().unwrap()
    };
    let before = so_far();
    work();
    so_far() - before
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_segment_costs_the_same_however_many_are_kept() {
    let cost = |kept: usize, has_control_file: bool| {
        let dir = scratch();
        let wal = small().buffers(256).open(&dir).unwrap();
        (0..kept).for_each(|_| _ = wal.switch_segment().unwrap());
        let end = commit(&wal, 10).end;
        if !has_control_file {
            fs::remove_file(control_file(&dir)).unwrap();
        }
        let mut follower = Folder::open(&dir).unwrap().follow(end..).unwrap();
        wal.switch_segment().unwrap();
        commit(&wal, 10);
        bytes_read(|| _ = take(&mut follower, 2))
    };
    for has_control_file in [true, false] {
        let (short, long) = (cost(2, has_control_file), cost(20, has_control_file));
        assert!(long < short + 4 * PAGE_SIZE as u64, "{short} and {long} bytes");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_poll_reads_a_few_pages_wherever_the_log_ends() {
    const PAGE: u64 = PAGE_SIZE as u64;
    let dir = scratch();
    fill(&small().open(&dir).unwrap(), SEGMENT + 800_000);
    // A short record, one that began on an earlier page, and one that ends at a page's edge.
    for len in [Some(10), Some(9000), None] {
        let wal = small().open(&dir).unwrap();
        let to_edge = PAGE - wal.marks().reserved.0 % PAGE + (PAGE - 24) - 60;
        let end = commit(&wal, len.unwrap_or(to_edge as usize)).end;
        assert_eq!(end.0.is_multiple_of(PAGE), len.is_none());
        drop(wal);
        let folder = Folder::open(&dir).unwrap();
        for mut follower in [folder.follow(end..).unwrap(), folder.follow(end..).unwrap().beyond_durable()] {
            assert!(follower.try_read().unwrap().is_none());
            let bytes = bytes_read(|| assert!(follower.try_read().unwrap().is_none()));
            assert!(bytes < 3 * PAGE + 1000, "{len:?}: {bytes} bytes");
        }
        let bytes = bytes_read(|| assert!(folder.records(end..).unwrap().read().unwrap().is_none()));
        assert!(bytes < 33 * PAGE, "{len:?}: a new pass reads {bytes} bytes");
    }
}
