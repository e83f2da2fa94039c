//! Code that never comes back to the engine is a violation too.
//!
//! This is a single test, as the limit on memory is the whole process's.

use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use walbuf_model::check::{Campaign, Verdict};
use walbuf_model::checker::{Audit, Checker, FailsAsItIs, SearchResult};
use walbuf_model::engine::Plan;
use walbuf_model::property::Property;
use walbuf_model::rust_code::RustCode;
use walbuf_model::scenarios::{self, Depth, Scenario};

/// Lets a thread that was left behind come to its end.
static RELEASED: AtomicBool = AtomicBool::new(false);

type Fault = fn();

fn spin() {
    while !RELEASED.load(Relaxed) {
        std::hint::spin_loop();
    }
}

fn allocate() {
    let mut hoard = Vec::new();
    while !RELEASED.load(Relaxed) {
        if hoard.len() < 1_500 {
            hoard.push(vec![1_u8; 1 << 20]);
        }
    }
    black_box(hoard);
}

fn allocate_too_much_at_once() {
    black_box(vec![0_u8; black_box(1 << 60)]);
}

fn recurse() {
    let frame = black_box([0_u8; 256]);
    if black_box(true) {
        recurse();
    }
    black_box(frame);
}

/// A scenario with this one thread.
fn faulty(body: Fault) -> &'static Scenario {
    let plan = Box::leak(Box::new(move || Plan::default().thread("culprit", body)));
    let faulty =
        Scenario { name: "faulty", about: "", outcomes: &[], depth: Depth::Complete(0), plan, loom: None };
    Box::leak(Box::new(faulty))
}

/// Checks that scenario and then a healthy one, going on after a violation if it can.
fn check(body: Fault) -> Vec<SearchResult> {
    let scenarios = vec![faulty(body), scenarios::find("reader-vs-flush").unwrap()];
    let code = RustCode { scenarios, ..RustCode::default() };
    let checker =
        Checker { campaign: Campaign { keep_going: true, ..Campaign::default() }, ..Checker::new(&code) };
    let mut reports = Vec::new();
    RELEASED.store(false, Relaxed);
    let mut keep = |result: &SearchResult| {
        reports.push(result.clone());
        Ok(())
    };
    checker.check(&checker.jobs(&code.scenarios, &[]), &[], &mut keep).unwrap();
    RELEASED.store(true, Relaxed);
    reports
}

#[test]
fn a_loop_without_steps_a_runaway_allocation_an_abort_and_a_crash_each_stop_the_campaign() {
    assert!(check(|| ()).iter().all(|report| report.verdict == Verdict::Holds));
    let faults: [(Fault, Property, &[&str]); 4] = [
        // On a slow machine the time runs out before the memory does.
        (allocate, Property::Progress, &["keeps allocating", "loops without a step"]),
        (allocate_too_much_at_once, Property::NoPanic, &["aborts"]),
        // Once loom has run, its own handler turns the crash into an abort.
        (recurse, Property::NoPanic, &["stack overflow"]),
        (spin, Property::Progress, &["loops without a step"]),
    ];
    for (body, property, words) in faults {
        let [report] = &check(body)[..] else { panic!("the campaign went on") };
        let violation = report.failure.as_ref().unwrap();
        assert_eq!((report.scenario.as_str(), violation.property), ("faulty", property));
        assert!(words.iter().any(|words| violation.message.contains(words)), "{}", violation.message);
    }

    RELEASED.store(false, Relaxed);
    let code = RustCode { scenarios: vec![faulty(spin)], ..RustCode::default() };
    let Err(FailsAsItIs(report)) = Audit::survey(&Checker::new(&code), &code.scenarios, || ()) else {
        panic!("the audit went on")
    };
    RELEASED.store(true, Relaxed);
    assert!(report.failure.unwrap().is_stuck);
}
