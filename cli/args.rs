//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walbuf::{Folder, Lsn, Options, Wal};

use crate::output::warn;

/// How to write a log.
#[derive(clap::Args)]
pub struct Writing {
    /// The size of a new log's segment files: a power of two from 1MB to 1GB [default: 16MB, or the source's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub segment_size: Option<u64>,
    /// The ring's size in pages of 8 KiB, from 4 to 2097152
    #[arg(long, value_name = "PAGES", default_value_t = 2048)]
    pub buffers: usize,
    /// Bypass the page cache (Linux only)
    #[arg(long)]
    direct_io: bool,
}

impl Writing {
    /// Opens a log, with these options on top of `options`, and reports what recovery cut.
    pub fn open(&self, options: Options, folder: &Path) -> Result<Wal> {
        let mut options = options.buffers(self.buffers).direct_io(self.direct_io);
        if let Some(size) = self.segment_size {
            options = options.segment_size(size);
        }
        let wal = options.open(folder)?;
        let recovery = wal.recovery();
        warn_of_missing(recovery.missing_from, wal.info().oldest);
        // The record that closes an abandoned one is left unwritten only on a full disk.
        let is_stuck = recovery.abandoned.is_some() && wal.last_record() < recovery.abandoned;
        if recovery.cut_deferred || is_stuck {
            warn(format_args!(
                "the disk is full, so {} bytes of unfinished or damaged WAL after {} stay in place; free some room, or run `walbuf repair {}` to cut them with no copy",
                recovery.cut_bytes,
                recovery.end,
                folder.display()
            ));
        } else if recovery.cut_bytes > 0 {
            warn(format_args!(
                "recovery cut {} bytes of unfinished or damaged WAL after {}",
                recovery.cut_bytes, recovery.end
            ));
        }
        if let Some(copy) = recovery.copy {
            let copies = folder.join(format!("walbuf-torn-{copy}-*"));
            warn(format_args!("the cut may hold whole records, so it is kept in {}", copies.display()));
        }
        Ok(wal)
    }
}

pub fn warn_of_missing(missing_from: Option<Lsn>, oldest: Lsn) {
    if let Some(from) = missing_from {
        warn(format_args!(
            "the segments from {from} to {oldest} are gone, although the log never gave them up; restore them, or run `walbuf repair` to accept that"
        ));
    }
}

/// Which WAL to read.
#[derive(clap::Args)]
pub struct Reading {
    /// A folder of segments, a PostgreSQL data directory, or one segment file
    #[arg(value_name = "WAL")]
    path: PathBuf,
    /// Follow this timeline [default: the newest]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    timeline: Option<u32>,
}

impl Reading {
    pub fn open(&self) -> Result<Folder> {
        let folder = match self.timeline {
            Some(timeline) => Folder::open_timeline(&self.path, timeline)?,
            None => Folder::open(&self.path)?,
        };
        warn_of_missing(folder.missing_from(), folder.info().oldest);
        Ok(folder)
    }
}

/// Which records to take.
#[derive(clap::Args)]
pub struct Range {
    /// Take the records that start at or after this position, such as 0/00900028
    #[arg(long, value_name = "LSN")]
    pub start: Option<Lsn>,
    /// Take the records that start before this position
    #[arg(long, value_name = "LSN")]
    pub end: Option<Lsn>,
}

impl Range {
    pub fn bounds(&self, folder: &Folder) -> Result<std::ops::Range<Lsn>> {
        if let (Some(start), Some(end)) = (self.start, self.end) {
            ensure!(start <= end, "--start {start} lies after --end {end}");
        }
        let start = self.start.unwrap_or_else(|| default_start(folder, self.end));
        Ok(start..self.end.unwrap_or(Lsn(u64::MAX)))
    }
}

/// `Lsn(0)` for the start of the WAL, unless segments that a server has left behind stand between it and `end`.
pub fn default_start(folder: &Folder, end: Option<Lsn>) -> Lsn {
    let oldest = folder.info().oldest;
    let start = folder.unbroken_from();
    if start == oldest || end.is_some_and(|end| end <= start) {
        return Lsn(0);
    }
    warn(format_args!(
        "starting at {start}: the server has removed the WAL before that, but for some from {oldest} on"
    ));
    start
}

/// How many searches run at once.
#[derive(clap::Args)]
pub struct Jobs {
    /// Run this many searches at once [default: one a core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Jobs {
    pub fn count(&self) -> usize {
        self.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

/// Reads a size as PostgreSQL does, where a kB is 1,024 bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    const FORM: &str = "a size is a whole number with a unit, such as 512kB, 16MB or 1GB";
    let text = text.trim().to_ascii_lowercase();
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, unit) = text.split_at(digits);
    let number: u64 = number.parse().map_err(|_| FORM)?;
    let unit = match unit.trim() {
        "" | "b" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        _ => return Err(FORM.into()),
    };
    number.checked_mul(unit).ok_or_else(|| FORM.into())
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_count_in_powers_of_two() {
        for text in ["16MB", "16mb", "16 MiB", "16M", "16384kB", "16777216"] {
            assert_eq!(parse_size(text), Ok(16 << 20), "{text}");
        }
        for text in ["", "MB", "1.5MB", "-1MB", "16TB", "99999999999999GB"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
