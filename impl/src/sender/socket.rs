//! A Unix socket that only its owner can ever connect to, with the lock file that PostgreSQL keeps
//! beside its own. Each of the two then leaves the other's socket alone.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::system::process_exists;

/// The last line of our lock files, after the five that PostgreSQL writes.
const OUR_MARK: &str = "walbuf";

/// A socket's name and its lock file. Dropping it removes both, unless others have taken their place.
pub struct SocketFiles {
    _socket: OwnedName,
    _lock: OwnedName,
    /// While these are open, no other file can get their inode numbers. The lock file is also held
    /// with `flock`, which ends with the process, and so tells a live sender from a dead one.
    _open: (UnixListener, File),
}

/// A name in a folder, which is removed on drop if it still names the same file.
struct OwnedName {
    path: PathBuf,
    file: Metadata,
}

impl Drop for OwnedName {
    fn drop(&mut self) {
        if still_names(&self.path, &self.file) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn still_names(path: &Path, file: &Metadata) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.dev() == file.dev() && found.ino() == file.ino())
}

/// Listens at `path`, replacing a socket and a lock file that a dead server left there.
pub fn bind(path: &Path, port: u16) -> io::Result<(UnixListener, SocketFiles)> {
    SocketAddr::from_pathname(path)
        .map_err(|_| io::Error::other("the path is too long for a socket; choose a shorter folder"))?;
    // The names must stay right when the process changes its directory.
    let absolute = std::path::absolute(path)?;
    let (lock, lock_file) = take_lock(&absolute, port)?;
    if let Ok(found) = path.symlink_metadata() {
        let is_dead_socket = found.file_type().is_socket()
            && UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
        if !is_dead_socket {
            let problem = "another server or file is there; choose another port or folder";
            return Err(io::Error::new(ErrorKind::AddrInUse, problem));
        }
    }
    let (listener, file) = bind_privately(path, port)?;
    let socket = OwnedName { path: absolute, file };
    let files = SocketFiles { _socket: socket, _lock: lock, _open: (listener.try_clone()?, lock_file) };
    Ok((listener, files))
}

/// A socket is born with the umask's permissions, so it is made where nobody else can reach it.
/// The caller holds the lock of `port`, so no live sender uses that port's private folder.
fn bind_privately(path: &Path, port: u16) -> io::Result<(UnixListener, Metadata)> {
    // The draft's path is shorter than `path`, which is known to fit a socket.
    let private = path.with_file_name(format!(".wal{port}"));
    let draft = private.join("s");
    remove_leftover(&private, &draft);
    DirBuilder::new().mode(0o700).create(&private).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot make the folder {}: {error}", private.display()))
    })?;
    let bound = UnixListener::bind(&draft).and_then(|listener| {
        fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
        let file = draft.symlink_metadata()?;
        fs::rename(&draft, path)?;
        Ok((listener, file))
    });
    fs::remove_dir_all(&private)?;
    bound
}

/// Removes the private folder of a sender that was killed while it bound. A link, or a folder
/// that holds anything but the draft socket, is somebody else's and stays.
fn remove_leftover(private: &Path, draft: &Path) {
    if !private.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return;
    }
    if draft.symlink_metadata().is_ok_and(|found| found.file_type().is_socket()) {
        let _ = fs::remove_file(draft);
    }
    let _ = fs::remove_dir(private);
}

/// `CreateSocketLockFile`.
fn take_lock(socket: &Path, port: u16) -> io::Result<(OwnedName, File)> {
    let path = socket.with_extension(format!("{port}.lock"));
    let create = || OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
    let in_use = || {
        let problem = format!(
            "another server holds {}; choose another port or folder, or remove that file if none is running",
            path.display()
        );
        io::Error::new(ErrorKind::AddrInUse, problem)
    };
    let mut created = create();
    if created.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
        remove_if_stale(&path);
        created = create();
    }
    let mut file = match created {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(in_use()),
        other => other?,
    };
    let name = OwnedName { path, file: file.metadata()? };
    file.lock()?;
    // The process, the data directory, the start time, the port and the socket's folder.
    let process = std::process::id();
    let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let folder = socket.parent().unwrap_or(socket).display();
    file.write_all(format!("{process}\n\n{started}\n{port}\n{folder}\n{OUR_MARK}\n").as_bytes())?;
    Ok((name, file))
}

/// Removes a lock file whose server is known to be dead. In any doubt the file stays: an empty one,
/// for one, may belong to a server that is just starting.
fn remove_if_stale(path: &Path) {
    if !path.is_file() {
        return;
    }
    let Ok(mut file) = File::open(path) else { return };
    // This fails for a live sender's file, and keeps two senders from both replacing a dead one's.
    if file.try_lock().is_err() {
        return;
    }
    let mut bytes = Vec::new();
    if file.read_to_end(&mut bytes).is_err() {
        return;
    }
    let text = String::from_utf8_lossy(&bytes);
    let process = text.lines().next().and_then(|line| line.parse().ok());
    let is_stale =
        text.lines().last() == Some(OUR_MARK) || process.is_some_and(|process| !process_exists(process));
    if is_stale && file.metadata().is_ok_and(|opened| still_names(path, &opened)) {
        let _ = fs::remove_file(path);
    }
}
