//! Passes over all the pairs, a cache-sized tile at a time.

use std::ops::Range;

use super::{Packed, Shape, Storage};
use crate::error::Result;
use crate::runtime::{Context, memory, spans};

/// The most rows and columns in a tile.
pub const ROWS: usize = 64;
const COLUMNS: usize = 512;

/// Calls `visit(k, first, values)` with the distances from `rows[k]` to a run of the `columns`
/// that starts at `first`. The runs of each row come in order. Pass at most [`ROWS`] rows.
pub fn sweep(
    packed: &dyn Packed,
    rows: &[u32],
    columns: Range<usize>,
    ctx: &Context,
    mut visit: impl FnMut(usize, usize, &[f64]),
) -> Result<()> {
    let mut tile = vec![0.0; rows.len() * columns.len().min(COLUMNS)];
    for span in spans(columns, COLUMNS) {
        let tile = &mut tile[..rows.len() * span.len()];
        packed.fill(rows, span.clone(), tile)?;
        tile.chunks_exact(span.len()).enumerate().for_each(|(k, run)| visit(k, span.start, run));
        ctx.check()?;
    }
    Ok(())
}

/// Blocks of rows for a pass over the upper triangle: one block if threads would not pay.
pub fn row_blocks(shape: &Shape) -> Vec<Vec<Range<usize>>> {
    // A block's own triangle is computed twice, which matters where it is most of the work.
    let rows = match shape.storage {
        Storage::Callable => 1,
        _ => (shape.len / 64 * 4).clamp(4, ROWS),
    };
    let blocks = spans(0..shape.len, rows);
    if shape.storage == Storage::Callable || shape.pairs() * shape.pair_seconds < 150e-6 {
        vec![blocks.collect()]
    } else {
        blocks.map(|block| vec![block]).collect()
    }
}

/// The condensed distances between all the packed items. `finished` hears of each block of rows.
pub fn condensed(
    packed: &dyn Packed,
    shape: &Shape,
    ctx: &Context,
    finished: &(dyn Fn(usize) + Sync),
) -> Result<Vec<f64>> {
    let len = shape.len;
    let mut values = memory::zeroed(len * len.saturating_sub(1) / 2)?;
    let start_of = |row: usize| row * (2 * len - row - 1) / 2;
    let mut rest = &mut values[..];
    let tasks = row_blocks(shape).into_iter().map(|blocks| {
        let (first, end) = (blocks[0].start, blocks[blocks.len() - 1].end);
        let out = rest.split_off_mut(..start_of(end) - start_of(first)).unwrap_or_default();
        (blocks, start_of(first), out)
    });
    ctx.each(tasks, |(blocks, offset, out)| {
        blocks.into_iter().try_for_each(|block| {
            let rows: Vec<u32> = (block.start as u32..block.end as u32).collect();
            sweep(packed, &rows, block.start + 1..len, ctx, |k, first, run| {
                let row = block.start + k;
                if let Some(run) = run.get((row + 1).saturating_sub(first)..) {
                    let at = start_of(row) - offset + first.saturating_sub(row + 1);
                    out[at..][..run.len()].copy_from_slice(run);
                }
            })?;
            finished(rows.len());
            Ok(())
        })
    })?;
    Ok(values)
}
