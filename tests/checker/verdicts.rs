//! A verdict says no more than its search has shown.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::common::{command, run, walbuf};
use walbuf::checking::{Atomic, Fetch, Site, SiteDescription, SiteKind, Var};
use walbuf_model::check::{Campaign, Job, Method, Verdict};
use walbuf_model::checker::{Audit, Checker, FailsAsItIs, Left, Necessity};
use walbuf_model::counterexample::Replay;
use walbuf_model::engine::loom::{self, Loom, LoomAtomic};
use walbuf_model::engine::weak::{Bounds, Driver, Schedule, Search, Weak, WeakAtomic};
use walbuf_model::engine::{Engine, Plan, Sabotage, observer};
use walbuf_model::proof::{Code, Coverage, Proof, runs_ring_alone};
use walbuf_model::property::Property;
use walbuf_model::rig::{RingRig, tiny};
use walbuf_model::rust_code::RustCode;
use walbuf_model::scenarios::{self, Depth, Scenario};
use walbuf_model::trace::Trace;
use walbuf_model::workload::{Choose, Workload};
use walbuf_model::{bugs, fuzz};

static UPDATE: SiteDescription = SiteDescription::new("NewUpdate", SiteKind::Update, "Test");
static FENCE: SiteDescription = SiteDescription::new("NewFence", SiteKind::Fence, "Test");

fn scenario(plan: &'static (dyn Fn() -> Plan + Send + Sync)) -> &'static Scenario {
    let depth = Depth::Complete(0);
    Box::leak(Box::new(Scenario { name: "new", about: "", outcomes: &[], depth, plan, loom: None }))
}

/// An execution that is too long to explore, although it ends.
fn too_long() -> Plan {
    pauses(30_000)
}

fn pauses(count: u32) -> Plan {
    let dawdle = move |_: &RingRig<Weak>| {
        for _ in 0..count {
            Weak::pause();
        }
    };
    RingRig::<Weak>::new(tiny(1, 1)).plan().thread("slow", dawdle).finish(RingRig::check_all)
}

#[test]
#[should_panic(expected = "inconclusive: stopped by the limit on steps")]
fn a_cap_fails_a_fuzz_target() {
    #[derive(Clone)]
    struct Nothing;
    impl Workload for Nothing {
        fn generate(_: Choose<'_>) -> Self {
            Self
        }
    }
    fuzz::execute(&[], Sabotage::None, |Nothing| pauses(fuzz::STEP_LIMIT + 1));
}

#[test]
fn an_audit_lays_no_failure_to_a_site_if_the_code_fails_as_it_is() {
    static IS_FAULTY: AtomicBool = AtomicBool::new(false);
    let sometimes_faulty = scenario(&|| {
        (scenarios::find("reader-vs-replacer").unwrap().plan)().thread("culprit", || {
            if IS_FAULTY.load(Relaxed) {
                observer::violate(Property::NoGap, "A fault that no barrier mends.".into());
            }
        })
    });
    let property = |FailsAsItIs(result)| result.failure.unwrap().property;
    let code = RustCode { scenarios: vec![sometimes_faulty], ..RustCode::default() };
    let checker = Checker::new(&code);
    let survey = || Audit::survey(&checker, &code.scenarios, || ());
    let weaken = |audit: Audit| {
        let barrier = audit.barriers().into_iter().find(|barrier| barrier.site == "recheck-fence").unwrap();
        audit.weaken(&barrier, Left::Nothing)
    };
    assert_eq!(weaken(survey().unwrap()).unwrap().necessity(), Necessity::Needed);

    // It is as if the survey had missed the fault, as it can if it is less deep than the audit.
    let audit = survey().unwrap();
    IS_FAULTY.store(true, Relaxed);
    assert_eq!(weaken(audit).err().map(property), Some(Property::NoGap));
    assert_eq!(survey().err().map(property), Some(Property::NoGap));
}

#[test]
fn a_cap_is_no_survey() {
    let code = RustCode { scenarios: vec![scenario(&too_long)], ..RustCode::default() };
    let Err(FailsAsItIs(result)) = Audit::survey(&Checker::new(&code), &code.scenarios, || ()) else {
        panic!("the audit went on")
    };
    assert_eq!(result.verdict, Verdict::Inconclusive);
}

#[test]
fn a_cap_is_no_conformance() {
    let found = Proof::new(&Code::survey()).conform(scenario(&too_long), Coverage::Checked);
    assert!(found.complaint().unwrap().contains("stopped by the limit on steps"), "{found:?}");
}

#[test]
fn a_cap_makes_a_replay_inconclusive() {
    let replay = Replay::run(scenario(&too_long), Sabotage::None, Schedule::default());
    assert_eq!(replay.doubt.unwrap(), "stopped by the limit on steps in one execution");
}

#[test]
fn a_schedule_that_does_not_fit_is_inconclusive() {
    let replay = |schedule| walbuf(&["check", "--scenario", "reader-vs-replacer", "--replay", schedule]);
    replay("a0.1").exits(0);
    for schedule in ["z9.1", "b999.1", "a0.7"] {
        let stdout = replay(schedule).exits(3).stdout;
        assert!(
            stdout.contains(&format!("does not fit: this execution has no choice {schedule}")),
            "{stdout}"
        );
    }
}

#[test]
fn a_shard_speaks_only_for_its_own_searches() {
    let empty = walbuf(&["check", "--break", "no-recheck-fence", "--shard", "2/8"]).exits(3);
    assert!(empty.stderr.contains("nothing was checked") && empty.stdout.is_empty());
    let half = walbuf(&["check", "--scenario", "reader-vs-flush", "--shard", "1/2"]).exits(0).stdout;
    assert!(half.contains("in this shard's searches") && !half.contains("checked completely"), "{half}");
}

#[test]
fn the_engines_own_variables_change_nothing() {
    let sampled = ["check", "--scenario", "many-laps", "--break", "no-recheck"];
    let seeded = run(command(&sampled).env("SHUTTLE_RANDOM_SEED", "12345"), b"").exits(1);
    assert_eq!(seeded.stdout, walbuf(&sampled).stdout);
    assert!(seeded.stderr.contains("ignoring SHUTTLE_RANDOM_SEED"));

    let with_loom = ["check", "--scenario", "reader-vs-flush"];
    for (name, value) in [("LOOM_CHECKPOINT_INTERVAL", "0"), ("LOOM_MAX_PREEMPTIONS", "x"), ("LOOM_LOG", "1")]
    {
        assert_eq!(run(command(&with_loom).env(name, value), b"").exits(0).stdout, walbuf(&with_loom).stdout);
    }
}

/// Without the second check the read fails on any hardware, but some failing executions have stale reads.
#[test]
fn a_replay_claims_weak_memory_only_after_a_search() {
    let bug = bugs::find("no-recheck").unwrap();
    let stale_only = Search {
        sabotage: bug.sabotage,
        bounds: Bounds::preemptions(0),
        ..Search::new(Driver::depth_first())
    };
    let schedule = stale_only.run(bug.scenario().plan).schedule;
    let unsearched =
        Trace::new(&Replay::run(bug.scenario(), bug.sabotage, schedule.clone()), None, "").unwrap();
    assert!(
        unsearched.to_string().replace('\n', " ").contains("executions were not searched"),
        "{unsearched}"
    );

    let (scenario, schedule) = (bug.scenario().name, schedule.to_string());
    let stdout = walbuf(&["check", "--scenario", scenario, "--break", bug.name, "--replay", &schedule])
        .exits(1)
        .stdout;
    assert!(stdout.replace('\n', " ").contains("a sequentially consistent execution fails too"), "{stdout}");
}

#[test]
fn the_observer_hears_of_every_kind_of_update_under_loom() {
    fn written_passes_inserted(update: fn(&LoomAtomic, Site)) -> Plan {
        walbuf_model::buffers::watch();
        let (_inserted, written) = (LoomAtomic::new(Var::Inserted, 0), LoomAtomic::new(Var::Written, 0));
        Plan::default().thread("writer", move || update(&written, Site::new(&UPDATE)))
    }
    let plans: [fn() -> Plan; 3] = [
        || written_passes_inserted(|word, site| _ = word.fetch(site, Fetch::Add, 8, Relaxed)),
        || written_passes_inserted(|word, site| _ = word.swap(site, 8, Relaxed)),
        || written_passes_inserted(|word, site| _ = word.compare_and_set(site, 0, 8, Relaxed)),
    ];
    let found = plans.map(|plan| loom::search(plan, Sabotage::None, 0, None).violation.map(|it| it.property));
    assert_eq!(found, [Some(Property::OrderedMarks); 3]);
}

#[test]
fn a_seq_cst_access_is_inconclusive_under_both_engines() {
    fn plan<S: Engine>() -> Plan {
        let word = Arc::new(S::Atomic::new(Var::Tag(0), 0));
        Plan::default().thread("thread", move || _ = word.swap(Site::new(&UPDATE), 0, SeqCst))
    }
    let scenario =
        Box::leak(Box::new(Scenario { loom: Some((plan::<Loom>, 0)), ..*scenario(&plan::<Weak>) }));
    for method in [Method::DepthFirst(0), Method::Random(10), Method::Loom(0)] {
        let report = Campaign::default().run_job(Job { scenario, method }, None);
        assert_eq!(report.verdict(), Verdict::Inconclusive);
        assert!(report.doubt().unwrap().starts_with("unsupported: new-update is a SeqCst access"));
    }
}

#[test]
fn a_new_ring_scenario_must_conform_and_its_new_step_is_named() {
    let fences = scenario(&|| {
        let fence = |_: &RingRig<Weak>| <Weak as walbuf::checking::Sys>::fence(Site::new(&FENCE), SeqCst);
        RingRig::<Weak>::new(tiny(1, 1)).plan().thread("visitor", fence).finish(RingRig::check_all)
    });
    assert!(runs_ring_alone(fences));
    let complaint = Proof::new(&Code::survey()).conform(fences, Coverage::Checked).complaint().unwrap();
    assert!(
        complaint.starts_with("The visitor fences as SeqCst at the site new-fence. This step is new"),
        "{complaint}"
    );

    assert!(!runs_ring_alone(scenario(&|| {
        WeakAtomic::new(Var::Tag(0), 0);
        Plan::default()
    })));
    for other in ["two-committers-crash", "pin-vs-replacement"] {
        assert!(!runs_ring_alone(scenarios::find(other).unwrap()));
    }
}

#[test]
fn check_stops_at_the_first_violation_unless_asked_to_go_on() {
    let verdicts = |more: &[&str]| {
        let both = ["--scenario", "reader-vs-replacer", "--scenario", "overtaken-read"];
        let rows = walbuf(&[&["check", "--json", "--break", "no-recheck"], &both[..], more].concat())
            .exits(1)
            .rows();
        rows.iter().map(|row| row["verdict"].as_str().unwrap().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(verdicts(&[]), ["violated"]);
    assert_eq!(verdicts(&["--keep-going"]), ["violated", "violated"]);
}

#[test]
fn a_shallow_violation_is_found_before_any_long_search() {
    let both = ["--scenario", "two-committers-crash", "--scenario", "reader-vs-flush"];
    let rows = walbuf(&[&["check", "--json", "--break", "lost-wakeup"], &both[..]].concat()).exits(1).rows();
    assert_eq!(rows[0]["scenario"], "reader-vs-flush");
}
