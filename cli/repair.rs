//! `walbuf repair`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use walbuf::{Error, Repair, Wal};

use crate::Status;
use crate::output::{Output, escape};

/// Cut a damaged log at its first damage, and keep what is cut aside
///
/// Every record from the damage on is lost to the log, so prefer a backup of the damaged file. The
/// segments that change stay in the folder as walbuf-cut-N-SEGMENT, and `walbuf dump` reads each of
/// them. A sound log keeps its records. On a full disk it loses the unfinished tail that a crash or a
/// failed append has left, whose room nothing else gives back.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  walbuf repair --dry-run log")]
pub struct Args {
    /// The log's folder
    dir: PathBuf,
    /// Say what would be cut, and whether deleting old segments would keep more, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let repair = if args.dry_run { Wal::plan_repair(&args.dir)? } else { Wal::repair(&args.dir)? };
    out.row(|| as_json(&repair), || as_text(&repair, args.dry_run))?;
    Ok(Status::Fine)
}

fn as_json(repair: &Repair) -> Value {
    let damage = match &repair.damage {
        Some(Error::Damaged { path, lsn, flaw, .. }) => {
            json!({ "file": path.to_string_lossy(), "lsn": lsn.to_string(), "flaw": flaw.to_string() })
        }
        _ => Value::Null,
    };
    let kept: Vec<_> = repair.kept.iter().map(|path| path.to_string_lossy()).collect();
    json!({
        "damage": damage,
        "end": repair.end.to_string(),
        "cut_bytes": repair.cut_bytes,
        "kept": kept,
        "sound_from": repair.sound_from.map(|lsn| lsn.to_string()),
        "missing_from": repair.missing_from.map(|lsn| lsn.to_string()),
    })
}

fn as_text(repair: &Repair, is_dry: bool) -> String {
    let Repair { end, cut_bytes, .. } = repair;
    let mut lines = Vec::new();
    if let Some(Error::Damaged { lsn, flaw, .. }) = &repair.damage {
        if is_dry {
            lines.push(format!("The log is damaged at {lsn}, where {flaw}."));
            lines.push(format!("A repair would end it at {end}, and cut {cut_bytes} bytes."));
        } else {
            lines.push(format!("The log was damaged at {lsn}, where {flaw}."));
            lines.push(format!("It ends at {end} now, and {cut_bytes} bytes were cut."));
        }
    } else {
        lines.push(format!("The log is sound up to its end, {end}."));
        if *cut_bytes > 0 && is_dry {
            lines.push(format!(
                "On a full disk, a repair would cut the torn {cut_bytes} bytes after it, with no copy."
            ));
        } else if *cut_bytes > 0 {
            lines.push(format!(
                "The disk was full, so the torn {cut_bytes} bytes after it were cut, with no copy."
            ));
        }
    }
    if let Some(from) = repair.sound_from {
        let remedy = if is_dry {
            "To keep that part, delete the segments before it, in place of a repair."
        } else {
            "To have that part instead, put the kept segments from there on into a new folder, under their old names."
        };
        lines.push(format!("A longer part of the log, from {from} on, is sound. {remedy}"));
    }
    if let Some(from) = repair.missing_from {
        lines.push(format!("Its oldest segments, from {from} on, are gone. A repair accepts that."));
    }
    for path in &repair.kept {
        let label = if is_dry { "Would keep" } else { "Kept" };
        lines.push(format!("{label}: {}", escape(path.as_os_str().as_encoded_bytes())));
    }
    if is_dry || (repair.damage.is_none() && *cut_bytes == 0 && repair.missing_from.is_none()) {
        lines.push("Nothing was changed.".into());
    }
    lines.join("\n")
}
