//! One pass over a square matrix, which finds its extent and compares its two triangles.

use std::ops::Range;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Values;
use super::matrix::{widen, with_values};
use crate::error::Result;
use crate::kernels::scan::Extent;
use crate::kernels::transpose::transpose;
use crate::kernels::{load, prefetch, vectorized};
use crate::runtime::{Context, spans};

pub const BAND: usize = 64;

/// What some rows hold from the diagonal on, together with their mirror image.
pub struct Band {
    pub extent: Extent,
    /// It means nothing unless the extent is finite.
    pub asymmetry: f64,
}

pub fn compare_triangles(values: Values, len: usize, ctx: &Context) -> Result<Vec<Band>> {
    ctx.map_if(len > 600, spans(0..len, BAND), |rows| {
        Ok(with_values!(values, values => band(values, len, rows)))
    })
}

fn band<T: Copy + Into<f64>>(values: &[T], len: usize, rows: Range<usize>) -> Band {
    let (whole_rows, whole_columns) = (rows.end / 8 * 8, len / 8 * 8);
    // The sum stays 0 unless some value is not finite.
    let [mut low, mut high, mut asymmetry, mut sum] = vectorized!(simd => {
        let [mut low, mut high, mut asymmetry, mut sum] = [f64x8::splat(simd, 0.0); 4];
        for column in (rows.start..whole_columns).step_by(8) {
            for row in (rows.start..whole_rows).step_by(8) {
                let mut blocks = [[low; 8]; 2];
                for k in 0..8 {
                    let starts = [(row + k) * len + column, (column + k) * len + row];
                    prefetch(values.as_ptr().wrapping_add(starts[0] + 16));
                    prefetch(values.as_ptr().wrapping_add(starts[1] + 16 * len));
                    for (block, start) in blocks.iter_mut().zip(starts) {
                        let mut lanes = [0.0; 8];
                        lanes.iter_mut().zip(&values[start..][..8]).for_each(|(lane, &value)| *lane = widen(value));
                        block[k] = load(simd, &lanes);
                    }
                }
                for (own, mirrored) in blocks[0].into_iter().zip(transpose(blocks[1])) {
                    (low, high) = (low.min(own.min(mirrored)), high.max(own.max(mirrored)));
                    asymmetry = asymmetry.max((own - mirrored).abs());
                    sum += own * 0.0 + mirrored * 0.0;
                }
            }
        }
        [low.reduce_min(), high.reduce_max(), asymmetry.reduce_max(), sum.to_array().iter().sum()]
    });
    for (row, column) in rows.flat_map(|row| (whole_columns..len).map(move |column| (row, column)))
    {
        let [own, mirrored] = [row * len + column, column * len + row].map(|at| widen(values[at]));
        (low, high) = (low.min(own.min(mirrored)), high.max(own.max(mirrored)));
        (asymmetry, sum) =
            (asymmetry.max((own - mirrored).abs()), sum + own * 0.0 + mirrored * 0.0);
    }
    Band { extent: Extent { low, high: if sum == 0.0 { high } else { f64::INFINITY } }, asymmetry }
}
