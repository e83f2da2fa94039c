//! Logging whole pages: `log_newpage_range`.

use std::ops::Range;

use super::error::Result;
use super::{DataFile, Page};
use crate::{Block, EndLsn, Image, NewRecord, PAGE_SIZE, Rmgr};

/// `XLOG_FPI`.
const FULL_PAGE_IMAGES: u8 = 0xB0;
/// `XLR_MAX_BLOCK_ID`.
const IMAGES_PER_RECORD: usize = 32;
/// `SizeOfPageHeaderData`.
const PAGE_HEADER: usize = 24;

/// What may be assumed of a page when its image is logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PageLayout {
    /// PostgreSQL's: the bytes from `pd_lower` to `pd_upper` are unused and are left out, and a page
    /// is new if `pd_upper` is 0. Free-space and visibility maps keep data there, so they are opaque.
    Standard,
    /// Nothing: every byte is logged, and a page is new if it is all zeros.
    Opaque,
}

impl PageLayout {
    fn is_new(self, page: &[u8; PAGE_SIZE]) -> bool {
        match self {
            Self::Standard => free_space(page).end == 0,
            Self::Opaque => *page == [0; PAGE_SIZE],
        }
    }

    /// A header that makes no sense gives no hole.
    fn hole(self, page: &[u8; PAGE_SIZE]) -> Range<usize> {
        let free = free_space(page);
        let sound = PAGE_HEADER <= free.start && free.start < free.end && free.end <= PAGE_SIZE;
        if self == Self::Standard && sound { free } else { 0..0 }
    }
}

/// `pd_lower..pd_upper`.
fn free_space(page: &[u8; PAGE_SIZE]) -> Range<usize> {
    let field = |at: usize| usize::from(u16::from_le_bytes([page[at], page[at + 1]]));
    field(12)..field(14)
}

impl DataFile<'_> {
    /// Logs an image of each of `blocks` that is not new, up to 32 to a record, and gives each page
    /// its record's LSN. Returns the end of the last record, if there is one. It does not flush.
    ///
    /// A record's pages are pinned and locked together, so a pool of under 64 frames makes smaller
    /// records, and the caller must hold none of their locks. After an error, the records that
    /// were already appended stay.
    ///
    /// ```
    #[doc = example!()]
    /// file.read(3)?.write()[100] = 7;
    /// let end = file.log_newpage_range(0..8, walbuf::pool::PageLayout::Opaque)?.unwrap();
    /// assert_eq!(file.read(3)?.read().lsn(), end);
    /// wal.flush(end)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn log_newpage_range(self, blocks: Range<u32>, layout: PageLayout) -> Result<Option<EndLsn>> {
        let batch_size = IMAGES_PER_RECORD.min(self.cache.config.frames / 2).max(1);
        // An error stays in the stream, to end the batch that meets it.
        let mut used = self.stream(blocks).filter(|page| match page {
            Ok(page) => !layout.is_new(&page.read()),
            Err(_) => true,
        });
        let mut end = None;
        let mut packed = Vec::new();
        loop {
            let batch = used.by_ref().take(batch_size).collect::<Result<Vec<_>>>()?;
            if batch.is_empty() {
                return Ok(end);
            }
            end = Some(self.log_images(&batch, layout, &mut packed)?);
        }
    }

    /// `packed` is room for the images that have a hole to close.
    fn log_images(self, batch: &[Page<'_>], layout: PageLayout, packed: &mut Vec<u8>) -> Result<EndLsn> {
        let mut locked: Vec<_> = batch.iter().map(Page::write).collect();
        packed.clear();
        for bytes in &locked {
            let hole = layout.hole(bytes);
            if !hole.is_empty() {
                packed.extend_from_slice(&bytes[..hole.start]);
                packed.extend_from_slice(&bytes[hole.end..]);
            }
        }
        let mut blocks = Vec::with_capacity(batch.len());
        let mut packed = &packed[..];
        for (id, (page, bytes)) in (0..).zip(batch.iter().zip(&locked)) {
            let hole = layout.hole(bytes);
            let mut image = Image::new(&bytes[..]);
            if !hole.is_empty() {
                let (ours, later) = packed.split_at(PAGE_SIZE - hole.len());
                packed = later;
                image.bytes = ours;
                image.hole_offset = hole.start as u16;
                image.hole_length = hole.len() as u16;
            }
            let block = Block::new(id, self.relation, self.fork, page.block());
            blocks.push(Block { image: Some(image), ..block });
        }
        let record = NewRecord { blocks: &blocks, ..NewRecord::new(Rmgr::XLOG, FULL_PAGE_IMAGES) };
        let end = self.cache.host.wal.append_record(&record)?.end;
        for bytes in &mut locked {
            bytes.mark_dirty(end);
        }
        Ok(end)
    }
}
