//! Comparing what backends get with the specification, and ending an execution that goes wrong.

use walbuf::checking::{Var, WORD};

use super::files::{Files, RUBBISH};
use super::records::Records;
use super::sites::Act;
use super::{Ending, Phase, Server};
use crate::engine::weak::{Operation, Weak};
use crate::engine::{Engine, observer};
use crate::postgres::abi::{PAGE, SEGMENT};
use crate::postgres::places::Caller;
use crate::property::{Property, lsn};

/// The start of a trace's line for a read of a file.
pub const PREAD: &str = "pread";

impl Server {
    pub fn backend_name(&self) -> &'static str {
        self.name_of(self.backends.running())
    }

    pub fn name_of(&self, backend: usize) -> &'static str {
        match (self.phase, backend) {
            (Phase::Preparing, _) => "setup",
            (_, 0) => "last backend",
            (_, number) => self.script.backends[number - 1].0,
        }
    }

    /// Adds a line to the trace, at the caller's line.
    pub fn note(&mut self, caller: Caller, text: impl FnOnce() -> String) {
        if self.phase != Phase::Preparing && Weak::is_recording() {
            Weak::note_at(self.sites.get(caller.outer, Act::Load), text);
        }
    }

    fn end(&mut self, ending: Ending) {
        if self.phase == Phase::Preparing {
            self.early_ending.get_or_insert(ending);
            return;
        }
        match ending {
            Ending::Violation(property, message) => observer::violate(property, message),
            Ending::Unsupported(what) => observer::unsupported(what),
        }
    }

    /// Ends an execution as the setup has ended.
    pub(super) fn end_again(&mut self, ending: Ending) {
        Weak::note("setup", || "fails, before any other backend has started".into());
        self.end(ending);
    }

    pub fn violate(&mut self, property: Property, message: String) {
        self.end(Ending::Violation(property, message));
    }

    /// Such as ` in XLogWrite at xlog.c:2352`, if the caller has a line.
    fn whereabouts(&self, caller: Caller) -> String {
        let place = self.library.places.get(caller.inner);
        if caller.inner == 0 { String::new() } else { format!(" in {} at {place}", place.function) }
    }

    /// Fails the execution. `deed` says what the running backend does.
    pub fn fail(&mut self, property: Property, caller: Caller, deed: &str) {
        self.note(Caller { outer: caller.inner, ..caller }, || deed.into());
        let message = format!("The {}{} {deed}.", self.backend_name(), self.whereabouts(caller));
        self.violate(property, message);
    }

    pub fn unsupported(&mut self, caller: Caller, what: &str) {
        let what = format!("the {}{} comes to {what}", self.backend_name(), self.whereabouts(caller));
        self.end(Ending::Unsupported(what));
    }

    /// Abandons the execution, as the search must start again with what it has learned.
    pub fn start_again(&mut self) {
        self.has_learned = true;
        observer::unsupported("a cell that was not known to be shared".into());
    }

    /// Adds the records that the tree has reserved to the specification. It runs before every step,
    /// so only the running backend's record can have a new link.
    pub fn place_records(&mut self) {
        let Some(linked) = self.log.records.look(Records::newly_linked) else { return };
        self.log.records.lock().copy_link(linked);
        while let Some(number) = self.log.records.look(Records::next_to_place) {
            let span = self.log.records.lock().place(number);
            if self.phase == Phase::Concurrent {
                Weak::note("XLogInsertRecord", || format!("reserves {}..{}", lsn(span.start), lsn(span.end)));
            }
        }
    }

    pub(super) fn expect_records_in_place(&mut self) {
        self.place_records();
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
