//! The picture of the ring that goes with each step.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use walbuf::checking::{PageUse, Role, Site, Var, WORD};

use super::page_run::Contents;
use super::wording::counted;
use crate::property::lsn;
use crate::spec::Marks;

/// The newest value of everything in the ring.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RingState {
    page: u64,
    slots: Vec<SlotContents>,
    marks: Marks,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct SlotContents {
    tag: u64,
    words: Vec<WordContents>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum WordContents {
    Zeros,
    Header,
    /// The bytes of this position.
    At(u64),
}

impl RingState {
    /// A ring with pages of `page` bytes, of which nothing is known yet.
    pub fn new(page: u64) -> Self {
        Self { page, slots: Vec::new(), marks: Marks::default() }
    }

    /// Takes in a store at `site`, or else a variable's first value.
    pub fn store(&mut self, site: Option<Site>, var: Var, value: u64) {
        match var.role() {
            Role::PageWord => {
                let (slot, word) = self.place(var);
                let holds = match self.contents_stored(site, var, value) {
                    Contents::Page(start) => WordContents::At(start + (word * WORD) as u64),
                    Contents::Header => WordContents::Header,
                    Contents::Zeros => WordContents::Zeros,
                };
                let words = &mut self.slot(slot).words;
                words.resize(words.len().max(word + 1), WordContents::Zeros);
                words[word] = holds;
            }
            Role::Tag => self.slot(var.index).tag = value,
            Role::Inserted => self.marks.inserted = value,
            Role::Written => self.marks.written = value,
            Role::Flushed => self.marks.flushed = value,
            _ => {}
        }
    }

    /// A page word's slot, and its index in that slot.
    pub fn place(&self, word: Var) -> (usize, usize) {
        let words_per_page = self.page as usize / WORD;
        (word.index / words_per_page, word.index % words_per_page)
    }

    /// What a store at `site` puts in a page word, or else what the word holds at first.
    pub fn contents_stored(&self, site: Option<Site>, word: Var, value: u64) -> Contents {
        if word.role() != Role::PageWord || site.is_some_and(|site| site.page == Some(PageUse::Zero)) {
            return Contents::Zeros;
        }
        let (slot, index) = self.place(word);
        let page_start = self.slots.get(slot).and_then(|slot| slot.tag.checked_sub(self.page));
        let is_in_log = page_start.is_some_and(|start| start + ((index * WORD) as u64) < self.marks.inserted);
        if site.is_none() && value == 0 && !is_in_log {
            return Contents::Zeros;
        }
        page_start.map_or(Contents::Header, Contents::Page)
    }

    /// The terms of a trace, unless it has no ring.
    pub fn gloss(&self) -> Option<String> {
        if self.slots.is_empty() {
            return None;
        }
        Some(format!(
            "The log is tiny, so that many orders can be tried. A page has {} bytes, or {}, and \
             the WAL buffers have {} for pages. xlblocks[i] is the end of the page in slot i, or 0.",
            self.page,
            counted(self.page / WORD as u64, "word"),
            counted(self.slots.len() as u64, "slot"),
        ))
    }

    /// The slots and the marks, as the opening of a trace. It is empty if there is no ring.
    pub fn describe(&self) -> String {
        if self.slots.is_empty() {
            return String::new();
        }
        let slots = self.slots.iter().enumerate().map(|(index, slot)| match slot.tag {
            0 => format!("slot {index} is empty"),
            tag => format!("slot {index} holds {}..{}", lsn(tag.saturating_sub(self.page)), lsn(tag)),
        });
        format!("At the start {}; {}.", slots.format(", "), self.marks)
    }

    fn slot(&mut self, slot: usize) -> &mut SlotContents {
        self.slots.resize_with(self.slots.len().max(slot + 1), SlotContents::default);
        &mut self.slots[slot]
    }
}
