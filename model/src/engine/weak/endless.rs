//! An execution that does not end, although it is fair, is a violation of `progress`.

use std::collections::HashMap;

use itertools::Itertools;
use walbuf::checking::Site;

use super::execution::Execution;
use super::{Event, Operation};
use crate::engine::observer;
use crate::property::Property;

/// The usual [`Search::step_limit`](super::Search::step_limit).
pub const STEP_LIMIT: u32 = 20_000;
/// How many rounds of the loop a trace shows.
const ROUNDS_SHOWN: usize = 2;

impl Execution {
    /// Whether the execution is too long to be explored.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.steps > self.step_limit
    }

    /// Whether the execution has come to the step at which it counts as never ending.
    #[inline]
    pub fn is_endless(&self) -> bool {
        self.steps == 2 * self.step_limit
    }

    /// Reports the threads that are still running, and cuts the recording down to their first rounds.
    pub fn report_endless(&mut self) {
        let long_ago = (self.step_limit + self.steps) / 2;
        let running = (0..self.threads.len()).filter(|&thread| self.threads[thread].last_step > long_ago);
        let running: Vec<usize> = running.collect();
        let names = running.iter().map(|&thread| self.name(thread)).join(" and the ");
        let verb = if running.len() == 1 { "keeps" } else { "keep" };
        let nothing_changes = self.last_change.step < long_ago;
        let message = if nothing_changes {
            format!("The {names} {verb} going round, and nobody is left to change anything.")
        } else {
            format!("The {names} {verb} going round, with no end after {} steps.", self.steps)
        };

        let shown_anyway = if nothing_changes { self.last_change.event } else { 0 };
        let loops = cut_to_first_rounds(&mut self.recording.events, shown_anyway.max(self.recording.setup));
        for thread in running {
            let sites = loops.iter().filter(|place| place.thread == thread).map(|place| place.site);
            let text = match sites.map(|site| site.to_string()).join(", ") {
                sites if sites.is_empty() => "goes round for ever".into(),
                sites => format!("goes round for ever, through {sites}"),
            };
            self.me = thread;
            self.record(|| Operation::Note { function: "loop", source: None, text });
        }
        observer::violate(Property::Progress, message);
    }
}

/// A place that a thread comes to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ThreadAt {
    thread: usize,
    site: Site,
}

fn place(event: &Event) -> Option<ThreadAt> {
    Some(ThreadAt { thread: event.thread, site: event.operation.site()? })
}

/// Drops all but the first rounds of the final loops, keeping at least `keep` events. Returns the
/// places in those loops.
fn cut_to_first_rounds(events: &mut Vec<Event>, keep: usize) -> Vec<ThreadAt> {
    let last_quarter = &events[events.len() - events.len() / 4..];
    let loops: Vec<ThreadAt> = last_quarter.iter().filter_map(place).unique().collect();
    let is_outside = |event: &Event| place(event).is_some_and(|place| !loops.contains(&place));
    let start = events.iter().rposition(is_outside).map_or(0, |last| last + 1).max(keep);

    let mut rounds_left: HashMap<ThreadAt, usize> = loops.iter().map(|&at| (at, ROUNDS_SHOWN)).collect();
    let mut end = start;
    while end < events.len() && !rounds_left.is_empty() {
        if let Some(place) = place(&events[end])
            && let Some(left) = rounds_left.get_mut(&place)
        {
            *left -= 1;
            if *left == 0 {
                rounds_left.remove(&place);
            }
        }
        end += 1;
    }
    events.truncate(end);
    loops
}
