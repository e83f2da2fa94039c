//! The public API of 96bedc9. `.ci/released-api` wrote this file, and says how. Do not edit it.

// walbuf::Block
const _: () = { fn check<'a>(it: walbuf::Block<'a>) { if let walbuf::Block { id: f0, relation: f1, fork: f2, number: f3, will_init: f4, image: f5, data: f6, .. } = it { let _: &u8 = &f0; let _: &walbuf::Relation = &f1; let _: &walbuf::Fork = &f2; let _: &u32 = &f3; let _: &bool = &f4; let _: &std::option::Option<walbuf::Image<'a>> = &f5; let _: &&'a [u8] = &f6; } } };
const _: () = { fn check<'a>(a0: u8, a1: walbuf::Relation, a2: walbuf::Fork, a3: u32) -> walbuf::Block<'a> { <walbuf::Block<'a>>::new(a0, a1, a2, a3) } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Block<'a>) { fn needs<'a, T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::ByteReader
const _: () = { fn check<'this>(a0: &'this mut walbuf::ByteReader, a1: &mut [u8]) -> walbuf::Result<usize> { <walbuf::ByteReader>::read(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this mut walbuf::ByteReader, a1: &mut [u8], a2: std::time::Duration) -> walbuf::Result<usize> { <walbuf::ByteReader>::read_timeout(a0, a1, a2) } };
const _: () = { fn check<'this>(a0: &'this mut walbuf::ByteReader, a1: &mut [u8]) -> walbuf::Result<usize> { <walbuf::ByteReader>::try_read(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::ByteReader) -> walbuf::Lsn { <walbuf::ByteReader>::position(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::ByteReader) -> bool { <walbuf::ByteReader>::is_finished(a0) } };
const _: () = { fn check(it: &walbuf::ByteReader) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ByteReader) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ByteReader) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ByteReader) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ByteReader) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };

// walbuf::Compression
const _: () = { fn check(it: walbuf::Compression) { if let walbuf::Compression::Pglz { .. } = it { let _ = walbuf::Compression::Pglz {  }; } } };
const _: () = { fn check(it: walbuf::Compression) { if let walbuf::Compression::Lz4 { .. } = it { let _ = walbuf::Compression::Lz4 {  }; } } };
const _: () = { fn check(it: walbuf::Compression) { if let walbuf::Compression::Zstd { .. } = it { let _ = walbuf::Compression::Zstd {  }; } } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Compression) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };

// walbuf::EndLsn
const _: () = { fn check(it: walbuf::EndLsn) { if let walbuf::EndLsn { 0: f0, .. } = it { let _: &u64 = &f0; let _ = walbuf::EndLsn { 0: f0 }; } } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::cmp::PartialOrd>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::cmp::Ord>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::hash::Hash>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::convert::From<walbuf::EndLsn>>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::EndLsn) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::convert::From<walbuf::EndLsn>>(_: &T) {} needs(it); } };

// walbuf::Error
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Io { action: f0, path: f1, cause: f2, .. } = it { let _: &&'static str = &f0; let _: &std::path::PathBuf = &f1; let _: &std::sync::Arc<std::io::Error> = &f2; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Closed { .. } = it { let _ = walbuf::Error::Closed {  }; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Poisoned { cause: f0, .. } = it { let _: &std::sync::Arc<walbuf::Error> = &f0; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Abandoned { .. } = it { let _ = walbuf::Error::Abandoned {  }; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Removed { lsn: f0, oldest: f1, .. } = it { let _: &walbuf::Lsn = &f0; let _: &walbuf::Lsn = &f1; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::BeyondEnd { lsn: f0, end: f1, .. } = it { let _: &walbuf::Lsn = &f0; let _: &walbuf::Lsn = &f1; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Damaged { path: f0, lsn: f1, flaw: f2, .. } = it { let _: &std::path::PathBuf = &f0; let _: &walbuf::Lsn = &f1; let _: &walbuf::Flaw = &f2; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Locked { path: f0, .. } = it { let _: &std::path::PathBuf = &f0; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Unusable { path: f0, problem: f1, .. } = it { let _: &std::path::PathBuf = &f0; let _: &std::string::String = &f1; } } };
const _: () = { fn check(it: walbuf::Error) { if let walbuf::Error::Invalid { 0: f0, .. } = it { let _: &std::string::String = &f0; let _ = walbuf::Error::Invalid { 0: f0 }; } } };
const _: () = { fn check(it: &walbuf::Error) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Error) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Error) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Error) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Error) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Error) { fn needs<T: std::error::Error>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Error) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::convert::From<walbuf::Error>>(_: &T) {} needs(it); } };

// walbuf::Flaw
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::MissingSegment { .. } = it { let _ = walbuf::Flaw::MissingSegment {  }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::ShortSegment { .. } = it { let _ = walbuf::Flaw::ShortSegment {  }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::Magic { 0: f0, .. } = it { let _: &u16 = &f0; let _ = walbuf::Flaw::Magic { 0: f0 }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::PageAddress { 0: f0, .. } = it { let _: &walbuf::Lsn = &f0; let _ = walbuf::Flaw::PageAddress { 0: f0 }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::PageFlags { 0: f0, .. } = it { let _: &u16 = &f0; let _ = walbuf::Flaw::PageFlags { 0: f0 }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::Timeline { 0: f0, .. } = it { let _: &u32 = &f0; let _ = walbuf::Flaw::Timeline { 0: f0 }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::OtherLog { .. } = it { let _ = walbuf::Flaw::OtherLog {  }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::Continuation { .. } = it { let _ = walbuf::Flaw::Continuation {  }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::Length { 0: f0, .. } = it { let _: &u32 = &f0; let _ = walbuf::Flaw::Length { 0: f0 }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::PrevLink { 0: f0, .. } = it { let _: &walbuf::Lsn = &f0; let _ = walbuf::Flaw::PrevLink { 0: f0 }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::Rmgr { 0: f0, .. } = it { let _: &u8 = &f0; let _ = walbuf::Flaw::Rmgr { 0: f0 }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::Checksum { .. } = it { let _ = walbuf::Flaw::Checksum {  }; } } };
const _: () = { fn check(it: walbuf::Flaw) { if let walbuf::Flaw::Body { .. } = it { let _ = walbuf::Flaw::Body {  }; } } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::error::Error>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Flaw) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };

// walbuf::Folder
const _: () = { fn check(a0: impl std::convert::AsRef<std::path::Path>) -> walbuf::Result<walbuf::Folder> { <walbuf::Folder>::open(a0) } };
const _: () = { fn check(a0: impl std::convert::AsRef<std::path::Path>, a1: u32) -> walbuf::Result<walbuf::Folder> { <walbuf::Folder>::open_timeline(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Folder) -> walbuf::LogInfo { <walbuf::Folder>::info(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Folder, a1: impl std::ops::RangeBounds<walbuf::Lsn>) -> walbuf::Result<walbuf::Records> { <walbuf::Folder>::records(a0, a1) } };
const _: () = { fn check(it: &walbuf::Folder) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Folder) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Folder) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Folder) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Folder) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Folder) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };

// walbuf::Fork
const _: () = { fn check(it: walbuf::Fork) { if let walbuf::Fork::Main { .. } = it { let _ = walbuf::Fork::Main {  }; } } };
const _: () = { fn check(it: walbuf::Fork) { if let walbuf::Fork::FreeSpaceMap { .. } = it { let _ = walbuf::Fork::FreeSpaceMap {  }; } } };
const _: () = { fn check(it: walbuf::Fork) { if let walbuf::Fork::VisibilityMap { .. } = it { let _ = walbuf::Fork::VisibilityMap {  }; } } };
const _: () = { fn check(it: walbuf::Fork) { if let walbuf::Fork::Init { .. } = it { let _ = walbuf::Fork::Init {  }; } } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::cmp::PartialOrd>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::cmp::Ord>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::hash::Hash>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Fork) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };

// walbuf::ForkChanges
const _: () = { fn check<'this>(a0: &'this walbuf::ForkChanges) -> std::option::Option<u32> { <walbuf::ForkChanges>::limit(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::ForkChanges) -> impl std::iter::Iterator<Item = u32> { <walbuf::ForkChanges>::blocks(a0) } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ForkChanges) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::Image
const _: () = { fn check<'a>(it: walbuf::Image<'a>) { if let walbuf::Image { bytes: f0, hole_offset: f1, hole_length: f2, compression: f3, apply: f4, .. } = it { let _: &&'a [u8] = &f0; let _: &u16 = &f1; let _: &u16 = &f2; let _: &std::option::Option<walbuf::Compression> = &f3; let _: &bool = &f4; } } };
const _: () = { fn check<'a>(a0: &'a [u8]) -> walbuf::Image<'a> { <walbuf::Image<'a>>::new(a0) } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Image<'a>) { fn needs<'a, T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::LogInfo
const _: () = { fn check(it: walbuf::LogInfo) { if let walbuf::LogInfo { version: f0, system_id: f1, timeline: f2, segment_size: f3, oldest: f4, limit: f5, .. } = it { let _: &walbuf::Version = &f0; let _: &u64 = &f1; let _: &u32 = &f2; let _: &u64 = &f3; let _: &walbuf::Lsn = &f4; let _: &walbuf::Lsn = &f5; } } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogInfo) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::LogicalReader
const _: () = { fn check<'this>(a0: &'this mut walbuf::LogicalReader) -> walbuf::Result<std::option::Option<walbuf::Message<'this>>> { <walbuf::LogicalReader>::read(a0) } };
const _: () = { fn check<'this>(a0: &'this mut walbuf::LogicalReader, a1: std::time::Duration) -> walbuf::Result<std::option::Option<walbuf::Message<'this>>> { <walbuf::LogicalReader>::read_timeout(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this mut walbuf::LogicalReader) -> walbuf::Result<std::option::Option<walbuf::Message<'this>>> { <walbuf::LogicalReader>::try_read(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::LogicalReader) -> walbuf::Lsn { <walbuf::LogicalReader>::position(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::LogicalReader) -> bool { <walbuf::LogicalReader>::is_finished(a0) } };
const _: () = { fn check(it: &walbuf::LogicalReader) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogicalReader) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogicalReader) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogicalReader) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::LogicalReader) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };

// walbuf::Lsn
const _: () = { fn check(it: walbuf::Lsn) { if let walbuf::Lsn { 0: f0, .. } = it { let _: &u64 = &f0; let _ = walbuf::Lsn { 0: f0 }; } } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::cmp::PartialOrd>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::cmp::Ord>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::hash::Hash>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::str::FromStr>(_: &T) {} needs(it); } };
const _: () = { fn check(it: *const <walbuf::Lsn as std::str::FromStr>::Err) -> *const walbuf::ParseLsnError { it } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::convert::From<walbuf::StartLsn>>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::convert::From<walbuf::EndLsn>>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::convert::From<walbuf::Lsn>>(_: &T) {} needs(it); } };

// walbuf::MAX_RECORD_LEN
const _: () = { const _: usize = walbuf::MAX_RECORD_LEN; const _: () = assert!(walbuf::MAX_RECORD_LEN == 1_069_547_520usize); };

// walbuf::Mark
const _: () = { fn check(it: walbuf::Mark) { if let walbuf::Mark::Flushed { .. } = it { let _ = walbuf::Mark::Flushed {  }; } } };
const _: () = { fn check(it: walbuf::Mark) { if let walbuf::Mark::Written { .. } = it { let _ = walbuf::Mark::Written {  }; } } };
const _: () = { fn check(it: walbuf::Mark) { if let walbuf::Mark::Inserted { .. } = it { let _ = walbuf::Mark::Inserted {  }; } } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Mark) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::Marks
const _: () = { fn check(it: walbuf::Marks) { if let walbuf::Marks { flushed: f0, written: f1, inserted: f2, reserved: f3, .. } = it { let _: &walbuf::EndLsn = &f0; let _: &walbuf::EndLsn = &f1; let _: &walbuf::EndLsn = &f2; let _: &walbuf::EndLsn = &f3; } } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Marks) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::Message
const _: () = { fn check<'a>(it: walbuf::Message<'a>) { if let walbuf::Message { span: f0, database: f1, transactional: f2, prefix: f3, payload: f4, .. } = it { let _: &walbuf::Span = &f0; let _: &u32 = &f1; let _: &bool = &f2; let _: &&'a [u8] = &f3; let _: &&'a [u8] = &f4; } } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Message<'a>) { fn needs<'a, T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::NewRecord
const _: () = { fn check<'a>(it: walbuf::NewRecord<'a>) { if let walbuf::NewRecord { rmgr: f0, info: f1, xid: f2, blocks: f3, origin: f4, toplevel_xid: f5, main_data: f6, .. } = it { let _: &walbuf::Rmgr = &f0; let _: &u8 = &f1; let _: &u32 = &f2; let _: &&'a [walbuf::Block<'a>] = &f3; let _: &std::option::Option<u16> = &f4; let _: &std::option::Option<u32> = &f5; let _: &&'a [u8] = &f6; } } };
const _: () = { fn check<'a>(a0: walbuf::Rmgr, a1: u8) -> walbuf::NewRecord<'a> { <walbuf::NewRecord<'a>>::new(a0, a1) } };
const _: () = { fn check<'a>(it: &walbuf::NewRecord<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::NewRecord<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::NewRecord<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::NewRecord<'a>) { fn needs<'a, T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::NewRecord<'a>) { fn needs<'a, T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::NewRecord<'a>) { fn needs<'a, T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::NewRecord<'a>) { fn needs<'a, T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::NewRecord<'a>) { fn needs<'a, T: std::fmt::Debug>(_: &T) {} needs(it); } };

// walbuf::Options
const _: () = { fn check() -> walbuf::Options { <walbuf::Options>::new() } };
const _: () = { fn check(a0: walbuf::Options, a1: u64) -> walbuf::Options { <walbuf::Options>::segment_size(a0, a1) } };
const _: () = { fn check(a0: walbuf::Options, a1: walbuf::Version) -> walbuf::Options { <walbuf::Options>::version(a0, a1) } };
const _: () = { fn check(a0: walbuf::Options, a1: usize) -> walbuf::Options { <walbuf::Options>::buffers(a0, a1) } };
const _: () = { fn check(a0: walbuf::Options, a1: walbuf::PrepareAhead) -> walbuf::Options { <walbuf::Options>::prepare_ahead(a0, a1) } };
const _: () = { fn check(a0: walbuf::Options, a1: std::option::Option<std::time::Duration>) -> walbuf::Options { <walbuf::Options>::flush_interval(a0, a1) } };
const _: () = { fn check(a0: walbuf::Options, a1: bool) -> walbuf::Options { <walbuf::Options>::direct_io(a0, a1) } };
const _: () = { fn check(a0: walbuf::Options, a1: u64) -> walbuf::Options { <walbuf::Options>::max_pinned(a0, a1) } };
const _: () = { fn check(a0: walbuf::Options, a1: u32) -> walbuf::Options { <walbuf::Options>::spare_segments(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Options, a1: impl std::convert::AsRef<std::path::Path>) -> walbuf::Result<walbuf::Wal> { <walbuf::Options>::open(a0, a1) } };
const _: () = { fn check(it: &walbuf::Options) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Options) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Options) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Options) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Options) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Options) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Options) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Options) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };

// walbuf::PAGE_SIZE
const _: () = { const _: usize = walbuf::PAGE_SIZE; const _: () = assert!(walbuf::PAGE_SIZE == 8_192usize); };

// walbuf::ParseLsnError
const _: () = { fn check(it: walbuf::ParseLsnError) { if let walbuf::ParseLsnError { .. } = it { } } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::error::Error>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ParseLsnError) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };

// walbuf::Pin
const _: () = { fn check<'this>(a0: &'this walbuf::Pin, a1: impl std::convert::Into<walbuf::Lsn>) { <walbuf::Pin>::advance(a0, a1) } };
const _: () = { fn check(it: &walbuf::Pin) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Pin) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Pin) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Pin) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Pin) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };

// walbuf::PrepareAhead
const _: () = { fn check(it: walbuf::PrepareAhead) { if let walbuf::PrepareAhead::Pages { 0: f0, .. } = it { let _: &usize = &f0; let _ = walbuf::PrepareAhead::Pages { 0: f0 }; } } };
const _: () = { fn check(it: walbuf::PrepareAhead) { if let walbuf::PrepareAhead::AllWritten { .. } = it { let _ = walbuf::PrepareAhead::AllWritten {  }; } } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::PrepareAhead) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::ReadOptions
const _: () = { fn check(a0: impl std::convert::Into<walbuf::Lsn>) -> walbuf::ReadOptions { <walbuf::ReadOptions>::new(a0) } };
const _: () = { fn check(a0: walbuf::ReadOptions, a1: impl std::convert::Into<walbuf::Lsn>) -> walbuf::ReadOptions { <walbuf::ReadOptions>::until(a0, a1) } };
const _: () = { fn check(a0: walbuf::ReadOptions, a1: walbuf::Mark) -> walbuf::ReadOptions { <walbuf::ReadOptions>::bound(a0, a1) } };
const _: () = { fn check(a0: walbuf::ReadOptions, a1: bool) -> walbuf::ReadOptions { <walbuf::ReadOptions>::files_only(a0, a1) } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::convert::From<walbuf::Lsn>>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::convert::From<walbuf::StartLsn>>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::convert::From<walbuf::EndLsn>>(_: &T) {} needs(it); } };

// walbuf::ReadStats
const _: () = { fn check(it: walbuf::ReadStats) { if let walbuf::ReadStats { buffer_hits: f0, buffer_bytes: f1, file_reads: f2, file_bytes: f3, .. } = it { let _: &u64 = &f0; let _: &u64 = &f1; let _: &u64 = &f2; let _: &u64 = &f3; } } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadStats) { fn needs<T: std::ops::Add>(_: &T) {} needs(it); } };
const _: () = { fn check(it: *const <walbuf::ReadStats as std::ops::Add>::Output) -> *const walbuf::ReadStats { it } };

// walbuf::Reader
const _: () = { fn check<'this>(a0: &'this mut walbuf::Reader) -> walbuf::Result<std::option::Option<walbuf::Record<'this>>> { <walbuf::Reader>::read(a0) } };
const _: () = { fn check<'this>(a0: &'this mut walbuf::Reader, a1: std::time::Duration) -> walbuf::Result<std::option::Option<walbuf::Record<'this>>> { <walbuf::Reader>::read_timeout(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this mut walbuf::Reader) -> walbuf::Result<std::option::Option<walbuf::Record<'this>>> { <walbuf::Reader>::try_read(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Reader) -> walbuf::Lsn { <walbuf::Reader>::position(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Reader) -> bool { <walbuf::Reader>::is_finished(a0) } };
const _: () = { fn check(it: &walbuf::Reader) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Reader) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Reader) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Reader) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Reader) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };

// walbuf::Record
const _: () = { fn check<'a>(it: walbuf::Record<'a>) { if let walbuf::Record { span: f0, prev: f1, rmgr: f2, info: f3, xid: f4, origin: f5, toplevel_xid: f6, main_data: f7, .. } = it { let _: &walbuf::Span = &f0; let _: &std::option::Option<walbuf::StartLsn> = &f1; let _: &walbuf::Rmgr = &f2; let _: &u8 = &f3; let _: &u32 = &f4; let _: &std::option::Option<u16> = &f5; let _: &std::option::Option<u32> = &f6; let _: &&'a [u8] = &f7; } } };
const _: () = { fn check<'this, 'a>(a0: &'this walbuf::Record<'a>) -> &'a [u8] { <walbuf::Record<'a>>::bytes(a0) } };
const _: () = { fn check<'this, 'a>(a0: &'this walbuf::Record<'a>) -> &'a [u8] { <walbuf::Record<'a>>::body(a0) } };
const _: () = { fn check<'this, 'a>(a0: &'this walbuf::Record<'a>) -> impl std::iter::Iterator<Item = walbuf::Block<'a>> + use<'a> { <walbuf::Record<'a>>::blocks(a0) } };
const _: () = { fn check<'this, 'a>(a0: &'this walbuf::Record<'a>) -> std::option::Option<walbuf::Message<'a>> { <walbuf::Record<'a>>::message(a0) } };
const _: () = { fn check<'this, 'a>(a0: &'this walbuf::Record<'a>) -> walbuf::RecordBuf { <walbuf::Record<'a>>::to_buf(a0) } };
const _: () = { fn check<'a>(it: &walbuf::Record<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Record<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Record<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Record<'a>) { fn needs<'a, T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Record<'a>) { fn needs<'a, T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Record<'a>) { fn needs<'a, T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Record<'a>) { fn needs<'a, T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check<'a>(it: &walbuf::Record<'a>) { fn needs<'a, T: std::fmt::Debug>(_: &T) {} needs(it); } };

// walbuf::RecordBuf
const _: () = { fn check<'this>(a0: &'this walbuf::RecordBuf) -> walbuf::Record<'this> { <walbuf::RecordBuf>::as_record(a0) } };
const _: () = { fn check(it: &walbuf::RecordBuf) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::RecordBuf) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::RecordBuf) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::RecordBuf) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::RecordBuf) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::RecordBuf) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::RecordBuf) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };

// walbuf::Records
const _: () = { fn check<'this>(a0: &'this mut walbuf::Records) -> walbuf::Result<std::option::Option<walbuf::Record<'this>>> { <walbuf::Records>::read(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Records) -> std::option::Option<(walbuf::Lsn, walbuf::Flaw)> { <walbuf::Records>::end_of_wal(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Records) -> walbuf::Result<u64> { <walbuf::Records>::bytes_beyond_end(a0) } };
const _: () = { fn check(it: &walbuf::Records) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Records) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Records) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Records) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Records) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };

// walbuf::Recovery
const _: () = { fn check(it: walbuf::Recovery) { if let walbuf::Recovery { end: f0, cut_bytes: f1, abandoned: f2, .. } = it { let _: &walbuf::EndLsn = &f0; let _: &u64 = &f1; let _: &std::option::Option<walbuf::StartLsn> = &f2; } } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Recovery) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::Relation
const _: () = { fn check(it: walbuf::Relation) { if let walbuf::Relation { tablespace: f0, database: f1, number: f2, .. } = it { let _: &u32 = &f0; let _: &u32 = &f1; let _: &u32 = &f2; let _ = walbuf::Relation { tablespace: f0, database: f1, number: f2 }; } } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::cmp::PartialOrd>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::cmp::Ord>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::hash::Hash>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Relation) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };

// walbuf::Result
const _: () = { fn check<T, E>(it: walbuf::Result<T, E>) -> std::result::Result<T, E> { it } };

// walbuf::Rmgr
const _: () = { fn check(it: walbuf::Rmgr) { if let walbuf::Rmgr { 0: f0, .. } = it { let _: &u8 = &f0; let _ = walbuf::Rmgr { 0: f0 }; } } };
const _: () = { const _: walbuf::Rmgr = <walbuf::Rmgr>::XLOG; };
const _: () = { const _: walbuf::Rmgr = <walbuf::Rmgr>::TRANSACTION; };
const _: () = { const _: walbuf::Rmgr = <walbuf::Rmgr>::STORAGE; };
const _: () = { const _: walbuf::Rmgr = <walbuf::Rmgr>::DATABASE; };
const _: () = { const _: walbuf::Rmgr = <walbuf::Rmgr>::HEAP; };
const _: () = { const _: walbuf::Rmgr = <walbuf::Rmgr>::GENERIC; };
const _: () = { const _: walbuf::Rmgr = <walbuf::Rmgr>::LOGICAL_MESSAGE; };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::hash::Hash>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Rmgr) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };

// walbuf::Sender
const _: () = { fn check(a0: &walbuf::Wal, a1: impl std::convert::AsRef<std::path::Path>, a2: walbuf::SenderOptions) -> walbuf::Result<walbuf::Sender> { <walbuf::Sender>::start(a0, a1, a2) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Sender) -> &'this std::path::Path { <walbuf::Sender>::path(a0) } };
const _: () = { fn check(it: &walbuf::Sender) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Sender) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Sender) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };

// walbuf::SenderOptions
const _: () = { fn check(it: walbuf::SenderOptions) { if let walbuf::SenderOptions { port: f0, max_clients: f1, timeout: f2, from_oldest: f3, .. } = it { let _: &u16 = &f0; let _: &usize = &f1; let _: &std::time::Duration = &f2; let _: &bool = &f3; } } };
const _: () = { fn check(it: &walbuf::SenderOptions) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::SenderOptions) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::SenderOptions) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::SenderOptions) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::SenderOptions) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::SenderOptions) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::SenderOptions) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::SenderOptions) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };

// walbuf::Span
const _: () = { fn check(it: walbuf::Span) { if let walbuf::Span { start: f0, end: f1, .. } = it { let _: &walbuf::StartLsn = &f0; let _: &walbuf::EndLsn = &f1; let _ = walbuf::Span { start: f0, end: f1 }; } } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Span) { fn needs<T: std::hash::Hash>(_: &T) {} needs(it); } };

// walbuf::StartLsn
const _: () = { fn check(it: walbuf::StartLsn) { if let walbuf::StartLsn { 0: f0, .. } = it { let _: &u64 = &f0; let _ = walbuf::StartLsn { 0: f0 }; } } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::cmp::PartialOrd>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::cmp::Ord>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::hash::Hash>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Lsn) { fn needs<T: std::convert::From<walbuf::StartLsn>>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::StartLsn) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::ReadOptions) { fn needs<T: std::convert::From<walbuf::StartLsn>>(_: &T) {} needs(it); } };

// walbuf::Stats
const _: () = { fn check(it: walbuf::Stats) { if let walbuf::Stats { reads: f0, local: f1, logical: f2, physical: f3, summarizer: f4, writes: f5, written_bytes: f6, syncs: f7, forced_evictions: f8, .. } = it { let _: &walbuf::ReadStats = &f0; let _: &walbuf::ReadStats = &f1; let _: &walbuf::ReadStats = &f2; let _: &walbuf::ReadStats = &f3; let _: &walbuf::ReadStats = &f4; let _: &u64 = &f5; let _: &u64 = &f6; let _: &u64 = &f7; let _: &u64 = &f8; } } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Stats) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::Summarizer
const _: () = { fn check<'this>(a0: &'this mut walbuf::Summarizer, a1: std::time::Duration) -> walbuf::Result<u64> { <walbuf::Summarizer>::catch_up(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this mut walbuf::Summarizer) -> walbuf::Summary { <walbuf::Summarizer>::take(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Summarizer) -> walbuf::Lsn { <walbuf::Summarizer>::position(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Summarizer) -> bool { <walbuf::Summarizer>::is_finished(a0) } };
const _: () = { fn check(it: &walbuf::Summarizer) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summarizer) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summarizer) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summarizer) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summarizer) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };

// walbuf::Summary
const _: () = { fn check(it: walbuf::Summary) { if let walbuf::Summary { timeline: f0, start: f1, end: f2, .. } = it { let _: &u32 = &f0; let _: &walbuf::Lsn = &f1; let _: &walbuf::Lsn = &f2; } } };
const _: () = { fn check<'this>(a0: &'this walbuf::Summary, a1: impl std::convert::AsRef<std::path::Path>) -> walbuf::Result<std::path::PathBuf> { <walbuf::Summary>::write_into(a0, a1) } };
const _: () = { fn check(a0: u32, a1: walbuf::Lsn) -> walbuf::Summary { <walbuf::Summary>::new(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this mut walbuf::Summary, a1: &walbuf::Record<'_>) -> walbuf::Result<()> { <walbuf::Summary>::add(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Summary) -> impl std::iter::Iterator<Item = (walbuf::Relation, walbuf::Fork, &'this walbuf::ForkChanges)> { <walbuf::Summary>::forks(a0) } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Summary) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::Version
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::cmp::PartialOrd>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::cmp::Ord>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::hash::Hash>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::convert::TryFrom<u32>>(_: &T) {} needs(it); } };
const _: () = { fn check(it: *const <walbuf::Version as std::convert::TryFrom<u32>>::Error) -> *const walbuf::Error { it } };
const _: () = { fn check(it: &u32) { fn needs<T: std::convert::From<walbuf::Version>>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Version) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };

// walbuf::Wal
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: impl std::convert::Into<walbuf::ReadOptions>) -> walbuf::Result<walbuf::Reader> { <walbuf::Wal>::reader(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: std::option::Option<&str>, a2: impl std::convert::Into<walbuf::ReadOptions>) -> walbuf::Result<walbuf::LogicalReader> { <walbuf::Wal>::logical_reader(a0, a1, a2) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: impl std::convert::Into<walbuf::ReadOptions>) -> walbuf::Result<walbuf::ByteReader> { <walbuf::Wal>::byte_reader(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: impl std::convert::Into<walbuf::ReadOptions>) -> walbuf::Result<walbuf::Summarizer> { <walbuf::Wal>::summarizer(a0, a1) } };
const _: () = { fn check(a0: impl std::convert::AsRef<std::path::Path>) -> walbuf::Result<walbuf::Wal> { <walbuf::Wal>::open(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: &[u8]) -> walbuf::Result<walbuf::Span> { <walbuf::Wal>::append(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: &str, a2: &[u8]) -> walbuf::Result<walbuf::Span> { <walbuf::Wal>::append_message(a0, a1, a2) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: &walbuf::NewRecord<'_>) -> walbuf::Result<walbuf::Span> { <walbuf::Wal>::append_record(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: &walbuf::Record<'_>) -> walbuf::Result<walbuf::Span> { <walbuf::Wal>::append_copy(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal) -> walbuf::Result<walbuf::Span> { <walbuf::Wal>::switch_segment(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: walbuf::EndLsn) -> walbuf::Result<()> { <walbuf::Wal>::flush(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: impl std::convert::Into<walbuf::Lsn>) -> walbuf::Result<walbuf::Pin> { <walbuf::Wal>::pin(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal, a1: impl std::convert::Into<walbuf::Lsn>) -> walbuf::Result<walbuf::Lsn> { <walbuf::Wal>::remove_before(a0, a1) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal) -> walbuf::Marks { <walbuf::Wal>::marks(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal) -> walbuf::Stats { <walbuf::Wal>::stats(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal) -> walbuf::LogInfo { <walbuf::Wal>::info(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal) -> walbuf::Recovery { <walbuf::Wal>::recovery(a0) } };
const _: () = { fn check<'this>(a0: &'this walbuf::Wal) -> walbuf::Result<()> { <walbuf::Wal>::close(a0) } };
const _: () = { fn check(it: &walbuf::Wal) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Wal) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Wal) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Wal) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
const _: () = { fn check(it: &walbuf::Wal) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };

// walbuf::pool::BulkWriter
#[cfg(feature = "pool")] const _: () = { fn check<'this, 'a>(a0: &'this mut walbuf::pool::BulkWriter<'a>) -> std::result::Result<walbuf::pool::Page<'a>, walbuf::pool::Error> { <walbuf::pool::BulkWriter<'a>>::extend(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::BulkWriter<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::BulkWriter<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::BulkWriter<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };

// walbuf::pool::DataFile
#[cfg(feature = "pool")] const _: () = { fn check<'a>(a0: walbuf::pool::DataFile<'a>) -> u32 { <walbuf::pool::DataFile<'a>>::blocks(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(a0: walbuf::pool::DataFile<'a>, a1: u32) -> std::result::Result<walbuf::pool::Page<'a>, walbuf::pool::Error> { <walbuf::pool::DataFile<'a>>::read(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(a0: walbuf::pool::DataFile<'a>) -> std::result::Result<walbuf::pool::Page<'a>, walbuf::pool::Error> { <walbuf::pool::DataFile<'a>>::extend(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a, I: std::iter::IntoIterator<Item = u32>>(a0: walbuf::pool::DataFile<'a>, a1: I) -> walbuf::pool::ReadStream<'a, I::IntoIter> { <walbuf::pool::DataFile<'a>>::stream(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(a0: walbuf::pool::DataFile<'a>, a1: usize, a2: walbuf::pool::Eviction) -> walbuf::pool::BulkWriter<'a> { <walbuf::pool::DataFile<'a>>::bulk_writer(a0, a1, a2) } };
#[cfg(feature = "pool")] const _: () = { fn check(a0: walbuf::pool::DataFile<'_>, a1: std::ops::Range<u32>, a2: walbuf::pool::PageLayout) -> std::result::Result<std::option::Option<walbuf::EndLsn>, walbuf::pool::Error> { <walbuf::pool::DataFile<'_>>::log_newpage_range(a0, a1, a2) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::DataFile<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::DataFile<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::DataFile<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::DataFile<'a>) { fn needs<'a, T: std::clone::Clone>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::DataFile<'a>) { fn needs<'a, T: std::marker::Copy>(_: &T) {} needs(it); } };

// walbuf::pool::Error
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::Error) { if let walbuf::pool::Error::AllPinned { frames: f0, .. } = it { let _: &usize = &f0; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::Error) { if let walbuf::pool::Error::NoSuchBlock { path: f0, block: f1, blocks: f2, .. } = it { let _: &std::path::PathBuf = &f0; let _: &u32 = &f1; let _: &u32 = &f2; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::Error) { if let walbuf::pool::Error::Unreadable { path: f0, block: f1, cause: f2, .. } = it { let _: &std::path::PathBuf = &f0; let _: &u32 = &f1; let _: &std::sync::Arc<std::io::Error> = &f2; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::Error) { if let walbuf::pool::Error::Storage { 0: f0, .. } = it { let _: &walbuf::Error = &f0; let _ = walbuf::pool::Error::Storage { 0: f0 }; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::error::Error>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Error) { fn needs<T: std::convert::From<walbuf::Error>>(_: &T) {} needs(it); } };

// walbuf::pool::Eviction
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::Eviction) { if let walbuf::pool::Eviction::Plain { .. } = it { let _ = walbuf::pool::Eviction::Plain {  }; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::Eviction) { if let walbuf::pool::Eviction::Eager { .. } = it { let _ = walbuf::pool::Eviction::Eager {  }; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Eviction) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::pool::IoMethod
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::IoMethod) { if let walbuf::pool::IoMethod::Sync { .. } = it { let _ = walbuf::pool::IoMethod::Sync {  }; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::IoMethod) { if let walbuf::pool::IoMethod::Worker { .. } = it { let _ = walbuf::pool::IoMethod::Worker {  }; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::IoMethod) { if let walbuf::pool::IoMethod::IoUring { .. } = it { let _ = walbuf::pool::IoMethod::IoUring {  }; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::IoMethod) { fn needs<T: std::fmt::Display>(_: &T) {} needs(it); } };

// walbuf::pool::Options
#[cfg(feature = "pool")] const _: () = { fn check() -> walbuf::pool::Options { <walbuf::pool::Options>::new() } };
#[cfg(feature = "pool")] const _: () = { fn check(a0: walbuf::pool::Options, a1: usize) -> walbuf::pool::Options { <walbuf::pool::Options>::frames(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check(a0: walbuf::pool::Options, a1: walbuf::pool::IoMethod) -> walbuf::pool::Options { <walbuf::pool::Options>::io_method(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check(a0: walbuf::pool::Options, a1: usize) -> walbuf::pool::Options { <walbuf::pool::Options>::workers(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check(a0: walbuf::pool::Options, a1: usize) -> walbuf::pool::Options { <walbuf::pool::Options>::combine_limit(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check(a0: walbuf::pool::Options, a1: usize) -> walbuf::pool::Options { <walbuf::pool::Options>::io_concurrency(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check(a0: walbuf::pool::Options, a1: bool) -> walbuf::pool::Options { <walbuf::pool::Options>::direct_io(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this walbuf::pool::Options, a1: std::sync::Arc<walbuf::Wal>, a2: impl std::convert::AsRef<std::path::Path>) -> std::result::Result<walbuf::pool::Pool, walbuf::pool::Error> { <walbuf::pool::Options>::open(a0, a1, a2) } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Options) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Options) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Options) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Options) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Options) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Options) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Options) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Options) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };

// walbuf::pool::Page
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this walbuf::pool::Page<'_>) -> u32 { <walbuf::pool::Page<'_>>::block(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this walbuf::pool::Page<'_>) -> walbuf::pool::ReadGuard<'this> { <walbuf::pool::Page<'_>>::read(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this walbuf::pool::Page<'_>) -> walbuf::pool::WriteGuard<'this> { <walbuf::pool::Page<'_>>::write(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::Page<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::Page<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::Page<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Page<'_>) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };

// walbuf::pool::PageLayout
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::PageLayout) { if let walbuf::pool::PageLayout::Standard { .. } = it { let _ = walbuf::pool::PageLayout::Standard {  }; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::PageLayout) { if let walbuf::pool::PageLayout::Opaque { .. } = it { let _ = walbuf::pool::PageLayout::Opaque {  }; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::PageLayout) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::pool::Pool
#[cfg(feature = "pool")] const _: () = { fn check(a0: std::sync::Arc<walbuf::Wal>, a1: impl std::convert::AsRef<std::path::Path>) -> std::result::Result<walbuf::pool::Pool, walbuf::pool::Error> { <walbuf::pool::Pool>::open(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this walbuf::pool::Pool, a1: walbuf::Relation, a2: walbuf::Fork) -> std::result::Result<walbuf::pool::DataFile<'this>, walbuf::pool::Error> { <walbuf::pool::Pool>::file(a0, a1, a2) } };
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this walbuf::pool::Pool) -> std::result::Result<(), walbuf::pool::Error> { <walbuf::pool::Pool>::checkpoint(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this walbuf::pool::Pool) -> walbuf::pool::Stats { <walbuf::pool::Pool>::stats(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Pool) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Pool) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Pool) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };

// walbuf::pool::ReadGuard
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this walbuf::pool::ReadGuard<'_>) -> walbuf::EndLsn { <walbuf::pool::ReadGuard<'_>>::lsn(a0) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::ReadGuard<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::ReadGuard<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::ReadGuard<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::ReadGuard<'_>) { fn needs<T: std::ops::Deref>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: *const <walbuf::pool::ReadGuard<'_> as std::ops::Deref>::Target) -> *const [u8; 8192] { it } };

// walbuf::pool::ReadStream
#[cfg(feature = "pool")] const _: () = { fn check<'this, I>(a0: &'this mut walbuf::pool::ReadStream<'_, I>, a1: impl std::iter::IntoIterator<IntoIter = I>) { <walbuf::pool::ReadStream<'_, I>>::reset(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a, I>(it: &walbuf::pool::ReadStream<'a, I>) where I: std::marker::Send { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a, I>(it: &walbuf::pool::ReadStream<'a, I>) where I: std::marker::Sync { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a, I>(it: &walbuf::pool::ReadStream<'a, I>) where I: std::marker::Unpin { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a, I: std::iter::Iterator<Item = u32>>(it: &walbuf::pool::ReadStream<'a, I>) { fn needs<'a, T: std::iter::Iterator>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a, I: std::iter::Iterator<Item = u32>>(it: *const <walbuf::pool::ReadStream<'a, I> as std::iter::Iterator>::Item) -> *const std::result::Result<walbuf::pool::Page<'a>, walbuf::pool::Error> { it } };

// walbuf::pool::Stats
#[cfg(feature = "pool")] const _: () = { fn check(it: walbuf::pool::Stats) { if let walbuf::pool::Stats { hits: f0, reads: f1, background_reads: f2, blocks_read: f3, writes: f4, blocks_written: f5, eager_blocks: f6, wal_flushes: f7, wal_wait: f8, pinned: f9, .. } = it { let _: &u64 = &f0; let _: &u64 = &f1; let _: &u64 = &f2; let _: &u64 = &f3; let _: &u64 = &f4; let _: &u64 = &f5; let _: &u64 = &f6; let _: &u64 = &f7; let _: &std::time::Duration = &f8; let _: &usize = &f9; } } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::panic::UnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::panic::RefUnwindSafe>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::clone::Clone>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::marker::Copy>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::fmt::Debug>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::default::Default>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::cmp::PartialEq>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::Stats) { fn needs<T: std::cmp::Eq>(_: &T) {} needs(it); } };

// walbuf::pool::WriteGuard
#[cfg(feature = "pool")] const _: () = { fn check<'this>(a0: &'this mut walbuf::pool::WriteGuard<'_>, a1: walbuf::EndLsn) { <walbuf::pool::WriteGuard<'_>>::mark_dirty(a0, a1) } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::WriteGuard<'a>) { fn needs<'a, T: std::marker::Send>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::WriteGuard<'a>) { fn needs<'a, T: std::marker::Sync>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check<'a>(it: &walbuf::pool::WriteGuard<'a>) { fn needs<'a, T: std::marker::Unpin>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::WriteGuard<'_>) { fn needs<T: std::ops::Deref>(_: &T) {} needs(it); } };
#[cfg(feature = "pool")] const _: () = { fn check(it: *const <walbuf::pool::WriteGuard<'_> as std::ops::Deref>::Target) -> *const [u8; 8192] { it } };
#[cfg(feature = "pool")] const _: () = { fn check(it: &walbuf::pool::WriteGuard<'_>) { fn needs<T: std::ops::DerefMut>(_: &T) {} needs(it); } };
