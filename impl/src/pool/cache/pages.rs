//! Page memory, and the content locks that guard it.
//!
//! A frame's bytes are reached only through a guard of its lock, so the `unsafe` here rests on this
//! file alone. A lock is one word:
//!
//! ```text
//! | 63: exclusive | 62: somebody sleeps | 61..0: the number of sharers |
//! ```

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::EndLsn;
use crate::aligned::Aligned;
use crate::sys::{Atomic, Condvar, Mutex, Site, Sys, Var};

const EXCLUSIVE: u64 = 1 << 63;
/// Set only while the lock is held, and cleared by the last holder.
const SLEEPERS: u64 = 1 << 62;
/// Record ends are even, so the low bit of a page's LSN is free to say that the page is dirty.
const DIRTY: u64 = 1;

pub struct Pages<S: Sys> {
    /// The bytes of frame 0, then of frame 1, and so on.
    memory: PageBytes,
    /// The bytes in a frame.
    page_size: usize,
    /// Each frame's lock and LSN.
    headers: Vec<Header<S>>,
    /// Held from marking a sleeper until the sleep, so that no wake-up falls between the two.
    queue: Mutex<S, ()>,
    /// Where threads sleep on any content lock.
    unlocked: S::Condvar,
}

struct Header<S: Sys> {
    /// The content lock.
    lock: S::Atomic,
    /// 0 if the page is clean. It is Relaxed throughout, as the content lock orders it.
    lsn: S::Atomic,
}

struct PageBytes {
    cells: Aligned<UnsafeCell<u8>>,
}

// SAFETY: each frame's bytes are read and written only under its lock.
#[allow(unsafe_code)]
unsafe impl Sync for PageBytes {}

/// A content lock held in share mode.
pub struct Shared<'a, S: Sys> {
    pages: &'a Pages<S>,
    frame: usize,
}

/// A content lock held in exclusive mode.
pub struct Exclusive<'a, S: Sys> {
    pages: Handle<'a, S>,
    frame: usize,
}

enum Handle<'a, S: Sys> {
    Borrowed(&'a Pages<S>),
    /// Keeps the memory alive for a read that outlasts the call that began it.
    Owned(Arc<Pages<S>>),
}

impl<S: Sys> Pages<S> {
    /// Zeroed, clean pages, or `None` if the system has no memory for them.
    pub fn new(frames: usize, page_size: usize) -> Option<Self> {
        let header = |frame| Header {
            lock: S::Atomic::new(Var::ContentLock(frame), 0),
            lsn: S::Atomic::new(Var::PageLsn(frame), 0),
        };
        Some(Self {
            memory: PageBytes { cells: Aligned::try_new(frames.checked_mul(page_size)?)? },
            page_size,
            headers: (0..frames).map(header).collect(),
            queue: Mutex::new(Var::ContentQueue, ()),
            unlocked: S::Condvar::new(Var::ContentQueue),
        })
    }

    /// The LSN of a dirty page. It is current under the content lock, and under the table's lock for
    /// a frame that is neither pinned nor being written. Otherwise it is a hint.
    pub fn dirty_lsn(&self, frame: usize) -> Option<EndLsn> {
        let word = self.headers[frame].lsn.load(Site::ReadPageLsn, Relaxed);
        if word == 0 { None } else { Some(EndLsn(word & !DIRTY)) }
    }

    pub fn try_share(&self, frame: usize) -> Option<Shared<'_, S>> {
        let (lock, mut seen) = (&self.headers[frame].lock, 0);
        // Pairs with the Release at `UnlockExclusive`: we see the page and its LSN as they were left.
        while let Err(word) = lock.compare_exchange(Site::LockShared, seen, seen + 1, Acquire, Relaxed) {
            if word & EXCLUSIVE != 0 {
                return None;
            }
            seen = word;
        }
        Some(Shared { pages: self, frame })
    }

    pub fn share(&self, frame: usize) -> Shared<'_, S> {
        loop {
            match self.try_share(frame) {
                Some(guard) => return guard,
                None => self.sleep_while(frame, EXCLUSIVE),
            }
        }
    }

    pub fn exclude(&self, frame: usize) -> Exclusive<'_, S> {
        self.take_exclusive(frame);
        Exclusive { pages: Handle::Borrowed(self), frame }
    }

    /// [`Self::exclude`], for a guard that borrows nothing.
    pub fn exclude_owned(self: &Arc<Self>, frame: usize) -> Exclusive<'static, S> {
        self.take_exclusive(frame);
        Exclusive { pages: Handle::Owned(Arc::clone(self)), frame }
    }

    fn take_exclusive(&self, frame: usize) {
        // Pairs with the Release at `UnlockShared` and at `UnlockExclusive`: every earlier holder is
        // done with the page, and its mark of clean or dirty comes before ours.
        while !self.headers[frame].lock.compare_and_set(Site::LockExclusive, 0, EXCLUSIVE, Acquire) {
            self.sleep_while(frame, u64::MAX);
        }
    }

    /// Sleeps once if the lock has any of the bits `busy`.
    #[cold]
    fn sleep_while(&self, frame: usize, busy: u64) {
        let lock = &self.headers[frame].lock;
        let queue = self.queue.lock(Site::LockContentQueue);
        let seen = lock.load(Site::PeekContentLock, Relaxed);
        // Relaxed: the last holder sees the flag in the word that it replaces, and then takes the
        // queue's lock, which we keep until we sleep.
        if seen & busy != 0 && lock.compare_and_set(Site::MarkContentSleeper, seen, seen | SLEEPERS, Relaxed)
        {
            drop(S::wait(Site::AwaitContent, &self.unlocked, queue, None));
        }
    }

    /// Called by the last holder, with the word that it replaced.
    fn wake(&self, held: u64) {
        if held & SLEEPERS != 0 {
            drop(self.queue.lock(Site::LockContentQueue));
            self.unlocked.notify_all(Site::WakeContentWaiters);
        }
    }

    fn bytes(&self, frame: usize) -> *mut [u8] {
        let cells = &self.memory.cells[frame * self.page_size..][..self.page_size];
        std::ptr::slice_from_raw_parts_mut(UnsafeCell::raw_get(cells.as_ptr()), cells.len())
    }
}

impl<S: Sys> Shared<'_, S> {
    pub fn frame(&self) -> usize {
        self.frame
    }

    /// For the one thread that has just written the page.
    pub fn mark_clean(&self) {
        self.pages.headers[self.frame].lsn.store(Site::MarkClean, 0, Relaxed);
    }
}

impl<S: Sys> Exclusive<'_, S> {
    pub fn frame(&self) -> usize {
        self.frame
    }

    /// `MarkBufferDirty` and `PageSetLSN`. A dirty page's LSN never goes back.
    pub fn mark_dirty(&mut self, end: EndLsn) {
        let EndLsn(lsn) = match self.pages().dirty_lsn(self.frame) {
            Some(before) => before.max(end),
            None => end,
        };
        self.pages().headers[self.frame].lsn.store(Site::MarkDirty, lsn | DIRTY, Relaxed);
        // `pd_lsn` is two halves, the high one first.
        self[..8].copy_from_slice(&lsn.rotate_left(32).to_le_bytes());
    }

    fn pages(&self) -> &Pages<S> {
        match &self.pages {
            Handle::Borrowed(pages) => pages,
            Handle::Owned(pages) => pages,
        }
    }
}

#[allow(unsafe_code)]
impl<S: Sys> Deref for Shared<'_, S> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are in bounds, and no `Exclusive` of this frame exists while we do.
        unsafe { &*self.pages.bytes(self.frame) }
    }
}

#[allow(unsafe_code)]
impl<S: Sys> Deref for Exclusive<'_, S> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are in bounds, and this is the frame's only guard.
        unsafe { &*self.pages().bytes(self.frame) }
    }
}

#[allow(unsafe_code)]
impl<S: Sys> DerefMut for Exclusive<'_, S> {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are in bounds and in cells, and the frame's only guard is borrowed mutably.
        unsafe { &mut *self.pages().bytes(self.frame) }
    }
}

impl<S: Sys> Drop for Shared<'_, S> {
    fn drop(&mut self) {
        let (lock, mut seen) = (&self.pages.headers[self.frame].lock, 1);
        loop {
            let last = seen & !SLEEPERS == 1;
            let without_us = if last { 0 } else { seen - 1 };
            // Pairs with the Acquire at `LockExclusive`: our reads, and our mark of clean, come
            // before the next change.
            match lock.compare_exchange(Site::UnlockShared, seen, without_us, Release, Relaxed) {
                Ok(_) if last => return self.pages.wake(seen),
                Ok(_) => return,
                Err(word) => seen = word,
            }
        }
    }
}

impl<S: Sys> Drop for Exclusive<'_, S> {
    fn drop(&mut self) {
        // Pairs with the Acquire at `LockShared` and at `LockExclusive`: the next holder sees the
        // change together with its LSN.
        self.pages().wake(self.pages().headers[self.frame].lock.swap(Site::UnlockExclusive, 0, Release));
    }
}
