//! The instructions in our litmus tests, against those that clang emits.

use std::process::Command;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

use walbuf_model::machines::{Machine, Operation};

use crate::common::run;

/// Each operation, with C that does it under the ordering `O`.
const OPERATIONS: [(Operation, &str, &[Ordering]); 4] = [
    (Operation::Load(0), "return __atomic_load_n(p, O);", &[Relaxed, Acquire]),
    (Operation::Store(0, 1), "__atomic_store_n(p, 1, O);", &[Relaxed, Release]),
    (Operation::Exchange(0, 1), "return __atomic_exchange_n(p, 1, O);", &[Relaxed, Acquire, Release, SeqCst]),
    (Operation::Fence, "__atomic_thread_fence(O);", &[Acquire, Release, SeqCst]),
];

/// How each instruction that accesses or orders memory begins.
const MNEMONICS: [&str; 15] = [
    "ld", "st", "dmb", "lw", "sw", "sync", "isync", "fence", "amoswap", "mfence", "xchg", "lock", "lr.",
    "sc.", "cas",
];

/// Such instructions, with no operands but a barrier's.
fn memory_instructions<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut found = Vec::new();
    for line in lines.map(|line| line.to_lowercase().replace(['\t', ';'], " ")) {
        let mut words = line.split_whitespace();
        match words.next() {
            Some(barrier @ ("dmb" | "fence")) => {
                found.push(format!("{barrier} {}", words.collect::<String>()))
            }
            Some(word) if MNEMONICS.iter().any(|start| word.starts_with(start)) => found.push(word.into()),
            _ => {}
        }
    }
    found.join("; ")
}

/// Where compilers differ, a test has the form that orders less.
fn weakest(instructions: String) -> String {
    match instructions.as_str() {
        "ldar" => "ldapr".into(),
        _ => instructions.replace("stwcx.; lwsync", "stwcx.; isync").replace(".aqrl", ".aq.rl"),
    }
}

#[test]
#[ignore = "needs clang"]
fn every_operation_is_compiled_as_clang_does_or_in_a_form_that_orders_less() {
    let targets = [
        (Machine::X86, "x86_64-linux-gnu"),
        (Machine::Arm, "aarch64-none-elf"),
        (Machine::Power, "powerpc64le-linux-gnu"),
        (Machine::Riscv, "riscv64-linux-gnu"),
    ];
    for (machine, target) in targets {
        for (operation, body, orderings) in OPERATIONS {
            for &ordering in orderings {
                let name = format!("{ordering:?}").to_uppercase().replace("SEQCST", "SEQ_CST");
                let mut clang = Command::new("clang");
                clang.args([
                    "-w",
                    "-O2",
                    "-S",
                    "-xc",
                    "-",
                    "-o-",
                    "-target",
                    target,
                    &format!("-DO=__ATOMIC_{name}"),
                ]);
                let theirs =
                    run(&mut clang, format!("int f(int *p) {{ {body} }}").as_bytes()).exits(0).stdout;
                let ours = machine.compile("one", &[vec![(operation, ordering)]]);
                assert_eq!(
                    memory_instructions(ours.lines()),
                    weakest(memory_instructions(theirs.lines())),
                    "{operation:?}, {ordering:?}, on {machine}"
                );
            }
        }
    }
}
