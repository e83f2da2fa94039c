//! Records from a folder's files alone, and telling the end of WAL from damage.

use std::ops::Range;

use super::Catalog;
use crate::decode::{Decoder, Halt, Source};
use crate::disk::{Access, Disk, File};
use crate::{Flaw, Lsn, Record, Result, Span};

/// A pass over the segments of a [`Catalog`].
pub struct Scan<D: Disk> {
    pub(crate) decoder: Decoder,
    open: Option<(u64, File<D>)>,
    /// The failed check that ended the WAL, and its position.
    pub(crate) end: Option<(Lsn, Flaw)>,
}

struct CatalogFiles<'a, D: Disk> {
    disk: &'a D,
    catalog: &'a Catalog,
    open: &'a mut Option<(u64, File<D>)>,
}

impl<D: Disk> Scan<D> {
    /// Scans the records that start in `range`.
    pub fn new(catalog: &Catalog, range: Range<u64>) -> Self {
        Self { decoder: Decoder::new(catalog.identity, range), open: None, end: None }
    }

    /// Moves to the next record, or gives `None` at the end of the range or of the WAL.
    #[inline]
    pub fn advance(&mut self, disk: &D, catalog: &Catalog) -> Result<Option<Span>> {
        match self.decoder.advance(&mut CatalogFiles { disk, catalog, open: &mut self.open }) {
            Ok(span) => Ok(Some(span)),
            Err(halt) => self.judge(halt, catalog).map(|()| None),
        }
    }

    /// The record that [`Self::advance`] has just found.
    #[inline]
    pub fn record(&self) -> Record<'_> {
        self.decoder.record()
    }

    /// A segment is complete before the next is written, so WAL can end only in the newest.
    #[cold]
    fn judge(&mut self, halt: Halt, catalog: &Catalog) -> Result<()> {
        let segment = catalog.identity.layout.segment_of(self.decoder.position());
        let (lsn, flaw) = match halt {
            Halt::EndOfRange => return Ok(()),
            Halt::Error(error) => return Err(error),
            Halt::Flaw(lsn, flaw) => (lsn, flaw),
            Halt::Pending if catalog.files.contains_key(&segment) => {
                (self.decoder.wanted(), Flaw::ShortSegment)
            }
            Halt::Pending => (self.decoder.position(), Flaw::MissingSegment),
        };
        let garbled = flaw != Flaw::ShortSegment && catalog.garbled.contains_key(&segment);
        if Some(segment) < catalog.newest || garbled || flaw == Flaw::Body {
            return Err(catalog.damaged(lsn, flaw));
        }
        self.end = Some((Lsn(lsn), flaw));
        Ok(())
    }
}

impl<D: Disk> Source for CatalogFiles<'_, D> {
    fn read(&mut self, at: u64, dst: &mut [u8]) -> Result<usize> {
        let layout = &self.catalog.identity.layout;
        let number = layout.segment_of(at);
        let (_, file) = match (&mut *self.open, self.catalog.files.get(&number)) {
            (_, None) => return Ok(0),
            (Some(open), _) if open.0 == number => open,
            (other, Some(name)) => other.insert((number, File::open(self.disk, name, Access::Read)?)),
        };
        let len = (layout.segment_end(at) - at).min(dst.len() as u64) as usize;
        file.read(self.disk, at - layout.segment_start(at), &mut dst[..len])
    }
}
