//! The types that the harness's C shares with us. A test makes model/harness/include/interface.h from this
//! file, and fails if that is out of date.

use std::ffi::{c_char, c_int};

/// The bytes of a page.
pub const PAGE: u64 = 64;
/// The bytes of a segment.
pub const SEGMENT: u64 = 4 * PAGE;
/// The most backends in a scenario.
pub const MAX_BACKENDS: usize = 7;
/// The most outcomes of a scenario.
pub const MAX_OUTCOMES: usize = 8;
/// What a backend may take with palloc.
pub const HEAP_BYTES: usize = 1 << 20;

pub type Function = unsafe extern "C-unwind" fn();
pub type OptionalFunction = Option<unsafe extern "C-unwind" fn()>;

#[repr(C)]
pub struct RawBackend {
    pub name: *const c_char,
    pub run: OptionalFunction,
}

/// Backends on a small log, and what they must get up to.
#[repr(C)]
pub struct RawScenario {
    pub name: *const c_char,
    /// One sentence on what races with what.
    pub about: *const c_char,
    /// Runs first, alone and in a backend of its own. It may be NULL.
    pub setup: OptionalFunction,
    pub backends: [RawBackend; MAX_BACKENDS],
    /// Some execution must pass each of these to walbuf_reach, or the search is inconclusive.
    pub outcomes: [*const c_char; MAX_OUTCOMES],
    /// wal_buffers, in pages. 0 stands for 2.
    pub buffers: c_int,
    /// The bound of the complete search. --deep adds one.
    pub preemptions: c_int,
    /// The most stale reads in one execution. 0 stands for no limit.
    pub stale_reads: c_int,
    /// If this is not 0, so many executions are sampled in place of a complete search.
    pub samples: c_int,
    /// Whether power fails, at any step or after the last. The server must then recover.
    pub power_fails: bool,
    /// The most system calls that fail, or write only a part, in one execution.
    pub failed_calls: c_int,
}

/// What a named variable is to the checker.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "C makes the values")]
pub enum NameRole {
    Number,
    Position,
    LockState,
    Pages,
    Tag,
    Inserted,
    Written,
    Flushed,
}

/// A frame pointer: the address of the caller's frame pointer, which the return address follows.
pub type Frame = *const usize;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(dead_code, reason = "C makes the values")]
pub enum AccessKind {
    Load,
    Store,
    VolatileLoad,
    VolatileStore,
    /// One of C11's.
    AtomicLoad,
    AtomicStore,
}

/// What a backend does with its own memory.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "C makes the values")]
pub enum PrivateUse {
    Read,
    /// It has the bytes compared with the specification.
    Compare,
    Overwrite,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "C makes the values")]
pub enum Update {
    Exchange,
    Add,
    And,
    Or,
    Xor,
    CompareExchange,
}

/// What ends a backend's sleep. Each backend has one of each, and each counts its posts.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "C makes the values")]
pub enum Waker {
    Semaphore,
    Signal,
}

/// What a path is looked up for.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "C makes the values")]
pub enum Lookup {
    Look,
    Read,
    Write,
    /// To write, and to make the file if there is none.
    Create,
    CreateNew,
    CreateFolder,
}

/// What the library calls. The engine abandons an execution by unwinding its backends through these.
#[repr(C)]
pub struct Calls {
    /// Comes just before a load or a store. Each `order` is one of the __ATOMIC_ constants.
    pub access_memory: extern "C-unwind" fn(Frame, address: usize, length: usize, AccessKind, order: c_int),
    /// Makes a read-modify-write, and returns the value that it has read.
    pub update: extern "C-unwind" fn(
        Frame,
        address: usize,
        length: usize,
        Update,
        operand: u64,
        expected: u64,
        order: c_int,
        failure_order: c_int,
    ) -> u64,
    /// Comes just before a copy from shared memory to the backend's own.
    pub copy_out: extern "C-unwind" fn(Frame, address: usize, length: usize, to: usize),
    /// Comes before any use of the backend's own memory that overlaps the watched bytes.
    pub use_private: extern "C-unwind" fn(Frame, address: usize, length: usize, PrivateUse),
    pub fence: extern "C-unwind" fn(Frame, order: c_int),
    pub take_spinlock: extern "C-unwind" fn(Frame, address: usize, expression: *const c_char),
    pub release_spinlock: extern "C-unwind" fn(Frame, address: usize),
    pub post: extern "C-unwind" fn(Frame, backend: usize, Waker),
    /// Says whether a post has ended the wait, and not its time-out.
    pub await_post: extern "C-unwind" fn(Frame, backend: usize, Waker, has_time_out: bool) -> bool,
    /// Sends a signal that has a handler. It also posts HOST_WAKER_SIGNAL.
    pub send_signal: extern "C-unwind" fn(Frame, backend: usize, signal: c_int),
    /// The signals that have come since the last call, with a bit for each number.
    pub take_signals: extern "C-unwind" fn(Frame) -> u32,
    /// A sleep in a loop that polls shared memory. A timed one may also stand alone.
    pub sleep: extern "C-unwind" fn(Frame, is_timed: bool),

    pub reach: extern "C-unwind" fn(Frame, outcome: *const c_char),
    /// With no property, the message says what is unsupported.
    pub fail: extern "C-unwind" fn(Frame, property: *const c_char, message: *const c_char),
    pub note: extern "C-unwind" fn(Frame, deed: *const c_char, address: usize),
    pub name: extern "C-unwind" fn(Frame, address: usize, length: usize, NameRole, name: *const c_char),

    /// Returns the number of a file or a folder. Like each call that returns an intptr_t, it returns -errno if it
    /// fails.
    pub find: extern "C-unwind" fn(Frame, path: *const c_char, Lookup) -> isize,
    pub is_folder: extern "C-unwind" fn(Frame, number: usize) -> bool,
    pub length: extern "C-unwind" fn(Frame, file: usize) -> usize,
    /// A folder reads as its names, each of which ends with a zero.
    pub read: extern "C-unwind" fn(Frame, number: usize, offset: usize, to: *mut u8, length: usize) -> isize,
    pub write:
        extern "C-unwind" fn(Frame, file: usize, offset: usize, from: *const u8, length: usize) -> isize,
    pub set_length: extern "C-unwind" fn(Frame, file: usize, length: usize) -> isize,
    pub sync: extern "C-unwind" fn(Frame, number: usize) -> isize,
    /// A `to` of NULL removes the name.
    pub rename: extern "C-unwind" fn(Frame, from: *const c_char, to: *const c_char) -> isize,
    /// Ends all of the scenario's backends.
    pub crash: extern "C-unwind" fn(Frame, loses_power: bool),
    /// Puts shared memory back to what it was before the startup process ran. No other backend may be running.
    pub restart: extern "C-unwind" fn(Frame),

    /// The host watches `link` until the tree has filled in the record's xl_prev there. Returns the
    /// record's number.
    pub begin_record: extern "C-unwind" fn(
        Frame,
        bytes: *const u8,
        length: usize,
        link: *const u64,
        is_switch: bool,
    ) -> usize,
    /// An `end` of 0 says that nothing was inserted, and that the caller will try again.
    pub end_record: extern "C-unwind" fn(Frame, number: usize, start: u64, end: u64),
    /// How many records have begun and not ended.
    pub unfinished_records: extern "C-unwind" fn(Frame) -> usize,
    pub expect:
        extern "C-unwind" fn(Frame, who: *const c_char, position: u64, bytes: *const u8, length: usize),
    pub expect_durable: extern "C-unwind" fn(Frame, upto: u64, when: *const c_char),
    /// Whether the buffers hold this position's page, whatever any backend has seen of that.
    pub is_buffered: extern "C-unwind" fn(Frame, position: u64) -> bool,
    /// Where the last record of RM_XLOG_ID with this `info` starts before `position`, or 0.
    pub last_record_before: extern "C-unwind" fn(Frame, position: u64, info: u8) -> u64,
    /// From now on `holder` needs the WAL from `position` on, in place of what was held before.
    pub hold_wal: extern "C-unwind" fn(Frame, holder: *const c_char, position: u64),
    /// Timeline 1 ends with the record that ends here, and what follows is timeline 2.
    pub end_timeline: extern "C-unwind" fn(Frame, end: u64),
}

/// It lies outside the library's data, so all backends see the same one.
#[repr(C)]
pub struct Host {
    pub shared: *mut u8,
    pub shared_capacity: usize,
    /// The bytes of shared memory that are allocated.
    pub shared_used: usize,
    /// Those whose accesses go to the host: all of them, or none while one backend runs alone.
    pub shared_modelled: usize,
    /// A range of the running backend's own memory that holds all its words whose copy could have had another
    /// value.
    pub watched_start: usize,
    pub watched_end: usize,
    /// A heap for the postmaster and for each backend.
    pub heaps: *mut u8,
    /// A byte for every four of the library's code, which is set when a block there has run.
    pub coverage: *mut u8,
    /// How many more blocks this execution may run.
    pub fuel: u64,
    /// The scenario's wal_buffers.
    pub buffers: usize,
    /// What the setup has passed to `end_timeline`, or 0.
    pub end_of_timeline: u64,
    /// After a crash, the end of the last record that was below the flushed mark.
    pub flushed_before_crash: u64,

    /// The library sets these while it boots, for the specification and for traces.
    pub system_identifier: u64,
    /// Where the checkpoint that ends segment 0 starts, and the offset of the redo position in pg_control.
    pub first_checkpoint: u64,
    pub redo_offset: usize,
    pub page_magic: u32,
    pub page_flags: u32,
    pub lock_holders_mask: u32,

    pub calls: Calls,
}

#[cfg(test)]
mod tests {
    const SETTINGS: &str = r#"
        language = "C"
        header = "/* Generated from model/src/postgres/host/interface.rs. */\n/* clang-format off */"
        include_guard = "WALBUF_INTERFACE_H"
        no_includes = true
        sys_includes = ["stdbool.h", "stddef.h", "stdint.h"]
        usize_is_size_t = true
        line_length = 110
        tab_width = 4
        documentation_length = "full"
        documentation_style = "c99"
        enum.rename_variants = "QualifiedScreamingSnakeCase"
        export.include = ["Host", "RawScenario"]

        [export.rename]
        PAGE = "WALBUF_PAGE"
        SEGMENT = "WALBUF_SEGMENT"
        MAX_BACKENDS = "WALBUF_MAX_BACKENDS"
        MAX_OUTCOMES = "WALBUF_MAX_OUTCOMES"
        HEAP_BYTES = "WALBUF_HEAP_BYTES"
        OptionalFunction = "WalbufFunction"
        RawBackend = "WalbufBackend"
        RawScenario = "WalbufScenario"
        NameRole = "WalbufRole"
        Frame = "HostFrame"
        AccessKind = "HostAccess"
        Update = "HostUpdate"
        PrivateUse = "HostUse"
        Waker = "HostWaker"
        Lookup = "HostLookup"
        Calls = "HostCalls"
    "#;

    #[test]
    fn the_harness_has_the_header_that_this_file_makes() {
        let in_crate = |path| format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
        let builder = cbindgen::Builder::new().with_config(toml::from_str(SETTINGS).unwrap());
        let mut made = Vec::new();
        builder.with_src(in_crate("src/postgres/host/interface.rs")).generate().unwrap().write(&mut made);
        let made = String::from_utf8(made).unwrap().replace("WALBUF_ROLE_", "WALBUF_");

        let header = in_crate("harness/include/interface.h");
        if std::env::var_os("WALBUF_UPDATE").is_some() {
            std::fs::write(&header, &made).unwrap();
        }
        assert!(std::fs::read_to_string(header).unwrap() == made, "WALBUF_UPDATE=1 rewrites interface.h");
    }
}
