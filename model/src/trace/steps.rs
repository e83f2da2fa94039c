//! From recorded events to numbered steps in WAL terms.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use walbuf::checking::{Role, Shown, Var, WORD};

use super::page_run::{Contents, PageAccess, PageRun};
use super::ring::RingState;
use super::wording;
use crate::buffers::Sizes;
use crate::engine::weak::{Event, Operation, Recording};

/// One line of a trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    /// An index into the trace's threads.
    pub lane: usize,
    pub function: String,
    /// The file and the line, if its site has them.
    pub source: Option<String>,
    pub text: String,
    /// The step, counted from 1, whose store this one reads, if that was another thread's.
    pub reads_from: Option<usize>,
    /// For a stale load, which store it read and which it missed. For a store, which one overtook it.
    pub stale: Option<String>,
    /// Whether it read the byte that turns out to be wrong.
    pub is_wrong_read: bool,
    /// Whether its line is one that a patch under review has added.
    pub is_in_patch: bool,
    /// Whether it has lost a safeguard, such as its ordering.
    pub is_weakened: bool,
    /// For a read from a file that was opened some steps ago, which one that was.
    pub kept_open: Option<String>,
    /// Whether even a long trace shows it: it is marked, a mark names it, or it is remarkable.
    pub is_notable: bool,
    /// The newest values after the step.
    pub state: RingState,
}

/// A store, as later loads describe it.
#[derive(Clone, Copy)]
struct StoreOrigin {
    /// Its step, if the trace shows it.
    step: Option<usize>,
    thread: usize,
    /// Whether the word held it before the first step.
    is_from_the_start: bool,
    /// For a page word, what it stored.
    holds: Contents,
}

/// A file that a thread has opened for reading.
struct OpenFile {
    step: usize,
    name: String,
}

/// A recording, as steps.
pub struct StepList<'a> {
    recording: &'a Recording,
    /// The threads that have a step, in the order of their first.
    pub threads: Vec<&'static str>,
    /// Their numbers. Two threads may have one name.
    thread_numbers: Vec<usize>,
    /// The ring before the first step.
    pub start: RingState,
    pub steps: Vec<Step>,
    state: RingState,
    /// Every store so far, by its variable and its timestamp.
    origins: HashMap<(Var, u32), StoreOrigin>,
    /// The last step, if it was at a page.
    page_run: Option<PageRun>,
    /// By the thread and the file's number.
    open_files: HashMap<(usize, usize), OpenFile>,
    /// Whether the setup is over.
    has_started: bool,
}

impl<'a> StepList<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let empty = RingState::new(recording.attached::<Sizes>().map_or(WORD as u64, |sizes| sizes.page));
        let mut list = Self {
            recording,
            threads: Vec::new(),
            thread_numbers: Vec::new(),
            start: empty.clone(),
            steps: Vec::new(),
            state: empty,
            origins: HashMap::new(),
            page_run: None,
            open_files: HashMap::new(),
            has_started: false,
        };
        let (setup, rest) = recording.events.split_at(recording.setup.min(recording.events.len()));
        for event in setup {
            list.remember(event, None);
        }
        list.start = list.state.clone();
        list.has_started = true;
        // With real headers and files the ring's own steps would bury the rest, unless it is about them.
        let brief = recording.whole_pages && recording.stale_reads == 0;
        for (index, event) in (setup.len()..).zip(rest) {
            let step = if brief && !is_key(event) { None } else { list.add(event) };
            list.remember(event, step);
            list.follow_files(event);
            if let Some(last) = list.steps.last_mut() {
                last.state = list.state.clone();
                last.is_wrong_read |= step.is_some() && recording.wrong_read == Some(index);
                last.is_notable |= last.is_wrong_read || last.is_weakened || last.stale.is_some();
            }
        }
        list
    }

    /// Adds an event's step, or extends a copy of a whole page. Returns its number, if it is shown.
    fn add(&mut self, event: &Event) -> Option<usize> {
        let read = self.store_read(event);
        let reads_from = read.filter(|read| read.thread != event.thread).and_then(|read| read.step);
        let stale = self.staleness(event);
        let text = match self.page_access(event) {
            Some(access) if access.site.shown == Shown::Never && stale.is_none() => return None,
            Some(access) => {
                if let (Some(run), Some(last)) = (&mut self.page_run, self.steps.last_mut())
                    && run.extend(&access)
                {
                    last.text = run.describe();
                    if last.stale.is_none() {
                        last.stale = stale;
                    }
                    last.reads_from = last.reads_from.or(reads_from);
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
            function: function.into(),
            source: source.map(|(file, line)| format!("{file}:{line}")),
            is_notable: is_remarkable(function, &text),
            text,
            reads_from,
            stale,
            is_wrong_read: false,
            is_in_patch: false,
            is_weakened: is_weakened(event),
            kept_open: None,
            state: self.state.clone(),
        };
        self.steps.push(step);
        Some(self.steps.len())
    }

    fn lane(&mut self, thread: usize) -> usize {
        if let Some(lane) = self.thread_numbers.iter().position(|&known| known == thread) {
            return lane;
        }
        self.thread_numbers.push(thread);
        self.threads.push(if thread == 0 { "afterwards" } else { self.recording.threads[thread - 1] });
        self.threads.len() - 1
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
    fn staleness(&mut self, event: &Event) -> Option<String> {
        match event.operation {
            Operation::Load { var, timestamp, newest, .. } if timestamp != newest => {
                let is_hidden = |origin: StoreOrigin| origin.step.is_none() && !origin.is_from_the_start;
                if is_hidden(self.origins[&(var, timestamp)]) && is_hidden(self.origins[&(var, newest)]) {
                    return Some("STALE: misses a newer store, which is not shown".into());
                }
                let (read, missed) =
                    (self.cite(var, timestamp, "an older"), self.cite(var, newest, "a newer"));
                Some(format!("STALE: reads {read}, not {missed}"))
            }
            Operation::Store { var, overtaken_by: Some(newer), .. } => {
                Some(format!("OVERTAKEN: takes effect before {}", self.cite(var, newer, "a")))
            }
            _ => None,
        }
    }

    /// Names a store, whose step becomes notable. `which` comes before one that has no step.
    fn cite(&mut self, var: Var, timestamp: u32, which: &str) -> String {
        match self.origins[&(var, timestamp)] {
            StoreOrigin { step: Some(step), .. } => {
                self.steps[step - 1].is_notable = true;
                format!("the store of step {step}")
            }
            StoreOrigin { is_from_the_start: true, .. } => "the value from the start".into(),
            StoreOrigin { thread: 0, .. } => format!("{which} store that is not shown"),
            StoreOrigin { thread, .. } => {
                format!("{which} store of the {}'s, which is not shown", self.recording.threads[thread - 1])
            }
        }
    }

    /// Takes in what the last step has done with a file.
    fn follow_files(&mut self, event: &Event) {
        let step = self.steps.len();
        match event.operation {
            Operation::Opens { file, ref name } => {
                self.open_files.insert((event.thread, file), OpenFile { step, name: name.clone() });
            }
            Operation::ReadsFrom { file } => {
                if let Some(open) = self.open_files.get(&(event.thread, file))
                    && open.step + 1 < step
                {
                    let text = format!("KEPT OPEN: the file that was {} at step {}", open.name, open.step);
                    self.steps[step - 1].kept_open = Some(text);
                    self.steps[open.step - 1].is_notable = true;
                }
            }
            _ => {}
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
        let is_from_the_start = !self.has_started || (site.is_none() && event.thread != 0);
        self.origins
            .insert((var, timestamp), StoreOrigin { step, thread: event.thread, is_from_the_start, holds });
        if !matches!(event.operation, Operation::Store { overtaken_by: Some(_), .. }) {
            self.state.store(site, var, value);
        }
    }
}

fn is_weakened(event: &Event) -> bool {
    match event.operation {
        Operation::Load { ordering, written, .. }
        | Operation::Store { ordering, written, .. }
        | Operation::Fence { ordering, written, .. } => ordering != written,
        Operation::Skipped { .. } => true,
        _ => false,
    }
}

/// Whether a note tells of a crash, of what that has lost, of a call that fails, of a name that goes, of a
/// torn access, or of the way to a time-out.
fn is_remarkable(function: &str, text: &str) -> bool {
    let words = ["fails", "FAILS", "SHORT", "rename ", "remove ", "TORN", "wait list", "TIMES OUT"];
    matches!(function, "crash" | "disk") || words.iter().any(|word| text.contains(word))
}

/// Whether even a brief trace shows an event. The reads of the final check are not the scenario's.
fn is_key(event: &Event) -> bool {
    match event.operation {
        Operation::Note { .. } | Operation::Sleep { .. } | Operation::Stuck { .. } => true,
        _ if is_weakened(event) => true,
        Operation::Load { .. } if event.thread == 0 => false,
        _ => event.operation.site().is_some_and(|site| site.shown == Shown::Always),
    }
}
