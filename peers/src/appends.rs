//! Appends in bulk, beside what the device can take.

use anyhow::Result;
use clap::ValueEnum;

use crate::contenders::{Contender, Log, Purpose};
use crate::figures::Figures;
use crate::{Bench, on_threads, timed};

/// Records in one batch.
const BATCH: u64 = 250;
/// In single appends these logs get a quarter of the records, which takes them about as long as the others.
const SLOW: [&str; 3] = ["fsys", "wal-db", "raft-engine"];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Calls {
    Single,
    Batched,
}

struct Rate {
    records_per_second: f64,
    /// Of log, headers included, if the log says how long it is.
    megabytes_per_second: Option<f64>,
}

impl Bench {
    /// One round of the part `appends`. Each round starts with another log, so that none always follows the device.
    pub fn appends_round(&self, round: usize, figures: &mut Figures) -> Result<()> {
        const DEVICE: &str = "Device: sequential write, MB/s";
        let mut contenders = self.contenders.clone();
        contenders.rotate_left(round % self.contenders.len());
        for &threads in self.threads_or(&[1, 16]) {
            let rates = format!("Appends a second, {threads} threads");
            let shares = format!("Appends, % of the device's rate with 16 MiB syncs, {threads} threads");
            let device = self.sequential_write(true, 16)?;
            figures.add(DEVICE, "direct, 16 MiB syncs", device);
            for contender in &contenders {
                for (calls, suffix) in self.kinds_of_calls(round) {
                    let Some(rate) = self.appends(contender, threads, calls)? else { continue };
                    let name = format!("{}{suffix}", contender.name);
                    figures.add(&rates, &name, rate.records_per_second);
                    figures.add(&shares, &name, rate.megabytes_per_second.map(|ours| 100.0 * ours / device));
                }
            }
        }
        figures.add(DEVICE, "buffered", self.sequential_write(false, u64::MAX)?);
        figures.add(DEVICE, "direct", self.sequential_write(true, u64::MAX)?);
        Ok(())
    }

    /// The kinds to measure, each with the end of its figure's name. They take turns at coming first.
    fn kinds_of_calls(&self, round: usize) -> Vec<(Calls, &'static str)> {
        let mut kinds = vec![(Calls::Single, ""), (Calls::Batched, ", batches")];
        kinds.rotate_left(round % 2);
        kinds.retain(|&(calls, _)| self.calls.is_none_or(|chosen| chosen == calls));
        kinds
    }

    /// Appends a second, counting the sync that makes the last of them durable.
    pub fn fill(&self, log: &dyn Log, threads: u64, records: u64) -> Result<f64> {
        let each = records / threads;
        let seconds = self.until_durable(log, threads, || log.append(&self.record, each))?;
        Ok((each * threads + 1) as f64 / seconds)
    }

    /// As `fill`, in batches. `None` means that the log has no call for them.
    fn fill_in_batches(&self, log: &dyn Log, threads: u64, records: u64) -> Result<Option<f64>> {
        let batch = [&self.record[..]; BATCH as usize];
        if log.append_batch(&[]).is_none() {
            return Ok(None);
        }
        let each = (records / threads).div_ceil(BATCH);
        let append = || (0..each).try_for_each(|_| log.append_batch(&batch).expect("it takes batches"));
        let seconds = self.until_durable(log, threads, append)?;
        Ok(Some((each * BATCH * threads + 1) as f64 / seconds))
    }

    /// The seconds that it takes to run `append` on each thread, and then to commit one record.
    fn until_durable(
        &self,
        log: &dyn Log,
        threads: u64,
        append: impl Fn() -> Result<()> + Sync,
    ) -> Result<f64> {
        let (seconds, ()) = timed(|| {
            on_threads(threads, append)?;
            log.commit(&self.record)
        })?;
        Ok(seconds)
    }

    fn appends(&self, contender: &Contender, threads: u64, calls: Calls) -> Result<Option<Rate>> {
        let is_slow = calls == Calls::Single && SLOW.contains(&contender.name);
        let records = if is_slow { self.records / 4 } else { self.records };
        let dir = self.scratch_for(records)?;
        let log = (contender.open)(dir.path(), Purpose::Appends)?;
        let (seconds, rate) = timed(|| match calls {
            Calls::Single => self.fill(&*log, threads, records).map(Some),
            Calls::Batched => self.fill_in_batches(&*log, threads, records),
        })?;
        let megabytes_per_second = log.log_bytes().map(|bytes| bytes as f64 / seconds / 1e6);
        Ok(rate.map(|records_per_second| Rate { records_per_second, megabytes_per_second }))
    }
}
