//! The checker's results as text and as JSON.

pub mod audit;
pub mod counterexample;
pub mod review;
pub mod review_page;
pub mod search;
pub mod tree;
