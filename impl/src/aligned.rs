//! Memory that direct I/O accepts.

use std::ops::{Deref, DerefMut};

/// The alignment of addresses, offsets and lengths in direct I/O.
pub const IO_BLOCK: usize = 4096;

/// A fixed run of zeroed items that starts on an [`IO_BLOCK`] boundary.
pub struct Aligned<T> {
    items: Vec<T>,
    skip: usize,
}

impl<T: Default> Aligned<T> {
    /// Allocates `len` items, or gives `None` if the system has no memory for them.
    pub fn try_new(len: usize) -> Option<Self> {
        let mut items: Vec<T> = Vec::new();
        items.try_reserve_exact(len.checked_add(IO_BLOCK / size_of::<T>())?).ok()?;
        let skip = items.as_ptr().addr().wrapping_neg() % IO_BLOCK / size_of::<T>();
        items.resize_with(skip + len, T::default);
        Some(Self { items, skip })
    }

    /// Allocates a buffer whose size the user does not choose.
    pub fn new(len: usize) -> Self {
        Self::try_new(len).expect("out of memory")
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
