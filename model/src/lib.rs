//! **Internal.** The checkers behind the `walbuf` command. This API is not offered to users, and any
//! release may change it.
//!
//! [`scenarios`] call the shipped code through a [`rig`], which compares each result with the
//! specification. An [`engine`] runs a scenario in many executions. The [`checker`] organises
//! those searches, for the [`rust_code`] and for [`postgres`], and [`counterexample`] and [`trace`] explain what they find. [`machines`] says on
//! which processors that can happen.

pub mod buffers;
pub mod bugs;
mod cache;
pub mod check;
pub mod checker;
pub mod counterexample;
pub mod disk;
pub mod engine;
pub mod fuzz;
mod graph;
pub mod machines;
pub mod parallel;
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu")),
    path = "no_postgres.rs"
)]
pub mod postgres;
mod programs;
pub mod proof;
pub mod property;
pub mod review;
pub mod rig;
pub mod rust_code;
pub mod scenarios;
pub mod sites;
pub mod spec;
pub mod trace;
pub mod tree_options;
pub mod workload;
