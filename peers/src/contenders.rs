//! Each log behind one trait, with the best settings that we found for it.

use std::hint::black_box;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use walbuf::{Lsn, ReadOptions};

/// okaywal syncs every entry, so its appends go this many to an entry.
const OKAYWAL_BATCH: u64 = 10_000;

/// What a log is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Appends,
    Commits,
}

pub type AsyncCommit<'a> = Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>;

pub trait Log: Send + Sync {
    /// Appends `count` records, which need not be durable yet.
    fn append(&self, record: &[u8], count: u64) -> Result<()>;
    /// Appends `records` in one call, or gives `None` if the log has no call for that besides `append`.
    fn append_batch(&self, _records: &[&[u8]]) -> Option<Result<()>> {
        None
    }
    /// Appends one record, and makes it and all before it durable.
    fn commit(&self, record: &[u8]) -> Result<()>;
    /// As `commit`, for a task. `None` means that the log has no async calls.
    fn commit_async<'a>(&'a self, _record: &'a [u8]) -> Option<AsyncCommit<'a>> {
        None
    }
    /// The bytes of log so far, headers included. Only walbuf is asked to say.
    fn log_bytes(&self) -> Option<u64> {
        None
    }
    /// Reads every record from files with its checksum verified, and returns the payload bytes.
    /// `None` means that the log has no such scan while it is open.
    fn scan(&self) -> Result<Option<u64>>;
    /// The payload bytes that opening has delivered already.
    fn recovered(&self) -> Result<Option<u64>> {
        Ok(None)
    }
}

pub struct Contender {
    pub name: &'static str,
    pub open: fn(&Path, Purpose) -> Result<Box<dyn Log>>,
}

pub const ALL: &[Contender] = &[
    Contender { name: "walbuf", open: |dir, _| Ok(Box::new(walbuf::Wal::open(dir)?)) },
    Contender {
        name: "walbuf direct",
        open: |dir, _| Ok(Box::new(walbuf::Options::new().direct_io(true).open(dir)?)),
    },
    Contender { name: "okaywal", open: open_okaywal },
    Contender { name: "fsys", open: |dir, purpose| open_fsys(dir, purpose, false) },
    Contender { name: "fsys direct", open: |dir, purpose| open_fsys(dir, purpose, true) },
    Contender { name: "wal-db", open: |dir, _| Ok(Box::new(wal_db::Wal::open(dir.join("log"))?)) },
    Contender { name: "raft-engine", open: open_raft_engine },
];

/// The payload bytes that `reader` has left.
pub fn drain(mut reader: walbuf::LogicalReader) -> Result<u64> {
    let mut bytes = 0;
    while let Some(message) = reader.try_read()? {
        bytes += black_box(message.payload).len() as u64;
    }
    Ok(bytes)
}

impl Log for walbuf::Wal {
    fn append(&self, record: &[u8], count: u64) -> Result<()> {
        Ok((0..count).try_for_each(|_| self.append(record).map(drop))?)
    }

    fn commit(&self, record: &[u8]) -> Result<()> {
        Ok(self.flush(self.append(record)?.end)?)
    }

    fn append_batch(&self, records: &[&[u8]]) -> Option<Result<()>> {
        Some(self.append_batch(records.iter().copied()).map(drop).map_err(Into::into))
    }

    fn commit_async<'a>(&'a self, record: &'a [u8]) -> Option<AsyncCommit<'a>> {
        Some(Box::pin(async move { Ok(self.flush_async(self.append_async(record).await?.end).await?) }))
    }

    fn log_bytes(&self) -> Option<u64> {
        Some(self.marks().reserved.0 - self.info().oldest.0)
    }

    fn scan(&self) -> Result<Option<u64>> {
        drain(self.logical_reader(None, ReadOptions::new(Lsn(0)).files_only(true))?).map(Some)
    }
}

struct Okaywal(Option<okaywal::WriteAheadLog>, Arc<AtomicU64>);

/// Counts the payload bytes that recovery delivers.
#[derive(Debug)]
struct Recovering(Arc<AtomicU64>, Vec<u8>);

impl okaywal::LogManager for Recovering {
    fn recover(&mut self, entry: &mut okaywal::Entry<'_>) -> io::Result<()> {
        while let okaywal::ReadChunkResult::Chunk(mut chunk) = entry.read_chunk()? {
            self.1.resize(chunk.bytes_remaining() as usize, 0);
            chunk.read_exact(&mut self.1)?;
            if chunk.check_crc()? {
                self.0.fetch_add(black_box(&self.1).len() as u64, Relaxed);
            }
        }
        Ok(())
    }

    fn checkpoint_to(
        &mut self,
        _: okaywal::EntryId,
        _: &mut okaywal::SegmentReader,
        _: &okaywal::WriteAheadLog,
    ) -> io::Result<()> {
        Ok(())
    }
}

fn open_okaywal(dir: &Path, purpose: Purpose) -> Result<Box<dyn Log>> {
    // A checkpoint would throw records away, which no other log here does.
    let config =
        okaywal::Configuration::default_for(dir).checkpoint_after_bytes(u64::MAX).buffer_bytes(1 << 20);
    let config = config.preallocate_bytes(if purpose == Purpose::Commits { 64 << 20 } else { 1 << 20 });
    let recovered = Arc::new(AtomicU64::new(0));
    Ok(Box::new(Okaywal(Some(config.open(Recovering(Arc::clone(&recovered), Vec::new()))?), recovered)))
}

impl Log for Okaywal {
    fn append(&self, record: &[u8], count: u64) -> Result<()> {
        for first in (0..count).step_by(OKAYWAL_BATCH as usize) {
            let mut entry = self.0.as_ref().expect("open").begin_entry()?;
            (first..count.min(first + OKAYWAL_BATCH))
                .try_for_each(|_| entry.write_chunk(record).map(drop))?;
            entry.commit()?;
        }
        Ok(())
    }

    fn commit(&self, record: &[u8]) -> Result<()> {
        self.append(record, 1)
    }

    fn scan(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn recovered(&self) -> Result<Option<u64>> {
        Ok(Some(self.1.load(Relaxed)))
    }
}

impl Drop for Okaywal {
    fn drop(&mut self) {
        self.0.take().map(okaywal::WriteAheadLog::shutdown);
    }
}

struct Fsys(Arc<fsys::JournalHandle>, PathBuf);

fn open_fsys(dir: &Path, purpose: Purpose, direct: bool) -> Result<Box<dyn Log>> {
    let buffer_kib = if purpose == Purpose::Commits { 64 } else { 1024 };
    let options = fsys::JournalOptions::new()
        .direct(direct)
        .log_buffer_kib(buffer_kib)
        .group_commit_window(None::<Duration>);
    let path = dir.join("log");
    let journal = fsys::builder().build()?.journal_with(&path, options)?;
    ensure!(journal.is_direct_active() == direct, "fsys fell back to buffered I/O");
    if purpose == Purpose::Commits {
        journal.preallocate(0, 64 << 20)?;
    }
    Ok(Box::new(Fsys(Arc::new(journal), path)))
}

impl Log for Fsys {
    fn append(&self, record: &[u8], count: u64) -> Result<()> {
        Ok((0..count).try_for_each(|_| self.0.append(record).map(drop))?)
    }

    fn commit(&self, record: &[u8]) -> Result<()> {
        Ok(self.0.sync_through(self.0.append(record)?)?)
    }

    fn append_batch(&self, records: &[&[u8]]) -> Option<Result<()>> {
        Some(self.0.append_batch(records).map(drop).map_err(Into::into))
    }

    fn commit_async<'a>(&'a self, record: &'a [u8]) -> Option<AsyncCommit<'a>> {
        Some(Box::pin(async move {
            let end = Arc::clone(&self.0).append_async(record.to_vec()).await?;
            Ok(Arc::clone(&self.0).sync_through_async(end).await?)
        }))
    }

    fn scan(&self) -> Result<Option<u64>> {
        let mut reader = fsys::JournalReader::open(&self.1)?;
        reader.advise_sequential()?;
        reader.iter().map(|record| Ok(Some(black_box(record?).payload.len() as u64))).sum()
    }
}

impl Log for wal_db::Wal {
    fn append(&self, record: &[u8], count: u64) -> Result<()> {
        Ok((0..count).try_for_each(|_| self.append(record).map(drop))?)
    }

    fn commit(&self, record: &[u8]) -> Result<()> {
        Ok(self.append_and_sync(record).map(drop)?)
    }

    fn scan(&self) -> Result<Option<u64>> {
        self.iter()?.map(|record| Ok(Some(black_box(record?).len() as u64))).sum()
    }
}

/// A record is a key's value. Its `sync()` does nothing, so a commit is a write with `sync` set.
struct RaftEngine(raft_engine::Engine, AtomicU64);

fn open_raft_engine(dir: &Path, purpose: Purpose) -> Result<Box<dyn Log>> {
    let config = raft_engine::Config {
        dir: dir.display().to_string(),
        batch_compression_threshold: raft_engine::ReadableSize(0),
        prefill_for_recycle: purpose == Purpose::Commits,
        prefill_limit: Some(raft_engine::ReadableSize::mb(64)),
        target_file_size: raft_engine::ReadableSize::mb(64),
        recovery_read_block_size: raft_engine::ReadableSize::kb(256),
        ..raft_engine::Config::default()
    };
    Ok(Box::new(RaftEngine(raft_engine::Engine::open(config)?, AtomicU64::new(0))))
}

impl RaftEngine {
    fn write(&self, batch: &mut raft_engine::LogBatch, records: &[&[u8]], sync: bool) -> Result<()> {
        for &record in records {
            batch.put(1, self.1.fetch_add(1, Relaxed).to_be_bytes().into(), record.into())?;
        }
        Ok(self.0.write(batch, sync).map(drop)?)
    }
}

impl Log for RaftEngine {
    fn append(&self, record: &[u8], count: u64) -> Result<()> {
        let mut batch = raft_engine::LogBatch::default();
        (0..count).try_for_each(|_| self.write(&mut batch, &[record], false))
    }

    fn commit(&self, record: &[u8]) -> Result<()> {
        self.write(&mut raft_engine::LogBatch::default(), &[record], true)
    }

    fn append_batch(&self, records: &[&[u8]]) -> Option<Result<()>> {
        Some(self.write(&mut raft_engine::LogBatch::default(), records, false))
    }

    fn scan(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn recovered(&self) -> Result<Option<u64>> {
        let mut bytes = 0;
        self.0.scan_raw_messages(1, None, None, false, |_, value| {
            bytes += black_box(value).len() as u64;
            true
        })?;
        Ok(Some(bytes))
    }
}
