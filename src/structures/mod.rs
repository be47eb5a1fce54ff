//! General data structures.

mod adjacency;
pub mod sort;
mod union_find;

pub use adjacency::Adjacency;
pub use union_find::UnionFind;
