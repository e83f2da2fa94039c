//! Summary files, as `pg_walsummary` reads them.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{ForkChanges, Summary};
use crate::format::checksum;
use crate::{Error, Result};

const MAGIC: u32 = 0x652B_137B;
/// A chunk covers 65,536 blocks. It is a list of offsets, or a bitmap of this many words.
const BITMAP_WORDS: usize = 4096;

impl Summary {
    /// Writes the summary into `folder` durably, under PostgreSQL's name for it, and returns the
    /// file's path. A crash leaves either the whole file or none. As in PostgreSQL, a summary that is
    /// not [complete](Self::check_complete) gets no file.
    ///
    /// ```
    /// # let dir = tempfile::tempdir()?;
    /// let path = walbuf::Summary::new(1, walbuf::Lsn(0x100_0028)).write_into(&dir)?;
    /// assert!(path.ends_with("0000000100000000010000280000000001000028.summary"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write_into(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        self.check_complete()?;
        let folder = folder.as_ref();
        let path =
            folder.join(format!("{:08X}{:016X}{:016X}.summary", self.timeline, self.start.0, self.end.0));
        let draft = path.with_extension("tmp");
        let write = || {
            let mut file = File::create(&draft)?;
            file.write_all(&self.encode())?;
            file.sync_all()?;
            fs::rename(&draft, &path)?;
            File::open(folder)?.sync_all()
        };
        match write() {
            Ok(()) => Ok(path),
            Err(cause) => {
                let _ = fs::remove_file(&draft);
                Err(Error::io("write", path, cause))
            }
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_le_bytes().to_vec();
        for (relation, fork, changes) in self.forks() {
            let chunks = chunks(changes);
            let limit = changes.limit.unwrap_or(u32::MAX);
            let entry = [
                relation.tablespace,
                relation.database,
                relation.number,
                fork as u32,
                limit,
                chunks.len() as u32,
            ];
            for field in entry {
                bytes.extend(field.to_le_bytes());
            }
            for chunk in &chunks {
                bytes.extend((chunk.len() as u16).to_le_bytes());
            }
            for word in chunks.iter().flatten() {
                bytes.extend(word.to_le_bytes());
            }
        }
        // An entry of zeros ends the list.
        bytes.extend([0; 24]);
        bytes.extend(checksum(&bytes).to_le_bytes());
        bytes
    }
}

fn chunks(changes: &ForkChanges) -> Vec<Vec<u16>> {
    let mut chunks = vec![Vec::new(); changes.blocks.last().map_or(0, |last| (last >> 16) as usize + 1)];
    for block in changes.blocks() {
        chunks[(block >> 16) as usize].push(block as u16);
    }
    for chunk in chunks.iter_mut().filter(|offsets| offsets.len() >= BITMAP_WORDS) {
        for offset in std::mem::replace(chunk, vec![0; BITMAP_WORDS]) {
            chunk[usize::from(offset / 16)] |= 1 << (offset % 16);
        }
    }
    chunks
}
