//! Reading one record by its position, in each log's own way.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use protobuf::well_known_types::BytesValue;
use walbuf::{PAGE_SIZE, Span};

use crate::figures::Figures;
use crate::{Bench, RECORD_LEN, SEGMENT, read_into_cache, segment_name, take_turns, timed};

const PAGE: u64 = PAGE_SIZE as u64;
/// So many of the newest records are all in walbuf's ring, and none is but the newest `NOT_OLD`.
const NEWEST: usize = 20_000;
const NOT_OLD: usize = 50_000;
const TURNS: u32 = 5;
const READS_PER_TURN: u32 = 4000;

const SMALL_SEGMENTS: &str = "walbuf, 1 MiB segments";
const SMALL_SEGMENTS_ALL_OPEN: &str = "the same, with 128 files";
/// Bare reads of walbuf's files, which check nothing. The second is the floor under its point read.
const PREAD_OF_RECORD: &str = "pread of the record";
const PREAD_FROM_HEADER: &str = "pread from its page's header";

/// Reads the record with this number, verifies its checksum, and returns the length of its payload.
type ReadOne = Box<dyn FnMut(usize) -> Result<usize>>;

impl Bench {
    /// One round of the part `points`. The logs take short turns, as the machine's speed drifts.
    pub fn points_round(&self, figures: &mut Figures) -> Result<()> {
        let count = (self.records as usize / 2).max(2 * NOT_OLD);
        let mut names: Vec<&str> = self.contenders.iter().map(|contender| contender.name).collect();
        // fsys reads in the same way however it writes.
        names.retain(|&name| name != "fsys direct");
        if names.contains(&"walbuf") {
            names.splice(1..1, [SMALL_SEGMENTS, SMALL_SEGMENTS_ALL_OPEN]);
            names.extend([PREAD_OF_RECORD, PREAD_FROM_HEADER]);
        }
        let mut logs = Vec::new();
        for name in names {
            let dir = self.scratch()?;
            logs.push((name, fill(name, dir.path(), &self.record, count)?, dir));
        }
        // Those that were filled first may have left the page cache since.
        for (.., dir) in &logs {
            read_into_cache(dir.path())?;
        }
        for (heading, numbers) in [
            ("A point read of an old record, ns", 0..count - NOT_OLD),
            ("A point read of a recent record, ns", count - NEWEST..count),
        ] {
            // This turn does not count. It opens files, and follows the filling.
            take_turns(&mut logs, 1, |(_, read, _)| turn(read, &numbers))?;
            let times = take_turns(&mut logs, TURNS, |(_, read, _)| turn(read, &numbers))?;
            for ((name, ..), time) in logs.iter().zip(times) {
                figures.add(heading, name, time);
            }
        }
        Ok(())
    }
}

/// Nanoseconds for a read of a random one of `numbers`.
fn turn(read: &mut ReadOne, numbers: &Range<usize>) -> Result<f64> {
    let (seconds, ()) = timed(|| {
        for _ in 0..READS_PER_TURN {
            ensure!(read(fastrand::usize(numbers.clone()))? == RECORD_LEN, "a point read lost bytes");
        }
        Ok(())
    })?;
    Ok(seconds * 1e9 / f64::from(READS_PER_TURN))
}

/// Makes the log `name` with `count` durable records, which stay in the page cache unless it is direct.
fn fill(name: &str, dir: &Path, record: &[u8], count: usize) -> Result<ReadOne> {
    let small_segments = walbuf::Options::new().segment_size(1 << 20);
    match name {
        "walbuf" => fill_walbuf(walbuf::Options::new().open(dir)?, record, count),
        SMALL_SEGMENTS => fill_walbuf(small_segments.open(dir)?, record, count),
        SMALL_SEGMENTS_ALL_OPEN => {
            fill_walbuf(small_segments.point_read_files(128).open(dir)?, record, count)
        }
        PREAD_OF_RECORD => fill_for_pread(dir, record, count, |span| span.start.0),
        PREAD_FROM_HEADER => fill_for_pread(dir, record, count, |span| span.start.0 / PAGE * PAGE),
        "walbuf direct" => fill_walbuf(walbuf::Options::new().direct_io(true).open(dir)?, record, count),
        "okaywal" => fill_okaywal(dir, record, count),
        "fsys" => fill_fsys(dir, record, count),
        "wal-db" => fill_wal_db(dir, record, count),
        "raft-engine" => fill_raft_engine(dir, record, count),
        _ => bail!("{name} has no point read here"),
    }
}

fn fill_walbuf(wal: walbuf::Wal, record: &[u8], count: usize) -> Result<ReadOne> {
    let starts: Vec<_> = (0..count).map(|_| Ok(wal.append(record)?.start)).collect::<Result<_>>()?;
    wal.flush(wal.marks().reserved)?;
    Ok(Box::new(move |number| {
        let record = wal.read_at(starts[number])?;
        Ok(black_box(record.as_record().message().context("no message")?.payload).len())
    }))
}

/// A walbuf log that is read with one `pread`, from the position that `from` gives to the record's end.
fn fill_for_pread(dir: &Path, record: &[u8], count: usize, from: fn(Span) -> u64) -> Result<ReadOne> {
    let wal = walbuf::Options::new().segment_size(SEGMENT).open(dir)?;
    let spans: Vec<Span> = (0..count).map(|_| wal.append(record)).collect::<Result<_, _>>()?;
    wal.close()?;
    let mut files = Vec::new();
    for number in 1..=wal.marks().flushed.0 / SEGMENT {
        files.push(File::open(dir.join(segment_name(number)))?);
    }
    let mut buffer = vec![0; 2 * PAGE_SIZE];
    Ok(Box::new(move |number| {
        let (start, end) = (from(spans[number]), spans[number].end.0);
        let file = &files[(start / SEGMENT - 1) as usize];
        black_box(file.read_at(&mut buffer[..(end - start) as usize], start % SEGMENT)?);
        Ok(RECORD_LEN)
    }))
}

fn fill_okaywal(dir: &Path, record: &[u8], count: usize) -> Result<ReadOne> {
    let config =
        okaywal::Configuration::default_for(dir).checkpoint_after_bytes(u64::MAX).buffer_bytes(1 << 20);
    let log = config.open(okaywal::LogVoid)?;
    let mut entry = log.begin_entry()?;
    let positions: Vec<_> =
        (0..count).map(|_| Ok(entry.write_chunk(record)?.position)).collect::<Result<_>>()?;
    entry.commit()?;
    let mut payload = Vec::new();
    Ok(Box::new(move |number| {
        let mut chunk = log.read_at(positions[number])?;
        payload.resize(chunk.bytes_remaining() as usize, 0);
        chunk.read_exact(&mut payload)?;
        ensure!(chunk.crc_is_valid()?);
        Ok(black_box(&payload).len())
    }))
}

fn fill_fsys(dir: &Path, record: &[u8], count: usize) -> Result<ReadOne> {
    let path = dir.join("log");
    let journal = fsys::builder().build()?.journal(&path)?;
    // An append returns its end, which is the next record's start.
    let mut starts = vec![journal.next_lsn()];
    for _ in 0..count {
        starts.push(journal.append(record)?);
    }
    journal.sync_through(starts[count])?;
    let mut reader = fsys::JournalReader::open(&path)?;
    Ok(Box::new(move |number| Ok(black_box(reader.read_at_lsn(starts[number])?).payload.len())))
}

fn fill_wal_db(dir: &Path, record: &[u8], count: usize) -> Result<ReadOne> {
    let log = wal_db::Wal::open(dir.join("log"))?;
    let starts: Vec<_> = (0..count).map(|_| log.append(record)).collect::<Result<_, _>>()?;
    log.sync()?;
    Ok(Box::new(move |number| {
        Ok(black_box(log.iter_from(starts[number])?.next().context("no record")??).len())
    }))
}

/// A Raft entry whose first eight bytes are its index.
struct Entry;

impl raft_engine::MessageExt for Entry {
    type Entry = BytesValue;

    fn index(entry: &BytesValue) -> u64 {
        u64::from_le_bytes(*entry.value.first_chunk().expect("an entry has its index"))
    }
}

/// Its records are entries here. It keeps every key's value in memory, so `get` reads no log.
fn fill_raft_engine(dir: &Path, record: &[u8], count: usize) -> Result<ReadOne> {
    let engine = raft_engine::Engine::open(raft_engine::Config {
        dir: dir.display().to_string(),
        batch_compression_threshold: raft_engine::ReadableSize(0),
        ..raft_engine::Config::default()
    })?;
    let mut batch = raft_engine::LogBatch::default();
    let mut entries = [BytesValue { value: record.into(), ..BytesValue::default() }];
    for index in 1..=count {
        entries[0].value[..8].copy_from_slice(&(index as u64).to_le_bytes());
        batch.add_entries::<Entry>(1, &entries)?;
        engine.write(&mut batch, index == count)?;
    }
    Ok(Box::new(move |number| {
        Ok(black_box(engine.get_entry::<Entry>(1, number as u64 + 1)?.context("no entry")?).value.len())
    }))
}
