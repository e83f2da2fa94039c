//! A pass over the compiler's assembly output.
//!
//! It gives the library a table of its own lines, blocks and barriers, which [`places`] reads. It also puts
//! a trap before inline assembly, whose loads, stores and barriers would call no hook.
//!
//! [`places`]: crate::postgres::host::places

use std::collections::HashMap;

/// The symbol that is called before any inline assembly. Nothing defines it, so it becomes a trap.
pub const INLINE_ASSEMBLY: &str = "walbuf_inline_assembly";
/// The section that holds the table.
pub const MARKS_SECTION: &str = "walbuf_marks";
/// Objects are made again when this file changes.
pub const VERSION: &str = include_str!("assembly.rs");

/// How the functions begin by which a module gets its shared memory.
const REQUESTS: [&str; 3] = ["ShmemInit", "ShmemRequest", "ShmemAlloc"];

/// A row of the table. Its first three fields are offsets from their own addresses.
#[repr(C)]
pub struct Mark {
    pub code: i32,
    pub file: i32,
    pub function: i32,
    pub line: u32,
    pub kind: MarkKind,
}

/// What begins at a [`Mark`].
#[repr(u32)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum MarkKind {
    /// The code of a line.
    Line,
    /// The call that counts a block as run.
    Block,
    /// The call of each kind of barrier.
    ReadBarrier,
    WriteBarrier,
    #[default]
    FullBarrier,
    /// A call that asks for shared memory.
    Request,
    /// Whatever follows a function.
    End,
}

#[derive(Default)]
struct Marker<'a> {
    code: String,
    /// Rows of [`Mark`].
    table: String,
    marks: usize,
    /// The number of each file's and function's name.
    names: HashMap<&'a str, usize>,
    /// The files by their numbers in `.loc`.
    files: HashMap<&'a str, &'a str>,
    function: Option<&'a str>,
    file: &'a str,
    line: &'a str,
    in_inline_assembly: bool,
    /// Whether no instruction has come since a label that is jumped to.
    is_at_label: bool,
    /// The barrier that a call would be now.
    barrier: MarkKind,
}

/// Returns `code` with the table and the traps.
pub fn mark(code: &str) -> String {
    let mut marker = Marker::default();
    for line in code.lines() {
        marker.take(line);
    }
    let mut names: Vec<_> = marker.names.iter().collect();
    names.sort();
    let mut code = format!("{}.section {MARKS_SECTION},\"a\"\n.balign 4\n{}", marker.code, marker.table);
    code += ".section .rodata\n";
    for (name, number) in names {
        code += &format!(".Lwalbuf_name{number}: .asciz \"{name}\"\n");
    }
    code
}

impl<'a> Marker<'a> {
    fn take(&mut self, line: &'a str) {
        let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        let (first, second, third) = (words.next().unwrap_or(""), words.next().unwrap_or(""), words.next());
        match first {
            "#APP" => self.in_inline_assembly = self.function.is_some(),
            "#NO_APP" => self.in_inline_assembly = false,
            ".file" => {
                // The last string on the line is the file's path.
                let path = line.rsplit('"').nth(1).unwrap_or("");
                self.files.insert(second, path.rsplit('/').next().unwrap_or(path));
            }
            // gcc's constructor for the sanitizer is none of the tree's code.
            ".type" if second.starts_with("_sub_I_") => {}
            ".type" if third == Some("@function") => self.function = Some(second),
            ".loc" if third != Some("0") => {
                self.file = self.files.get(second).unwrap_or(&"");
                self.line = third.unwrap_or("0");
                self.add(MarkKind::Line);
            }
            ".cfi_endproc" => {
                self.add(MarkKind::End);
                self.function = None;
                self.file = "";
            }
            "call" | "callq" if second.starts_with("__sanitizer_cov_trace_pc") => self.add(MarkKind::Block),
            "call" | "callq" if second.starts_with("__tsan_atomic_thread_fence") => self.add(self.barrier),
            // The call's only argument is a constant, which says the kind.
            "movl" if third == Some("%edi") => {
                self.barrier = match second {
                    "$1" | "$2" => MarkKind::ReadBarrier,
                    "$3" => MarkKind::WriteBarrier,
                    _ => MarkKind::FullBarrier,
                }
            }
            "call" | "callq" if REQUESTS.iter().any(|start| second.starts_with(start)) => {
                self.add(MarkKind::Request);
            }
            // The processor's hint that a loop spins is the one instruction that we understand.
            _ if self.in_inline_assembly && ["pause", "rep; nop"].contains(&line.trim()) => {
                self.code += "call walbuf_spin@PLT\n";
                return;
            }
            // gcc gives a lone `break` only this instruction, and no hook. These registers may hold a result.
            "nop" if self.is_at_label && !self.in_inline_assembly => {
                self.add(MarkKind::End);
                self.code += "pushq %rax\npushq %rdx\n";
                self.add(MarkKind::Block);
                self.code += "call __sanitizer_cov_trace_pc@PLT\npopq %rdx\npopq %rax\n";
            }
            // Loading the library must run none of the tree's code.
            ".section" if second.starts_with(".init_array") => {
                self.code += ".section .data.constructors,\"aw\"\n";
                return;
            }
            _ => {}
        }
        if self.in_inline_assembly && is_instruction(first) {
            self.code += &format!("call {INLINE_ASSEMBLY}@PLT\n");
        }
        if first.strip_prefix(".L").is_some_and(|rest| rest.starts_with(|digit: char| digit.is_ascii_digit()))
        {
            self.is_at_label = true;
        } else if is_instruction(first) {
            self.is_at_label = false;
        }
        self.code += line;
        self.code.push('\n');
    }

    /// Adds a row for the present address.
    fn add(&mut self, kind: MarkKind) {
        let Some(function) = self.function.filter(|_| !self.file.is_empty()) else { return };
        let (file, function) = (self.name(self.file), self.name(function));
        let (mark, line, kind) = (self.marks, self.line, kind as u32);
        self.code += &format!(".Lwalbuf_mark{mark}:\n");
        self.table += &format!(
            ".long .Lwalbuf_mark{mark}-.\n.long .Lwalbuf_name{file}-.\n.long .Lwalbuf_name{function}-.\n\
             .long {line}, {kind}\n"
        );
        self.marks += 1;
    }

    fn name(&mut self, name: &'a str) -> usize {
        let next = self.names.len();
        *self.names.entry(name).or_insert(next)
    }
}

/// Whether a line that starts with this word makes code. gcc also puts labels and directives of its own
/// between `#APP` and `#NO_APP`.
fn is_instruction(first: &str) -> bool {
    let compilers_own = ["#", ".loc", ".file", ".cfi_", ".L", ".p2align"];
    !first.is_empty() && !compilers_own.iter().any(|start| first.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::{INLINE_ASSEMBLY, mark};

    fn function(body: &str) -> String {
        mark(&format!(
            ".file 1 \"/a b\" \"c/xlog.c\"\n.type F, @function\n.loc 1 7 0\n{body}\n.cfi_endproc\n"
        ))
    }

    #[test]
    fn inline_assembly_gets_a_trap_and_a_compiler_barrier_does_not() {
        assert!(function("#APP\n# 7 \"xlog.c\" 1\n\tmovq %rax, (%rdx)\n#NO_APP").contains(INLINE_ASSEMBLY));
        assert!(function("#APP\n\t.byte 0x0f, 0xae, 0xf0\n#NO_APP").contains(INLINE_ASSEMBLY));
        assert!(!function("\t#APP\n\n\t.loc 1 8 0\n.L3:\n\t#NO_APP\n\tnop").contains(INLINE_ASSEMBLY));
    }

    #[test]
    fn the_compilers_constructor_gets_no_row() {
        let code = mark(".file 1 \"xlog.c\"\n.type _sub_I_00099_0, @function\n.loc 1 7 0\n.cfi_endproc\n");
        assert!(!code.contains(".long"), "{code}");
    }

    #[test]
    fn a_barrier_gets_a_row_with_its_kind_file_and_line() {
        let code = function("\tmovl\t$3, %edi\n\tcall\t__tsan_atomic_thread_fence@PLT");
        assert!(code.contains(".long 7, 3\n") && code.contains(".asciz \"xlog.c\""), "{code}");
    }
}
