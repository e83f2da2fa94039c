//! Who makes the choices.

use std::mem::ManuallyDrop;

use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler, Task};

use super::Schedule;
use super::reduction::Skipped;

/// When sampling, one call in this many has a fault, while any are left.
const FAULT_ODDS: u64 = 16;

/// What is being chosen. Option 0 is always the ordinary one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The thread to run: the present one, or another.
    Thread,
    /// The store that a load reads, or that a new store follows: the newest, or an older one.
    Store,
    /// Whether a disk call goes well, or how it fails.
    Fault,
    /// Anything else, such as what survives a crash.
    Other,
}

/// The bound that is none.
pub const UNBOUNDED: u32 = u32::MAX;

/// Limits on one execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// Switches away from a thread that could have gone on.
    pub preemptions: u32,
    /// Loads that do not read the newest store, and stores that do not become the newest.
    pub stale_reads: u32,
    /// Whether happens-before is checked. Without it and without stale reads, memory is
    /// sequentially consistent.
    pub races: bool,
}

impl Bounds {
    /// No limit.
    pub const NONE: Self = Self { preemptions: UNBOUNDED, stale_reads: UNBOUNDED, races: true };

    /// A limit on preemptions alone.
    pub fn preemptions(preemptions: u32) -> Self {
        Self { preemptions, ..Self::NONE }
    }

    /// The same under sequential consistency.
    pub fn sequential(self) -> Self {
        Self { stale_reads: 0, races: false, ..self }
    }
}

/// A decision that is to be made.
#[derive(Clone, Copy)]
pub(super) struct Decision {
    pub choice: Choice,
    /// How many options there are: at least two.
    pub options: usize,
    /// The present thread, and how many decisions it has met before.
    pub thread: usize,
    pub number: u32,
    /// The options that a depth-first search need not try. At least one is not among them.
    pub skipped: Skipped,
}

/// A source of choices.
pub struct Driver(Strategy);

enum Strategy {
    DepthFirst(DepthFirst),
    Sample(Sampler),
    Bytes(std::vec::IntoIter<u8>),
    Replay(Schedule),
}

/// A walk over the tree of decisions.
#[derive(Default)]
struct DepthFirst {
    /// The decisions of the present execution.
    path: Vec<Branch>,
    /// How many of them it has come to.
    depth: usize,
}

struct Branch {
    taken: usize,
    options: usize,
    skipped: Skipped,
}

/// One of shuttle's schedulers.
pub(super) struct Sampler {
    /// It is never dropped, as shuttle's random scheduler would then print its seed.
    scheduler: ManuallyDrop<Box<dyn Scheduler>>,
    /// Whether it has ever had two threads to pick from.
    has_picked: bool,
}

impl Driver {
    /// Every execution within the bounds, once.
    pub fn depth_first() -> Self {
        Self(Strategy::DepthFirst(DepthFirst::default()))
    }

    /// shuttle's uniform scheduler.
    pub fn random(seed: u64) -> Self {
        Self::sample(RandomScheduler::new_from_seed(seed, usize::MAX))
    }

    /// shuttle's PCT scheduler, which aims at bugs that need `depth` ordering constraints.
    pub fn pct(seed: u64, depth: usize) -> Self {
        Self::sample(PctScheduler::new_from_seed(seed, depth, usize::MAX))
    }

    fn sample(scheduler: impl Scheduler + 'static) -> Self {
        let overrides_seed = std::env::var_os("SHUTTLE_RANDOM_SEED").is_some();
        assert!(!overrides_seed, "SHUTTLE_RANDOM_SEED would replace the seed of every search; unset it");
        Self(Strategy::Sample(Sampler {
            scheduler: ManuallyDrop::new(Box::new(scheduler)),
            has_picked: false,
        }))
    }

    /// One execution, with a byte for each choice and ordinary choices once they run out.
    pub fn bytes(bytes: Vec<u8>) -> Self {
        Self(Strategy::Bytes(bytes.into_iter()))
    }

    /// One execution that was recorded. A choice that does not fit becomes the nearest that does.
    pub fn replay(schedule: Schedule) -> Self {
        Self(Strategy::Replay(schedule))
    }

    /// Whether this is a depth-first search.
    pub(super) fn is_depth_first(&self) -> bool {
        matches!(self.0, Strategy::DepthFirst(_))
    }

    /// Whether a depth-first search is past the choices that it shares with its last execution.
    pub(super) fn is_on_new_ground(&self) -> bool {
        matches!(&self.0, Strategy::DepthFirst(walk) if walk.depth == walk.path.len())
    }

    /// The sampler, if this driver is one. It picks threads by shuttle's tasks, and not through `pick`.
    pub(super) fn sampler(&mut self) -> Option<&mut Sampler> {
        match &mut self.0 {
            Strategy::Sample(sampler) => Some(sampler),
            _ => None,
        }
    }

    /// Moves to the next execution, if there is one.
    pub(super) fn next_execution(&mut self, first: bool) -> bool {
        match &mut self.0 {
            Strategy::DepthFirst(walk) => first || walk.backtrack(),
            // PCT panics if its first execution has one thread, as a generated workload may. So to
            // the scheduler, that execution lasts until there has been a pick.
            Strategy::Sample(sampler) if !first && !sampler.has_picked => true,
            Strategy::Sample(sampler) => sampler.scheduler.new_execution().is_some(),
            Strategy::Bytes(_) | Strategy::Replay(_) => first,
        }
    }

    /// Picks one of a decision's options.
    pub(super) fn pick(&mut self, decision: Decision) -> usize {
        let Decision { choice, options, thread, number, skipped } = decision;
        match &mut self.0 {
            Strategy::DepthFirst(walk) => walk.descend(options, skipped),
            Strategy::Sample(sampler) => {
                let random = sampler.scheduler.next_u64();
                match choice {
                    Choice::Fault => unusual_one_in(FAULT_ODDS, random, options),
                    Choice::Store => unusual_one_in(2, random, options),
                    Choice::Thread | Choice::Other => random as usize % options,
                }
            }
            Strategy::Bytes(bytes) => {
                let Some(byte) = bytes.next() else { return 0 };
                // Inverted, so that a zero byte is the ordinary choice.
                match choice {
                    Choice::Fault => unusual_one_in(FAULT_ODDS, u64::from(!byte), options),
                    Choice::Thread => unusual_one_in(4, u64::from(!byte), options),
                    Choice::Store | Choice::Other => usize::from(byte) % options,
                }
            }
            Strategy::Replay(schedule) => {
                let recorded =
                    schedule.deviations.iter().find(|it| it.thread == thread && it.decision == number);
                recorded.map_or(0, |deviation| deviation.option.min(options - 1))
            }
        }
    }
}

/// The ordinary option, or one time in `odds` any other.
fn unusual_one_in(odds: u64, random: u64, options: usize) -> usize {
    if random.is_multiple_of(odds) { 1 + (random / odds) as usize % (options - 1) } else { 0 }
}

impl DepthFirst {
    /// The option to take at the execution's next decision.
    fn descend(&mut self, options: usize, skipped: Skipped) -> usize {
        if self.depth == self.path.len() {
            let taken = skipped.first_other(0..options).expect("an option is left");
            self.path.push(Branch { taken, options, skipped });
        }
        let branch = &self.path[self.depth];
        assert_eq!(branch.options, options, "a scenario must be deterministic");
        self.depth += 1;
        branch.taken
    }

    /// Turns to the next option of the last decision that has one, and says whether any has.
    fn backtrack(&mut self) -> bool {
        self.depth = 0;
        while let Some(last) = self.path.last_mut() {
            if let Some(next) = last.skipped.first_other(last.taken + 1..last.options) {
                last.taken = next;
                return true;
            }
            self.path.pop();
        }
        false
    }
}

impl Sampler {
    /// Picks one of `threads`, and returns its place among them. shuttle numbers its tasks as we number threads.
    pub fn pick_thread(&mut self, tasks: &[&Task], threads: &[usize], me: usize) -> usize {
        self.has_picked = true;
        let tasks: Vec<&Task> =
            tasks.iter().copied().filter(|task| threads.contains(&task.id().into())).collect();
        let picked = self.scheduler.next_task(&tasks, Some(me.into()), false).map(usize::from);
        threads.iter().position(|&thread| Some(thread) == picked).expect("a runnable thread")
    }
}
