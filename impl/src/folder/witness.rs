//! What tells a follower that its folder has changed: the control file, and the folder's names.

use std::time::{Duration, SystemTime};

use super::Folder;
use crate::catalog::read_control;
use crate::disk::{self, Disk};
use crate::format::{CONTROL_FILE, Control};
use crate::{Error, PAGE_SIZE, Result};

/// A read of the control file can meet its update halfway. It is tried again this often, so far apart.
const CONTROL_TRIES: usize = 100;
const CONTROL_PAUSE: Duration = Duration::from_millis(2);

/// What a follower knows of its folder's control file.
#[derive(Clone, Copy)]
pub struct Witness {
    /// What it said last. There is none if the log is PostgreSQL's, or an older walbuf's.
    control: Option<Control>,
    /// Whether it was damaged at the last look.
    is_damaged: bool,
}

impl Witness {
    pub fn of(folder: &Folder) -> Self {
        Self { control: folder.catalog.control, is_damaged: false }
    }

    /// The position below which the log's bytes are final, if the folder says.
    pub fn durable(self) -> Option<u64> {
        self.control.map(|control| control.durable)
    }

    /// Fails if the file is there, and cannot say how far the log is durable.
    pub fn check_sound(self, folder: &Folder) -> Result<()> {
        if !self.is_damaged {
            return Ok(());
        }
        let problem = "this control file is damaged, so nothing shows how far the log is durable; open the log for writing, which replaces the file, or follow beyond the durable mark";
        Err(Error::unusable(folder.disk.folder().join(CONTROL_FILE), problem))
    }

    /// Reads the file again. A repair counts itself there before it changes a segment, so passing
    /// this *after* a read of the log shows that the read was of the same log.
    pub fn refresh(&mut self, folder: &Folder) -> Result<()> {
        if folder.selection.file.is_some() {
            return Ok(());
        }
        let read = || read_control(&*folder.disk, PAGE_SIZE as u64);
        let mut now = read()?;
        let mut tries = if self.is_damaged { CONTROL_TRIES } else { 1 };
        self.is_damaged = false;
        while now.is_none() && folder.disk.directory.stat(CONTROL_FILE).is_ok() {
            if tries == CONTROL_TRIES {
                self.is_damaged = true;
                return Ok(());
            }
            tries += 1;
            std::thread::sleep(CONTROL_PAUSE);
            now = read()?;
        }
        let Some(before) = self.control else {
            self.control = now.filter(|now| now.identity == folder.catalog.identity);
            return Ok(());
        };
        let what = match now {
            None => "has been deleted or replaced, or has lost its control file",
            Some(now) if now.identity != before.identity => "has been replaced by another",
            Some(now) if now.repairs != before.repairs => "has been repaired",
            Some(now) if now.durable < before.durable => "has become shorter",
            Some(_) => {
                self.control = now;
                return Ok(());
            }
        };
        Err(folder.diverged(what))
    }
}

/// A folder's names. While they stay the same, a listing of it stays good.
pub struct Names {
    /// When the folder and each subfolder were last changed.
    changed: Vec<(String, SystemTime)>,
    /// The names. File systems count time in ticks, so the times show every change only once their tick
    /// is over. From then on this is `None`, and a look costs the same however many files there are.
    files: Option<Vec<String>>,
}

impl Names {
    pub fn of(folder: &Folder) -> Result<Self> {
        let now = SystemTime::now();
        let subfolders = folder.disk.directory.subfolders().into_iter().map(|(name, _)| name);
        let places = std::iter::once(".".to_owned()).chain(subfolders);
        let changed: Vec<_> =
            places.filter_map(|place| Some((place.clone(), changed(folder, &place)?))).collect();
        if changed.iter().all(|&(_, time)| is_tick_over(time, now)) {
            return Ok(Self { changed, files: None });
        }
        Ok(Self { changed, files: Some(files(folder)?) })
    }

    pub fn are_unchanged(&mut self, folder: &Folder) -> Result<bool> {
        let now = SystemTime::now();
        if self.changed.iter().any(|(place, time)| changed(folder, place) != Some(*time)) {
            return Ok(false);
        }
        if let Some(before) = &self.files
            && *before != files(folder)?
        {
            return Ok(false);
        }
        if self.changed.iter().all(|&(_, time)| is_tick_over(time, now)) {
            self.files = None;
        }
        Ok(true)
    }
}

fn files(folder: &Folder) -> Result<Vec<String>> {
    Ok([disk::list(&*folder.disk)?, folder.disk.list_subfolders()].concat())
}

fn changed(folder: &Folder, place: &str) -> Option<SystemTime> {
    let stat = folder.disk.directory.stat(place).ok()?;
    Some(SystemTime::UNIX_EPOCH + Duration::new(stat.st_ctime as u64, stat.st_ctime_nsec as u32))
}

/// The coarsest file systems count in steps of two seconds, and the others in hundredths at most.
fn is_tick_over(time: SystemTime, now: SystemTime) -> bool {
    let has_fraction =
        time.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() > 0);
    now > time + Duration::from_millis(if has_fraction { 50 } else { 3000 })
}

impl Folder {
    pub(super) fn diverged(&self, what: &'static str) -> Error {
        Error::Diverged { path: self.disk.folder().into(), what }
    }
}
