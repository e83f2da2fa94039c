//! The major versions, and the ways in which their WAL differs.

use std::fmt;

use crate::{Error, Result};

const MAGICS: [(u8, u16); 6] =
    [(13, 0xD106), (14, 0xD10D), (15, 0xD110), (16, 0xD113), (17, 0xD116), (18, 0xD118)];

/// A PostgreSQL major version from 13 to 18. The default is 18.
///
/// ```
/// use walbuf::Version;
/// assert_eq!(Version::try_from(15)?.to_string(), "15");
/// assert_eq!(u32::from(Version::default()), 18);
/// assert!(Version::try_from(12).is_err());
/// # Ok::<(), walbuf::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(u8);

impl Version {
    pub(crate) fn from_magic(magic: u16) -> Option<Self> {
        MAGICS.iter().find(|known| known.1 == magic).map(|known| Self(known.0))
    }

    pub(crate) fn magic(self) -> u16 {
        MAGICS[usize::from(self.0 - MAGICS[0].0)].1
    }

    /// Version 14 added the top-level transaction id.
    pub(crate) fn has_toplevel_xid(self) -> bool {
        self.0 >= 14
    }

    /// Version 15 added lz4 and zstd images, moved the image flags, and added custom resource managers.
    pub(crate) fn is_15_or_later(self) -> bool {
        self.0 >= 15
    }
}

impl Default for Version {
    fn default() -> Self {
        Self(18)
    }
}

impl TryFrom<u32> for Version {
    type Error = Error;

    fn try_from(major: u32) -> Result<Self> {
        let known = MAGICS.iter().find(|known| u32::from(known.0) == major);
        known
            .map(|known| Self(known.0))
            .ok_or_else(|| Error::Invalid(format!("PostgreSQL {major} is not supported; choose 13 to 18")))
    }
}

impl From<Version> for u32 {
    fn from(version: Version) -> Self {
        version.0.into()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
