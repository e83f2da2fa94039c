//! `--litmus`, `--machines`, `--weaken`, `--property` and `--pairs`, on the Rust code.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::audits;
use crate::common::logs::scratch;
use crate::common::{Ran, arg, command, run, walbuf};
use serde_json::{Value, json};
use walbuf_model::bugs;
use walbuf_model::check::{Campaign, Job, Method};
use walbuf_model::counterexample::{Replay, shrink};
use walbuf_model::machines::{Herd, Judgement, Machine, Others, Possibility};

const MACHINES: [&str; 5] = ["c11", "x86", "arm", "power", "riscv"];
const HOUR: Duration = Duration::from_secs(3600);

fn violation(args: &[&str]) -> Value {
    let rows = walbuf(&[&["check", "--json"], args].concat()).exits(1).rows();
    rows.into_iter().find(|row| row["verdict"] == "violated").unwrap()
}

fn flat(row: &Value, key: &str) -> String {
    row[key].as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn verdicts(arm: &str, power: &str, riscv: &str) -> Value {
    json!({ "c11": "allowed", "x86": "forbidden", "arm": arm, "power": power, "riscv": riscv })
}

/// The start of a script for herd7 that finds every test faithful. It leaves the processors to the rest.
const FAITHFUL: &str = r#"for test; do :; done
answer() { echo "Observation t $1 0 0"; exit; }
if grep -q '^C ' "$test"; then grep -q '^ *NO .* barrier' "$test" && answer Sometimes; answer Never; fi
"#;

/// Runs `walbuf` with a shell script in place of herd7.
fn with_herd(script: &str, args: &[&str]) -> Ran {
    let dir = scratch();
    let program = dir.path().join("herd7");
    write_herd(&program, script);
    run(command(args).env("WALBUF_HERD7", &program), b"")
}

fn write_herd(program: &Path, script: &str) {
    // Written by another process, so that no thread here holds it open while another forks.
    let text = format!("#!/bin/sh\n[ \"$1\" = -version ] && exec echo 0.0\n{script}\n");
    run(Command::new("tee").arg(program), text.as_bytes()).exits(0);
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
}

/// herd7's own word for a file: `Never`, `Sometimes` or `Always`.
fn observation(file: &Path) -> String {
    let mut herd = Command::new(std::env::var_os("WALBUF_HERD7").unwrap_or("herd7".into()));
    if arg(&file).ends_with("-c11.litmus") {
        herd.args(["-model", "rc11.cat"]);
    }
    let ran = run(herd.arg(file), b"").exits(0);
    let line = ran.stdout.lines().find(|line| line.starts_with("Observation"));
    line.unwrap_or_else(|| panic!("{file:?}: {ran:?}")).split(' ').nth(2).unwrap().into()
}

#[test]
fn a_counterexample_is_cut_down_and_written_without_herd7() {
    let dir = scratch();
    let args = ["check", "--break", "no-recheck-fence", "--litmus", arg(&dir)];
    run(command(&args).env("WALBUF_HERD7", dir.path().join("missing")), b"").exits(1);
    let read = |path: String| fs::read_to_string(dir.path().join(path)).unwrap();
    for (machine, barrier) in
        MACHINES.into_iter().zip(["fence(memory_order_acquire", "", "DMB ISHLD", "lwsync", "r,rw"])
    {
        let test = read(format!("reader-vs-replacer-{machine}.litmus"));
        let restored = read(format!("restored/reader-vs-replacer-{machine}.litmus"));
        assert!(test.contains("NO read barrier [recheck-fence]"), "{test}");
        assert!(
            machine == "x86" || restored.matches(barrier).count() == test.matches(barrier).count() + 1,
            "{restored}"
        );
    }
    let c11 = read("reader-vs-replacer-c11.litmus".into());
    assert_eq!(c11.matches("_explicit(").count(), 4, "{c11}");
    for deed in ["of the ring, and sees the replacer's store", "(acquire), and misses the replacer's store"] {
        assert!(c11.contains(deed), "{c11}");
    }
    assert!(c11.ends_with("exists (1:r0=1 /\\ 1:r1=0)\n"), "{c11}");

    let sequential = walbuf(&["check", "--break", "no-recheck", "--litmus", arg(&dir)]).exits(1);
    assert!(sequential.stderr.contains("needs no weak memory, so nothing was written"), "{sequential:?}");
}

#[test]
fn without_herd7_the_command_says_what_to_install() {
    let dir = scratch();
    for args in [["check", "--machines"], ["audit", "--machines"]] {
        run(command(&args).env("WALBUF_HERD7", dir.path().join("missing")), b"")
            .refuses(&["Install herdtools7"]);
    }
}

#[test]
fn no_answer_and_an_unfaithful_test_are_both_unknown() {
    let args = ["check", "--json", "--break", "no-recheck-fence", "--machines"];
    for (script, reason) in [
        // This is all that herd7 does when its time is up.
        ("exit 0", "gave no answer"),
        ("echo Observation t Never 0 1", "RC11 forbids a test"),
        ("echo Observation t Sometimes 1 1", "even with the barrier back"),
    ] {
        let row = &with_herd(script, &args).exits(1).rows()[0];
        assert!(MACHINES.iter().all(|machine| row["machines"][machine] == "unknown"), "{row}");
        assert!(flat(row, "machines_report").contains(reason), "{row}");
    }
}

#[test]
fn a_machine_that_forbids_the_first_counterexample_is_asked_about_the_others() {
    let dir = scratch();
    let script = format!(
        r#"{FAITHFUL}
        grep -q ^AArch64 "$test" || answer Never
        mkdir "$0.asked" && answer Never
        answer Sometimes"#
    );
    let args = ["check", "--json", "--break", "no-insert-fence", "--machines", "--litmus", arg(&dir)];
    let row = &with_herd(&script, &args).exits(1).rows()[0];
    assert_eq!(row["machines"], verdicts("allowed", "forbidden", "forbidden"));
    let report = flat(row, "machines_report");
    assert!(report.contains("AArch64 allowed, in another counterexample: walbuf check"), "{report}");
    assert!(!report.contains(&flat(row, "replay")), "{report}");
    assert!(dir.path().join("third-thread-inserter-2-arm.litmus").exists());
}

#[test]
fn a_time_out_on_one_processor_leaves_that_one_unknown() {
    let script = format!(r#"{FAITHFUL} grep -q ^PPC "$test" || answer Never"#);
    let row = &with_herd(&script, &["check", "--json", "--break", "no-recheck-fence", "--machines"])
        .exits(1)
        .rows()[0];
    assert_eq!(row["machines"], verdicts("forbidden", "unknown", "forbidden"));
}

/// A bug's smallest counterexample, and all the others of its search.
fn counterexamples(bug: &str) -> (Replay, Others) {
    let bug = bugs::find(bug).unwrap();
    let campaign = Campaign { sabotage: bug.sabotage, ..Campaign::default() };
    let job = Job { scenario: bug.scenario(), method: Method::DepthFirst(1) };
    let replay = shrink(&campaign.run_job(job, None), bug.sabotage).unwrap();
    (replay, Others::search(&campaign, job, Instant::now() + HOUR))
}

/// The judgement of a herd7 that gives one `answer` for every processor, within a time `budget`.
fn judged(answer: &str, replay: &Replay, others: Others, budget: Duration) -> Judgement {
    let dir = scratch();
    let program = dir.path().join("herd7");
    write_herd(&program, &format!("{FAITHFUL} answer {answer}"));
    let herd: Herd = serde_json::from_value(json!({ "program": program, "version": "0.0" })).unwrap();
    Judgement::new(&herd, replay, || Some(others), ToString::to_string, Instant::now() + budget)
}

#[test]
fn a_machine_forbids_only_once_every_failing_execution_has_been_judged() {
    let on_arm =
        |replay: &Replay, others, budget| judged("Never", replay, others, budget).verdicts()[&Machine::Arm];
    let others_of = |bug| counterexamples(bug).1;
    let (mut replay, others) = counterexamples("no-recheck-fence");
    assert_eq!(on_arm(&replay, others, HOUR), Possibility::Forbidden);
    assert_eq!(on_arm(&replay, Others::cut_short("it crashed".into()), HOUR), Possibility::Unknown);

    // This bug's executions have another test, for which there may be no time.
    assert_eq!(on_arm(&replay, others_of("no-insert-fence"), HOUR), Possibility::Forbidden);
    assert_eq!(on_arm(&replay, others_of("no-insert-fence"), Duration::ZERO), Possibility::Unknown);
    // No test stands for an execution that is sequentially consistent, nor for one without accesses.
    assert_eq!(on_arm(&replay, others_of("reuse-before-written"), HOUR), Possibility::Unknown);
    replay.recording.events.clear();
    assert_eq!(on_arm(&replay, others_of("no-recheck-fence"), HOUR), Possibility::Unknown);
}

#[test]
fn a_later_scenario_can_show_a_failure_on_a_further_machine_but_takes_none_back() {
    let (replay, _) = counterexamples("no-recheck-fence");
    let judgement = |answer| judged(answer, &replay, Others::default(), HOUR);
    let mut all = judgement("Never");
    assert!(all.is_open());
    all.add(judgement("Sometimes"), "the second");
    all.add(judgement("Never"), "the third");
    assert_eq!(all.verdicts()[&Machine::Arm], Possibility::Allowed);
    assert!(
        !all.is_open() && all.text.contains("the second") && !all.text.contains("the third"),
        "{}",
        all.text
    );
}

#[test]
fn a_failure_that_needs_no_weak_memory_happens_on_every_machine() {
    let row =
        &with_herd("exit 1", &["check", "--json", "--break", "no-recheck", "--machines"]).exits(1).rows()[0];
    assert!(MACHINES.iter().all(|machine| row["machines"][machine] == "allowed"), "{row}");
}

#[test]
#[ignore = "needs herd7"]
fn the_readers_barrier_matters_on_weak_processors_and_the_inserters_in_c11_alone() {
    let readers = violation(&["--break", "no-recheck-fence", "--machines"]);
    assert_eq!(readers["machines"], verdicts("allowed", "allowed", "allowed"));
    // POWER allows this one unless the test keeps the replacer's barrier, which C11 has no use for.
    let inserters = violation(&["--break", "no-insert-fence", "--machines"]);
    assert_eq!(inserters["machines"], verdicts("forbidden", "forbidden", "forbidden"));
    assert!(flat(&inserters, "machines_report").contains("A compiler can still reorder"), "{inserters}");
}

#[test]
#[ignore = "needs herd7"]
fn a_search_that_is_cut_short_forbids_nothing() {
    let first = violation(&["--break", "no-recheck-fence"]);
    let replay = flat(&first, "replay");
    let row = violation(&replay.split(' ').skip(2).chain(["--machines", "--time", "0"]).collect::<Vec<_>>());
    assert_eq!((&row["machines"]["arm"], &row["machines"]["x86"]), (&"allowed".into(), &"unknown".into()));
}

#[test]
#[ignore = "needs herd7"]
fn rc11_allows_the_export_of_every_site_and_no_machine_allows_it_with_the_barrier_back() {
    let needed: Vec<&Value> = audits::needed(&audits::ON_MACHINES).collect();
    assert!(needed.len() >= 20);
    for row in needed {
        let (dir, replay) = (scratch(), flat(row, "replay"));
        let replayed =
            violation(&replay.split(' ').skip(2).chain(["--litmus", arg(&dir)]).collect::<Vec<_>>());
        let name = |machine| format!("{}-{machine}.litmus", flat(&replayed, "scenario"));
        assert_eq!(observation(&dir.path().join(name("c11"))), "Sometimes", "{replay}");
        for machine in MACHINES {
            assert_eq!(
                observation(&dir.path().join("restored").join(name(machine))),
                "Never",
                "{machine}: {replay}"
            );
        }
    }
}

#[test]
fn several_sites_are_weakened_at_once_and_a_barrier_can_become_another() {
    let both = violation(&[
        "--scenario",
        "lagging-writer",
        "--weaken",
        "publish-written",
        "--weaken",
        "reuse-check",
    ]);
    assert!(
        ["(NO release)", "(NO acquire)"].iter().all(|mark| flat(&both, "trace").contains(mark)),
        "{both}"
    );

    let other = violation(&["--scenario", "third-thread-inserter", "--weaken", "insert-fence=read"]);
    assert!(flat(&other, "trace").contains("ONLY a read barrier, not a write barrier"), "{other}");
    let replay = flat(&other, "replay");
    assert_eq!(violation(&replay.split(' ').skip(2).collect::<Vec<_>>())["trace"], other["trace"]);
    walbuf(&["check", "--scenario", "reader-vs-replacer", "--weaken", "recheck-fence=read"]).exits(0);

    walbuf(&["check", "--weaken", "recheck=strong"]).refuses(&["an ordering is"]);
    walbuf(&["check", "--weaken", "recheck=write"]).refuses(&["cannot release"]);
    walbuf(&["check", "--weaken", "lock-writer"]).refuses(&["no ordering to weaken"]);
    walbuf(&["check", "--weaken", "recheck", "--weaken", "recheck=read"]).refuses(&["two orderings"]);
}

#[test]
fn one_violation_does_not_hide_another() {
    let bug = ["--break", "reuse-before-written"];
    assert_eq!(violation(&bug)["property"], "safe-reuse");
    let hidden = violation(&[&bug[..], &["--property", "exact-read"]].concat());
    assert_eq!(hidden["property"], "exact-read");
    assert!(hidden["passed_over"].as_array().unwrap().contains(&"safe-reuse".into()), "{hidden}");
    let replay = flat(&hidden, "replay");
    assert_eq!(violation(&replay.split(' ').skip(2).collect::<Vec<_>>())["trace"], hidden["trace"]);

    let other = walbuf(&["check", "--break", "no-recheck-fence", "--property", "progress"]).exits(0).stdout;
    assert!(other.contains("passed over: exact-read") && other.contains("of progress alone"), "{other}");
    walbuf(&["check", "--property", "torn"]).refuses(&["exact-read, no-gap"]);
}

#[test]
fn each_pair_fails_together_and_not_alone() {
    let rows = walbuf(&["audit", "--json", "--pairs", "--scenario", "marks-in-order"]).exits(0).rows();
    let pairs: Vec<&Value> = rows.iter().filter(|row| row["sites"].is_array()).collect();
    assert!(!pairs.is_empty());
    for pair in pairs {
        let property = flat(pair, "property");
        let search = ["--scenario", "marks-in-order", "--property", &property];
        let [first, second] = [0, 1].map(|index| ["--weaken", pair["sites"][index].as_str().unwrap()]);
        violation(&[&search[..], &first, &second].concat());
        for alone in [first, second] {
            walbuf(&[&["check"], &search[..], &alone].concat()).exits(0);
        }
    }
}
