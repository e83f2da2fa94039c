//! From the engine's events to a graph.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use rustc_hash::FxHashMap;
use walbuf::checking::{Role, Site, SiteKind, Var, VarDescription};

use super::{Graph, MemoryAccess, Node};
use crate::engine::weak::{Event, Operation, Recording};

static SEMAPHORE: VarDescription = VarDescription { name: "semaphore {}", role: Role::Lock };
static OUTSIDE: VarDescription = VarDescription { name: "what is not shared memory", role: Role::Number };

impl Graph {
    /// The accesses and fences of the plan's threads. What the setup has stored is each word's first value.
    pub fn of(recording: &Recording) -> Self {
        let mut builder = Builder::default();
        for event in &recording.events {
            builder.add(event);
        }
        builder.finish()
    }
}

/// Whether the same steps could run in another order with no stale read. Calls and file operations must
/// keep their order.
pub fn is_reordering(recording: &Recording) -> bool {
    let mut builder = Builder::default();
    for event in &recording.events {
        match event.operation {
            Operation::Note { .. } | Operation::Sleep { .. } | Operation::Notify { .. } => {
                builder.append(event.thread, None, Var::new(&OUTSIDE, 0), Relaxed, false)
            }
            _ => builder.add(event),
        }
    }
    !builder.finish().sequential_order().has_cycle()
}

/// The ways in which a race can do harm. The graph's last access has raced with another thread's, and in each
/// of these it takes effect before one of those.
pub fn with_race_lost(graph: &Graph) -> Vec<Graph> {
    let Some((last, racing)) = graph.accesses().last() else { return Vec::new() };
    if racing.var.role() != Role::PageLsn {
        return with_last_access_early(graph);
    }
    // That word stands for all the bytes of a page, so the two may meet where no other access does.
    let is_at_page =
        |index: usize| graph.nodes[index].access.is_some_and(|it| it.location == racing.location);
    let alone_with = |other: usize| {
        let keep = (0..graph.nodes.len()).map(|index| !is_at_page(index) || index == other || index == last);
        with_last_access_early(&graph.part(keep.collect()))
    };
    (0..last).filter(|&index| is_at_page(index)).flat_map(alone_with).collect()
}

fn with_last_access_early(graph: &Graph) -> Vec<Graph> {
    let Some((last, racing)) = graph.accesses().last() else { return Vec::new() };
    let mut graphs = Vec::new();
    for (index, other) in graph.accesses() {
        if other.location != racing.location || graph.nodes[index].thread == graph.nodes[last].thread {
            continue;
        }
        let mut changed = graph.clone();
        let is_file_write = graph.nodes[index].site.is_none();
        match (racing.writes, other.writes) {
            (Some(_), None) if is_file_write => {
                changed.nodes[index].access = Some(MemoryAccess { reads: racing.writes, ..other })
            }
            (None, Some(rank)) if racing.reads == Some(rank) => {
                changed.nodes[last].access = Some(MemoryAccess { reads: Some(rank - 1), ..racing })
            }
            (Some(newer), Some(older)) if newer == older + 1 => {
                for access in changed.accesses_mut().filter(|access| access.location == racing.location) {
                    if access.reads == Some(older) {
                        access.reads = Some(newer);
                    }
                }
                changed.nodes[index].access = Some(MemoryAccess { writes: Some(newer), ..other });
                changed.nodes[last].access = Some(MemoryAccess { writes: Some(older), ..racing });
            }
            _ => continue,
        }
        graphs.push(changed);
    }
    graphs
}

/// Until it finishes, its accesses hold the engine's timestamps in place of ranks.
#[derive(Default)]
struct Builder {
    graph: Graph,
    locations: FxHashMap<Var, usize>,
    /// For each location, the timestamps of the threads' stores in modification order.
    orders: Vec<Vec<usize>>,
}

impl Builder {
    fn add(&mut self, &Event { thread, ref operation }: &Event) {
        match *operation {
            Operation::Create { var, .. } => _ = self.locations.remove(&var),
            _ if thread == 0 => {}
            Operation::Load { site, var, ordering, written, timestamp, .. } => {
                let is_update = site.kind == SiteKind::Update;
                let access = MemoryAccess { reads: Some(timestamp as usize), is_update, ..self.access(var) };
                self.graph.nodes.push(Node {
                    thread,
                    site: Some(site),
                    access: Some(access),
                    ordering,
                    written,
                });
            }
            Operation::FileRead { var, timestamp, .. } => {
                let access = Some(MemoryAccess { reads: Some(timestamp as usize), ..self.access(var) });
                self.graph.nodes.push(Node {
                    thread,
                    site: None,
                    access,
                    ordering: Relaxed,
                    written: Relaxed,
                });
            }
            Operation::Store { site, var, ordering, written, timestamp, replaced, overtaken_by, .. } => {
                let access = Some(self.store(var, timestamp as usize, overtaken_by, replaced.is_some()));
                self.graph.nodes.push(Node { thread, site: Some(site), access, ordering, written });
            }
            Operation::Fence { site, ordering, written } => {
                if ordering != Relaxed || written != Relaxed {
                    self.graph.nodes.push(Node { thread, site: Some(site), access: None, ordering, written });
                }
            }
            Operation::FileWriteEnds => self.graph.nodes.push(Node {
                thread,
                site: None,
                access: None,
                ordering: Release,
                written: Release,
            }),
            // A lock is an exchange that acquires and a store that releases, as in a spinlock.
            Operation::Lock { site, var } => self.append(thread, Some(site), var, Acquire, true),
            Operation::Unlock { var } => self.append(thread, None, var, Release, false),
            Operation::Post { number } => {
                self.append(thread, None, Var::new(&SEMAPHORE, number), Release, true)
            }
            Operation::Await { number } => {
                self.append(thread, None, Var::new(&SEMAPHORE, number), Acquire, true)
            }
            Operation::Skipped { .. }
            | Operation::Sleep { .. }
            | Operation::Notify { .. }
            | Operation::Stuck { .. }
            | Operation::Note { .. }
            | Operation::Opens { .. }
            | Operation::ReadsFrom { .. }
            | Operation::Landmark(_) => {}
        }
    }

    /// An access that neither reads nor writes yet.
    fn access(&mut self, var: Var) -> MemoryAccess {
        let location = *self.locations.entry(var).or_insert_with(|| {
            self.orders.push(Vec::new());
            self.orders.len() - 1
        });
        MemoryAccess { var, location, reads: None, writes: None, is_update: false }
    }

    fn store(
        &mut self,
        var: Var,
        timestamp: usize,
        overtaken_by: Option<u32>,
        is_update: bool,
    ) -> MemoryAccess {
        let access = self.access(var);
        let order = &mut self.orders[access.location];
        let place = order.iter().take_while(|&&other| Some(other as u32) != overtaken_by).count();
        let previous = order[..place].last().copied().unwrap_or(0);
        order.insert(place, timestamp);
        MemoryAccess { reads: is_update.then_some(previous), writes: Some(timestamp), is_update, ..access }
    }

    /// Adds the newest store to something that the engine gives no timestamps.
    fn append(&mut self, thread: usize, site: Option<Site>, var: Var, ordering: Ordering, is_update: bool) {
        let location = self.access(var).location;
        let access = Some(self.store(var, self.orders[location].len() + 1, None, is_update));
        self.graph.nodes.push(Node { thread, site, access, ordering, written: ordering });
    }

    fn finish(mut self) -> Graph {
        for access in self.graph.accesses_mut() {
            let order = &self.orders[access.location];
            let rank =
                |timestamp| order.iter().position(|&other| other == timestamp).map_or(0, |place| place + 1);
            access.reads = access.reads.map(rank);
            access.writes = access.writes.map(rank);
        }
        self.graph
    }
}
