//! Time-outs that make up for a lost wake-up, and telling a published finding from any other.
//!
//! A time-out comes only when no backend can run. If the backends then come to their end, the sleeper had work
//! to do, and `timely-wakeup` fails. If they do not, `progress` does.

use super::calls::Call;
use super::server::{Phase, Server};
use crate::engine::{Shared, observer};
use crate::postgres::subsystems::{self, Finding};

/// A backend that has had so many in one execution has no work to find.
const MOST_TIME_OUTS: usize = 3;

/// The functions that wake a wait list and join one. The harness notes each of their uses of it.
const WAKES: &str = "ConditionVariableBroadcast";
const JOINS: &str = "ConditionVariablePrepareToSleep";

/// The part that a step plays in a lost wake-up. A wait list is known by its address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Looks,
    Changes,
    Wakes(usize),
    Joins(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    backend: usize,
    part: Part,
}

struct TimeOut {
    backend: usize,
    is_known: bool,
}

/// The time-outs of one execution.
#[derive(Default)]
pub struct TimeOuts {
    had: Vec<TimeOut>,
    /// Each backend's last step in each part, the oldest first. The reduced search hears of this order, so it
    /// never takes an execution that is no known finding for a repeat of one that is.
    steps: Shared<Vec<Step>>,
}

impl TimeOuts {
    pub fn can_have_another(&self, backend: usize) -> bool {
        self.had.iter().filter(|time_out| time_out.backend == backend).count() < MOST_TIME_OUTS
    }
}

/// Whether `sleeper` has looked and then joined a wait list, which others have woken after their change but
/// too early.
fn has_joined_too_late(steps: &[Step], sleeper: usize) -> bool {
    let last_own = |step: &&Step| step.backend == sleeper;
    let Some(&Step { part: Part::Joins(list), .. }) = steps.iter().rfind(last_own) else { return false };
    let last = |part, is_own| {
        steps.iter().rposition(|step| step.part == part && (step.backend == sleeper) == is_own)
    };
    match (last(Part::Looks, true), last(Part::Changes, false), last(Part::Wakes(list), false)) {
        (Some(_), Some(changed), Some(woken)) => {
            changed < woken && Some(woken) < last(Part::Joins(list), true)
        }
        _ => false,
    }
}

impl Finding {
    /// The part of a step in these functions, the innermost first. `list` is the wait list that it uses.
    fn part_of<'a>(&self, functions: impl Iterator<Item = &'a str>, list: Option<usize>) -> Option<Part> {
        for function in functions {
            let is_among = |names: &[String]| names.iter().any(|name| name == function);
            match function {
                WAKES => return list.map(Part::Wakes),
                JOINS => return list.map(Part::Joins),
                _ if is_among(&self.looks) => return Some(Part::Looks),
                _ if is_among(&self.changes) => return Some(Part::Changes),
                _ => {}
            }
        }
        None
    }
}

impl Server {
    /// Takes in a step, if the scenario has a finding in which it plays a part.
    pub(super) fn follow_finding(&mut self, call: &Call, list: Option<usize>) {
        let Some(finding) = self.script.finding.filter(|_| self.phase == Phase::Concurrent) else { return };
        let Some(part) = finding.part_of(call.functions(self), list) else { return };
        let step = Step { backend: self.backends.running(), part };
        self.time_outs.steps.update(|steps| {
            steps.retain(|&earlier| earlier != step);
            steps.push(step);
        });
    }

    /// The running backend's sleep has ended by its time-out.
    pub(super) fn time_out(&mut self, call: &Call) {
        let (backend, caller) = (self.backends.running(), call.caller(self));
        let is_known = self.time_outs.steps.look(|steps| has_joined_too_late(steps, backend));
        self.time_outs.had.push(TimeOut { backend, is_known });
        self.note(caller, || "TIMES OUT, as nobody is left to wake it".into());
    }

    /// All backends have come to their end. Fails the execution if one has needed a time-out for that.
    pub(super) fn expect_no_time_out(&mut self) {
        let had = &self.time_outs.had;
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
