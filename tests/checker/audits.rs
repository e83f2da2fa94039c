//! The whole audit of the Rust code. It takes a while, so the tests that need it share one run.

use std::sync::LazyLock;

use serde_json::Value;

use crate::common::walbuf;

pub static PLAIN: LazyLock<Vec<Value>> = LazyLock::new(|| walbuf(&["audit", "--json"]).exits(0).rows());

/// This one needs herd7.
pub static ON_MACHINES: LazyLock<Vec<Value>> =
    LazyLock::new(|| walbuf(&["audit", "--json", "--machines"]).exits(0).rows());

pub fn needed(rows: &[Value]) -> impl Iterator<Item = &Value> {
    rows.iter().filter(|row| row["verdict"] == "needed")
}
