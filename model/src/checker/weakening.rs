//! A site with less ordering than its source has.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What is left of a weakened ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Left {
    /// Nothing.
    #[strum(to_string = "none", serialize = "relaxed")]
    Nothing,
    /// A read barrier, or an acquire.
    #[strum(to_string = "read", serialize = "acquire")]
    Read,
    /// A write barrier, or a release.
    #[strum(to_string = "write", serialize = "release")]
    Write,
    /// Both, which is still less than a full barrier.
    AcqRel,
}

/// A value of `--weaken`. It reads like `recheck-fence`, `xlog.c:1835` or `xlog.c:1720=read`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Weakening {
    /// The site, as its subject names it.
    pub site: String,
    /// What is left of its ordering.
    pub left: Left,
}

impl Weakening {
    /// What is switched off, in words.
    pub fn describe(&self) -> String {
        match self {
            Self { site, left: Left::Nothing } => format!("the ordering at {site}"),
            Self { site, left } => format!("all but {left} ordering at {site}"),
        }
    }
}

impl fmt::Display for Weakening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { site, left: Left::Nothing } => f.pad(site),
            Self { site, left } => f.pad(&format!("{site}={left}")),
        }
    }
}

impl FromStr for Weakening {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "an ordering is none, read, write or acq-rel, as in xlog.c:1720=read";
        let (site, left) = text.split_once('=').unwrap_or((text, "none"));
        Ok(Self { site: site.into(), left: left.parse().map_err(|_| FORM)? })
    }
}
