//! The algorithms that pick the next merges.

pub mod boruvka;
pub mod chain;
pub mod filter;
pub mod heap;
pub mod pointers;
pub mod prim;
pub mod rounds;
