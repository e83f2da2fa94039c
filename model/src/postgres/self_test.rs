//! The self-test, which comes before any pass: with this tree and this compiler, every kind of access must
//! reach its hook, and dropping a known barrier must give a violation.

use std::cell::RefCell;
use std::ffi::c_int;

use itertools::Itertools;

use super::barriers::BarrierKind;
use super::child::Child;
use super::host::calls::{TABLE, accesses};
use super::host::interface::{AccessKind, Calls, Frame, Update};
use super::host::server;
use crate::check::{Campaign, Method};
use crate::checker::{Doubt, Extent, Left, Request, SearchResult, Stage, Task, Wanted};

/// The scenario in which dropping the read barriers must give a violation.
const SCENARIO: &str = "reader-vs-replacer";

/// What the harness's host/with_atomics.c does.
const EXPECTED: [&str; 10] = [
    "Load of 8",
    "Store of 8",
    "VolatileLoad of 8",
    "VolatileStore of 8",
    "SeqCst update of 8",
    "Acquire fence",
    "Release fence",
    "SeqCst fence",
    "Load of 24",
    "Store of 24",
];

thread_local!(static SEEN: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

extern "C-unwind" fn access(_: Frame, _: usize, length: usize, access: AccessKind, _: c_int) {
    // A tree's atomics may be volatile variables or C11's.
    let access = match access {
        AccessKind::AtomicLoad => AccessKind::VolatileLoad,
        AccessKind::AtomicStore => AccessKind::VolatileStore,
        other => other,
    };
    SEEN.with_borrow_mut(|seen| seen.push(format!("{access:?} of {length}")));
}

/// clang copies a structure by calling memcpy.
extern "C-unwind" fn copy_out(frame: Frame, address: usize, length: usize, _: usize) {
    access(frame, address, length, AccessKind::Load, 0);
}

extern "C-unwind" fn update(
    _: Frame,
    _: usize,
    length: usize,
    _: Update,
    _: u64,
    _: u64,
    order: c_int,
    _: c_int,
) -> u64 {
    SEEN.with_borrow_mut(|seen| seen.push(format!("{:?} update of {length}", accesses::ordering(order))));
    0
}

extern "C-unwind" fn fence(_: Frame, order: c_int) {
    SEEN.with_borrow_mut(|seen| seen.push(format!("{:?} fence", accesses::ordering(order))));
}

/// The search in which the barriers are dropped.
pub fn request() -> Request {
    Request {
        scenario: SCENARIO.into(),
        task: Task::Search(Method::DepthFirst(2)),
        campaign: Campaign::default(),
        time: None,
        weakened: Vec::new(),
        property: None,
        allows_findings: true,
        wanted: Wanted::Verdict,
    }
}

/// Tests the tree and the compiler, in the child that was given that request.
pub fn run(child: &Child, request: &Request) -> SearchResult {
    let result = |evidence| SearchResult::empty(SCENARIO, Extent::SelfTest { evidence });
    let seen = child.watch(probe_compiler).unwrap_or_default();
    if seen != EXPECTED {
        return result(None).doubted(Doubt::CutShort(format!(
            "this compiler, with this tree's atomics, reports the accesses [{}] where the harness makes [{}]. Try \
             another with --cc",
            seen.join(", "),
            EXPECTED.join(", ")
        )));
    }
    let barriers = child.with_server(|server| server.coverage().sites).unwrap_or_default();
    // A patch may have put something else in place of all the barriers of one kind.
    for kind in [BarrierKind::Read, BarrierKind::Write, BarrierKind::Full] {
        let of_kind = barriers.iter().filter(|barrier| barrier.ordering == kind.to_string());
        let dropped: Vec<_> = of_kind.map(|barrier| barrier.weakened(Left::Nothing)).collect();
        let sites = dropped.iter().join(" ");
        child.with_server(|server| server.weakened = dropped);
        let SearchResult { failure, executions, doubt, .. } = child.search(request);
        // It may have come to a file that no other search has needed, and is then run again.
        if let Some(doubt @ Doubt::Unsupported(_)) = doubt {
            return result(None).doubted(doubt);
        }
        if let Some(failure) = failure {
            let evidence =
                format!("without the {kind} barriers at {sites}, {} fails in {SCENARIO}", failure.property);
            return SearchResult { executions, ..result(Some(evidence)) };
        }
    }
    result(None).doubted(Doubt::CutShort(format!(
        "{SCENARIO} holds even without its barriers, so a pass would mean nothing. Either the reader no longer \
         races with the replacer in this tree, or this compiler hides their accesses"
    )))
}

/// Runs the probe, and returns the hooks that it has called.
fn probe_compiler() -> Vec<String> {
    let probe = server::with(|server| {
        server.look_for_unseen_store();
        server.backends.reset();
        let host = server.host();
        host.calls = Calls { access_memory: access, copy_out, update, fence, ..TABLE };
        host.shared_modelled = 0;
        server.library.probe
    });
    server::run_backend(0, probe);
    server::with(|server| {
        server.host().calls = TABLE;
        server.memory.restore();
    });
    SEEN.take()
}
