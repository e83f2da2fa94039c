//! A subject whose results are kept in the cache, so that a base is searched once for all its patches.

use std::fs;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

use crate::cache;
use crate::check::{Campaign, Job};
use crate::checker::{Barrier, Coverage, Doubt, Request, SearchResult, Subject};
use crate::property::Property;
use crate::scenarios::Scenario;

pub struct Remembered {
    pub subject: Box<dyn Subject>,
    folder: PathBuf,
}

impl Remembered {
    /// `inputs` must change whenever the subject's results could. Another build of this program counts too.
    pub fn new(subject: Box<dyn Subject>, inputs: impl Hash) -> Result<Self> {
        let program = fs::metadata(std::env::current_exe()?)?;
        let folder =
            cache::folder("results")?.join(cache::name_for((inputs, program.len(), program.modified()?)));
        fs::create_dir_all(&folder)?;
        Ok(Self { subject, folder })
    }
}

impl Subject for Remembered {
    fn search(&self, request: &Request, cancel: &AtomicBool) -> Option<SearchResult> {
        let file = self
            .folder
            .join(cache::name_for(serde_json::to_string(request).expect("a request is plain data")));
        if let Some(result) = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Some(result);
        }
        let result = self.subject.search(request, cancel)?;
        // Another try may get further than one that was cut short. If the file cannot be written, it is only missed.
        if !matches!(result.doubt, Some(Doubt::CutShort(_))) {
            let _ = fs::write(file, serde_json::to_vec(&result).expect("a result is plain data"));
        }
        Some(result)
    }

    fn scenarios(&self) -> Vec<&'static Scenario> {
        self.subject.scenarios()
    }

    fn properties(&self) -> Vec<Property> {
        self.subject.properties()
    }

    fn survey(&self, scenarios: &[&'static Scenario], campaign: &Campaign) -> Vec<Job> {
        self.subject.survey(scenarios, campaign)
    }

    fn barriers(&self, surveyed: &Coverage) -> Vec<Barrier> {
        self.subject.barriers(surveyed)
    }
}
