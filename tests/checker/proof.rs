//! The unbounded proof, and what ties it to the code.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::audits;
use crate::common::{arg, command, run, walbuf};
use walbuf_model::engine::Sabotage;
use walbuf_model::engine::weak::{Driver, Event, Operation, Recording, Search};
use walbuf_model::proof::{Answer, Code, OUTSIDE, Proof, Solver, ring_scenarios};
use walbuf_model::sites::{self, Site, SiteKind};
use walbuf_model::{bugs, scenarios};

static CODE: LazyLock<Code> = LazyLock::new(Code::survey);
static PROOF: LazyLock<Proof> = LazyLock::new(|| Proof::new(&CODE));

/// Each bug that the proof covers, and an obligation that it leaves open.
const BREAKS: [(&str, &str); 10] = [
    ("no-recheck", "recheck-fence/exact-read"),
    ("no-retire", "retire/old-tag-is-gone"),
    ("no-retire-fence", "retire-fence/zeros-follow-retirement"),
    ("no-recheck-fence", "recheck-fence/bad-copy-fails-recheck"),
    ("no-insert-fence", "insert-fence/words-follow-tag"),
    ("read-past-inserted", "read-bound/reader-knows-its-bound"),
    ("reuse-before-written", "reuse-check/replacer-saw-written"),
    ("relaxed-written", "publish-written/written-frees-pages"),
    ("header-not-ready", "advertise/lock-carries-words"),
    ("short-read-no-advance", "read-file/exact-read"),
];

/// Random executions of a scenario, up to the first that violates a property.
fn record(scenario: &str, sabotage: Sabotage, executions: u64) -> Vec<Recording> {
    let recordings = Rc::new(RefCell::new(Vec::new()));
    let own = Rc::clone(&recordings);
    let inspect = Box::new(move |recording| own.borrow_mut().push(recording));
    Search { sabotage, executions, inspect: Some(inspect), ..Search::new(Driver::random(0)) }
        .run(scenarios::find(scenario).unwrap().plan);
    recordings.take()
}

/// Why a sample of executions stops conforming once `change` is made, given where each first reaches
/// `site`. One execution is not enough: a copy that is rejected may have had any length.
fn tampered(site: Site, change: impl Fn(&mut Vec<Event>, usize)) -> String {
    let mismatch = record("reader-vs-replacer", Sabotage::None, 50).into_iter().find_map(|mut recording| {
        PROOF.follow(&recording).unwrap();
        let index = recording.events.iter().position(|event| event.operation.site() == Some(site))?;
        change(&mut recording.events, index);
        PROOF.follow(&recording).err()
    });
    mismatch.unwrap_or_else(|| panic!("a change at {site:?} goes unnoticed")).reason
}

#[test]
fn the_rings_executions_are_runs_of_the_actions() {
    // A compare-and-set that fails is a load, and no action.
    let is_covered = |event: &&Event| match event.operation {
        Operation::Load { site, .. } => PROOF.covers(site) && site.kind != SiteKind::Update,
        Operation::Store { site, .. } => PROOF.covers(site),
        _ => false,
    };
    for scenario in ring_scenarios() {
        let recordings = record(scenario.name, Sabotage::None, 500);
        assert_eq!(recordings.len(), 500, "{}", scenario.name);
        let mut all_accesses = 0;
        for recording in recordings {
            let actions =
                PROOF.follow(&recording).unwrap_or_else(|mismatch| panic!("{}: {mismatch}", scenario.name));
            let accesses = recording.events.iter().filter(is_covered).count() as u64;
            assert!(
                actions >= accesses,
                "{} has {accesses} accesses, but only {actions} actions",
                scenario.name
            );
            all_accesses += accesses;
        }
        assert!(all_accesses > 0, "{} has no access", scenario.name);
    }
}

#[test]
fn each_site_of_the_ring_is_an_action_or_listed_as_outside() {
    let sample = || Search { executions: 300, ..Search::new(Driver::random(0)) };
    let reached: BTreeSet<Site> =
        ring_scenarios().iter().flat_map(|scenario| sample().run(scenario.plan).sites.into_keys()).collect();
    for site in sites::all() {
        let listings = usize::from(PROOF.covers(site)) + usize::from(OUTSIDE.contains(&site));
        assert_eq!(listings, usize::from(reached.contains(&site)), "{site:?}");
    }
}

#[test]
fn zeroing_before_the_retiring_store_does_not_conform() {
    let reason = tampered(Site::Retire, |events, retire| events.swap(retire, retire + 2));
    assert!(reason.contains("guard of zero"), "{reason}");
}

#[test]
fn a_missing_step_does_not_conform() {
    let inserter = [Site::TakeLock, Site::InsertFence, Site::ReadReserved, Site::Scan];
    let replacer =
        [Site::LockMapping, Site::ReuseCheck, Site::Retire, Site::RetireFence, Site::Zero, Site::PublishTag];
    let others = [
        Site::LockWriter,
        Site::WriteBound,
        Site::ReadBound,
        Site::FirstCheck,
        Site::ReadWord,
        Site::RecheckFence,
        Site::Recheck,
    ];
    let without =
        |site| tampered(site, |events, _| events.retain(|event| event.operation.site() != Some(site)));
    for site in inserter.into_iter().chain(replacer).chain(others) {
        assert!(without(site).contains("guard of"), "{site:?}: {}", without(site));
    }
    assert!(without(Site::Reserve).contains("under its lock"));
    assert!(without(Site::Copy).contains("write-from-ring"));
}

#[test]
fn another_site_ordering_or_value_does_not_conform() {
    let changed = |change: fn(&mut Operation)| {
        tampered(Site::PublishTag, |events, at| change(&mut events[at].operation))
    };
    let unknown = changed(|action| {
        if let Operation::Store { site, .. } = action {
            *site = Site::Seed;
        }
    });
    assert!(unknown.contains("no such step at seed"), "{unknown}");
    let weaker = changed(|action| {
        if let Operation::Store { ordering, .. } = action {
            *ordering = Relaxed;
        }
    });
    assert!(weaker.contains("publish-tag as Release"), "{weaker}");
    let wrong = changed(|action| {
        if let Operation::Store { value, .. } = action {
            *value += 16;
        }
    });
    assert!(wrong.contains("another word, value"), "{wrong}");
}

/// So `prove --break` is about the very code that `check --break` runs.
#[test]
fn broken_code_conforms_to_the_broken_actions_alone() {
    for (name, _) in BREAKS {
        let bug = bugs::find(name).unwrap();
        let broken = Proof::new(&CODE.with(bug.sabotage));
        let recordings = record(bug.scenario().name, bug.sabotage, 2_000);
        for recording in &recordings {
            broken.follow(recording).unwrap_or_else(|mismatch| panic!("{name}: {mismatch}"));
        }
        assert!(recordings.iter().any(|recording| PROOF.follow(recording).is_err()), "{name}");
    }
}

#[test]
fn one_run_takes_every_action_with_the_invariant_true() {
    let rows = walbuf(&["prove", "--witness", "--json"]).exits(0).rows();
    let column =
        |key| rows.iter().filter_map(|row| row[key].as_str()).map(String::from).collect::<BTreeSet<_>>();
    let actions = PROOF.scripts().into_iter().map(|script| script.action).filter(|action| action != "start");
    assert_eq!(column("action"), actions.collect());
    assert_eq!(column("outcome"), ["hit", "miss", "rejected copy"].map(String::from).into());
}

#[test]
fn the_invariant_is_false_in_a_run_that_lacks_a_fence() {
    let broken = Proof::new(&CODE.with(Sabotage::relax(&[Site::RetireFence])));
    let complaint = broken.witness().unwrap_err();
    assert!(complaint.contains("zeros-follow-retirement is false"), "{complaint}");
}

#[test]
fn without_a_solver_it_says_what_to_install_and_can_still_emit() {
    let folder = tempfile::tempdir().unwrap();
    let without_solver = |args: &[&str]| run(command(args).env("PATH", folder.path()), b"");
    without_solver(&["prove"]).refuses(&["apt install z3", "--emit"]);
    without_solver(&["prove", "--solver", "cvc5"]).refuses(&["apt install cvc5"]);
    without_solver(&["prove", "--emit", arg(&folder)]).exits(0);
    for script in PROOF.scripts() {
        let text = std::fs::read_to_string(folder.path().join(format!("{}.smt2", script.action))).unwrap();
        assert_eq!(text.matches("(check-sat)").count(), script.obligations.len());
        assert_eq!(text, script.text());
    }
}

#[test]
fn a_break_that_the_proof_does_not_cover_is_refused() {
    walbuf(&["prove", "--break", "lost-wakeup"]).refuses(&["walbuf check --break lost-wakeup"]);
    walbuf(&["prove", "--weaken", "copy"]).refuses(&["changes nothing"]);
}

fn proves_everything(solver: &str) {
    let rows = walbuf(&["prove", "--solver", solver, "--json"]).exits(0).rows();
    assert!(rows.iter().all(|row| row["verdict"] == "proved"));
    assert_eq!(rows.len(), PROOF.scripts().iter().map(|script| script.obligations.len()).sum::<usize>());
    for goal in ["recheck/exact-read", "end-read/no-gap", "publish-flushed/ordered-marks", "zero/safe-reuse"]
    {
        assert!(rows.iter().any(|row| row["obligation"] == goal), "{goal}");
    }
}

#[test]
#[ignore = "needs z3"]
fn z3_proves_every_obligation() {
    proves_everything("z3");
}

#[test]
#[ignore = "needs z3"]
fn the_tie_to_the_code_is_checked_before_anything_is_called_proved() {
    let stdout = walbuf(&["prove", "--timeout", "1ms"]).stdout;
    let (before, _) = stdout.split_once("Not vacuous").expect("the witness is reported");
    assert!(before.starts_with("Conformance: ") && !before.contains("proved"), "{stdout}");
}

#[test]
#[ignore = "needs cvc5"]
fn cvc5_proves_every_obligation() {
    proves_everything("cvc5");
}

/// The obligations that z3 leaves open, of the actions that `sabotage` changes.
fn left_open(sabotage: Sabotage) -> Vec<String> {
    let (intact, mut open) = (PROOF.scripts(), Vec::new());
    for script in Proof::new(&CODE.with(sabotage)).scripts().iter().filter(|it| !intact.contains(it)) {
        let answers = Solver::Z3.discharge(script, Duration::from_secs(20)).unwrap();
        let answered = script.obligations.iter().zip(answers);
        open.extend(answered.filter(|it| it.1 != Answer::Proved).map(|it| it.0.name.clone()));
    }
    open
}

#[test]
#[ignore = "needs z3"]
fn each_ring_break_leaves_its_obligation_open() {
    for (name, obligation) in BREAKS {
        let open = left_open(bugs::find(name).unwrap().sabotage);
        println!("{name}: {open:?}");
        assert!(open.iter().any(|it| it == obligation), "{name}: {open:?}");
    }
}

#[test]
#[ignore = "needs z3 and herd7"]
fn the_proof_needs_just_the_orderings_that_the_audit_needs() {
    let audited =
        audits::ON_MACHINES.iter().map(|row| (sites::find(row["site"].as_str().unwrap()).unwrap(), row));
    let covered: Vec<_> = audited.filter(|&(site, _)| PROOF.covers(site)).collect();
    assert!(covered.iter().any(|&(site, _)| site == Site::RecheckFence));
    for (site, row) in covered {
        let open = left_open(Sabotage::relax(&[site]));
        assert_eq!(row["verdict"], if open.is_empty() { "unneeded" } else { "needed" }, "{site:?}: {open:?}");
    }
}

#[test]
#[ignore = "needs z3"]
fn an_open_obligation_gives_status_3_and_points_to_the_counterexample() {
    let rows = walbuf(&["prove", "--break", "no-insert-fence", "--json"]).exits(3).rows();
    let open: Vec<_> = rows.iter().filter(|row| row["verdict"] == "open").collect();
    assert_eq!(open.len(), 1, "{open:?}");
    assert_eq!(open[0]["obligation"], "insert-fence/words-follow-tag");
    let words: Vec<&str> = open[0]["counterexample"].as_str().unwrap().split(' ').collect();
    assert!(walbuf(&words[1..]).exits(1).stdout.contains("exact-read"));
}
