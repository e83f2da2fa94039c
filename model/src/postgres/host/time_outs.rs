//! Time-outs that make up for a lost wake-up.
//!
//! A time-out comes only when no backend can run. If the backends then come to their end, the sleeper had work
//! to do, and `timely-wakeup` fails. If they do not, `progress` does.

use super::calls::Call;
use super::server::Server;
use crate::engine::observer;
use crate::postgres::subsystems;

/// A backend that has had so many in one execution has no work to find.
const MOST_TIME_OUTS: usize = 3;

/// A sleep that has ended by its time-out.
pub struct TimeOut {
    backend: usize,
    /// Whether the scenario's published finding explains it.
    is_known: bool,
}

impl Server {
    pub(super) fn can_time_out(&self, backend: usize) -> bool {
        self.time_outs.iter().filter(|time_out| time_out.backend == backend).count() < MOST_TIME_OUTS
    }

    /// The running backend's sleep has ended by its time-out.
    pub(super) fn time_out(&mut self, call: &Call) {
        let (backend, caller) = (self.backends.running(), call.caller(self));
        let is_known = self.clues.show_finding(backend);
        self.time_outs.push(TimeOut { backend, is_known });
        self.note(caller, || "TIMES OUT, as nobody is left to wake it".into());
    }

    /// All backends have come to their end. Fails the execution if one has needed a time-out for that.
    pub(super) fn expect_no_time_out(&mut self) {
        let had = &self.time_outs;
        let Some(blamed) = had.iter().rfind(|time_out| !time_out.is_known).or(had.last()) else { return };
        match self.script.finding {
            Some(finding) if blamed.is_known && self.allows_finding => observer::reach(&finding.name),
            _ => {
                let sleeper = self.name_of(blamed.backend);
                let message = format!(
                    "The {sleeper} has found work only after its time-out, so it has lost a wake-up."
                );
                self.violate(subsystems::property("timely-wakeup").expect("a manifest states it"), message);
            }
        }
    }
}
