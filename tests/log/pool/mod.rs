//! The page pool on real files, and its commands.

mod bulk;
mod commands;
mod frames;
mod images;
mod streams;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use walbuf::pool::{DataFile, IoMethod, Options, Page, Pool};
use walbuf::{EndLsn, Fork, PAGE_SIZE, Relation, Wal};

const TABLE: Relation = Relation { tablespace: 1663, database: 5, number: 16384 };

/// A log that is flushed only on request, and a data file that the pool did not write.
struct Site {
    wal: Arc<Wal>,
    dir: TempDir,
}

impl Site {
    /// Each block is [`filled`].
    fn new(blocks: u32) -> Self {
        Self::with_pages((0..blocks).map(filled))
    }

    fn with_pages(pages: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let dir = crate::common::logs::scratch();
        let options = walbuf::Options::new().segment_size(4 << 20).buffers(512).flush_interval(None);
        let site = Self { wal: Arc::new(options.open(dir.path().join("wal")).unwrap()), dir };
        std::fs::create_dir(site.folder()).unwrap();
        std::fs::write(site.path(), pages.into_iter().collect::<Vec<_>>().concat()).unwrap();
        site
    }

    fn folder(&self) -> PathBuf {
        self.dir.path().join("data")
    }

    fn path(&self) -> PathBuf {
        self.folder().join("1663_5_16384_main")
    }

    fn open(&self, options: Options) -> Pool {
        options.open(Arc::clone(&self.wal), self.folder()).unwrap()
    }

    /// Makes a logged change to a page's last byte.
    fn change(&self, page: &Page<'_>) -> EndLsn {
        let mut bytes = page.write();
        bytes[PAGE_SIZE - 1] = bytes[PAGE_SIZE - 1].wrapping_add(1);
        let end = self.wal.append(b"change").unwrap().end;
        bytes.mark_dirty(end);
        end
    }

    /// The LSN of each page in the file, read as PostgreSQL stores it.
    fn lsns_on_disk(&self) -> Vec<EndLsn> {
        let half = |bytes: &[u8]| u64::from(u32::from_le_bytes(bytes[..4].try_into().unwrap()));
        let bytes = std::fs::read(self.path()).unwrap();
        bytes.chunks_exact(PAGE_SIZE).map(|page| EndLsn(half(page) << 32 | half(&page[4..]))).collect()
    }
}

fn table(pool: &Pool) -> DataFile<'_> {
    pool.file(TABLE, Fork::Main).unwrap()
}

/// A page with no LSN, whose other words name its block and their place.
fn filled(block: u32) -> Vec<u8> {
    let word = |index: u64| if index == 0 { 0 } else { u64::from(block) << 16 | index };
    (0..PAGE_SIZE as u64 / 8).flat_map(|index| word(index).to_le_bytes()).collect()
}

#[track_caller]
fn assert_holds(page: &Page<'_>, block: u32) {
    assert_eq!(page.block(), block);
    assert!(
        page.read()[8..PAGE_SIZE - 1] == filled(block)[8..PAGE_SIZE - 1],
        "block {block} has other bytes"
    );
}

/// Whether the kernel grants io_uring, which many containers do not. A refusal is announced past the
/// test harness's capture, and fails the test if `WALBUF_NEED_IO_URING` is set.
fn has_io_uring() -> bool {
    let site = Site::new(0);
    let opened = Options::new().io_method(IoMethod::IoUring).open(Arc::clone(&site.wal), site.folder());
    let Err(error) = opened else { return true };
    assert!(
        error.to_string().contains("io_uring") && std::env::var_os("WALBUF_NEED_IO_URING").is_none(),
        "{error}"
    );
    let _ = writeln!(std::io::stderr(), "NOT TESTED: {error}");
    false
}
