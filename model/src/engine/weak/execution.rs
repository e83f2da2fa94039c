//! The state of the execution in progress: who can run, and who runs next.

use std::cell::RefCell;
use std::panic::Location;
use std::sync::atomic::Ordering;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;
use shuttle::scheduler::Task;
use walbuf::checking::{Site, SiteKind, Var};

use super::endless::STEP_LIMIT;
use super::fairness::Fairness;
use super::memory::{Memory, View};
use super::reduction::{Reduction, Skipped};
use super::waits::{Polling, SEMAPHORES, Semaphore};
use super::{Bounds, Choice, Driver, Event, Operation, Recording, Schedule};
use crate::engine::state::{self, Kind, Object};
use crate::engine::{THREADS, observer, shared};
use crate::property::Property;

thread_local!(static EXECUTION: RefCell<Execution> = RefCell::new(Execution::new()));

#[inline]
pub(super) fn with<T>(work: impl FnOnce(&mut Execution) -> T) -> T {
    // Unlike `with`, `try_with` is inlined, and this runs at every access.
    EXECUTION.try_with(|execution| work(&mut execution.borrow_mut())).expect("the thread is not ending")
}

/// How the shipped code uses a site, as seen by running it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SiteUse {
    /// The first call that named it.
    pub caller: &'static Location<'static>,
    /// The ordering written at the site. Locks count as Relaxed.
    pub ordering: Ordering,
    /// Whether it ran beside other threads, not only in setting up or finishing.
    pub concurrent: bool,
}

/// What must happen before a thread's next step.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum WaitsFor {
    Nothing,
    /// This mutex is free.
    Mutex {
        mutex: usize,
        site: Site,
    },
    /// A notification on this condition variable, and then this mutex.
    Wakeup {
        condvar: usize,
        mutex: usize,
        site: Site,
    },
    /// This semaphore is above zero, or the wait has a time-out and no other thread can run.
    Semaphore {
        number: usize,
        has_time_out: bool,
    },
    /// A word that it has read has another value.
    Change,
    OthersEnded,
    /// It has ended, or does not exist.
    #[default]
    Never,
}

/// A copy to or from a page that counts as one step.
#[derive(Clone, Copy)]
pub(super) struct PageCopy {
    pub site: Site,
    /// Whether it is stale, once that has been chosen.
    pub stale: Option<bool>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ThreadState {
    pub waits_for: WaitsFor,
    /// It was picked and has done nothing since, so its next step needs no new choice.
    pub just_picked: bool,
    /// The page copy that it is in.
    pub copying: Option<PageCopy>,
    /// The execution's count of steps when it took its last.
    pub last_step: u32,
    /// How many decisions it has met.
    pub decisions: u32,
}

pub(super) struct MutexState {
    pub var: Var,
    pub held: bool,
    /// What its last holder knew.
    pub view: View,
}

/// A point in an execution.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub step: u32,
    /// The number of recorded events.
    pub event: usize,
}

pub(super) struct Execution {
    pub driver: Driver,
    pub bounds: Bounds,
    pub step_limit: u32,
    /// The sites that the search has come to.
    pub sites: FxHashMap<Site, SiteUse>,
    /// Whether events are recorded.
    pub records: bool,
    /// What the search remembers, if it is reduced.
    pub reduction: Option<Reduction>,

    pub memory: Memory,
    pub mutexes: Vec<MutexState>,
    /// How many condition variables there are.
    pub condvars: usize,
    pub semaphores: [Semaphore; SEMAPHORES],
    pub polling: Polling,
    pub threads: [ThreadState; THREADS],
    /// The present thread, or the one to which it is yielding. Thread 0 sets up and finishes.
    pub me: usize,
    /// The present thread has yielded to shuttle, which is yet to call `pick_thread`.
    pub choosing: bool,
    /// Only ordinary choices of threads and stores are made from here on.
    pub settled: bool,
    /// All that could follow has been searched, so no choice is left to the driver.
    pub is_repeat: bool,
    /// The threads are to end, as the process that they stand for has.
    pub is_halted: bool,
    pub fairness: Fairness,
    pub steps: u32,
    /// When a word last got another value.
    pub last_change: Moment,
    pub schedule: Schedule,
    pub recording: Recording,
}

impl Execution {
    fn new() -> Self {
        Self {
            driver: Driver::depth_first(),
            bounds: Bounds::NONE,
            step_limit: STEP_LIMIT,
            sites: FxHashMap::default(),
            records: false,
            reduction: None,
            memory: Memory::default(),
            mutexes: Vec::new(),
            condvars: 0,
            semaphores: Default::default(),
            polling: Polling::default(),
            threads: Default::default(),
            me: 0,
            choosing: false,
            settled: false,
            is_repeat: false,
            is_halted: false,
            fairness: Fairness::default(),
            steps: 0,
            last_change: Moment::default(),
            schedule: Schedule::default(),
            recording: Recording::default(),
        }
    }

    /// Starts the search's next execution.
    pub fn reset(&mut self) {
        state::stop();
        shared::reset();
        self.memory.clear();
        self.mutexes.clear();
        self.condvars = 0;
        self.semaphores = Default::default();
        self.polling.reset();
        self.threads = Default::default();
        self.threads[0].waits_for = WaitsFor::Nothing;
        self.me = 0;
        self.choosing = false;
        self.settled = false;
        self.is_repeat = false;
        self.is_halted = false;
        self.fairness.reset();
        self.steps = 0;
        self.last_change = Moment::default();
        self.schedule.deviations.clear();
        self.recording = Recording::default();
    }

    pub fn name(&self, thread: usize) -> &'static str {
        if thread == 0 { "main thread" } else { self.recording.threads[thread - 1] }
    }

    #[inline]
    pub fn record(&mut self, operation: impl FnOnce() -> Operation) {
        if self.records && !observer::violated() {
            self.recording.events.push(Event { thread: self.me, operation: state::untracked(operation) });
        }
    }

    /// Notes that the present thread has come to `site`, in a call from `caller`.
    pub fn use_site(&mut self, site: Site, kind: SiteKind, ordering: Ordering, caller: &'static Location) {
        assert!(
            site.kind == kind,
            "the site {site} is declared as another kind of access than {caller} makes"
        );
        let used = self.sites.entry(site).or_insert(SiteUse { caller, ordering, concurrent: false });
        assert!(
            used.ordering == ordering,
            "the site {site} has two orderings, at {} and {caller}",
            used.caller
        );
        used.concurrent |= self.me != 0;
        observer::stepped(self.me.saturating_sub(1), site);
    }

    /// Notes that the present thread has given a word another value.
    pub fn note_change(&mut self) {
        self.fairness.changed();
        self.last_change = Moment { step: self.steps, event: self.recording.events.len() };
    }

    #[inline]
    fn can_run(&self, thread: usize) -> bool {
        let is_ready = match self.threads[thread].waits_for {
            WaitsFor::Nothing => true,
            WaitsFor::Mutex { mutex, .. } => !self.mutexes[mutex].held,
            WaitsFor::Semaphore { number, .. } => self.semaphores[number].count > 0,
            WaitsFor::Change => self.polling.changed(thread, &self.memory).next().is_some(),
            WaitsFor::OthersEnded => {
                self.threads[1..].iter().all(|other| matches!(other.waits_for, WaitsFor::Never))
            }
            WaitsFor::Wakeup { .. } | WaitsFor::Never => false,
        };
        is_ready && !self.fairness.gives_way(thread)
    }

    /// The threads that can run: the present one first, and then the others by number.
    fn runnable(&self) -> ArrayVec<usize, THREADS> {
        let mut threads = ArrayVec::new();
        if self.can_run(self.me) {
            threads.push(self.me);
        }
        for thread in 0..=self.recording.threads.len() {
            if thread != self.me && self.can_run(thread) {
                threads.push(thread);
            }
        }
        threads
    }

    /// The present thread is about to take a step. Says whether it must yield to shuttle first.
    pub fn arrive(&mut self, waits_for: WaitsFor) -> bool {
        self.steps += 1;
        self.settled |= self.is_overdue();
        if self.is_endless() && !observer::violated() {
            self.report_endless();
            self.choosing = true;
            return true;
        }
        self.fairness.step(self.me);
        let thread = &mut self.threads[self.me];
        thread.waits_for = waits_for;
        thread.copying = None;
        thread.last_step = self.steps;
        let just_picked = std::mem::take(&mut thread.just_picked);

        let can_go_on = !observer::violated() && self.can_run(self.me);
        if just_picked {
            // Whether the step ends here depends on what the thread waits for.
            self.consult_wait(waits_for);
            if can_go_on {
                return false;
            }
        }
        self.end_step(can_go_on);
        if can_go_on && (self.settled || self.me == 0) {
            return false;
        }
        if can_go_on && self.recording.preemptions >= self.bounds.preemptions {
            self.forgo(Choice::Thread, self.runnable().len());
            self.begin_step();
            return false;
        }
        // Only a sampler needs shuttle in order to pick, and most picks let the present thread go on.
        let me = self.me;
        if self.driver.sampler().is_none()
            && let Some(next) = self.pick_thread(&[])
        {
            return next != me;
        }
        self.choosing = true;
        true
    }

    /// The present step depends on whether this has happened.
    pub fn consult_wait(&self, waits_for: WaitsFor) {
        match waits_for {
            WaitsFor::Mutex { mutex, .. } => state::consult(Object::new(Kind::Mutex, mutex)),
            WaitsFor::Semaphore { number, .. } => state::consult(Object::new(Kind::Semaphore, number)),
            WaitsFor::Change => self.polling.consult(self.me),
            WaitsFor::Nothing | WaitsFor::Wakeup { .. } | WaitsFor::OthersEnded | WaitsFor::Never => {}
        }
    }

    /// The present thread has run to its end.
    pub fn end_thread(&mut self) {
        self.threads[self.me].waits_for = WaitsFor::Never;
        self.end_step(false);
    }

    /// Picks the thread to run, or none to stop the execution.
    pub fn pick_thread(&mut self, tasks: &[&Task]) -> Option<usize> {
        if observer::violated() {
            return None;
        }
        let mut threads = self.runnable();
        let in_turn = self.fairness.gives_way(self.me) || self.is_overdue();
        if threads.is_empty() {
            self.fairness.resume_all();
            threads = self.runnable();
        }
        if threads.is_empty() {
            threads.extend(self.time_out());
        }
        if threads.is_empty() {
            self.report_deadlock();
            return None;
        }
        if in_turn {
            // The threads after the present one come first, so that none is passed over for ever.
            threads.sort_by_key(|&thread| (thread <= self.me, thread));
        }
        let options = if self.settled { 1 } else { threads.len() };
        let skipped = if options > 1 { self.skipped_threads(&threads) } else { Skipped::default() };
        let option =
            self.decide(Choice::Thread, options, skipped, |driver, decision| match driver.sampler() {
                Some(sampler) => sampler.pick_thread(tasks, &threads, decision.thread),
                None => driver.pick(decision),
            });
        let next = threads[option];
        if next != self.me && threads[0] == self.me {
            self.recording.preemptions += 1;
        }
        if next != self.me || in_turn {
            self.fairness.start_turn();
        }
        self.me = next;
        self.begin_step();
        Some(next)
    }

    /// Ends the first wait that has a time-out, and returns its thread. Time has passed, so nothing is stale
    /// any more, and nothing else is explored.
    fn time_out(&mut self) -> Option<usize> {
        let has_time_out =
            |thread: &ThreadState| matches!(thread.waits_for, WaitsFor::Semaphore { has_time_out: true, .. });
        let thread = self.threads.iter().position(has_time_out)?;
        self.threads[thread].waits_for = WaitsFor::Nothing;
        self.settled = true;
        state::stop();
        Some(thread)
    }

    fn report_deadlock(&mut self) {
        let mut waiting = Vec::new();
        for thread in 0..THREADS {
            match self.threads[thread].waits_for {
                WaitsFor::Mutex { mutex, site } => {
                    let var = self.mutexes[mutex].var;
                    self.me = thread;
                    self.record(|| Operation::Stuck { site, var });
                    waiting.push(self.name(thread));
                }
                WaitsFor::Wakeup { .. } | WaitsFor::Semaphore { .. } | WaitsFor::Change => {
                    waiting.push(self.name(thread))
                }
                WaitsFor::Nothing | WaitsFor::OthersEnded | WaitsFor::Never => {}
            }
        }
        let message = format!("Nobody is left to wake the {}.", waiting.join(" or the "));
        observer::violate(Property::Progress, message);
    }
}
