//! From recorded events to numbered steps in WAL terms.

use std::collections::HashMap;

use serde::Serialize;
use walbuf::checking::{Role, Shown, Var, WORD};

use super::page_run::{Contents, PageAccess, PageRun};
use super::ring::RingState;
use super::wording;
use crate::engine::weak::{Event, Operation, Recording};

/// One line of a trace.
#[derive(Debug, Serialize)]
pub struct Step {
    /// An index into the trace's threads.
    pub lane: usize,
    pub function: &'static str,
    /// The file and the line, if its site has them.
    pub source: Option<String>,
    pub text: String,
    /// The step, counted from 1, whose store this one reads, if that was another thread's.
    pub reads_from: Option<usize>,
    /// For a stale load, which store it read and which it missed. For a store, which one overtook it.
    pub stale: Option<String>,
    /// Whether it read the byte that turns out to be wrong.
    pub is_wrong_read: bool,
    /// The newest values after the step.
    pub state: RingState,
}

/// A store, as later loads describe it.
#[derive(Clone, Copy)]
struct StoreOrigin {
    /// Its step, if the trace shows it.
    step: Option<usize>,
    thread: usize,
    /// For a page word, what it stored.
    holds: Contents,
}

/// A recording, as steps.
pub struct StepList<'a> {
    recording: &'a Recording,
    /// The threads that have a step, in the order of their first.
    pub threads: Vec<&'static str>,
    /// The ring before the first step.
    pub start: RingState,
    pub steps: Vec<Step>,
    state: RingState,
    /// Every store so far, by its variable and its timestamp.
    origins: HashMap<(Var, u32), StoreOrigin>,
    /// The last step, if it was at a page.
    page_run: Option<PageRun>,
}

impl<'a> StepList<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let empty = RingState::new(recording.geometry.map_or(WORD as u64, |geometry| geometry.layout.page));
        let mut list = Self {
            recording,
            threads: Vec::new(),
            start: empty.clone(),
            steps: Vec::new(),
            state: empty,
            origins: HashMap::new(),
            page_run: None,
        };
        let (setup, rest) = recording.events.split_at(recording.setup.min(recording.events.len()));
        for event in setup {
            list.remember(event, None);
        }
        list.start = list.state.clone();
        // With real headers and files the ring's own steps would bury the rest, unless it is about them.
        let brief = recording.whole_pages && recording.stale_reads == 0;
        for (index, event) in (setup.len()..).zip(rest) {
            let step = if brief && !is_key(event) { None } else { list.add(event) };
            list.remember(event, step);
            if let Some(last) = list.steps.last_mut() {
                last.state = list.state.clone();
                last.is_wrong_read |= step.is_some() && recording.wrong_read == Some(index);
            }
        }
        list
    }

    /// Adds an event's step, or extends a copy of a whole page. Returns its number, if it is shown.
    fn add(&mut self, event: &Event) -> Option<usize> {
        let read = self.store_read(event);
        let stale = self.staleness(event);
        let text = match self.page_access(event) {
            Some(access) if access.site.shown == Shown::Never && stale.is_none() => return None,
            Some(access) => {
                if self.recording.whole_pages
                    && let (Some(run), Some(last)) = (&mut self.page_run, self.steps.last_mut())
                    && run.extend(&access)
                {
                    last.text = run.describe();
                    if last.stale.is_none() {
                        last.stale = stale;
                    }
                    return Some(self.steps.len());
                }
                self.page_run.insert(PageRun::new(access)).describe()
            }
            None => {
                let text = wording::describe(&event.operation)?;
                self.page_run = None;
                text
            }
        };

        let (function, source) = match event.operation {
            Operation::Note { function, source, .. } => (function, source),
            _ => event.operation.site().map(|site| (site.function, site.source))?,
        };
        let step = Step {
            lane: self.lane(event.thread),
            function,
            source: source.map(|(file, line)| format!("{file}:{line}")),
            text,
            reads_from: read.filter(|read| read.thread != event.thread).and_then(|read| read.step),
            stale,
            is_wrong_read: false,
            state: self.state.clone(),
        };
        self.steps.push(step);
        Some(self.steps.len())
    }

    fn lane(&mut self, thread: usize) -> usize {
        let name = if thread == 0 { "afterwards" } else { self.recording.threads[thread - 1] };
        self.threads.iter().position(|&known| known == name).unwrap_or_else(|| {
            self.threads.push(name);
            self.threads.len() - 1
        })
    }

    /// An event as an access to a page's word, if it is one.
    fn page_access(&self, event: &Event) -> Option<PageAccess> {
        let (site, var, is_store, contents) = match event.operation {
            Operation::Load { site, var, .. } => (site, var, false, self.store_read(event)?.holds),
            Operation::Store { site, var, value, .. } => {
                (site, var, true, self.state.contents_stored(Some(site), var, value))
            }
            _ => return None,
        };
        let (slot, word) = self.state.place(var);
        (var.role() == Role::PageWord).then_some(PageAccess {
            thread: event.thread,
            site,
            is_store,
            slot,
            word,
            contents,
        })
    }

    /// The store that a load reads.
    fn store_read(&self, event: &Event) -> Option<StoreOrigin> {
        let Operation::Load { var, timestamp, .. } = event.operation else { return None };
        Some(self.origins[&(var, timestamp)])
    }

    /// What a stale load has read and missed, or what has overtaken a store.
    fn staleness(&self, event: &Event) -> Option<String> {
        let name = |var, timestamp| match self.origins[&(var, timestamp)].step {
            Some(step) => format!("the store of step {step}"),
            None => "an earlier store".into(),
        };
        match event.operation {
            Operation::Load { var, timestamp, newest, .. } if timestamp != newest => {
                let is_shown = self.origins[&(var, timestamp)].step.is_some();
                let read = if is_shown { name(var, timestamp) } else { "the value from the start".into() };
                Some(format!("STALE: reads {read}, not {}", name(var, newest)))
            }
            Operation::Store { var, overtaken_by: Some(newer), .. } => {
                Some(format!("OVERTAKEN: takes effect before {}", name(var, newer)))
            }
            _ => None,
        }
    }

    /// Takes in an event that stores.
    fn remember(&mut self, event: &Event, step: Option<usize>) {
        let (site, var, value, timestamp) = match event.operation {
            Operation::Create { var, value } => (None, var, value, 0),
            Operation::Store { site, var, value, timestamp, .. } => (Some(site), var, value, timestamp),
            _ => return,
        };
        let holds = self.state.contents_stored(site, var, value);
        self.origins.insert((var, timestamp), StoreOrigin { step, thread: event.thread, holds });
        if !matches!(event.operation, Operation::Store { overtaken_by: Some(_), .. }) {
            self.state.store(site, var, value);
        }
    }
}

/// Whether even a brief trace shows an event. The reads of the final check are not the scenario's.
fn is_key(event: &Event) -> bool {
    match event.operation {
        Operation::Note { .. } | Operation::Sleep { .. } | Operation::Stuck { .. } => true,
        Operation::Fence { ordering, written, .. } if ordering != written => true,
        Operation::Load { .. } if event.thread == 0 => false,
        _ => event.operation.site().is_some_and(|site| site.shown == Shown::Always),
    }
}
