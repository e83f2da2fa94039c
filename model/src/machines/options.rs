//! What `--machines` and `--litmus` ask for, and what comes of it.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Herd, Judgement, Litmus, LitmusFile, Others};
use crate::counterexample::Replay;
use crate::engine::weak::Schedule;

/// How long the other counterexamples of a scenario may take, unless a time is given.
const USUAL_TIME: Duration = Duration::from_secs(20);
const THOROUGH_TIME: Duration = Duration::from_secs(300);

/// What is wanted of a counterexample beside its trace. By default, nothing is.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MachineOptions {
    /// The herd7 that is to judge it.
    pub herd: Option<Herd>,
    /// Whether a machine that forbids it is also asked about the other counterexamples of its scenario.
    pub is_thorough: bool,
    /// Whether its litmus tests are wanted even without herd7.
    pub wants_files: bool,
    /// How long the other counterexamples of its scenario may take.
    pub time: Option<Duration>,
}

/// What is known of a counterexample on real processors.
#[derive(Clone, Serialize, Deserialize)]
pub struct MachineReport {
    /// herd7's verdicts.
    pub judgement: Option<Judgement>,
    /// The litmus tests.
    pub files: Vec<LitmusFile>,
    /// Whether the failure needs no weak memory.
    pub is_sequential: bool,
}

impl MachineOptions {
    /// When the search for other counterexamples must end, if it starts now.
    pub(crate) fn deadline(&self) -> Instant {
        let now = Instant::now();
        let usual = if self.is_thorough { THOROUGH_TIME } else { USUAL_TIME };
        self.time.and_then(|time| now.checked_add(time)).unwrap_or(now + usual)
    }

    /// `search` and `command` are as for [`Judgement::new`].
    pub(crate) fn report(
        &self,
        replay: &Replay,
        search: impl FnOnce(Instant) -> Others,
        command: impl Fn(&Schedule) -> String,
    ) -> MachineReport {
        let is_sequential = replay.fails_on_any_machine();
        let Some(herd) = &self.herd else {
            let test = self.wants_files.then(|| Litmus::of(replay)).flatten();
            let files = test.map(|test| test.files(replay.scenario.name)).unwrap_or_default();
            return MachineReport { judgement: None, files, is_sequential };
        };
        let deadline = self.deadline();
        let search = || self.is_thorough.then(|| search(deadline));
        let mut judgement = Judgement::new(herd, replay, search, command, deadline);
        let files = std::mem::take(&mut judgement.files);
        MachineReport { judgement: Some(judgement), files, is_sequential }
    }
}
