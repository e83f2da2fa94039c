//! herd7's verdicts on a counterexample, and on the others of its search.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::others::Other;
use super::{Herd, Litmus, LitmusFile, Machine, Others, Possibility, text};
use crate::counterexample::Replay;
use crate::engine::weak::Schedule;
use crate::trace::continued;

const UNEXPORTED: &str = "some failing executions could not be written as litmus tests";

/// What is known of one machine.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    /// Whether it allows any of the counterexamples that were tried.
    pub possibility: Possibility,
    /// Why that is unknown, if it is.
    pub reason: Option<String>,
    /// The command that replays the one that it allows, unless that is the first.
    pub replay: Option<String>,
    /// Whether it runs the same instructions with and without the weakening.
    pub has_same_code: bool,
}

/// On which machines a failure can happen.
#[derive(Clone, Serialize, Deserialize)]
pub struct Judgement {
    /// The verdicts.
    pub machines: BTreeMap<Machine, Finding>,
    /// The tests of the first counterexample, and of each further one that some machine was the first to allow.
    pub files: Vec<LitmusFile>,
    /// All of it, for a mail.
    pub text: String,
}

/// A judgement that is being made.
pub(super) struct Inquiry<'a> {
    pub herd: &'a Herd,
    pub scenario: &'static str,
    pub machines: BTreeMap<Machine, Finding>,
    /// The tests that [`Judgement::files`] has.
    pub shown: Vec<Litmus>,
    /// The distinct counterexamples that herd7 has judged.
    pub tried: usize,
    pub others: Option<Others>,
}

impl Judgement {
    /// Judges a failing execution. If some machine forbids it, `search` is asked for the other counterexamples,
    /// which are judged until `deadline`. If it gives none, the verdicts are on this one alone. `command` gives the command that replays one of those.
    pub fn new(
        herd: &Herd,
        replay: &Replay,
        search: impl FnOnce() -> Option<Others>,
        command: impl Fn(&Schedule) -> String,
        deadline: Instant,
    ) -> Self {
        let all = |possibility| {
            let finding = Finding { possibility, reason: None, replay: None, has_same_code: false };
            Machine::ALL.into_iter().map(|machine| (machine, finding.clone())).collect()
        };
        if replay.fails_on_any_machine() {
            let text = text::ON_ANY_MACHINE.into();
            return Self { machines: all(Possibility::Allowed), files: Vec::new(), text };
        }
        if replay.recording.has_tear {
            return Self { machines: all(Possibility::Unknown), files: Vec::new(), text: text::TORN.into() };
        }
        let (scenario, machines) = (replay.scenario.name, all(Possibility::Forbidden));
        let mut inquiry = Inquiry { herd, scenario, machines, shown: Vec::new(), tried: 0, others: None };
        let first = Litmus::of(replay);
        if let Some(first) = &first {
            inquiry.judge(first, None);
            for machine in Machine::PROCESSORS {
                inquiry.finding(machine).has_same_code = !first.changes_code_of(machine);
            }
        }
        if first.is_none() {
            // A search need not come to this execution, which may lie beyond its bounds.
            inquiry.doubt(UNEXPORTED);
        }
        if !inquiry.open().is_empty()
            && let Some(others) = search()
        {
            inquiry.judge_others(&others, first.map(|first| first.shape()), command, deadline);
            inquiry.others = Some(others);
        }
        inquiry.finish()
    }

    /// The verdicts alone.
    pub fn verdicts(&self) -> BTreeMap<Machine, Possibility> {
        self.machines.iter().map(|(&machine, finding)| (machine, finding.possibility)).collect()
    }

    /// Whether every processor forbids what was judged.
    pub fn is_only_in_theory(&self) -> bool {
        Machine::PROCESSORS.iter().all(|machine| self.machines[machine].possibility == Possibility::Forbidden)
    }

    /// Whether another scenario could still show the failure on a further machine. It cannot on one whose
    /// instructions are those of the unweakened code.
    pub fn is_open(&self) -> bool {
        self.machines
            .values()
            .any(|finding| finding.possibility != Possibility::Allowed && !finding.has_same_code)
    }

    /// Takes in the judgement on the same weakening in another scenario, whose counterexample `command` replays.
    pub fn add(&mut self, other: Self, command: &str) {
        let mut is_news = false;
        for (machine, theirs) in other.machines {
            let ours = self.machines.get_mut(&machine).expect("a judgement has every machine");
            let is_needless_doubt = ours.has_same_code && theirs.possibility == Possibility::Unknown;
            if theirs.possibility > ours.possibility && !is_needless_doubt {
                *ours = theirs;
                is_news = true;
            }
        }
        if is_news {
            self.text +=
                &format!("\n\nAnother scenario fails too:\n{}\n\n{}", continued(command, 2), other.text);
        }
    }
}

impl Finding {
    fn doubt(&mut self, reason: &str) {
        if self.possibility == Possibility::Forbidden {
            self.possibility = Possibility::Unknown;
            self.reason = Some(reason.into());
        }
    }
}

impl Inquiry<'_> {
    fn finding(&mut self, machine: Machine) -> &mut Finding {
        self.machines.get_mut(&machine).expect("an inquiry has every machine")
    }

    /// The machines that have allowed nothing so far.
    fn open(&self) -> Vec<Machine> {
        Machine::ALL
            .into_iter()
            .filter(|machine| self.machines[machine].possibility != Possibility::Allowed)
            .collect()
    }

    fn doubt(&mut self, reason: &str) {
        for finding in self.machines.values_mut() {
            finding.doubt(reason);
        }
    }

    /// A test stands for its counterexample only if RC11 allows it, and forbids it with the barrier back.
    fn require_faithful(&self, test: &Litmus) -> Result<(), String> {
        let ask = |test: &Litmus| self.herd.judge(Machine::C11, &test.text(Machine::C11, self.scenario));
        if ask(&test.as_searched())? != Possibility::Allowed {
            return Err("RC11 forbids a test that the engine has run, so that test is not faithful".into());
        }
        if test.needs_barrier && ask(&test.restored())? != Possibility::Forbidden {
            return Err("RC11 allows a test even with the barrier back, so that test is not faithful".into());
        }
        Ok(())
    }

    /// Asks each open machine. `replay` is the command for a counterexample other than the first.
    fn judge(&mut self, test: &Litmus, replay: Option<String>) {
        self.tried += 1;
        let mut is_shown = self.shown.is_empty();
        let is_faithful = self.require_faithful(test);
        for machine in self.open() {
            let text = test.text(machine, self.scenario);
            let is_confirmed =
                machine == Machine::C11 && text == test.as_searched().text(machine, self.scenario);
            let answer = is_faithful.clone().and_then(|()| {
                if is_confirmed { Ok(Possibility::Allowed) } else { self.herd.judge(machine, &text) }
            });
            let finding = self.finding(machine);
            match answer {
                Ok(possibility @ Possibility::Allowed) => {
                    *finding =
                        Finding { possibility, reason: None, replay: replay.clone(), has_same_code: false };
                    is_shown = true;
                }
                Ok(_) => {}
                Err(reason) => finding.doubt(&reason),
            }
        }
        if is_shown {
            self.shown.push(test.clone());
        }
    }

    fn judge_others(
        &mut self,
        others: &Others,
        first_shape: Option<String>,
        command: impl Fn(&Schedule) -> String,
        deadline: Instant,
    ) {
        for Other { test, schedule } in &others.tests {
            if self.open().is_empty() || Some(test.shape()) == first_shape {
                continue;
            }
            if Instant::now() >= deadline {
                self.doubt("the time budget ended before every counterexample was judged");
                break;
            }
            self.judge(test, Some(command(schedule)));
        }
        if let Some(doubt) = &others.doubt {
            self.doubt(&format!("the search for other counterexamples was cut short ({doubt})"));
        }
        if others.unexported > 0 {
            self.doubt(UNEXPORTED);
        }
    }

    fn finish(self) -> Judgement {
        let mut files = Vec::new();
        for (index, test) in self.shown.iter().enumerate() {
            let stem =
                if index == 0 { self.scenario.into() } else { format!("{}-{}", self.scenario, index + 1) };
            files.append(&mut test.files(&stem));
        }
        Judgement { text: text::report(&self), files, machines: self.machines }
    }
}
