//! The reduced and the unreduced search agree on every scenario, known bug and weakened site.
//!
//! `litmus/` compares them on small programs, and `postgres_c/` on PostgreSQL's C.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use walbuf_model::buffers::Landmark;
use walbuf_model::bugs;
use walbuf_model::check::{Campaign, Job, Method, Verdict};
use walbuf_model::engine::weak::{Driver, MAX_ENTRIES, Operation, Recording, Search};
use walbuf_model::engine::{Findings, Sabotage, THREADS};
use walbuf_model::scenarios::{self, Depth, Scenario};
use walbuf_model::sites;

use crate::audits;

/// The unreduced search of a scenario is compared within each bound, up to the first at which it has more
/// executions than this. `WALBUF_COMPARED_EXECUTIONS` makes the test a campaign.
const ENOUGH_EXECUTIONS: u64 = 500;
const HIGHEST_BOUND: u32 = 4;

/// What each of the plan's threads did and saw, whatever their order. It owes nothing to the reduction's digests.
fn conduct(recording: &Recording) -> [u64; THREADS - 1] {
    let mut threads: [DefaultHasher; THREADS - 1] = Default::default();
    for event in recording.events.iter().filter(|event| event.thread > 0) {
        let hasher = &mut threads[event.thread - 1];
        event.operation.site().hash(hasher);
        match &event.operation {
            Operation::Load { var, value, .. }
            | Operation::Store { var, value, .. }
            | Operation::FileRead { var, value, .. } => (var, value).hash(hasher),
            Operation::Note { text, .. } => text.hash(hasher),
            Operation::Landmark(_) => event.operation.landmark::<Landmark>().hash(hasher),
            _ => {}
        }
    }
    threads.map(|hasher| hasher.finish())
}

fn search(
    scenario: &Scenario,
    bound: u32,
    reduction: Option<usize>,
) -> (Findings, BTreeSet<[u64; THREADS - 1]>) {
    let conducts = Rc::new(RefCell::new(BTreeSet::new()));
    let all = Rc::clone(&conducts);
    let inspect = Box::new(move |recording| _ = all.borrow_mut().insert(conduct(&recording)));
    let bounds = scenario.bounds(bound);
    let found = Search { bounds, reduction, inspect: Some(inspect), ..Search::new(Driver::depth_first()) }
        .run(scenario.plan);
    assert!(found.exhausted, "{} within {bound}: {:?}", scenario.name, found.findings);
    (found.findings, conducts.take())
}

#[test]
fn every_scenario_has_the_same_outcomes_and_the_same_conduct_of_its_threads() {
    let enough =
        std::env::var("WALBUF_COMPARED_EXECUTIONS").map_or(ENOUGH_EXECUTIONS, |text| text.parse().unwrap());
    for scenario in scenarios::all() {
        let (Depth::Complete(own) | Depth::Limited { preemptions: own, .. }) = scenario.depth else {
            continue;
        };
        for bound in 0..=own.min(HIGHEST_BOUND) {
            let (reduced, conducts) = search(scenario, bound, Some(MAX_ENTRIES));
            let (whole, all_conducts) = search(scenario, bound, None);
            let case = format!("{} within {bound}", scenario.name);
            assert_eq!(reduced.outcomes, whole.outcomes, "{case}");
            assert!(
                conducts == all_conducts,
                "{case}: {} conducts of {}",
                conducts.len(),
                all_conducts.len()
            );
            // What is compared here is recorded, which must not change the search.
            let unrecorded = Search { bounds: scenario.bounds(bound), ..Search::new(Driver::depth_first()) };
            assert_eq!(unrecorded.run(scenario.plan).findings.executions, reduced.executions, "{case}");
            assert!(reduced.executions <= whole.executions && whole.repeats == 0, "{case}");
            if whole.executions > enough && bound > 0 {
                break;
            }
        }
    }
}

/// Both searches go in one order, so they must come to the same violation by the same choices.
fn assert_same_counterexample(name: &str, sabotage: Sabotage, scenario: &'static Scenario) {
    for bound in 0..=HIGHEST_BOUND {
        let job = Job { scenario, method: Method::DepthFirst(bound) };
        let [reduced, whole] = [false, true].map(|is_unreduced| {
            Campaign { sabotage, is_unreduced, ..Campaign::default() }.run_job(job, None)
        });
        assert_eq!(reduced.verdict(), whole.verdict(), "{name} within {bound}");
        assert_eq!(reduced.findings.violation, whole.findings.violation, "{name} within {bound}");
        assert_eq!(reduced.schedule, whole.schedule, "{name} within {bound}");
        if whole.verdict() == Verdict::Violated {
            return;
        }
    }
    panic!("{name} is not caught");
}

#[test]
fn every_known_bug_has_the_same_counterexample() {
    for bug in bugs::ALL {
        assert_same_counterexample(bug.name, bug.sabotage, bug.scenario());
    }
}

#[test]
fn every_needed_site_has_the_same_counterexample() {
    let mut needed = 0;
    for row in audits::needed(&audits::PLAIN) {
        let site = sites::find(row["site"].as_str().unwrap()).unwrap();
        let witness = row["searches"].as_array().unwrap().last().unwrap().as_str().unwrap();
        let scenario = scenarios::find(witness.split(' ').next().unwrap()).unwrap();
        assert_same_counterexample(&site.to_string(), Sabotage::relax(&[site]), scenario);
        needed += 1;
    }
    assert!(needed >= 23, "only {needed} sites were compared");
}
