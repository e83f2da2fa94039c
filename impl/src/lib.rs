//! A write-ahead log built on PostgreSQL's WAL buffers: concurrent appends, group commit, and
//! readers that follow the log from memory without taking a lock.
//!
//! The files are real PostgreSQL WAL, so `pg_waldump` reads them. The code that ships is the code
//! that the `walbuf check` command model-checks.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let wal = walbuf::Wal::open(&folder)?;
//!
//! let span = wal.append(b"hello")?; // in memory
//! wal.flush(span.end)?; // durable
//!
//! let mut reader = wal.reader(span.start)?;
//! let record = reader.read()?.unwrap();
//! assert_eq!(record.message().unwrap().payload, b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start at [`Wal`] to write a log, and at [`Folder`] to read one that PostgreSQL or another
//! process wrote. [`Wal::append_async`], [`Wal::flush_async`] and [`Reader::read_async`] work under any
//! async runtime. The `pool` feature adds a pool of data pages over the log.

// The `checking` feature makes internal types reachable, which need no `Debug`.
#![cfg_attr(not(feature = "checking"), deny(missing_debug_implementations))]

mod aligned;
mod catalog;
#[allow(clippy::disallowed_types, reason = "no checker reads ahead")]
mod chunk;
mod clock;
mod decode;
mod disk;
mod error;
mod flaw;
mod folder;
mod format;
mod layout;
mod log;
mod lsn;
mod marks;
#[cfg(feature = "pool")]
#[allow(clippy::disallowed_types, reason = "no checker runs the outer layer, and `cache` forbids them again")]
pub mod pool;
mod prepare_ahead;
mod read;
mod ring;
#[allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "no checker runs its threads")]
mod sender;
#[allow(clippy::disallowed_types, reason = "counters order nothing")]
mod stats;
mod storage;
mod summary;
mod sys;
mod tasks;
#[allow(
    clippy::disallowed_types,
    clippy::disallowed_methods,
    reason = "no checker runs the background threads"
)]
mod wal;

pub use error::{Error, Result};
pub use flaw::Flaw;
pub use folder::{Folder, Follower, LogInfo, Records};
pub use format::{
    Block, Compression, Content, Fork, Image, MAX_RECORD_LEN, Message, NewRecord, PAGE_SIZE, Record,
    RecordBuf, Relation, Rmgr, Version, WalLevel,
};
pub use lsn::{EndLsn, Lsn, LsnRange, ParseLsnError, Span, StartLsn};
pub use marks::{Mark, Marks};
pub use prepare_ahead::PrepareAhead;
pub use read::{ByteReader, LogicalReader, ReadOptions, Reader};
pub use sender::{Sender, SenderOptions};
pub use stats::{ReadStats, Stats};
pub use storage::{Recovery, Repair};
pub use summary::{ForkChanges, Summarizer, Summary};
pub use wal::{Options, Pin, Wal};

/// **Internal.** The generic code, for `walbuf-model`. It is not offered to users, and any release
/// may change it.
#[cfg(feature = "checking")]
#[doc(hidden)]
pub mod checking {
    pub use crate::catalog::{Catalog, Scan, Selection};
    pub use crate::decode::Source;
    pub use crate::disk::{Access, Disk, OsDisk};
    pub use crate::format::{CONTROL_FILE, Control};
    pub use crate::layout::{Framing, Layout, MAX_HEADER_WORDS, WORD};
    pub use crate::log::{Config, Log};
    pub use crate::read::{ByteTail, Cursor, Files, Tail, Wait, buffer_first};
    pub use crate::ring::{Attempt, Extent, Geometry, LockState, Output, OutputError, Resume, Ring};
    pub use crate::sender::request::{Hangup, Request, read_request, read_startup};
    pub use crate::stats::ReaderKind;
    pub use crate::storage::{PinId, plan_repair, repair};
    pub use crate::sys::{
        Atomic, Break, Condvar, Fetch, Mutex, PageUse, Role, Shown, Site, SiteDescription, SiteKind, Std,
        Sys, Var, VarDescription,
    };
    pub use crate::tasks::Tasks;
}
