//! The engines that run a scenario's threads, and what they share.

mod digest;
pub mod loom;
pub mod observer;
mod os;
mod panics;
pub mod rules;
mod shared;
mod state;
pub mod watchdog;
pub mod weak;

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use walbuf::checking::{Break, Site, Std, Sys};

pub(crate) use self::digest::Digest;
use self::observer::Ending;
pub use self::shared::{Shared, SharedGuard};
use crate::property::{Property, Violation};

/// The most threads in an execution, counting the one that sets up and finishes.
pub const THREADS: usize = 8;

/// A back end that scenarios can run on.
pub trait Engine: Sys {
    /// Whether the [`observer`] hears of its accesses.
    const IS_OBSERVED: bool = true;

    /// A point at which another thread may run. It orders no memory. Disk calls are such points.
    fn pause() {}

    /// Adds a line to the trace, if one is being recorded.
    fn note(_function: &'static str, _text: impl FnOnce() -> String) {}

    /// Records something that the subject does outside shared memory.
    fn landmark<T: Any + Send + Sync>(_landmark: impl FnOnce() -> T) {}

    /// Reads a word as a file write does: not atomically, so no store may race with it.
    fn read_for_file(word: &Self::Atomic) -> u64 {
        walbuf::checking::Atomic::load(word, Site::Stage, Ordering::Relaxed)
    }
}

/// A subject's own value in a recording. The engine only carries it.
#[derive(Clone, Debug)]
pub struct Attachment(Arc<dyn Any + Send + Sync>);

impl Attachment {
    fn new(value: impl Any + Send + Sync) -> Self {
        Self(Arc::new(value))
    }

    fn get<T: 'static>(&self) -> Option<&T> {
        self.0.downcast_ref()
    }
}

/// Property tests run single threads on the production back end.
impl Engine for Std {
    const IS_OBSERVED: bool = false;
}

/// One thread's work.
pub type Body = Box<dyn FnOnce() + Send>;

struct NamedThread {
    name: &'static str,
    body: Body,
}

/// One execution of a scenario, set up and ready to run.
pub struct Plan {
    threads: Vec<NamedThread>,
    finish: Body,
    attachment: Option<Attachment>,
    /// Whether a copy to or from one page is a single step.
    whole_pages: bool,
    /// Whether threads may wait until something that they have read changes.
    polls: bool,
}

/// A plan with no threads yet.
impl Default for Plan {
    fn default() -> Self {
        Self {
            threads: Vec::new(),
            finish: Box::new(|| ()),
            attachment: None,
            whole_pages: false,
            polls: false,
        }
    }
}

impl Plan {
    /// Gives each recording of it this value.
    pub fn attach(self, value: impl Any + Send + Sync) -> Self {
        Self { attachment: Some(Attachment::new(value)), ..self }
    }

    /// Adds a thread.
    pub fn thread(mut self, name: &'static str, body: impl FnOnce() + Send + 'static) -> Self {
        self.threads.push(NamedThread { name, body: Box::new(body) });
        self
    }

    /// Sets what runs after all threads have ended.
    pub fn finish(self, finish: impl FnOnce() + Send + 'static) -> Self {
        Self { finish: Box::new(finish), ..self }
    }

    /// Makes each copy to or from a page one step, which is new as a whole or stale as a whole.
    pub fn whole_pages(self) -> Self {
        Self { whole_pages: true, ..self }
    }

    /// Lets its threads call [`Weak::await_change`](weak::Weak::await_change).
    pub fn polling(self) -> Self {
        Self { polls: true, ..self }
    }
}

/// A safeguard that is switched off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sabotage {
    /// The code as it ships.
    #[default]
    None,
    /// One of the library's hooks.
    Hook(Break),
    /// A store that does not happen.
    Skip(Site),
    /// Sites with other orderings than the source has.
    Weaken(&'static [Weakened]),
}

/// A site, and the ordering that it is given. A Relaxed fence is no fence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weakened {
    /// The site.
    pub site: Site,
    /// What is left of its ordering.
    pub ordering: Ordering,
}

impl Weakened {
    /// The site with no ordering left.
    pub const fn relaxed(site: Site) -> Self {
        Self { site, ordering: Ordering::Relaxed }
    }
}

impl Sabotage {
    /// Makes these sites Relaxed. The short list of them is never freed.
    pub fn relax(sites: &[Site]) -> Self {
        Self::Weaken(sites.iter().map(|&site| Weakened::relaxed(site)).collect::<Vec<_>>().leak())
    }

    pub(crate) fn ordering(self, site: Site, written: Ordering) -> Ordering {
        let Self::Weaken(all) = self else { return written };
        all.iter().find(|weakened| weakened.site == site).map_or(written, |weakened| weakened.ordering)
    }
}

/// What a search found.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The executions that ran.
    pub executions: u64,
    /// Those among them that a reduced search cut short, as the rest had been searched before.
    pub repeats: u64,
    /// Whether a search with no preemption bound has met a thread that spins, and so has taken
    /// [`weak::UNREDUCED_BOUND`].
    pub has_needed_a_bound: bool,
    /// The first violation, which ended the search.
    pub violation: Option<Violation>,
    /// The properties that failed but were not asked about.
    pub passed_over: BTreeSet<Property>,
    /// The cap that ended the search early.
    pub cap: Option<&'static str>,
    /// What the engine met and cannot model, which ended the search.
    pub unsupported: Option<String>,
    /// Each combination of outcomes that some execution reached.
    pub outcomes: BTreeSet<Vec<&'static str>>,
}

impl Findings {
    /// Why the search stopped short, if a cap or something unsupported stopped it.
    pub fn doubt(&self) -> Option<String> {
        match (&self.unsupported, self.cap) {
            (Some(what), _) => Some(format!("unsupported: {what}")),
            (None, Some(cap)) => Some(format!("stopped by {cap}")),
            (None, None) => None,
        }
    }

    /// Takes in the execution that has just ended.
    fn add_execution(&mut self) {
        let outcomes = self.add_ending();
        self.outcomes.insert(outcomes);
    }

    /// The same for one that was cut short, and so has not reached all its outcomes.
    fn add_repeat(&mut self) {
        self.add_ending();
        self.repeats += 1;
    }

    /// Returns the execution's outcomes.
    fn add_ending(&mut self) -> Vec<&'static str> {
        let (ending, outcomes) = observer::take_ending();
        self.passed_over.append(&mut observer::take_passed_over());
        self.executions += 1;
        watchdog::execution_ended();
        match ending {
            Some(Ending::Violation(violation)) => _ = self.violation.get_or_insert(violation),
            Some(Ending::Unsupported(what)) => _ = self.unsupported.get_or_insert(what),
            Some(Ending::PassedOver) | None => {}
        }
        outcomes
    }
}
