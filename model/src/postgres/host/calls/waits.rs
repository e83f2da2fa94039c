//! Spinlocks, semaphores, signals and sleeps.

use std::ffi::{c_char, c_int};

use super::{Call, serve, serve_at_once};
use crate::engine::weak::Weak;
use crate::engine::{Engine, THREADS};
use crate::postgres::host::finding::Deed;
use crate::postgres::host::interface::{Frame, Waker};
use crate::postgres::host::library::c_text;
use crate::postgres::host::server::{self, Phase, Server};
use crate::postgres::host::sites::Act;
use crate::property::Property;

pub extern "C-unwind" fn take_spinlock(frame: Frame, address: usize, expression: *const c_char) {
    // The lock is called by its field, so `&XLogCtl->info_lck` is `info_lck`.
    let name = || {
        // SAFETY: the harness passes a string constant.
        let expression = unsafe { c_text(expression) }.unwrap_or_default();
        expression.rsplit(['>', '.', '&']).next().unwrap_or_default().into()
    };
    serve(frame, |call| {
        let (lock, site) = server::with(|server| {
            let offset = address - server.host().shared as usize;
            let caller = call.caller(server);
            (server.memory.spinlock(offset, name), server.sites.get(caller.outer, Act::TakeSpinlock))
        });
        call.wait(|| lock.take(site));
        server::with(|server| server.follow_finding(call, Deed::Other));
    });
}

pub extern "C-unwind" fn release_spinlock(frame: Frame, address: usize) {
    serve_at_once(frame, |server, call| {
        let offset = address - server.host().shared as usize;
        if !server.memory.spinlock(offset, || "a spinlock".into()).release() {
            server.fail(Property::NoPanic, call.caller(server), "releases a spinlock that nobody holds");
        }
    });
}

/// The engine's number for a backend's waker, unless there is no such backend.
fn semaphore(call: &Call, backend: usize, waker: Waker) -> Option<usize> {
    server::with(|server| {
        if backend >= server.states.len() {
            server.fail(Property::NoPanic, call.caller(server), "wakes a backend that does not exist");
            return None;
        }
        match waker {
            Waker::Semaphore => Some(backend),
            Waker::Signal => Some(THREADS + backend),
        }
    })
}

pub extern "C-unwind" fn post(frame: Frame, backend: usize, waker: Waker) {
    serve(frame, |call| {
        let Some(semaphore) = semaphore(call, backend, waker) else { return };
        call.wait(|| Weak::post_semaphore(semaphore));
        server::with(|server| {
            let name = server.name_of(backend);
            server.note(call.caller(server), || format!("wakes the {name}"));
        });
    });
}

pub extern "C-unwind" fn await_post(frame: Frame, backend: usize, waker: Waker, has_time_out: bool) -> bool {
    let deed = match waker {
        Waker::Semaphore => "sleeps until a lock's holder wakes it",
        Waker::Signal => "sleeps until its latch is set",
    };
    serve(frame, |call| {
        let Some(semaphore) = semaphore(call, backend, waker) else { return true };
        let has_time_out = server::with(|server| {
            server.begin_wait(call, deed);
            has_time_out && server.can_time_out(backend)
        });
        let mut is_posted = true;
        call.wait(|| is_posted = Weak::await_semaphore(semaphore, has_time_out));
        if !is_posted {
            server::with(|server| server.time_out(call));
        }
        is_posted
    })
}

pub extern "C-unwind" fn send_signal(frame: Frame, backend: usize, signal: c_int) {
    serve(frame, |call| {
        let Some(semaphore) = semaphore(call, backend, Waker::Signal) else { return };
        call.wait(|| Weak::post_semaphore(semaphore));
        server::with(|server| {
            server.signals.update(|pending| pending[backend] |= 1 << signal);
            let name = server.name_of(backend);
            server.note(call.caller(server), || format!("{} the {name}", signalling(signal)));
        });
    });
}

/// What a backend does that sends this signal.
fn signalling(signal: c_int) -> String {
    match signal {
        libc::SIGPWR => "dies, of which the system tells".into(),
        libc::SIGINT => "sends SIGINT to".into(),
        libc::SIGTERM => "sends SIGTERM to".into(),
        libc::SIGUSR1 => "sends SIGUSR1 to".into(),
        libc::SIGUSR2 => "sends SIGUSR2 to".into(),
        number => format!("sends signal {number} to"),
    }
}

pub extern "C-unwind" fn take_signals(frame: Frame) -> u32 {
    serve(frame, |call| {
        call.step();
        server::with(|server| {
            let signals = server.signals.look(|pending| pending[call.backend]);
            if signals != 0 {
                server.signals.update(|pending| pending[call.backend] = 0);
                // The handler sees all that the sender did, as after a sleep that the signal has ended.
                Weak::lower_semaphore(THREADS + call.backend);
                server.note(call.caller(server), || "gets the signal".into());
            }
            signals
        })
    })
}

pub extern "C-unwind" fn sleep(frame: Frame, is_timed: bool) {
    serve(frame, |call| {
        // A timed sleep may stand alone. Only one that comes round again is part of a loop that polls.
        // A sleep elsewhere may have used up the change that this one waits for, so its caller must look again.
        let polls = server::with(|server| {
            let place = Some(call.caller(server).inner);
            let last_place = std::mem::replace(&mut server.state().slept_at, place);
            let polls = last_place == place || (last_place.is_none() && !is_timed);
            if polls {
                server.begin_wait(call, "sleeps until something that it has read changes");
            }
            polls
        });
        call.wait(|| if polls { Weak::await_change() } else { Weak::pause() });
    });
}

impl Server {
    fn begin_wait(&mut self, call: &Call, deed: &str) {
        let caller = call.caller(self);
        if call.phase == Phase::Concurrent {
            self.note(caller, || deed.into());
        } else {
            self.fail(Property::Progress, caller, "waits, although no other backend is running");
        }
    }
}
