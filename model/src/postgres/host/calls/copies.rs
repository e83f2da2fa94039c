//! Copies out of the pages, and what becomes of their bytes.
//!
//! A copy's words may be stale in any combination. Most copies that could have had more than one value are
//! thrown away unseen, so each line starts as [`Scrutiny::Discarded`]. The host watches where its uncertain words
//! have gone. If anybody uses one, the search starts again with more of that line's combinations.

use std::ops::Range;

use walbuf::checking::WORD;

use super::accesses::make_access;
use super::serve;
use crate::engine::weak::{Scrutiny, Word};
use crate::postgres::host::faults;
use crate::postgres::host::interface::{AccessKind, Frame, PrivateUse};
use crate::postgres::host::places::Caller;
use crate::postgres::host::server::{self, Server};
use crate::postgres::host::sites::Act;

pub extern "C-unwind" fn copy_out(frame: Frame, address: usize, length: usize, to: usize) {
    serve(frame, |call| make_access(call, address..address + length, AccessKind::Load, 0, Some(to)));
}

/// This is no access to shared memory, so a store whose hook has run may be yet to come.
pub extern "C-unwind" fn use_private(_: Frame, address: usize, length: usize, how: PrivateUse) {
    faults::set_in_library(false);
    server::with(|server| server.use_private(address..address + length, how));
    faults::set_in_library(true);
}

impl Server {
    /// Puts in place what a load of several words of the pages is to see. `to` is where they go, if that is the
    /// backend's own memory.
    pub(super) fn copy_pages(&mut self, bytes: Range<usize>, caller: Caller, to: Option<usize>) {
        let cells: Vec<_> = self.memory.cells.within(bytes.clone()).collect();
        let words: Vec<_> = cells.iter().map(|cell| self.memory.live(cell.clone()).word).collect();
        let site = self.sites.get(caller.outer, Act::CopyPage);
        let scrutiny = match to {
            Some(_) => self.memory.cells.scrutiny.get(site.name).copied().unwrap_or_default(),
            None => Scrutiny::Examined,
        };
        let copied = Word::copy(&words, site, scrutiny);
        if let Some(to) = to {
            self.use_private(to..to + bytes.len(), PrivateUse::Overwrite);
            let places =
                copied.uncertain.iter().map(|&word| (to + cells[word].start).wrapping_sub(bytes.start));
            self.state().uncertain.extend(places.map(|address| (address, caller.outer)));
            self.watch_uncertain_words();
        }
        for (cell, value) in cells.into_iter().zip(copied.values) {
            self.memory.put(cell, value);
        }
    }

    fn use_private(&mut self, bytes: Range<usize>, how: PrivateUse) {
        let overlaps = |word: usize| word < bytes.end && bytes.start < word + WORD;
        let needed = match how {
            PrivateUse::Read => Scrutiny::Examined,
            PrivateUse::Compare => Scrutiny::Compared,
            PrivateUse::Overwrite => Scrutiny::Discarded,
        };
        // After a comparison, the execution goes on only if the word has its one right value.
        let used: Vec<_> = self
            .state()
            .uncertain
            .extract_if(.., |&mut (word, _)| {
                overlaps(word)
                    && (how == PrivateUse::Read || (bytes.start <= word && word + WORD <= bytes.end))
            })
            .collect();
        let partly_used =
            self.state().uncertain.iter().copied().filter(|&(word, _)| overlaps(word)).collect::<Vec<_>>();
        for (_, place) in used.into_iter().chain(partly_used) {
            let line = self.sites.get(place, Act::CopyPage).name;
            if self.memory.cells.scrutiny.get(line).copied().unwrap_or_default() < needed {
                self.memory.cells.scrutiny.insert(line.into(), needed);
                self.start_again();
            }
        }
        self.watch_uncertain_words();
    }

    /// Has the hooks tell us of any use of the running backend's uncertain words.
    pub fn watch_uncertain_words(&mut self) {
        let addresses = self.state().uncertain.iter().map(|&(address, _)| address);
        let (first, last) = (addresses.clone().min(), addresses.max());
        let host = self.host();
        host.watched_start = first.unwrap_or(0);
        host.watched_end = last.map_or(0, |last| last + WORD);
    }
}
