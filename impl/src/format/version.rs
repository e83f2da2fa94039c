//! The major versions, and the ways in which their WAL differs.

use std::fmt;

use crate::{Error, Result};

const OLDEST: u8 = 13;
const NEWEST: u8 = 19;
const DEFAULT: u8 = 18;
/// `XLOG_PAGE_MAGIC` of each version from the oldest to the newest.
const MAGICS: [u16; (NEWEST - OLDEST + 1) as usize] =
    [0xD106, 0xD10D, 0xD110, 0xD113, 0xD116, 0xD118, 0xD122];

/// A PostgreSQL major version from 13 to 19. The default is 18.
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
        (OLDEST..=NEWEST).map(Self).find(|version| version.magic() == magic)
    }

    /// The version whose betas or development builds wrote a magic number that no release has.
    pub(crate) fn in_the_making(magic: u16) -> Option<Self> {
        (OLDEST + 1..=NEWEST)
            .map(Self)
            .find(|next| (Self(next.0 - 1).magic() + 1..next.magic()).contains(&magic))
    }

    pub(crate) fn magic(self) -> u16 {
        MAGICS[usize::from(self.0 - OLDEST)]
    }

    /// Version 14 added the top-level transaction id.
    pub(crate) fn has_toplevel_xid(self) -> bool {
        self.0 >= 14
    }

    /// Version 15 added lz4 and zstd images, moved the image flags, and added custom resource managers.
    pub(crate) fn is_15_or_later(self) -> bool {
        self.0 >= 15
    }

    /// Version 17 added `wal_level` to checkpoints and to the end of a recovery.
    pub(crate) fn has_level_in_checkpoints(self) -> bool {
        self.0 >= 17
    }

    /// Version 19 dropped the page flag `XLP_BKP_REMOVABLE`, and gave its bit to the flag after it.
    pub(crate) fn has_removable_flag(self) -> bool {
        self.0 < 19
    }
}

impl Default for Version {
    fn default() -> Self {
        Self(DEFAULT)
    }
}

impl TryFrom<u32> for Version {
    type Error = Error;

    fn try_from(major: u32) -> Result<Self> {
        match u8::try_from(major) {
            Ok(major @ OLDEST..=NEWEST) => Ok(Self(major)),
            _ => Err(Error::Invalid(format!(
                "PostgreSQL {major} is not supported; choose {OLDEST} to {NEWEST}"
            ))),
        }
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
