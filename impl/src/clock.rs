//! The time of day, in PostgreSQL's terms.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// From 1970 to 2000.
const POSTGRES_EPOCH_MICROS: i64 = 946_684_800_000_000;

fn since_1970() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

/// A `TimestampTz`: microseconds since 2000.
pub fn now() -> i64 {
    since_1970().as_micros() as i64 - POSTGRES_EPOCH_MICROS
}

/// An identifier for a new log, laid out as `initdb` does: seconds, microseconds and process.
pub fn new_system_id() -> u64 {
    let now = since_1970();
    now.as_secs() << 32 | u64::from(now.subsec_micros() << 12 | (std::process::id() & 0xFFF))
}
