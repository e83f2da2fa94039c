//! Bytes into words and back. Pages are atomic words, while records and reads are any run of bytes.

use crate::layout::WORD;

/// The bytes of one word, in the log's order.
pub type Word = [u8; WORD];

/// Cuts a record that comes in pieces of any length into words.
#[derive(Default)]
pub struct Packer {
    /// The bytes that wait for their word to fill, the first in the lowest bits.
    waiting: u64,
    /// How many they are.
    count: usize,
}

impl Packer {
    /// Takes the next piece. Returns the word that it completes, if one was begun, and the whole
    /// words that follow. What is left over waits for the next piece.
    #[inline]
    pub fn pack<'a>(&mut self, mut bytes: &'a [u8]) -> (Option<Word>, &'a [Word]) {
        let mut completed = None;
        if self.count > 0 {
            let (head, rest) = bytes.split_at(bytes.len().min(WORD - self.count));
            self.keep(head);
            if self.count < WORD {
                return (None, &[]);
            }
            completed = self.take();
            bytes = rest;
        }
        let (whole, left_over) = bytes.as_chunks();
        self.keep(left_over);
        (completed, whole)
    }

    /// How many bytes wait for their word to fill.
    #[inline]
    pub fn waiting(&self) -> usize {
        self.count
    }

    /// Takes the waiting bytes, if there are any, padded with zeros to a word.
    #[inline]
    pub fn take(&mut self) -> Option<Word> {
        let Self { waiting, count } = std::mem::take(self);
        // Little-endian undoes the shifts in `keep`, on any machine.
        if count > 0 { Some(waiting.to_le_bytes()) } else { None }
    }

    #[inline]
    fn keep(&mut self, bytes: &[u8]) {
        let packed = bytes.iter().rfold(0, |later, &byte| (later << 8) + u64::from(byte));
        self.waiting |= packed << (8 * self.count);
        self.count += bytes.len();
    }
}

/// Fills `dst` from `words`, starting `offset` bytes in. It loads each word that it needs once, in order.
#[inline]
pub fn unpack<W>(words: &[W], load: impl Fn(&W) -> u64, offset: usize, mut dst: &mut [u8]) {
    let mut words = &words[offset / WORD..];
    let skip = offset % WORD;
    if skip > 0 {
        let (head, rest) = dst.split_at_mut(dst.len().min(WORD - skip));
        head.copy_from_slice(&load(&words[0]).to_ne_bytes()[skip..][..head.len()]);
        words = &words[1..];
        dst = rest;
    }
    let (whole, tail) = dst.as_chunks_mut();
    for (bytes, word) in whole.iter_mut().zip(words) {
        *bytes = load(word).to_ne_bytes();
    }
    if !tail.is_empty() {
        tail.copy_from_slice(&load(&words[whole.len()]).to_ne_bytes()[..tail.len()]);
    }
}
