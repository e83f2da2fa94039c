//! A server in miniature: the library's code as several backends, on the engine's threads.
//!
//! It boots once and runs the scenario's setup once, with no engine. Each execution starts from what those
//! leave, runs the backends under the engine, and ends with one backend in which each subsystem finishes, or
//! recovers from a crash.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::backends::Backends;
use super::calls;
use super::data_folder::DataFolder;
use super::faults::{self, Fault};
use super::finding::Clues;
use super::interface::{Function, HEAP_BYTES, Host, MAX_BACKENDS, PAGE};
use super::library::{Library, Script};
use super::memory::SharedMemory;
use super::names::Names;
use super::places::{Block, Caller, PlaceId};
use super::races::Races;
use super::sites::Sites;
use super::time_outs::TimeOut;
use crate::buffers;
use crate::checker::{Coverage, Request, Weakening};
use crate::disk::Crash;
use crate::engine::weak::{Order, Weak};
use crate::engine::{Plan, Shared};
use crate::postgres::barriers::BarrierKind;
use crate::postgres::subsystems::wal::{Inserting, Log};
use crate::property::Property;

const SHARED_BYTES: usize = 1 << 20;
/// The blocks of C that one execution may run. The largest scenario needs a hundredth of this.
const FUEL: u64 = 5_000_000;

thread_local!(static SERVER: RefCell<Option<Server>> = const { RefCell::new(None) });

/// The library's code must not run inside `work`, and the engine must not switch threads there.
#[inline]
pub fn with<T>(work: impl FnOnce(&mut Server) -> T) -> T {
    let result = SERVER.try_with(|server| work(server.borrow_mut().as_mut().expect("a server has started")));
    result.expect("the thread is not ending")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Booting or setting up, with no engine.
    Preparing,
    /// The scenario's backends run.
    Concurrent,
    /// The last backend runs alone, so the engine hears only of its result.
    Finishing,
}

/// Why an execution ends early.
#[derive(Clone)]
pub enum Ending {
    Violation(Property, String),
    Unsupported(String),
}

/// What a backend carries from one call of ours to the next.
#[derive(Clone, Default)]
pub struct BackendState {
    /// The cell that it has loaded as the seed of a compare-and-swap.
    pub seed: Option<usize>,
    /// Whether its last step was at a page, with no barrier since.
    pub is_at_page: bool,
    /// The record that it is in `XLogInsertRecord` with.
    pub inserting: Option<Inserting>,
    /// The words of its own memory whose copy could have had another value, and where each was made.
    pub uncertain: Vec<(usize, PlaceId)>,
    /// Where it last slept for a set time.
    pub slept_at: Option<PlaceId>,
    /// The offsets in files that it has read, and has not yet had compared with the log.
    pub file_reads: Vec<Range<usize>>,
}

/// A load or a store.
#[derive(Clone)]
pub struct Access {
    pub bytes: Range<usize>,
    pub caller: Caller,
    pub order: Order,
    /// Whether it is no atomic operation.
    pub is_plain: bool,
}

pub struct Server {
    pub library: &'static Library,
    pub script: &'static Script,
    /// The library's code reads and writes it too.
    pub host: *mut Host,
    pub phase: Phase,
    pub backends: Backends,
    pub states: Vec<BackendState>,
    pub memory: SharedMemory,
    /// A store whose hook has run, and whose value is yet to be collected.
    pub pending: Option<Access>,
    pub log: Log,
    pub disk: Shared<DataFolder>,
    /// Those two as the setup left them.
    first_log: Log,
    first_disk: DataFolder,
    pub(super) unstarted_memory: Vec<u8>,
    /// How many system calls the engine has made fail.
    pub(super) failed_calls: Shared<u32>,
    /// How the server has ended, if it has.
    pub(super) crash: Option<Crash>,
    /// For each backend, a bit for each signal that is yet to arrive.
    pub signals: Shared<[u32; MAX_BACKENDS + 1]>,
    pub time_outs: Vec<TimeOut>,
    /// The steps that play a part in the scenario's finding.
    pub clues: Clues,
    /// Whether the scenario's finding, if it has one, is no violation.
    pub allows_finding: bool,
    /// What the harness names while it boots.
    pub names: Names,
    pub sites: Sites,
    pub weakened: Vec<Weakening>,
    /// The barriers that backends have come to beside others.
    pub barriers: FxHashSet<(PlaceId, BarrierKind)>,
    pub races: Races,
    /// Whether an execution was abandoned because [`cells`] had learned something.
    pub has_learned: bool,
    /// How booting or the setup has failed. Every execution then ends in that way.
    pub(super) early_ending: Option<Ending>,
    /// The first name that a backend has come to, and that no compiled file defines.
    pub undefined: Option<&'static str>,
    /// A variable that was changed with no hook.
    unseen_store: Option<String>,
}

fn leak_zeros(length: usize) -> *mut u8 {
    const ALIGNMENT: usize = 4096;
    let bytes = vec![0_u8; length + ALIGNMENT].leak();
    let skipped = bytes.as_ptr().align_offset(ALIGNMENT);
    bytes[skipped..].as_mut_ptr()
}

/// Boots the library and sets `script` up. A process can do so once, as the library's data is not reset.
pub fn start(library: &'static Library, script: &'static Script, request: &Request) -> Parked {
    faults::catch(library);
    let host = Box::into_raw(Box::new(Host {
        shared: leak_zeros(SHARED_BYTES),
        shared_capacity: SHARED_BYTES,
        shared_used: 0,
        shared_modelled: 0,
        watched_start: 0,
        watched_end: 0,
        heaps: leak_zeros((MAX_BACKENDS + 2) * HEAP_BYTES),
        coverage: leak_zeros(library.places.code().len()),
        fuel: FUEL,
        buffers: script.buffers,
        end_of_timeline: 0,
        flushed_before_crash: 0,
        system_identifier: 0,
        first_checkpoint: 0,
        redo_offset: 0,
        page_magic: 0,
        page_flags: 0,
        lock_holders_mask: 0,
        calls: calls::TABLE,
    }));
    SERVER.set(Some(Server::new(library, script, host, request)));

    let is_well = || with(|server| server.early_ending.is_none());
    // SAFETY: the host is never freed, and its calls find the server that was just set.
    let boot = |step| call_library(|| unsafe { (library.boot)(host, step) });
    library.boot_steps.iter().copied().take_while(|_| is_well()).for_each(boot);
    with(|server| {
        server.begin_log();
        server.keep_unstarted_memory();
        server.fork();
    });
    library.startup_steps.iter().take_while(|_| is_well()).for_each(|&step| run_backend(0, step));
    if is_well() {
        // The postmaster's variables are those that a new backend starts with.
        with(|server| server.switch_to(0));
        boot(library.users_startup);
    }
    with(|server| {
        server.fork();
        server.require_started_modules();
    });
    if let Some(setup) = script.setup.filter(|_| is_well()) {
        run_backend(0, setup);
    }
    with(|server| {
        let (shared, used) = (server.host().shared, server.host().shared_used);
        // SAFETY: shared memory is never freed, and the library runs only outside `with`.
        server.memory = unsafe { SharedMemory::new(shared, used, std::mem::take(&mut server.names)) };
        server.first_log = server.log.copy();
        server.first_disk = server.disk.lock().clone();
    });
    Parked::from_this_thread()
}

/// The server between two searches, each of which has a thread of its own.
pub struct Parked(pub Server);

// SAFETY: its pointers are to memory that is never freed, and that only the thread which has the server uses.
unsafe impl Send for Parked {}

impl Parked {
    fn from_this_thread() -> Self {
        Self(SERVER.take().expect("this thread has the server"))
    }

    /// Runs `work`, which may run executions, on this thread.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> (T, Self) {
        faults::catch(self.0.library);
        SERVER.set(Some(self.0));
        (work(), Self::from_this_thread())
    }
}

/// Runs the library's code, and reports the fault that ends it, if one does.
fn call_library(call: impl FnOnce()) {
    faults::set_in_library(true);
    call();
    faults::set_in_library(false);
    with(|server| {
        server.collect_store();
        match faults::take(server.library) {
            Some((Fault::Undefined(name), caller)) => {
                server.undefined.get_or_insert(name);
                server.unsupported(caller, name);
            }
            Some((Fault::Unsupported(what), caller)) => server.unsupported(caller, &what),
            Some((Fault::Crash(how), caller)) => {
                server.fail(Property::NoPanic, caller, &format!("crashes with {how}"))
            }
            None => {}
        }
    });
}

pub fn run_backend(number: usize, body: Function) {
    let run = with(|server| {
        server.switch_to(number);
        server.library.run
    });
    // SAFETY: the library has booted, and `body` is one of its functions.
    call_library(|| unsafe { run(number as i32, body) });
    with(|server| server.backends.end());
}

/// Sets up one execution.
pub fn plan() -> Plan {
    let (script, early_ending) = with(|server| (server.script, server.early_ending.clone()));
    buffers::watch();
    let mut plan = buffers::log_plan(PAGE).polling();
    with(Server::reset);
    if let Some(ending) = early_ending {
        return plan.thread("setup", move || with(|server| server.end_again(ending)));
    }
    for (index, &(name, body)) in script.backends.iter().enumerate() {
        plan = plan.thread(name, move || {
            if !Weak::must_end() {
                run_backend(index + 1, body);
            }
        });
    }
    plan.finish(finish)
}

/// Runs the subsystems' last steps, alone.
fn finish() {
    let (library, crash) = with(|server| {
        server.look_for_unseen_store();
        server.expect_no_time_out();
        server.phase = Phase::Finishing;
        server.host().shared_modelled = 0;
        if server.script.power_fails {
            server.crash.get_or_insert(Crash::Power);
        }
        (server.library, server.crash)
    });
    let run = |steps: &[Function]| steps.iter().for_each(|&step| run_backend(0, step));
    match crash {
        None => {
            with(|server| {
                server.memory.put_newest();
                server.expect_records_in_place();
            });
            run(&library.finish_steps);
            with(Server::expect_whole_log_durable);
        }
        Some(crash) if with(|server| server.settle_disk(crash)) => run(&library.recovery_steps),
        Some(_) => return,
    }
    with(|server| server.memory.restore());
}

impl Server {
    fn new(library: &'static Library, script: &'static Script, host: *mut Host, request: &Request) -> Self {
        let log = Log::default();
        Self {
            library,
            script,
            host,
            phase: Phase::Preparing,
            // SAFETY: this is the library's data, and the library runs only outside `with`.
            backends: unsafe { Backends::new(library.data.clone(), 1) },
            states: vec![BackendState::default(); script.backends.len() + 1],
            // SAFETY: it has no bytes until the setup has run.
            memory: unsafe { SharedMemory::new(std::ptr::dangling_mut(), 0, Names::default()) },
            pending: None,
            first_log: log.copy(),
            log,
            disk: Shared::new(DataFolder::empty()),
            first_disk: DataFolder::empty(),
            unstarted_memory: Vec::new(),
            failed_calls: Shared::default(),
            crash: None,
            signals: Shared::default(),
            time_outs: Vec::new(),
            clues: Clues::default(),
            allows_finding: request.allows_findings,
            names: Names::default(),
            sites: Sites::new(&library.places),
            weakened: request.weakened.clone(),
            barriers: FxHashSet::default(),
            races: Races::default(),
            has_learned: false,
            early_ending: None,
            undefined: None,
            unseen_store: None,
        }
    }

    pub fn host(&mut self) -> &mut Host {
        // SAFETY: it is never freed, and the library runs only outside `with`.
        unsafe { &mut *self.host }
    }

    /// Takes the library's variables, as they are, for the start of every backend.
    fn fork(&mut self) {
        // SAFETY: as in `new`.
        self.backends = unsafe { Backends::new(self.library.data.clone(), self.states.len()) };
    }

    /// A module that was not started has NULL for its memory, and its callers may quietly do nothing.
    fn require_started_modules(&mut self) {
        let places = &self.library.places;
        let started: BTreeSet<_> =
            self.blocks_run().map(|block| (block.lines[0].file, block.lines[0].function)).collect();
        let mut requests = places.requests.iter().map(|&id| places.get(id));
        if let Some(place) = requests.find(|place| !started.contains(&(place.file, place.function))) {
            self.end(Ending::Unsupported(format!(
                "{} asks for shared memory at {place}, but start-up never calls it. Add it to the tree's list \
                 of modules, or call it from walbuf_startup in a --harness file",
                place.function
            )));
        }
    }

    fn reset(&mut self) {
        self.phase = Phase::Concurrent;
        self.backends.reset();
        self.states.fill(BackendState::default());
        self.memory.reset();
        self.log = self.first_log.copy();
        self.disk = Shared::new(self.first_disk.clone());
        self.failed_calls = Shared::default();
        self.crash = None;
        self.signals = Shared::default();
        self.time_outs.clear();
        self.clues = Clues::default();
        let host = self.host();
        host.shared_modelled = host.shared_used;
        host.fuel = FUEL;
    }

    /// Puts a backend's variables in place.
    pub fn switch_to(&mut self, backend: usize) {
        self.backends.switch_to(backend);
        self.watch_uncertain_words();
    }

    /// The running backend's state.
    #[inline]
    pub fn state(&mut self) -> &mut BackendState {
        &mut self.states[self.backends.running()]
    }

    /// The variable that some execution so far has changed with no hook.
    pub fn look_for_unseen_store(&mut self) -> Option<&str> {
        if self.unseen_store.is_none() {
            self.unseen_store = self.memory.unseen_store().map(|var| var.to_string());
        }
        self.unseen_store.as_deref()
    }

    /// What has run in this process so far.
    pub fn coverage(&mut self) -> Coverage {
        let in_tree = self.barriers.iter().filter(|&&(place, _)| place != 0);
        let sites: BTreeSet<_> =
            in_tree.map(|&(place, kind)| kind.at(self.library.places.get(place))).collect();
        let races = self.races.by_name(&self.memory.names, &self.library.places);
        let mut coverage = Coverage { concurrent_sites: sites.clone(), sites, races, ..Coverage::default() };
        for (file, places) in &self.blocks_run().flat_map(|block| &block.lines).chunk_by(|place| place.file) {
            coverage.lines.entry(file.into()).or_default().extend(places.map(|place| place.line));
        }
        coverage
    }

    /// The blocks that have run.
    fn blocks_run(&mut self) -> impl Iterator<Item = &'static Block> + use<> {
        let coverage = self.host().coverage;
        // SAFETY: `coverage` has a byte for each of the code's, and is never freed.
        self.library.places.blocks.iter().filter(move |block| unsafe { *coverage.add(block.counter) } != 0)
    }
}
