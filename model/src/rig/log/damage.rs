//! Damaging a log, and checking what opening, repairing and reading make of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use walbuf::checking::{ByteTail, CONTROL_FILE, Log, ReaderKind, Tail, Wait, plan_repair, repair};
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

    /// Makes the sector that holds position `at` unreadable.
    pub fn spoil_sector(&self, at: u64) {
        let layout = self.layout();
        Weak::note("disk", || format!("the sector at {} goes bad", lsn(at)));
        let name = self.log.segments.identity.segment_name(layout.segment_of(at));
        self.rig.disk.spoil_sector(&name, (at - layout.segment_start(at)) as usize);
    }

    /// Undoes the unsynced writes from position `at` on, which leaves a hole to the end of that segment.
    pub fn leave_hole(&self, at: u64) {
        let layout = self.layout();
        Weak::note("disk", || format!("the write has stopped at {}", lsn(at)));
        let name = self.log.segments.identity.segment_name(layout.segment_of(at));
        self.rig.disk.leave_hole(&name, (at - layout.segment_start(at)) as usize);
    }

    /// The files as they are now.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        self.rig.disk.files()
    }

    /// Turns the folder into a copy that took the segment at `at` from `earlier`, and the control file
    /// too unless it left that out.
    pub fn become_live_copy(&self, earlier: &BTreeMap<String, Vec<u8>>, at: u64, has_control_file: bool) {
        let name = self.log.segments.identity.segment_name(self.layout().segment_of(at));
        self.rig.disk.damage(&name, Some(&earlier[&name]));
        self.rig.disk.damage(CONTROL_FILE, has_control_file.then_some(&earlier[CONTROL_FILE]));
    }

    /// `durable`, after the oldest segment of this closed log is deleted: it opens, and says so each time.
    pub fn check_loss_of_oldest(&self) {
        let oldest = self.log.segments.retention.oldest();
        self.delete_segment(oldest);
        self.rig.ledger().removable = oldest + self.layout().segment;
        for _ in 0..2 {
            let Some(next) = self.reopen() else { return };
            if next.log.recovery.missing_from != Some(Lsn(oldest)) {
                violate(Property::Durable, "Opening does not say that the oldest segment is gone.".into());
            }
            reach("opening reports the damage");
            next.close();
        }
    }

    /// `no-gap`, after a record was damaged: a reader of the files is told, and does not just fall silent.
    pub fn check_reader_meets_damage(&self) {
        let options = ReadOptions::new(Lsn(0)).files_only(true);
        let tail = Tail::new(Arc::clone(&self.log), &options, ReaderKind::Local);
        let Some(mut tail) = self.excused(tail) else { return };
        loop {
            match tail.advance(Wait::No) {
                Ok(true) => {}
                Err(Error::Damaged { .. }) => return reach("a reader reports the damage"),
                _ => {
                    return violate(Property::NoGap, "A reader stops at damage, and does not say so.".into());
                }
            }
        }
    }

    /// `durable`, after one cut: however often its recovery was tried, the folder has one copy of it.
    pub fn check_one_copy(&self) {
        let files = self.files();
        let copies = files.keys().filter_map(|name| name.strip_prefix("walbuf-torn-")?.split_once('-'));
        let count = copies.map(|(number, _)| number).collect::<BTreeSet<_>>().len();
        if count != 1 {
            violate(
                Property::Durable,
                format!("One cut leaves {count} copies, where each pushes out an older one."),
            );
        }
    }

    /// Closes this log and repairs it, which must keep every record, and opens it again.
    pub fn repair_sound_log(&self) -> Option<Self> {
        self.close();
        self.repair()?;
        self.rig.ledger().shipped.clear();
        self.rig.open()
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
                Err(Error::Damaged { .. } | Error::Io { action: "read", .. }) => {
                    reach("a reader reports the damage")
                }
                _ => {
                    reach("the damage is harmless");
                    self.rig.ledger().shipped.clear();
                    return self.rig.open();
                }
            },
        }

        let damaged = disk.files();
        let planned = plan_repair(disk, self.rig.config.page).map(|plan| plan.end).ok();
        if disk.files() != damaged {
            violate(Property::Durable, "A dry run of a repair changes the files.".into());
        }
        disk.allow(faults);
        let Repair { end, kept, .. } = self.repair()?;
        if planned != Some(end) {
            violate(Property::Durable, "A repair ends the log elsewhere than its dry run said.".into());
        }
        let is_unnamed =
            |name: &String| name.starts_with("walbuf-cut-") && !kept.iter().any(|path| path.ends_with(name));
        if let Some(name) = disk.files().into_keys().find(is_unnamed) {
            violate(Property::Durable, format!("A repair does not say that records are kept in {name}."));
        }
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
