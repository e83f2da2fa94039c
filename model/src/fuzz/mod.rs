//! What the fuzz targets run. Each takes any bytes, and panics if a property fails.

mod decode;
mod protocol;

use arbitrary::Unstructured;
use walbuf::checking::Std;

use crate::engine::weak::{Driver, Search, Weak};
use crate::engine::{Plan, Sabotage, observer};
use crate::property::Violation;
use crate::rig::RingRig;
use crate::workload::{self, LogWork, PoolWork, RingOp, RingWork, Workload};

pub use decode::decode;
pub use protocol::protocol;

/// Names the bug that the `schedules`, `crashes` and `pool` targets switch on, to show that they can fail.
pub const BREAK_VARIABLE: &str = "WALBUF_BREAK";

/// What a target runs.
pub type Target = fn(&[u8]);

/// Each target by name.
pub const TARGETS: &[(&str, Target)] = &[
    ("schedules", schedules),
    ("operations", operations),
    ("decode", decode),
    ("crashes", crashes),
    ("protocol", protocol),
    ("pool", pool),
];

fn sabotage() -> Sabotage {
    let Ok(name) = std::env::var(BREAK_VARIABLE) else { return Sabotage::None };
    crate::bugs::find(&name)
        .unwrap_or_else(|| panic!("{BREAK_VARIABLE} names no bug; see `walbuf bugs`"))
        .sabotage
}

fn assert_holds(violation: Option<Violation>) {
    if let Some(Violation { property, message, .. }) = violation {
        panic!("{property} is violated. {message}");
    }
}

/// How many bytes are added to an input, for its workload and again for its schedule.
const FILLER_BYTES: usize = 512;

/// The limit on steps in one execution. The largest workloads are far longer than any scenario.
pub const STEP_LIMIT: u32 = 200_000;

/// One execution. An execution that is cut off is no pass, so it panics.
///
/// The workload reads `bytes` from the front and the schedule from the back. Each then goes on with
/// pseudo-random bytes that the input seeds. A fuzzer starts with short inputs, and those would otherwise
/// all be tiny workloads with no preemption and no stale read.
pub fn execute<W: Workload + Clone + Send + Sync + 'static>(
    bytes: &[u8],
    sabotage: Sabotage,
    plan: fn(W) -> Plan,
) -> Option<Violation> {
    let mut random = fastrand::Rng::with_seed(crc32c::crc32c(bytes).into());
    let mut filler = std::iter::repeat_with(move || random.u8(..));
    let for_workload: Vec<u8> = bytes.iter().copied().chain(filler.by_ref().take(FILLER_BYTES)).collect();
    let for_schedule = bytes.iter().copied().rev().chain(filler.take(FILLER_BYTES)).collect();

    let mut input = Unstructured::new(&for_workload);
    let work = W::generate(&mut |count| input.choose_index(count).unwrap_or(0));
    let search = Search { sabotage, step_limit: STEP_LIMIT, ..Search::new(Driver::bytes(for_schedule)) };
    let findings = search.run(move || plan(work.clone())).findings;
    if let Some(doubt) = findings.doubt() {
        panic!("the execution is inconclusive: {doubt}");
    }
    findings.violation
}

/// A geometry, a workload of several threads, its schedule and its stale reads.
pub fn schedules(bytes: &[u8]) {
    assert_holds(execute(bytes, sabotage(), RingWork::plan::<Weak>));
}

/// A small log, a workload, its schedule, its disk faults and its crashes.
pub fn crashes(bytes: &[u8]) {
    assert_holds(execute(bytes, sabotage(), LogWork::plan));
}

/// A pool's sizes and method, a workload, its schedule, its completion orders, its faults and its crash.
pub fn pool(bytes: &[u8]) {
    assert_holds(execute(bytes, sabotage(), PoolWork::plan));
}

/// A geometry and a long run of calls on the production back end, against the specification.
pub fn operations(bytes: &[u8]) {
    let mut input = Unstructured::new(bytes);
    let geometry = workload::geometry(&mut |count| input.choose_index(count).unwrap_or(0), 5, 6);
    let rig = RingRig::<Std>::new(geometry);
    while !input.is_empty() {
        RingOp::generate(&mut |count| input.choose_index(count).unwrap_or(0), geometry.capacity()).run(&rig);
    }
    rig.check_all();
    assert_holds(observer::take_violation());
}
