//! General data structures.

mod adjacency;
mod aligned;
pub mod sort;
pub mod spatial;
mod union_find;

pub use adjacency::Adjacency;
pub use aligned::Aligned;
pub use union_find::UnionFind;
