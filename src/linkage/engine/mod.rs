//! The algorithms that pick the next merges.

pub mod boruvka;
pub mod boruvka_on_lists;
pub mod chain;
pub mod filter;
pub mod heap;
pub mod multiway;
pub mod pointers;
pub mod prim;
pub mod random;
pub mod rounds;

/// The largest index that differs from this one only by rounding.
fn tied_with(index: f64) -> f64 {
    index + index.abs() * 1e-12
}
