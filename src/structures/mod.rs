//! General data structures.

mod adjacency;
mod aligned;
pub mod sort;
mod union_find;

pub use adjacency::Adjacency;
pub use aligned::Aligned;
pub use union_find::UnionFind;
