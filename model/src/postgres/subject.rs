//! A tree as a subject of the checker. This process builds, and each search runs in a [`child`](super::child).

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::build::{Build, Compiler, Extension, Linked};
use super::child::{Order, Reply};
use super::host::library::Library;
use super::host::places::Place;
use super::limits::{ASSUMPTIONS, NOT_MODELLED};
use super::subsystems::{self, USERS_SUBSYSTEM};
use super::{Tree, barriers, self_test};
use crate::check::{Campaign, Job, Verdict};
use crate::checker::{
    Barrier, Compiled, Coverage, Doubt, Request, SearchResult, Subject, Task, TreeFacts, Unreached, Wanted,
};
use crate::property::Property;
use crate::scenarios::Scenario;
use crate::tree_options::{CHILD_COMMAND, TreeOptions};

/// How often a child's parent looks whether it is still wanted.
const TICK: Duration = Duration::from_millis(20);

/// A tree that is built.
pub struct TreeCode {
    options: TreeOptions,
    build: Build,
    /// Every library so far. Each has more of the tree's files than the one before.
    libraries: Mutex<Vec<Arc<Loaded>>>,
}

struct Loaded {
    linked: Linked,
    library: &'static Library,
    /// Whether later builds start with its files.
    is_remembered: AtomicBool,
}

impl Loaded {
    fn new(linked: Linked) -> Result<Arc<Self>> {
        let library = Library::load(&linked.path())?;
        Ok(Arc::new(Self { linked, library, is_remembered: AtomicBool::new(false) }))
    }
}

impl TreeCode {
    /// Builds a tree. `announce` is told of work that takes a while.
    pub fn build(options: TreeOptions, announce: impl Fn(&str)) -> Result<Self> {
        let mut known = subsystems::all().iter().map(|subsystem| subsystem.name).collect_vec();
        known.extend(options.harness.as_ref().map(|_| USERS_SUBSYSTEM));
        if let Some(name) = options.subsystems.iter().find(|name| !known.contains(&name.as_str())) {
            bail!("no such subsystem: {name}; the subsystems are {}", known.join(", "));
        }
        let build = Build {
            tree: Tree::open(&options.tree)?,
            compiler: Compiler::find(options.cc.as_deref())?,
            configure_options: options.configure.clone(),
            user_file: options.harness.clone(),
            jobs: options.jobs,
        };
        let libraries = Mutex::new(vec![Loaded::new(build.run(announce)?)?]);
        Ok(Self { options, build, libraries })
    }

    fn libraries(&self) -> MutexGuard<'_, Vec<Arc<Loaded>>> {
        self.libraries.lock().expect("nothing panics with this lock")
    }

    fn newest(&self) -> Arc<Loaded> {
        Arc::clone(self.libraries().last().expect("there is one from the start"))
    }

    pub(super) fn library(&self) -> &'static Library {
        self.newest().library
    }

    fn ask(&self, request: &Request, is_self_test: bool, cancel: &AtomicBool) -> Option<SearchResult> {
        let result = self.ask_until_defined(request, is_self_test, cancel).unwrap_or_else(|error| {
            Some(SearchResult::unanswered(request).doubted(Doubt::CutShort(format!("{error:#}"))))
        })?;
        let subsystem = self.library().script(&request.scenario).map(|script| script.subsystem.into());
        Some(SearchResult { subsystem, ..result })
    }

    /// Has a child answer. If that comes to an undefined name, the file that defines it is added, and another
    /// child tries again.
    fn ask_until_defined(
        &self,
        request: &Request,
        is_self_test: bool,
        cancel: &AtomicBool,
    ) -> Result<Option<SearchResult>> {
        let Build { tree, compiler, .. } = &self.build;
        let subject = format!(
            "PostgreSQL {}, built by {}, with {}",
            tree.version, compiler.version, self.options.program
        );
        loop {
            let loaded = self.newest();
            let order = Order {
                library: loaded.linked.path(),
                request: request.clone(),
                is_self_test,
                subject: subject.clone(),
                options: self.options.for_replay()?,
            };
            let Some(Reply { mut result, undefined }) = run_child(&order, cancel)? else { return Ok(None) };
            let (Some(Doubt::Unsupported(what)), Some(name)) = (&mut result.doubt, undefined) else {
                // Files with which a server cannot even start must not spoil the next run.
                if result.verdict != Verdict::Unsupported && !loaded.is_remembered.swap(true, Relaxed) {
                    self.build.remember(&loaded.linked)?;
                }
                return Ok(Some(result));
            };
            if let Some(reason) = self.add_definition(&loaded, &name)? {
                *what += &format!(", {reason}. Define it in a C file, and pass that as --harness FILE");
                return Ok(Some(result));
            }
        }
    }

    /// Sees to a newer library than `used`, or says why none can have `name`.
    fn add_definition(&self, used: &Arc<Loaded>, name: &str) -> Result<Option<String>> {
        let mut libraries = self.libraries();
        if libraries.last().is_some_and(|newest| Arc::ptr_eq(newest, used)) {
            match self.build.extend(&used.linked, name)? {
                Extension::Linked(linked) => libraries.push(Loaded::new(linked)?),
                Extension::Refused(reason) => return Ok(Some(reason)),
            }
        }
        Ok(None)
    }
}

/// Runs a child to its end, unless `cancel` is set first.
fn run_child(order: &Order, cancel: &AtomicBool) -> Result<Option<Reply>> {
    // This is still the running program if its file has been replaced.
    let mut command = Command::new("/proc/self/exe");
    command.arg(CHILD_COMMAND).arg(serde_json::to_string(order)?);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start a process for the search")?;
    // Closing this ends the child.
    let _lifeline = child.stdin.take();
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait_with_output()));
    let output = loop {
        match ended.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) if cancel.load(Relaxed) => return Ok(None),
            Err(RecvTimeoutError::Timeout) => {}
            output => break output??,
        }
    };
    ensure!(
        output.status.success(),
        "the search's process ended with {} and no result, as it does if the tree's code stores through a wild \
         pointer. {}",
        output.status,
        output.stderr.trim_ascii().escape_ascii()
    );
    Ok(Some(serde_json::from_slice(&output.stdout)?))
}

impl Subject for TreeCode {
    fn scenarios(&self) -> Vec<&'static Scenario> {
        let chosen = &self.options.subsystems;
        let scripts = self.library().scripts.iter();
        let scripts =
            scripts.filter(|script| chosen.is_empty() || chosen.iter().any(|name| name == script.subsystem));
        scripts.map(|script| script.scenario()).collect()
    }

    fn properties(&self) -> Vec<Property> {
        subsystems::properties().to_vec()
    }

    fn search(&self, request: &Request, cancel: &AtomicBool) -> Option<SearchResult> {
        if let (Task::QuickPass(..), Wanted::Counterexample(_)) = (&request.task, &request.wanted) {
            // Few fail, and a verdict alone is much quicker.
            let result = self.ask(&Request { wanted: Wanted::Verdict, ..request.clone() }, false, cancel)?;
            if result.verdict != Verdict::Violated {
                return Some(result);
            }
        }
        self.ask(request, false, cancel)
    }

    /// Nobody has checked this tree before, so it gets a whole campaign.
    fn survey(&self, scenarios: &[&'static Scenario], campaign: &Campaign) -> Vec<Job> {
        Campaign { deep: false, ..*campaign }.jobs(scenarios)
    }

    fn barriers(&self, surveyed: &Coverage) -> Vec<Barrier> {
        surveyed.sites.iter().sorted_by_key(|barrier| barriers::line_of(&barrier.site)).cloned().collect()
    }

    fn self_test(&self) -> Option<SearchResult> {
        let result = self.ask(&self_test::request(), true, &AtomicBool::new(false))?;
        Some(SearchResult { scenario: "self-test".into(), ..result })
    }

    fn tree_facts(&self) -> Option<TreeFacts> {
        Some(TreeFacts {
            postgres: self.build.tree.version.clone(),
            compiler: self.build.compiler.version.clone(),
            added_files: self.newest().linked.added.clone(),
            assumptions: ASSUMPTIONS,
            not_modelled: NOT_MODELLED,
        })
    }

    fn compiled(&self) -> Compiled {
        let Loaded { linked, library, .. } = &*self.newest();
        let starts = library.places.blocks.iter().map(|block| block.lines[0]);
        let files_of =
            |name| subsystems::all().iter().find(|it| it.name == name).map_or(&[][..], |it| &it.files);
        Compiled {
            files: subsystems::checked_files()
                .map(String::from)
                .chain(linked.added.iter().cloned())
                .collect(),
            functions: starts.map(|place| (place.file, place.function)).collect(),
            barriers: library.places.fences.iter().map(|&(place, kind)| kind.at(place)).collect(),
            checked_by: library
                .scripts
                .iter()
                .map(|script| (script.name, files_of(script.subsystem)))
                .collect(),
            inputs: linked.inputs,
        }
    }

    fn unreached(&self, run: &Coverage) -> Option<Unreached> {
        let places = &self.library().places;
        let is_checked = |place: &Place| {
            subsystems::checked_files().any(|path| path.rsplit('/').next() == Some(place.file))
        };
        let fences: BTreeSet<Place> =
            places.fences.iter().map(|&(place, _)| place).filter(is_checked).collect();
        let barriers = fences.iter().map(Place::to_string).filter(|site| !run.has_site(site)).collect();
        let mut unreached = Unreached { barriers, ..Unreached::default() };

        let starts = places.blocks.iter().map(|block| block.lines[0]).filter(is_checked);
        let (started, others): (Vec<Place>, Vec<Place>) =
            starts.partition(|place| run.has_line(place.file, place.line));
        let functions_run: BTreeSet<_> = started.iter().map(|place| (place.file, place.function)).collect();
        for place in others {
            if functions_run.contains(&(place.file, place.function)) {
                unreached.lines.entry(place.file).or_default().insert(place.line);
            } else {
                unreached.functions.entry(place.file).or_default().insert(place.function);
            }
        }
        let lines = places.blocks.iter().flat_map(|block| &block.lines).filter(|place| is_checked(place));
        for (file, line) in lines.map(|place| (place.file, place.line)).unique() {
            let count = unreached.lines_of_code.entry(file).or_default();
            count.all += 1;
            if run.has_line(file, line) {
                count.run += 1;
            }
        }
        Some(unreached)
    }
}
