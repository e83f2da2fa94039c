//! Damaging a closed log, and checking what opening and repairing make of it.

use walbuf::checking::{Log, repair};
use walbuf::{Error, Repair};

use super::Process;
use crate::disk::{Faults, SECTOR};
use crate::engine::Engine;
use crate::engine::observer::{reach, violate};
use crate::engine::weak::{Choice, Weak};
use crate::property::{Property, lsn};

impl Process {
    /// Lets the engine damage a segment of this closed log: it flips a bit of any byte, or cuts the
    /// file at any sector, or deletes it. The oldest file stays, as users may delete that one.
    pub fn damage_any_segment(&self) {
        let layout = self.layout();
        let oldest = layout.segment_of(self.log.segments.retention.oldest());
        let newest = layout.segment_of(self.log.ring.reserved().0 - 1);
        let choose = |count: u64| Weak::choose(Choice::Other, count as usize);
        let number = oldest + choose(newest - oldest + 1) as u64;
        let name = self.log.segments.identity.segment_name(number);
        match choose(if number > oldest { 3 } else { 2 }) {
            0 => self.flip_bit(number * layout.segment + choose(layout.segment) as u64),
            1 => {
                let len = choose(layout.segment / SECTOR as u64) * SECTOR;
                Weak::note("disk", || format!("only {len} bytes are left of segment {number}"));
                let bytes = self.rig.disk.peek(&name).expect("the log has its segments");
                self.rig.disk.damage(&name, Some(&bytes[..len]));
            }
            _ => {
                Weak::note("disk", || format!("segment {number} is deleted"));
                self.rig.disk.damage(&name, None);
            }
        }
    }

    /// Flips a bit of this closed log's byte at `at`.
    pub fn flip_bit(&self, at: u64) {
        let layout = self.layout();
        let name = self.log.segments.identity.segment_name(layout.segment_of(at));
        let mut bytes = self.rig.disk.peek(&name).expect("the log has its segments");
        bytes[(at - layout.segment_start(at)) as usize] ^= 0x40;
        Weak::note("disk", || format!("a bit of the byte at {} flips", lsn(at)));
        self.rig.disk.damage(&name, Some(&bytes));
    }

    /// `durable` after damage: the log is whole, or the damage is reported and nothing is cut. Then
    /// a repair, which `faults` may interrupt, leaves a sound log and keeps the rest aside.
    pub fn check_damage(&self, faults: Faults) -> Option<Self> {
        let disk = &self.rig.disk;
        let damaged = disk.files();
        match Log::open(disk.clone(), self.rig.config) {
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
        self.rig.crash(None);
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
