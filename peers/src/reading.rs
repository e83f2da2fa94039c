//! Reading a log back, and recovering it.

use std::hint::black_box;
use std::os::unix::fs::FileExt;

use anyhow::{Result, ensure};
use walbuf::{Lsn, PAGE_SIZE, Wal};

use crate::contenders::{Contender, Purpose, drain};
use crate::figures::Figures;
use crate::{Bench, RECORD_LEN, read_into_cache, timed};

/// Records that fill about half of the default ring.
const IN_RING: u64 = 20_000;
const PASSES: u64 = 40;

impl Bench {
    /// One round of the part `reads`.
    pub fn reads_round(&self, figures: &mut Figures) -> Result<()> {
        for contender in &self.contenders {
            let [scan, recovery] = self.reads(contender)?;
            figures.add("Reading back, MB/s", contender.name, scan);
            figures.add("Recovery with every record, MB/s", contender.name, recovery);
        }
        let [records, page @ ..] = self.ring_reads()?;
        figures.add("Reading back, MB/s", "walbuf from the ring", records);
        figures.add_all("One page, ns", ["ring", "cached pread", "memcpy"], page);
        if self.contenders.iter().any(|contender| contender.name == "walbuf direct") {
            self.direct_reads(figures)?;
        }
        Ok(())
    }

    /// Payload MB a second, from a warm page cache: for a scan of the open log, and for reopening it
    /// and getting every record.
    fn reads(&self, contender: &Contender) -> Result<[Option<f64>; 2]> {
        let dir = self.scratch()?;
        let rate = |(seconds, bytes): (f64, Option<u64>)| {
            ensure!(
                bytes.is_none_or(|bytes| bytes == (self.records + 1) * RECORD_LEN as u64),
                "{} lost records",
                contender.name
            );
            Ok(bytes.map(|bytes| bytes as f64 / seconds / 1e6))
        };
        let log = (contender.open)(dir.path(), Purpose::Appends)?;
        self.fill(&*log, 1, self.records)?;
        read_into_cache(dir.path())?;
        let scan = rate(timed(|| log.scan())?)?;
        drop(log);
        let (seconds, (bytes, _log)) = timed(|| {
            let log = (contender.open)(dir.path(), Purpose::Appends)?;
            Ok((if scan.is_some() { log.scan()? } else { log.recovered()? }, log))
        })?;
        Ok([scan, rate((seconds, bytes))?])
    }

    /// Payload MB a second for records from the ring, and nanoseconds for one page from the ring, from
    /// the page cache and by `memcpy`.
    fn ring_reads(&self) -> Result<[f64; 4]> {
        let dir = self.scratch()?;
        let wal = Wal::open(&dir)?;
        self.fill(&wal, 1, IN_RING)?;
        let (seconds, bytes) =
            timed(|| (0..PASSES).map(|_| drain(wal.logical_reader(None, Lsn(0))?)).sum::<Result<u64>>())?;

        let pages = (wal.marks().flushed.0 - wal.info().oldest.0) as usize / PAGE_SIZE;
        let path = dir.path().join("000000010000000000000001");
        let (file, copy, mut page) = (std::fs::File::open(&path)?, std::fs::read(&path)?, vec![0; PAGE_SIZE]);
        let mut per_page = |read: &mut dyn FnMut(usize, &mut [u8]) -> Result<()>| {
            let (seconds, ()) = timed(|| {
                (0..PASSES)
                    .try_for_each(|_| (0..pages).try_for_each(|index| read(index, black_box(&mut page))))
            })?;
            anyhow::Ok(seconds * 1e9 / (PASSES as f64 * pages as f64))
        };
        let mut reader = wal.byte_reader(Lsn(0))?;
        let ring = per_page(&mut |index, page| {
            if index == 0 {
                reader = wal.byte_reader(Lsn(0))?;
            }
            ensure!(reader.try_read(page)? == PAGE_SIZE);
            Ok(())
        })?;
        let pread = per_page(&mut |index, page| Ok(file.read_exact_at(page, (index * PAGE_SIZE) as u64)?))?;
        let memcpy = per_page(&mut |index, page| {
            page.copy_from_slice(&copy[index * PAGE_SIZE..][..PAGE_SIZE]);
            Ok(())
        })?;
        ensure!(wal.stats().reads.file_reads == 0, "a read missed the ring");
        Ok([bytes as f64 / seconds / 1e6, ring, pread, memcpy])
    }
}
