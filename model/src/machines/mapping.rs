//! How compilers map C11's orderings to each processor's instructions. Where they differ, this has the weaker.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use super::Machine;
use crate::graph::Node;

pub fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Acquire | AcqRel | SeqCst)
}

pub fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Release | AcqRel | SeqCst)
}

/// Which earlier accesses a barrier keeps before which later ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeps {
    LoadsBeforeAll,
    AllBeforeStores,
    AllButStoresBeforeLoads,
    All,
}

impl Keeps {
    pub fn orders(self, earlier_is_store: bool, later_is_store: bool) -> bool {
        match self {
            Self::LoadsBeforeAll => !earlier_is_store,
            Self::AllBeforeStores => later_is_store,
            Self::AllButStoresBeforeLoads => !earlier_is_store || later_is_store,
            Self::All => true,
        }
    }
}

/// A barrier instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Barrier {
    pub instruction: &'static str,
    pub keeps: Keeps,
}

/// How a node is compiled.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mapping {
    /// The barrier before an access, or the one that a fence becomes.
    pub before: Option<Barrier>,
    /// Whether its load stays before all that follows.
    pub acquires: bool,
    /// Whether its store stays after all that precedes.
    pub releases: bool,
    pub after: Option<Barrier>,
    /// Whether its load also stays after an earlier store that releases. On AArch64, `LDAR` does and `LDAPR`
    /// does not.
    pub follows_releases: bool,
}

fn fence(machine: Machine, ordering: Ordering) -> Option<Barrier> {
    let (instruction, keeps) = match (machine, ordering) {
        (Machine::C11, _) | (_, Relaxed) => return None,
        (Machine::X86, SeqCst) => ("mfence", Keeps::All),
        (Machine::X86, _) => return None,
        (Machine::Arm, Acquire) => ("DMB ISHLD", Keeps::LoadsBeforeAll),
        (Machine::Arm, _) => ("DMB ISH", Keeps::All),
        (Machine::Power, SeqCst) => ("sync", Keeps::All),
        (Machine::Power, _) => ("lwsync", Keeps::AllButStoresBeforeLoads),
        (Machine::Riscv, Acquire) => ("fence r,rw", Keeps::LoadsBeforeAll),
        (Machine::Riscv, Release) => ("fence rw,w", Keeps::AllBeforeStores),
        (Machine::Riscv, AcqRel) => ("fence.tso", Keeps::AllButStoresBeforeLoads),
        (Machine::Riscv, _) => ("fence rw,rw", Keeps::All),
    };
    Some(Barrier { instruction, keeps })
}

/// How `node` is compiled for a processor.
pub fn map(machine: Machine, node: &Node) -> Mapping {
    let Some(access) = node.access else {
        return Mapping { before: fence(machine, node.ordering), ..Mapping::default() };
    };
    let acquires = access.reads.is_some() && acquires(node.ordering);
    let releases = access.writes.is_some() && releases(node.ordering);
    let barrier = |is_due: bool, ordering| fence(machine, ordering).filter(|_| is_due);
    let is_seq_cst = node.ordering == SeqCst;
    let plain = Mapping::default();
    match machine {
        // Every load acquires and every store releases. A locked instruction is also a full barrier.
        Machine::C11 | Machine::X86 => {
            let locked = barrier(access.is_update || (is_seq_cst && access.writes.is_some()), SeqCst);
            Mapping { before: locked, acquires: true, releases: true, after: locked, ..plain }
        }
        Machine::Arm => Mapping {
            acquires,
            releases,
            follows_releases: acquires && (access.is_update || is_seq_cst),
            ..plain
        },
        Machine::Power if is_seq_cst => Mapping { before: fence(machine, SeqCst), acquires, ..plain },
        Machine::Power => Mapping { before: barrier(releases, Release), acquires, ..plain },
        // A compare-and-set that fails stops after its `lr`, which has the same bits.
        Machine::Riscv if access.is_update => Mapping { acquires, releases: releases || is_seq_cst, ..plain },
        Machine::Riscv if is_seq_cst && acquires => {
            Mapping { before: fence(machine, SeqCst), after: fence(machine, Acquire), ..plain }
        }
        Machine::Riscv => {
            Mapping { before: barrier(releases, Release), after: barrier(acquires, Acquire), ..plain }
        }
    }
}
