//! The subsystems. Each is a folder of model/harness/subsystems, which its manifest.toml describes. One
//! whose properties need a specification in Rust has a folder here too.

pub(super) mod wal;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::Deserialize;

use super::trees::Excerpt;
use crate::property::Property;

/// The harness's files. They are part of the program, so that an installed walbuf needs no checkout.
pub(super) static HARNESS: Dir = include_dir!("$CARGO_MANIFEST_DIR/harness");

/// What `--subsystem` calls the scenarios of a `--harness` file.
pub const USERS_SUBSYSTEM: &str = "harness";

/// A part of PostgreSQL, with the scenarios that check it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subsystem {
    /// The name of its folder.
    #[serde(skip)]
    pub name: &'static str,
    /// The lower this is, the sooner it starts and its scenarios run.
    order: u32,
    /// The files that it checks, from the top of a tree.
    pub files: Vec<String>,
    /// Other files that its runs come to in some version. Naming them only spares the first run a search for each.
    #[serde(default)]
    pub(super) uses: Vec<String>,
    /// C functions. The manifest of `wal` says when each runs.
    pub(super) settings: Option<String>,
    pub(super) start: Option<String>,
    pub(super) startup: Option<String>,
    pub(super) finish: Option<String>,
    pub(super) recovery: Option<String>,
    /// The C arrays of its scenarios.
    pub(super) scenarios: Vec<String>,
    /// What it requires beyond `no-panic` and `progress`: each name, and its statement.
    #[serde(default)]
    properties: BTreeMap<String, String>,
    #[serde(default)]
    pub(super) excerpts: Vec<Excerpt>,
    #[serde(default)]
    findings: Vec<Finding>,
}

/// A fault of stock trees that docs/findings.md publishes. The manifests of `waits`, `segments` and
/// `timelines` explain the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub name: String,
    scenarios: Vec<String>,
    #[serde(default)]
    pub looks: Vec<String>,
    #[serde(default)]
    pub changes: Vec<String>,
    pub renames_in: Option<String>,
    pub reports: Option<String>,
}

/// Every subsystem, in order.
pub fn all() -> &'static [Subsystem] {
    static ALL: LazyLock<Vec<Subsystem>> = LazyLock::new(|| {
        let folders = HARNESS.get_dir("subsystems").expect("the harness has subsystems").dirs();
        folders.map(read_manifest).sorted_by_key(|subsystem| subsystem.order).collect()
    });
    &ALL
}

fn read_manifest(folder: &'static Dir) -> Subsystem {
    let name = folder.path().file_name().and_then(|name| name.to_str()).expect("a plain name");
    let manifest = folder.get_file(folder.path().join("manifest.toml")).expect("a subsystem has a manifest");
    let subsystem = toml::from_slice(manifest.contents())
        .unwrap_or_else(|error| panic!("the manifest of {name} is wrong: {error}"));
    Subsystem { name, ..subsystem }
}

/// The files that some subsystem checks.
pub fn checked_files() -> impl Iterator<Item = &'static str> {
    all().iter().flat_map(|subsystem| &subsystem.files).map(String::as_str).unique()
}

/// The finding that this scenario shows.
pub fn finding_in(scenario: &str) -> Option<&'static Finding> {
    let mut findings = all().iter().flat_map(|subsystem| &subsystem.findings);
    findings.find(|finding| finding.scenarios.iter().any(|name| name == scenario))
}

/// The property of this name.
pub fn property(name: &str) -> Option<Property> {
    properties().iter().copied().find(|property| property.name() == name)
}

/// What some subsystem requires.
pub fn properties() -> &'static [Property] {
    static ALL: LazyLock<Vec<Property>> = LazyLock::new(|| {
        let listed = all().iter().flat_map(|subsystem| &subsystem.properties);
        let own = listed.map(|(name, statement)| Property::new(name, statement));
        own.chain([Property::Progress, Property::NoPanic]).collect()
    });
    &ALL
}
