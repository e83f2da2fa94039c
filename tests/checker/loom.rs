//! The ring's scenarios under loom, in every order of their threads.

use std::time::Instant;

use walbuf_model::bugs;
use walbuf_model::check::{Campaign, Job, Method, Verdict};
use walbuf_model::property::Property;
use walbuf_model::scenarios::{self, Scenario};

fn job(scenario: &'static Scenario) -> Option<Job> {
    Some(Job { scenario, method: Method::Loom(scenario.loom?.1) })
}

/// Each execution's combination of outcomes is compared, not only each outcome. loom must reach all that the
/// weak-memory engine does within the same bound, and nothing that it does not within its own.
#[test]
fn every_scenario_holds_and_both_engines_reach_the_same_outcomes() {
    let campaign = Campaign::default();
    for job in scenarios::all().filter_map(job) {
        let (name, loom) = (job.scenario.name, campaign.run_job(job, None));
        assert_eq!(
            loom.verdict(),
            Verdict::Holds,
            "{name}: {:?}, never reached {:?}",
            loom.findings,
            loom.missing()
        );
        let weak = |method| campaign.run_job(Job { method, ..job }, None).findings.outcomes;
        let as_deep = weak(Method::DepthFirst(job.method.preemptions().unwrap()));
        assert!(
            as_deep.is_subset(&loom.findings.outcomes),
            "{name}: {as_deep:?} against {:?}",
            loom.findings
        );
        let deepest = weak(campaign.methods(job.scenario)[0]);
        assert!(
            loom.findings.outcomes.is_subset(&deepest),
            "{name}: {deepest:?} against {:?}",
            loom.findings
        );
    }
}

#[test]
fn loom_catches_every_ring_bug_that_shows_in_values() {
    let mut missed = Vec::new();
    for bug in bugs::ALL {
        let Some(job) = job(bug.scenario()) else { continue };
        match (Campaign { sabotage: bug.sabotage, ..Campaign::default() })
            .run_job(job, None)
            .findings
            .violation
        {
            // A bug can break several properties, and which comes first depends on the search order.
            Some(violation) => {
                assert_ne!(violation.property, Property::NoPanic, "{}: {violation:?}", bug.name)
            }
            None => missed.push(bug.name),
        }
    }
    assert_eq!(
        missed,
        ["relaxed-written"],
        "that one is a missing happens-before edge, which loom does not check on atomics"
    );
}

#[test]
fn a_search_that_is_cut_off_is_inconclusive() {
    let job = job(scenarios::find("reader-vs-replacer").unwrap()).unwrap();
    assert_eq!(Campaign::default().run_job(job, Some(Instant::now())).verdict(), Verdict::Inconclusive);
}
