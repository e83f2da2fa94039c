//! Spinlocks, semaphores and sleeps.

use std::ffi::c_char;

use super::{Call, serve, serve_at_once};
use crate::engine::Engine;
use crate::engine::weak::Weak;
use crate::postgres::abi::Frame;
use crate::postgres::library::c_text;
use crate::postgres::server::sites::Act;
use crate::postgres::server::{self, Phase, Server};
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

pub extern "C-unwind" fn semaphore(frame: Frame, owner: usize, post: bool) {
    serve(frame, |call| {
        let is_known = server::with(|server| {
            let caller = call.caller(server);
            if owner >= server.states.len() {
                server.fail(Property::NoPanic, caller, "uses the semaphore of a backend that does not exist");
                return false;
            }
            if !post {
                server.begin_wait(call, "sleeps until a lock's holder wakes it");
            }
            true
        });
        if !is_known {
            return;
        }
        call.wait(|| if post { Weak::post_semaphore(owner) } else { Weak::await_semaphore(owner) });
        if post {
            server::with(|server| {
                let name = server.name_of(owner);
                server.note(call.caller(server), || format!("wakes the {name}"));
            });
        }
    });
}

pub extern "C-unwind" fn sleep(frame: Frame, is_timed: bool) {
    serve(frame, |call| {
        // A timed sleep may stand alone. Only one that comes round again is part of a loop that polls.
        let polls = server::with(|server| {
            let place = Some(call.caller(server).inner);
            let polls = !is_timed || std::mem::replace(&mut server.state().slept_at, place) == place;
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
