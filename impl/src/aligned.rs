//! Memory that direct I/O accepts, and values on cache lines of their own.
//!
//! A `Vec` with some slack gives the alignment in safe code. A mapping from memmap2 would need an
//! `unsafe` cast to become atomic words, and crossbeam-utils would be a dependency for one attribute.

use std::ops::{Deref, DerefMut};

/// The alignment of addresses, offsets and lengths in direct I/O.
pub const IO_BLOCK: usize = 4096;

const HUGE_PAGE: usize = 2 << 20;

/// A fixed run of zeroed items that starts on an [`IO_BLOCK`] boundary. A run that can fill a huge page
/// starts on one, so that its first part is as fast to write as the rest.
pub struct Aligned<T> {
    /// The slack, and then the run.
    items: Vec<T>,
    /// How many items are slack.
    skip: usize,
}

impl<T: Default> Aligned<T> {
    /// Allocates `len` items, or gives `None` if the system has no memory for them.
    pub fn try_new(len: usize) -> Option<Self> {
        let mut items: Vec<T> = Vec::new();
        let alignment = if len >= HUGE_PAGE / size_of::<T>() { HUGE_PAGE } else { IO_BLOCK };
        items.try_reserve_exact(len.checked_add(alignment / size_of::<T>())?).ok()?;
        let skip = items.as_ptr().align_offset(alignment);
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(&mut items.spare_capacity_mut()[skip..][..len]);
        items.resize_with(skip + len, T::default);
        Some(Self { items, skip })
    }

    /// Allocates a buffer whose size the user does not choose.
    pub fn new(len: usize) -> Self {
        Self::try_new(len).expect("out of memory")
    }
}

/// Direct I/O hands the device one piece for each run of physical memory, and some devices are
/// several times faster with few pieces. It must be asked before the memory is touched.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn ask_for_huge_pages<T>(memory: &mut [T]) {
    let len = size_of_val(memory) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies within `memory`, and this advice changes no contents. A kernel
        // that refuses it leaves ordinary pages.
        unsafe { libc::madvise(memory.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items[self.skip..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[self.skip..]
    }
}

/// Keeps a value on cache lines of its own, away from what other threads write.
#[repr(align(128))]
#[derive(Default)]
pub struct Padded<T>(pub T);

impl<T> Deref for Padded<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// Whether the kernel was asked for huge pages at `byte`.
    fn is_advised(byte: &u8) -> bool {
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let address = std::ptr::from_ref(byte).addr();
        let hex = |text| usize::from_str_radix(text, 16).ok();
        let holds = |line| {
            let (range, _) = str::split_once(line, ' ')?;
            let (start, end) = range.split_once('-')?;
            Some((hex(start)?..hex(end)?).contains(&address))
        };
        let mut mapping = maps.lines().skip_while(|&line| holds(line) != Some(true));
        mapping.find(|line| line.starts_with("VmFlags:")).unwrap().contains(" hg")
    }

    #[test]
    fn a_large_buffer_asks_for_huge_pages_where_the_kernel_has_them() {
        let buffer = Aligned::<u8>::new(8 << 20);
        let has_them = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
        assert!(buffer.as_ptr().addr().is_multiple_of(HUGE_PAGE));
        for at in [0, 4 << 20, (8 << 20) - 1] {
            assert_eq!(is_advised(&buffer[at]), has_them, "at {at}");
        }
    }
}
