//! SLINK and CLINK, which add one point at a time to a pointer representation: each point but the
//! newest names a later point, and the height at which it stops being the last of its cluster.

use super::{prim, witnesses};
use crate::dendrogram::Merge;
use crate::error::Result;
use crate::linkage::Slot;
use crate::linkage::rule::Heights;
use crate::linkage::sink::Sink;
use crate::linkage::store::members::Members;
use crate::metric::{Distances, Shape, tiles};
use crate::runtime::{Context, spans};

const BLOCK_ROWS: usize = 8;
pub const BYTES_PER_POINT: f64 = 16.0 * BLOCK_ROWS as f64 + Members::BYTES_PER_POINT + 96.0;

/// Points are numbered from the newest, which is how a condensed matrix stores each one's
/// distances to those before it. So pointers lead to lower numbers.
struct Pointers {
    targets: Vec<u32>,
    heights: Vec<f64>,
    /// For CLINK, by point: those that point to it.
    followers: Vec<Vec<u32>>,
}

impl Pointers {
    /// Of a point's two edges, to its target and to the new point, it keeps the shorter. The longer
    /// then joins those two, which changes no path's longest edge. Sibson's second pass only makes
    /// the pointers canonical, and the tree is the same without it.
    fn insert_single(&mut self, new: usize, row: &mut [f64]) {
        let row: &mut [u64] = bytemuck::cast_slice_mut(row);
        let heights: &mut [u64] = bytemuck::cast_slice_mut(&mut self.heights[..row.len()]);
        let targets = &mut self.targets[..row.len()];
        // Distances are not negative, so their bits order as they do.
        for point in (new + 1..row.len()).rev() {
            let (target, height, distance) = (targets[point] as usize, heights[point], row[point]);
            let mut passed = distance;
            if distance <= height {
                (targets[point], heights[point], passed) = (new as u32, distance, height);
            }
            row[target] = row[target].min(passed);
        }
    }

    /// Defays' step: the new point joins the lowest cluster that it can without raising any other.
    fn insert_complete(&mut self, new: usize, row: &mut [f64]) {
        let (last, len) = (new + 1, row.len());
        let mut open = Vec::new();
        let reaches: &mut [u64] = bytemuck::cast_slice_mut(row);
        let points = self.targets[..len].iter().zip(&self.heights).enumerate().skip(last + 1);
        for (point, (&target, height)) in points.rev() {
            let reach = reaches[point];
            if reach <= height.to_bits() {
                open.push(point);
            } else {
                reaches[target as usize] = reaches[target as usize].max(reach);
            }
        }
        // A cluster stays open if the new point also fits within its height in the one above.
        let (mut host, mut admitted) = (last, vec![last]);
        for &point in open.iter().rev() {
            let target = self.targets[point] as usize;
            if self.heights[point] >= row[target] && admitted.binary_search(&target).is_ok() {
                admitted.push(point);
                host = if row[point] < row[host] { point } else { host };
            }
        }
        // The way up from the host now leads to the new point, each step at the height of the last.
        let (mut height, mut followers) = (row[host], Vec::new());
        loop {
            let next = std::mem::replace(&mut self.targets[host], new as u32) as usize;
            let above = std::mem::replace(&mut self.heights[host], height);
            followers.push(host as u32);
            self.followers[host].retain(|&point| {
                let target = &mut self.targets[point as usize];
                if *target == host as u32 && self.heights[point as usize] >= height {
                    *target = new as u32;
                    followers.push(point);
                }
                *target == host as u32
            });
            self.followers[host].shrink_to_fit();
            if host == last {
                break;
            }
            (host, height) = (next, above);
        }
        self.followers[new] = followers;
    }
}

pub fn slink(source: &dyn Distances, shape: &Shape, sink: &mut Sink, ctx: &Context) -> Result<()> {
    let points: Vec<Slot> = (0..shape.len as Slot).collect();
    let links = run(source, shape, &points, Pointers::insert_single, ctx)?;
    sink.push_edges(witnesses::find(links, source, ctx)?, Heights::UNCHANGED)
}

pub fn clink(
    source: &dyn Distances,
    shape: &Shape,
    farthest_first: bool,
    sink: &mut Sink,
    ctx: &Context,
) -> Result<()> {
    let mut points: Vec<Slot> = (0..if farthest_first { 1 } else { shape.len as Slot }).collect();
    if farthest_first {
        prim::traverse::<true>(source, shape, ctx, |_, point, _| {
            points.push(point);
            Ok(())
        })?;
    }
    points.reverse();
    sink.push_edges(
        run(source, shape, &points, Pointers::insert_complete, ctx)?,
        Heights::UNCHANGED,
    )
}

/// Inserts `points` from the last to the first. While one thread inserts a block, the others
/// compute the distances of the next.
fn run(
    source: &dyn Distances,
    shape: &Shape,
    points: &[Slot],
    insert: fn(&mut Pointers, usize, &mut [f64]),
    ctx: &Context,
) -> Result<Vec<Merge>> {
    enum Task<'a> {
        Insert(&'a mut Pointers, usize, &'a mut [f64]),
        Measure(usize, &'a mut [f64]),
    }
    let (len, packed) = (points.len(), source.pack_many(points, ctx)?);
    let mut pointers = Pointers {
        targets: (0..len as u32).collect(),
        heights: vec![f64::INFINITY; len],
        followers: vec![Vec::new(); len],
    };
    let (mut ready, mut next) = (vec![0.0; BLOCK_ROWS * len], vec![0.0; BLOCK_ROWS * len]);
    let mut blocks: Vec<_> = spans(0..len - 1, BLOCK_ROWS).collect();
    let mut measured = 0..0;
    while !blocks.is_empty() || !measured.is_empty() {
        let block = blocks.pop().unwrap_or(0..0);
        let rows_per_task = if shape.is_shareable() { 4 } else { 1 };
        let inserting =
            Task::Insert(&mut pointers, measured.start, &mut ready[..measured.len() * len]);
        let measuring = next[..block.len() * len]
            .chunks_mut(rows_per_task * len)
            .zip(block.clone().step_by(rows_per_task));
        let tasks = std::iter::once(inserting)
            .chain(measuring.map(|(rows, first)| Task::Measure(first, rows)));
        ctx.each_if(shape.is_shareable() && len - block.start > 1000, tasks, |task| match task {
            Task::Insert(pointers, first, rows) => {
                rows.chunks_mut(len)
                    .enumerate()
                    .rev()
                    .for_each(|(k, row)| insert(pointers, first + k, row));
                Ok(())
            }
            Task::Measure(first, rows) => tiles::sweep(
                &*packed,
                &points[first..][..rows.len() / len],
                first + 1..len,
                ctx,
                |k, start, run| {
                    rows[k * len + start..][..run.len()].copy_from_slice(run);
                },
            ),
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
