//! Turning each kind of record into bytes for the ring.

use super::Log;
use crate::disk::Disk;
use crate::format::{self, Head, NewRecord, Record, Scratch};
use crate::ring::Extent;
use crate::storage::Room;
use crate::sys::Site;
use crate::{Error, Result, Span};

impl<D: Disk> Log<D> {
    /// Appends a logical message.
    #[inline]
    pub fn append_message(&self, prefix: &str, payload: &[u8]) -> Result<Span> {
        let mut lead = Scratch::new();
        format::begin_message(&mut lead, prefix, payload.len())?;
        self.append(format::MESSAGE_HEAD, [lead.filled(), payload].into_iter())
    }

    /// Appends a record of any kind.
    pub fn append_record(&self, record: &NewRecord<'_>) -> Result<Span> {
        let sub_headers = record.sub_headers(self.pages.identity.version)?;
        self.append(record.head(), std::iter::once(sub_headers.filled()).chain(record.payloads()))
    }

    /// Appends a record that was read from a log of the same version.
    pub fn append_copy(&self, record: &Record<'_>) -> Result<Span> {
        let (theirs, ours) = (record.version(), self.pages.identity.version);
        if theirs != ours {
            return Err(Error::Invalid(format!(
                "a PostgreSQL {theirs} record cannot be copied into PostgreSQL {ours} WAL"
            )));
        }
        self.append(record.head(), std::iter::once(record.body()))
    }

    /// Appends a segment switch.
    pub fn switch_segment(&self) -> Result<Span> {
        self.append(Head::SWITCH, std::iter::empty())
    }

    /// Appends the overwrite-continuation record, unless none is owed. It must be the first record
    /// after recovery.
    #[cold]
    pub(super) fn overwrite_abandoned(&self) -> Result<()> {
        let mut unoverwritten = self.unoverwritten.lock(Site::LockOverwrite);
        let Some(abandoned) = *unoverwritten else { return Ok(()) };
        let main_data = [abandoned.0.to_le_bytes(), self.config.now.to_le_bytes()];
        let Head { rmgr, info, .. } = Head::OVERWRITE;
        let record = NewRecord { main_data: main_data.as_flattened(), ..NewRecord::new(rmgr, info) };
        let sub_headers = record.sub_headers(self.pages.identity.version)?;
        self.insert(record.head(), [sub_headers.filled(), record.main_data].into_iter())?;
        *unoverwritten = None;
        Ok(())
    }

    #[inline]
    fn append<'a>(&self, head: Head, body: impl Iterator<Item = &'a [u8]> + Clone) -> Result<Span> {
        if self.room == Room::Short {
            self.overwrite_abandoned()?;
        }
        self.insert(head, body)
    }

    /// `XLogInsertRecord`.
    #[inline]
    fn insert<'a>(&self, head: Head, body: impl Iterator<Item = &'a [u8]> + Clone) -> Result<Span> {
        let header = head.measure(body.clone())?;
        let extent = if head.is_switch() { Extent::RestOfSegment } else { Extent::Record };
        let mut insertion = self.ring.reserve(header.len.into(), extent, &self.pages)?;
        insertion.put(header.after(insertion.prev).filled())?;
        for part in body {
            insertion.put(part)?;
        }
        insertion.finish()
    }
}
