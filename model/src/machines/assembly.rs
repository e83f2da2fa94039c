//! A litmus test in each processor's instructions. Every read-modify-write becomes an exchange, and on
//! AArch64 and POWER a load and a conditional store.

use itertools::Itertools;

use super::Machine;
use super::litmus::{LOCATIONS, MAX_LOADS, Program, locations_of};
use super::mapping::{Mapping, map};
use crate::graph::{MemoryAccess, Node};

const X86_REGISTERS: [&str; MAX_LOADS] =
    ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13"];

/// The register of a thread's load with this number.
fn register(machine: Machine, load: usize) -> String {
    match machine {
        Machine::Arm => format!("X{load}"),
        Machine::Power => format!("r{}", load + 2),
        Machine::Riscv => format!("x{}", load + 6),
        Machine::C11 | Machine::X86 => X86_REGISTERS[load].into(),
    }
}

/// The register that holds a location's address. x86-64 needs none.
fn address(machine: Machine, location: usize) -> Option<String> {
    match machine {
        Machine::Arm => Some(format!("X{}", location + 16)),
        Machine::Power => Some(format!("r{}", location + 16)),
        Machine::Riscv => Some(format!("x{}", location + 20)),
        Machine::C11 | Machine::X86 => None,
    }
}

/// All of a test but its heading.
pub fn write(machine: Machine, program: &Program) -> String {
    let mut text = String::from("{\n");
    let (mut columns, mut successes) = (Vec::new(), Vec::new());
    for (thread, nodes) in program.threads.iter().enumerate() {
        let assign =
            |location| Some(format!("{thread}:{}={};", address(machine, location)?, LOCATIONS[location]));
        let addresses = locations_of(nodes).filter_map(assign).join(" ");
        if !addresses.is_empty() {
            text += &format!("{addresses}\n");
        }
        let mut column =
            Column { machine, thread, lines: vec![format!("P{thread}")], loads: 0, can_fail: false };
        for node in nodes {
            column.add(node);
        }
        if column.can_fail {
            // A thread sets this register once all its conditional stores have succeeded.
            let (register, set) =
                if machine == Machine::Arm { ("X13", "MOV W13,#1") } else { ("r30", "li r30,1") };
            column.lines.extend([set.into(), format!("Fail{thread}:")]);
            successes.push(format!("{thread}:{register}=1"));
        }
        columns.push(column.lines);
    }
    text += "}\n";
    for row in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
        let cell = |lines: &Vec<String>| {
            let width = lines.iter().map(String::len).max().unwrap_or(0);
            format!("{:width$}", lines.get(row).map_or("", String::as_str))
        };
        text += &format!(" {} ;\n", columns.iter().map(cell).format(" | "));
    }
    text + &program.condition(|load| register(machine, load), successes)
}

/// One thread's instructions.
struct Column {
    machine: Machine,
    thread: usize,
    lines: Vec<String>,
    loads: usize,
    /// Whether it has a conditional store.
    can_fail: bool,
}

impl Column {
    fn add(&mut self, node: &Node) {
        let mut mapping = map(self.machine, node);
        if self.machine == Machine::X86
            && node.access.is_some_and(|access| access.writes.is_some() && access.reads.is_some())
        {
            // An exchange is its own barrier. A failed compare-and-set becomes a load between two.
            mapping = Mapping::default();
        }
        self.lines.extend(mapping.before.map(|barrier| barrier.instruction.into()));
        if let Some(access) = node.access {
            let address = address(self.machine, access.location).unwrap_or(LOCATIONS[access.location].into());
            let mut lines = match self.machine {
                Machine::Arm => self.arm(access, mapping, &address),
                Machine::Power => self.power(access, mapping, &address),
                Machine::Riscv => self.riscv(access, mapping, &address),
                Machine::C11 | Machine::X86 => self.x86(access, &address),
            };
            self.lines.append(&mut lines);
            if access.reads.is_some() {
                self.loads += 1;
            }
        }
        self.lines.extend(mapping.after.map(|barrier| barrier.instruction.into()));
    }

    fn x86(&self, access: MemoryAccess, address: &str) -> Vec<String> {
        let lower_half = || match X86_REGISTERS[self.loads] {
            name if name.ends_with(['x', 'i']) => format!("%e{}", &name[1..]),
            name => format!("%{name}d"),
        };
        match (access.reads, access.writes) {
            (_, None) => vec![format!("movl ({address}),{}", lower_half())],
            (None, Some(rank)) => vec![format!("movl ${rank},({address})")],
            (Some(_), Some(rank)) => {
                vec![format!("movl ${rank},{}", lower_half()), format!("xchgl {},({address})", lower_half())]
            }
        }
    }

    fn arm(&mut self, access: MemoryAccess, mapping: Mapping, address: &str) -> Vec<String> {
        let acquire = if mapping.acquires { "A" } else { "" };
        let release = if mapping.releases { "L" } else { "" };
        let (thread, load) = (self.thread, self.loads);
        match (access.reads, access.writes) {
            (_, None) if access.is_update => vec![format!("LD{acquire}XR W{load},[{address}]")],
            (_, None) if mapping.acquires && !mapping.follows_releases => {
                vec![format!("LDAPR W{load},[{address}]")]
            }
            (_, None) => vec![format!("LD{acquire}R W{load},[{address}]")],
            (None, Some(rank)) => vec![format!("MOV W15,#{rank}"), format!("ST{release}R W15,[{address}]")],
            (Some(_), Some(rank)) => {
                self.can_fail = true;
                vec![
                    format!("MOV W15,#{rank}"),
                    format!("LD{acquire}XR W{load},[{address}]"),
                    format!("ST{release}XR W14,W15,[{address}]"),
                    format!("CBNZ W14,Fail{thread}"),
                ]
            }
        }
    }

    fn power(&mut self, access: MemoryAccess, mapping: Mapping, address: &str) -> Vec<String> {
        let (thread, register) = (self.thread, register(self.machine, self.loads));
        let mut lines = match (access.reads, access.writes) {
            (_, None) => vec![format!("lwz {register},0({address})")],
            (None, Some(rank)) => vec![format!("li r1,{rank}"), format!("stw r1,0({address})")],
            (Some(_), Some(rank)) => {
                self.can_fail = true;
                vec![
                    format!("li r1,{rank}"),
                    format!("lwarx {register},r0,{address}"),
                    format!("stwcx. r1,r0,{address}"),
                    format!("bne Fail{thread}"),
                ]
            }
        };
        if mapping.acquires {
            let label = format!("L{thread}{:02}", self.loads);
            let branch = [format!("cmpw {register},{register}"), format!("beq {label}"), format!("{label}:")];
            lines.extend(branch);
            lines.push("isync".into());
        }
        lines
    }

    fn riscv(&self, access: MemoryAccess, mapping: Mapping, address: &str) -> Vec<String> {
        let acquire = if mapping.acquires { ".aq" } else { "" };
        let release = if mapping.releases { ".rl" } else { "" };
        let register = register(self.machine, self.loads);
        match (access.reads, access.writes) {
            (_, None) if access.is_update => vec![format!("lr.w{acquire}{release} {register},0({address})")],
            (_, None) => vec![format!("lw {register},0({address})")],
            (None, Some(rank)) => vec![format!("li x5,{rank}"), format!("sw x5,0({address})")],
            (Some(_), Some(rank)) => {
                vec![
                    format!("li x5,{rank}"),
                    format!("amoswap.w{acquire}{release} {register},x5,({address})"),
                ]
            }
        }
    }
}
