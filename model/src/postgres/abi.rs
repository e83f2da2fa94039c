//! The types that the harness's C shares with us. Its host.h and walbuf.h document their fields.

use std::ffi::{c_char, c_int};

/// The symbol that is called before any inline assembly. Nothing defines it, so it becomes a trap.
pub const INLINE_ASSEMBLY: &str = "walbuf_inline_assembly";
/// The size of one trap, which is that of a page of memory.
pub const TRAP_BYTES: usize = 4096;
pub const HEAP_BYTES: usize = 1 << 20;
pub const MAX_BACKENDS: usize = 7;
const MAX_OUTCOMES: usize = 8;

pub const PAGE: u64 = 64;
pub const SEGMENT: u64 = 4 * PAGE;
pub const SEGMENTS: u64 = 16;

/// A frame pointer: the address of the caller's frame pointer, which the return address follows.
pub type Frame = *const usize;
pub type Function = unsafe extern "C-unwind" fn();

#[repr(C)]
pub struct Host {
    pub shared: *mut u8,
    pub shared_capacity: usize,
    pub shared_used: usize,
    pub shared_modelled: usize,
    pub heaps: *mut u8,
    pub coverage: *mut u8,
    pub fuel: u64,

    pub system_identifier: u64,
    pub page_magic: u32,
    pub page_flags: u32,
    pub lock_holders_mask: u32,

    pub calls: Calls,
}

/// The engine abandons an execution by unwinding its backends, through their frames of C.
#[repr(C)]
pub struct Calls {
    pub access_memory: extern "C-unwind" fn(Frame, usize, usize, AccessKind),
    pub update: extern "C-unwind" fn(Frame, usize, usize, Update, u64, u64, c_int) -> u64,
    pub fence: extern "C-unwind" fn(Frame, c_int),
    pub take_spinlock: extern "C-unwind" fn(Frame, usize, *const c_char),
    pub release_spinlock: extern "C-unwind" fn(Frame, usize),
    pub semaphore: extern "C-unwind" fn(Frame, usize, bool),
    pub sleep: extern "C-unwind" fn(Frame, bool),

    pub write_file: extern "C-unwind" fn(Frame, u64, *const u8, usize),
    pub read_file: extern "C-unwind" fn(Frame, u64, *mut u8, usize),
    pub sync_file: extern "C-unwind" fn(Frame, u64),
    pub open_to_read: extern "C-unwind" fn(Frame, u64),
    pub recycle_file: extern "C-unwind" fn(Frame, u64),

    pub begin_record: extern "C-unwind" fn(Frame, *const u8, usize, bool) -> usize,
    pub end_record: extern "C-unwind" fn(Frame, usize, u64, u64),
    pub unfinished_records: extern "C-unwind" fn(Frame) -> usize,
    pub expect: extern "C-unwind" fn(Frame, *const c_char, u64, *const u8, usize),
    pub expect_durable: extern "C-unwind" fn(Frame, u64, *const c_char),
    pub is_buffered: extern "C-unwind" fn(Frame, u64) -> bool,

    pub reach: extern "C-unwind" fn(Frame, *const c_char),
    pub fail: extern "C-unwind" fn(Frame, Failure, *const c_char),
    pub name: extern "C-unwind" fn(Frame, usize, usize, NameRole, *const c_char),
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(dead_code, reason = "C makes the values")]
pub enum AccessKind {
    Load,
    Store,
    VolatileLoad,
    VolatileStore,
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

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(dead_code, reason = "C makes the values")]
pub enum Failure {
    Error,
    Endless,
    Marks,
    Unsupported,
}

/// `WalbufRole`.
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

/// `WalbufScenario`.
#[repr(C)]
pub struct RawScenario {
    pub name: *const c_char,
    pub about: *const c_char,
    pub setup: Option<Function>,
    pub backends: [RawBackend; MAX_BACKENDS],
    pub outcomes: [*const c_char; MAX_OUTCOMES],
    pub buffers: c_int,
    pub preemptions: c_int,
    pub stale_reads: c_int,
    pub samples: c_int,
}

#[repr(C)]
pub struct RawBackend {
    pub name: *const c_char,
    pub run: Option<Function>,
}

/// A row of the table that the build adds. Its first three fields are offsets from their own addresses.
#[repr(C)]
pub struct Mark {
    pub code: i32,
    pub file: i32,
    pub function: i32,
    pub line: u32,
    pub kind: MarkKind,
}

/// What begins at a [`Mark`].
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MarkKind {
    /// The code of a line.
    Line,
    /// The call that counts a block as run.
    Block,
    /// The call of a barrier.
    Fence,
    /// Whatever follows a function.
    End,
}
