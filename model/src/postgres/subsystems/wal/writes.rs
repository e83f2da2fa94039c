//! The kernel's copy of WAL buffers to a file, and the stores that race with it.

use std::ops::Range;

use walbuf::checking::WORD;

use crate::buffers;
use crate::disk::timeline_and_segment;
use crate::engine::observer;
use crate::engine::weak::Weak;
use crate::postgres::host::calls::Call;
use crate::postgres::host::cells::Class;
use crate::postgres::host::interface::SEGMENT;
use crate::postgres::host::server::Server;
use crate::property::{Property, lsn};

/// What a file gets for a word that a store has raced with. No record holds a word of it.
pub const RUBBISH: u8 = 0xDD;

/// For each word of the buffers, the file and the offset that it was last written to.
#[derive(Default)]
pub struct Destinations(Vec<Option<(usize, usize)>>);

impl Destinations {
    fn set(&mut self, word: usize, file: usize, offset: usize) {
        if self.0.len() <= word {
            self.0.resize((word + 1).next_multiple_of(SEGMENT as usize / WORD), None);
        }
        self.0[word] = Some((file, offset));
    }

    fn get(&self, word: usize) -> Option<(usize, usize)> {
        *self.0.get(word)?
    }
}

impl Server {
    /// The bytes that a write of shared memory puts at `offset` in a file. A word that could be read in two ways
    /// reaches the file as rubbish, which matters only below the written mark.
    pub fn read_pages_for(
        &mut self,
        call: &Call,
        addresses: Range<usize>,
        file: usize,
        offset: usize,
    ) -> Vec<u8> {
        let is_page =
            |bytes: &Range<usize>| bytes.clone().all(|at| self.memory.cells.class(at) == Class::Page);
        let Some(source) = self.memory.offsets(addresses.start, addresses.len()).filter(is_page) else {
            self.unsupported(call.caller(self), "a pwrite from shared memory other than the WAL buffers");
            return Vec::new();
        };
        let mut bytes = Vec::with_capacity(source.len());
        let mut destinations = self.log.destinations.lock();
        for cell in self.memory.cells.within(source.clone()).collect::<Vec<_>>() {
            let word = self.memory.live(cell.clone()).word.read_for_file_if_certain();
            let word = word.map_or([RUBBISH; WORD], u64::to_le_bytes);
            destinations.set(self.memory.cells.word_of_pages(cell.start), file, offset + bytes.len());
            let part = cell.start.max(source.start)..cell.end.min(source.end);
            bytes.extend(&word[part.start - cell.start..part.end - cell.start]);
        }
        Weak::end_file_write();
        bytes
    }

    /// A store is not ordered after the last write of its word to a file, so it may have reached the file.
    pub fn spoil_file(&mut self, source: usize, is_zeroing: bool) {
        let word = self.memory.cells.word_of_pages(source);
        let Some((file, offset)) = self.log.destinations.look(|all| all.get(word)) else { return };
        self.disk.update(|disk| disk.change_file(file, |file| file.write(offset, &[RUBBISH; WORD])));
        let name = self.disk.look(|disk| timeline_and_segment(&disk.file(file).ok()?.name));
        let position = name.map(|(_, segment)| segment * SEGMENT + offset as u64);
        let Some(position) = position.filter(|&position| position < buffers::marks().written) else { return };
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
}
