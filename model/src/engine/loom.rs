//! The loom back end.
//!
//! loom's reduction depends on which thread comes first, and can skip the very race that matters,
//! so a search runs every order of the threads. It checks values, not happens-before.

use std::ops::{Deref, DerefMut};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError};
use std::time::Instant;

use corosensei::stack::DefaultStack;
use itertools::Itertools;
use walbuf::checking::{Atomic, Break, Condvar, Fetch, Site, Sys, Var};

use super::{Engine, Findings, Plan, Sabotage, observer, panics, watchdog};
use crate::property::{Property, Violation};

const STACK_WORDS: usize = 1 << 14;
const MAX_BRANCHES: usize = 10_000;

/// The payload that stops loom between two executions.
struct Stop;

/// Runs `plan` in every order of its threads, each completely within `preemptions`.
pub fn search(
    plan: fn() -> Plan,
    sabotage: Sabotage,
    preemptions: u32,
    deadline: Option<Instant>,
) -> Findings {
    observer::set_sabotage(sabotage);
    let builder = builder(preemptions);
    // After a deadlock loom leaks its threads' stacks, so this is never locked during an execution.
    let shared = Arc::new(std::sync::Mutex::new(Progress::default()));
    let mut order = 0;
    loop {
        let own = Arc::clone(&shared);
        let execution = move || {
            if must_stop(&mut lock(&own).findings, deadline) {
                panic::resume_unwind(Box::new(Stop));
            }
            let orders = execute(on_a_large_stack(plan), order);
            let mut progress = lock(&own);
            progress.findings.add_execution();
            progress.orders = orders;
        };
        let result = panics::quietly(|| panic::catch_unwind(AssertUnwindSafe(|| builder.check(execution))));
        let mut progress = lock(&shared);
        if let Err(payload) = &result
            && !payload.is::<Stop>()
        {
            explain_panic(&mut progress.findings, &**payload);
        }
        order += 1;
        if result.is_err() || order == progress.orders {
            return std::mem::take(&mut progress.findings);
        }
    }
}

/// loom gives its main thread 32 KiB of stack, with no way to ask for more. A setup that is not optimised needs that.
fn on_a_large_stack(plan: fn() -> Plan) -> Plan {
    thread_local!(static STACK: std::cell::RefCell<DefaultStack> = std::cell::RefCell::default());
    STACK.with_borrow_mut(|stack| corosensei::on_stack(stack, plan))
}

/// How far a search has come.
#[derive(Default)]
struct Progress {
    findings: Findings,
    /// How many orders the threads have, once an execution has shown it.
    orders: usize,
}

/// loom takes its settings from the environment, and returns from a capped run as from a complete one.
/// So each is set here.
fn builder(preemptions: u32) -> loom::model::Builder {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions as usize);
    builder.max_branches = MAX_BRANCHES;
    builder.max_duration = None;
    builder.max_permutations = None;
    builder.checkpoint_file = None;
    builder.checkpoint_interval = usize::MAX;
    builder.location = false;
    builder.log = false;
    builder
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn must_stop(findings: &mut Findings, deadline: Option<Instant>) -> bool {
    if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        findings.cap = Some("the time budget");
    }
    findings.violation.is_some() || findings.doubt().is_some() || watchdog::is_cancelled()
}

/// Runs one execution with the threads in their `order`th order, and returns how many there are.
fn execute(plan: Plan, order: usize) -> usize {
    let mut bodies = plan.threads.into_iter().map(|thread| Some(thread.body)).collect_vec();
    let count = bodies.len();
    let order = (0..count).permutations(count).nth(order).expect("an order of the threads");
    let spawn = |index: usize| {
        let body = bodies[index].take().expect("each thread runs once");
        let numbered = move || {
            NUMBER.with(|number| number.set(index));
            body();
        };
        loom::thread::Builder::new().stack_size(STACK_WORDS).spawn(numbered).expect("loom spawns")
    };
    for thread in order.into_iter().map(spawn).collect_vec() {
        thread.join().expect("a panic ends the whole search");
    }
    (plan.finish)();
    (1..=count).product()
}

fn explain_panic(findings: &mut Findings, payload: &(dyn std::any::Any + Send)) {
    let message = panics::message(payload);
    if message.starts_with("deadlock") {
        observer::record(Violation {
            property: Property::Progress,
            message: "Every thread is waiting.".into(),
            race: false,
        });
    } else if message.contains("maximum number of branches") {
        findings.cap = Some("loom's limit on steps");
    } else {
        observer::record(panics::as_violation(payload));
    }
    findings.add_execution();
}

loom::thread_local!(static NUMBER: std::cell::Cell<usize> = std::cell::Cell::new(0));

/// loom as a back end.
pub struct Loom;

/// A word, with its newest value on the side for the observer.
pub struct LoomAtomic {
    word: loom::sync::atomic::AtomicU64,
    var: Var,
    newest: AtomicU64,
}

/// A mutex.
pub struct LoomMutex<T> {
    lock: loom::sync::Mutex<()>,
    value: std::sync::Mutex<T>,
}

/// A held mutex.
pub struct LoomGuard<'a, T> {
    mutex: &'a LoomMutex<T>,
    value: std::sync::MutexGuard<'a, T>,
    lock: Option<loom::sync::MutexGuard<'a, ()>>,
}

/// loom reports a deadlock by a panic, after which a destructor that called it would abort.
fn running() -> bool {
    !std::thread::panicking()
}

fn count_step(site: Site) {
    if running() {
        observer::stepped(Loom::thread_number(), site);
    }
}

impl<T> LoomMutex<T> {
    fn guard<'a>(&'a self, lock: Option<loom::sync::MutexGuard<'a, ()>>) -> LoomGuard<'a, T> {
        LoomGuard { mutex: self, value: self::lock(&self.value), lock }
    }
}

impl<T> Drop for LoomGuard<'_, T> {
    fn drop(&mut self) {
        if !running() {
            std::mem::forget(self.lock.take());
        }
    }
}

impl<T> Deref for LoomGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for LoomGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl Engine for Loom {}

impl Sys for Loom {
    type Atomic = LoomAtomic;
    type Words = Vec<LoomAtomic>;
    type Mutex<T: Send> = LoomMutex<T>;
    type Guard<'a, T: Send + 'a> = LoomGuard<'a, T>;
    type Condvar = LoomCondvar;

    fn words(count: usize) -> Option<Self::Words> {
        Some((0..count).map(|index| LoomAtomic::new(Var::Word(index), 0)).collect())
    }

    fn fence(site: Site, ordering: Ordering) {
        count_step(site);
        match observer::ordering(site, ordering) {
            Ordering::Relaxed => {}
            ordering => loom::sync::atomic::fence(ordering),
        }
    }

    fn mutex<T: Send>(_: Var, value: T) -> LoomMutex<T> {
        LoomMutex { lock: loom::sync::Mutex::new(()), value: value.into() }
    }

    fn lock<T: Send>(site: Site, mutex: &LoomMutex<T>) -> LoomGuard<'_, T> {
        count_step(site);
        mutex.guard(running().then(|| mutex.lock.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    fn wait<'a, T: Send + 'a>(
        site: Site,
        condvar: &LoomCondvar,
        mut guard: LoomGuard<'a, T>,
        _: Option<Instant>,
    ) -> LoomGuard<'a, T> {
        count_step(site);
        let (mutex, lock) = (guard.mutex, guard.lock.take().expect("a held lock"));
        drop(guard);
        mutex.guard(Some(condvar.queue.wait(lock).unwrap_or_else(PoisonError::into_inner)))
    }

    fn thread_number() -> usize {
        NUMBER.with(std::cell::Cell::get)
    }

    fn broken(hook: Break) -> bool {
        observer::sabotage() == Sabotage::Hook(hook)
    }
}

impl LoomAtomic {
    fn stored(&self, value: u64) {
        let old = self.newest.swap(value, Ordering::Relaxed);
        super::rules::in_force().inspect(|rules| rules.stored(self.var, old, value));
    }
}

impl Atomic for LoomAtomic {
    fn new(var: Var, value: u64) -> Self {
        super::rules::in_force().inspect(|rules| rules.created(var, value));
        Self { word: loom::sync::atomic::AtomicU64::new(value), var, newest: value.into() }
    }

    fn load(&self, site: Site, ordering: Ordering) -> u64 {
        count_step(site);
        self.word.load(observer::ordering(site, ordering))
    }

    fn store(&self, site: Site, value: u64, ordering: Ordering) {
        if running() && observer::sabotage() != Sabotage::Skip(site) {
            count_step(site);
            self.word.store(value, observer::ordering(site, ordering));
            self.stored(value);
        }
    }

    fn swap(&self, site: Site, value: u64, ordering: Ordering) -> u64 {
        count_step(site);
        if !running() {
            return 0;
        }
        let old = self.word.swap(value, observer::ordering(site, ordering));
        self.stored(value);
        old
    }

    fn fetch(&self, site: Site, operator: Fetch, operand: u64, ordering: Ordering) -> u64 {
        count_step(site);
        let ordering = observer::ordering(site, ordering);
        let old = match operator {
            Fetch::Add => self.word.fetch_add(operand, ordering),
            Fetch::Sub => self.word.fetch_sub(operand, ordering),
            Fetch::And => self.word.fetch_and(operand, ordering),
            Fetch::Or => self.word.fetch_or(operand, ordering),
            Fetch::Xor => self.word.fetch_xor(operand, ordering),
            Fetch::Min => self.word.fetch_min(operand, ordering),
            Fetch::Max => self.word.fetch_max(operand, ordering),
        };
        self.stored(operator.apply(old, operand));
        old
    }

    fn compare_exchange(
        &self,
        site: Site,
        old: u64,
        new: u64,
        success: Ordering,
        failure: Ordering,
    ) -> Result<u64, u64> {
        count_step(site);
        let (success, failure) = (observer::ordering(site, success), observer::ordering(site, failure));
        self.word.compare_exchange(old, new, success, failure).inspect(|_| self.stored(new))
    }
}

/// A condition variable.
pub struct LoomCondvar {
    queue: loom::sync::Condvar,
}

impl Condvar for LoomCondvar {
    fn new(_: Var) -> Self {
        Self { queue: loom::sync::Condvar::new() }
    }

    fn notify_one(&self, site: Site) {
        count_step(site);
        if running() {
            self.queue.notify_one();
        }
    }

    fn notify_all(&self, site: Site) {
        count_step(site);
        if running() {
            self.queue.notify_all();
        }
    }
}
