//! The records that change a fork without referring to its blocks.

use crate::format::Fields;
use crate::{Fork, Record, Relation, Rmgr};

/// The heap blocks that one page of a visibility map covers.
const HEAP_BLOCKS_PER_MAP_PAGE: u32 = 32_672;

/// A fork, and the number of blocks that it is cut to.
type Limit = (Relation, Fork, u32);

/// The limits that a record sets, or `None` if it is malformed.
pub fn limits(record: &Record<'_>) -> Option<Vec<Limit>> {
    let (fields, operation) = (&mut Fields(record.main_data), record.info & 0xF0);
    // Version 15 added a second way to create a database, and renumbered dropping one.
    let drop_database = if record.version().is_15_or_later() { 0x20 } else { 0x10 };
    match record.rmgr {
        Rmgr::STORAGE if operation == 0x10 => created(fields),
        Rmgr::STORAGE if operation == 0x20 => truncated(fields),
        Rmgr::DATABASE if operation < drop_database => databases(fields.u32()?, 1, fields),
        Rmgr::DATABASE if operation == drop_database => databases(fields.u32()?, fields.u32()?, fields),
        // Commit and abort, each plain or prepared.
        Rmgr::TRANSACTION if matches!(operation & 0x70, 0x00 | 0x20 | 0x30 | 0x40) => {
            dropped(fields, operation & 0x80 != 0)
        }
        _ => Some(Vec::new()),
    }
}

fn created(fields: &mut Fields<'_>) -> Option<Vec<Limit>> {
    let (relation, fork) = (Relation::parse(fields)?, Fork::from_number(fields.u32()?)?);
    Some((fork != Fork::FreeSpaceMap).then_some((relation, fork, 0)).into_iter().collect())
}

fn truncated(fields: &mut Fields<'_>) -> Option<Vec<Limit>> {
    let (blocks, relation, flags) = (fields.u32()?, Relation::parse(fields)?, fields.u32()?);
    let forks =
        [(1, Fork::Main, blocks), (2, Fork::VisibilityMap, blocks.div_ceil(HEAP_BLOCKS_PER_MAP_PAGE))];
    Some(
        forks
            .into_iter()
            .filter(|fork| flags & fork.0 != 0)
            .map(|(_, fork, limit)| (relation, fork, limit))
            .collect(),
    )
}

fn databases(database: u32, tablespaces: u32, fields: &mut Fields<'_>) -> Option<Vec<Limit>> {
    (0..tablespaces)
        .map(|_| Some((Relation { tablespace: fields.u32()?, database, number: 0 }, Fork::Main, 0)))
        .collect()
}

/// `ParseCommitRecord` and `ParseAbortRecord`, as far as the dropped relations.
fn dropped(fields: &mut Fields<'_>, has_parts: bool) -> Option<Vec<Limit>> {
    const DATABASE: u32 = 1;
    const SUBTRANSACTIONS: u32 = 2;
    const RELATIONS: u32 = 4;
    let _time = fields.u64()?;
    let parts = if has_parts { fields.u32()? } else { 0 };
    if parts & DATABASE != 0 {
        fields.bytes(8)?;
    }
    if parts & SUBTRANSACTIONS != 0 {
        let count = fields.u32()? as usize;
        fields.bytes(count.checked_mul(4)?)?;
    }
    let mut limits = Vec::new();
    for _ in 0..if parts & RELATIONS != 0 { fields.u32()? } else { 0 } {
        let relation = Relation::parse(fields)?;
        limits.extend([Fork::Main, Fork::VisibilityMap, Fork::Init].map(|fork| (relation, fork, 0)));
    }
    Some(limits)
}
