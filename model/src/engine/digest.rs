//! Digests: 128 bits that stand for a value, or for a sequence of them.

use std::hash::{Hash, Hasher};
use std::ops::{Add, AddAssign, Sub};

use xxhash_rust::xxh3::xxh3_128;

/// Equal digests are taken for equal values. Digests can be added, which forgets their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(u128);

impl Digest {
    pub const ZERO: Self = Self(0);

    pub fn of(value: &impl Hash) -> Self {
        let mut digester = Digester(Self::ZERO);
        value.hash(&mut digester);
        digester.0
    }

    /// The digest of this sequence with one more item.
    #[inline]
    pub fn then(self, item: impl Into<Self>) -> Self {
        Self(xxh3_128([self.0, item.into().0].map(u128::to_le_bytes).as_flattened()))
    }
}

/// Takes each part of a value as an item of a sequence.
struct Digester(Digest);

impl Hasher for Digester {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = self.0.then(Digest(xxh3_128(bytes)));
    }

    fn finish(&self) -> u64 {
        self.0.0 as u64
    }
}

/// A number stands for itself as an item of a sequence.
impl From<u64> for Digest {
    fn from(number: u64) -> Self {
        Self(number.into())
    }
}

impl From<usize> for Digest {
    fn from(number: usize) -> Self {
        Self(number as u128)
    }
}

impl Hash for Digest {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(self.0);
    }
}

impl Add for Digest {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl AddAssign for Digest {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Digest {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}
