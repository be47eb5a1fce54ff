//! Rows into columns, eight by eight.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{load, vectorized};

#[inline(always)]
pub fn transpose<S: Simd>(mut block: [f64x8<S>; 8]) -> [f64x8<S>; 8] {
    for _ in 0..3 {
        let old = block;
        for k in 0..4 {
            (block[2 * k], block[2 * k + 1]) = old[k].interleave(old[k + 4]);
        }
    }
    block
}

/// Sets `out[k][lane] = rows[lane][k]`.
pub fn interleave(rows: [&[f64]; 8], out: &mut [[f64; 8]]) {
    let (groups, tail) = out.as_chunks_mut::<8>();
    let done = 8 * groups.len();
    vectorized!(simd => for (group, out) in groups.iter_mut().enumerate() {
        let mut block = [f64x8::splat(simd, 0.0); 8];
        for (lanes, row) in block.iter_mut().zip(rows) {
            *lanes = load(simd, &row.as_chunks().0[group]);
        }
        for (out, lanes) in out.iter_mut().zip(transpose(block)) {
            *out = lanes.to_array();
        }
    });
    (done..).zip(tail).for_each(|(k, out)| *out = rows.map(|row| row[k]));
}
