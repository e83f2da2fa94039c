//! Damaging a log, and checking what opening, repairing and reading make of it.

use std::sync::Arc;

use walbuf::checking::{ByteTail, Log, Wait, repair};
use walbuf::{Error, Lsn, ReadOptions, Repair};

use super::Process;
use super::ledger::BeforeCrash;
use crate::disk::{Faults, SECTOR};
use crate::engine::Engine;
use crate::engine::observer::{reach, violate};
use crate::engine::weak::{Choice, Weak};
use crate::property::{Property, lsn};

/// The bytes of a page header's magic number.
const MAGIC_LEN: u64 = 2;

impl Process {
    /// Lets the engine damage a segment of this closed log: it flips a bit of any byte, or cuts the
    /// file at any sector, or deletes it. The oldest file stays, as users may delete that one.
    ///
    /// Returns the segment's start if opening must name it, because it is missing from the middle of the
    /// log or does not begin as WAL does.
    pub fn damage_any_segment(&self) -> Option<u64> {
        let layout = self.layout();
        let oldest = layout.segment_of(self.log.segments.retention.oldest());
        let newest = layout.segment_of(self.log.ring.reserved().0 - 1);
        let choose = |count: u64| Weak::choose(Choice::Other, count as usize);
        let number = oldest + choose(newest - oldest + 1) as u64;
        let start = number * layout.segment;
        match choose(if number > oldest { 3 } else { 2 }) {
            0 => {
                let offset = choose(layout.segment) as u64;
                self.flip_bit(start + offset);
                (offset < MAGIC_LEN).then_some(start)
            }
            1 => {
                self.shorten_segment(start + (choose(layout.segment / SECTOR as u64) * SECTOR) as u64);
                None
            }
            _ => {
                self.delete_segment(start);
                (number < newest).then_some(start)
            }
        }
    }

    /// Cuts off the file that holds position `at` there.
    pub fn shorten_segment(&self, at: u64) {
        let (number, len) = (self.layout().segment_of(at), at - self.layout().segment_start(at));
        Weak::note("disk", || format!("only {len} bytes are left of segment {number}"));
        let name = self.log.segments.identity.segment_name(number);
        let bytes = self.rig.disk.peek(&name).expect("the log has its segments");
        self.rig.disk.damage(&name, Some(&bytes[..len as usize]));
    }

    /// Deletes the file that holds position `at`.
    pub fn delete_segment(&self, at: u64) {
        let number = self.layout().segment_of(at);
        Weak::note("disk", || format!("segment {number} is deleted"));
        self.rig.disk.damage(&self.log.segments.identity.segment_name(number), None);
    }

    /// Flips a bit of the byte at `at`, which is synced.
    pub fn flip_bit(&self, at: u64) {
        let layout = self.layout();
        let name = self.log.segments.identity.segment_name(layout.segment_of(at));
        let mut bytes = self.rig.disk.peek(&name).expect("the log has its segments");
        bytes[(at - layout.segment_start(at)) as usize] ^= 0x40;
        Weak::note("disk", || format!("a bit of the byte at {} flips", lsn(at)));
        self.rig.disk.damage(&name, Some(&bytes));
    }

    /// `exact-read`, after the files have lost the bytes from `lost_from` on: a reader of bytes, which
    /// has no checksum, gets none of them, and is told where they begin.
    pub fn check_reader_meets_loss(&self, lost_from: u64) {
        let options = ReadOptions::new(Lsn(0)).files_only(true);
        let Some(mut tail) = self.excused(ByteTail::new(Arc::clone(&self.log), &options)) else { return };
        let error = loop {
            match tail.read(&mut [0; 3 * SECTOR / 2], Wait::No) {
                Ok(1..) if tail.position().0 <= lost_from => {}
                result => break result.err(),
            }
        };
        if matches!(error, Some(Error::Damaged { lsn, .. }) if lsn.0 == lost_from) {
            reach("a reader reports the damage");
        } else {
            let message = format!("A reader is not told that the bytes from {} on are lost.", lsn(lost_from));
            violate(Property::ExactRead, message);
        }
    }

    /// Ends this process, whose log is flushed whole, and damages the byte at `at`, which lies in the
    /// newest segment and beyond the control file's mark. That looks like a torn tail, so recovery may
    /// cut the log there, but it must keep aside the whole records that follow.
    pub fn restart_with_torn_byte(&self, at: u64, faults: Faults) -> Option<Self> {
        let disk = &self.rig.disk;
        // A damaged length can claim the rest of the last page.
        let written = self.log.ring.reserved().0.next_multiple_of(self.layout().page);
        let flushed = self.layout().segment_start(at);
        let mut ledger = self.rig.ledger();
        ledger.before_crash = Some(BeforeCrash { flushed, written, files: disk.files(), is_exact: true });
        ledger.acknowledged = flushed;
        ledger.shipped.clear();
        drop(ledger);
        self.flip_bit(at);
        disk.allow(faults);
        let next = self.rig.open();
        disk.allow(Faults::default());
        next
    }

    /// `durable` after damage: the log is whole, or the damage is reported and nothing is cut. Opening
    /// itself must report it at `must_name`, if that is set. Then a repair, which `faults` may interrupt,
    /// leaves a sound log and keeps the rest aside.
    pub fn check_damage(&self, must_name: Option<u64>, faults: Faults) -> Option<Self> {
        let disk = &self.rig.disk;
        let damaged = disk.files();
        let opened = Log::open(disk.clone(), self.rig.config);
        if let Some(at) = must_name
            && !matches!(&opened, Err(Error::Damaged { lsn, .. }) if lsn.0 == at)
        {
            violate(Property::Durable, format!("Opening does not report the damage at {}.", lsn(at)));
        }
        match opened {
            Err(Error::Damaged { .. }) if disk.files() == damaged => reach("opening reports the damage"),
            Err(error) => violate(Property::Durable, format!("Opening a damaged log goes wrong: {error}.")),
            Ok(log) if log.recovery.end < self.log.ring.reserved() => {
                let end = lsn(log.recovery.end.0);
                violate(Property::Durable, format!("Opening cuts acknowledged records at {end}."));
            }
            Ok(log) => match Self::new(self.rig.clone(), log).read_all() {
                Err(Error::Damaged { .. }) => reach("a reader reports the damage"),
                _ => {
                    reach("the damage is harmless");
                    self.rig.ledger().shipped.clear();
                    return self.rig.open();
                }
            },
        }

        let damaged = disk.files();
        disk.allow(faults);
        let Repair { end, .. } = self.repair()?;
        disk.allow(Faults::default());
        self.rig.crash(None);
        let repaired = disk.files();
        let first_cut = self.log.segments.identity.segment_name(self.layout().segment_of(end.0));
        for (name, bytes) in damaged.range(first_cut..).filter(|(name, _)| !name.starts_with("walbuf")) {
            if !repaired.iter().any(|(kept, copy)| kept.ends_with(name) && copy.starts_with(bytes)) {
                violate(Property::Durable, format!("A repair keeps no copy of {name}."));
            }
        }
        let mut ledger = self.rig.ledger();
        ledger.acknowledged = end.0;
        ledger.shipped.clear();
        drop(ledger);
        self.rig.open()
    }

    /// Repairs the log, again after each fault that stops it.
    fn repair(&self) -> Option<Repair> {
        loop {
            match repair(self.rig.disk.clone(), self.rig.config.page) {
                Ok(repair) => return Some(repair),
                Err(_) if self.rig.disk.has_failed() => {
                    reach("a repair is interrupted");
                    self.rig.crash(None);
                }
                Err(error) => {
                    violate(Property::Durable, format!("A repair fails: {error}."));
                    return None;
                }
            }
        }
    }
}
