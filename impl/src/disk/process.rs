//! Telling a process from its forked children.

/// The process that made this value. A forked child has a copy of it, and of what it guards.
///
/// Each check is a system call. A count of forks by `pthread_atfork` would be cheaper, but it misses a
/// child of `_Fork` or `clone`, and one that drops its log in a handler of its own.
#[derive(Clone, Copy)]
pub struct Process {
    id: u32,
}

impl Process {
    pub fn current() -> Self {
        Self { id: std::process::id() }
    }

    /// False in a forked child.
    pub fn is_current(self) -> bool {
        std::process::id() == self.id
    }
}
