//! What the harness's C calls. Its host.h documents each.

pub mod accesses;
mod files;
mod waits;

use std::ffi::c_char;

use super::abi::{Calls, Failure, Frame, NameRole, PAGE};
use super::faults;
use super::library::c_text;
use super::places::Caller;
use super::server::records::Records;
use super::server::{self, Phase, Server};
use crate::engine::weak::Weak;
use crate::engine::{Engine, observer};
use crate::property::Property;

pub const TABLE: Calls = Calls {
    access_memory: accesses::access,
    update: accesses::update,
    fence: accesses::fence,
    take_spinlock: waits::take_spinlock,
    release_spinlock: waits::release_spinlock,
    semaphore: waits::semaphore,
    sleep: waits::sleep,
    write_file: files::write,
    read_file: files::read,
    sync_file: files::sync,
    open_to_read: files::open_to_read,
    recycle_file: files::recycle,
    begin_record,
    end_record,
    unfinished_records,
    expect,
    expect_durable,
    is_buffered,
    reach,
    fail,
    name,
};

/// One call from the library's code.
struct Call {
    frame: Frame,
    backend: usize,
    phase: Phase,
    /// The cell that the backend's last call has loaded as the seed of a compare-and-swap.
    seed: Option<usize>,
}

/// Runs `work` for the call from `frame`. It does not return into an execution that has ended.
fn serve<T>(frame: Frame, work: impl FnOnce(&mut Call) -> T) -> T {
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
fn serve_at_once<T>(frame: Frame, work: impl FnOnce(&mut Server, &Call) -> T) -> T {
    serve(frame, |call| server::with(|server| work(server, call)))
}

impl Call {
    fn caller(&self, server: &Server) -> Caller {
        let places = &server.library.places;
        // SAFETY: the frame is that of the function which is calling us.
        places.caller(unsafe { places.returns(self.frame) })
    }

    /// Whether the innermost line is in a header's function.
    fn is_from_header(&self, server: &Server) -> bool {
        let places = &server.library.places;
        // SAFETY: as in `caller`.
        places.caller(unsafe { places.returns(self.frame) }.take(1)).inner == 0
    }

    /// Runs `wait`, in which other backends may run, and then puts this one's variables back in place.
    fn wait(&self, wait: impl FnOnce()) {
        if self.phase == Phase::Concurrent {
            wait();
            server::with(|server| {
                server.backends.switch_to(self.backend);
                server.state().is_at_page = false;
            });
        }
    }

    /// A point at which another backend may run.
    fn step(&self) {
        self.wait(Weak::pause);
    }

    /// The engine never comes back from a step of an execution that has ended.
    fn stop_if_ended(&self) {
        if observer::violated() {
            self.step();
        }
    }
}

extern "C-unwind" fn begin_record(frame: Frame, bytes: *const u8, length: usize, is_switch: bool) -> usize {
    let bytes = std::ptr::slice_from_raw_parts(bytes, length);
    // SAFETY: the harness has allocated the record, and frees nothing.
    serve_at_once(frame, |server, _| unsafe { server.log.records.lock().begin(bytes, is_switch) })
}

extern "C-unwind" fn end_record(frame: Frame, number: usize, start: u64, end: u64) {
    serve_at_once(frame, |server, _| server.log.records.lock().end(number, start..end));
}

extern "C-unwind" fn unfinished_records(frame: Frame) -> usize {
    serve_at_once(frame, |server, _| server.log.records.look(Records::unfinished))
}

extern "C-unwind" fn expect(frame: Frame, who: *const c_char, start: u64, bytes: *const u8, length: usize) {
    // SAFETY: the harness passes a string constant, and its own copy of the bytes.
    let (who, bytes) = unsafe { (c_text(who), std::slice::from_raw_parts(bytes, length)) };
    serve_at_once(frame, |server, _| server.expect(who.unwrap_or("a read"), start, bytes));
}

extern "C-unwind" fn expect_durable(frame: Frame, upto: u64, when: *const c_char) {
    // SAFETY: the harness passes a string constant.
    let when = unsafe { c_text(when) }.unwrap_or_default();
    serve_at_once(frame, |server, _| server.expect_durable(upto, when));
}

extern "C-unwind" fn is_buffered(frame: Frame, position: u64) -> bool {
    serve_at_once(frame, |server, call| {
        let page_end = (position / PAGE + 1) * PAGE;
        let tags: Vec<_> = server.memory.names.all(NameRole::Tag).collect();
        call.phase == Phase::Concurrent
            && tags.into_iter().any(|tag| server.memory.live(tag).word.newest() == page_end)
    })
}

extern "C-unwind" fn reach(frame: Frame, outcome: *const c_char) {
    serve(frame, |call| {
        // SAFETY: the harness passes a string constant.
        if let (Phase::Concurrent, Some(outcome)) = (call.phase, unsafe { c_text(outcome) }) {
            observer::reach(outcome);
        }
    });
}

extern "C-unwind" fn fail(frame: Frame, failure: Failure, message: *const c_char) {
    // SAFETY: the harness passes a string on its stack.
    let message = unsafe { c_text(message) }.unwrap_or("fails, with a message that is not UTF-8");
    let message = message.replace(char::is_control, " ");
    serve(frame, |call| {
        call.seed = None;
        server::with(|server| {
            let caller = call.caller(server);
            match failure {
                Failure::Error => server.fail(Property::NoPanic, caller, &message),
                Failure::Endless => server.fail(Property::Progress, caller, &message),
                Failure::Marks => server.fail(Property::OrderedMarks, caller, &message),
                Failure::Unsupported => {
                    server.unsupported(caller, &format!("{message}, which the harness does not model"))
                }
            }
        });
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
