//! What a rig shares between threads outside the memory model: its specification, and its files.

use std::cell::Cell;
use std::hash::Hash;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::digest::Digest;
use super::state::{self, Kind, Object};

thread_local!(static CREATED: Cell<u32> = const { Cell::new(0) });

/// A value that any thread may use between two steps. It orders no memory in the model.
///
/// A reduced search must hear of everything that threads share, and this tells it. Each way to the value is
/// sound. They differ in how many orders of the threads the search must tell apart: [`Self::lock`] the most.
pub struct Shared<T> {
    object: Object,
    /// An engine runs one thread at a time, so this is never contended.
    value: Mutex<T>,
}

/// Access to a [`Shared`]. It must not be held across a step.
pub struct SharedGuard<'a, T> {
    object: Object,
    value: MutexGuard<'a, T>,
    has_changed: bool,
}

/// Numbers the next execution's values from 0, so that each gets the number that it had in the last.
pub(super) fn reset() {
    CREATED.set(0);
}

impl<T> Shared<T> {
    /// A value of the present execution.
    pub fn new(value: T) -> Self {
        let object = Object::new(Kind::Rig, CREATED.replace(CREATED.get().wrapping_add(1)) as usize);
        state::create(object);
        Self { object, value: Mutex::new(value) }
    }

    fn value(&self) -> MutexGuard<'_, T> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The whole value. The caller counts as having seen all of it, and as changing it if it borrows it mutably.
    pub fn lock(&self) -> SharedGuard<'_, T> {
        state::read(self.object);
        SharedGuard { object: self.object, value: self.value(), has_changed: false }
    }

    /// One fact about the value, which is all that the caller learns. `fact` must have no effect.
    pub fn look<R: Hash>(&self, fact: impl Fn(&T) -> R) -> R {
        state::read_fact(self.object, fact(&self.value()))
    }

    /// Changes the value, and learns nothing. `change` must have no other effect.
    pub fn update(&self, change: impl Fn(&mut T))
    where
        T: Hash,
    {
        let value = &mut *self.value();
        change(value);
        state::replace(self.object, || Digest::of(value));
    }
}

impl<T: Default> Default for Shared<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for SharedGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for SharedGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.has_changed = true;
        &mut self.value
    }
}

/// The new version is given last, as the new contents may depend on all that the thread has learned by then.
impl<T> Drop for SharedGuard<'_, T> {
    fn drop(&mut self) {
        if self.has_changed {
            state::change(self.object);
        }
    }
}
