//! Who makes the choices, and how they are written down.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use shuttle::scheduler::{PctScheduler, RandomScheduler, Scheduler};

/// When sampling, one call in this many has a fault, while any are left.
const FAULT_ODDS: u64 = 16;

/// What is being chosen. Option 0 is always the ordinary one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The thread to run: the present one, or another.
    Thread,
    /// The store that a load reads: the newest, or an older one.
    Store,
    /// Whether a disk call goes well, or how it fails.
    Fault,
    /// Anything else, such as what survives a crash.
    Other,
}

/// Limits on one execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// Switches away from a thread that could have gone on.
    pub preemptions: u32,
    /// Loads that do not read the newest store.
    pub stale_reads: u32,
    /// Whether happens-before is checked. Without it and without stale reads, memory is
    /// sequentially consistent.
    pub races: bool,
}

impl Bounds {
    /// No limit.
    pub const NONE: Self = Self { preemptions: u32::MAX, stale_reads: u32::MAX, races: true };

    /// A limit on preemptions alone.
    pub fn preemptions(preemptions: u32) -> Self {
        Self { preemptions, ..Self::NONE }
    }

    /// The same under sequential consistency.
    pub fn sequential(self) -> Self {
        Self { stale_reads: 0, races: false, ..self }
    }
}

/// One choice that was not the ordinary one. Counting decisions by thread keeps the others
/// meaningful when shrinking drops one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Deviation {
    pub thread: usize,
    pub decision: u32,
    pub option: usize,
}

/// The choices that replay an execution exactly. It reads like `b3.1-c0.2`: thread `b` takes
/// option 1 at its decision 3, and so on. `none` is the execution with no unusual choice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule(pub(crate) Vec<Deviation>);

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |choice: &Deviation| {
            format!("{}{}.{}", char::from(b'a' + choice.thread as u8), choice.decision, choice.option)
        };
        if self.0.is_empty() { f.write_str("none") } else { f.write_str(&self.0.iter().map(text).join("-")) }
    }
}

impl FromStr for Schedule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |choice: &str| {
            let thread = choice.bytes().next().filter(u8::is_ascii_lowercase)? - b'a';
            let (decision, option) = choice[1..].split_once('.')?;
            Some(Deviation {
                thread: thread.into(),
                decision: decision.parse().ok()?,
                option: option.parse().ok()?,
            })
        };
        let choices: Option<_> = text.split('-').filter(|_| text != "none").map(parse).collect();
        choices.map(Self).ok_or("a schedule reads like b3.1-c0.2, as printed under a counterexample")
    }
}

/// A source of choices.
pub struct Driver(pub(super) Strategy);

pub(super) enum Strategy {
    /// Each entry is an option taken and how many there were.
    DepthFirst {
        path: Vec<(usize, usize)>,
        depth: usize,
    },
    Sample {
        scheduler: Box<dyn Scheduler>,
        /// Whether it has ever had two threads to pick from.
        has_picked: bool,
    },
    Bytes(std::vec::IntoIter<u8>),
    Replay(Schedule),
}

impl Driver {
    /// Every execution within the bounds, once.
    pub fn depth_first() -> Self {
        Self(Strategy::DepthFirst { path: Vec::new(), depth: 0 })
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
        Self(Strategy::Sample { scheduler: Box::new(scheduler), has_picked: false })
    }

    /// One execution, with a byte for each choice and ordinary choices once they run out.
    pub fn bytes(bytes: Vec<u8>) -> Self {
        Self(Strategy::Bytes(bytes.into_iter()))
    }

    /// One execution that was recorded.
    pub fn replay(schedule: Schedule) -> Self {
        Self(Strategy::Replay(schedule))
    }

    /// Moves to the next execution, if there is one.
    pub(super) fn next_execution(&mut self, first: bool) -> bool {
        match &mut self.0 {
            Strategy::DepthFirst { path, depth } => {
                *depth = 0;
                while path.pop_if(|(option, count)| *option + 1 == *count).is_some() {}
                path.last_mut().map(|last| last.0 += 1).is_some() || first
            }
            // PCT panics if its first execution has one thread, as a generated workload may. So to
            // the scheduler, that execution lasts until there has been a pick.
            Strategy::Sample { has_picked: false, .. } if !first => true,
            Strategy::Sample { scheduler, .. } => scheduler.new_execution().is_some(),
            Strategy::Bytes(_) | Strategy::Replay(_) => first,
        }
    }

    /// Picks one of `count` options at a thread's `decision`.
    pub(super) fn pick(&mut self, choice: Choice, count: usize, thread: usize, decision: u32) -> usize {
        let spread = |random: u64, odds: u64| match random % odds {
            0 => 1 + (random / odds) as usize % (count - 1),
            _ => 0,
        };
        match &mut self.0 {
            Strategy::DepthFirst { path, depth } => {
                if *depth == path.len() {
                    path.push((0, count));
                }
                assert_eq!(path[*depth].1, count, "a scenario must be deterministic");
                *depth += 1;
                path[*depth - 1].0
            }
            Strategy::Sample { scheduler, .. } => match choice {
                Choice::Fault => spread(scheduler.next_u64(), FAULT_ODDS),
                Choice::Store => spread(scheduler.next_u64(), 2),
                Choice::Thread | Choice::Other => scheduler.next_u64() as usize % count,
            },
            Strategy::Bytes(bytes) => bytes.next().map_or(0, |byte| match choice {
                Choice::Fault => spread(u64::from(!byte), FAULT_ODDS),
                Choice::Thread => spread(u64::from(!byte), 4),
                Choice::Store | Choice::Other => usize::from(byte) % count,
            }),
            Strategy::Replay(Schedule(deviations)) => {
                let recorded = deviations
                    .iter()
                    .find(|deviation| (deviation.thread, deviation.decision) == (thread, decision));
                recorded.map_or(0, |deviation| deviation.option.min(count - 1))
            }
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // shuttle's random scheduler prints its seed when it is dropped with executions to spare.
        if let Strategy::Sample { scheduler, .. } =
            std::mem::replace(&mut self.0, Strategy::Replay(Schedule::default()))
        {
            std::mem::forget(scheduler);
        }
    }
}
