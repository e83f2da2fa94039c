//! `check`, `bugs` and `audit`, as a reviewer runs them.

use std::process::Command;

use crate::common::browser::document_after;
use crate::common::logs::scratch;
use crate::common::{arg, repo, run, walbuf};
use itertools::Itertools;

/// Everything that a counterexample prints after the table of searches.
fn counterexample(stdout: &str) -> &str {
    stdout.split_once("\n\n").unwrap().1
}

/// Runs a printed command through a shell, as a reader would paste it.
fn paste(command: &str) -> crate::common::Ran {
    let script = command.replacen("walbuf", "\"$WALBUF\"", 1);
    run(
        crate::common::without_herd(&mut Command::new("sh"))
            .args(["-c", &script])
            .env("WALBUF", env!("CARGO_BIN_EXE_walbuf")),
        b"",
    )
}

#[test]
fn every_bug_breaks_its_property_and_replays_to_the_same_trace() {
    let bugs = walbuf(&["bugs", "--json"]).exits(0).rows();
    assert!(bugs.len() >= 21);
    for bug in bugs {
        let (name, property) = (bug["name"].as_str().unwrap(), bug["property"].as_str().unwrap());
        assert!(bug["origin"].is_string());
        let stdout = walbuf(&["check", "--break", name]).exits(1).stdout;
        assert!(counterexample(&stdout).starts_with(&format!("{property} is violated")), "{name}: {stdout}");
        assert!(stdout.lines().all(|line| line.chars().count() <= 80), "{name}: {stdout}");
        let replayed = paste(stdout.split_once("Replay it with:\n").unwrap().1).exits(1).stdout;
        assert_eq!(counterexample(&replayed), counterexample(&stdout), "{name}");
    }
}

#[test]
fn a_counterexample_is_minimal_and_says_what_memory_it_needs() {
    for (bug, words) in [
        (
            "no-recheck",
            "also happens under sequential consistency, so on any hardware. This execution has 1 preemption and 0 stale",
        ),
        (
            "no-recheck-fence",
            "needs weak memory: no sequentially consistent execution that was searched fails. This execution has 0 preemptions and 2 stale",
        ),
        ("relaxed-written", "needs weak memory: a happens-before edge is missing"),
    ] {
        let stdout = walbuf(&["check", "--break", bug]).exits(1).stdout;
        assert!(stdout.replace('\n', " ").contains(words), "{stdout}");
    }
}

#[test]
fn the_manual_shows_the_real_counterexample() {
    let stdout = walbuf(&["check", "--break", "no-recheck-fence"]).exits(1).stdout;
    // That line names the commit.
    let is_shown = |line: &&str| !line.starts_with("Checked: ");
    let trace = counterexample(&stdout).lines().filter(is_shown).join("\n");
    let manual = std::fs::read_to_string(repo("docs/commands.md")).unwrap();
    assert!(manual.lines().filter(is_shown).join("\n").contains(&trace), "{stdout}");
}

#[test]
fn json_has_the_promised_keys_and_verdicts_set_the_exit_status() {
    let rows = walbuf(&["check", "--json", "--scenario", "reader-vs-replacer"]).exits(0).rows();
    assert_eq!(rows.iter().map(|row| row["engine"].as_str().unwrap()).collect::<Vec<_>>(), ["weak", "loom"]);
    assert!(rows.iter().all(|row| row["verdict"] == "holds" && row["executions"].as_u64().unwrap() > 10));
    assert!(rows[1]["executions"].as_u64().unwrap() > 100, "loom's search is not reduced");
    assert!(rows[0]["unbounded"] == true && rows[0]["repeats"].as_u64() > Some(0));
    let broken = &walbuf(&["check", "--json", "--break", "lost-wakeup"]).exits(1).rows()[0];
    assert_eq!((&broken["verdict"], &broken["property"]), (&"violated".into(), &"progress".into()));
    let late = walbuf(&["check", "--json", "--scenario", "next-leader", "--time", "0"]).exits(3).rows();
    assert!(late.iter().all(|row| row["verdict"] == "inconclusive"));
}

#[test]
fn deep_raises_the_bounds_and_shards_divide_the_work() {
    let check = |more: &[&str]| {
        let scenarios = [
            "check",
            "--json",
            "--scenario",
            "failed-async-commit",
            "--scenario",
            "many-committers",
            "--executions",
            "300",
        ];
        walbuf(&[&scenarios, more].concat()).exits(0).rows()
    };
    assert!(check(&["--deep"])[0]["executions"].as_u64() > check(&[])[0]["executions"].as_u64());
    let (first, second) = (check(&["--shard", "1/2"]), check(&["--shard", "2/2", "--jobs", "1"]));
    assert_eq!((first.len(), &first[0]["engine"], &second[0]["engine"]), (3, &"weak".into(), &"loom".into()));
    assert_ne!(first[1]["seed"], second[1]["seed"]);
}

#[test]
fn an_unreduced_search_runs_more_executions_to_the_same_outcomes() {
    let check = |more: &[&str]| {
        let args = ["check", "--json", "--scenario", "lagging-writer", "--preemptions", "1"];
        walbuf(&[&args, more].concat()).exits(0).rows().remove(0)
    };
    let (reduced, whole) = (check(&[]), check(&["--no-reduction"]));
    assert_eq!((&reduced["outcomes"], &reduced["preemptions"]), (&whole["outcomes"], &1.into()));
    assert!(reduced["executions"].as_u64() < whole["executions"].as_u64() && whole["repeats"] == 0);
}

#[test]
fn bad_names_say_where_to_find_good_ones() {
    walbuf(&["check", "--scenario", "nope"]).refuses(&["check --list"]);
    walbuf(&["check", "--break", "nope"]).refuses(&["walbuf bugs"]);
    walbuf(&["check", "--break", "flush-to-start-lsn"]).refuses(&["does not compile"]);
    walbuf(&["check", "--shard", "3/2"]).refuses(&["K/N"]);
    walbuf(&["check", "--scenario", "shared-flush", "--replay", "?"]).refuses(&["a schedule reads like"]);
    walbuf(&["audit", "--site", "copy"]).refuses(&["no ordering to weaken"]);
}

#[test]
fn a_replay_says_that_it_passes_over_further_scenarios() {
    let replay = ["check", "--replay", "none", "--json", "--scenario", "shared-flush"];
    assert_eq!(walbuf(&replay).exits(0).stderr, "");
    let ran = walbuf(&[&replay[..], &["--scenario", "lagging-writer"]].concat()).exits(0);
    assert!(ran.stderr.contains("only the first") && ran.rows()[0]["scenario"] == "shared-flush", "{ran:?}");
}

#[test]
fn the_audit_of_one_site_prints_its_witness() {
    let stdout = walbuf(&["audit", "--site", "insert-fence"]).exits(0).stdout;
    assert!(stdout.contains("Release   needed") && stdout.contains("NO write barrier"), "{stdout}");
}

/// This reader sees `flushed` ahead of a stale `written`, and tries again for as long as that lasts.
#[test]
fn a_search_ends_although_a_reader_spins_on_a_stale_value() {
    walbuf(&["check", "--weaken", "load-flushed", "--scenario", "reader-changes-segment"]).exits(0);
}

/// A page without its `style` attributes.
fn without_styles(html: &str) -> String {
    let mut parts = html.split(" style=\"");
    let first = parts.next().unwrap_or_default();
    first.to_owned() + &parts.map(|part| part.split_once('"').unwrap().1).join("")
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_steps_by_keyboard_in_a_browser() {
    let dir = scratch();
    let page = dir.path().join("trace.html");
    walbuf(&["check", "--break", "no-insert-fence", "--html", arg(&page)]).exits(1);
    let html = std::fs::read_to_string(&page).unwrap();
    assert!(!html.contains("http") && !html.contains("src="), "the page is self-contained");

    let after = |keys: &[&str]| {
        let press =
            format!("for (const key of {keys:?}) dispatchEvent(new KeyboardEvent('keydown', {{ key }}))");
        let dom = document_after(&html, &press);
        dom[dom.find("<main>").unwrap()..dom.find("</main>").unwrap()].to_string()
    };
    let opened = after(&[]);
    for marked in
        ["class=\"step wrong\" aria-current", "class=\"step is-weakened\"", "class=\"step is-stale\""]
    {
        assert!(without_styles(&opened).contains(marked), "{marked} is not in: {opened}");
    }
    let retired = after(&["Home", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown", "ArrowUp"]);
    assert!(
        retired.contains("Step 3 of") && retired.contains("<div class=\"\">xlblocks[0] = 0</div>"),
        "{retired}"
    );
    let end = after(&["Home", "End"]);
    assert!(
        end.contains("class=\"step wrong\"")
            && end.contains(">xlblocks[0] = 0/10<")
            && end.contains("marker-end"),
        "{end}"
    );
    assert!(
        ["replacer", "inserter", "reader"]
            .iter()
            .all(|lane| without_styles(&end).contains(&format!("class=\"lane\">{lane}<")))
    );
}
