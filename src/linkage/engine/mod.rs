//! The algorithms that pick the next merges.

pub mod chain;
pub mod filter;
pub mod heap;
pub mod prim;
