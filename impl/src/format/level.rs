//! The server's `wal_level`, and the records that state it.

use super::{Fields, Record, Rmgr};

const CHECKPOINT_SHUTDOWN: u8 = 0x00;
const CHECKPOINT_ONLINE: u8 = 0x10;
const PARAMETER_CHANGE: u8 = 0x60;
const END_OF_RECOVERY: u8 = 0x90;
const CHECKPOINT_REDO: u8 = 0xE0;

/// How much a PostgreSQL server writes to its WAL: its setting `wal_level`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WalLevel {
    /// Enough to recover from a crash. Some changes go straight to the data files, with no record.
    Minimal,
    /// Every change.
    Replica,
    /// Every change, and what logical decoding needs.
    Logical,
}

impl Record<'_> {
    /// The `wal_level` from this record on, if the record states it. A change of parameters does,
    /// and from version 17 on so do checkpoints and the end of a recovery.
    pub fn wal_level(&self) -> Option<WalLevel> {
        if self.rmgr != Rmgr::XLOG {
            return None;
        }
        let offset = match self.info & 0xF0 {
            PARAMETER_CHANGE => 20,
            _ if !self.version().has_level_in_checkpoints() => return None,
            CHECKPOINT_SHUTDOWN | CHECKPOINT_ONLINE => 20,
            END_OF_RECOVERY => 16,
            CHECKPOINT_REDO => 0,
            _ => return None,
        };
        match Fields::new(self.main_data.get(offset..)?).u32()? {
            0 => Some(WalLevel::Minimal),
            1 => Some(WalLevel::Replica),
            2 => Some(WalLevel::Logical),
            _ => None,
        }
    }

    /// Whether this is the record with which a server notes that its settings have changed. The
    /// [level](Self::wal_level) that it states says nothing about the WAL before it.
    pub fn is_parameter_change(&self) -> bool {
        self.rmgr == Rmgr::XLOG && self.info & 0xF0 == PARAMETER_CHANGE
    }
}
