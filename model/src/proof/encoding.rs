//! How the code's variables, values and geometry appear in the proof's vocabulary.

use walbuf::checking::{Geometry, LockState, Role, Site, Var, WORD};

use super::state::{ABANDONED, FREE, Kind, Symbol};
use super::world::{Universe, World};
use crate::buffers::Landmark;
use crate::engine::weak::{Event, Operation, Recording};

/// The places that every ring has once. Each is numbered by its kind.
const SINGLE_PLACES: [(Symbol, Kind); 7] = [
    (Symbol::inserted, Kind::Inserted),
    (Symbol::written, Kind::Written),
    (Symbol::flushed, Kind::Flushed),
    (Symbol::file_reads, Kind::FileReads),
    (Symbol::reservation_lock, Kind::Reservation),
    (Symbol::mapping_lock, Kind::Mapping),
    (Symbol::write_lock, Kind::Writer),
];

/// The position of the word that holds byte `at`.
pub fn position(at: u64) -> i64 {
    (at / WORD as u64) as i64
}

/// The positions of the words that hold `len` bytes from byte `at`.
pub fn positions(at: u64, len: usize) -> std::ops::Range<i64> {
    position(at)..position(if len == 0 { at } else { (at + len as u64).next_multiple_of(WORD as u64) })
}

/// The contents of whole words.
pub fn words(bytes: &[u8]) -> impl Iterator<Item = i64> {
    bytes.as_chunks().0.iter().map(|word| i64::from_ne_bytes(*word))
}

/// A variable's value, unless it should be a position and lies inside a word.
pub fn decode(var: Var, value: u64) -> Option<i64> {
    let whole = |at: u64| at.is_multiple_of(WORD as u64).then_some(position(at));
    match var.role() {
        Role::PageWord => Some(value as i64),
        Role::InsertLock => match LockState::decode(value) {
            LockState::Held { copied } => whole(copied),
            LockState::Free => Some(FREE),
            LockState::Abandoned => Some(ABANDONED),
        },
        _ => whole(value),
    }
}

/// The sizes of one ring, in words.
#[derive(Clone, Copy)]
pub struct RingSizes {
    page: i64,
    slots: i64,
    locks: i64,
}

impl RingSizes {
    pub fn new(geometry: &Geometry) -> Self {
        Self {
            page: position(geometry.layout.page),
            slots: geometry.slots as i64,
            locks: geometry.locks as i64,
        }
    }

    fn capacity(self) -> i64 {
        self.page * self.slots
    }

    fn tag(self, slot: i64) -> i64 {
        SINGLE_PLACES.len() as i64 + slot
    }

    fn word(self, index: i64) -> i64 {
        self.tag(self.slots) + index
    }

    fn lock(self, index: i64) -> i64 {
        self.word(self.capacity()) + index
    }

    /// A variable's place, if the proof has one for it.
    pub fn place(self, var: Var) -> Option<i64> {
        let index = var.index as i64;
        Some(match var.role() {
            Role::Inserted => Kind::Inserted as i64,
            Role::Written => Kind::Written as i64,
            Role::Flushed => Kind::Flushed as i64,
            Role::Tag => self.tag(index),
            Role::PageWord => self.word(index),
            Role::InsertLock => self.lock(index),
            _ => return None,
        })
    }

    /// The first position that uses word `index` of the ring, from the page that holds `from` on.
    pub fn position_of_word(self, index: usize, from: i64) -> i64 {
        let page_start = from - from % self.page;
        page_start + (index as i64 - page_start).rem_euclid(self.capacity())
    }

    /// A world that is large enough for a recording, with its geometry and its log filled in.
    pub fn world(self, recording: &Recording) -> World {
        let universe = self.universe(recording);
        let mut world = World::new(universe);
        for (symbol, kind) in SINGLE_PLACES {
            world.put(symbol, &[], kind as i64);
            world.put(Symbol::kind, &[kind as i64], kind as i64);
        }
        for (places, kind) in [
            (self.tag(0)..self.tag(self.slots), Kind::Tag),
            (self.word(0)..self.word(self.capacity()), Kind::Word),
            (self.lock(0)..self.lock(self.locks), Kind::InsertLock),
        ] {
            for place in places {
                world.put(Symbol::kind, &[place], kind as i64);
            }
        }
        world.put(Symbol::capacity, &[], self.capacity());
        for p in 0..(universe.positions + universe.margin) as i64 {
            world.put(Symbol::page_end, &[p], p - p % self.page + self.page);
            world.put(Symbol::tag, &[p], self.tag(p / self.page % self.slots));
            world.put(Symbol::word, &[p], self.word(p % self.capacity()));
        }
        // The log is what each inserter stores, in order from the start of its reservation.
        let mut next = vec![0; universe.threads];
        for Event { thread, operation } in &recording.events {
            match (operation, operation.landmark()) {
                (_, Some(&Landmark::Reserved { at, .. })) => next[*thread] = position(at),
                (&Operation::Store { site, value, .. }, _) if site == Site::Copy => {
                    world.put(Symbol::appended, &[next[*thread]], value as i64);
                    next[*thread] += 1;
                }
                _ => {}
            }
        }
        world
    }

    fn universe(self, recording: &Recording) -> Universe {
        let (mut log_end, mut read_end, mut stamp) = (0, 0, 0);
        for event in &recording.events {
            match (&event.operation, event.operation.landmark()) {
                (Operation::Store { timestamp, .. }, _) => stamp = stamp.max(*timestamp),
                (_, Some(Landmark::Reserved { at, len })) => log_end = positions(*at, *len).end,
                (_, Some(Landmark::Asks { at, len })) => read_end = read_end.max(positions(*at, *len).end),
                _ => {}
            }
        }
        Universe {
            // Pages are prepared up to a ring's size beyond the page that holds the log's end.
            positions: read_end.max(log_end + self.page + self.capacity()) as usize + 1,
            stamps: stamp as usize + 1,
            threads: recording.threads.len() + 1,
            places: self.lock(self.locks) as usize,
            margin: self.page as usize + 1,
        }
    }
}
