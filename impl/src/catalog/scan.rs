//! Records from a folder's files alone, and telling the end of WAL from damage.

use std::ops::Range;

use super::Catalog;
use crate::decode::{Decoder, Halt, Source};
use crate::disk::{self, Access, Disk, File};
use crate::{Flaw, Lsn, Record, Result, Span};

/// A pass over the segments of a [`Catalog`].
pub struct Scan<D: Disk> {
    pub(crate) decoder: Decoder,
    open: Option<OpenSegment<D>>,
    /// The failed check that ended the WAL, and its position.
    pub(crate) end: Option<(Lsn, Flaw)>,
}

struct OpenSegment<D: Disk> {
    number: u64,
    file: File<D>,
}

/// The decoder's source for the length of one call.
struct CatalogFiles<'a, D: Disk> {
    disk: &'a D,
    catalog: &'a Catalog,
    open: &'a mut Option<OpenSegment<D>>,
    reach: Reach,
}

/// How much of the files a step may read.
#[derive(Clone, Copy)]
pub struct Reach {
    /// Nothing at or beyond this position.
    pub limit: u64,
    /// At most this many bytes in one read.
    pub read_len: u64,
}

impl Reach {
    pub const ALL: Self = Self { limit: u64::MAX, read_len: u64::MAX };
}

impl<D: Disk> Scan<D> {
    /// Scans the records that start in `range`.
    pub fn new(catalog: &Catalog, range: Range<u64>) -> Self {
        Self { decoder: Decoder::new(catalog.identity, range), open: None, end: None }
    }

    /// As [`Self::new`], for a caller that never asks for [`Self::record`]. It needs little memory.
    pub fn of_spans(catalog: &Catalog, range: Range<u64>) -> Self {
        Self { decoder: Decoder::of_spans(catalog.identity, range), open: None, end: None }
    }

    /// Moves to the next record, or gives `None` at the end of the range or of the WAL.
    #[inline]
    pub fn advance(&mut self, disk: &D, catalog: &Catalog) -> Result<Option<Span>> {
        match self.step(disk, catalog, Reach::ALL) {
            Ok(span) => Ok(Some(span)),
            Err(halt) => {
                self.end = self.judge(halt, catalog)?;
                Ok(None)
            }
        }
    }

    /// Moves to the next record within `reach`, and leaves it to the caller to [judge](Self::judge) a halt.
    #[inline]
    pub(crate) fn step(&mut self, disk: &D, catalog: &Catalog, reach: Reach) -> Result<Span, Halt> {
        self.decoder.advance(&mut CatalogFiles { disk, catalog, open: &mut self.open, reach })
    }

    /// The record that [`Self::advance`] has just found.
    #[inline]
    pub fn record(&self) -> Record<'_> {
        self.decoder.record()
    }

    /// Forgets the open file and the bytes read ahead, so that the next step looks at the folder anew.
    pub(crate) fn read_again(&mut self) {
        self.decoder.forget_read_ahead();
        self.open = None;
        self.end = None;
    }

    /// As [`Self::read_again`], from the end of the last record, and along the timeline of `catalog`.
    pub(crate) fn rewind(&mut self, catalog: &Catalog) {
        self.read_again();
        self.decoder.rewind(catalog.identity);
    }

    /// Gives the end of the WAL, or `None` for the end of the range.
    ///
    /// A segment is complete before the next is written, so WAL can end only in the newest.
    #[cold]
    pub(crate) fn judge(&self, halt: Halt, catalog: &Catalog) -> Result<Option<(Lsn, Flaw)>> {
        let segment = catalog.identity.layout.segment_of(self.decoder.position());
        let (lsn, flaw) = match halt {
            Halt::EndOfRange => return Ok(None),
            Halt::Error(error) => return Err(error),
            Halt::Flaw(lsn, flaw) => (lsn, flaw),
            Halt::Pending if self.decoder.wanted() < readable_end(catalog, segment) => {
                (self.decoder.wanted(), Flaw::ShortSegment)
            }
            Halt::Pending => (self.decoder.position(), Flaw::MissingSegment),
        };
        let garbled = flaw != Flaw::ShortSegment && catalog.garbled.contains_key(&segment);
        if Some(segment) < catalog.newest || garbled || flaw == Flaw::Body {
            return Err(catalog.damaged(lsn, flaw));
        }
        if let Some(control) = &catalog.control {
            self.check_durable(catalog, control.durable, lsn, flaw)?;
        }
        Ok(Some((Lsn(lsn), flaw)))
    }

    /// Fails if the WAL, which ends with `flaw` at `lsn`, lacks a record that ends by `durable`.
    pub(crate) fn check_durable(&self, catalog: &Catalog, durable: u64, lsn: u64, flaw: Flaw) -> Result<()> {
        let unfinished = match self.decoder.fragment() {
            Some(fragment) => fragment.start.0,
            None => self.decoder.record_start(),
        };
        if unfinished < durable {
            // A damaged length can carry the scan beyond the mark before a check fails.
            return Err(catalog.damaged(if lsn < durable { lsn } else { unfinished }, flaw));
        }
        // The newest record is never removed, so its start cannot lie before the oldest segment.
        let segment = catalog.identity.layout.segment;
        let oldest = catalog.oldest * segment;
        if self.decoder.resume_point() == oldest && self.decoder.skipped_continuation() {
            return Err(catalog.damaged(oldest.saturating_sub(segment), Flaw::MissingSegment));
        }
        Ok(())
    }
}

/// The position up to which the catalog has a file for segment `number`.
fn readable_end(catalog: &Catalog, number: u64) -> u64 {
    let segment = catalog.identity.layout.segment;
    match catalog.stand_ins.get(&number) {
        Some(&switch) => switch,
        None if catalog.files.contains_key(&number) => (number + 1) * segment,
        None => 0,
    }
}

impl<D: Disk> Source for CatalogFiles<'_, D> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        let layout = &self.catalog.identity.layout;
        let number = layout.segment_of(at);
        let end = readable_end(self.catalog, number).min(self.reach.limit);
        let len = end.saturating_sub(at).min(self.reach.read_len).min(dst.len() as u64) as usize;
        if len == 0 {
            return Ok(0);
        }
        let open = match &mut *self.open {
            Some(open) if open.number == number => open,
            other => {
                let file = File::open(self.disk, &self.catalog.files[&number], Access::Read)?;
                other.insert(OpenSegment { number, file })
            }
        };
        let offset = at - layout.segment_start(at);
        let read = open.file.salvage(self.disk, offset, &mut dst[..len], disk::block(layout.page))?;
        match read.unreadable {
            Some(bytes) if bytes.start == 0 => Err(self.catalog.damaged(at, Flaw::Unreadable)),
            Some(bytes) => Ok(bytes.start),
            None => Ok(read.len),
        }
    }

    fn lowest_timeline(&self, page: u64) -> u32 {
        self.catalog.timelines.lowest_for_page(page)
    }
}
