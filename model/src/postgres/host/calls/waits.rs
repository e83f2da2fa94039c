//! Spinlocks, semaphores, signals and sleeps.

use std::ffi::c_char;

use super::{Call, serve, serve_at_once};
use crate::engine::weak::Weak;
use crate::engine::{Engine, THREADS};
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

pub extern "C-unwind" fn await_post(frame: Frame, backend: usize, waker: Waker) {
    let deed = match waker {
        Waker::Semaphore => "sleeps until a lock's holder wakes it",
        Waker::Signal => "sleeps until its latch is set",
    };
    serve(frame, |call| {
        let Some(semaphore) = semaphore(call, backend, waker) else { return };
        server::with(|server| server.begin_wait(call, deed));
        call.wait(|| Weak::await_semaphore(semaphore));
    });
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
