//! The sender's two system calls that the standard library lacks.

#![allow(unsafe_code)]

use std::io;
use std::os::unix::net::UnixStream;

/// Whether a process has this number, whoever owns it.
pub fn process_exists(process: libc::pid_t) -> bool {
    // SAFETY: no memory is passed, and signal 0 is not delivered: the call only looks the number up.
    let result = unsafe { libc::kill(process, 0) };
    result == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// Whether the client has yet to read some of what was written to it.
#[cfg(target_os = "linux")]
pub fn has_unread_output(socket: &UnixStream) -> bool {
    use std::os::fd::AsRawFd;
    let mut queued: libc::c_int = 0;
    // SAFETY: the descriptor is open, and this request writes one `int`, to `queued`.
    let result = unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut queued) };
    result == 0 && queued > 0
}

/// Elsewhere, bytes count as read once they are in the socket's buffer.
#[cfg(not(target_os = "linux"))]
pub fn has_unread_output(_: &UnixStream) -> bool {
    false
}
