//! Fairness: what lets a loop that waits for another thread come to an end.
//!
//! Real threads all get to run, and a store becomes visible in the end. Without these two rules a
//! search would follow a spinning thread for ever:
//!
//! 1. A thread reads one outdated store at most [`STALE_READS`] times.
//! 2. A thread *gives way* once it has gone round [`ROUNDS`] times with nothing new to read, or has
//!    taken [`TURN`] steps in a row. It then waits until some word changes, or nobody else can run.
//!    That is no preemption.

use walbuf::checking::Site;

use crate::engine::THREADS;

/// How often a thread may read a store that is not its word's newest.
pub const STALE_READS: u8 = 8;
/// How often a thread reads the same value again at one site before it gives way.
const ROUNDS: u32 = 8;
/// The most steps that a thread takes in a row while another can run.
const TURN: u32 = 1_000;

/// A load that the present thread has repeated.
struct Reread {
    site: Site,
    word: usize,
    count: u32,
}

#[derive(Default)]
pub struct Fairness {
    gives_way: [bool; THREADS],
    /// The present thread's steps since it was picked.
    turn: u32,
    /// Its repeated loads since it last read or stored anything new.
    rereads: Vec<Reread>,
    /// Whether either rule has applied since the setup.
    has_applied: bool,
}

impl Fairness {
    pub fn reset(&mut self) {
        self.resume_all();
        self.start_turn();
        self.has_applied = false;
    }

    pub fn has_applied(&self) -> bool {
        self.has_applied
    }

    fn give_way(&mut self, me: usize) {
        self.gives_way[me] = true;
        self.has_applied |= me != 0;
    }

    /// A thread has read an outdated store so many times.
    pub fn read_stale(&mut self, times: u8) {
        self.has_applied |= times >= STALE_READS;
    }

    /// Whether a thread must let the others run first.
    #[inline]
    pub fn gives_way(&self, thread: usize) -> bool {
        self.gives_way[thread]
    }

    /// Lets every thread run again.
    pub fn resume_all(&mut self) {
        self.gives_way = [false; THREADS];
    }

    /// Another thread has been picked, or the same one after giving way.
    pub fn start_turn(&mut self) {
        self.turn = 0;
        self.rereads.clear();
    }

    /// The present thread is about to take a step.
    #[inline]
    pub fn step(&mut self, me: usize) {
        self.turn += 1;
        if self.turn > TURN {
            self.give_way(me);
        }
    }

    /// The present thread has read a store that is new to it.
    pub fn read_new(&mut self) {
        self.rereads.clear();
    }

    /// It has read a word's newest store, which it had read or made before.
    pub fn read_again(&mut self, me: usize, site: Site, word: usize) {
        match self.rereads.iter_mut().find(|reread| reread.word == word && reread.site == site) {
            Some(reread) => {
                reread.count += 1;
                if reread.count >= ROUNDS {
                    self.give_way(me);
                }
            }
            None => self.rereads.push(Reread { site, word, count: 1 }),
        }
    }

    /// It has given a word another value.
    pub fn changed(&mut self) {
        self.resume_all();
        self.rereads.clear();
    }
}
