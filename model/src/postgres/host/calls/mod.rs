//! What the harness's C calls. [`Calls`] documents each.

pub mod accesses;
mod copies;
pub mod files;
pub mod updates;
mod waits;

use std::ffi::c_char;

use super::finding::Deed;
use super::interface::{Calls, Frame, NameRole};
use super::library::c_text;
use super::places::Caller;
use super::server::{self, Phase, Server};
use super::{crashes, faults};
use crate::engine::weak::Weak;
use crate::engine::{Engine, observer};
use crate::postgres::subsystems::{self, wal};

pub const TABLE: Calls = Calls {
    access_memory: accesses::access,
    update: updates::update,
    copy_out: copies::copy_out,
    use_private: copies::use_private,
    fence: updates::fence,
    take_spinlock: waits::take_spinlock,
    release_spinlock: waits::release_spinlock,
    post: waits::post,
    await_post: waits::await_post,
    send_signal: waits::send_signal,
    take_signals: waits::take_signals,
    sleep: waits::sleep,
    reach,
    fail,
    note,
    name,
    find: files::find,
    is_folder: files::is_folder,
    length: files::length,
    read: files::read,
    write: files::write,
    set_length: files::set_length,
    sync: files::sync,
    rename: files::rename,
    crash: crashes::crash,
    restart: crashes::restart,
    begin_record: wal::calls::begin_record,
    end_record: wal::calls::end_record,
    unfinished_records: wal::calls::unfinished_records,
    expect: wal::calls::expect,
    expect_durable: wal::calls::expect_durable,
    is_buffered: wal::calls::is_buffered,
    last_record_before: wal::calls::last_record_before,
    hold_wal: wal::calls::hold_wal,
    end_timeline: wal::calls::end_timeline,
};

/// One call from the library's code.
pub struct Call {
    frame: Frame,
    backend: usize,
    pub phase: Phase,
    /// The cell that the backend's last call has loaded as the seed of a compare-and-swap.
    seed: Option<usize>,
}

/// Runs `work` for the call from `frame`. It does not return into an execution that has ended.
pub fn serve<T>(frame: Frame, work: impl FnOnce(&mut Call) -> T) -> T {
    faults::set_in_library(false);
    let mut call = server::with(|server| {
        server.collect_store();
        server.place_records();
        Call {
            frame,
            backend: server.backends.running(),
            phase: server.phase,
            seed: server.state().seed.take(),
        }
    });
    call.stop_if_ended();
    let result = work(&mut call);
    if call.seed.is_some() {
        server::with(|server| {
            server.memory.cells.seeds_are_harmless = false;
            server.start_again();
        });
    }
    call.stop_if_ended();
    faults::set_in_library(true);
    result
}

/// The same for a call that takes no step.
pub fn serve_at_once<T>(frame: Frame, work: impl FnOnce(&mut Server, &Call) -> T) -> T {
    serve(frame, |call| server::with(|server| work(server, call)))
}

impl Call {
    pub fn caller(&self, server: &Server) -> Caller {
        let places = &server.library.places;
        // SAFETY: the frame is that of the function which is calling us.
        places.caller(unsafe { places.returns(self.frame) })
    }

    /// The functions that the backend is in, the innermost first.
    pub fn functions(&self, server: &Server) -> impl Iterator<Item = &'static str> + use<> {
        let places = &server.library.places;
        // SAFETY: as in `caller`.
        unsafe { places.returns(self.frame) }
            .map(|address| places.get(places.caller([address].into_iter()).inner).function)
    }

    /// Whether the innermost line is in a header's function.
    fn is_from_header(&self, server: &Server) -> bool {
        let places = &server.library.places;
        // SAFETY: as in `caller`.
        places.caller(unsafe { places.returns(self.frame) }.take(1)).inner == 0
    }

    /// Runs `wait`, in which other backends may run, and then puts this one's variables back in place. If all
    /// that can follow has been searched, or the server has crashed, it ends the backend instead.
    pub(super) fn wait(&self, wait: impl FnOnce()) {
        if self.phase == Phase::Concurrent {
            wait();
            let end_backend = server::with(|server| {
                server.switch_to(self.backend);
                server.state().is_at_page = false;
                server.library.end_backend
            });
            if Weak::must_end() {
                // SAFETY: this backend's variables are in place, with its way out among them. That leads past
                // frames of C, and of our calls, which hold nothing to drop while they wait.
                unsafe { end_backend() };
            }
        }
    }

    /// A point at which another backend may run.
    pub fn step(&self) {
        self.wait(Weak::pause);
    }

    /// The engine never comes back from a step of an execution that has ended.
    fn stop_if_ended(&self) {
        if observer::violated() {
            self.step();
        }
    }
}

extern "C-unwind" fn reach(frame: Frame, outcome: *const c_char) {
    serve(frame, |call| {
        // SAFETY: the harness passes a string constant.
        if let (Phase::Concurrent, Some(outcome)) = (call.phase, unsafe { c_text(outcome) }) {
            observer::reach(outcome);
        }
    });
}

extern "C-unwind" fn fail(frame: Frame, property: *const c_char, message: *const c_char) {
    // SAFETY: the harness passes a string constant or NULL, and a string on its stack.
    let (property, message) = unsafe { (c_text(property), c_text(message)) };
    let message = message.unwrap_or("fails, with a message that is not UTF-8");
    let message = message.replace(char::is_control, " ");
    serve(frame, |call| {
        call.seed = None;
        server::with(|server| {
            let caller = call.caller(server);
            match property.map(|name| subsystems::property(name).ok_or(name)) {
                Some(Ok(property)) => server.fail(property, caller, &message),
                Some(Err(name)) => server.unsupported(caller, &format!("{name:?}, which is no property")),
                None => server.unsupported(caller, &format!("{message}, which the harness does not model")),
            }
        });
    });
}

extern "C-unwind" fn note(frame: Frame, deed: *const c_char, address: usize) {
    serve_at_once(frame, |server, call| {
        server.follow_finding(call, Deed::List(address));
        if Weak::is_recording() {
            // SAFETY: the harness passes a string constant.
            let deed = unsafe { c_text(deed) }.unwrap_or("uses");
            let offset = address.wrapping_sub(server.host().shared as usize);
            let text = format!("{deed} {}", server.memory.names.around(offset));
            server.note(call.caller(server), || text);
        }
    });
}

extern "C-unwind" fn name(frame: Frame, address: usize, length: usize, role: NameRole, text: *const c_char) {
    // SAFETY: the harness passes a string on its stack.
    let text = unsafe { c_text(text) }.unwrap_or("?");
    serve_at_once(frame, |server, _| {
        let start = address.wrapping_sub(server.host().shared as usize);
        if start < server.host().shared_used {
            server.names.add(start..start + length, role, text);
        }
    });
}
