//! What a change does to barriers.

use super::diff::{FileDiff, Side};
use crate::checker::{Barrier, BarrierResult};

/// A barrier on a changed line.
pub enum BarrierChange {
    /// The patch adds it, and it has been audited unless no scenario comes to it or the patch fails anyway.
    Added(Barrier, Option<Box<BarrierResult>>),
    /// The patch takes it out of the base, and puts none in the same function.
    Removed(Barrier),
    /// The patch takes the first out of the base, and puts the second, of a lesser or another kind, in that function.
    Weakened(Barrier, Barrier),
}

/// Those among `barriers` that are on a changed line of this side.
pub fn on_changed_lines<'a>(
    barriers: impl Iterator<Item = &'a Barrier>,
    files: &[FileDiff],
    side: Side,
) -> Vec<Barrier> {
    let places: Vec<String> = files
        .iter()
        .flat_map(|file| file.changed(side).map(|number| format!("{}:{number}", file.name())))
        .collect();
    let mut found: Vec<Barrier> = Vec::new();
    for barrier in barriers.filter(|barrier| places.contains(&barrier.site)) {
        if found.iter().all(|known| known.site != barrier.site) {
            found.push(barrier.clone());
        }
    }
    found
}

/// What has become of the base's `deleted` barriers. One that its function still has, or has a full one for, has
/// only moved.
pub fn losses(deleted: Vec<Barrier>, added: &[Barrier]) -> Vec<BarrierChange> {
    let mut unmatched: Vec<&Barrier> = added.iter().collect();
    let mut take = |old: &Barrier, is_match: fn(&Barrier, &Barrier) -> bool| {
        let index = unmatched.iter().position(|new| new.function == old.function && is_match(old, new))?;
        Some(unmatched.remove(index).clone())
    };
    let is_as_strong = |old: &Barrier, new: &Barrier| new.ordering == old.ordering || new.ordering == "full";
    let lost: Vec<Barrier> = deleted.into_iter().filter(|old| take(old, is_as_strong).is_none()).collect();
    let loss = |old| match take(&old, |_, _| true) {
        Some(new) => BarrierChange::Weakened(old, new),
        None => BarrierChange::Removed(old),
    };
    lost.into_iter().map(loss).collect()
}
