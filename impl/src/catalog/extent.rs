//! How far a folder's segments have been written, whether or not that is valid WAL.

use super::Catalog;
use crate::Result;
use crate::disk::{self, Access, Disk, File, Salvaged};
use crate::format::PageHeader;

/// The end of the last non-zero byte on any page from that of `from` on that was written at its
/// position, or 0 if there is no such page. Bytes that cannot be read count as written.
pub fn written_extent<D: Disk>(disk: &D, catalog: &Catalog, from: u64) -> Result<u64> {
    let layout = catalog.identity.layout;
    let mut chunk = disk::chunk(&layout);
    // The segment after the newest holds WAL too if its first sector was lost.
    let last = catalog.newest.unwrap_or(catalog.oldest) + 1;
    let mut extent = 0;
    for (&number, name) in catalog.files.range(layout.segment_of(from)..) {
        if number > last {
            break;
        }
        let mut file = File::open(disk, name, Access::Read)?;
        let start = number * layout.segment;
        for offset in (layout.page_start(from).saturating_sub(start)..layout.segment).step_by(chunk.len()) {
            let Salvaged { len, unreadable } =
                file.salvage(disk, offset, &mut chunk, disk::block(layout.page))?;
            let positions = (start + offset..).step_by(layout.page as usize);
            for (page, bytes) in positions.zip(chunk[..len].chunks(layout.page as usize)) {
                if PageHeader::parse(bytes).is_some_and(|header| catalog.is_written_at(page, &header))
                    && let Some(last_byte) = bytes.iter().rposition(|&byte| byte != 0)
                {
                    extent = page + last_byte as u64 + 1;
                }
            }
            if let Some(bytes) = unreadable {
                extent = extent.max(start + offset + bytes.end as u64);
            }
        }
    }
    Ok(extent)
}
