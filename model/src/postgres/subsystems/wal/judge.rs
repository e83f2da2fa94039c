//! Comparing what backends get, and what the marks promise, with the specification.

use walbuf::checking::{Var, WORD};

use super::files::{Files, RUBBISH};
use super::records::{PageFormat, Records};
use crate::buffers;
use crate::engine::weak::{Operation, Weak};
use crate::engine::{Engine, observer};
use crate::postgres::host::interface::{Host, NameRole, PAGE, SEGMENT};
use crate::postgres::host::memory::Live;
use crate::postgres::host::server::{Phase, Server};
use crate::property::{Property, lsn};

/// The start of a trace's line for a read of a file.
pub const PREAD: &str = "pread";

impl Server {
    /// Takes in what booting has found of this tree's page headers.
    pub fn read_page_format(&mut self) {
        let Host { page_magic, page_flags, system_identifier, .. } = *self.host();
        self.log.records.lock().format =
            PageFormat { magic: page_magic as u16, flags: page_flags as u16, system_identifier };
    }

    /// After the last flush, the files must hold the whole log.
    pub fn expect_whole_log_durable(&mut self) {
        let end = self.log.records.lock().spec.end();
        self.expect_durable(end, "the last flush returns");
    }

    /// A store is not ordered after the last write of its word to a file, so it may have reached the file.
    pub fn spoil_file(&mut self, offset: usize, is_zeroing: bool) {
        let Some(position) = self.log.files.lock().spoil(offset).filter(|&at| at < buffers::marks().written)
        else {
            return;
        };
        let (property, store) = if is_zeroing {
            (Property::SafeReuse, "zeroing of the page")
        } else {
            (Property::ExactRead, "store to the page")
        };
        let (position, backend) = (lsn(position), self.backend_name());
        let message = format!(
            "Nothing orders the write of {position} to the file before the {backend}'s {store}, so the two can mix."
        );
        observer::report_race(property, message);
    }

    /// What a mark promises must hold as soon as it is stored.
    pub fn check_marks(&mut self, stored: Live) {
        match stored.role {
            NameRole::Written => self.expect_written(stored.word.newest()),
            NameRole::Flushed => self.expect_durable(stored.word.newest(), "logFlushResult is set"),
            _ => {}
        }
    }

    /// Adds the records that the tree has reserved to the specification. It runs before every step,
    /// so only the running backend's record can have a new link.
    pub fn place_records(&mut self) {
        let Some(inserting) = &mut self.state().inserting else { return };
        // SAFETY: the harness has allocated the record's header, and frees nothing.
        let link = unsafe { inserting.link.read_unaligned() };
        if std::mem::replace(&mut inserting.last_link, link) == link {
            return;
        }
        let number = inserting.number;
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

    /// The first position at which `bytes` are not the log's, and such as `00 at 0/128, where the log has 41`.
    fn difference(&self, start: u64, bytes: &[u8]) -> Option<(u64, String)> {
        let at = self.log.records.look(|records| records.spec.first_difference(start, bytes))?;
        let word = bytes[(at - start) as usize..].iter().take(WORD - at as usize % WORD);
        let got = if word.clone().all(|&byte| byte == RUBBISH) {
            "bytes that a store has raced with".into()
        } else {
            format!("{:02X}", bytes[(at - start) as usize])
        };
        let right = match self.log.records.look(|records| records.spec.byte(at)) {
            Some(byte) => format!("where the log has {byte:02X}"),
            None => "which is beyond the end of the log".into(),
        };
        Some((at, format!("{got} at {}, {right}", lsn(at))))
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
        if let Some((at, difference)) = self.difference(start, bytes) {
            self.mark_read_of(at);
            let message = format!("{who} gives the {} {difference}.", self.backend_name());
            self.violate(Property::ExactRead, message);
        }
        self.state().file_reads.clear();
    }

    /// Marks the step at which the running backend has read the byte for position `at`.
    fn mark_read_of(&mut self, at: u64) {
        // A read of the wrong file has the right offset in its segment.
        let has_offset =
            |read: &std::ops::Range<u64>| read.contains(&(read.start / SEGMENT * SEGMENT + at % SEGMENT));
        let is_from_file = self.state().file_reads.iter().any(has_offset);
        let word = Var::Word((at % (self.script.buffers as u64 * PAGE)) as usize / WORD);
        Weak::mark_wrong_read(|operation| match operation {
            Operation::Note { text, .. } => is_from_file && text.starts_with(PREAD),
            Operation::Load { var, .. } => !is_from_file && *var == word,
            _ => false,
        });
    }

    /// How the log below `upto` differs from `image`, which is one of the files' two.
    fn file_difference(&self, image: fn(&Files) -> &[u8], upto: u64) -> Option<String> {
        let (start, bytes) = self.log.files.look(|files| {
            let bytes = image(files).get(files.start as usize..(upto as usize).min(image(files).len()))?;
            Some((files.start, bytes.to_vec()))
        })?;
        self.difference(start, &bytes).map(|(_, difference)| difference)
    }

    /// The written mark has moved to `upto`.
    pub fn expect_written(&mut self, upto: u64) {
        if let Some(difference) = self.file_difference(|files| &files.bytes, upto) {
            let message =
                format!("WAL counts as written up to {}, but the file has {difference}.", lsn(upto));
            self.violate(Property::ExactRead, message);
        }
    }

    /// A crash must keep everything below `upto`, at the time that `when` describes.
    pub fn expect_durable(&mut self, upto: u64, when: &str) {
        if let Some(difference) = self.file_difference(|files| &files.synced, upto) {
            let upto = lsn(upto);
            let message = format!(
                "When {when}, WAL counts as flushed up to {upto}, but a crash would leave {difference}."
            );
            self.violate(Property::Durable, message);
        }
    }
}
