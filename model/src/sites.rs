//! The sites that the library declares.

pub use walbuf::checking::{Site, SiteKind};

/// Every site, in protocol order: the log's, and then the pool's.
pub fn all() -> impl Iterator<Item = Site> {
    Site::LOG.iter().chain(Site::POOL).copied()
}

/// The site of this name, written as `recheck-fence` or as `RecheckFence`.
pub fn find(name: &str) -> Option<Site> {
    all().find(|site| site.to_string() == name || site.name == name)
}
