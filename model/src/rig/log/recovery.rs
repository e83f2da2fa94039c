//! Ending a process, and checking what the next one recovers and reports.

use std::collections::BTreeMap;
use std::sync::Arc;

use walbuf::checking::{ReaderKind, Tail, Wait};
use walbuf::{Lsn, ReadOptions, Span, StartLsn};

use super::Process;
use super::ledger::{BeforeCrash, Entry, OURS};
use super::process::SHORTEST;
use crate::buffers;
use crate::disk::{Crash, Faults, Health};
use crate::engine::Engine;
use crate::engine::observer::{self, reach, violate};
use crate::engine::weak::Weak;
use crate::property::{Property, lsn};

/// The files of a folder.
type FolderImage = BTreeMap<String, Vec<u8>>;

/// What a log holds.
pub(super) struct LogRecords {
    /// The rig's own records.
    pub entries: Vec<Entry>,
    /// Where every record lies, switches and overwrite-continuation records included.
    spans: Vec<Span>,
}

impl Process {
    /// Ends this process, in a way that the engine chooses if `crash` is `None`, and opens the log again.
    pub fn restart(&self, crash: Option<Crash>) -> Option<Self> {
        self.end();
        self.rig.crash(crash);
        self.rig.open()
    }

    /// Checks this process's work, and notes how the log stands.
    fn end(&self) {
        let marks = buffers::marks();
        self.check_readings();
        self.check_shipped(marks.flushed);
        if self.rig.disk.health() != Health::Dead && !observer::is_sabotaged() {
            self.check_stopped_by_failure();
            self.check_record_ends(marks.flushed, marks.written);
        }
        self.rig.ledger().before_crash = Some(BeforeCrash {
            flushed: marks.flushed,
            written: marks.written,
            files: self.rig.disk.files(),
            is_exact: self.is_blank_beyond_end && !self.rig.disk.has_failed(),
        });
    }

    /// `no-gap`: the marks that users get lie inside no record, and behind none that the ring's have passed.
    fn check_record_ends(&self, flushed: u64, written: u64) {
        let segments = &self.log.segments;
        let ledger = self.rig.ledger();
        for (given, ring) in [(segments.flushed.latest(), flushed), (segments.written.latest(), written)] {
            let is_inside =
                ledger.entries.values().any(|entry| entry.span.start.0 < given && given < entry.span.end.0);
            if is_inside || given > ring || given < ledger.last_end_by(ring) {
                violate(
                    Property::NoGap,
                    format!("{} is given as the last record's end up to {}.", lsn(given), lsn(ring)),
                );
            }
        }
    }

    /// Opens the log again while this process, which has closed it, lives on.
    pub fn reopen(&self) -> Option<Self> {
        self.rig.open()
    }

    /// The check that ends every scenario with faults: a crash and recovery, a power failure and
    /// recovery again, and then the log must take a record and give it back. Nothing may follow it.
    pub fn crash_and_check(&self, crash: Option<Crash>) {
        self.end();
        if Weak::is_repeat_from(&(crash, &self.rig.disk, &*self.rig.ledger())) {
            return;
        }
        self.rig.crash(crash);
        let Some(next) = self.rig.open() else { return };
        next.allow(Faults::default());
        observer::without_outcomes(|| {
            if let Some(last) = next.restart(Some(Crash::Power)) {
                last.commit(SHORTEST);
                last.reader(0).drain();
                last.check_readings();
            }
        });
    }

    /// `durable` and `stable-flushed`, for a log that was just recovered from `found`.
    pub(super) fn check_recovery(&self, found: &FolderImage) {
        let report = self.log.recovery;
        Weak::note("StartupXLOG", || format!("the log ends at {}", lsn(report.end.0)));
        if report.abandoned.is_some() {
            reach("a cut record is overwritten");
        }
        let contents = match self.read_all() {
            Ok(contents) => contents,
            Err(error) => {
                return violate(Property::Durable, format!("The recovered log cannot be read: {error}."));
            }
        };
        let oldest = self.log.segments.retention.oldest();
        let lost = self.rig.ledger().check_recovered(oldest, contents.entries);
        self.check_shipped(buffers::marks().flushed);

        let before = self.rig.ledger().before_crash.take();
        if observer::is_sabotaged() {
            return;
        }
        let fault = self.fault_in_sizes();
        let fault = fault.or_else(|| self.fault_in_report(oldest, &contents.spans, found));
        let fault = fault.or_else(|| self.fault_in_cut(&before?, &lost, found));
        if let Some(fault) = fault {
            violate(Property::Durable, format!("Recovery {fault}."));
        }
    }

    /// PostgreSQL's tools refuse a segment that is too long.
    fn fault_in_sizes(&self) -> Option<String> {
        let is_too_long = self.rig.disk.longest_file() as u64 > self.layout().segment;
        is_too_long.then(|| "leaves a file that is longer than a segment".into())
    }

    /// Compares the report with the recovered log, whose records lie at `spans`.
    fn fault_in_report(&self, oldest: u64, spans: &[Span], found: &FolderImage) -> Option<String> {
        let report = self.log.recovery;
        let layout = self.layout();
        let (old, added) = spans.split_at(spans.partition_point(|span| span.end <= report.end));
        if old.last().map_or(oldest, |span| span.end.0) != report.end.0 {
            return Some(format!("reports the end {}, where no record ends", lsn(report.end.0)));
        }
        // An overwrite-continuation record that a crash cut short is abandoned in its turn.
        let follows_end = |start: StartLsn| {
            let page = layout.page_start(start.0);
            start == layout.start_lsn(layout.usable(report.end.0))
                || (page > report.end.0 && start.0 == page + layout.header_len(page))
        };
        let is_deferred = self.rig.disk.was_full();
        match (report.abandoned, added.len()) {
            (None, 0) => {}
            (Some(start), 1) if follows_end(start) => {}
            (Some(start), 0) if follows_end(start) && is_deferred => reach("recovery finds the disk full"),
            _ => return Some("reports an abandoned record where there is none, or misses one".into()),
        }
        if report.cut_deferred {
            reach("a cut is deferred");
        }
        let copy = report.copy?;
        reach("a cut is kept aside");
        let prefix = format!("walbuf-torn-{copy}-");
        let copies: FolderImage =
            self.rig.disk.files().into_iter().filter(|(name, _)| name.starts_with(&prefix)).collect();
        let cut_end = report.end.0 + report.cut_bytes;
        let newest = self.log.segments.identity.segment_name(layout.segment_of(cut_end - 1));
        let has_end = |copy: &Vec<u8>| copy.len() as u64 >= cut_end - layout.segment_start(cut_end - 1);
        let is_whole = copies.get(&format!("{prefix}{newest}")).is_some_and(has_end)
            && copies.iter().all(|(name, copy)| {
                let Some(original) = found.get(&name[prefix.len()..]) else { return true };
                // An interrupted recovery may have made the copy, and blanked a part of the original.
                copy.iter().zip(original).all(|(kept, byte)| kept == byte || *byte == 0)
            });
        if is_whole { None } else { Some("reports a copy of its cut that the folder lacks".into()) }
    }

    /// Compares the reported cut with what had been written, and with the records that are `lost`.
    fn fault_in_cut(&self, before: &BeforeCrash, lost: &[Entry], found: &FolderImage) -> Option<String> {
        let report = self.log.recovery;
        let cut_end = report.end.0 + report.cut_bytes;
        if before.is_exact && report.cut_bytes > 0 && cut_end > before.written {
            return Some(format!("reports a cut up to {}, beyond all that was written", lsn(cut_end)));
        }
        if before.is_exact && report.copy.is_some() && before.flushed == before.written {
            return Some("keeps a copy of a log that was flushed whole".into());
        }
        // These records reached the disk whole, behind one that did not.
        let written = lost.iter().filter(|entry| entry.span.end.0 <= before.written && before.is_exact);
        for Entry { span, payload } in written {
            let was_whole = self.pages_of(*span, found) == self.pages_of(*span, &before.files);
            let is_accounted = cut_end > span.start.0 && report.copy.is_some();
            // A record with a damaged length can swallow it. Then it stays on that one's abandoned pages.
            let stays = || self.pages_of(*span, found) == self.pages_of(*span, &self.rig.disk.files());
            let may_stay = report.abandoned.is_some() || report.cut_deferred;
            if was_whole && !is_accounted && !(may_stay && stays()) {
                return Some(format!("blanks record {}, which was whole, and keeps no copy", payload[0]));
            }
        }
        None
    }

    /// The bytes of a record in `files`, and the header of its first page.
    fn pages_of(&self, span: Span, files: &FolderImage) -> Vec<Option<u8>> {
        let identity = &self.log.segments.identity;
        let layout = &identity.layout;
        let page = layout.page_start(span.start.0);
        let byte = |at: u64| {
            let file = files.get(&identity.segment_name(layout.segment_of(at)))?;
            file.get((at - layout.segment_start(at)) as usize).copied()
        };
        (page..page + layout.header_len(page)).chain(span.start.0..span.end.0).map(byte).collect()
    }

    pub(super) fn read_all(&self) -> walbuf::Result<LogRecords> {
        let mut tail = Tail::new(Arc::clone(&self.log), &ReadOptions::new(Lsn(0)), ReaderKind::Summarizer)?;
        let mut contents = LogRecords { entries: Vec::new(), spans: Vec::new() };
        while tail.advance(Wait::No)? {
            let record = tail.record();
            contents.spans.push(record.span);
            if record.rmgr == OURS {
                contents.entries.push(Entry { span: record.span, payload: record.main_data.to_vec() });
            }
        }
        Ok(contents)
    }

    /// `stable-flushed`: compares the files with what was flushed before, and notes what is now.
    fn check_shipped(&self, flushed: u64) {
        let identity = &self.log.segments.identity;
        let size = identity.layout.segment;
        let oldest = self.log.segments.retention.oldest();
        let mut ledger = self.rig.ledger();
        let noted = ledger.shipped.last_key_value().map_or(0, |(number, _)| number + 1);
        for number in oldest / size..flushed.div_ceil(size).max(noted) {
            let mut bytes = self.rig.disk.peek(&identity.segment_name(number)).unwrap_or_default();
            bytes.truncate(flushed.saturating_sub(number * size) as usize);
            ledger.check_shipped(number, number * size, bytes);
        }
    }
}
