//! Small programs that are given as lists of operations, as each processor runs them.

use std::sync::atomic::Ordering;

use walbuf::checking::{Role, Var, VarDescription};

use super::litmus::Program;
use super::{Machine, assembly};
use crate::graph::{MemoryAccess, Node};

/// One operation of a thread. Variables are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Of a variable.
    Load(usize),
    /// To a variable, of a value.
    Store(usize, usize),
    /// The same, which also loads the old value.
    Exchange(usize, usize),
    /// A compare-and-set that fails, and so only loads.
    FailedCompare(usize),
    /// A barrier.
    Fence,
}

impl Operation {
    /// The variable that it loads.
    pub fn loads(self) -> Option<usize> {
        match self {
            Self::Load(variable) | Self::Exchange(variable, _) | Self::FailedCompare(variable) => {
                Some(variable)
            }
            Self::Store(..) | Self::Fence => None,
        }
    }

    /// The variable that it stores to, and the value.
    pub fn stores(self) -> Option<(usize, usize)> {
        match self {
            Self::Store(variable, value) | Self::Exchange(variable, value) => Some((variable, value)),
            Self::Load(_) | Self::FailedCompare(_) | Self::Fence => None,
        }
    }

    fn node(self, thread: usize, ordering: Ordering) -> Node {
        const VARIABLE: VarDescription = VarDescription { name: "v{}", role: Role::Number };
        let location = self.loads().or(self.stores().map(|(variable, _)| variable));
        let access = location.map(|location| MemoryAccess {
            var: Var { description: &VARIABLE, index: location },
            location,
            reads: self.loads().map(|_| 0),
            writes: self.stores().map(|(_, value)| value),
            is_update: matches!(self, Self::Exchange(..) | Self::FailedCompare(_)),
        });
        Node { thread, site: None, access, ordering, written: ordering }
    }
}

impl Machine {
    /// A litmus test of these threads. Its question names each load's register, in the order of the threads and
    /// their operations, and then the registers that are 1 once all conditional stores have succeeded.
    pub fn compile(self, name: &str, threads: &[Vec<(Operation, Ordering)>]) -> String {
        let nodes = |(thread, operations): (usize, &Vec<(Operation, Ordering)>)| {
            operations.iter().map(|&(operation, ordering)| operation.node(thread, ordering)).collect()
        };
        // Only a test in C declares its locations.
        let program = Program {
            threads: threads.iter().enumerate().map(nodes).collect(),
            last_stores: Vec::new(),
            locations: 0,
        };
        format!("{} {name}\n{}", self.architecture(), assembly::write(self, &program))
    }
}
