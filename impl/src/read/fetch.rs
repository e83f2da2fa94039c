//! An async reader's file reads.
//!
//! Each read opens its file and closes it, so a thousand lagging readers hold no more descriptors than
//! there are threads to read for them. Reading ahead shares those threads, but cannot take this job: it reads
//! only long runs of whole, flushed pages into chunks of 2 MiB, and may decline.

use std::sync::Arc;
use std::task::{Context, Poll};

use super::Cursor;
use super::fetchers::{Fetch, Fetchers};
use crate::disk::{Disk, OsDisk};
use crate::{Error, Result};

/// One reader's file reads. It has at most one under way, which outlasts a future that is dropped.
pub struct Fetcher {
    fetchers: Arc<Fetchers>,
    under_way: Option<UnderWay>,
}

struct UnderWay {
    at: u64,
    fetch: Fetch<Result<Vec<u8>>>,
}

impl Fetcher {
    pub fn new(fetchers: Arc<Fetchers>) -> Self {
        Self { fetchers, under_way: None }
    }

    /// Reads as `cursor` would, but gives 0 bytes where that needs a file read which has not ended. It
    /// then [is under way](Self::is_under_way).
    pub(super) fn read(&mut self, cursor: &mut Cursor<OsDisk>, at: u64, dst: &mut [u8]) -> Result<usize> {
        if let Some(under_way) = &self.under_way
            && under_way.at == at
        {
            let Some(result) = under_way.fetch.take() else { return Ok(0) };
            self.under_way = None;
            let bytes = result?;
            let len = bytes.len().min(dst.len());
            dst[..len].copy_from_slice(&bytes[..len]);
            return Ok(len);
        }
        // Another kind of read may have moved the reader on.
        self.under_way = None;
        if let Some(read) = cursor.read_from_ring(at, dst) {
            return Ok(read);
        }
        cursor.served_from_memory(at);
        let (mut own_cursor, len) = (cursor.duplicate(), dst.len());
        let started = self.fetchers.start(move || {
            let mut bytes = vec![0; len];
            let read = own_cursor.read_below_bound(at, &mut bytes)?;
            bytes.truncate(read);
            Ok(bytes)
        });
        let folder = cursor.log.segments.disk.folder();
        let fetch = started.map_err(|cause| Error::io("start a thread for", folder, cause))?;
        self.under_way = Some(UnderWay { at, fetch });
        Ok(0)
    }

    pub(super) fn is_under_way(&self) -> bool {
        self.under_way.is_some()
    }

    /// Ready once no file read is under way.
    pub(super) fn poll_ended(&self, context: &mut Context<'_>) -> Poll<()> {
        match &self.under_way {
            Some(under_way) => under_way.fetch.poll_ended(context),
            None => Poll::Ready(()),
        }
    }
}
