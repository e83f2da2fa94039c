//! Release/acquire memory, with vector clocks as views.
//!
//! Each word keeps all its stores, in modification order. A thread *knows of* a store if something that
//! happens before the thread's next step made or read it. It may read any store from the newest that it
//! knows of on, and may put a store of its own after any of those, but never between a read-modify-write
//! and the store that it read.
//!
//! A thread has three views: what it knows now, what an acquire fence would add, and what its last
//! release fence covered.
//!
//! A SeqCst access acquires and releases. It has no place in a total order, since no processor keeps it in one
//! with the plain accesses around it. But every processor gives it two things that C11 does not: its store stays
//! after its thread's earlier loads, and its load stays before the later stores. So it passes on, to whoever
//! reads those stores, what a barrier has put before the stores that were loaded. And an update takes its place after
//! those earlier stores.
//!
//! For the [`state`]'s digest, a store is named by its thread's history, and a load learns that name. All views
//! follow from that. A word's version is the sum of its pairs of neighbouring stores, and of its non-atomic reads.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

use walbuf::checking::{Site, Var};

use crate::engine::THREADS;
use crate::engine::digest::Digest;
use crate::engine::state::{self, Kind, Object};

/// The two models differ in one rule: what carries a release store's effect on to later stores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MemoryModel {
    /// Only read-modify-writes do. This is Rust's model, and the weaker of the two.
    #[default]
    Cpp20,
    /// So do the same thread's later stores to the word, as in C11. Published litmus results assume this.
    Rc11,
}

/// For each thread, how many of its steps are known.
#[derive(Clone, Copy, Default)]
pub struct View([u32; THREADS]);

impl View {
    #[inline]
    pub fn join(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            *own = other.max(*own);
        }
    }
}

#[derive(Clone, Copy, Default)]
struct ThreadViews {
    current: View,
    acquire: View,
    release: View,
    /// What the loads before its last release fence would have acquired.
    loaded_before_release: View,
    /// What a read-modify-write that began with its last load puts before its store.
    before_last_load: View,
}

/// A store, among those of all words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StoreId(usize);

pub struct Store {
    pub value: u64,
    pub thread: usize,
    /// Zero for the setup's stores, of which only a word's last can be read.
    pub name: Digest,
    /// `None` for a word's first value.
    pub site: Option<Site>,
    /// How many stores to its word ran before it.
    pub timestamp: u32,
    /// How often each thread has read it when a newer store existed.
    pub stale_reads: [u8; THREADS],
    /// Its neighbours in modification order.
    older: Option<StoreId>,
    newer: Option<StoreId>,
    /// Whether a read-modify-write has read it, so that nothing else can follow it directly.
    modified: bool,
    /// What an acquiring load of it learns.
    message: View,
    /// The part of that which a barrier has put before it. POWER passes on only this, and not the store itself.
    preceded_by: View,
    /// The step at which each thread first made or read it.
    touched: [u32; THREADS],
}

/// A store that is about to be made.
pub struct NewStore {
    pub site: Site,
    pub value: u64,
    pub ordering: Ordering,
    /// The store that it directly follows in modification order.
    pub after: StoreId,
    /// Whether it is the second half of a read-modify-write, which has read that store.
    pub modifies: bool,
}

struct WordState {
    var: Var,
    newest: StoreId,
    stores: u32,
    /// The step of each thread's last non-atomic read.
    read_plainly: View,
}

/// What a plain store or a non-atomic read is not ordered after.
pub enum Race {
    Store { thread: usize, site: Option<Site> },
    PlainRead { thread: usize },
}

#[derive(Default)]
pub struct Memory {
    pub model: MemoryModel,
    threads: [ThreadViews; THREADS],
    words: Vec<WordState>,
    stores: Vec<Store>,
    /// What all SeqCst fences so far have known.
    fenced: View,
    /// Under RC11, what each thread has released through each word.
    released: BTreeMap<(usize, usize), View>,
}

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Acquire | AcqRel | SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Release | AcqRel | SeqCst)
}

pub fn word_object(word: usize) -> Object {
    Object::new(Kind::Word, word)
}

/// A name for what the present thread does next, which nothing else has.
fn next_name() -> Digest {
    state::with(|state| state.learn(Digest::ZERO)).unwrap_or_default()
}

fn add_to_version(word: usize, added: impl FnOnce() -> Digest) {
    state::with(|state| {
        let version = state.consult(word_object(word));
        state.set_version(word_object(word), version + added());
    });
}

impl Store {
    /// Whether another store may come directly after this one.
    pub fn can_be_followed(&self) -> bool {
        !self.modified
    }

    /// The next store in modification order.
    pub fn newer(&self) -> Option<StoreId> {
        self.newer
    }
}

impl std::ops::Index<StoreId> for Memory {
    type Output = Store;

    #[inline]
    fn index(&self, id: StoreId) -> &Store {
        &self.stores[id.0]
    }
}

impl Memory {
    pub fn clear(&mut self) {
        self.words.clear();
        self.stores.clear();
        self.released.clear();
        self.threads = Default::default();
        self.fenced = View::default();
    }

    /// A new word. With no `creator`, it has held `value` since before any thread began.
    pub fn new_word(&mut self, creator: Option<usize>, var: Var, value: u64) -> usize {
        let touched = creator.map_or([0; THREADS], |me| self.touch_now(me));
        let newest = StoreId(self.stores.len());
        let mut name = Digest::ZERO;
        if creator.is_some() {
            state::create(word_object(self.words.len()));
            name = next_name();
        }
        self.stores.push(Store {
            value,
            thread: creator.unwrap_or(0),
            name,
            site: None,
            timestamp: 0,
            stale_reads: [0; THREADS],
            older: None,
            newer: None,
            modified: false,
            message: View::default(),
            preceded_by: View::default(),
            touched,
        });
        self.words.push(WordState { var, newest, stores: 1, read_plainly: View::default() });
        self.words.len() - 1
    }

    pub fn has_word(&self, word: usize) -> bool {
        word < self.words.len()
    }

    #[inline]
    pub fn var(&self, word: usize) -> Var {
        self.words[word].var
    }

    /// The last store in modification order.
    #[inline]
    pub fn newest(&self, word: usize) -> StoreId {
        self.words[word].newest
    }

    /// Whether the newest store is the only one that `me` may read.
    #[inline]
    pub fn is_up_to_date(&self, me: usize, word: usize) -> bool {
        self.older_and_readable(me, self.newest(word)).is_none()
    }

    /// The stores that `me` may read, the newest first.
    pub fn readable(&self, me: usize, word: usize) -> impl Iterator<Item = StoreId> + Clone {
        std::iter::successors(Some(self.newest(word)), move |&id| self.older_and_readable(me, id))
    }

    /// The store before `id`, unless `me` knows of `id`.
    #[inline]
    fn older_and_readable(&self, me: usize, id: StoreId) -> Option<StoreId> {
        let (store, view) = (&self[id], &self.threads[me].current);
        let older = store.older?;
        let known = store.touched.iter().zip(&view.0).any(|(touched, known)| touched <= known);
        if known { None } else { Some(older) }
    }

    /// The timestamps of the stores that `me` may read, but could not after an acquire fence.
    pub fn outdated_by_loads(&self, me: usize, word: usize) -> Vec<u32> {
        let view = &self.threads[me].acquire;
        let is_known =
            |&id: &StoreId| self[id].touched.iter().zip(&view.0).any(|(touched, known)| touched <= known);
        self.readable(me, word).skip_while(|id| !is_known(id)).skip(1).map(|id| self[id].timestamp).collect()
    }

    /// Whether `me` has made or read a store before.
    #[inline]
    pub fn has_touched(&self, me: usize, id: StoreId) -> bool {
        self[id].touched[me] != u32::MAX
    }

    /// Reads a store.
    pub fn load(&mut self, me: usize, id: StoreId, ordering: Ordering) {
        let views = &mut self.threads[me];
        views.before_last_load = views.current;
        if ordering == SeqCst {
            views.before_last_load.join(&views.acquire);
        }
        let now = self.tick(me);
        let (store, views) = (&mut self.stores[id.0], &mut self.threads[me]);
        store.touched[me] = store.touched[me].min(now);
        if store.newer.is_some() {
            store.stale_reads[me] = store.stale_reads[me].saturating_add(1);
        }
        state::learn(|| store.name);
        views.acquire.join(&store.message);
        if acquires(ordering) {
            views.current.join(&store.message);
        }
        if ordering == SeqCst {
            views.release.join(&store.preceded_by);
        }
    }

    /// Adds a store.
    pub fn store(&mut self, me: usize, word: usize, new: NewStore) -> StoreId {
        let preceded_by = self.preceding(me, &new);
        let touched = self.touch_now(me);
        let mut message = self.message(me, word, &new);
        message.join(&preceded_by);
        let id = StoreId(self.stores.len());
        let older = &mut self.stores[new.after.0];
        assert!(older.can_be_followed(), "a read-modify-write is atomic");
        older.modified = new.modifies;
        let newer = older.newer.replace(id);
        match newer {
            Some(newer) => self.stores[newer.0].older = Some(id),
            None => self.words[word].newest = id,
        }
        let name = next_name();
        add_to_version(word, || {
            let older = self[new.after].name;
            match newer.map(|newer| self[newer].name) {
                Some(newer) => older.then(name) + name.then(newer) - older.then(newer),
                None => older.then(name),
            }
        });
        self.stores.push(Store {
            value: new.value,
            thread: me,
            name,
            site: Some(new.site),
            timestamp: self.words[word].stores,
            stale_reads: [0; THREADS],
            older: Some(new.after),
            newer,
            modified: false,
            message,
            preceded_by,
            touched,
        });
        self.words[word].stores += 1;
        id
    }

    /// What a barrier puts before a new store, or before the stores whose release sequence it carries on.
    fn preceding(&self, me: usize, new: &NewStore) -> View {
        let views = &self.threads[me];
        let mut preceding = views.release;
        if new.modifies {
            preceding.join(&self[new.after].preceded_by);
        }
        if releases(new.ordering) {
            preceding.join(if new.modifies { &views.before_last_load } else { &views.current });
        }
        if new.ordering == SeqCst && !new.modifies {
            preceding.join(&views.acquire);
        }
        preceding
    }

    /// What a new store releases, and what the release sequences that it carries on do.
    fn message(&mut self, me: usize, word: usize, new: &NewStore) -> View {
        let views = &self.threads[me];
        let mut message = if releases(new.ordering) { views.current } else { views.release };
        if self.model == MemoryModel::Rc11 {
            let earlier = self.released.entry((me, word)).or_default();
            earlier.join(&message);
            message = *earlier;
        }
        if new.modifies {
            message.join(&self[new.after].message);
        }
        message
    }

    /// Marks the step that `me` has just taken as a non-atomic read.
    pub fn mark_plain_read(&mut self, me: usize, word: usize) {
        self.words[word].read_plainly.0[me] = self.threads[me].current.0[me];
        let name = next_name();
        add_to_version(word, || name);
    }

    /// The newest store, if it does not happen before `me`'s next step.
    #[inline]
    pub fn race_with_store(&self, me: usize, word: usize) -> Option<Race> {
        let Store { thread, site, touched, .. } = self[self.newest(word)];
        (touched[thread] > self.threads[me].current.0[thread]).then_some(Race::Store { thread, site })
    }

    /// A non-atomic read that does not happen before `me`'s next step.
    pub fn race_with_plain_read(&self, me: usize, word: usize) -> Option<Race> {
        let (reads, view) = (&self.words[word].read_plainly, &self.threads[me].current);
        let thread = reads.0.iter().zip(&view.0).position(|(read, known)| read > known)?;
        Some(Race::PlainRead { thread })
    }

    /// Whether `me` has had a release fence after a load that would have acquired the newest store.
    pub fn is_fenced_after_store(&self, me: usize, word: usize) -> bool {
        let Store { thread, touched, .. } = self[self.newest(word)];
        touched[thread] <= self.threads[me].loaded_before_release.0[thread]
    }

    /// The same for every non-atomic read that does not happen before `me`'s next step.
    pub fn is_fenced_after_plain_reads(&self, me: usize, word: usize) -> bool {
        let mut known = self.threads[me].current;
        known.join(&self.threads[me].loaded_before_release);
        self.words[word].read_plainly.0.iter().zip(known.0).all(|(&read, known)| read <= known)
    }

    pub fn forget_plain_reads(&mut self, word: usize) {
        self.words[word].read_plainly = View::default();
    }

    /// Keeps `me` from reading any store but the newest, and acquires nothing.
    pub fn touch_newest(&mut self, me: usize, word: usize) {
        let now = self.tick(me);
        let store = &mut self.stores[self.words[word].newest.0];
        store.touched[me] = store.touched[me].min(now);
        state::learn(|| store.name.then(word));
    }

    pub fn fence(&mut self, me: usize, ordering: Ordering) {
        let views = &mut self.threads[me];
        if acquires(ordering) {
            views.current.join(&views.acquire);
        }
        if ordering == SeqCst {
            state::change(Object::FENCES);
            views.current.join(&self.fenced);
            self.fenced = views.current;
        }
        if releases(ordering) {
            views.release.join(&views.current);
            views.loaded_before_release = views.acquire;
        }
    }

    /// What `me` hands on through an unlock, a spawn or its end.
    pub fn view(&self, me: usize) -> View {
        self.threads[me].current
    }

    pub fn learn(&mut self, me: usize, view: &View) {
        self.threads[me].current.join(view);
    }

    #[inline]
    pub fn tick(&mut self, me: usize) -> u32 {
        self.threads[me].current.0[me] += 1;
        self.threads[me].current.0[me]
    }

    #[inline]
    fn touch_now(&mut self, me: usize) -> [u32; THREADS] {
        let mut touched = [u32::MAX; THREADS];
        touched[me] = self.tick(me);
        touched
    }
}
