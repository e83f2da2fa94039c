//! Accesses to the words of a page, which a trace shows as one step where they make one copy.

use std::collections::BTreeSet;

use itertools::Itertools;
use walbuf::checking::{Site, WORD};

use crate::property::lsn;

/// What a word of a page holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Zeros,
    /// The header of a page whose tag is not set yet.
    Header,
    /// Bytes of the page that starts at this position.
    Page(u64),
}

/// One load or store of a page's word.
pub struct PageAccess {
    pub thread: usize,
    pub site: Site,
    pub is_store: bool,
    pub slot: usize,
    pub word: usize,
    pub contents: Contents,
}

/// Words with the same contents.
struct Part {
    contents: Contents,
    words: BTreeSet<usize>,
}

pub struct PageRun {
    first: PageAccess,
    parts: Vec<Part>,
}

impl PageRun {
    pub fn new(first: PageAccess) -> Self {
        Self { parts: vec![Part { contents: first.contents, words: [first.word].into() }], first }
    }

    /// Takes in the next access, if it goes on with this run, and says whether it did.
    pub fn extend(&mut self, next: &PageAccess) -> bool {
        let first = &self.first;
        let is_same_work = if first.is_store {
            next.is_store && next.site.function == first.site.function && next.contents == first.contents
        } else {
            next.site == first.site && self.parts.iter().all(|part| !part.words.contains(&next.word))
        };
        if !is_same_work || next.thread != first.thread || next.slot != first.slot {
            return false;
        }
        match self.parts.iter_mut().find(|part| part.contents == next.contents) {
            Some(part) => _ = part.words.insert(next.word),
            None => self.parts.push(Part { contents: next.contents, words: [next.word].into() }),
        }
        true
    }

    pub fn describe(&self) -> String {
        let (slot, part) = (self.first.slot, &self.parts[0]);
        if !self.first.is_store {
            let parts = self.parts.iter().map(|part| format!("{}: {}", part.words(), part.contents()));
            return format!("copies slot {slot} {}", parts.format("; "));
        }
        match part.contents {
            Contents::Zeros => format!("zeroes slot {slot} {}", part.words()),
            _ => format!("stores {} in slot {slot} {}", part.contents(), part.words()),
        }
    }
}

impl Part {
    /// Such as `word 3` or `words 0, 2-7`.
    fn words(&self) -> String {
        let spans = self.words.iter().map(|&word| word..=word).coalesce(|left, right| {
            if left.end() + 1 == *right.start() {
                Ok(*left.start()..=*right.end())
            } else {
                Err((left, right))
            }
        });
        let spans = spans.map(|span| match span.into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        });
        format!("{} {}", if self.words.len() == 1 { "word" } else { "words" }, spans.format(", "))
    }

    fn contents(&self) -> String {
        let first = self.words.first().expect("a part has a word");
        match self.contents {
            Contents::Zeros => "zeros".into(),
            Contents::Header => "the new header".into(),
            Contents::Page(start) => format!("the bytes of {}", lsn(start + (first * WORD) as u64)),
        }
    }
}
