//! Release/acquire memory, with vector clocks as views.
//!
//! Each word keeps all its stores. A load may read any that is not older than one which its thread
//! knows of: one that was made or read by something that happens before the load. A thread has three
//! views: what it knows now, what an acquire fence would add, and what its last release fence covered.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

use walbuf::checking::{Site, Var};

use crate::engine::THREADS;

/// For each thread, how many of its steps are known.
#[derive(Clone, Copy, Default)]
pub struct View([u32; THREADS]);

impl View {
    pub fn join(&mut self, other: &Self) {
        self.0 = std::array::from_fn(|thread| self.0[thread].max(other.0[thread]));
    }
}

#[derive(Clone, Copy, Default)]
struct Thread {
    current: View,
    acquire: View,
    release: View,
}

pub struct Store {
    pub value: u64,
    pub thread: usize,
    /// `None` for a word's first value.
    pub site: Option<Site>,
    /// Its place in its word's modification order.
    pub timestamp: u32,
    older: Option<usize>,
    /// What an acquiring load of it learns.
    message: View,
    /// The step at which each thread first made or read it.
    touched: [u32; THREADS],
}

struct Word {
    var: Var,
    newest: usize,
    /// The step of each thread's last non-atomic read.
    read_plainly: View,
}

/// What a plain store or a non-atomic read is not ordered after.
pub enum Race {
    Store(Option<Site>),
    PlainRead,
}

#[derive(Default)]
pub struct Memory {
    threads: [Thread; THREADS],
    words: Vec<Word>,
    stores: Vec<Store>,
    /// What all SeqCst fences so far have known.
    fenced: View,
}

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Acquire | AcqRel | SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Release | AcqRel | SeqCst)
}

impl Memory {
    pub fn clear(&mut self) {
        self.words.clear();
        self.stores.clear();
        (self.threads, self.fenced) = Default::default();
    }

    pub fn new_word(&mut self, me: usize, var: Var, value: u64) -> usize {
        let touched = self.touch_now(me);
        let first = Store {
            value,
            thread: me,
            site: None,
            timestamp: 0,
            older: None,
            message: View::default(),
            touched,
        };
        self.stores.push(first);
        self.words.push(Word { var, newest: self.stores.len() - 1, read_plainly: View::default() });
        self.words.len() - 1
    }

    pub fn var(&self, word: usize) -> Var {
        self.words[word].var
    }

    pub fn newest(&self, word: usize) -> &Store {
        &self.stores[self.words[word].newest]
    }

    /// How many stores `me` may read, counting back from the newest.
    pub fn readable(&self, me: usize, word: usize) -> usize {
        let view = &self.threads[me].current.0;
        let unknown = |&index: &usize| {
            self.stores[index].touched.iter().zip(view).all(|(touched, known)| touched > known)
        };
        self.history(word).take_while(unknown).filter(|&index| self.stores[index].older.is_some()).count() + 1
    }

    /// Reads the store `age` places behind the newest.
    pub fn load(&mut self, me: usize, word: usize, age: usize, ordering: Ordering) -> &Store {
        let now = self.tick(me);
        let index = self.history(word).nth(age).expect("a readable store");
        let (store, thread) = (&mut self.stores[index], &mut self.threads[me]);
        store.touched[me] = store.touched[me].min(now);
        thread.acquire.join(&store.message);
        if acquires(ordering) {
            thread.current.join(&store.message);
        }
        store
    }

    /// Adds a store. The second half of a read-modify-write carries on the release sequence.
    pub fn store(
        &mut self,
        me: usize,
        word: usize,
        site: Site,
        value: u64,
        ordering: Ordering,
        modifies: bool,
    ) {
        let touched = self.touch_now(me);
        let (thread, older) = (&self.threads[me], self.newest(word));
        let mut message = if releases(ordering) { thread.current } else { thread.release };
        if modifies {
            message.join(&older.message);
        }
        let (timestamp, older) = (older.timestamp + 1, Some(self.words[word].newest));
        self.stores.push(Store { value, thread: me, site: Some(site), timestamp, older, message, touched });
        self.words[word].newest = self.stores.len() - 1;
    }

    /// Marks the step that `me` has just taken as a non-atomic read.
    pub fn mark_plain_read(&mut self, me: usize, word: usize) {
        self.words[word].read_plainly.0[me] = self.threads[me].current.0[me];
    }

    /// The thread and access on `word` that do not happen before `me`'s next step. Reads race only
    /// with a store.
    pub fn race(&self, me: usize, word: usize, storing: bool) -> Option<(usize, Race)> {
        let (view, newest) = (&self.threads[me].current.0, self.newest(word));
        let reader =
            (0..THREADS).find(|&thread| storing && self.words[word].read_plainly.0[thread] > view[thread]);
        let writer = (newest.touched[newest.thread] > view[newest.thread])
            .then_some((newest.thread, Race::Store(newest.site)));
        reader.map(|thread| (thread, Race::PlainRead)).or(writer)
    }

    pub fn fence(&mut self, me: usize, ordering: Ordering) {
        let thread = &mut self.threads[me];
        if acquires(ordering) {
            thread.current.join(&thread.acquire);
        }
        if ordering == SeqCst {
            thread.current.join(&self.fenced);
            self.fenced = thread.current;
        }
        if releases(ordering) {
            thread.release = thread.current;
        }
    }

    /// What `me` hands on through an unlock, a spawn or its end.
    pub fn view(&self, me: usize) -> View {
        self.threads[me].current
    }

    pub fn learn(&mut self, me: usize, view: &View) {
        self.threads[me].current.join(view);
    }

    fn history(&self, word: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(self.words[word].newest), |&index| self.stores[index].older)
    }

    fn tick(&mut self, me: usize) -> u32 {
        self.threads[me].current.0[me] += 1;
        self.threads[me].current.0[me]
    }

    fn touch_now(&mut self, me: usize) -> [u32; THREADS] {
        let mut touched = [u32::MAX; THREADS];
        touched[me] = self.tick(me);
        touched
    }
}
