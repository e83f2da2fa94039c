//! A trace as text that fits a mail.

use std::fmt;

use super::Trace;

const WIDTH: usize = 80;
/// Room for a step's number, and for the mark on the last.
const MARGIN: usize = 7;
/// Lanes overlap rather than get narrower than this.
const MIN_LANE: usize = 32;

fn wrap(text: &str, width: usize, first: &str, rest: &str) -> String {
    let options = textwrap::Options::new(width).initial_indent(first).subsequent_indent(rest);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paragraph = |text: &str| wrap(text, WIDTH, "", "");
        writeln!(f, "{}\n", paragraph(&format!("{} is violated: {}", self.property, self.statement)))?;
        writeln!(f, "{}", paragraph(&format!("Scenario {}: {}", self.scenario, self.about)))?;
        if let Some(removed) = &self.removed {
            writeln!(f, "{}", paragraph(&format!("Switched off: {removed}.")))?;
        }
        writeln!(f, "{}\n", paragraph(&self.opening))?;
        self.write_lanes(f)?;
        writeln!(
            f,
            "\n{}",
            paragraph(&format!("It goes wrong at step {}. {}", self.steps.len(), self.failure))
        )?;
        writeln!(f, "{}\n\nReplay it with:", paragraph(&self.memory))?;
        write!(f, "{}", self.replay_lines())
    }
}

impl Trace {
    /// The replay command, indented and cut to the width.
    pub fn replay_lines(&self) -> String {
        continued(&self.command)
    }

    fn write_lanes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lanes = self.threads.len().max(1);
        let lane = ((WIDTH - MARGIN) / lanes).max(MIN_LANE);
        let pitch = (WIDTH - MARGIN - lane) / (lanes - 1).max(1);
        let row = |cell: &dyn Fn(&str) -> String| {
            let cells: String =
                self.threads.iter().map(|name| format!("{:pitch$.pitch$}", cell(name))).collect();
            format!("{:MARGIN$}{}", "", cells.trim_end())
        };
        let short = |name: &str| {
            if name.len() < pitch { name.into() } else { name.replacen(&name[1..name.len() - 1], "", 1) }
        };
        writeln!(f, "{}\n{}", row(&short), row(&|name| "-".repeat(short(name).len())))?;

        let mut previous = None;
        for (index, step) in self.steps.iter().enumerate() {
            let (indent, width) = (MARGIN + step.lane * pitch, MARGIN + step.lane * pitch + lane);
            // A system call or a crash takes one line. PostgreSQL's functions head a run of steps.
            let inline = step.function.starts_with(char::is_lowercase);
            let heading = Some((step.lane, step.function));
            if heading != previous && !inline {
                writeln!(f, "{:indent$}{}:", "", step.function)?;
            }
            previous = heading;
            let mut text =
                if inline { format!("{}: {}", step.function, step.text) } else { step.text.clone() };
            if let Some(source) = &step.source {
                text = format!("{text} [{source}]");
            }
            let number =
                format!("{} {:>3}", if index + 1 == self.steps.len() { ">>" } else { "  " }, index + 1);
            let (first, rest) = (format!("{number:indent$} "), " ".repeat(indent + 3));
            writeln!(f, "{}", wrap(&text, width, &first, &rest))?;
            if let Some(stale) = &step.stale {
                writeln!(f, "{}", wrap(stale, width, &rest, &rest))?;
            }
            if step.is_wrong_read {
                writeln!(f, "{rest}THIS READ GOES WRONG")?;
            }
        }
        Ok(())
    }
}

/// A command in lines that a shell joins again.
fn continued(command: &str) -> String {
    let (mut text, mut column) = (String::from("  "), 2);
    for option in command.replace(" --", " \n--").lines() {
        if column + option.len() >= WIDTH {
            text += "\\\n    ";
            column = 4;
        }
        for character in option.chars() {
            if column == WIDTH - 1 {
                text += "\\\n";
                column = 0;
            }
            text.push(character);
            column += 1;
        }
    }
    text
}
