//! The library on real threads and files, and the commands that read and write logs.

#[path = "../common/mod.rs"]
mod common;

mod archives;
mod batches;
mod commands;
mod conventions;
mod damage;
mod durable_mark;
mod faults;
mod folders;
mod follow;
mod full_disk;
mod kill;
mod large_records;
mod live_folder;
mod moved_folder;
mod owners;
mod point_reads;
mod pool;
mod postgres;
mod promotions;
mod properties;
mod read_ahead;
mod readers;
mod recovery;
mod releases;
mod repair;
mod ring;
mod sender;
mod stale_readers;
mod tasks;
mod timelines;
mod wal;
