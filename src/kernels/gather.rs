//! Reads that miss the cache on every element.

use super::prefetch;

/// How many reads are kept in flight.
const AHEAD: usize = 96;

/// Sets `out[k] = read(&places[k])`, asking early for the memory at `address(&places[k])`.
#[inline(always)]
pub fn gather<P, T>(
    places: &[P],
    out: &mut [f64],
    address: impl Fn(&P) -> *const T,
    read: impl Fn(&P) -> f64,
) {
    let (first, later) = places.split_at(AHEAD.min(places.len()));
    first.iter().for_each(|place| prefetch(address(place)));
    let (body, tail) = out.split_at_mut(later.len());
    for ((value, place), upcoming) in body.iter_mut().zip(places).zip(later) {
        prefetch(address(upcoming));
        *value = read(place);
    }
    for (value, place) in tail.iter_mut().zip(&places[later.len()..]) {
        *value = read(place);
    }
}
