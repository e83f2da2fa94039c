//! The end of a server that crashes, and the start of the next.

use super::calls::{Call, serve, serve_at_once};
use super::interface::Frame;
use super::server::{self, Phase, Server};
use crate::disk::Crash;
use crate::engine::Engine;
use crate::engine::weak::Weak;

impl Call {
    /// Ends every backend, this one included.
    pub(super) fn crash(&self, crash: Crash) {
        server::with(|server| server.crash = Some(crash));
        self.wait(Weak::halt);
    }
}

pub extern "C-unwind" fn crash(frame: Frame, loses_power: bool) {
    serve(frame, |call| call.crash(if loses_power { Crash::Power } else { Crash::Process }));
}

pub extern "C-unwind" fn restart(frame: Frame) {
    serve_at_once(frame, |server, call| match call.phase {
        Phase::Concurrent => server.unsupported(call.caller(server), "a restart beside other backends"),
        Phase::Preparing | Phase::Finishing => server.put_unstarted_memory(),
    });
}

impl Server {
    /// Keeps shared memory as it is before the startup process runs.
    pub(super) fn keep_unstarted_memory(&mut self) {
        let host = self.host();
        // SAFETY: so much of shared memory is allocated, and the library is not running.
        self.unstarted_memory = unsafe { std::slice::from_raw_parts(host.shared, host.shared_used) }.to_vec();
    }

    fn put_unstarted_memory(&mut self) {
        let shared = self.host().shared;
        // SAFETY: the bytes came from there, and the library is not running.
        unsafe {
            shared.copy_from_nonoverlapping(self.unstarted_memory.as_ptr(), self.unstarted_memory.len())
        };
    }

    /// Leaves the disk as a crash does. Says whether the search has yet to recover from such a disk.
    pub(super) fn settle_disk(&mut self, crash: Crash) -> bool {
        let flushed = self.end_of_flushed_records();
        self.host().flushed_before_crash = flushed;
        match crash {
            Crash::Process => Weak::note("crash", || "the server PANICS, and the cache survives".into()),
            Crash::Power => {
                Weak::note("crash", || "POWER FAILS".into());
                if Weak::is_repeat_from(&("before", flushed, &*self.disk.lock())) {
                    return false;
                }
                self.disk.lock().lose_power(0);
            }
        }
        !Weak::is_repeat_from(&(crash, flushed, &*self.disk.lock()))
    }
}
