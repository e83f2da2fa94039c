//! Turning each kind of record into bytes for the ring.

use std::iter::{empty, once};

use super::Log;
use crate::disk::Disk;
use crate::format::{
    self, Content, Head, Lead, MAX_MESSAGE_LEAD, NewRecord, PageWriter, Record, Scratch, Unplaced,
};
use crate::layout::WORD;
use crate::ring::{Attempt, Extent, Insertion};
use crate::storage::{Room, SegmentWriter};
use crate::sys::Site;
use crate::{Error, Result, Span};

/// A batch sets aside this many bytes for each record's lead. A message with a short prefix needs no more.
const LIKELY_LEAD: usize = 48;

impl<D: Disk> Log<D> {
    /// Appends a logical message.
    #[inline]
    pub fn append_message(&self, prefix: &str, payload: &[u8]) -> Result<Span> {
        let mut lead = Scratch::<MAX_MESSAGE_LEAD>::new();
        format::begin_message(&mut lead, prefix, payload.len())?;
        self.append(format::MESSAGE_HEAD, lead.filled(), once(payload))
    }

    /// Appends a record of any kind.
    pub fn append_record(&self, record: &NewRecord<'_>) -> Result<Span> {
        let sub_headers = record.sub_headers(self.pages.identity.version)?;
        self.append(record.head(), sub_headers.filled(), record.payloads())
    }

    /// Appends a record that was read from a log of the same version.
    pub fn append_copy(&self, record: &Record<'_>) -> Result<Span> {
        let (theirs, ours) = (record.version(), self.pages.identity.version);
        if theirs != ours {
            return Err(Error::Invalid(format!(
                "a PostgreSQL {theirs} record cannot be copied into PostgreSQL {ours} WAL"
            )));
        }
        self.append(record.head(), &[], once(record.body()))
    }

    /// Appends a segment switch.
    pub fn switch_segment(&self) -> Result<Span> {
        self.append(Head::SWITCH, &[], empty())
    }

    /// Appends one record of any kind but a segment switch.
    pub fn append_content(&self, content: Content<'_>) -> Result<Span> {
        let mut lead = Lead::new();
        let header = content.encode(self.pages.identity.version, &mut lead)?;
        self.settle_recovery()?;
        let mut insertion = self.ring.reserve(header.len.into(), Extent::Record, &self.pages)?;
        put_content(&mut insertion, &header, lead.filled(), content)?;
        insertion.finish()
    }

    /// Appends adjacent records under one insertion lock and one reservation, or none of them.
    pub fn append_batch(&self, contents: &[Content<'_>]) -> Result<Vec<Span>> {
        // Each record's header, and where its lead lies in `leads`.
        let mut headers = Vec::with_capacity(contents.len());
        let mut leads = Vec::with_capacity(contents.len() * LIKELY_LEAD);
        let mut lead = Lead::new();
        let mut last_start = 0;
        let mut end = 0;
        for content in contents {
            let header = content.encode(self.pages.identity.version, &mut lead)?;
            last_start = end;
            end += u64::from(header.len).next_multiple_of(WORD as u64);
            headers.push((header, leads.len()..leads.len() + lead.filled().len()));
            leads.extend_from_slice(lead.filled());
        }
        let mut spans = Vec::with_capacity(contents.len());
        let Some((first, _)) = headers.first() else { return Ok(spans) };

        self.settle_recovery()?;
        let mut insertion =
            self.ring.reserve(first.len.into(), Extent::Batch { last_start, end }, &self.pages)?;
        for (index, (&content, (header, place))) in contents.iter().zip(headers).enumerate() {
            if index > 0 {
                spans.push(insertion.next_record(header.len.into())?);
            }
            put_content(&mut insertion, &header, &leads[place], content)?;
        }
        spans.push(insertion.finish()?);
        Ok(spans)
    }

    /// Appends a record, unless that would mean waiting for the disk or for another append.
    pub fn try_append(&self, content: Content<'_>) -> Result<Attempt<Span>> {
        let mut lead = Lead::new();
        let header = content.encode(self.pages.identity.version, &mut lead)?;
        self.attempt(&header, lead.filled(), content)
    }

    /// Appends a record, and waits for room as a task.
    pub async fn append_async(&self, content: Content<'_>) -> Result<Span> {
        let mut lead = Lead::new();
        let header = content.encode(self.pages.identity.version, &mut lead)?;
        self.tasks.append(&self.ring, || self.attempt(&header, lead.filled(), content)).await
    }

    fn attempt(&self, header: &Unplaced, lead: &[u8], content: Content<'_>) -> Result<Attempt<Span>> {
        let (len, longest) = (header.len.into(), self.ring.geometry().longest_without_write());
        if len > longest {
            return Err(Error::Invalid(format!(
                "a record of {len} bytes cannot be appended without blocking, as this ring takes at most \
                 {longest}; use a blocking append, or open the log with more buffers"
            )));
        }
        self.settle_recovery()?;
        match self.ring.try_reserve(len, &self.pages)? {
            Attempt::Made(mut insertion) => {
                put_content(&mut insertion, header, lead, content)?;
                Ok(Attempt::Made(insertion.finish()?))
            }
            Attempt::Full { needs_written } => Ok(Attempt::Full { needs_written }),
            Attempt::Busy => Ok(Attempt::Busy),
        }
    }

    /// Appends what recovery has left to the first append of a log that was opened on a full disk.
    #[inline]
    fn settle_recovery(&self) -> Result<()> {
        if self.room == Room::Short { self.overwrite_abandoned() } else { Ok(()) }
    }

    /// Appends the overwrite-continuation record, unless none is owed. It must be the first record
    /// after recovery. So it goes into an empty ring whose insertion locks are all free, and nobody
    /// holds its lock while waiting for the disk.
    #[cold]
    pub(super) fn overwrite_abandoned(&self) -> Result<()> {
        let mut unoverwritten = self.unoverwritten.lock(Site::LockOverwrite);
        let Some(abandoned) = *unoverwritten else { return Ok(()) };
        let main_data = [abandoned.0.to_le_bytes(), self.config.now.to_le_bytes()];
        let Head { rmgr, info, .. } = Head::OVERWRITE;
        let record = NewRecord { main_data: main_data.as_flattened(), ..NewRecord::new(rmgr, info) };
        let sub_headers = record.sub_headers(self.pages.identity.version)?;
        self.insert(record.head(), sub_headers.filled(), once(record.main_data))?;
        *unoverwritten = None;
        Ok(())
    }

    #[inline]
    fn append<'a>(
        &self,
        head: Head,
        lead: &[u8],
        payloads: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Result<Span> {
        self.settle_recovery()?;
        self.insert(head, lead, payloads)
    }

    /// `XLogInsertRecord`.
    #[inline]
    fn insert<'a>(
        &self,
        head: Head,
        lead: &[u8],
        payloads: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Result<Span> {
        let header = head.measure(lead, payloads.clone())?;
        let extent = if head.is_switch() { Extent::RestOfSegment } else { Extent::Record };
        let mut insertion = self.ring.reserve(header.len.into(), extent, &self.pages)?;
        insertion.put(header.after(insertion.prev).as_flattened())?;
        insertion.put(lead)?;
        for part in payloads {
            insertion.put(part)?;
        }
        insertion.finish()
    }
}

#[inline(always)]
fn put_content<D: Disk>(
    insertion: &mut Insertion<'_, D::Sys, SegmentWriter<D>, PageWriter>,
    header: &Unplaced,
    lead: &[u8],
    content: Content<'_>,
) -> Result<()> {
    insertion.put(header.after(insertion.prev).as_flattened())?;
    insertion.put(lead)?;
    content.put_payloads(|part| insertion.put(part))
}
