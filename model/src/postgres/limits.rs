//! What every verdict on a tree rests on. docs/harness.md gives the reason for each.

/// How PostgreSQL's primitives map to the engine's memory model.
pub const ASSUMPTIONS: &[&str] = &[
    "Read, write and full barriers are C11's acquire, release and seq_cst fences, which every supported \
     processor's are at least.",
    "An atomic operation acquires and releases, and one that fails only acquires. So does a spinlock.",
    "The assembly in storage/s_lock.h and port/atomics/arch-*.h does as their portable C does. A change to it is \
     not checked.",
    "A write barrier also keeps earlier loads before later stores to a page, as hardware does.",
    "pwrite has read all its bytes when it returns. A word that races with it reaches the file as rubbish.",
    "A crash can lose any sector and any change of a name that is not synced. A sync of a file keeps no name.",
    "In a loop that polls, a time-out comes when something that the waiter has read changes.",
    "The compiler reorders nothing, and no load sees a store that runs later.",
];

/// What no scenario has.
pub const NOT_MODELLED: &[&str] = &[
    "a crash during a promotion or a recovery, and a third timeline",
    "what follows an ERROR, and a failed read or close",
    "archiving and restoring segments, and restartpoints",
    "what other modules do at start-up and in a checkpoint",
    "the main loops of the checkpointer and the WAL writer",
    "real sizes, as pages have 64 bytes and segments have four pages",
];
