//! The records that change a fork without referring to its blocks.

use crate::format::Fields;
use crate::{Fork, Record, Relation, Rmgr};

/// The heap blocks that one page of a visibility map covers.
const HEAP_BLOCKS_PER_MAP_PAGE: u32 = 32_672;

const STORAGE_CREATE: u8 = 0x10;
const STORAGE_TRUNCATE: u8 = 0x20;

/// The bits of a transaction record's operation that say what it does.
const TRANSACTION_KIND: u8 = 0x70;
/// Commit and abort, and the same for a prepared transaction.
const TRANSACTION_ENDS: [u8; 4] = [0x00, 0x20, 0x30, 0x40];
/// The record says which optional parts it has.
const TRANSACTION_HAS_PARTS: u8 = 0x80;

/// A fork is cut to this many blocks.
pub struct Limit {
    pub relation: Relation,
    pub fork: Fork,
    pub blocks: u32,
}

/// The limits that a record sets, or `None` if it is malformed.
pub fn limits(record: &Record<'_>) -> Option<Vec<Limit>> {
    let fields = &mut Fields::new(record.main_data);
    let operation = record.info & 0xF0;
    // Version 15 added a second way to create a database, and renumbered dropping one.
    let drop_database = if record.version().is_15_or_later() { 0x20 } else { 0x10 };
    match record.rmgr {
        Rmgr::STORAGE if operation == STORAGE_CREATE => created(fields),
        Rmgr::STORAGE if operation == STORAGE_TRUNCATE => truncated(fields),
        Rmgr::DATABASE if operation <= drop_database => {
            let database = fields.u32()?;
            let tablespaces = if operation == drop_database { fields.u32()? } else { 1 };
            whole_database(database, tablespaces, fields)
        }
        Rmgr::TRANSACTION if TRANSACTION_ENDS.contains(&(operation & TRANSACTION_KIND)) => {
            dropped(fields, operation & TRANSACTION_HAS_PARTS != 0)
        }
        _ => Some(Vec::new()),
    }
}

fn created(fields: &mut Fields<'_>) -> Option<Vec<Limit>> {
    let relation = Relation::parse(fields)?;
    match Fork::from_number(fields.u32()?)? {
        Fork::FreeSpaceMap => Some(Vec::new()),
        fork => Some(vec![Limit { relation, fork, blocks: 0 }]),
    }
}

fn truncated(fields: &mut Fields<'_>) -> Option<Vec<Limit>> {
    const HEAP: u32 = 1;
    const VISIBILITY_MAP: u32 = 2;
    let blocks = fields.u32()?;
    let relation = Relation::parse(fields)?;
    let forks = fields.u32()?;
    let mut limits = Vec::new();
    if forks & HEAP != 0 {
        limits.push(Limit { relation, fork: Fork::Main, blocks });
    }
    if forks & VISIBILITY_MAP != 0 {
        let blocks = blocks.div_ceil(HEAP_BLOCKS_PER_MAP_PAGE);
        limits.push(Limit { relation, fork: Fork::VisibilityMap, blocks });
    }
    Some(limits)
}

/// Relation number 0 stands for all of a database's files in one tablespace.
fn whole_database(database: u32, tablespaces: u32, fields: &mut Fields<'_>) -> Option<Vec<Limit>> {
    let mut limits = Vec::new();
    for _ in 0..tablespaces {
        let relation = Relation { tablespace: fields.u32()?, database, number: 0 };
        limits.push(Limit { relation, fork: Fork::Main, blocks: 0 });
    }
    Some(limits)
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
    let relations = if parts & RELATIONS != 0 { fields.u32()? } else { 0 };
    let mut limits = Vec::new();
    for _ in 0..relations {
        let relation = Relation::parse(fields)?;
        for fork in [Fork::Main, Fork::VisibilityMap, Fork::Init] {
            limits.push(Limit { relation, fork, blocks: 0 });
        }
    }
    Some(limits)
}
