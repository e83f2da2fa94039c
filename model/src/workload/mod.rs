//! Workloads made from a stream of choices, for sampling, property tests and fuzzers alike.

mod log;
mod pool;
mod ring;

pub use log::LogWork;
pub use pool::PoolWork;
pub use ring::{RingOp, RingWork, geometry};

const NAMES: [&str; 7] = ["thread 1", "thread 2", "thread 3", "thread 4", "thread 5", "thread 6", "thread 7"];

/// Gives a number below its argument.
pub type Choose<'a> = &'a mut dyn FnMut(usize) -> usize;

/// Something that choices can make.
pub trait Workload {
    /// The workload for these choices. All zeros give the smallest.
    fn generate(choose: Choose<'_>) -> Self;
}

fn several<T>(
    choose: Choose<'_>,
    least: usize,
    most: usize,
    mut make: impl FnMut(Choose<'_>) -> T,
) -> Vec<T> {
    (0..least + choose(most - least + 1)).map(|_| make(choose)).collect()
}
