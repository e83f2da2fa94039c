//! From recorded events to numbered steps in WAL terms.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use itertools::Itertools;
use serde::Serialize;
use walbuf::checking::{LockState, Site, Var};

use super::names;
use crate::engine::weak::{Event, Operation, Recording};
use crate::property::lsn;
use crate::spec::Marks;

/// One line of a trace.
#[derive(Debug, Serialize)]
pub struct Step {
    /// An index into the trace's threads.
    pub lane: usize,
    pub function: &'static str,
    pub text: String,
    /// The step, counted from 1, whose store this one reads, if that was another thread's.
    pub reads_from: Option<usize>,
    /// For a stale load: which store it read, and which it missed.
    pub stale: Option<String>,
    /// The newest values after the step.
    pub state: RingState,
}

/// The newest value of everything in the ring.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RingState {
    slots: Vec<SlotContents>,
    marks: Marks,
}

#[derive(Clone, Debug, Default, Serialize)]
struct SlotContents {
    tag: u64,
    /// The position whose bytes each word holds, or `None` for zeros.
    words: Vec<Option<u64>>,
}

/// A store, as later loads describe it.
#[derive(Clone, Copy)]
struct StoreOrigin {
    step: Option<usize>,
    thread: usize,
    holds: Option<u64>,
}

/// A recording, as steps.
#[derive(Default)]
pub struct StepList {
    pub opening: String,
    pub threads: Vec<&'static str>,
    pub start: RingState,
    pub steps: Vec<Step>,
    state: RingState,
    sources: HashMap<(Var, u32), StoreOrigin>,
    page: u64,
    /// The thread and site of the last step, if it was part of a page copy.
    copying: Option<(usize, Site)>,
}

impl StepList {
    pub fn new(recording: &Recording) -> Self {
        let mut list =
            Self { page: recording.geometry.map_or(8, |geometry| geometry.layout.page), ..Self::default() };
        let (setup, rest) = recording.events.split_at(recording.setup.min(recording.events.len()));
        setup.iter().for_each(|event| list.remember(event, None));
        (list.opening, list.start) = (list.describe_ring(), list.state.clone());
        // With real headers and files the ring's own steps would bury the rest, unless it is about them.
        let brief = recording.whole_pages && recording.stale_reads == 0;
        for event in rest {
            let shown = list.words(event).filter(|_| !brief || is_landmark(event));
            let name = event.thread.checked_sub(1).map_or("afterwards", |index| recording.threads[index]);
            let step =
                shown.map(|(function, text)| list.add(event, name, function, text, recording.whole_pages));
            list.remember(event, step);
            if let Some(last) = list.steps.last_mut() {
                last.state = list.state.clone();
            }
        }
        list
    }

    /// Adds a step, or extends a copy of a whole page, and returns its number.
    fn add(
        &mut self,
        event: &Event,
        name: &'static str,
        function: &'static str,
        text: String,
        whole_pages: bool,
    ) -> usize {
        let copying = match event.operation {
            Operation::Load { site, var: Var::Word(_), .. } if whole_pages => Some((event.thread, site)),
            Operation::Store { site, var: Var::Word(_), .. } if whole_pages => Some((event.thread, site)),
            _ => None,
        };
        let (reads_from, stale) = self.provenance(event);
        if let Some(last) = self.steps.last_mut().filter(|_| copying.is_some() && copying == self.copying) {
            if !last.text.ends_with(" and on") {
                last.text += " and on";
            }
            last.stale = last.stale.take().or(stale);
            return self.steps.len();
        }
        self.copying = copying;
        let lane = self.threads.iter().position(|&thread| thread == name).unwrap_or_else(|| {
            self.threads.push(name);
            self.threads.len() - 1
        });
        self.steps.push(Step { lane, function, text, reads_from, stale, state: RingState::default() });
        self.steps.len()
    }

    fn provenance(&self, event: &Event) -> (Option<usize>, Option<String>) {
        let Operation::Load { var, timestamp, newest, .. } = event.operation else { return (None, None) };
        let (read, missed) = (self.sources[&(var, timestamp)], self.sources[&(var, newest)]);
        let name = |source: StoreOrigin| {
            source.step.map_or("an earlier store".into(), |step| format!("the store of step {step}"))
        };
        let old = read.step.map_or("the value from the start".into(), |_| name(read));
        let stale = (timestamp < newest).then(|| format!("STALE: reads {old}, not {}", name(missed)));
        (read.step.filter(|_| read.thread != event.thread), stale)
    }

    fn remember(&mut self, event: &Event, step: Option<usize>) {
        let (var, value, timestamp) = match event.operation {
            Operation::Create { var, value } => (var, value, 0),
            Operation::Store { var, value, timestamp, .. } => (var, value, timestamp),
            _ => return,
        };
        let mut holds = None;
        match var {
            Var::Word(index) => {
                let (slot, word) = self.place(index);
                holds = self.position(index).filter(|_| {
                    timestamp > 0 && !matches!(event.operation, Operation::Store { site: Site::Zero, .. })
                });
                let words = &mut self.slot(slot).words;
                words.resize(words.len().max(word + 1), None);
                words[word] = holds;
            }
            Var::Tag(slot) => self.slot(slot).tag = value,
            Var::Inserted => self.state.marks.inserted = value,
            Var::Written => self.state.marks.written = value,
            Var::Flushed => self.state.marks.flushed = value,
            _ => {}
        }
        self.sources.insert((var, timestamp), StoreOrigin { step, thread: event.thread, holds });
    }

    fn slot(&mut self, slot: usize) -> &mut SlotContents {
        self.state.slots.resize_with(self.state.slots.len().max(slot + 1), SlotContents::default);
        &mut self.state.slots[slot]
    }

    fn place(&self, index: usize) -> (usize, usize) {
        (index / (self.page as usize / 8), index % (self.page as usize / 8))
    }

    /// The position that a word of the ring stands for now.
    fn position(&self, index: usize) -> Option<u64> {
        let (slot, word) = self.place(index);
        Some(self.state.slots.get(slot)?.tag.checked_sub(self.page)? + word as u64 * 8)
    }

    fn describe_ring(&self) -> String {
        let slots = self.state.slots.iter().enumerate().map(|(index, slot)| match slot.tag {
            0 => format!("slot {index} is empty"),
            tag => format!("slot {index} holds {}..{}", lsn(tag - self.page), lsn(tag)),
        });
        format!("Pages have {} bytes. At the start {}; {}.", self.page, slots.format(", "), self.state.marks)
    }

    /// An event's PostgreSQL function and description, unless it tells a reader nothing.
    fn words(&self, event: &Event) -> Option<(&'static str, String)> {
        let (site, text) = match event.operation {
            Operation::Note { function, ref text } => return Some((function, text.clone())),
            Operation::Create { .. } | Operation::FileRead { .. } | Operation::Unlock { .. } => return None,
            Operation::Landmark(_) => return None,
            Operation::Lock {
                site: Site::Reserve | Site::ReadReserved | Site::LockQueue | Site::LockWatch | Site::LockGroup,
                ..
            } => return None,
            Operation::Load { site, var: var @ Var::Word(index), timestamp, .. } => {
                let held = self.sources[&(var, timestamp)]
                    .holds
                    .map_or("zeros".into(), |at| format!("the bytes of {}", lsn(at)));
                let (slot, word) = self.place(index);
                (site, format!("copies slot {slot} word {word}: {held}"))
            }
            Operation::Store { site, var: Var::Word(index), .. } => {
                let (slot, word) = self.place(index);
                let at = self.position(index).filter(|_| site != Site::Zero);
                (
                    site,
                    at.map_or(format!("zeroes slot {slot} word {word}"), |at| {
                        format!("stores the bytes of {} in slot {slot} word {word}", lsn(at))
                    }),
                )
            }
            Operation::Load { site, var, value, ordering, .. } => {
                let verb = match site {
                    Site::FirstCheck => "first check:",
                    Site::Recheck => "second check:",
                    _ => "sees",
                };
                (site, format!("{verb} {}{}", assignment(var, value), qualifier(ordering)))
            }
            Operation::Store { site: site @ Site::TakeLock, var, .. } => {
                (site, format!("takes {}", names::variable(var)))
            }
            Operation::Store { site: Site::MarkSleeper, .. } => return None,
            Operation::Store { site: site @ Site::Advertise, value, ordering, .. } => {
                (site, format!("advertises insertingAt = {}{}", lsn(value), qualifier(ordering)))
            }
            Operation::Store { site, var, value, ordering, .. } => {
                (site, format!("sets {}{}", assignment(var, value), qualifier(ordering)))
            }
            Operation::Fence { site, ordering } => {
                let barrier = if site == Site::RecheckFence { "read barrier" } else { "write barrier" };
                (site, if ordering == Ordering::Relaxed { format!("NO {barrier}") } else { barrier.into() })
            }
            Operation::Skipped { site } => (site, "does NOT clear xlblocks".into()),
            Operation::Lock { site, var } => (site, format!("takes {}", names::variable(var))),
            Operation::Sleep { site, var } => (site, format!("sleeps in {}", names::variable(var))),
            Operation::Notify { site, var } => (site, format!("wakes {}", names::variable(var))),
            Operation::Stuck { site, var } => (site, format!("waits for ever for {}", names::variable(var))),
        };
        Some((names::function(site), text))
    }
}

fn is_landmark(event: &Event) -> bool {
    match event.operation {
        Operation::Note { .. } | Operation::Sleep { .. } | Operation::Stuck { .. } => true,
        Operation::Store { site, .. } => site == Site::PublishFlushed,
        Operation::Load { site, .. } => site == Site::Recheck && event.thread > 0,
        _ => false,
    }
}

fn assignment(var: Var, value: u64) -> String {
    let name = names::variable(var);
    match var {
        Var::InsertLock(index) => match LockState::decode(value) {
            LockState::Held { copied: 0 } => format!("{name} held, position unknown"),
            LockState::Held { copied } => format!("insertingAt[{index}] = {}", lsn(copied)),
            LockState::Free => format!("{name} free"),
            LockState::Abandoned => format!("{name} abandoned"),
        },
        Var::Tag(_) if value == 0 => format!("{name} = 0"),
        _ => format!("{name} = {}", lsn(value)),
    }
}

fn qualifier(ordering: Ordering) -> String {
    if ordering == Ordering::Relaxed { String::new() } else { format!(" ({ordering:?})").to_lowercase() }
}
