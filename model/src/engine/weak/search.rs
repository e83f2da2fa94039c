//! Running many executions under shuttle.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::time::Instant;

use shuttle::scheduler::{Scheduler, Task, TaskId};
use walbuf::checking::Site;

use super::backend::step;
use super::endless::STEP_LIMIT;
use super::execution::{Execution, WaitsFor, with};
use super::reduction::{MAX_ENTRIES, Reduction};
use super::{Bounds, Driver, MemoryModel, Recording, Schedule, SiteUse};
use crate::engine::{Findings, Plan, Sabotage, THREADS, observer, panics, state, watchdog};
use crate::property::Violation;

const STACK_BYTES: usize = 256 << 10;

/// A search that is yet to run.
pub struct Search {
    /// Who makes the choices.
    pub driver: Driver,
    /// Limits on each execution.
    pub bounds: Bounds,
    /// After this many steps nothing more is explored, and the threads simply take turns. If the execution
    /// then ends, the search is inconclusive. If it takes as many steps again, it counts as never ending.
    pub step_limit: u32,
    /// The most entries in each table of a depth-first search's reduction, or `None` for no reduction.
    pub reduction: Option<usize>,
    /// The memory model.
    pub model: MemoryModel,
    /// What is switched off.
    pub sabotage: Sabotage,
    /// Stops after this many executions.
    pub executions: u64,
    /// Stops at this moment.
    pub deadline: Option<Instant>,
    /// Gets the steps of every execution. Recording them slows the search down.
    pub inspect: Option<Box<dyn FnMut(Recording)>>,
    /// Gets every execution that fails, after which the search goes on. It too has all steps recorded.
    pub on_failure: Option<Box<dyn FnMut(Failure)>>,
}

/// An execution that violates a property.
pub struct Failure {
    /// Its steps.
    pub recording: Recording,
    /// What fails at the last.
    pub violation: Violation,
    /// Its choices.
    pub schedule: Schedule,
}

/// What a search found.
#[derive(Clone, Debug, Default)]
pub struct Exploration {
    /// Executions, outcomes and the violation.
    pub findings: Findings,
    /// Whether the driver had no execution left.
    pub exhausted: bool,
    /// The choices of the last execution.
    pub schedule: Schedule,
    /// The sites that ran.
    pub sites: BTreeMap<Site, SiteUse>,
}

impl Search {
    /// A search with no limit and nothing switched off.
    pub fn new(driver: Driver) -> Self {
        Self {
            driver,
            bounds: Bounds::NONE,
            step_limit: STEP_LIMIT,
            reduction: Some(MAX_ENTRIES),
            model: MemoryModel::default(),
            sabotage: Sabotage::None,
            executions: u64::MAX,
            deadline: None,
            inspect: None,
            on_failure: None,
        }
    }

    /// Runs executions of `plan` until one fails, or the driver or a limit ends the search.
    pub fn run(self, plan: impl Fn() -> Plan + Send + Sync + 'static) -> Exploration {
        let Self {
            driver,
            bounds,
            step_limit,
            reduction,
            model,
            sabotage,
            executions,
            deadline,
            inspect,
            on_failure,
        } = self;
        observer::set_sabotage(sabotage);
        with(|execution| {
            execution.reduction = reduction.filter(|_| driver.is_depth_first()).map(Reduction::new);
            execution.driver = driver;
            execution.bounds = bounds;
            execution.step_limit = step_limit;
            execution.memory.model = model;
            execution.records = inspect.is_some() || on_failure.is_some();
            execution.sites.clear();
        });
        let found = Rc::new(RefCell::new(Exploration::default()));
        let scheduler = ShuttleScheduler {
            found: Rc::clone(&found),
            started: false,
            executions,
            deadline,
            inspect,
            on_failure,
        };
        let mut config = shuttle::Config::new();
        config.stack_size = STACK_BYTES;
        config.max_steps = shuttle::MaxSteps::None;
        config.failure_persistence = shuttle::FailurePersistence::None;
        config.silence_warnings = true;
        panics::quietly(|| shuttle::Runner::new(scheduler, config).run(move || catching(|| execute(plan()))));

        let mut found = found.take();
        state::stop();
        with(|execution| {
            execution.reduction = None;
            found.schedule = execution.schedule.clone();
            found.sites = execution.sites.drain().collect();
        });
        found
    }

    /// Runs the first execution of `plan` alone, and records its steps.
    pub fn record(self, plan: impl Fn() -> Plan + Send + Sync + 'static) -> (Exploration, Recording) {
        let recording = Rc::new(RefCell::new(Recording::default()));
        let filled = Rc::clone(&recording);
        let inspect = Box::new(move |recorded| *filled.borrow_mut() = recorded);
        let found = Self { executions: 1, inspect: Some(inspect), ..self }.run(plan);
        (found, recording.take())
    }
}

fn catching(body: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) {
        observer::record(panics::as_violation(&*payload));
    }
}

/// The main thread. shuttle numbers its tasks as we number threads.
fn execute(plan: Plan) {
    let Plan { threads, finish, attachment, whole_pages, polls } = plan;
    assert!(threads.len() < THREADS, "a plan has at most {} threads", THREADS - 1);
    let count = threads.len();
    with(|execution| {
        execution.polling.is_on = polls;
        let recording = &mut execution.recording;
        recording.attachment = attachment;
        recording.whole_pages = whole_pages;
        recording.setup = recording.events.len();
        recording.threads = threads.iter().map(|thread| thread.name).collect();
        for thread in 1..=count {
            execution.memory.learn(thread, &execution.memory.view(0));
            execution.threads[thread].waits_for = WaitsFor::Nothing;
            execution.threads[thread].just_picked = true;
        }
        execution.start_reduction();
    });
    for thread in threads {
        shuttle::thread::spawn(move || {
            catching(thread.body);
            with(Execution::end_thread);
        });
    }
    step(WaitsFor::OthersEnded);
    let is_repeat = with(|execution| {
        for thread in 1..=count {
            execution.memory.learn(0, &execution.memory.view(thread));
        }
        execution.is_repeat
    });
    if !is_repeat {
        finish();
    }
}

/// What shuttle asks for each execution and each thread. It takes every live thread for runnable; the
/// execution knows better.
struct ShuttleScheduler {
    found: Rc<RefCell<Exploration>>,
    started: bool,
    executions: u64,
    deadline: Option<Instant>,
    inspect: Option<Box<dyn FnMut(Recording)>>,
    on_failure: Option<Box<dyn FnMut(Failure)>>,
}

impl Scheduler for ShuttleScheduler {
    fn new_execution(&mut self) -> Option<shuttle::scheduler::Schedule> {
        let Exploration { findings, exhausted, .. } = &mut *self.found.borrow_mut();
        let first = !self.started;
        self.started = true;
        if !first {
            if with(|execution| execution.is_repeat) {
                findings.add_repeat();
            } else {
                findings.add_execution();
            }
            if findings.violation.is_none() && with(|execution| execution.is_overdue()) {
                findings.cap = Some("the limit on steps in one execution");
            }
            if let Some(on_failure) = &mut self.on_failure
                && let Some(violation) = findings.violation.take()
            {
                on_failure(with(|execution| {
                    let recording = std::mem::take(&mut execution.recording);
                    Failure { recording, violation, schedule: execution.schedule.clone() }
                }));
            } else if let Some(inspect) = &mut self.inspect {
                inspect(with(|execution| std::mem::take(&mut execution.recording)));
            }
        }
        if findings.violation.is_some() || findings.doubt().is_some() {
            return None;
        }
        let starts_again = with(Execution::start_again_if_spinning);
        findings.has_needed_a_bound |= starts_again;
        *exhausted = !with(|execution| execution.driver.next_execution(first || starts_again));
        let late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if *exhausted || late || watchdog::is_cancelled() || findings.executions >= self.executions {
            return None;
        }
        with(|execution| execution.reset());
        Some(shuttle::scheduler::Schedule::new(0))
    }

    fn next_task(&mut self, tasks: &[&Task], _: Option<TaskId>, _: bool) -> Option<TaskId> {
        with(|execution| {
            let alive = tasks.iter().any(|task| usize::from(task.id()) == execution.me);
            // shuttle also asks when it spawns and ends a thread, which is no step of ours.
            let next = if std::mem::take(&mut execution.choosing) || !alive {
                execution.pick_thread(tasks)?
            } else {
                execution.me
            };
            Some(next.into())
        })
    }

    fn next_u64(&mut self) -> u64 {
        unreachable!("scenarios choose through Weak::choose")
    }
}
