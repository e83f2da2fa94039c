//! A key-value store that lives in memory and recovers from its log.
//!
//! ```text
//! cargo run --example key_value -- store set colour blue
//! cargo run --example key_value -- store get colour
//! cargo run --example key_value -- store compact
//! ```

use std::collections::BTreeMap;
use std::error::Error;

use walbuf::{Lsn, Wal};

struct Store {
    wal: Wal,
    entries: BTreeMap<String, String>,
}

impl Store {
    /// Replays the log. An argument holds no NUL, so one can part key from value.
    fn open(folder: &str) -> Result<Self, Box<dyn Error>> {
        let (wal, mut entries) = (Wal::open(folder)?, BTreeMap::new());
        let mut sets = wal.logical_reader(Some("set"), Lsn(0))?;
        while let Some(message) = sets.try_read()? {
            let (key, value) =
                str::from_utf8(message.payload)?.split_once('\0').ok_or("this is not a store's log")?;
            entries.insert(key.into(), value.into());
        }
        Ok(Self { wal, entries })
    }

    fn log(&self, key: &str, value: &str) -> walbuf::Result<walbuf::Span> {
        self.wal.append_message("set", format!("{key}\0{value}").as_bytes())
    }

    /// The log comes first, so nobody can see a value that a crash would lose.
    fn set(&mut self, key: &str, value: &str) -> walbuf::Result<()> {
        self.wal.flush(self.log(key, value)?.end)?;
        self.entries.insert(key.into(), value.into());
        Ok(())
    }

    /// Logs every entry again in a new segment. Once they are durable, the older segments can go.
    fn compact(&self) -> walbuf::Result<Lsn> {
        let fresh = self.wal.switch_segment()?.end;
        for (key, value) in &self.entries {
            self.log(key, value)?;
        }
        self.wal.flush(self.wal.marks().reserved)?;
        self.wal.remove_before(fresh)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [folder, "set", key, value] => Store::open(folder)?.set(key, value)?,
        [folder, "get", key] => {
            println!("{}", Store::open(folder)?.entries.get(key).ok_or("no such key")?.escape_debug())
        }
        [folder, "compact"] => println!("the log starts at {}", Store::open(folder)?.compact()?),
        _ => return Err("usage: key_value FOLDER (set KEY VALUE | get KEY | compact)".into()),
    }
    Ok(())
}
