//! A Unix socket that only its owner can ever connect to.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// Listens at `path`, replacing a socket that a dead server left there.
pub fn bind(path: &Path) -> io::Result<UnixListener> {
    // The private folder below is named after the process.
    static BINDING: Mutex<()> = Mutex::new(());
    let _binding = BINDING.lock().unwrap_or_else(PoisonError::into_inner);

    SocketAddr::from_pathname(path)
        .map_err(|_| io::Error::other("the path is too long for a socket; choose a shorter folder"))?;
    if let Ok(found) = path.symlink_metadata() {
        let is_dead =
            || UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
        if !found.file_type().is_socket() || !is_dead() {
            return Err(io::Error::new(
                ErrorKind::AddrInUse,
                "another server or file is there; choose another port or folder",
            ));
        }
    }
    // A socket is born with the umask's permissions, so it is made where nobody else can reach it.
    let private = path.with_file_name(format!(".w{:x}", std::process::id()));
    DirBuilder::new().mode(0o700).create(&private)?;
    let draft = private.join("s");
    let listener = UnixListener::bind(&draft).and_then(|listener| {
        fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
        fs::rename(&draft, path)?;
        Ok(listener)
    });
    fs::remove_dir_all(&private).and(listener)
}
