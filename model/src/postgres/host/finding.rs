//! Telling a published lost wake-up from any other, by the order of a few steps.
//!
//! In each finding, a sleeper resets its latch and *looks* for work too early. Another backend makes its *change*
//! and *wakes* a wait list. Only then does the sleeper *join* that list, and it does not look again.

use std::ops::Range;

use super::calls::Call;
use super::server::{Phase, Server};
use crate::engine::Shared;
use crate::postgres::subsystems::Finding;

const RESETS: &str = "ResetLatch";
/// The functions that wake a wait list and join one. The harness notes each of their uses of it.
const WAKES: &str = "ConditionVariableBroadcast";
const JOINS: &str = "ConditionVariablePrepareToSleep";

/// What a backend has just done.
pub enum Deed {
    /// A load of these bytes of shared memory.
    Load(Range<usize>),
    /// A use of the wait list at this address.
    List(usize),
    Other,
}

/// The part that a step plays.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Resets,
    Looks { is_stale: bool },
    Changes,
    Wakes { list: usize },
    Joins { list: usize },
}

/// The steps of one execution that play a part, with their backends and the oldest first.
///
/// The reduced search hears of this order, so it never takes an execution that is no finding for a repeat of one
/// that is.
#[derive(Default)]
pub struct Clues(Shared<Vec<(usize, Part)>>);

impl Clues {
    /// Keeps only what [`Self::show_finding`] needs: a backend's first and last look since it has reset its latch,
    /// and its last step in each other part.
    fn add(&self, backend: usize, part: Part) {
        self.0.update(|steps| match part {
            Part::Resets => {
                steps.retain(|&(other, part)| other != backend || !matches!(part, Part::Looks { .. }))
            }
            _ => {
                let earlier: Vec<usize> =
                    (0..steps.len()).filter(|&at| steps[at] == (backend, part)).collect();
                let kept = if matches!(part, Part::Looks { .. }) { 1 } else { 0 };
                if let Some(&at) = earlier.get(kept) {
                    steps.remove(at);
                }
                steps.push((backend, part));
            }
        });
    }

    /// Whether these steps explain why nobody has woken `sleeper`.
    pub fn show_finding(&self, sleeper: usize) -> bool {
        self.0.look(|steps| {
            let Some(joined) = steps.iter().rposition(|&(backend, _)| backend == sleeper) else {
                return false;
            };
            let (_, Part::Joins { list }) = steps[joined] else { return false };
            let last_of_others =
                |wanted| steps.iter().rposition(|&(backend, part)| backend != sleeper && part == wanted);
            let (Some(changed), Some(woken)) =
                (last_of_others(Part::Changes), last_of_others(Part::Wakes { list }))
            else {
                return false;
            };
            let has_looked_too_early = steps[..changed].contains(&(sleeper, Part::Looks { is_stale: false }))
                || steps.contains(&(sleeper, Part::Looks { is_stale: true }));
            has_looked_too_early && changed < woken && woken < joined
        })
    }
}

impl Server {
    /// Takes in a step, if the scenario has a finding in which it plays a part.
    #[inline]
    pub(super) fn follow_finding(&mut self, call: &Call, deed: Deed) {
        if let Some(finding) = self.script.finding.filter(|finding| !finding.looks.is_empty())
            && self.phase == Phase::Concurrent
            && let Some(part) = self.part_in(finding, call, deed)
        {
            self.clues.add(self.backends.running(), part);
        }
    }

    /// The innermost function that has a part decides.
    fn part_in(&mut self, finding: &Finding, call: &Call, deed: Deed) -> Option<Part> {
        for function in call.functions(self) {
            let is_among = |names: &[String]| names.iter().any(|name| name == function);
            return match (function, &deed) {
                (RESETS, _) => Some(Part::Resets),
                (WAKES, &Deed::List(list)) => Some(Part::Wakes { list }),
                (JOINS, &Deed::List(list)) => Some(Part::Joins { list }),
                (WAKES | JOINS, _) => None,
                (_, Deed::Load(bytes)) if is_among(&finding.looks) => {
                    Some(Part::Looks { is_stale: self.memory.is_stale(bytes.clone()) })
                }
                _ if is_among(&finding.looks) => Some(Part::Looks { is_stale: false }),
                _ if is_among(&finding.changes) => Some(Part::Changes),
                _ => continue,
            };
        }
        None
    }
}
