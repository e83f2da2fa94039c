//! The pool's checks and benchmarks, as a user runs them.

use walbuf_model::engine::Sabotage;
use walbuf_model::fuzz::execute;
use walbuf_model::workload::PoolWork;

use crate::common::logs::payload;
use crate::common::walbuf;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const BREAKS: [(&str, &str); 4] = [
    ("data-before-wal", "wal-before-data"),
    ("stale-page-lsn", "wal-before-data"),
    ("stream-drops-blocks", "stream-order"),
    ("pin-leak-on-reset", "stream-order"),
];

#[test]
fn each_break_fails_its_property_in_a_scenario_that_otherwise_holds() {
    for (name, property) in BREAKS {
        let broken = walbuf(&["check", "--break", name, "--json"]).exits(1).rows().remove(0);
        assert_eq!(broken["property"], property, "{name}");
        walbuf(&["check", "--scenario", broken["scenario"].as_str().unwrap()]).exits(0);
    }
}

#[test]
fn the_content_lock_needs_each_of_its_orderings() {
    for site in ["lock-shared", "unlock-shared", "lock-exclusive", "unlock-exclusive"] {
        walbuf(&["check", "--scenario", "loader-vs-updater", "--weaken", site]).exits(1);
    }
}

#[test]
fn the_fuzz_target_passes_and_finds_each_break() {
    let inputs = |count| (0..count).map(|seed| payload(seed, 1024));
    inputs(1000).for_each(|bytes| walbuf_model::fuzz::pool(&bytes));
    for (name, property) in BREAKS {
        let sabotage: Sabotage = walbuf_model::bugs::find(name).unwrap().sabotage;
        let found = inputs(20_000).find_map(|bytes| execute(&bytes, sabotage, PoolWork::plan));
        assert_eq!(
            found.map(|violation| violation.property.to_string()).as_deref(),
            Some(property),
            "{name}"
        );
    }
}

#[test]
fn bench_stream_counts_the_reads_of_every_workload_and_method() {
    let args = ["bench", "stream", "--json", "--runs", "1", "--size", "8MB", "--buffered", "--dir", SCRATCH];
    let rows = walbuf(&args).exits(0).rows();
    assert_eq!(rows.len(), if super::has_io_uring() { 5 * 4 } else { 5 * 3 });
    for row in rows.iter().filter(|row| row["workload"] == "sequential") {
        assert_eq!(row["reads"], if row["method"] == "none" { 1024 } else { 68 }, "{row}");
        assert!(row["seconds"].is_f64());
    }
}

#[test]
fn bench_bulk_compares_both_modes() {
    let args =
        ["bench", "bulk", "--json", "--runs", "1", "--size", "4MB", "--ring", "64kB", "--dir", SCRATCH];
    let rows = walbuf(&args).exits(0).rows();
    let variants: Vec<_> = rows.iter().map(|row| format!("{} {}", row["writers"], row["eager"])).collect();
    assert_eq!(variants, ["1 false", "1 true", "4 false", "4 true", "16 false", "16 true"]);
    assert!(rows.iter().all(|row| row["wal_flushes"].as_u64() > Some(0) && row["seconds"].is_f64()));
}

#[test]
fn the_benchmarks_refuse_sizes_that_measure_nothing() {
    walbuf(&["bench", "stream", "--size", "1MB"]).refuses(&["--size", "2MB"]);
    walbuf(&["bench", "bulk", "--size", "8MB"]).refuses(&["4 loaders", "--ring"]);
}
