//! The engines, `check`, `audit` and the proof, on the Rust code.

#[path = "../common/mod.rs"]
mod common;

mod audits;
mod check_command;
mod instructions;
mod layers;
mod litmus;
mod loom;
mod machines;
mod proof;
mod proofs_md;
mod reduction;
mod shuttle;
mod sites;
mod traces;
mod verdicts;
