//! Commits by threads and by async tasks. The logs take short turns, as the device's speed drifts.

use std::sync::{Arc, Barrier, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::contenders::{Log, Purpose};
use crate::figures::Figures;
use crate::{Bench, on_threads, take_turns};

const TURNS: u32 = 10;
const TURN: Duration = Duration::from_millis(60);
/// A thousand committers take a while to start and to stop, so their turns are fewer and longer.
const CROWD_TURNS: u32 = 2;
const CROWD_TURN: Duration = Duration::from_millis(250);

struct OpenLog {
    name: &'static str,
    log: Arc<dyn Log>,
    /// It is dropped after the log.
    _dir: TempDir,
}

impl Bench {
    /// One round of the part `commits`.
    pub fn commits_round(&self, figures: &mut Figures) -> Result<()> {
        const DEVICE: &str = "Device: 4 KiB overwrite and sync, a second";
        for &threads in self.threads_or(&[1, 16]) {
            let mut logs = self.open_for_commits()?;
            let rates = take_turns(&mut logs, TURNS, |open| self.threads_turn(&*open.log, threads, TURN))?;
            for (open, rate) in logs.iter().zip(rates) {
                figures.add(&format!("Commits a second, {threads} threads"), open.name, rate);
            }
        }
        figures.add(DEVICE, "buffered", self.overwrite_and_sync(false)?);
        figures.add(DEVICE, "direct", self.overwrite_and_sync(true)?);
        Ok(())
    }

    /// One round of the part `tasks`: the logs that have async calls, with as many threads and then tasks.
    pub fn tasks_round(&self, figures: &mut Figures) -> Result<()> {
        for &count in self.threads_or(&[1000]) {
            let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
            let mut logs = self.open_for_commits()?;
            logs.retain(|open| open.log.commit_async(&[]).is_some());
            let threads =
                take_turns(&mut logs, CROWD_TURNS, |open| self.threads_turn(&*open.log, count, CROWD_TURN))?;
            let tasks =
                take_turns(&mut logs, CROWD_TURNS, |open| self.tasks_turn(&runtime, &open.log, count))?;
            for (index, open) in logs.iter().enumerate() {
                figures.add(&format!("Commits a second, {count} threads"), open.name, threads[index]);
                figures.add(&format!("Commits a second, {count} tasks"), open.name, tasks[index]);
            }
        }
        Ok(())
    }

    fn open_for_commits(&self) -> Result<Vec<OpenLog>> {
        let mut logs = Vec::new();
        for contender in &self.contenders {
            let dir = self.scratch()?;
            let log = (contender.open)(dir.path(), Purpose::Commits)?;
            // This pays for whatever opening left unsynced.
            log.commit(&self.record)?;
            logs.push(OpenLog { name: contender.name, log: log.into(), _dir: dir });
        }
        Ok(logs)
    }

    /// Commits a second, from when all threads have started until the last commit returns.
    fn threads_turn(&self, log: &dyn Log, threads: u64, turn: Duration) -> Result<f64> {
        let ready = Barrier::new(threads as usize);
        let start = OnceLock::new();
        let results = on_threads(threads, || {
            ready.wait();
            let started = *start.get_or_init(Instant::now);
            let mut commits = 0;
            while started.elapsed() < turn {
                log.commit(&self.record)?;
                commits += 1;
            }
            Ok((commits, started.elapsed()))
        })?;
        let commits: u64 = results.iter().map(|&(commits, _)| commits).sum();
        let time = results.iter().map(|&(_, time)| time).max().expect("there is a thread");
        Ok(commits as f64 / time.as_secs_f64())
    }

    fn tasks_turn(&self, runtime: &Runtime, log: &Arc<dyn Log>, tasks: u64) -> Result<f64> {
        let started = Instant::now();
        let spawn = |_| {
            let (log, record) = (Arc::clone(log), self.record);
            runtime.spawn(async move {
                let mut commits = 0_u64;
                while started.elapsed() < CROWD_TURN {
                    log.commit_async(&record).expect("it has async calls").await?;
                    commits += 1;
                }
                anyhow::Ok(commits)
            })
        };
        let handles: Vec<_> = (0..tasks).map(spawn).collect();
        let mut commits = 0;
        for handle in handles {
            commits += runtime.block_on(handle)??;
        }
        Ok(commits as f64 / started.elapsed().as_secs_f64())
    }
}
