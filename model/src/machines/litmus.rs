//! A counterexample as litmus tests.
//!
//! Each store writes its rank, so the values that a test asks for say which store each load reads.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Machine, assembly, c11, cut, hardware, mapping, text};
use crate::counterexample::Replay;
use crate::engine::weak::Recording;
use crate::graph::{Graph, MemoryAccess, Node, with_race_lost};

/// The names of a test's locations.
pub const LOCATIONS: [&str; 12] = ["x", "y", "z", "p", "q", "s", "t", "u", "v", "w", "m", "n"];
/// The loads that one thread has registers for.
pub const MAX_LOADS: usize = 12;

/// The accesses that make an execution fail.
#[derive(Clone)]
pub struct Litmus {
    graph: Graph,
    /// The names of threads 1 and up.
    names: Vec<&'static str>,
    /// Whether RC11 should forbid it once its weakened orderings are restored.
    pub(super) needs_barrier: bool,
}

/// A file that `--litmus` writes.
#[derive(Clone, Serialize, Deserialize)]
pub struct LitmusFile {
    /// Its path within the folder.
    pub path: String,
    /// Its contents.
    pub text: String,
}

/// A test's threads and its question, for any machine.
pub struct Program {
    pub threads: Vec<Vec<Node>>,
    /// The locations whose last store the question names, and its rank.
    pub last_stores: Vec<LastStore>,
    pub locations: usize,
}

pub struct LastStore {
    pub location: usize,
    pub rank: usize,
}

/// The part of a failing execution that lies on cycles, unless it has none or RC11 forbids it.
pub(super) fn cycles_of(recording: &Recording, is_race: bool) -> Option<Graph> {
    let whole = Graph::of(recording);
    let candidates = if is_race { with_race_lost(&whole) } else { vec![whole] };
    let cycles = candidates.iter().map(Graph::cycles).filter(|graph| !graph.nodes.is_empty());
    cycles.filter(|graph| !c11::forbids(graph)).max_by_key(|graph| c11::forbids(&graph.restored()))
}

impl Litmus {
    /// Cuts a failing execution down. It gives nothing if the failure needs no weak memory, or if the accesses
    /// alone show none.
    pub fn of(replay: &Replay) -> Option<Self> {
        if replay.fails_on_any_machine() || replay.recording.has_tear {
            return None;
        }
        let cycles = cycles_of(&replay.recording, replay.violation.as_ref()?.race)?;
        Self::cut(&cycles, &replay.recording)
    }

    /// It gives nothing if too many accesses are left to write down.
    pub(super) fn cut(cycles: &Graph, recording: &Recording) -> Option<Self> {
        let graph = cut::cut(cycles);
        let program = Program::new(&graph);
        let loads = |nodes: &Vec<Node>| nodes.iter().filter_map(|node| node.access?.reads).count();
        if program.locations > LOCATIONS.len() || program.threads.iter().any(|nodes| loads(nodes) > MAX_LOADS)
        {
            return None;
        }
        Some(Self { needs_barrier: c11::forbids(&graph.restored()), graph, names: recording.threads.clone() })
    }

    /// The same accesses with the orderings that the source has.
    pub(super) fn restored(&self) -> Self {
        Self { graph: self.graph.restored(), needs_barrier: false, ..self.clone() }
    }

    /// The same accesses as the engine has run them, in which a SeqCst one only acquires and releases.
    pub(super) fn as_searched(&self) -> Self {
        let mut test = self.clone();
        for node in test.graph.nodes.iter_mut().filter(|node| node.ordering == SeqCst) {
            node.ordering = match node.access {
                Some(MemoryAccess { writes: None, .. }) => Acquire,
                Some(MemoryAccess { reads: None, .. }) => Release,
                Some(_) => AcqRel,
                None => SeqCst,
            };
        }
        test
    }

    /// Whether our own model of some processor allows it.
    pub fn seems_possible(&self) -> bool {
        Machine::PROCESSORS.into_iter().any(|machine| !hardware::forbids(machine, &self.graph))
    }

    /// What a trace must say if this could not happen with the barriers that port/atomics.h promises.
    pub fn broken_promise(&self) -> Option<String> {
        let operations = self.graph.nodes.iter().filter(|node| node.promises_a_barrier());
        let sites = operations.filter_map(|node| node.site).unique().join(" and ");
        if sites.is_empty() || !c11::forbids(&self.graph.as_promised()) {
            return None;
        }
        let breaking =
            Machine::PROCESSORS.into_iter().filter(|&machine| !hardware::forbids(machine, &self.graph));
        let which = match breaking.map(Machine::title).join(" and ") {
            none if none.is_empty() => {
                "The search takes it to acquire and release, but no processor is known to run these steps."
                    .into()
            }
            titles => format!("As compiled for {titles}, it orders less."),
        };
        Some(format!(
            "It needs the atomic operation at {sites} to be less than the full barrier that port/atomics.h promises. {which}"
        ))
    }

    /// Equal for two counterexamples that have the same tests.
    pub(super) fn shape(&self) -> String {
        let bodies = Machine::ALL.map(|machine| self.body(machine));
        bodies.concat() + &self.restored().body(Machine::C11)
    }

    /// Whether weakening has changed any instruction of this processor's.
    pub(super) fn changes_code_of(&self, machine: Machine) -> bool {
        let mut pairs = self.graph.nodes.iter().zip(self.graph.restored().nodes);
        !self.needs_barrier
            || pairs.any(|(node, written)| mapping::map(machine, node) != mapping::map(machine, &written))
    }

    /// Whether a store follows a load with no ordering between them, where a branch would keep it in place.
    pub(super) fn has_store_after_bare_load(&self) -> bool {
        let mut nodes = self.graph.by_thread().nodes;
        nodes.retain(|node| node.access.is_some() || node.ordering != Relaxed);
        nodes.iter().tuple_windows().any(|(first, second)| match (first.access, second.access) {
            (Some(load), Some(store)) => {
                first.thread == second.thread
                    && (first.ordering, second.ordering) == (Relaxed, Relaxed)
                    && load.reads.is_some()
                    && store.writes.is_some()
                    && load.location != store.location
            }
            _ => false,
        })
    }

    /// Each thread's name, and what it does in the program's own terms.
    pub(super) fn story(&self) -> Vec<(&'static str, Vec<String>)> {
        let graph = self.graph.by_thread();
        let threads = graph.nodes.chunk_by(|left, right| left.thread == right.thread);
        let tell =
            |nodes: &[Node]| nodes.iter().map(|node| text::describe(node, &graph, &self.names)).collect();
        threads.map(|nodes| (self.names[nodes[0].thread - 1], tell(nodes))).collect()
    }

    /// The five tests under the name `stem`, and in `restored/` the five with the barrier back.
    pub fn files(&self, stem: &str) -> Vec<LitmusFile> {
        let mut files = Vec::new();
        for machine in Machine::ALL {
            let path = format!("{stem}-{machine}.litmus");
            if self.needs_barrier {
                let text = self.restored().text(machine, &format!("{stem}-restored"));
                files.push(LitmusFile { path: format!("restored/{path}"), text });
            }
            files.push(LitmusFile { path, text: self.text(machine, stem) });
        }
        files
    }

    /// One test, as herd7 reads it.
    pub fn text(&self, machine: Machine, name: &str) -> String {
        let mut lines = Vec::new();
        for access in self.graph.by_thread().accesses().map(|(_, access)| access).unique_by(|it| it.location)
        {
            lines.push(format!("{} is {}.", LOCATIONS[access.location], access.var));
        }
        for (number, (thread, steps)) in self.story().into_iter().enumerate() {
            lines.push(format!("P{number} is the {thread}:"));
            lines.extend(steps.into_iter().map(|step| format!("  {step}")));
        }
        lines.push("Each store writes its place in its location's order of stores.".into());
        if machine == Machine::C11 && self.for_c11() != self.graph {
            lines.push(
                "RC11 lets no load read a later store, so a store stands for the read that races.".into(),
            );
        }
        // No name from a tree may end the comment, or start another.
        let comment = lines.join("\n   ").replace(['*', '"'], "");
        format!("{} {name}\n(* {comment} *)\n{}", machine.architecture(), self.body(machine))
    }

    fn body(&self, machine: Machine) -> String {
        match machine {
            Machine::C11 => Program::new(&self.for_c11()).in_c(),
            _ => assembly::write(machine, &Program::new(&self.graph)),
        }
    }

    /// In C11 a read that races with a later store is undefined, and no outcome shows it. A store in its place
    /// can take effect last exactly if the two are unordered.
    fn for_c11(&self) -> Graph {
        let (mut graph, stores) = (self.graph.clone(), self.graph.stores());
        for (index, access) in self.graph.accesses() {
            let ranked = &stores[access.location];
            if access.reads.is_some_and(|rank| rank > 0 && ranked[rank - 1] > index) {
                graph.nodes[index].access =
                    Some(MemoryAccess { reads: None, writes: Some(ranked.len() + 1), ..access });
            }
        }
        graph
    }
}

impl Program {
    fn new(graph: &Graph) -> Self {
        let graph = graph.by_thread();
        let threads = graph.nodes.chunk_by(|left, right| left.thread == right.thread);
        let mut threads: Vec<Vec<Node>> = threads.map(<[Node]>::to_vec).collect();
        let stores = graph.stores();
        let mut last_stores = Vec::new();
        for (location, ranked) in stores.iter().enumerate() {
            let ranked: Vec<Node> = ranked.iter().map(|&index| graph.nodes[index]).collect();
            if !ranked.iter().map(|node| node.thread).all_equal() {
                last_stores.push(LastStore { location, rank: ranked.len() });
            }
            // A further thread watches the order of the other stores, where nothing else settles it.
            let earlier = &ranked[..ranked.len().saturating_sub(1)];
            let is_settled = |(older, newer): (&Node, &Node)| {
                older.thread == newer.thread || newer.access.is_some_and(|access| access.reads.is_some())
            };
            if !earlier.iter().tuple_windows().all(is_settled) {
                threads.push(earlier.iter().map(load_of).collect());
            }
        }
        Self { threads, last_stores, locations: stores.len() }
    }

    /// The question, given the name of a thread's register for each of its loads.
    pub fn condition(&self, register: impl Fn(usize) -> String, mut more: Vec<String>) -> String {
        let mut terms = Vec::new();
        for (thread, nodes) in self.threads.iter().enumerate() {
            for (load, rank) in nodes.iter().filter_map(|node| node.access?.reads).enumerate() {
                terms.push(format!("{thread}:{}={rank}", register(load)));
            }
        }
        terms.extend(
            self.last_stores.iter().map(|last| format!("[{}]={}", LOCATIONS[last.location], last.rank)),
        );
        terms.append(&mut more);
        format!("exists ({})\n", terms.join(" /\\ "))
    }

    fn in_c(&self) -> String {
        let first_values = LOCATIONS[..self.locations].iter().map(|name| format!("[{name}]=0;")).join(" ");
        let mut text = format!("{{ {first_values} }}\n");
        for (thread, nodes) in self.threads.iter().enumerate() {
            let parameters =
                locations_of(nodes).map(|location| format!("atomic_int* {}", LOCATIONS[location]));
            text += &format!("P{thread} ({}) {{\n", parameters.format(", "));
            let mut loads = 0;
            for node in nodes {
                let order = memory_order(node.ordering);
                let Some(MemoryAccess { location, reads, writes, .. }) = node.access else {
                    if node.ordering != Relaxed {
                        text += &format!("  atomic_thread_fence({order});\n");
                    }
                    continue;
                };
                let name = LOCATIONS[location];
                text += &match (reads, writes) {
                    (_, None) => format!("  int r{loads} = atomic_load_explicit({name}, {order});\n"),
                    (None, Some(rank)) => format!("  atomic_store_explicit({name}, {rank}, {order});\n"),
                    (Some(_), Some(rank)) => {
                        format!("  int r{loads} = atomic_exchange_explicit({name}, {rank}, {order});\n")
                    }
                };
                if reads.is_some() {
                    loads += 1;
                }
            }
            text += "}\n";
        }
        text + &self.condition(|load| format!("r{load}"), Vec::new())
    }
}

/// The locations that a thread uses.
pub fn locations_of(nodes: &[Node]) -> impl Iterator<Item = usize> {
    nodes.iter().filter_map(|node| Some(node.access?.location)).sorted().dedup()
}

/// A relaxed load that reads `store`.
fn load_of(store: &Node) -> Node {
    let access = store.access.map(|access| MemoryAccess {
        reads: access.writes,
        writes: None,
        is_update: false,
        ..access
    });
    Node { access, ordering: Relaxed, written: Relaxed, ..*store }
}

fn memory_order(ordering: Ordering) -> &'static str {
    match ordering {
        Relaxed => "memory_order_relaxed",
        Acquire => "memory_order_acquire",
        Release => "memory_order_release",
        AcqRel => "memory_order_acq_rel",
        _ => "memory_order_seq_cst",
    }
}
