//! Each backend's own copy of the library's variables.

use std::ops::Range;

/// The library's data, and the copies of the backends that are not running.
pub struct Backends {
    data: Range<usize>,
    /// The data as booting left it.
    forked: Vec<u8>,
    /// Empty for a backend that has not run yet.
    saved: Vec<Vec<u8>>,
    running: Option<usize>,
}

impl Backends {
    /// Takes the present contents of `data` as what every backend starts with.
    ///
    /// # Safety
    /// `data` is the library's, and its code does not run during any of these methods.
    pub unsafe fn new(data: Range<usize>, count: usize) -> Self {
        // SAFETY: the caller's promise.
        let forked = unsafe { std::slice::from_raw_parts(data.start as *const u8, data.len()) }.to_vec();
        Self { data, forked, saved: vec![Vec::new(); count], running: None }
    }

    /// The number of the backend whose data is in place. 0 is the one that runs before and after the others.
    #[inline]
    pub fn running(&self) -> usize {
        self.running.unwrap_or(0)
    }

    pub fn reset(&mut self) {
        self.running = None;
        for saved in &mut self.saved {
            saved.clear();
        }
    }

    pub fn switch_to(&mut self, backend: usize) {
        if self.running == Some(backend) {
            return;
        }
        // SAFETY: the promise made to `new`.
        let data = unsafe { std::slice::from_raw_parts_mut(self.data.start as *mut u8, self.data.len()) };
        if let Some(running) = self.running.replace(backend) {
            self.saved[running].clear();
            self.saved[running].extend_from_slice(data);
        }
        let saved = &self.saved[backend];
        data.copy_from_slice(if saved.is_empty() { &self.forked } else { saved });
    }

    /// The running backend has ended, so its data need not be saved.
    pub fn end(&mut self) {
        self.running = None;
    }
}
