//! The self-test, which comes before any pass: with this tree and this compiler, every kind of access must
//! reach its hook, and dropping a known barrier must give a violation.

use std::cell::RefCell;
use std::ffi::c_int;

use itertools::Itertools;

use super::host::calls::{TABLE, accesses};
use super::host::interface::{AccessKind, Calls, Frame, Update};
use super::host::server;
use super::search::until_settled;
use super::{BarrierKind, Subject};
use crate::check::{Campaign, Job};

/// The scenario in which dropping the read barriers must give a violation.
pub const SCENARIO: &str = "reader-vs-replacer";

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
    SEEN.with_borrow_mut(|seen| seen.push(format!("{access:?} of {length}")));
}

extern "C-unwind" fn update(
    _: Frame,
    _: usize,
    length: usize,
    _: Update,
    _: u64,
    _: u64,
    order: c_int,
) -> u64 {
    SEEN.with_borrow_mut(|seen| seen.push(format!("{:?} update of {length}", accesses::ordering(order))));
    0
}

extern "C-unwind" fn fence(_: Frame, order: c_int) {
    SEEN.with_borrow_mut(|seen| seen.push(format!("{:?} fence", accesses::ordering(order))));
}

/// A self-test that has passed.
pub struct SelfTest {
    /// The executions up to the violation.
    pub executions: u64,
    /// What was dropped, and what failed.
    pub evidence: String,
}

impl Subject {
    /// Tests the tree and the compiler, in a process whose scenario is [`SCENARIO`].
    pub fn self_test(&self) -> Result<SelfTest, String> {
        self.probe_compiler()?;
        let campaign = Campaign::default();
        let job = Job { scenario: self.scenario(), method: campaign.methods(self.scenario())[0] };
        let barriers = self.coverage().barriers;
        // A patch may have put something else in place of all the barriers of one kind.
        for kind in [BarrierKind::Read, BarrierKind::Write, BarrierKind::Full] {
            let of_kind = barriers.iter().filter(|barrier| barrier.kind == kind);
            let dropped: Vec<_> = of_kind.map(|barrier| barrier.weakenings().swap_remove(0)).collect();
            let sites = dropped.iter().join(" ");
            server::with(|server| server.weakened = dropped);
            let findings = until_settled(|| campaign.run_job(job, None)).findings;
            if let Some(violation) = findings.violation {
                let evidence = format!(
                    "without the {kind} barriers at {sites}, {} fails in {SCENARIO}",
                    violation.property
                );
                return Ok(SelfTest { executions: findings.executions, evidence });
            }
        }
        Err(format!(
            "{SCENARIO} holds even without its barriers, so a pass would mean nothing. Either the reader no longer \
             races with the replacer in this tree, or this compiler hides their accesses"
        ))
    }

    /// Runs the probe, and says how its hooks differ from those that it must call.
    fn probe_compiler(&self) -> Result<(), String> {
        let probe = server::with(|server| {
            server.look_for_unseen_store();
            server.backends.reset();
            let host = server.host();
            host.calls = Calls { access_memory: access, update, fence, ..TABLE };
            host.shared_modelled = 0;
            server.library.probe
        });
        server::run_backend(0, probe);
        server::with(|server| {
            server.host().calls = TABLE;
            server.memory.accept_real();
        });
        let seen = SEEN.take();
        if seen == EXPECTED {
            return Ok(());
        }
        Err(format!(
            "this compiler, with this tree's atomics, reports the accesses [{}] where the harness makes [{}]. Try \
             another with --cc",
            seen.join(", "),
            EXPECTED.join(", ")
        ))
    }
}
