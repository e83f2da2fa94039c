//! Each option of `check` and `audit` does the same for the Rust code and for a tree, or is refused.

use std::collections::BTreeSet;

use serde_json::Value;

use super::scratch::{Scratch, in_xlog};
use super::{assert_has, flat, violation};
use crate::common::{Ran, arg, walbuf};

/// A subject, and its names for the same things.
struct Subject<'a> {
    options: &'a [&'a str],
    /// The barrier between a reader's copy and its second check.
    barrier: &'a str,
    /// One that `bounded` does not come to.
    far_barrier: &'a str,
    sampled: &'a str,
    /// A small scenario with a preemption bound, in which that barrier plays no part.
    bounded: &'a str,
}

const RACE: [&str; 2] = ["--scenario", "reader-vs-replacer"];

impl Subject<'_> {
    fn run(&self, command: &str, options: &[&[&str]]) -> Ran {
        walbuf(&[&[command, "--json"], self.options, &options.concat()].concat())
    }

    /// The searches of the weak-memory engine in a check that passes.
    fn searches(&self, options: &[&[&str]]) -> Vec<Value> {
        let rows = self.run("check", options).exits(0).rows();
        rows.into_iter().filter(|row| row["engine"] != "loom" && row["scenario"] != "self-test").collect()
    }

    fn bounds_and_samples(&self) {
        let first = |options: &[&[&str]]| self.searches(options).remove(0);
        let (bounded, sampled) =
            (["--scenario", self.bounded], ["--scenario", self.sampled, "--executions", "150"]);
        let own = first(&[&bounded])["preemptions"].as_u64().unwrap();
        assert_eq!(first(&[&bounded, &["--deep", "--jobs", "1"]])["preemptions"], own + 1);
        let (reduced, whole) = (
            first(&[&RACE, &["--preemptions", "1"]]),
            first(&[&RACE, &["--preemptions", "1", "--no-reduction"]]),
        );
        assert!(
            reduced["preemptions"] == 1 && whole["repeats"] == 0 && reduced["outcomes"] == whole["outcomes"]
        );
        let seeded = first(&[&sampled, &["--seed", "3", "--shard", "2/2"]]);
        assert_eq!((&seeded["executions"], &seeded["seed"]), (&150.into(), &7.into()));
        assert_has(
            &self.run("check", &[&RACE, &["--time", "0"]]).exits(3).stdout,
            &["stopped by the time budget"],
        );
        assert_eq!(self.run("check", &[&RACE, &["--list"]]).exits(0).rows()[0]["scenario"], RACE[1]);
    }

    fn counterexamples(&self) {
        let (folder, weaken) = (tempfile::tempdir().unwrap(), ["--weaken", self.barrier]);
        let page = folder.path().join("page.html");
        let wanted = ["--machines", "--html", arg(&page), "--litmus", arg(&folder)];
        let row = violation(self.run("check", &[&RACE, &weaken, &wanted]));
        assert_eq!(
            (&row["machines"]["arm"], &row["machines"]["x86"]),
            (&"allowed".into(), &"forbidden".into())
        );
        assert!(page.exists() && folder.path().join("reader-vs-replacer-arm.litmus").exists());

        let passed = self.searches(&[&RACE, &weaken, &["--property", "progress"]]);
        assert_eq!(passed[0]["passed_over"][0], "exact-read");
        self.run("check", &[&["--scenario", self.bounded, "--weaken", self.far_barrier]])
            .refuses(&["came to no barrier at"]);

        // The quick passes find the second scenario's violation before the first has a row.
        let both = ["--scenario", self.bounded, RACE[0], RACE[1]];
        let verdicts = |more: &[&str]| {
            let rows = self.run("check", &[&both, &weaken, more]).exits(1).rows();
            rows.iter().map(|row| flat(row, "verdict")).collect::<Vec<_>>()
        };
        assert_eq!(verdicts(&[]), ["violated"]);
        assert_eq!(verdicts(&["--keep-going"]), ["holds", "violated"]);
    }

    fn audits(&self) {
        let audit = |options: &[&str]| {
            self.run("audit", &[&RACE, &["--site", self.barrier], options]).exits(0).rows()
        };
        assert_eq!(audit(&["--list"])[0]["site"], self.barrier);
        let needed = audit(&["--machines", "--preemptions", "1", "--jobs", "1"]).remove(0);
        assert_eq!((&needed["verdict"], &needed["machines"]["power"]), (&"needed".into(), &"allowed".into()));
        assert_has(&needed["searches"].to_string(), &["preemptions<=1"]);
        assert_eq!(audit(&["--property", "progress", "--deep", "--pairs"])[0]["verdict"], "unneeded");
    }
}

/// The long options in a command's help.
fn options_of(command: &str) -> BTreeSet<String> {
    let help = walbuf(&[command, "-h"]).exits(0).stdout;
    let lines = help.lines().map(str::trim_start).filter(|line| line.starts_with('-'));
    lines
        .filter_map(|line| {
            line.split(' ').find(|word| word.starts_with("--") && !word.ends_with(';')).map(String::from)
        })
        .collect()
}

#[test]
#[ignore = "needs PostgreSQL's sources, gcc and herd7"]
fn each_option_serves_both_subjects_or_is_refused() {
    let tree = Scratch::new();
    let barrier = tree.place(in_xlog("WALReadFromBuffers", "pg_read_barrier", 1));
    let rust = Subject {
        options: &[],
        barrier: "recheck-fence",
        far_barrier: "unlock-shared",
        sampled: "many-committers",
        bounded: "failed-async-commit",
    };
    let c = Subject {
        options: &["--postgres", arg(&tree.root)],
        barrier: &barrier,
        far_barrier: &barrier,
        sampled: "many-writers",
        bounded: "marks",
    };
    for subject in [&rust, &c] {
        subject.bounds_and_samples();
        subject.counterexamples();
        subject.audits();
    }

    c.run("check", &[&["--break", "no-recheck"]]).refuses(&["cannot be used with"]);
    for option in ["--cc=x", "--configure=x", "--harness=x", "--subsystem=x", "--learned=x", "--unreached"] {
        rust.run("check", &[&[option]]).refuses(&["--postgres <TREE>"]);
    }
    // `violation` has used --replay.
    let tested = include_str!("both_subjects.rs");
    for option in
        options_of("check").into_iter().chain(options_of("audit")).filter(|option| option != "--help")
    {
        assert!(tested.contains(&option), "{option} needs a line in this test");
    }
}
