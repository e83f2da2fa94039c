//! Telling the published ways in which WAL is flushed to a segment whose name is not durable from any other.
//!
//! In each, a function that would sync the name has made it. That function is still at work in another backend,
//! or one of its calls has failed.

use crate::engine::observer;
use crate::postgres::host::calls::Call;
use crate::postgres::host::data_folder::{Node, WAL_FOLDER};
use crate::postgres::host::server::{Phase, Server};

/// What the finding's function has done in this execution.
#[derive(Default, Hash)]
pub struct Renames {
    /// Each new name, and the backend that has made it.
    names: Vec<(String, usize)>,
    has_failed: bool,
}

impl Server {
    fn is_in_findings_rename(&self, call: &Call) -> bool {
        let function = self.script.finding.and_then(|finding| finding.renames_in.as_deref());
        call.phase == Phase::Concurrent
            && function.is_some_and(|function| call.functions(self).any(|name| name == function))
    }

    pub fn follow_rename(&mut self, call: &Call, new_name: Option<String>) {
        if let Some(name) = new_name.filter(|_| self.is_in_findings_rename(call)) {
            let backend = self.backends.running();
            self.log.renames.update(|renames| renames.names.push((name.clone(), backend)));
        }
    }

    pub fn follow_failed_call(&mut self, call: &Call) {
        if self.is_in_findings_rename(call) {
            self.log.renames.update(|renames| renames.has_failed = true);
        }
    }

    /// A crash could lose this name of a segment. If the scenario's finding explains that, the name is made
    /// durable, so that the rest of the execution is still checked.
    pub(super) fn excuse_name(&mut self, name: &str) -> bool {
        let Some(finding) = self.script.finding.filter(|_| self.allows_finding) else { return false };
        let running = self.backends.running();
        let is_explained = self.log.renames.look(|Renames { names, has_failed }| {
            names.iter().any(|(made, backend)| made == name && (*has_failed || *backend != running))
        });
        if is_explained {
            observer::reach(&finding.name);
            self.log.renames.update(|renames| renames.names.retain(|(made, _)| made != name));
            self.disk.update(|disk| {
                if let Ok(Node::Folder(names)) = disk.find(WAL_FOLDER).map(|folder| disk.node_mut(folder)) {
                    names.make_durable(name);
                }
            });
        }
        is_explained
    }
}
