//! The whole log's specification: the records that were appended and acknowledged, and a copy of
//! every byte that has been below the flushed mark.

use std::collections::BTreeMap;

use walbuf::{EndLsn, Rmgr, Span};

use crate::engine::observer::{reach, violate};
use crate::property::{Property, lsn};

/// The resource manager of the rig's own records.
pub const OURS: Rmgr = Rmgr(128);

/// One of the rig's own records.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Entry {
    pub span: Span,
    /// Every byte is the record's number.
    pub payload: Vec<u8>,
}

/// What a record reader has got.
#[derive(Clone, Hash)]
pub struct RecordsRead {
    /// Where it started.
    pub from: u64,
    pub entries: Vec<Entry>,
}

/// How a log stood when its process ended.
#[derive(Hash)]
pub struct BeforeCrash {
    pub flushed: u64,
    pub written: u64,
    /// The files, as the cache had them.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Whether every write had succeeded, so that the files held nothing beyond `written`.
    pub is_exact: bool,
}

#[derive(Default, Hash)]
pub struct Ledger {
    /// The records that may be in the log, by their starts.
    pub entries: BTreeMap<u64, Entry>,
    /// Every record that ends by here has been acknowledged.
    pub acknowledged: u64,
    /// Whether the present process has made its control file, so that each commit must raise the mark.
    pub keeps_mark: bool,
    /// The number of the newest record.
    pub appends: u8,
    /// The highest position that anyone has asked to remove before.
    pub removable: u64,
    /// For each segment, its bytes that have been below the flushed mark.
    pub shipped: BTreeMap<u64, Vec<u8>>,
    /// The readings that are not checked yet.
    pub readings: Vec<RecordsRead>,
    /// Set from the end of a process until a recovery has been tried.
    pub before_crash: Option<BeforeCrash>,
}

impl Ledger {
    /// The end of the last record, or 0.
    pub fn end(&self) -> u64 {
        self.entries.last_key_value().map_or(0, |(_, entry)| entry.span.end.0)
    }

    /// The end of the last record that ends by `upto`, or 0.
    pub fn last_end_by(&self, upto: u64) -> u64 {
        self.entries.values().map(|entry| entry.span.end.0).rfind(|&end| end <= upto).unwrap_or(0)
    }

    pub fn acknowledge(&mut self, upto: EndLsn) {
        self.acknowledged = self.acknowledged.max(upto.0);
    }

    /// `exact-read`: each reader has got consecutive records, starting with the right one.
    pub fn check_readings(&mut self) {
        for reading in std::mem::take(&mut self.readings) {
            let mut expected = self.entries.range(reading.from..).map(|(_, entry)| entry);
            for got in reading.entries {
                let fault = match expected.next() {
                    Some(entry) if *entry == got => continue,
                    Some(entry) if entry.span.start < got.span.start => {
                        format!("skips the record at {}", lsn(entry.span.start.0))
                    }
                    _ => format!("gets a record at {} that was not appended there", lsn(got.span.start.0)),
                };
                violate(Property::ExactRead, format!("A reader {fault}."));
            }
        }
    }

    /// `durable`: a recovered log that starts at `oldest` holds `recovered`. They are called flushed,
    /// so they count as acknowledged from here on. Returns the records that are lost.
    pub fn check_recovered(&mut self, oldest: u64, recovered: Vec<Entry>) -> Vec<Entry> {
        let kept_from = oldest.min(self.removable);
        // Older records stay known: a segment whose removal was lost comes back after a power failure.
        let mut expected = self.entries.split_off(&kept_from).into_values();
        let mut end = 0;
        for got in recovered {
            if expected.next().as_ref() != Some(&got) {
                let (number, at) = (got.payload[0], lsn(got.span.start.0));
                let message =
                    format!("Recovery gives record {number} at {at}, which is not next in the log.");
                violate(Property::Durable, message);
            } else if got.span.end.0 <= self.acknowledged {
                reach("an acknowledged record survives");
            } else {
                reach("an unacknowledged record survives");
            }
            end = got.span.end.0;
            self.entries.insert(got.span.start.0, got);
        }
        let lost: Vec<Entry> = expected.collect();
        for entry in &lost {
            reach("an unacknowledged record is lost");
            if entry.span.end.0 <= self.acknowledged {
                let (number, at) = (entry.payload[0], lsn(entry.span.start.0));
                violate(Property::Durable, format!("Record {number} at {at} was acknowledged, and is lost."));
            }
        }
        self.acknowledged = end;
        lost
    }

    /// `stable-flushed`: segment `number`, which starts at `start`, has these `flushed` bytes.
    pub fn check_shipped(&mut self, number: u64, start: u64, flushed: Vec<u8>) {
        let before = self.shipped.remove(&number).unwrap_or_default();
        if let Some(offset) = (0..before.len()).find(|&offset| flushed.get(offset) != Some(&before[offset])) {
            let at = lsn(start + offset as u64);
            let message = format!(
                "The byte at {at} was flushed, so it may have been shipped, and now it is open to change."
            );
            violate(Property::StableFlushed, message);
        }
        self.shipped.insert(number, flushed);
    }
}
