//! Sampling, shrinking and the fuzz corpus, under the weak-memory engine on shuttle.

use std::time::Instant;

use itertools::iproduct;
use walbuf_model::check::{Campaign, Job, Method, Verdict};
use walbuf_model::counterexample::{Replay, shrink};
use walbuf_model::engine::weak::Weak;
use walbuf_model::property::Property;
use walbuf_model::scenarios::{self, Depth, Scenario};
use walbuf_model::workload::RingWork;
use walbuf_model::{bugs, fuzz};

/// Another seed than the one that `check` uses.
#[test]
fn large_scenarios_hold_under_random_and_pct_scheduling() {
    let (campaign, all) = (Campaign { seed: 1, ..Campaign::default() }, scenarios::all().collect::<Vec<_>>());
    for job in campaign.jobs(&all).into_iter().filter(|job| job.method.preemptions().is_none()) {
        let report = campaign.run_job(job, None);
        let (name, violation) = (job.scenario.name, &report.findings.violation);
        assert_eq!(
            report.verdict(),
            Verdict::Holds,
            "{name}: {violation:?}, never reached {:?}",
            report.missing()
        );
    }
}

/// With some of these seeds, the first workload has a single thread.
#[test]
fn sampling_starts_with_every_seed() {
    for scenario in scenarios::all().filter(|scenario| matches!(scenario.depth, Depth::Sampled(_))) {
        for (seed, method) in iproduct!(0..40, [Method::Random(3), Method::Pct(3)]) {
            let report = Campaign { seed, ..Campaign::default() }.run_job(Job { scenario, method }, None);
            assert_eq!((report.findings.executions, report.findings.violation), (3, None));
        }
    }
}

#[test]
fn a_sampled_violation_is_found_again_from_its_seed_and_shrinks() {
    let sabotage = bugs::find("no-recheck-fence").unwrap().sabotage;
    let job = Job { scenario: scenarios::find("many-laps").unwrap(), method: Method::Random(100_000) };
    let [first, second] =
        [(); 2].map(|()| Campaign { sabotage, seed: 3, ..Campaign::default() }.run_job(job, None));
    assert_eq!(first.schedule, second.schedule);
    let (found, shrunk) = (
        Replay::run(job.scenario, sabotage, first.schedule.clone().unwrap()),
        shrink(&first, sabotage).unwrap(),
    );
    assert_eq!(found.violation, first.findings.violation);
    assert!(shrunk.needs_weak_memory() && shrunk.recording.preemptions < found.recording.preemptions);
}

#[test]
fn the_fault_campaign_finds_every_crash_bug_unaided() {
    let job = Job { scenario: scenarios::find("any-faults").unwrap(), method: Method::Random(100_000) };
    for name in [
        "retry-failed-sync",
        "no-sync-at-segment-end",
        "no-directory-sync",
        "no-sync-after-recovery",
        "stale-tail",
        "rewrite-shipped-record",
    ] {
        let report = Campaign { sabotage: bugs::find(name).unwrap().sabotage, ..Campaign::default() }
            .run_job(job, None);
        assert_eq!(report.verdict(), Verdict::Violated, "{name}");
    }
}

#[test]
fn a_missed_outcome_or_a_cap_is_never_a_pass() {
    let real = scenarios::find("reader-vs-replacer").unwrap();
    let hopeful = Box::leak(Box::new(Scenario {
        outcomes: &["hit", "short read"],
        depth: Depth::Complete(2),
        ..*real
    }));
    let report = Campaign::default().run_job(Job { scenario: hopeful, method: Method::DepthFirst(2) }, None);
    assert_eq!((report.verdict(), report.missing()), (Verdict::Inconclusive, vec!["short read"]));
    let cut_off = Campaign::default()
        .run_job(Job { scenario: real, method: Method::DepthFirst(2) }, Some(Instant::now()));
    assert_eq!((cut_off.verdict(), cut_off.findings.cap), (Verdict::Inconclusive, Some("the time budget")));
}

/// A fuzzer that starts from nothing makes inputs like these.
#[test]
fn two_byte_inputs_are_enough_to_find_a_bug_of_three_threads() {
    let sabotage = bugs::find("no-insert-fence").unwrap().sabotage;
    let found = (0..10_000_u16)
        .find_map(|input| fuzz::execute(&input.to_le_bytes(), sabotage, RingWork::plan::<Weak>));
    assert_eq!(found.unwrap().property, Property::ExactRead);
}

/// A repeated byte makes the same choice throughout, and so gives the largest workloads.
#[test]
fn inputs_of_one_repeated_byte_pass() {
    for byte in 0..=u8::MAX {
        for target in [fuzz::schedules, fuzz::crashes, fuzz::pool] {
            target(&[byte; 512]);
        }
    }
}

#[test]
fn the_fuzz_corpus_passes() {
    for (name, target) in fuzz::TARGETS {
        let inputs = crate::common::logs::contents(crate::common::repo(&format!("fuzz/corpus/{name}")));
        assert!(inputs.len() >= 10, "{name} has no corpus");
        inputs.values().for_each(|input| target(input));
    }
}
