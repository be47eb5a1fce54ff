//! Splitting columns of values by a test on one of them.

use fearless_simd::mask64x8;
use fearless_simd::prelude::*;

use super::{load, vectorized};

/// The least and the greatest of some values, none of them NaN.
pub fn extremes(values: &[f64]) -> (f64, f64) {
    let Some(last) = values.last_chunk() else {
        return values
            .iter()
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &x| (low.min(x), high.max(x)));
    };
    vectorized!(simd => {
        let (mut low, mut high) = (load(simd, last), load(simd, last));
        for lanes in values.as_chunks().0 {
            (low, high) = (low.min(load(simd, lanes)), high.max(load(simd, lanes)));
        }
        (low.reduce_min(), high.reduce_max())
    })
}

/// Sets one bit in `marks` for each value below `pivot`, and counts them.
pub fn mark_below(values: &[f64], pivot: f64, marks: &mut Vec<u8>) -> usize {
    let (groups, tail) = values.as_chunks();
    marks.resize(groups.len(), 0);
    marks.push(tail.iter().rfold(0, |bits, &value| bits << 1 | u8::from(value < pivot)));
    vectorized!(simd => {
        let mut count = marks[groups.len()].count_ones() as usize;
        for (mark, lanes) in marks.iter_mut().zip(groups) {
            *mark = load(simd, lanes).simd_lt(pivot).to_bitmask() as u8;
            count += mark.count_ones() as usize;
        }
        count
    })
}

/// Moves the marked values to the front, keeping the order on both sides.
pub fn partition(values: &mut [f64], marks: &[u8], scratch: &mut Vec<f64>) {
    if scratch.len() <= values.len() {
        *scratch = vec![0.0; values.len() + 1];
    }
    let (groups, scratch) = (values.len() / 8, &mut scratch[..]);
    let (mut front, mut back) = vectorized!(simd => {
        let (values, scratch, mut front, mut back) = (&mut *values, &mut *scratch, 0, 0);
        for (group, &mark) in marks[..groups].iter().enumerate() {
            let lanes = load(simd, &values.as_chunks().0[group]);
            let marked = mask64x8::from_bitmask(simd, mark.into());
            lanes.compress(marked).store_slice(&mut values[front..front + 8]);
            lanes.compress(!marked).store_slice(&mut scratch[back..back + 8]);
            front += mark.count_ones() as usize;
            back += mark.count_zeros() as usize;
        }
        (front, back)
    });
    for index in groups * 8..values.len() {
        let is_marked = usize::from(marks[groups] >> (index % 8) & 1);
        (values[front], scratch[back]) = (values[index], values[index]);
        (front, back) = (front + is_marked, back + 1 - is_marked);
    }
    values[front..].copy_from_slice(&scratch[..back]);
}
