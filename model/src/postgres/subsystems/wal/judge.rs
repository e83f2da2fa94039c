//! Comparing what backends get, and what the marks promise, with the specification.

use walbuf::checking::{Var, WORD};

use super::records::{PageFormat, Records};
use super::writes::RUBBISH;
use crate::buffers;
use crate::engine::Engine;
use crate::engine::weak::{Operation, Weak};
use crate::postgres::host::calls::files::PREAD;
use crate::postgres::host::interface::{Host, NameRole, PAGE, SEGMENT};
use crate::postgres::host::memory::Live;
use crate::postgres::host::server::{Phase, Server};
use crate::property::{Property, lsn};

const FIRST_SEGMENT: &str = "pg_wal/000000010000000000000000";

/// The first position at which `bytes` are not the log's, and such as `00 at 0/128, where the log has 41`.
pub(super) fn difference(records: &Records, start: u64, bytes: &[u8]) -> Option<(u64, String)> {
    let at = records.first_difference(start, bytes)?;
    let mut word = bytes[(at - start) as usize..].iter().take(WORD - at as usize % WORD);
    let got = if word.all(|&byte| byte == RUBBISH) {
        "bytes that a store has raced with".into()
    } else {
        format!("{:02X}", bytes[(at - start) as usize])
    };
    let right = match records.spec.byte(at) {
        Some(byte) => format!("where the log has {byte:02X}"),
        None => "which is beyond the end of the log".into(),
    };
    Some((at, format!("{got} at {}, {right}", lsn(at))))
}

impl Server {
    /// Takes in the segment that booting has written, and what it has found of this tree's page headers.
    pub fn begin_log(&mut self) {
        let Host { page_magic, page_flags, system_identifier, first_checkpoint, .. } = *self.host();
        let format = PageFormat { magic: page_magic as u16, flags: page_flags as u16, system_identifier };
        let disk = self.disk.lock();
        if let Ok(file) = disk.find(FIRST_SEGMENT).and_then(|file| disk.file(file)) {
            *self.log.records.lock() = Records::new(format, &file.cache, first_checkpoint);
        }
    }

    /// The end of the last record that is wholly below the flushed mark.
    pub fn end_of_flushed_records(&self) -> u64 {
        self.log.records.lock().last_end_within(buffers::marks().flushed)
    }

    /// After the last flush, the files must hold the whole log.
    pub fn expect_whole_log_durable(&mut self) {
        let end = self.log.records.lock().spec.end();
        self.expect_durable(end, "the last flush returns");
    }

    /// What a mark promises must hold as soon as it is stored.
    #[inline]
    pub fn check_marks(&mut self, stored: Live) {
        match stored.role {
            NameRole::Written => self.expect_written(stored.word.newest()),
            NameRole::Flushed => self.expect_durable(stored.word.newest(), "logFlushResult is set"),
            _ => {}
        }
    }

    /// Adds the records that the tree has reserved to the specification. It runs before every step,
    /// so only the running backend's record can have a new link.
    #[inline]
    pub fn place_records(&mut self) {
        let Some(inserting) = &mut self.state().inserting else { return };
        // SAFETY: the harness has allocated the record's header, and frees nothing.
        let link = unsafe { inserting.link.read_unaligned() };
        if std::mem::replace(&mut inserting.last_link, link) != link {
            let number = inserting.number;
            self.place_after_link(number, link);
        }
    }

    #[cold]
    fn place_after_link(&mut self, number: usize, link: u64) {
        self.log.records.lock().set_link(number, link);
        while let Some(number) = self.log.records.look(Records::next_to_place) {
            let span = self.log.records.lock().place(number);
            if self.phase == Phase::Concurrent {
                Weak::note("XLogInsertRecord", || format!("reserves {}..{}", lsn(span.start), lsn(span.end)));
            }
        }
    }

    pub fn expect_records_in_place(&mut self) {
        if let Some(message) = self.log.records.look(Records::misplaced) {
            self.violate(Property::ExactRead, message);
        }
    }

    /// `who` has given the running backend these bytes.
    pub fn expect(&mut self, who: &'static str, start: u64, bytes: &[u8]) {
        if self.phase != Phase::Preparing {
            let end = start + bytes.len() as u64;
            let text = || {
                if bytes.is_empty() {
                    "gives nothing".into()
                } else {
                    format!("gives {}..{}", lsn(start), lsn(end))
                }
            };
            Weak::note(who, text);
        }
        if let Some((at, difference)) = self.log.records.look(|it| difference(it, start, bytes)) {
            self.mark_read_of(at);
            let message = format!("{who} gives the {} {difference}.", self.backend_name());
            self.violate(Property::ExactRead, message);
        }
        self.state().file_reads.clear();
    }

    /// Marks the step at which the running backend has read the byte for position `at`.
    fn mark_read_of(&mut self, at: u64) {
        // A read of the wrong file has the right offset in its segment.
        let offset = (at % SEGMENT) as usize;
        let is_from_file = self.state().file_reads.iter().any(|read| read.contains(&offset));
        let word = Var::Word((at % (self.script.buffers as u64 * PAGE)) as usize / WORD);
        Weak::mark_wrong_read(|operation| match operation {
            Operation::Note { text, .. } => is_from_file && text.starts_with(PREAD),
            Operation::Load { var, .. } => !is_from_file && *var == word,
            _ => false,
        });
    }
}
