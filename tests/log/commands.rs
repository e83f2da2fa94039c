//! `append`, `dump`, `replay`, `summarize` and `bench readers`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::common::logs::{Recorded, contents, messages, scratch};
use crate::common::{arg, command, repo, run, walbuf};
use serde_json::Value;

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

#[test]
fn dump_reproduces_what_pg_waldump_listed() {
    for set in [15, 18, 19].map(Recorded::new) {
        let ran = walbuf(&["dump", arg(&set.wal()), "--json"]).exits(0);
        let (mut records, mut blocks) = (String::new(), String::new());
        for row in ran.rows() {
            records += &(["lsn", "prev", "rmgr", "len"].map(|key| plain(&row[key])).join(" ") + "\n");
            for block in row["blocks"].as_array().unwrap() {
                blocks += &format!(
                    "{} {}\n",
                    plain(&row["lsn"]),
                    ["id", "rel", "fork", "block", "image"].map(|key| plain(&block[key])).join(" ")
                );
            }
        }
        assert!(
            records == set.expected("records.txt")
                && blocks == set.expected("blocks.txt")
                && ran.stderr.is_empty()
        );
    }
}

#[test]
fn the_sample_is_the_recorded_set() {
    assert!(contents(repo("samples/pg18")).into_values().eq(contents(Recorded::new(18).wal()).into_values()));
}

#[test]
fn dump_takes_the_records_that_start_in_its_range() {
    let dump = |range: &[&str]| walbuf(&[&["dump", arg(&repo("samples/pg18"))], range].concat());
    let listed = dump(&["--start", "0/900030", "--end", "0/9000f8"]).exits(0).stdout;
    assert_eq!(listed, "0/00900048 0/00900028 Standby 50\n0/00900080 0/00900048 XLOG 114\n");
    assert_eq!(dump(&["--start", "0/C0FDA0"]).exits(0).stdout, "");
    dump(&["--start", "0/800000"]).refuses(&["0/00800000", "starts at 0/00900000"]);
    dump(&["--start", "FFFFFFFF/FFFFFFFF"]).refuses(&["beyond the end"]);
    dump(&["--start", "0/A00000", "--end", "0/900000"]).refuses(&["lies after"]);
    dump(&["--start", "900000"]).refuses(&["such as 0/00900028"]);
}

#[test]
fn dump_ends_quietly_on_a_closed_pipe() {
    let mut dump = command(&["dump", arg(&repo("samples/pg18"))])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(dump.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let ended = dump.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn append_keeps_every_kind_of_line_and_dump_shows_it_harmlessly() {
    let dir = scratch();
    let input =
        b"\xEF\xBB\xBFfirst\r\n\n\r\n\xFF\xFE caf\xC3\xA9\n\x1b[2J\tin\rside\0\xC2\x9B\n\xEF\xBB\xBFlast\r";
    let lines: [&[u8]; 6] =
        [b"first", b"", b"", b"\xFF\xFE caf\xC3\xA9", b"\x1b[2J\tin\rside\0\xC2\x9B", b"\xEF\xBB\xBFlast\r"];
    let printed = run(&mut command(&["append", arg(&dir), "--segment-size", "1MB"]), input).exits(0).stdout;
    let stored = messages(&dir);
    assert!(stored.iter().map(|message| &message.1[..]).eq(lines));
    assert!(stored.iter().map(|message| message.0.start.to_string()).eq(printed.lines()));

    let (text, json) =
        (walbuf(&["dump", arg(&dir)]).exits(0), walbuf(&["dump", arg(&dir), "--json"]).exits(0));
    assert!(
        text.stdout.contains(r"walbuf: \xff\xfe café")
            && text.stdout.contains(r"\u{1b}[2J\tin\rside\u{0}\u{9b}")
    );
    assert!(
        !(text.stdout.clone() + &json.stdout)
            .contains(|character: char| character.is_control() && character != '\n')
    );
    assert_eq!(
        (&json.rows()[3]["message_hex"], &json.rows()[4]["message"]),
        (&"fffe20636166c3a9".into(), &"\x1b[2J\tin\rside\0\u{9b}".into())
    );
}

#[test]
fn append_makes_no_message_of_no_input_and_refuses_utf16() {
    let dir = scratch();
    for input in [&b""[..], b"\xEF\xBB\xBF"] {
        assert_eq!(run(&mut command(&["append", arg(&dir)]), input).exits(0).stdout, "");
    }
    for text in ["\u{FEFF}hi", "\u{FEFF}Привет\nмир\n", "\u{FEFF}\nhi\n"] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let input: Vec<u8> = text.encode_utf16().flat_map(order).collect();
            run(&mut command(&["append", arg(&dir)]), &input).refuses(&["UTF-16", "iconv"]);
        }
    }
    assert_eq!(walbuf(&["dump", arg(&dir)]).exits(0).stdout, "");
}

#[test]
fn append_acknowledges_a_line_without_waiting_for_the_next_and_holds_the_folder() {
    let dir = scratch();
    let mut append =
        command(&["append", arg(&dir)]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    append.stdin.as_ref().unwrap().write_all(b"one\nhalf of tw").unwrap();
    let mut lsn = String::new();
    BufReader::new(append.stdout.take().unwrap()).read_line(&mut lsn).unwrap();
    assert_eq!(lsn, "0/01000028\n");
    walbuf(&["append", arg(&dir)]).refuses(&["in use by another writer"]);
    assert!(walbuf(&["dump", arg(&dir)]).exits(0).stdout.ends_with("walbuf: one\n"));
    assert!(append.wait().unwrap().success(), "a closed output does not stop it");
    assert_eq!(messages(&dir)[1].1, b"half of tw");
}

#[test]
fn append_refuses_impossible_options_at_once() {
    let dir = scratch();
    let folder = dir.path().join("log");
    walbuf(&["append", arg(&folder), "--pg-version", "12"]).refuses(&["13 to 19"]);
    walbuf(&["append", arg(&folder), "--segment-size", "3MB"]).refuses(&["power of two"]);
    walbuf(&["append", arg(&folder), "--buffers", "99999999"]).refuses(&["4 to 2097152"]);
    assert!(!folder.exists());
}

#[test]
fn replay_verifies_both_sets_from_ring_and_files() {
    for set in [15, 18, 19].map(Recorded::new) {
        let (copy, before) = (set.path("copy"), contents(set.wal()));
        let [row] = &set.replay(&["--json"]).exits(0).rows()[..] else { panic!("one object") };
        let records = set.expected("records.txt").lines().count();
        assert_eq!((&row["records"], &row["mismatches"]), (&records.into(), &0.into()));
        assert!(row["buffer_hits"] != 0 && row["file_reads"] != 0, "{row}");
        assert_eq!(walbuf(&["dump", arg(&copy)]).exits(0).stdout.lines().count(), records);

        let copied = contents(&copy);
        set.replay(&["--json"]).refuses(&["not empty"]);
        assert!(contents(&copy) == copied && contents(set.wal()) == before);
    }
}

#[test]
fn summarize_matches_every_summary_of_the_server() {
    [18, 19].map(Recorded::new).iter().for_each(assert_summaries_match);
}

fn assert_summaries_match(set: &Recorded) {
    for range in set.expected("summary-ranges.txt").lines() {
        let [name, start, end] = range.split(' ').collect::<Vec<_>>()[..] else { panic!("three fields") };
        let ran = walbuf(&[
            "summarize",
            arg(&set.wal()),
            "--start",
            start,
            "--end",
            end,
            "--out",
            arg(&set.path("ours")),
        ])
        .exits(0);
        assert_eq!(ran.stdout, set.expected(&format!("summaries/{name}.txt")));
        assert!(set.path(&format!("ours/{name}.summary")).exists());
    }
}

#[test]
fn summarize_refuses_a_range_outside_the_wal() {
    for range in [["--end", "0/100"], ["--start", "0/CF0000"]] {
        walbuf(&[&["summarize", arg(&repo("samples/pg18"))], &range[..]].concat())
            .refuses(&["nothing to summarize"]);
    }
}

#[test]
fn serve_ends_on_a_signal_even_when_nobody_reads_its_output() {
    let (dir, sockets) = (scratch(), tempfile::tempdir().unwrap());
    let mut serve = command(&["serve", arg(&dir), "--socket-dir", arg(&sockets)]);
    let mut serve = serve.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    serve.stdin.take().unwrap().write_all(&[b'\n'; 20_000]).unwrap();
    std::io::Read::read_exact(serve.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(200));
    run(std::process::Command::new("sh").args(["-c", &format!("kill -TERM {}", serve.id())]), b"").exits(0);
    assert!(serve.wait().unwrap().success());
}

#[test]
fn the_benchmark_counts_each_path_and_plots_a_sweep() {
    let dir = scratch();
    let bench = |more: &[&str]| {
        walbuf(
            &[
                &[
                    "bench",
                    "readers",
                    "--dir",
                    arg(&dir),
                    "--runs",
                    "1",
                    "--time",
                    "40ms",
                    "--direct",
                    "false",
                    "--json",
                ],
                more,
            ]
            .concat(),
        )
    };
    let rows = bench(&[]).exits(0).rows();
    assert_eq!(rows.len(), 8);
    for row in rows {
        let (used, unused) = if row["path"] == "buffers" {
            ("buffer_hits", "file_reads")
        } else {
            ("file_reads", "buffer_hits")
        };
        assert!(
            row[used] != 0
                && row[unused] == 0
                && row["commits_per_s"].is_number()
                && row["reader"].is_string(),
            "{row}"
        );
    }
    let page = dir.path().join("lag.html");
    let rows =
        bench(&["--sweep", "lag", "--lag", "2MB", "--buffers", "64", "--html", arg(&page)]).exits(0).rows();
    assert!(rows.len() == 2 && rows.iter().all(|row| row["buffer_hits"] == 0), "{rows:?}");
    assert!(std::fs::read_to_string(&page).unwrap().contains("prepare all"));
    assert_eq!(contents(&dir).len(), 1, "the scratch folders are gone");
}
