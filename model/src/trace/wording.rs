//! The words for one operation. They follow from the descriptions of its site and its variable.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use walbuf::checking::{LockState, Role, Shown, Site, SiteKind, Var};

use crate::engine::weak::Operation;
use crate::property::lsn;

/// What a trace says of an operation, unless it tells a reader nothing. Accesses to pages have
/// their words in [`PageRun`](super::page_run::PageRun).
pub fn describe(operation: &Operation) -> Option<String> {
    Some(match *operation {
        Operation::Note { ref text, .. } => text.clone(),
        // A stale load is always part of the story, and so is an access that was weakened.
        Operation::Load { site, var, value, timestamp, newest, ordering, written }
            if site.shown == Shown::Never && (timestamp != newest || ordering != written) =>
        {
            format!("sees {}{}", assignment(var, value), qualifier(ordering, written))
        }
        Operation::Store { site, var, value, ordering, written, .. }
            if site.shown == Shown::Never && ordering != written =>
        {
            format!("sets {}{}", assignment(var, value), qualifier(ordering, written))
        }
        Operation::Load { site, .. } if site.shown == Shown::Never => return None,
        // A compare-and-set that failed. Its site's own words are those for a success.
        Operation::Load { site, var, value, ordering, written, .. } if site.kind == SiteKind::Update => {
            format!("sees {}{}", assignment(var, value), qualifier(ordering, written))
        }
        Operation::Load { site, var, value, ordering, written, .. } => {
            fill(site, "sees {assignment}", var, value)? + &qualifier(ordering, written)
        }
        Operation::Store { site, var, value, ordering, written, .. } => {
            fill(site, "sets {assignment}", var, value)? + &qualifier(ordering, written)
        }
        Operation::Fence { site, ordering, written } if site.shown == Shown::Never && ordering == written => {
            return None;
        }
        Operation::Fence { ordering, written, .. } => fence(ordering, written),
        Operation::Skipped { var, value, .. } => format!("does NOT set {}", assignment(var, value)),
        Operation::Lock { site, var } => fill(site, "takes {var}", var, 0)?,
        Operation::Sleep { var, .. } => format!("sleeps in {var}"),
        Operation::Notify { site, var } => fill(site, "wakes {var}", var, 0)?,
        Operation::Stuck { var, .. } => format!("waits for ever for {var}"),
        Operation::Create { .. }
        | Operation::FileRead { .. }
        | Operation::FileWriteEnds
        | Operation::Unlock { .. }
        | Operation::Post { .. }
        | Operation::Await { .. }
        | Operation::Opens { .. }
        | Operation::ReadsFrom { .. }
        | Operation::Landmark(_) => return None,
    })
}

/// Fills in the site's own template, or else the usual one.
fn fill(site: Site, usual: &str, var: Var, value: u64) -> Option<String> {
    if site.shown == Shown::Never {
        return None;
    }
    let text = site.says.unwrap_or(usual).replace("{assignment}", &assignment(var, value));
    Some(text.replace("{value}", &printed(var, value)).replace("{var}", &var.to_string()))
}

fn assignment(var: Var, value: u64) -> String {
    if var.role() != Role::InsertLock {
        return format!("{var} = {}", printed(var, value));
    }
    match LockState::decode(value) {
        LockState::Held { copied: 0 } => format!("{var} held, position unknown"),
        LockState::Held { copied } => format!("insertingAt[{}] = {}", var.index, lsn(copied)),
        LockState::Free => format!("{var} free"),
        LockState::Abandoned => format!("{var} abandoned"),
    }
}

fn printed(var: Var, value: u64) -> String {
    match var.role() {
        Role::Tag if value == 0 => "0".into(),
        Role::Number | Role::Lock | Role::PageWord if value < 10 => value.to_string(),
        Role::Number | Role::Lock | Role::PageWord => format!("{value:#x}"),
        // The lowest bit says that the page is dirty.
        Role::PageLsn => lsn(value & !1),
        _ => lsn(value),
    }
}

/// PostgreSQL's name for a fence of this ordering.
fn barrier(ordering: Ordering) -> &'static str {
    match ordering {
        Acquire => "read barrier",
        Release => "write barrier",
        AcqRel => "read and write barrier",
        _ => "full barrier",
    }
}

fn name(ordering: Ordering) -> &'static str {
    match ordering {
        Relaxed => "relaxed",
        Acquire => "acquire",
        Release => "release",
        AcqRel => "acq_rel",
        _ => "seq_cst",
    }
}

/// A fence that has `ordering`, where the source has `written`.
pub fn fence(ordering: Ordering, written: Ordering) -> String {
    match ordering {
        _ if ordering == written => format!("{} ({})", barrier(ordering), name(ordering)),
        Relaxed => format!("NO {}", barrier(written)),
        _ => format!("ONLY a {}, not a {}", barrier(ordering), barrier(written)),
    }
}

/// What follows the words for an access that has `ordering`, where the source has `written`.
pub fn qualifier(ordering: Ordering, written: Ordering) -> String {
    match ordering {
        Relaxed if written == Relaxed => String::new(),
        // Only C has such an access, and a lock's inner steps would all say so.
        SeqCst if written == SeqCst => String::new(),
        Relaxed if written == SeqCst => " (NO barrier)".into(),
        _ if ordering == written => format!(" ({})", name(ordering)),
        Relaxed => format!(" (NO {})", name(written)),
        _ => format!(" (ONLY {}, not {})", name(ordering), name(written)),
    }
}

/// Such as `1 word` or `2 words`.
pub fn counted(count: u64, noun: &str) -> String {
    if count == 1 { format!("1 {noun}") } else { format!("{count} {noun}s") }
}
