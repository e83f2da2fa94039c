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
/// them. A sound log is left as it is.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  walbuf repair log")]
pub struct Args {
    /// The log's folder
    dir: PathBuf,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let repair = Wal::repair(&args.dir)?;
    out.row(|| as_json(&repair), || as_text(&repair))?;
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
    json!({ "damage": damage, "end": repair.end.to_string(), "cut_bytes": repair.cut_bytes, "kept": kept })
}

fn as_text(repair: &Repair) -> String {
    let Some(Error::Damaged { lsn, flaw, .. }) = &repair.damage else {
        return format!("The log is sound up to its end, {}. Nothing was changed.", repair.end);
    };
    let mut text = format!(
        "The log was damaged at {lsn}, where {flaw}.\nIt ends at {} now, and {} bytes were cut.",
        repair.end, repair.cut_bytes
    );
    for path in &repair.kept {
        text += &format!("\nKept: {}", escape(path.as_os_str().as_encoded_bytes()));
    }
    text
}
