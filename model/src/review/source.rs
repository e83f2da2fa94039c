//! Just enough of C to say what a line is part of: a statement, a macro, or neither.
//!
//! A compiler gives a statement's code to some of its lines, and none to what an `#ifdef` leaves out.

use std::ops::RangeInclusive;

/// Words in the name of a function or macro that orders memory, locks, waits or wakes.
const SYNCHRONIZING: [&str; 10] = [
    "barrier",
    "atomic",
    "__sync_",
    "lock",
    "latch",
    "conditionvariable",
    "semaphore",
    "wait",
    "wake",
    "sleep",
];

/// Some lines that belong together.
pub struct Piece {
    pub lines: RangeInclusive<u32>,
    pub kind: PieceKind,
    /// Its text on one line, without comments and the insides of strings.
    pub text: String,
}

pub enum PieceKind {
    /// A statement that does something, or the head of an `if` or a loop, in the function of this name.
    Statement { function: String },
    /// The definition of the macro of this name.
    Macro { name: String },
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// The names and numbers in some text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_in_name(letter)).filter(|word| !word.is_empty())
}

/// Whether some text has a barrier, an atomic operation, a lock, a wait or a wake-up.
pub fn synchronizes(text: &str) -> bool {
    let before_brackets = text.match_indices('(').map(|(at, _)| text[..at].trim_end());
    let called = before_brackets.filter_map(|before| before.rsplit(|letter| !is_in_name(letter)).next());
    let mut names = called
        .filter(|name| !name.starts_with("pgstat_"))
        .map(|name| name.to_lowercase().replace("block", "").replace("clock", ""));
    names.any(|name| SYNCHRONIZING.iter().any(|word| name.contains(word)))
}

/// The source with nothing in its comments and strings. Each line keeps its number.
fn without_comments(source: &str) -> String {
    let (mut kept, mut rest) = (String::new(), source);
    while let Some(start) = rest.find(['/', '"', '\'']) {
        kept += &rest[..start];
        rest = &rest[start..];
        let (length, stand_in) = if rest.starts_with("/*") {
            (rest.find("*/").map_or(rest.len(), |end| end + 2), " ")
        } else if rest.starts_with("//") {
            (rest.find('\n').unwrap_or(rest.len()), " ")
        } else if rest.starts_with('/') {
            (1, "/")
        } else {
            (length_of_string(rest), "0")
        };
        kept += stand_in;
        kept.extend(rest[..length].matches('\n'));
        rest = &rest[length..];
    }
    kept + rest
}

/// The length of the string or character constant that `text` starts with. It ends with its line at the latest.
fn length_of_string(text: &str) -> usize {
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == '\\' {
            letters.next();
        } else if letter == '\n' || text.starts_with(letter) {
            return at + 1;
        }
    }
    text.len()
}

/// Whether a statement is more than a declaration, a label or a brace.
fn does_something(text: &str) -> bool {
    match words(text).next() {
        Some("return" | "break" | "continue" | "goto") => true,
        Some("static" | "extern" | "case" | "StaticAssertDecl" | "StaticAssertStmt") => false,
        _ => text.contains(['(', '=']) || text.contains("++") || text.contains("--"),
    }
}

/// The statements and macros of a file, in order.
pub fn pieces(source: &str) -> Vec<Piece> {
    let source = without_comments(source);
    let (mut lines, mut splitter) = ((1..).zip(source.lines()), Splitter::default());
    while let Some((first, line)) = lines.next() {
        let Some(directive) = line.trim_start().strip_prefix('#') else {
            splitter.add_line(first, line);
            continue;
        };
        let (mut last, mut text) = (first, directive.to_owned());
        while text.ends_with('\\')
            && let Some((number, more)) = lines.next()
        {
            last = number;
            text += more;
        }
        if let ["define", name, ..] = words(&text).take(2).collect::<Vec<_>>()[..] {
            splitter.pieces.push(Piece {
                lines: first..=last,
                kind: PieceKind::Macro { name: name.into() },
                text: text.clone(),
            });
        }
    }
    splitter.pieces
}

#[derive(Default)]
struct Splitter {
    pieces: Vec<Piece>,
    /// The function that the next line is in.
    function: Option<String>,
    /// The unfinished statement or declaration, and its first line.
    text: String,
    first: u32,
}

impl Splitter {
    fn add_line(&mut self, number: u32, line: &str) {
        if self.text.trim().is_empty() {
            self.first = number;
        }
        self.text += " ";
        self.text += line.trim();
        let is_balanced = self.text.matches('(').count() <= self.text.matches(')').count();
        let is_head =
            matches!(words(&self.text).next(), Some("if" | "else" | "for" | "while" | "switch" | "do"));
        if !is_balanced || !(is_head || self.text.trim_end().ends_with([';', '{', '}', ':'])) {
            return;
        }
        let text = std::mem::take(&mut self.text);
        // PostgreSQL's style has a function's last brace, and no other, at the start of a line.
        let function = match &self.function {
            Some(_) if line.starts_with('}') => return self.function = None,
            Some(function) => function.clone(),
            None => {
                let Some((head, _)) = text.split_once('{').filter(|(head, _)| head.trim_end().ends_with(')'))
                else {
                    return;
                };
                let name = head.split('(').next().and_then(|before| words(before).last()).unwrap_or_default();
                if !text.trim_end().ends_with('}') {
                    return self.function = Some(name.into());
                }
                name.into()
            }
        };
        if does_something(
            text.split_once('{').filter(|_| self.function.is_none()).map_or(&text, |(_, body)| body),
        ) {
            self.pieces.push(Piece {
                lines: self.first..=number,
                kind: PieceKind::Statement { function },
                text,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{PieceKind, pieces, synchronizes};

    #[test]
    fn lines_are_grouped_into_statements_and_macros() {
        let source = "#define TWICE(x) \\\n  (2 * x)\nstruct S { int a; };\nstatic int\nRun(int a)\n{\n\tint b;\n\t/* f();\n */\n\
                      \tif (a &&\n\t\tb)\n\t\tsay(\"(;\",\n#if X\n 1\n#endif\n);\n\telse\n\t\treturn 1;\n}\nint x = 1;\nint One(void) { return 1; }\n";
        let found = pieces(source).into_iter().map(|piece| match piece.kind {
            PieceKind::Statement { function: name } | PieceKind::Macro { name } => {
                format!("{name} {:?}", piece.lines)
            }
        });
        assert_eq!(
            found.collect::<Vec<_>>(),
            ["TWICE 1..=2", "Run 10..=11", "Run 12..=16", "Run 18..=18", "One 21..=21"]
        );
    }

    #[test]
    fn a_call_that_synchronizes_is_known_by_its_name() {
        for text in [
            "pg_read_barrier();",
            "x = pg_atomic_read_u64 (&y);",
            "if (a) LWLockRelease(l);",
            "WalSndWakeup(1);",
        ] {
            assert!(synchronizes(text), "{text}");
        }
        for text in ["lock = 1;", "BlockIdSet(a);", "pgstat_report_wait_end();", "f(latch);"] {
            assert!(!synchronizes(text), "{text}");
        }
    }
}
