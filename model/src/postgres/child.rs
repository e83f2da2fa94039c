//! The process that answers one request about a tree. The tree's code may wreck it, and its library can boot
//! only once.

use std::cell::{Cell, OnceCell};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use super::host::cells::Steps;
use super::host::library::Library;
use super::host::server::{self, Parked, Server};
use super::self_test;
use crate::check::{Campaign, Method, Verdict};
use crate::checker::{Doubt, Request, SearchResult, Searcher, Stage, Task, Wanted};
use crate::engine::Sabotage;
use crate::engine::watchdog::{self, Unfinished};

/// The random executions that learn the cells before a search, so that it seldom has to start again.
const SURVEY_EXECUTIONS: u64 = 200;

/// What a child is started with.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub library: PathBuf,
    pub request: Request,
    /// Whether the request's search is to be that of the self-test.
    pub is_self_test: bool,
    /// As a [`Searcher`] takes them.
    pub subject: String,
    pub options: String,
}

/// What it prints.
#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub result: SearchResult,
    /// The name that a backend has come to, and that no compiled file defines.
    pub undefined: Option<String>,
}

/// The child's whole work: from an order in JSON to its reply. It exits once its standard input is closed,
/// so it never outlives its parent's interest.
pub fn serve(order: &str) -> Result<String> {
    std::thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(3);
    });
    let order: Order = serde_json::from_str(order)?;
    let library = Library::load(&order.library)?;
    let script = library.script(&order.request.scenario).context("no such scenario")?;
    let child = Child {
        server: Cell::new(Some(server::start(library, script, &order.request))),
        surveyed: OnceCell::new(),
        order: &order,
        scenario: script.scenario().only(order.request.property),
    };
    let mut result = child.answer()?;
    if let Some(finding) = script.finding.filter(|finding| result.outcomes.remove(&finding.name)) {
        result.finding = Some(finding.name.clone());
    }
    let mut undefined = None;
    child.with_server(|server| {
        if let Some(variable) = server.look_for_unseen_store() {
            // No result of this process is worth anything.
            result = result.clone().doubted(Doubt::Unsupported(format!(
                "a store to {variable} that the checker cannot see. Make it with plain C, memcpy or port/atomics.h"
            )));
        }
        result.coverage = server.coverage();
        undefined = server.undefined.map(String::from);
    });
    if matches!(result.doubt, Some(Doubt::Unsupported(_))) {
        result.verdict = Verdict::Unsupported;
    }
    Ok(serde_json::to_string(&Reply { result, undefined })?)
}

/// One scenario of a tree, booted and set up.
pub(super) struct Child<'a> {
    /// It is gone if an execution never ended.
    server: Cell<Option<Parked>>,
    /// The steps that the survey has found. A replay finds the same.
    surveyed: OnceCell<Steps>,
    order: &'a Order,
    scenario: &'static crate::scenarios::Scenario,
}

impl Child<'_> {
    pub fn with_server<T>(&self, work: impl FnOnce(&mut Server) -> T) -> Option<T> {
        let mut parked = self.server.take()?;
        let value = work(&mut parked.0);
        self.server.set(Some(parked));
        Some(value)
    }

    pub fn search(&self, request: &Request) -> SearchResult {
        let Order { subject, options, .. } = self.order;
        let (scenario, subject) = (self.scenario, subject.clone());
        let searcher = Searcher {
            stage: self,
            request,
            scenario,
            sabotage: Sabotage::None,
            subject,
            lacks: None,
            options,
        };
        searcher.run().unwrap_or_else(|| {
            SearchResult::unanswered(request)
                .doubted(Doubt::CutShort("an earlier execution never ended".into()))
        })
    }

    fn answer(&self) -> Result<SearchResult> {
        let request = &self.order.request;
        // The survey would take longer than this, and only a replay must start from the same steps.
        if let (Task::QuickPass(..), Wanted::Verdict) = (&request.task, &request.wanted) {
            return Ok(self.search(request));
        }
        let task = Task::Search(Method::Random(SURVEY_EXECUTIONS));
        let survey = Request { task, campaign: Campaign::default(), time: None, ..request.clone() };
        let surveyed = self.search(&Request { wanted: Wanted::Verdict, ..survey.clone() });
        let Some(steps) = self.with_server(|server| server.memory.cells.steps()) else { return Ok(surveyed) };
        self.surveyed.get_or_init(|| steps);

        if let Task::Replay { learned: Some(learned), .. } = &request.task {
            let learned: Steps = learned.parse().map_err(Error::msg)?;
            self.with_server(|server| server.memory.cells.add_steps(&learned));
        }
        let result =
            if self.order.is_self_test { self_test::run(self, request) } else { self.search(request) };
        if result.verdict == Verdict::Violated
            || !matches!(request.task, Task::Search(_))
            || self.order.is_self_test
        {
            return Ok(result);
        }
        // The survey keeps to no bound, so it may have come where the search has not.
        Ok(match (surveyed.verdict, &surveyed.doubt) {
            (Verdict::Violated, _) => {
                let explained = self.search(&survey);
                if explained.verdict == Verdict::Violated { explained } else { surveyed }
            }
            (_, Some(doubt @ Doubt::Unsupported(_))) => result.doubted(doubt.clone()),
            _ => result,
        })
    }
}

impl Stage for Child<'_> {
    fn watch<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Unfinished> {
        let parked = self.server.take().ok_or(Unfinished::Cancelled)?;
        let (value, parked) = watchdog::watch(&AtomicBool::new(false), || parked.run(work))?;
        self.server.set(Some(parked));
        Ok(value)
    }

    fn has_learned(&self) -> bool {
        self.with_server(|server| std::mem::take(&mut server.has_learned)).unwrap_or(false)
    }

    fn learned(&self) -> Option<String> {
        let steps = self.with_server(|server| server.memory.cells.steps())?;
        Some(steps.since(self.surveyed.get()?)?.to_string())
    }
}
