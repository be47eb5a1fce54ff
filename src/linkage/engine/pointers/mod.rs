//! SLINK and CLINK, which add one point at a time to a pointer representation: each point but the
//! newest names a later point, and the height at which it stops being the last of its cluster.

pub mod clink;
pub mod slink;
mod witnesses;

use crate::dendrogram::Merge;
use crate::error::Result;
use crate::linkage::Slot;
use crate::linkage::store::members::Members;
use crate::metric::{Distances, Shape, tiles};
use crate::runtime::{Context, spans};

const BLOCK_ROWS: usize = 8;
pub const BYTES_PER_POINT: f64 = 24.0 * BLOCK_ROWS as f64 + Members::BYTES_PER_POINT + 96.0;

/// Points are numbered from the newest, which is how a condensed matrix stores each one's
/// distances to those before it. So pointers lead to lower numbers.
struct Pointers {
    targets: Vec<u32>,
    heights: Vec<f64>,
}

/// Inserts `points` from the last to the first. While one thread inserts a block, the others
/// compute the distances of the next. `insert` gets the block's lowest number and its rows.
fn run(
    source: &dyn Distances,
    shape: &Shape,
    points: &[Slot],
    mut insert: impl FnMut(&mut Pointers, usize, &mut [f64]) + Send,
    ctx: &Context,
) -> Result<Vec<Merge>> {
    enum Task<'a> {
        Insert(&'a mut (dyn FnMut() + Send)),
        Measure(usize, &'a mut [f64]),
    }
    let (len, packed) = (points.len(), source.pack_many(points, ctx)?);
    let mut pointers =
        Pointers { targets: (0..len as u32).collect(), heights: vec![f64::INFINITY; len] };
    let (mut ready, mut next) = (vec![0.0; BLOCK_ROWS * len], vec![0.0; BLOCK_ROWS * len]);
    let mut blocks: Vec<_> = spans(0..len - 1, BLOCK_ROWS).collect();
    let mut measured = 0..0;
    while !blocks.is_empty() || !measured.is_empty() {
        let block = blocks.pop().unwrap_or(0..0);
        let rows_per_task = if shape.is_shareable() { 4 } else { 1 };
        let mut inserting =
            || insert(&mut pointers, measured.start, &mut ready[..measured.len() * len]);
        let measuring = next[..block.len() * len]
            .chunks_mut(rows_per_task * len)
            .zip(block.clone().step_by(rows_per_task));
        let tasks = (!measured.is_empty())
            .then_some(Task::Insert(&mut inserting))
            .into_iter()
            .chain(measuring.map(|(rows, first)| Task::Measure(first, rows)));
        ctx.each_if(shape.is_shareable() && len - block.start > 1000, tasks, |task| match task {
            Task::Insert(insert) => {
                insert();
                Ok(())
            }
            Task::Measure(first, rows) => {
                let block = &points[first..][..rows.len() / len];
                tiles::sweep(&*packed, block, first + 1..len, ctx, |k, start, run| {
                    rows[k * len + start..][..run.len()].copy_from_slice(run);
                })
            }
        })?;
        std::mem::swap(&mut ready, &mut next);
        ctx.reach((len - block.start).pow(2) / len);
        measured = block;
    }
    let link = |point: usize| Merge {
        a: points[point],
        b: points[pointers.targets[point] as usize],
        height: pointers.heights[point],
    };
    Ok((1..len).rev().map(link).collect())
}
