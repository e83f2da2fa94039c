//! The state of the execution in progress: who can run, and who runs next.

use std::cell::RefCell;
use std::panic::Location;
use std::sync::atomic::Ordering;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use shuttle::scheduler::Task;
use walbuf::checking::{Site, SiteKind, Var};

use super::choices::{Deviation, Strategy};
use super::memory::{Memory, View};
use super::{Bounds, Choice, Driver, Event, Operation, Recording, Schedule};
use crate::engine::{THREADS, observer};
use crate::property::Property;

/// A longer execution is cut off, and its search is inconclusive.
const MAX_STEPS: u32 = 200_000;
/// So is a depth-first execution with more unusual choices. That search gives a loop which retries on
/// a stale value one more turn in each execution, and would take quadratic time to reach `MAX_STEPS`.
const MAX_DEVIATIONS: usize = 100;

thread_local!(pub(super) static EXECUTION: RefCell<Execution> = RefCell::new(Execution::new()));

pub(super) fn with<T>(work: impl FnOnce(&mut Execution) -> T) -> T {
    EXECUTION.with_borrow_mut(work)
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

/// What a thread needs before its next step.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum WaitsFor {
    Nothing,
    Mutex(usize, Site),
    /// A notification on this condition variable, and then this mutex.
    Wakeup(usize, usize, Site),
    OthersEnded,
    /// It has ended, or does not exist.
    #[default]
    Never,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Thread {
    pub need: WaitsFor,
    /// It was picked and has done nothing since, so its next step needs no new choice.
    pub just_picked: bool,
    decisions: u32,
    /// The site of the page copy that it is in, and whether that copy is stale.
    pub copying: Option<(Site, Option<bool>)>,
}

pub(super) struct Mutex {
    pub var: Var,
    pub held: bool,
    pub view: View,
}

pub(super) struct Execution {
    pub driver: Driver,
    pub bounds: Bounds,
    pub sites: FxHashMap<Site, SiteUse>,
    pub memory: Memory,
    pub mutexes: Vec<Mutex>,
    pub condvars: usize,
    pub threads: [Thread; THREADS],
    pub me: usize,
    /// The present thread has yielded to shuttle for a choice of thread.
    pub choosing: bool,
    /// Only ordinary choices of threads and stores are made from here on.
    pub settled: bool,
    pub steps: u32,
    pub schedule: Schedule,
    pub recording: Recording,
    pub records: bool,
}

impl Execution {
    fn new() -> Self {
        Self {
            driver: Driver::depth_first(),
            bounds: Bounds::NONE,
            sites: FxHashMap::default(),
            memory: Memory::default(),
            mutexes: Vec::new(),
            condvars: 0,
            threads: Default::default(),
            me: 0,
            choosing: false,
            settled: false,
            steps: 0,
            schedule: Schedule::default(),
            recording: Recording::default(),
            records: false,
        }
    }

    pub fn reset(&mut self) {
        self.memory.clear();
        self.mutexes.clear();
        self.schedule.0.clear();
        (self.condvars, self.threads, self.me, self.steps, self.recording) = Default::default();
        (self.choosing, self.settled, self.threads[0].need) = (false, false, WaitsFor::Nothing);
    }

    /// The limit that cuts this execution off, once it has passed one.
    pub fn cap(&self) -> Option<&'static str> {
        if self.steps > MAX_STEPS {
            Some("the limit on steps in one execution")
        } else if self.schedule.0.len() > MAX_DEVIATIONS
            && matches!(self.driver.0, Strategy::DepthFirst { .. })
        {
            Some("the limit on unusual choices in one execution")
        } else {
            None
        }
    }

    pub fn name(&self, thread: usize) -> &'static str {
        thread.checked_sub(1).map_or("main thread", |index| self.recording.threads[index])
    }

    pub fn record(&mut self, operation: impl FnOnce() -> Operation) {
        if self.records && !observer::violated() {
            self.recording.events.push(Event { thread: self.me, operation: operation() });
        }
    }

    /// Notes that the present thread has come to `site`, in a call from `caller`.
    pub fn use_site(&mut self, site: Site, kind: SiteKind, ordering: Ordering, caller: &'static Location) {
        assert_eq!(
            site.kind, kind,
            "the site {site} is declared as another kind of access than {caller} makes"
        );
        let used = self.sites.entry(site).or_insert(SiteUse { caller, ordering, concurrent: false });
        assert_eq!(
            used.ordering, ordering,
            "the site {site} has two orderings, at {} and {caller}",
            used.caller
        );
        used.concurrent |= self.me != 0;
        observer::stepped(self.me.saturating_sub(1), site);
    }

    pub fn choose(&mut self, choice: Choice, count: usize) -> usize {
        self.decide(count, |driver, me, decision| driver.pick(choice, count, me, decision))
    }

    fn decide(&mut self, count: usize, pick: impl FnOnce(&mut Driver, usize, u32) -> usize) -> usize {
        if count < 2 || observer::violated() {
            return 0;
        }
        let (thread, decision) = (self.me, self.threads[self.me].decisions);
        self.threads[thread].decisions += 1;
        let option = pick(&mut self.driver, thread, decision);
        if option > 0 {
            self.schedule.0.push(Deviation { thread, decision, option });
        }
        option
    }

    /// Counts a decision that a bound has taken away, so that a replay, which has no bounds, numbers
    /// the later ones alike.
    pub fn forgo(&mut self, count: usize) {
        self.decide(count, |_, _, _| 0);
    }

    fn can_run(&self, thread: usize) -> bool {
        match self.threads[thread].need {
            WaitsFor::Nothing => true,
            WaitsFor::Mutex(mutex, _) => !self.mutexes[mutex].held,
            WaitsFor::OthersEnded => self.threads[1..].iter().all(|other| other.need == WaitsFor::Never),
            WaitsFor::Wakeup(..) | WaitsFor::Never => false,
        }
    }

    /// The threads that can run, the present one first, and how many they are.
    fn runnable(&self) -> ([usize; THREADS], usize) {
        let (mut threads, mut count) = ([0; THREADS], 0);
        let others = (0..=self.recording.threads.len()).filter(|&thread| thread != self.me);
        for thread in std::iter::once(self.me).chain(others).filter(|&thread| self.can_run(thread)) {
            threads[count] = thread;
            count += 1;
        }
        (threads, count)
    }

    /// The present thread is about to take a step. Says whether it must yield to shuttle first.
    pub fn arrive(&mut self, need: WaitsFor) -> bool {
        self.steps += 1;
        let thread = &mut self.threads[self.me];
        (thread.need, thread.copying) = (need, None);
        let just_picked = std::mem::take(&mut thread.just_picked);
        self.choosing = if observer::violated() || self.cap().is_some() || !self.can_run(self.me) {
            true
        } else if just_picked || self.settled || self.me == 0 {
            false
        } else if self.recording.preemptions >= self.bounds.preemptions {
            self.forgo(self.runnable().1);
            false
        } else {
            true
        };
        self.choosing
    }

    /// Picks the thread to run, or none to stop the execution.
    pub fn pick_thread(&mut self, tasks: &[&Task]) -> Option<usize> {
        if observer::violated() || self.cap().is_some() {
            return None;
        }
        let (threads, count) = self.runnable();
        let threads = &threads[..count];
        if threads.is_empty() {
            self.report_deadlock();
            return None;
        }
        let option = self.decide(if self.settled { 1 } else { count }, |driver, me, decision| {
            let Strategy::Sample { scheduler, has_picked } = &mut driver.0 else {
                return driver.pick(Choice::Thread, count, me, decision);
            };
            *has_picked = true;
            let tasks =
                tasks.iter().copied().filter(|task| threads.contains(&task.id().into())).collect_vec();
            let picked = scheduler.next_task(&tasks, Some(me.into()), false).map(usize::from);
            threads.iter().position(|&thread| Some(thread) == picked).expect("a runnable thread")
        });
        self.recording.preemptions += u32::from(option > 0 && threads[0] == self.me);
        self.me = threads[option];
        Some(self.me)
    }

    fn report_deadlock(&mut self) {
        let mut waiting = Vec::new();
        for thread in 0..THREADS {
            match self.threads[thread].need {
                WaitsFor::Mutex(mutex, site) => {
                    let var = self.mutexes[mutex].var;
                    self.me = thread;
                    self.record(|| Operation::Stuck { site, var });
                }
                WaitsFor::Wakeup(..) => {}
                _ => continue,
            }
            waiting.push(self.name(thread));
        }
        observer::violate(
            Property::Progress,
            format!("Nobody is left to wake the {}.", waiting.join(" or the ")),
        );
    }
}
