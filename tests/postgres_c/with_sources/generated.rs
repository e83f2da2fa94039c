//! Seeded programs over PostgreSQL's primitives: the checker must find every outcome that herd7 allows.
//!
//! An *outcome* is the value of each load. `WALBUF_PROGRAMS` says how many programs there are.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use walbuf_model::machines::{Machine, Operation};

use super::source;
use crate::common::{arg, run, walbuf};

/// The variable after the two that hold data. Taking it stores an odd value, and releasing it an even one.
const LOCK: usize = 2;

const PRELUDE: &str = r#"
static struct { pg_atomic_uint64 v[2], tally; slock_t lock; } *test;
#define PLAIN ((uint64 *)test->v)

void walbuf_startup(void) {
    bool found;
    test = ShmemInitStruct("test", sizeof(*test), &found);
    SpinLockInit(&test->lock);
}

/* Each load has a hexadecimal digit of the outcome, and the last backend to end gets the whole. */
static uint64 add_up(uint64 digits, uint64 backends) {
    uint64 sum = pg_atomic_add_fetch_u64(&test->tally, digits + (UINT64CONST(1) << 60));
    return sum - (backends << 60);
}
"#;

/// A program, as operations and as C.
#[derive(Default)]
struct Program {
    threads: Vec<Vec<(Operation, Ordering)>>,
    bodies: Vec<String>,
    loads: usize,
    /// The last value that was stored to each variable. No two stores have the same.
    values: [usize; 3],
}

impl Program {
    fn random(seed: u64) -> Self {
        let (mut random, mut program) = (fastrand::Rng::with_seed(seed), Self::default());
        let threads = if random.u32(0..5) == 0 { 3 } else { 2 };
        for thread in 0..threads {
            program.threads.push(Vec::new());
            program.bodies.push(String::new());
            // The two accesses on which reordering shows, with something between them.
            let is_locked = threads == 2 && random.u32(0..5) == 0;
            let (lock_at, unlock_at) = (random.usize(0..2), random.usize(1..3));
            for step in 0..3 {
                if is_locked && step == lock_at {
                    program.lock();
                }
                match step {
                    1 if threads == 3 || random.u32(0..3) > 0 => program.barrier(random.u32(0..4)),
                    1 => program.access(random.usize(0..2), random.u32(0..7)),
                    _ => program.access((thread + step / 2) % 2, random.u32(0..7)),
                }
                if is_locked && step == unlock_at {
                    program.unlock();
                }
            }
        }
        program
    }

    fn add(&mut self, operation: Operation, ordering: Ordering, statement: &str) {
        self.threads.last_mut().unwrap().push((operation, ordering));
        let body = self.bodies.last_mut().unwrap();
        *body += statement;
        if operation.loads().is_some_and(|variable| variable != LOCK) {
            *body += &format!(" digits += seen << {};", 4 * self.loads);
            self.loads += 1;
        }
        *body += "\n";
    }

    fn next_value(&mut self, variable: usize) -> usize {
        self.values[variable] += 1;
        self.values[variable]
    }

    fn lock(&mut self) {
        let value = self.next_value(LOCK);
        self.add(Operation::Exchange(LOCK, value), Acquire, "SpinLockAcquire(&test->lock);");
    }

    fn unlock(&mut self) {
        let value = self.next_value(LOCK);
        self.add(Operation::Store(LOCK, value), Release, "SpinLockRelease(&test->lock);");
    }

    fn barrier(&mut self, kind: u32) {
        match kind {
            0 => self.add(Operation::Fence, Acquire, "pg_read_barrier();"),
            1 => self.add(Operation::Fence, Release, "pg_write_barrier();"),
            2 => self.add(Operation::Fence, SeqCst, "pg_memory_barrier();"),
            _ => {}
        }
    }

    fn access(&mut self, variable: usize, kind: u32) {
        let (load, atomic) = (Operation::Load(variable), format!("&test->v[{variable}]"));
        let value = self.next_value(variable);
        let store = Operation::Store(variable, value);
        match kind {
            0 => self.add(store, Relaxed, &format!("pg_atomic_write_u64({atomic}, {value});")),
            1 => self.add(store, Relaxed, &format!("PLAIN[{variable}] = {value};")),
            2 => {
                let statement = format!("seen = pg_atomic_exchange_u64({atomic}, {value});");
                self.add(Operation::Exchange(variable, value), SeqCst, &statement);
            }
            3 => self.add(load, Relaxed, &format!("seen = pg_atomic_read_u64({atomic});")),
            4 => self.add(load, Relaxed, &format!("seen = PLAIN[{variable}];")),
            5 => {
                let statement = format!("seen = 99; pg_atomic_compare_exchange_u64({atomic}, &seen, 0);");
                self.add(Operation::FailedCompare(variable), SeqCst, &statement);
            }
            // A copy may load its words in either order.
            _ => {
                self.add(load, Relaxed, &format!("memcpy(copy, PLAIN, 16); seen = copy[{variable}];"));
                self.add(Operation::Load(1 - variable), Relaxed, &format!("seen = copy[{}];", 1 - variable));
            }
        }
    }

    /// The outcome in which the loads have these values, unless a lock was not got or it is load buffering.
    fn outcome(&self, values: &[usize]) -> Option<u64> {
        let mut values = values.iter();
        let mut with_value = |&(operation, _): &(Operation, _)| {
            (operation, operation.loads().map(|variable| (variable, *values.next().unwrap())))
        };
        let mut left: Vec<Vec<_>> =
            self.threads.iter().map(|thread| thread.iter().map(&mut with_value).collect()).collect();
        let (locks, data): (Vec<_>, Vec<_>) =
            left.iter().flatten().filter_map(|step| step.1).partition(|&(variable, _)| variable == LOCK);

        // Without load buffering, the threads can take turns so that each load follows its store.
        let mut stored = BTreeSet::from([(0, 0), (1, 0), (LOCK, 0)]);
        while left.iter().any(|steps| !steps.is_empty()) {
            let ready = left.iter_mut().find(|steps| {
                steps.first().is_some_and(|step| step.1.is_none_or(|read| stored.contains(&read)))
            })?;
            stored.extend(ready.remove(0).0.stores());
        }
        let has_locks = locks.iter().all(|&(_, value)| value % 2 == 0);
        has_locks.then(|| data.iter().rev().fold(0, |digits, &(_, value)| digits << 4 | value as u64))
    }

    /// What herd7 allows, by its listing of the final states of `test`.
    fn allowed(&self, test: &str, listing: &str) -> BTreeSet<u64> {
        let question = test.rsplit_once("exists (").unwrap().1.trim_end().trim_end_matches(')');
        let terms: Vec<(&str, &str)> =
            question.split(" /\\ ").filter_map(|term| term.split_once('=')).collect();
        let outcome_of = |state: &str| {
            let value =
                |register| state.split_once(&format!("{register}=")).unwrap().1.split(';').next().unwrap();
            let values = terms.iter().filter(|term| term.1 == "0").map(|term| value(term.0).parse().unwrap());
            let have_stores_succeeded = terms.iter().all(|term| term.1 == "0" || value(term.0) == "1");
            self.outcome(&values.collect::<Vec<_>>()).filter(|_| have_stores_succeeded)
        };
        let is_state = |line: &&str| line.starts_with(|first: char| first.is_ascii_digit());
        listing.lines().filter(is_state).filter_map(outcome_of).collect()
    }

    /// Its functions, and its row of the scenarios.
    fn in_c(&self, name: &str, outcomes: &BTreeSet<u64>) -> (String, String) {
        let cases: String =
            outcomes.iter().map(|it| format!("case {it:#x}: walbuf_reach(\"{it:x}\"); break;\n")).collect();
        let (mut functions, mut backends) = (String::new(), String::new());
        for (thread, body) in self.bodies.iter().enumerate() {
            functions += &format!(
                "static void {name}_{thread}(void) {{\nuint64 digits = 0, seen pg_attribute_unused(), copy[2] pg_attribute_unused();\n\
                 {body}switch (add_up(digits, {})) {{\n{cases}}}\n}}\n",
                self.bodies.len()
            );
            backends += &format!("{{\"P{thread}\", {name}_{thread}}}, ");
        }
        (
            functions,
            format!("{{.name = \"{name}\", .about = \"\", .backends = {{{backends}}}, .preemptions = 9}},\n"),
        )
    }
}

/// For each program, the outcomes that some processor allows.
fn ask_herd(programs: &[(String, Program)]) -> Vec<BTreeSet<u64>> {
    let (folder, mut allowed) = (tempfile::tempdir().unwrap(), vec![BTreeSet::new(); programs.len()]);
    for machine in [Machine::X86, Machine::Arm, Machine::Power] {
        let mut herd = Command::new(std::env::var("WALBUF_HERD7").unwrap_or("herd7".into()));
        // This leaves out executions that are not coherent before the model sees them, which is ten times as quick.
        herd.args(["-optace", "true"]);
        let tests: Vec<String> =
            programs.iter().map(|(name, program)| machine.compile(name, &program.threads)).collect();
        for ((name, _), test) in programs.iter().zip(&tests) {
            let file = folder.path().join(format!("{name}.litmus"));
            fs::write(&file, test).unwrap();
            herd.arg(file);
        }
        let ran = run(&mut herd, b"").exits(0);
        let listings: Vec<&str> = ran.stdout.split("Test p").skip(1).collect();
        assert_eq!(listings.len(), programs.len(), "{}", ran.stderr);
        for (index, listing) in listings.into_iter().enumerate() {
            let outcomes = programs[index].1.allowed(&tests[index], listing.split_once('\n').unwrap().1);
            assert!(!outcomes.is_empty(), "{}\n{listing}", tests[index]);
            allowed[index].extend(outcomes);
        }
    }
    allowed
}

#[test]
#[ignore = "needs PostgreSQL's sources, gcc and herd7"]
fn no_outcome_that_a_processor_allows_is_missed() {
    let count = std::env::var("WALBUF_PROGRAMS").map_or(100, |count| count.parse().unwrap());
    let all = (0..)
        .map(|seed| (format!("p{seed}"), Program::random(seed)))
        .filter(|(_, program)| program.loads > 0);
    for programs in all.take(count).collect::<Vec<_>>().chunks(100) {
        let allowed = ask_herd(programs);
        let (functions, rows): (String, String) = programs
            .iter()
            .zip(&allowed)
            .map(|((name, program), outcomes)| program.in_c(name, outcomes))
            .unzip();
        let (tree, harness) = (source(18), tempfile::Builder::new().suffix(".c").tempfile().unwrap());
        fs::write(
            &harness,
            format!("{PRELUDE}{functions}const WalbufScenario walbuf_scenarios[] = {{\n{rows}{{0}}}};\n"),
        )
        .unwrap();
        let check = [
            "check",
            "--json",
            "--postgres",
            arg(&tree),
            "--harness",
            arg(&harness),
            "--subsystem",
            "harness",
        ];
        let rows = walbuf(&check).exits(0).rows();
        for ((name, program), outcomes) in programs.iter().zip(&allowed) {
            let found =
                rows.iter().find(|row| row["scenario"] == **name).unwrap()["outcomes"].as_array().unwrap();
            let missed: Vec<_> = outcomes
                .iter()
                .map(|it| format!("{it:x}"))
                .filter(|it| !found.contains(&it.as_str().into()))
                .collect();
            assert!(missed.is_empty(), "{name} misses {missed:?}:\n{}", program.bodies.join("--\n"));
        }
        println!(
            "{} outcomes of {} programs",
            allowed.iter().map(BTreeSet::len).sum::<usize>(),
            programs.len()
        );
    }
}
