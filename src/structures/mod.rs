//! General data structures.

mod adjacency;
mod aligned;
pub mod hull;
pub mod sort;
pub mod spatial;
mod union_find;

pub use adjacency::Adjacency;
pub use aligned::Aligned;
pub use union_find::UnionFind;

/// Where each number stands in a permutation.
pub fn inverse(permutation: &[u32]) -> Vec<u32> {
    let mut places = vec![0; permutation.len()];
    (0..).zip(permutation).for_each(|(place, &number)| places[number as usize] = place);
    places
}
