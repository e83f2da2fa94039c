//! The user's cache, which holds all that is built or copied, and may be deleted at any time.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xxhash_rust::xxh3::Xxh3Default;

/// Our folder for one purpose.
pub fn folder(purpose: &str) -> Result<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    Ok(cache
        .context("there is no folder for builds; set XDG_CACHE_HOME or HOME")?
        .join("walbuf")
        .join(purpose))
}

/// Makes a folder, and waits until no other process uses it. It is ours until the file is dropped.
pub fn claim(folder: &Path) -> Result<File> {
    let locked = fs::create_dir_all(folder).and_then(|()| {
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        Ok(lock)
    });
    locked
        .with_context(|| format!("cannot prepare {}; XDG_CACHE_HOME chooses another place", folder.display()))
}

/// A number that changes when `value` does.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The same as a file's name.
pub fn name_for(value: impl Hash) -> String {
    format!("{:016x}", digest(value))
}
