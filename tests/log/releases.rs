//! Logs that earlier releases wrote. Each archive has the script that made it.

use std::fs;

use crate::common::logs::{Recorded, control_file, messages, segment};
use walbuf::Wal;

#[test]
fn logs_of_format_1_open_whole_and_go_on() {
    let released = Recorded::format(1);
    let payloads = |log: &str| messages(released.path(log)).into_iter().map(|message| message.1);
    for (log, version, lines) in [
        ("closed", 18, vec!["walbuf"; 30_000]),
        ("crashed", 15, vec!["1", "2", "3"]),
        ("killed", 18, vec!["walbuf"; 100]),
    ] {
        let wal = Wal::open(released.path(log)).unwrap();
        assert_eq!(u32::from(wal.info().version), version);
        assert_eq!(wal.recovery().abandoned.is_some(), log == "crashed");
        wal.append(b"next").unwrap();
        drop(wal);
        assert!(payloads(log).eq(lines.into_iter().chain(["next"]).map(str::as_bytes)));
        assert!(control_file(released.path(log)).exists());
    }
}

#[test]
fn a_log_of_format_1_opens_without_its_oldest_segment() {
    let released = Recorded::format(1);
    let log = released.path("closed");
    let mut expected = messages(&log);
    expected.retain(|(span, _)| span.start.0 >= 2 << 20);
    fs::remove_file(segment(&log, 1)).unwrap();
    let next = Wal::open(&log).unwrap().append(b"next").unwrap();
    expected.push((next, b"next".into()));
    assert!(expected.len() > 10_000 && messages(&log) == expected);
}

#[test]
fn logs_of_format_2_open_whole_and_go_on() {
    let released = Recorded::format(2);
    for name in ["closed", "killed", "repaired", "format-1-repaired", "trimmed", "trimmed-and-reopened"] {
        let log = released.path(name);
        let wal = Wal::open(&log).unwrap();
        assert_eq!((wal.recovery().cut_bytes, wal.recovery().missing_from.is_some()), (0, name == "trimmed"));
        let next = wal.append(b"next").unwrap();
        drop(wal);
        let listed: String =
            messages(&log).iter().map(|(span, _)| format!("{} {}\n", span.start, span.end)).collect();
        let expected = fs::read_to_string(released.path(&format!("{name}.txt"))).unwrap();
        assert_eq!(listed, format!("{expected}{} {}\n", next.start, next.end), "{name}");
    }
}
