//! Running a solver on a script.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use super::smt::Script;

/// An SMT solver, found on `PATH`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = no_such_solver)]
pub enum Solver {
    /// z3.
    Z3,
    /// cvc5.
    Cvc5,
}

/// What a solver says about one obligation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It said `unsat`.
    Proved,
    /// It said this instead, such as `unknown`.
    Open(String),
}

fn no_such_solver(_: &str) -> String {
    "the solvers are z3 and cvc5".into()
}

impl Solver {
    /// The first line of its `--version`. It fails if the solver is not installed.
    pub fn version(self) -> io::Result<String> {
        let output = Command::new(self.to_string()).arg("--version").stdin(Stdio::null()).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        Ok(text.lines().next().unwrap_or_default().trim_start_matches("This is ").into())
    }

    /// The ways to run it. What one leaves open goes to the next.
    fn strategies(self) -> &'static [&'static str] {
        match self {
            // The triggers are enough, and a search for models only delays the answer to a false goal.
            Self::Z3 => &["smt.mbqi=false smt.auto_config=false"],
            // Its own triggers are faster than ours, but miss a few instances.
            Self::Cvc5 => &[
                "--no-cbqi --term-db-mode=relevant --user-pat=ignore",
                "--no-cbqi --term-db-mode=relevant --user-pat=strict",
                "--user-pat=ignore",
            ],
        }
    }

    /// The options that make it read standard input, and stop in time.
    fn limits(self, each: Duration, questions: usize) -> String {
        let each = each.as_millis().clamp(1, i32::MAX as u128);
        let total = (each * (questions as u128 + 1)).clamp(1000, i32::MAX as u128);
        match self {
            Self::Z3 => format!("-in -t:{each} -T:{}", total / 1000),
            Self::Cvc5 => format!("--lang=smt2 --incremental --tlimit-per={each} --tlimit={total}"),
        }
    }

    /// Answers each of the script's obligations. No attempt at one lasts longer than `limit`.
    pub fn discharge(self, script: &Script, limit: Duration) -> io::Result<Vec<Answer>> {
        let mut answers = vec![Answer::Open("not asked".into()); script.obligations.len()];
        for strategy in self.strategies() {
            let open: Vec<usize> =
                (0..answers.len()).filter(|&index| answers[index] != Answer::Proved).collect();
            if open.is_empty() {
                break;
            }
            let obligations = open.iter().map(|&index| script.obligations[index].clone()).collect();
            let found = self.attempt(&Script { obligations, ..script.clone() }, strategy, limit)?;
            for (index, answer) in open.into_iter().zip(found) {
                answers[index] = answer;
            }
        }
        Ok(answers)
    }

    fn attempt(self, script: &Script, strategy: &str, limit: Duration) -> io::Result<Vec<Answer>> {
        let mut child = Command::new(self.to_string())
            .args(self.limits(limit, script.obligations.len()).split(' '))
            .args(strategy.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut stdin = child.stdin.take().expect("standard input is piped");
        let output = thread::scope(|threads| {
            // If the solver stops reading, its missing answers say so.
            threads.spawn(move || stdin.write_all(script.text().as_bytes()));
            child.wait_with_output()
        })?;
        Ok(answers(script, &String::from_utf8_lossy(&output.stdout)))
    }
}

/// Expects each obligation's name and then its answer. After any other line nothing counts, since a
/// solver that rejects a command goes on without it.
fn answers(script: &Script, output: &str) -> Vec<Answer> {
    let mut lines = output.lines().map(|line| line.trim().trim_matches('"'));
    let mut answer = |name: &str| match lines.next() {
        Some(line) if line == name => match lines.next() {
            Some("unsat") => Ok(Answer::Proved),
            Some(word @ ("sat" | "unknown")) => Ok(Answer::Open(word.into())),
            other => Err(other),
        },
        other => Err(other),
    };
    let mut answers = Vec::new();
    for obligation in &script.obligations {
        match answer(&obligation.name) {
            Ok(answer) => answers.push(answer),
            Err(line) => {
                answers.resize(script.obligations.len(), Answer::Open(line.unwrap_or("no answer").into()));
                break;
            }
        }
    }
    answers
}

#[cfg(test)]
mod tests {
    use super::super::smt::Obligation;
    use super::{Answer, Script, answers};

    fn proved(output: &str) -> Vec<bool> {
        let obligations = ["a/x", "a/y"]
            .map(|name| Obligation { name: name.into(), about: "", question: String::new() })
            .into();
        let script = Script { action: "a".into(), obligations, assumptions: String::new() };
        answers(&script, output).iter().map(|answer| *answer == Answer::Proved).collect()
    }

    #[test]
    fn only_unsat_under_the_obligations_own_name_is_a_proof() {
        assert_eq!(proved("a/x\nunsat\n\"a/y\"\nunsat\n"), [true, true]);
        assert_eq!(proved("a/x\nunknown\na/y\nunsat\n"), [false, true]);
        assert_eq!(proved("a/x\nunsat\na/y\nsat\n"), [true, false]);
        assert_eq!(proved("a/x\nunsat\na/y\ntimeout\n"), [true, false]);
        assert_eq!(proved("a/x\nunsat\n"), [true, false]);
        assert_eq!(proved("unsat\nunsat\n"), [false, false]);
        assert_eq!(proved("(error \"line 3\")\na/x\nunsat\na/y\nunsat\n"), [false, false]);
    }
}
