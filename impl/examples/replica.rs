//! A follower that is a process of its own. It prints each durable message of a log that another
//! process writes, and saves its position so that it goes on from there after a restart.
//!
//! ```text
//! cargo run --example replica -- log replica.position       # until it is interrupted
//! cargo run --example replica -- log replica.position 12    # or for so many messages
//! ```

use std::error::Error;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::time::Duration;

use walbuf::{Folder, Lsn};

const USAGE: &str = "usage: replica FOLDER POSITION_FILE [MESSAGES]";

fn load(path: &str) -> Result<Lsn, Box<dyn Error>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(text.parse()?),
        // This stands for the oldest record that is kept.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Lsn(0)),
        Err(error) => Err(error.into()),
    }
}

/// What was printed since the last save is printed again after a crash. A store that must apply each
/// record once saves the position in the same transaction as the record's effect.
fn save(path: &str, position: Lsn) -> std::io::Result<()> {
    let draft = format!("{path}.tmp");
    let mut file = File::create(&draft)?;
    writeln!(file, "{position}")?;
    file.sync_all()?;
    fs::rename(draft, path)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let folder = args.next().ok_or(USAGE)?;
    let position_file = args.next().ok_or(USAGE)?;
    let mut wanted = match args.next() {
        Some(count) => count.parse()?,
        None => u64::MAX,
    };

    let mut saved = load(&position_file)?;
    let mut follower = Folder::open(folder)?.follow(saved..)?;
    while wanted > 0 {
        if let Some(record) = follower.read_timeout(Duration::from_millis(200))? {
            if let Some(message) = record.message() {
                println!("{} {}", message.span.start, message.payload.escape_ascii());
                wanted -= 1;
            }
        } else if follower.position() != saved {
            saved = follower.position();
            save(&position_file, saved)?;
        }
    }
    Ok(save(&position_file, follower.position())?)
}
