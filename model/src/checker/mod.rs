//! The one driver behind `check`, `audit` and `review`. It knows a [`Subject`] only by that trait, and gives
//! typed results, of which the command makes text, JSON and pages.
//!
//! | File | Holds |
//! |---|---|
//! | `subject`, `weakening` | What a subject is asked. |
//! | `result`, `coverage` | What it answers. Both directions can cross to another process. |
//! | `searcher` | Answering one request, in the process that has the subject's code. |
//! | `check` | Running a campaign's searches side by side, until one fails. |
//! | `audit`, `groups`, `pairs`, `bisect` | Weakening barriers one and two at a time. |

mod audit;
mod bisect;
mod check;
mod coverage;
mod groups;
mod pairs;
mod result;
mod searcher;
mod subject;
mod weakening;

use std::sync::atomic::AtomicBool;

pub use self::audit::{Audit, BarrierResult, FailsAsItIs, Necessity};
pub use self::check::Summary;
pub use self::coverage::{Barrier, Compiled, Coverage, LineCount, PlainAccess, Unreached};
pub use self::pairs::PairResult;
pub use self::result::{Counterexample, Doubt, Extent, Failure, SearchResult};
pub use self::searcher::{Searcher, Stage};
pub use self::subject::{Request, Subject, Task, TreeFacts, Wanted};
pub use self::weakening::{Left, Weakening};
use crate::check::{Campaign, Job};
use crate::machines::MachineOptions;
use crate::property::Property;
use crate::scenarios::Scenario;

/// A subject, and how it is to be searched.
#[derive(Clone)]
pub struct Checker<'a> {
    /// What is checked.
    pub subject: &'a dyn Subject,
    /// How much is searched.
    pub campaign: Campaign,
    /// The only property that can fail, if there is one.
    pub property: Option<Property>,
    /// Whether the executions that show a published finding are passed over.
    pub allows_findings: bool,
    /// What is wanted of each counterexample beside its trace.
    pub machines: MachineOptions,
    /// How many searches run at once.
    pub threads: usize,
}

impl<'a> Checker<'a> {
    /// A checker with the default bounds, on one thread.
    pub fn new(subject: &'a dyn Subject) -> Self {
        let (campaign, machines) = Default::default();
        Self { subject, campaign, property: None, allows_findings: true, machines, threads: 1 }
    }

    /// The searches of these scenarios.
    pub fn jobs(&self, scenarios: &[&'static Scenario], weakened: &[Weakening]) -> Vec<Job> {
        if weakened.is_empty() && self.property.is_none() {
            return self.campaign.jobs(scenarios);
        }
        self.jobs_without_loom(scenarios)
    }

    /// loom checks values alone and gives no trace, so a question about a fault is left to the other engine.
    fn jobs_without_loom(&self, scenarios: &[&'static Scenario]) -> Vec<Job> {
        let scenarios: Vec<_> = scenarios.iter().map(|scenario| scenario.without_loom()).collect();
        self.campaign.jobs(&scenarios)
    }

    /// A request for a counterexample, with no time limit.
    fn request(&self, scenario: &Scenario, task: Task, weakened: &[Weakening]) -> Request {
        Request {
            scenario: scenario.name.into(),
            task,
            campaign: self.campaign,
            time: None,
            weakened: weakened.to_vec(),
            property: self.property,
            allows_findings: self.allows_findings,
            wanted: Wanted::Counterexample(self.machines.clone()),
        }
    }

    /// Has the subject answer a request that nobody will cancel.
    fn ask(&self, request: &Request) -> SearchResult {
        self.subject.search(request, &AtomicBool::new(false)).expect("nobody else has the flag")
    }
}
