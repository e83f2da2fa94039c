//! Ending an execution that goes wrong, and saying where.

use super::places::Caller;
use super::server::{Ending, Phase, Server};
use super::sites::Act;
use crate::engine::weak::Weak;
use crate::engine::{Engine, observer};
use crate::property::Property;

impl Server {
    pub fn backend_name(&self) -> &'static str {
        self.name_of(self.backends.running())
    }

    pub fn name_of(&self, backend: usize) -> &'static str {
        match (self.phase, backend) {
            (Phase::Preparing, _) => "setup",
            (_, 0) if self.crash.is_some() => "next startup process",
            (_, 0) => "last backend",
            (_, number) => self.script.backends[number - 1].0,
        }
    }

    /// Adds a line to the trace, at the caller's line.
    pub fn note(&mut self, caller: Caller, text: impl FnOnce() -> String) {
        if self.phase != Phase::Preparing && Weak::is_recording() {
            Weak::note_at(self.sites.get(caller.outer, Act::Load), text);
        }
    }

    pub(super) fn end(&mut self, ending: Ending) {
        if self.phase == Phase::Preparing {
            self.early_ending.get_or_insert(ending);
            return;
        }
        match ending {
            Ending::Violation(property, message) => observer::violate(property, message),
            Ending::Unsupported(what) => observer::unsupported(what),
        }
    }

    /// Ends an execution as the setup has ended.
    pub(super) fn end_again(&mut self, ending: Ending) {
        Weak::note("setup", || "fails, before any other backend has started".into());
        self.end(ending);
    }

    pub fn violate(&mut self, property: Property, message: String) {
        self.end(Ending::Violation(property, message));
    }

    /// Such as ` in XLogWrite at xlog.c:2352`, if the caller has a line.
    fn whereabouts(&self, caller: Caller) -> String {
        let place = self.library.places.get(caller.inner);
        if caller.inner == 0 { String::new() } else { format!(" in {} at {place}", place.function) }
    }

    /// Fails the execution, unless this is the scenario's finding. `deed` says what the running backend does.
    pub fn fail(&mut self, property: Property, caller: Caller, deed: &str) {
        if let Some(finding) = self.script.finding.filter(|_| self.allows_finding)
            && finding.reports.as_ref().is_some_and(|report| deed.ends_with(report))
        {
            return observer::reach(&finding.name);
        }
        self.note(Caller { outer: caller.inner, ..caller }, || deed.into());
        let message = format!("The {}{} {deed}.", self.backend_name(), self.whereabouts(caller));
        self.violate(property, message);
    }

    pub fn unsupported(&mut self, caller: Caller, what: &str) {
        let what = format!("the {}{} comes to {what}", self.backend_name(), self.whereabouts(caller));
        self.end(Ending::Unsupported(what));
    }

    /// Abandons the execution, as the search must start again with what it has learned.
    pub fn start_again(&mut self) {
        self.has_learned = true;
        observer::unsupported("a cell that was not known to be shared".into());
    }
}
