//! A real server goes through seeded promotions and recoveries, and walbuf must list what it replayed.
//!
//! Every transaction puts one tag both into a table and into a logical message. So after any history
//! of recoveries, the table says which messages lie on the server's timeline.

use std::path::Path;

use crate::common::cluster::Cluster;
use crate::common::{arg, walbuf};
use fastrand::Rng;

/// Commits a few tags, each with a restore point of its name after it, and with bulk and segment
/// switches between them. Returns all tags that the server has.
fn work(cluster: &Cluster, timeline: usize, random: &mut Rng) -> Vec<String> {
    let mut script = String::new();
    for step in 0..random.usize(2..6) {
        let tag = format!("{timeline}-{step}");
        script += &format!(
            "insert into tags (tag, lsn) values ('{tag}', pg_logical_emit_message(true, 'tag', '{tag}'));
             select pg_create_restore_point('{tag}');"
        );
        script += &match random.u8(0..4) {
            0 => "select pg_switch_wal();".into(),
            1 => String::new(),
            _ => format!(
                "select pg_logical_emit_message(true, 'bulk', repeat('x', {}));",
                random.u32(..1_200_000)
            ),
        };
    }
    cluster.sql(&script);
    cluster.sql("select tag from tags order by lsn")
}

/// The tags that `dump` lists, and what else it says.
fn dump(path: &Path, options: &[&str]) -> (Vec<String>, String) {
    let ran = walbuf(&[&["dump", arg(&path)], options].concat()).exits(0);
    let tags = ran.stdout.lines().filter_map(|line| line.split_once(" tag: ")).map(|(_, tag)| tag.into());
    (tags.collect(), ran.stderr)
}

#[test]
#[ignore = "needs a PostgreSQL server of version 18, and as root one of 15 if only root can run that"]
fn dump_lists_what_the_server_replayed() {
    // Set WALBUF_SEED to try another history.
    let seed = std::env::var("WALBUF_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let cluster = Cluster::new();
    let (archive, data) = (cluster.path("archive"), cluster.path("data"));
    cluster.configure(
        "archive_mode = on\narchive_command = 'test -f ../archive/%f || cp %p ../archive/%f'
         restore_command = 'cp ../archive/%f %p'\nrecovery_target_action = promote",
    );
    cluster.start();
    cluster.sql("create table tags (tag text, lsn pg_lsn)");
    cluster.stop();
    cluster.shell("cp -Rp data backup");
    cluster.start();
    // The tags of each timeline, from timeline 1 on.
    let mut timelines = vec![work(&cluster, 1, &mut random)];
    cluster.stop();

    for timeline in 2..=7 {
        let followed = random.usize(1..timeline);
        let target = random.choice(&timelines[followed - 1]).unwrap().clone();
        let context = format!("seed {seed}: timeline {timeline}, recovered along {followed} to {target}");
        cluster.shell("rm -r data; cp -Rp backup data; touch data/recovery.signal");
        if random.bool() {
            // As a standby that has received more than it replays. The rest becomes spare segments.
            cluster.shell("cp archive/* data/pg_wal");
        }
        cluster.configure(&format!(
            "recovery_target_timeline = {followed}\nrecovery_target_name = '{target}'\nwal_keep_size = {}",
            random.choice([0, 64]).unwrap()
        ));
        cluster.start();
        let replayed = cluster.sql("select tag from tags order by lsn");
        // The promotion's own checkpoint would otherwise remove segments under `dump`.
        cluster.sql("checkpoint");
        let (listed, _) = dump(&data, &[]);
        assert!(replayed.ends_with(&listed), "{context}: {listed:?} just after the promotion");
        let tags = work(&cluster, timeline, &mut random);
        cluster.stop();

        let (listed, warnings) = dump(&data, &[]);
        // The server may leave an old segment behind, if it has not seen it archived yet.
        let is_quiet = warnings.lines().all(|line| line.starts_with("walbuf: starting at"));
        assert!(tags.ends_with(&listed) && is_quiet, "{context}: {listed:?} {warnings}");
        assert_eq!(dump(&archive, &[]), (tags.clone(), String::new()), "{context}");
        // The archive as it was when only the new timeline's history had arrived.
        cluster.shell(&format!("rm -rf early; mkdir early; ln archive/* early; rm early/{timeline:08X}0*"));
        assert_eq!(dump(&cluster.path("early"), &[]).0, replayed, "{context}");
        timelines.push(tags);
    }
    for (timeline, tags) in (1..).zip(timelines) {
        let listed = dump(&archive, &["--timeline", &timeline.to_string()]);
        assert_eq!(listed, (tags, String::new()), "seed {seed}: timeline {timeline}");
    }
}

#[test]
#[ignore = "needs a PostgreSQL server of version 18, and as root one of 15 if only root can run that"]
fn summarize_writes_no_file_for_a_servers_time_at_level_minimal() {
    let cluster = Cluster::new();
    let mut stretches = Vec::new();
    for level in ["minimal", "replica"] {
        cluster.configure(&format!("wal_level = {level}\nmax_wal_senders = 0\nwal_keep_size = 64"));
        cluster.start();
        let position = "select pg_current_wal_insert_lsn();";
        stretches.push(cluster.sql(&format!("{position} create table {level} as select 1; {position}")));
        cluster.stop();
    }
    let (data, out) = (cluster.path("data"), cluster.path("summaries"));
    let summarize = |range: &[String]| {
        walbuf(&["summarize", arg(&data), "--start", &range[0], "--end", &range[1], "--out", arg(&out)])
    };
    summarize(&stretches[0]).refuses(&["wal_level=minimal"]);
    assert!(!out.exists());
    summarize(&stretches[1]).exits(0);
}
