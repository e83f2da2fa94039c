//! A digest of the state of the execution in progress, by which a reduced search knows it again.
//!
//! Threads are deterministic, so all that a thread holds follows from its *history*: the sequence of what
//! it has learned from outside itself. Everything that threads share is an *object*, with a *version* from
//! which its contents follow. The state's digest is the sum of all histories and versions. So it does not
//! tell in which order the threads ran, unless that made a difference to one of them.
//!
//! Whoever lets a thread at an object must keep to three rules:
//!
//! 1. [`consult`] the object before anything depends on it.
//! 2. Have the thread [`learn`] whatever it takes away.
//! 3. Give the object a new version if it changes.
//!
//! Outside a reduced search, and while one thread sets up or finishes, none of this does anything.

use std::cell::{Cell, RefCell};
use std::hash::Hash;

use super::THREADS;
use super::digest::Digest;

thread_local! {
    static IS_TRACKED: Cell<bool> = const { Cell::new(false) };
    static STATE: RefCell<State> = RefCell::default();
}

/// The kinds of thing that threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Mutex,
    Condvar,
    Semaphore,
    /// What all SeqCst fences have known.
    Fences,
    /// What a subject's rules keep.
    Rules,
    /// A [`Shared`](super::Shared).
    Rig,
}

const KINDS: usize = Kind::Rig as usize + 1;

/// One thing that threads share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    kind: Kind,
    index: u32,
}

impl Object {
    pub const FENCES: Self = Self::new(Kind::Fences, 0);
    pub const RULES: Self = Self::new(Kind::Rules, 0);

    pub const fn new(kind: Kind, index: usize) -> Self {
        Self { kind, index: index as u32 }
    }
}

/// Something outside a thread that one of its steps depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// An object's version.
    Version(Object),
    /// The name of the store that a load of this word reads. The load depends on nothing else.
    Load { word: u32 },
    /// One of so many stores, of which all but the first count as stale.
    Store { options: u32 },
    /// One of so many options, such as faults.
    Choice { options: u32 },
}

/// A question, and the answer that it got.
#[derive(Clone, Copy)]
pub struct Input {
    pub question: Question,
    pub answer: Digest,
}

#[derive(Clone, Copy, Default)]
struct ObjectState {
    /// Zero as the setup has left it.
    version: Digest,
    /// The last step that has consulted it.
    consulted_in: u32,
}

/// The digests of one execution.
#[derive(Default)]
pub struct State {
    histories: [Digest; THREADS],
    objects: [Vec<ObjectState>; KINDS],
    versions: Digest,
    /// The present step: its number from 1, its thread, and what it has depended on so far.
    step: u32,
    thread: usize,
    inputs: Vec<Input>,
}

impl State {
    /// The digest of the whole state.
    pub fn digest(&self) -> Digest {
        self.histories.into_iter().fold(self.versions, |sum, history| sum + history)
    }

    pub fn history(&self, thread: usize) -> Digest {
        self.histories[thread]
    }

    pub fn version(&self, object: Object) -> Digest {
        self.objects[object.kind as usize].get(object.index as usize).map_or(Digest::ZERO, |it| it.version)
    }

    /// What the present step has depended on so far.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// Whether the present step has consulted an object, and so may have changed it.
    pub fn has_consulted(&mut self, object: Object) -> bool {
        self.object(object).consulted_in == self.step
    }

    pub fn begin_step(&mut self, thread: usize) {
        self.step += 1;
        self.thread = thread;
        self.inputs.clear();
        self.learn(Digest::ZERO);
    }

    #[inline]
    pub fn add_input(&mut self, question: Question, answer: impl Into<Digest>) {
        self.inputs.push(Input { question, answer: answer.into() });
    }

    /// Notes that the present step depends on an object, and returns its version.
    #[inline]
    pub fn consult(&mut self, object: Object) -> Digest {
        let step = self.step;
        let ObjectState { version, consulted_in } = self.object(object);
        let version = *version;
        // Whatever the object becomes later in this step follows from this answer.
        if std::mem::replace(consulted_in, step) != step {
            self.add_input(Question::Version(object), version);
        }
        version
    }

    /// Adds to the present thread's history, and returns that. No other moment of any thread has it.
    #[inline]
    pub fn learn(&mut self, item: impl Into<Digest>) -> Digest {
        let history = &mut self.histories[self.thread];
        *history = history.then(item);
        *history
    }

    /// Gives an object, which has been consulted, another version.
    #[inline]
    pub fn set_version(&mut self, object: Object, version: Digest) {
        let old = std::mem::replace(&mut self.object(object).version, version);
        self.versions += version - old;
    }

    #[inline]
    fn object(&mut self, object: Object) -> &mut ObjectState {
        let (objects, index) = (&mut self.objects[object.kind as usize], object.index as usize);
        if index >= objects.len() {
            objects.resize(index + 1, ObjectState::default());
        }
        &mut objects[index]
    }
}

/// Starts tracking, once the setup has ended. `setup` stands for the choices that it has made.
pub fn start(setup: Digest) {
    IS_TRACKED.set(true);
    STATE.with_borrow_mut(|state| {
        state.histories = std::array::from_fn(|thread| setup.then(thread));
        for objects in &mut state.objects {
            objects.clear();
        }
        state.versions = Digest::ZERO;
        state.step = 0;
    });
}

/// Stops tracking, for the rest of the execution.
pub fn stop() {
    IS_TRACKED.set(false);
}

/// Runs `work`, which only describes the execution. What it looks at is no part of the thread's history.
pub fn untracked<T>(work: impl FnOnce() -> T) -> T {
    let was_tracked = IS_TRACKED.replace(false);
    let result = work();
    IS_TRACKED.set(was_tracked);
    result
}

#[inline]
pub fn is_tracked() -> bool {
    IS_TRACKED.get()
}

/// Runs `work` on the digests, if they are tracked.
#[inline]
pub fn with<T>(work: impl FnOnce(&mut State) -> T) -> Option<T> {
    if is_tracked() { STATE.try_with(|state| work(&mut state.borrow_mut())).ok() } else { None }
}

/// The present step depends on an object.
#[inline]
pub fn consult(object: Object) {
    with(|state| state.consult(object));
}

/// The present thread takes something away from an object that it has consulted, or from a choice.
#[inline]
pub fn learn<T: Into<Digest>>(item: impl FnOnce() -> T) {
    with(|state| state.learn(item()));
}

/// The present thread learns this one fact about an object, which is returned.
pub fn read_fact<T: Hash>(object: Object, fact: T) -> T {
    consult(object);
    learn(|| Digest::of(&fact));
    fact
}

/// The present thread may learn anything about an object.
pub fn read(object: Object) {
    with(|state| {
        let version = state.consult(object);
        state.learn(version)
    });
}

/// It may also change the object in any way. The new contents follow from its history.
pub fn change(object: Object) {
    with(|state| {
        let version = state.consult(object);
        let history = state.learn(version);
        state.set_version(object, history);
    });
}

/// It gives an object these contents, and learns nothing by that.
#[inline]
pub fn replace(object: Object, contents: impl FnOnce() -> Digest) {
    with(|state| {
        state.consult(object);
        state.set_version(object, contents().then(object.kind as usize).then(object.index as usize));
    });
}

/// It has made an object. Another order of the threads may give that object's index to another, so its first
/// version must differ from every other object's.
pub fn create(object: Object) {
    with(|state| {
        state.object(object).consulted_in = state.step;
        let history = state.learn(Digest::ZERO);
        state.set_version(object, history);
    });
}
