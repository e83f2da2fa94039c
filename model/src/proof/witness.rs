//! The proof is not vacuous: one real execution takes every action, and all that the solver assumes
//! is true in each of its states.

use std::collections::BTreeSet;

use walbuf::checking::{Extent, Geometry, Layout, Site};

use super::Proof;
use super::action::Name;
use super::logic::Clause;
use super::run::follow;
use super::state::{Reader, Symbol};
use super::world::World;
use crate::engine::weak::{Driver, Recording, Search, Weak};
use crate::engine::{Plan, Sabotage};
use crate::rig::{RingRig, tiny};

/// How many random executions are tried for one that does everything.
const SEEDS: u64 = 20_000;

/// What a reader can meet.
const OUTCOMES: [&str; 3] = ["hit", "miss", "rejected copy"];

/// A run that takes every action, and in which a reader has a hit, a miss and a rejected copy.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// Its steps.
    pub steps: Vec<WitnessStep>,
    /// The number of times that a clause was evaluated, and found true.
    pub evaluations: usize,
}

/// One action of that run.
#[derive(Clone, Debug)]
pub struct WitnessStep {
    /// The thread's name.
    pub thread: &'static str,
    /// The action's name.
    pub action: String,
    /// What a tag check led to.
    pub outcome: Option<&'static str>,
}

/// Two slots of two words, and two insertion locks. At the end a write fails under an inserter.
fn plan() -> Plan {
    let geometry = tiny(2, 2);
    let rig = RingRig::<Weak>::new(Geometry {
        layout: Layout { segment: 64, ..geometry.layout },
        locks: 2,
        ..geometry
    });
    rig.commit(24);
    let read = |rig: &RingRig<Weak>| {
        rig.read(0, 24, 24);
        rig.read(0, 24, 24);
    };
    rig.plan()
        .thread("committer", |rig| _ = rig.commit(16))
        .thread("switcher", |rig| _ = rig.append_with(8, Extent::RestOfSegment))
        .thread("writer", RingRig::write_behind)
        .thread("reader", read)
        .finish(|rig| {
            rig.check_all();
            rig.fail_writes();
            rig.append(64);
        })
}

fn record(seed: u64, sabotage: Sabotage) -> Recording {
    let (_, recording) = Search { sabotage, ..Search::new(Driver::random(seed)) }.record(plan);
    recording
}

impl Proof {
    /// Finds such a run, and evaluates the axioms, the invariant and the duties all along it.
    /// Quantifiers range over the run's threads, places, positions and stamps.
    pub fn witness(&self) -> Result<Witness, String> {
        let mut missing = Vec::new();
        for recording in (0..SEEDS).map(|seed| record(seed, self.code.sabotage)) {
            let run = self.walk(&recording, false)?;
            missing = self.missing_from(&run);
            if missing.is_empty() {
                return self.walk(&recording, true);
            }
        }
        Err(format!("None of {SEEDS} executions does everything. The last lacks: {}.", missing.join(", ")))
    }

    fn missing_from(&self, run: &Witness) -> Vec<String> {
        let reached: BTreeSet<&str> =
            run.steps.iter().flat_map(|step| step.outcome.into_iter().chain([&*step.action])).collect();
        let actions = self.actions.keys().filter(|&&name| name != Name::Start).map(Name::to_string);
        actions.chain(OUTCOMES.map(String::from)).filter(|wanted| !reached.contains(&**wanted)).collect()
    }

    fn walk(&self, recording: &Recording, evaluates: bool) -> Result<Witness, String> {
        let mut steps: Vec<WitnessStep> = Vec::new();
        let mut evaluations = 0;
        let mut evaluate = |clauses: &[Clause], world: &World| {
            if !evaluates {
                return Ok(());
            }
            evaluations += clauses.len();
            match clauses.iter().find(|clause| !world.holds(clause.formula) || world.has_strayed()) {
                Some(clause) => Err(format!("The clause {} is false.", clause.name)),
                None => Ok(()),
            }
        };
        let mut previous = None;
        let end = follow(self, recording, &mut |action, world| {
            evaluate(&self.invariant, world).map_err(|why| why + " The step before this one broke it.")?;
            evaluate(&action.duties, world)?;
            // The state before this action is the state after the previous one.
            if let Some((name, thread)) = previous
                && let Some(step) = steps.last_mut()
            {
                step.outcome = outcome(name, thread, world);
            }
            let thread = world.get(Symbol::me, &[]);
            previous = Some((action.name, thread));
            let thread = if thread == 0 { "main" } else { recording.threads[thread as usize - 1] };
            steps.push(WitnessStep { thread, action: action.name.to_string(), outcome: None });
            Ok(())
        });
        let end = end.map_err(|mismatch| mismatch.to_string())?;
        evaluate(&self.invariant, &end)?;
        evaluate(&self.axioms, &end)?;
        Ok(Witness { steps, evaluations })
    }
}

/// What a thread's tag check has led to, given the state after it.
fn outcome(action: Name, thread: i64, world: &World) -> Option<&'static str> {
    let [hit, miss, rejected] = OUTCOMES;
    let missed = world.get(Symbol::reader, &[thread]) == Reader::Missed as i64;
    if action == Name::At(Site::Recheck) {
        Some(if missed { rejected } else { hit })
    } else if action == Name::At(Site::FirstCheck) && missed {
        Some(miss)
    } else {
        None
    }
}
