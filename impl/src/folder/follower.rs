//! Following a folder whose writer is at work, perhaps in another process.
//!
//! Below the durable mark bytes are final, so a follower that stays there only ever reads on. Any other
//! follower ends each poll at bytes that are still changing, and so starts the next at the end of its
//! last record. Either kind lists the folder again when it finds that the listing may be out of date.
//! That listing leaves out the segments that the follower has passed, unless something is amiss.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::witness::{Names, Witness};
use super::{Folder, list};
use crate::catalog::{Catalog, Reach, Scan, Selection};
use crate::decode::Halt;
use crate::disk::OsDisk;
use crate::format::SegmentName;
use crate::{Error, Lsn, PAGE_SIZE, Record, Result};

/// How long a waiting read sleeps between polls.
const POLL: Duration = Duration::from_millis(20);
/// A listing is no snapshot, so damage is believed only once this many new listings have shown it.
const LISTINGS_BEFORE_DAMAGE: usize = 3;

/// Reads a [`Folder`] as it grows, and gives each record once. It takes no lock and changes nothing.
///
/// **In a log that walbuf writes**, it stays below the durable mark in the folder's control file, so
/// no crash takes back what it has given. That mark is raised before a flush returns, so the follower
/// gets every acknowledged record. It goes on through the writer's death and restart.
///
/// **In any other folder**, such as a server's `pg_wal`, it gives whatever the files hold, which may
/// not be durable yet. It follows a promotion onto the new timeline, unless the folder was opened with
/// [`Folder::open_timeline`].
///
/// Nothing holds segments back for it: if it falls behind their removal, it gets [`Error::Removed`]. If
/// the log is repaired, deleted or overwritten, or a new timeline leaves out what it has read, it gets
/// [`Error::Diverged`]. After any other error it can be called again, and loses no record.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// let wal = walbuf::Wal::open(&dir)?;
/// let mut follower = walbuf::Folder::open(&dir)?.follow(..)?;
/// assert!(follower.try_read()?.is_none());
///
/// let span = wal.append(b"hello")?;
/// wal.flush(span.end)?;
/// assert_eq!(follower.read()?.unwrap().span, span);
/// assert_eq!(follower.position(), span.end.lsn());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Follower {
    /// The latest listing.
    folder: Folder,
    /// The folder's names just before that listing. They are not known for the first, and not needed
    /// below a durable mark.
    names: Option<Names>,
    witness: Witness,
    scan: Scan<OsDisk>,
    beyond_durable: bool,
    state: State,
    /// Where the follower began.
    start: u64,
    /// The end of the last record that was given out, or else `start`.
    position: u64,
    /// How far the scan had read when the witness last vouched for what it had read.
    vouched: Option<u64>,
}

enum State {
    /// The last poll found nothing, or there has been none.
    CaughtUp,
    Reading,
    /// The scan holds a record that has not been given out.
    Holding {
        end: u64,
    },
    Finished,
    Diverged(Error),
}

impl Follower {
    pub(super) fn new(folder: Folder, range: Range<u64>) -> Self {
        Self {
            names: None,
            witness: Witness::of(&folder),
            beyond_durable: false,
            state: State::CaughtUp,
            start: range.start,
            position: range.start,
            vouched: None,
            scan: Scan::new(&folder.catalog, range),
            folder,
        }
    }

    /// Makes it read a walbuf log as it reads any other folder. It then gets each record as soon as that
    /// is written, and so may give records that a power failure loses.
    #[must_use]
    pub fn beyond_durable(self) -> Self {
        Self { beyond_durable: true, ..self }
    }

    /// Waits for the next record, polling every 20 ms. `None` means that the follower
    /// [is finished](Self::is_finished).
    pub fn read(&mut self) -> Result<Option<Record<'_>>> {
        self.read_timeout(Duration::MAX)
    }

    /// Waits at most `timeout` for the next record.
    pub fn read_timeout(&mut self, timeout: Duration) -> Result<Option<Record<'_>>> {
        let mut waiting_since = None;
        while !self.advance()? {
            let left = timeout.saturating_sub(waiting_since.get_or_insert_with(Instant::now).elapsed());
            if self.is_finished() || left.is_zero() {
                return Ok(None);
            }
            std::thread::sleep(left.min(POLL));
        }
        Ok(Some(self.scan.record()))
    }

    /// The next record, if it is there already. A poll that finds nothing reads a few pages at most,
    /// besides any record that is only partly written.
    pub fn try_read(&mut self) -> Result<Option<Record<'_>>> {
        self.read_timeout(Duration::ZERO)
    }

    /// Where a new follower goes on from here, with no gap and no repeat.
    pub fn position(&self) -> Lsn {
        Lsn(self.position)
    }

    /// Whether a read has met the end of the follower's range. A folder has no other end.
    pub fn is_finished(&self) -> bool {
        matches!(self.state, State::Finished)
    }

    /// Moves to the next record, and says whether there is one.
    fn advance(&mut self) -> Result<bool> {
        let result = self.find_and_vouch();
        if let Err(error @ Error::Diverged { .. }) = &result {
            self.state = State::Diverged(error.clone());
        }
        result
    }

    fn find_and_vouch(&mut self) -> Result<bool> {
        match &self.state {
            State::Diverged(error) => return Err(error.clone()),
            State::CaughtUp | State::Reading => self.find()?,
            State::Holding { .. } | State::Finished => {}
        }
        let State::Holding { end } = self.state else { return Ok(false) };
        let read_up_to = Some(self.scan.decoder.wanted());
        if self.vouched != read_up_to {
            self.refresh_witness()?;
            self.vouched = read_up_to;
        }
        // The folder may have got its control file only after this record was read.
        if self.limit().is_some_and(|limit| end > limit) {
            self.vouched = None;
            return Ok(false);
        }
        self.state = State::Reading;
        self.position = end;
        Ok(true)
    }

    fn refresh_witness(&mut self) -> Result<()> {
        self.witness.refresh(&self.folder)?;
        if self.beyond_durable { Ok(()) } else { self.witness.check_sound(&self.folder) }
    }

    /// The durable mark, if the follower stays below one.
    fn limit(&self) -> Option<u64> {
        if self.beyond_durable { None } else { self.witness.durable() }
    }

    /// Looks for the next record, and leaves the outcome in `state`.
    fn find(&mut self) -> Result<()> {
        let mut listings = 0;
        loop {
            let is_new_poll = matches!(self.state, State::CaughtUp);
            if is_new_poll {
                self.begin_poll()?;
            }
            let limit = self.limit();
            // A new poll mostly finds nothing, so it reads no further ahead than it must.
            let read_len = if is_new_poll && limit.is_none() { PAGE_SIZE as u64 } else { u64::MAX };
            let reach = Reach { limit: limit.unwrap_or(u64::MAX), read_len };
            let verdict = match self.scan.step(&self.folder.disk, &self.folder.catalog, reach) {
                Ok(span) => {
                    self.state = State::Holding { end: span.end.0 };
                    return Ok(());
                }
                Err(Halt::EndOfRange) => {
                    self.state = State::Finished;
                    return Ok(());
                }
                Err(Halt::Pending) if self.scan.decoder.wanted() >= reach.limit => self
                    .scan
                    .decoder
                    .check_ends_at(reach.limit)
                    .err()
                    .map(|halt| self.judge(halt, is_new_poll)),
                Err(halt) => Some(self.judge(halt, is_new_poll)),
            };
            self.state = State::CaughtUp;
            let is_doubtful = match &verdict {
                None => false,
                // The WAL cannot end below the durable mark.
                Some(Ok(())) => limit.is_some(),
                Some(Err(error)) if matches!(error, Error::Damaged { .. }) || error.is_not_found() => true,
                Some(Err(error)) => return Err(error.clone()),
            };
            if is_doubtful && listings < LISTINGS_BEFORE_DAMAGE {
                listings += 1;
                self.refresh_witness()?;
                self.list_anew(listings > 1)?;
            } else if is_new_poll {
                // Only a poll that began with a fresh look at the folder may say that there is no more.
                return verdict.unwrap_or(Ok(()));
            }
        }
    }

    /// Fails unless the WAL may end at `halt`. A new poll has read all its bytes after the durable mark.
    fn judge(&self, halt: Halt, is_new_poll: bool) -> Result<()> {
        let catalog = &self.folder.catalog;
        match (self.scan.judge(halt, catalog)?, self.witness.durable()) {
            (Some((Lsn(end), flaw)), Some(durable)) if is_new_poll => {
                self.scan.check_durable(catalog, durable, end, flaw)
            }
            _ => Ok(()),
        }
    }

    fn begin_poll(&mut self) -> Result<()> {
        let was_limited = self.limit().is_some();
        self.refresh_witness()?;
        if was_limited && self.limit().is_some() {
            return Ok(());
        }
        let is_listing_good = match &mut self.names {
            Some(names) => names.are_unchanged(&self.folder)?,
            None => false,
        };
        if !is_listing_good {
            self.list_anew(false)?;
        }
        self.rewind();
        Ok(())
    }

    fn rewind(&mut self) {
        self.scan.rewind(&self.folder.catalog);
        self.vouched = None;
    }

    /// Lists the folder from the segment before the follower's on, if that shows the follower's own segment
    /// and the same timeline. Any other case takes a whole listing to judge.
    fn list_ahead(&self) -> Option<Catalog> {
        let Folder { disk, selection, catalog: before } = &self.folder;
        let layout = &before.identity.layout;
        let present = layout.segment_of(self.position.saturating_sub(1)).max(before.oldest);
        let first = present.saturating_sub(1).max(before.oldest);
        let list_from = |number| {
            let first = Some(SegmentName::new(before.identity.timeline, number, layout.segment));
            let catalog =
                Catalog::scan(&**disk, layout.page, &Selection { first, ..selection.clone() }).ok()??;
            (catalog.identity == before.identity && catalog.has_own_file(present)).then_some(catalog)
        };
        // The one before may have been removed.
        list_from(first).or_else(|| list_from(present))
    }

    fn list_whole(&self) -> Result<Catalog> {
        let Folder { disk, selection, catalog: before } = &self.folder;
        let along = |timeline| list(disk, &Selection { timeline, ..selection.clone() });
        // A server that is promoted makes the new timeline's first segment before its history file.
        let listed = along(selection.timeline).or_else(|_| along(Some(before.identity.timeline)))?;
        listed.ok_or_else(|| self.folder.diverged("has been deleted or replaced"))
    }

    /// Replaces the listing, unless the new one shows that the follower cannot go on.
    fn list_anew(&mut self, is_whole: bool) -> Result<()> {
        let names = if self.limit().is_some() { None } else { Some(Names::of(&self.folder)?) };
        let ahead = if is_whole { None } else { self.list_ahead() };
        let catalog = match ahead {
            Some(catalog) => catalog,
            None => self.list_whole()?,
        };
        let before = &self.folder.catalog;
        if !catalog.identity.is_same_cluster(&before.identity) {
            return Err(self.folder.diverged("has been replaced by another"));
        }
        if self.position > self.start
            && let Some(read_on) = before.timelines.at(self.position - 1)
            && catalog.timelines.at(self.position - 1).is_some_and(|timeline| timeline != read_on)
        {
            return Err(self
                .folder
                .diverged("has moved to a timeline that leaves out records that were read"));
        }
        let later = Folder { catalog: Arc::new(catalog), ..self.folder.clone() };
        self.folder.check_kept(&self.scan, Some(&later))?;
        self.folder = later;
        self.names = names;
        self.rewind();
        Ok(())
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower").field("position", &self.position()).finish_non_exhaustive()
    }
}
