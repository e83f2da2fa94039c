//! The checker's results as text and as JSON.

pub mod audit;
pub mod counterexample;
pub mod search;
pub mod tree;
