//! A trace as text that fits a mail.

use std::fmt;

use super::Trace;
use super::steps::Step;
use super::wording::counted;

const WIDTH: usize = 80;
/// Room for a step's number, and for the mark on the last.
const MARGIN: usize = 7;
/// Lanes overlap rather than get narrower than this.
const MIN_LANE: usize = 36;
/// A trace with more steps than this shows only the notable ones, and the last.
const MAX_STEPS: usize = 100;
const LAST_STEPS: usize = 40;

fn fill(text: &str, width: usize, first: &str, rest: &str) -> String {
    let options = textwrap::Options::new(width).initial_indent(first).subsequent_indent(rest);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// Text in lines of a mail's width, the first and the rest each after their own prefix.
pub fn wrap(text: &str, first: &str, rest: &str) -> String {
    fill(text, WIDTH, first, rest)
}

pub fn paragraph(text: &str) -> String {
    wrap(text, "", "")
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n", paragraph(&format!("{} is violated: {}", self.property, self.statement)))?;
        if let Some(build) = &self.build {
            writeln!(f, "{}", paragraph(&format!("Checked: {build}.")))?;
        }
        writeln!(f, "{}", paragraph(&format!("Scenario {}: {}", self.scenario, self.about)))?;
        if let Some(removed) = &self.removed {
            writeln!(f, "{}", paragraph(&format!("Switched off: {removed}.")))?;
        }
        if let Some(gloss) = &self.gloss {
            writeln!(f, "\n{}", paragraph(&format!("{gloss} {}", self.opening)))?;
        }
        writeln!(f)?;
        self.write_steps(f)?;
        writeln!(
            f,
            "\n{}",
            paragraph(&format!("It goes wrong at step {}. {}", self.steps.len(), self.failure))
        )?;
        writeln!(f, "{}\n\nReplay it with:", paragraph(&self.memory))?;
        write!(f, "{}", self.replay_lines())
    }
}

/// Where the threads' lanes lie.
struct Lanes {
    width: usize,
    /// From the start of one to the start of the next.
    pitch: usize,
}

impl Lanes {
    fn new(count: usize) -> Self {
        let width = ((WIDTH - MARGIN) / count.max(1)).max(MIN_LANE);
        Self { width, pitch: (WIDTH - MARGIN - width) / count.saturating_sub(1).max(1) }
    }

    fn start(&self, lane: usize) -> usize {
        MARGIN + lane * self.pitch
    }

    /// Text in a lane. `margin` comes before its first line, which is indented by `indent`.
    fn fill(&self, lane: usize, margin: &str, indent: usize, text: &str) -> String {
        let start = self.start(lane);
        let first = format!("{margin:width$}", width = start + indent);
        fill(text, start + self.width, &first, &" ".repeat(start + 3))
    }
}

impl Trace {
    /// The replay command, indented and cut to the width.
    pub fn replay_lines(&self) -> String {
        continued(&self.command, 2)
    }

    /// Each thread's name over its lane. A name that is too long for that ends its line.
    fn write_titles(&self, lanes: &Lanes, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut line, mut rule) = (String::new(), String::new());
        for (lane, name) in self.threads.iter().enumerate() {
            let start = lanes.start(lane);
            if line.len() >= start {
                writeln!(f, "{}", std::mem::take(&mut line))?;
            }
            line = format!("{line:start$}{name}");
            rule.truncate(start - 1);
            rule = format!("{rule:start$}{}", "-".repeat(name.len()));
        }
        writeln!(f, "{line}\n{rule}")
    }

    fn write_steps(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lanes = Lanes::new(self.threads.len());
        self.write_titles(&lanes, f)?;
        let count = self.steps.len();
        let mut previous: Option<&Step> = None;
        let mut left_out = 0;
        for (number, step) in (1..).zip(&self.steps) {
            if count > MAX_STEPS && number + LAST_STEPS <= count && !step.is_notable {
                left_out += 1;
                continue;
            }
            if left_out > 0 {
                writeln!(f, "   ... {} left out; --html shows all", counted(left_out, "step"))?;
                left_out = 0;
                previous = None;
            }
            if let Some(heading) = self.heading(step, previous) {
                writeln!(f, "{}", lanes.fill(step.lane, "", 0, &heading))?;
            }
            previous = Some(step);
            let margin = format!("{}{number:>4}", if number == count { ">>" } else { "  " });
            writeln!(f, "{}", lanes.fill(step.lane, &margin, 1, &step.line()))?;
            let wrong_read = step.is_wrong_read.then_some("THIS READ GOES WRONG");
            for remark in [step.stale.as_deref(), step.kept_open.as_deref(), wrong_read].into_iter().flatten()
            {
                writeln!(f, "{}", lanes.fill(step.lane, "", 3, remark))?;
            }
        }
        Ok(())
    }

    /// PostgreSQL's function heads a run of steps. So does the thread, where lanes overlap.
    fn heading(&self, step: &Step, previous: Option<&Step>) -> Option<String> {
        let is_new_lane = previous.is_none_or(|previous| previous.lane != step.lane);
        let is_new_function =
            is_new_lane || previous.is_some_and(|previous| previous.function != step.function);
        let thread = &self.threads[step.lane];
        match (is_new_lane && self.threads.len() > 2, is_new_function && !step.is_call()) {
            (true, true) => Some(format!("({thread}) {}:", step.function)),
            (true, false) => Some(format!("({thread})")),
            (false, true) => Some(format!("{}:", step.function)),
            (false, false) => None,
        }
    }
}

impl Step {
    /// A system call or a crash has its name on its own line, and no heading.
    fn is_call(&self) -> bool {
        self.function.starts_with(char::is_lowercase)
    }

    fn line(&self) -> String {
        let text =
            if self.is_call() { format!("{}: {}", self.function, self.text) } else { self.text.clone() };
        match &self.source {
            Some(source) if self.is_in_patch => format!("{text} [{source}, IN THE PATCH]"),
            Some(source) => format!("{text} [{source}]"),
            None => text,
        }
    }
}

/// A command in lines that a shell joins again.
pub fn continued(command: &str, indent: usize) -> String {
    // Between quotes a shell would keep the backslash, so nothing is cut from the first quote to the last.
    const QUOTES: [char; 2] = ['\'', '"'];
    let is_quoted = |at: usize| command[..at].contains(QUOTES) && command[at..].contains(QUOTES);
    let (mut text, mut column) = (" ".repeat(indent), indent);
    for (at, character) in command.char_indices() {
        let rest = &command[at..];
        let starts_option = rest.starts_with("--") && command[..at].ends_with(' ');
        let option_length = || rest.find(" --").map_or(rest.len(), |end| end + 1);
        if starts_option && column + option_length() >= WIDTH && !is_quoted(at) {
            column = indent + 2;
            text += &format!("\\\n{:column$}", "");
        } else if column >= WIDTH - 1 && !is_quoted(at) {
            column = 0;
            text += "\\\n";
        }
        text.push(character);
        column += 1;
    }
    text
}
