//! The tables of docs/evidence.md, which back proofs.md, are generated from real runs.
//! `WALBUF_UPDATE=1` rewrites them.

use std::sync::Mutex;

use crate::audits;
use crate::common::{repo, walbuf};
use itertools::Itertools;
use serde_json::Value;
use walbuf_model::machines::Machine;
use walbuf_model::proof::{Code, Proof};
use walbuf_model::sites::{self, Site};

fn text<'a>(row: &'a Value, key: &str) -> &'a str {
    row[key].as_str().unwrap()
}

fn assert_table(name: &str, heading: &[&str], rows: impl Iterator<Item = Vec<String>>) {
    static FILE: Mutex<()> = Mutex::new(());
    let rows = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).join("");
    let table = format!("| {} |\n|{}\n{rows}", heading.join(" | "), "---|".repeat(heading.len()));

    let _file = FILE.lock();
    let document = std::fs::read_to_string(repo("docs/evidence.md")).unwrap();
    let start = format!("<!-- generated: {name} -->\n");
    let (before, rest) = document.split_once(&start).unwrap();
    let (old, after) = rest.split_at(rest.find("<!-- end -->").unwrap());
    if std::env::var_os("WALBUF_UPDATE").is_some() {
        std::fs::write(repo("docs/evidence.md"), [before, &start, &table, after].concat()).unwrap();
    } else {
        assert!(
            old == table,
            "the table of {name} is stale; run this test with WALBUF_UPDATE=1 to get:\n{table}"
        );
    }
}

/// This is also the test that the default `check` passes.
#[test]
fn scenarios() {
    let searches = walbuf(&["check", "--json"]).exits(0).rows();
    let row = |scenario: Value| {
        let cell = |loom: bool| {
            let own = searches
                .iter()
                .filter(|row| row["scenario"] == scenario["scenario"] && (row["engine"] == "loom") == loom)
                .collect_vec();
            let executions: u64 = own.iter().map(|row| row["executions"].as_u64().unwrap()).sum();
            own.first().map_or(String::new(), |row| match &row["preemptions"] {
                Value::Null => format!("{executions} sampled"),
                _ if row["unbounded"] == true => format!("{executions} (no bound)"),
                bound => format!("{executions} (≤{bound})"),
            })
        };
        vec![
            format!("`{}`", text(&scenario, "scenario")),
            text(&scenario, "about").into(),
            cell(false),
            cell(true),
        ]
    };
    let scenarios = walbuf(&["check", "--list", "--json"]).exits(0).rows();
    assert_table(
        "scenarios",
        &["Scenario", "What races", "Weak-memory engine", "loom"],
        scenarios.into_iter().map(row),
    );
}

#[test]
fn proof() {
    let proof = Proof::new(&Code::survey());
    let scripts = proof.scripts();
    let counts = [
        proof.clauses().len(),
        // One script is for the start.
        scripts.len() - 1,
        scripts.iter().map(|script| script.obligations.len()).sum(),
        proof.witness().unwrap().steps.len(),
    ];
    let heading =
        ["Clauses of the invariant", "Actions", "Obligations", "Steps of the run that takes every action"];
    assert_table("proof", &heading, [counts.map(|count| count.to_string()).to_vec()].into_iter());
}

#[test]
fn bugs() {
    let row = |bug: Value| {
        vec![
            format!("`{}`", text(&bug, "name")),
            text(&bug, "removes").into(),
            format!("`{}`", text(&bug, "property")),
            text(&bug, "origin").into(),
        ]
    };
    assert_table(
        "bugs",
        &["`--break`", "Removes", "Fails", "Known from"],
        walbuf(&["bugs", "--json"]).exits(0).rows().into_iter().map(row),
    );
}

/// The sites that the comment above a site says it pairs with.
fn partners(site: Site) -> String {
    let folders = ["ring", "pool/cache"].map(|folder| repo("impl/src").join(folder));
    let source = folders
        .iter()
        .flat_map(crate::common::logs::contents)
        .map(|file| String::from_utf8(file.1).unwrap())
        .join("\n");
    let above = source.split_once(&format!("(Site::{site:?},")).unwrap().0.lines().rev().skip(1);
    let comment = above
        .map(str::trim)
        .map_while(|line| line.strip_prefix("// "))
        .collect_vec()
        .into_iter()
        .rev()
        .join(" ");
    let sentence = comment
        .split_once("airs with ")
        .unwrap_or_else(|| panic!("{site:?} does not say what it pairs with"))
        .1;
    sentence
        .split('`')
        .skip(1)
        .step_by(2)
        .filter(|word| word.starts_with(char::is_uppercase))
        .filter_map(sites::find)
        .unique()
        .join(", ")
}

/// This is also the test that the audit reaches every site, and that each witness replays.
/// Without herd7, the column of machines stays as it is.
#[test]
fn sites() {
    let document = std::fs::read_to_string(repo("docs/evidence.md")).unwrap();
    let table = document.split_once("<!-- generated: sites -->").unwrap().1;
    assert_sites(&audits::PLAIN, |row| {
        let line = table.lines().find(|line| line.starts_with(&format!("| `{}` |", text(row, "site"))));
        line.and_then(|line| line.split('|').nth(6)).unwrap_or_default().trim().into()
    });
}

/// This is also the test that each export is faithful, as C11 counts as allowed only if herd7 allows the test
/// and forbids it with the barrier back.
#[test]
#[ignore = "needs herd7"]
fn sites_on_machines() {
    assert_sites(&audits::ON_MACHINES, |row| {
        if row["verdict"] != "needed" {
            return String::new();
        }
        assert!(row["machines"].as_object().unwrap().values().all(|verdict| verdict != "unknown"), "{row}");
        assert_eq!(row["machines"]["c11"], "allowed", "{row}");
        let allows = |machine: &Machine| row["machines"][machine.to_string()] == "allowed";
        match Machine::ALL.into_iter().filter(allows).map(Machine::title).collect_vec()[..] {
            [c11] => format!("{c11} only"),
            ref titles => titles.join(", "),
        }
    });
}

fn assert_sites(audit: &[Value], machines: impl Fn(&Value) -> String) {
    let row = |row: &Value| {
        let site = sites::find(text(row, "site")).unwrap();
        let without = match row["replay"].as_str() {
            Some(command) => {
                let replayed =
                    walbuf(&command.split(' ').skip(1).chain(["--json"]).collect_vec()).exits(1).rows();
                assert_eq!(replayed[0]["trace"], row["trace"], "{command}");
                format!("`{}` fails", text(row, "property"))
            }
            None => "Nothing, within the bounds".into(),
        };
        vec![
            format!("`{}`", text(row, "site")),
            text(row, "ordering").into(),
            format!("`{}`", site.function),
            partners(site),
            without,
            machines(row),
        ]
    };
    assert_table(
        "sites",
        &["Site", "Ordering", "In PostgreSQL's", "Pairs with", "Once Relaxed", "Shown to fail on"],
        audit.iter().map(row),
    );
}
