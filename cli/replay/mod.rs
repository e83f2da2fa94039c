//! `walbuf replay`.

mod unverified;

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use serde_json::json;
use walbuf::{Error, Lsn, Mark, Options, PAGE_SIZE, ReadOptions, ReadStats, Records, Wal};

use self::unverified::Unverified;
use crate::Status;
use crate::args::{Reading, Writing, default_start};
use crate::output::{self, Output, warn};

/// A writer flushes after this many of its records, as a transaction would.
const RECORDS_PER_COMMIT: u64 = 32;

/// Append another log's records to a new one, while readers follow and verify it
///
/// Each reader compares every record with what was appended, byte for byte. Readers take turns at three
/// roles: following the flushed mark, following the inserted mark, and starting late, so that ring and
/// files are both used. With several writers, records end up in another order than the source's.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  walbuf replay samples/pg18 copy --writers 4 --readers 3 --buffers 8")]
pub struct Args {
    #[command(flatten)]
    source: Reading,
    /// The new log's folder, which must be empty or not exist
    #[arg(value_name = "DST")]
    destination: PathBuf,
    /// Threads that append
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    writers: u16,
    /// Threads that follow and verify
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(0..=1024))]
    readers: u16,
    #[command(flatten)]
    writing: Writing,
}

struct Replay<'a> {
    wal: &'a Wal,
    source: Mutex<Records>,
    unverified: Unverified,
    bar: ProgressBar,
    oldest: Lsn,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let folder = args.source.open()?;
    let info = folder.info();
    let occupied = args.destination.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    ensure!(
        !occupied,
        "{} is not empty; replay writes only to a new or empty folder",
        args.destination.display()
    );
    let wal = args
        .writing
        .open(Options::new().version(info.version).segment_size(info.segment_size), &args.destination)?;
    let replay = Replay {
        wal: &wal,
        source: Mutex::new(folder.records(default_start(&folder, None)..)?),
        unverified: Unverified::new(args.writers.into(), args.readers.into()),
        bar: output::byte_progress(info.limit.0 - info.oldest.0),
        oldest: info.oldest,
    };

    let (records, wrong) = thread::scope(|threads| {
        let replay = &replay;
        let ring_size = args.writing.buffers * PAGE_SIZE;
        let readers: Vec<_> = (0..args.readers)
            .map(|index| replay.spawn(threads, move || replay.verify(index, ring_size)))
            .collect();
        let writers: Vec<_> = (0..args.writers).map(|_| replay.spawn(threads, || replay.write())).collect();
        let records = sum(writers);
        let closed = wal.close();
        let wrong = sum(readers);
        // A writer's error comes first, as the others follow from it.
        let records = records?;
        closed?;
        anyhow::Ok((records, wrong?))
    })?;
    replay.bar.finish_and_clear();
    crate::dump::warn_of_unusual_end(&folder, &replay.source.lock().unwrap_or_else(PoisonError::into_inner))?;

    let mismatches = wrong + replay.unverified.missed();
    let ReadStats { buffer_hits: hits, file_reads, .. } = wal.stats().reads;
    out.row(
        || json!({ "records": records, "mismatches": mismatches, "buffer_hits": hits, "file_reads": file_reads }),
        || format!("{records} records, {mismatches} mismatches, {hits} buffer hits, {file_reads} file reads"),
    )?;
    Ok(if mismatches == 0 { Status::Fine } else { Status::Violated })
}

type Worker<'scope> = std::io::Result<ScopedJoinHandle<'scope, walbuf::Result<u64>>>;

/// Waits for all threads, and gives their total or the first error.
fn sum(workers: Vec<Worker<'_>>) -> Result<u64> {
    let join = |worker: Worker<'_>| {
        let ended = worker.context("cannot start a thread; ask for fewer writers or readers")?.join();
        Ok(ended.ok().context("a thread panicked")??)
    };
    let results: Vec<Result<u64>> = workers.into_iter().map(join).collect();
    results.into_iter().sum()
}

impl Replay<'_> {
    /// Starts a thread. If it cannot start, fails or panics, the others stop waiting for it.
    fn spawn<'scope>(
        &'scope self,
        threads: &'scope Scope<'scope, '_>,
        work: impl FnOnce() -> walbuf::Result<u64> + Send + 'scope,
    ) -> Worker<'scope> {
        let watched = move || {
            let ended = panic::catch_unwind(AssertUnwindSafe(work));
            if !matches!(ended, Ok(Ok(_))) {
                self.unverified.fail();
            }
            ended.unwrap_or_else(|payload| panic::resume_unwind(payload))
        };
        thread::Builder::new().spawn_scoped(threads, watched).inspect_err(|_| self.unverified.fail())
    }

    /// Appends records until the source has none left, and returns how many.
    fn write(&self) -> walbuf::Result<u64> {
        let mut records = 0;
        while !self.unverified.has_failed() {
            let mut source = self.source.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(record) = source.read()? else { break };
            let record = record.try_to_buf()?;
            drop(source);
            self.bar.set_position(record.as_record().span.end.0 - self.oldest.0);
            let span = self.wal.append_copy(&record.as_record())?;
            let full = self.unverified.add(span, record);
            records += 1;
            if full || records % RECORDS_PER_COMMIT == 0 {
                self.wal.flush(span.end)?;
                self.unverified.wait_for_room();
            }
        }
        self.unverified.writer_done();
        Ok(records)
    }

    /// Reads the whole log, and returns how many records were wrong.
    fn verify(&self, index: u16, ring_size: usize) -> walbuf::Result<u64> {
        let bound = if index % 3 == 1 { Mark::Inserted } else { Mark::Flushed };
        if index % 3 == 2 {
            self.unverified.wait_for_backlog(2 * ring_size);
        }
        let mut reader = self.wal.reader(ReadOptions::new(Lsn(0)).bound(bound))?;
        let mut wrong = 0;
        loop {
            match reader.read() {
                Ok(Some(record)) => {
                    if !self.unverified.matches(&record) {
                        wrong += 1;
                    }
                }
                Ok(None) => return Ok(wrong),
                // The log was written a moment ago, so a bad checksum is a wrong read.
                Err(error @ Error::Damaged { .. }) => {
                    warn(error);
                    self.unverified.fail();
                    return Ok(wrong + 1);
                }
                Err(error) => return Err(error),
            }
        }
    }
}
