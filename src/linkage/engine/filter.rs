//! Streams given distances in memory order, and keeps the edges that are in any minimum spanning
//! tree.
//!
//! Rows come in random batches of growing size. An edge matters only if it is no longer than the
//! height at which the edges so far already join its ends, and few edges of a batch are.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::dendrogram::Merge;
use crate::error::Result;
use crate::kernels::scan::within_limits;
use crate::linkage::Slot;
use crate::metric::{Distances, Packed};
use crate::runtime::{Context, spans};
use crate::structures::UnionFind;
use crate::structures::sort::{float_key, sort_by_key};

/// With more edges per point than this in hand, ties are too common for filtering to pay.
const MOST_EDGES_PER_POINT: usize = 48;
pub const BYTES_PER_POINT: f64 = 64.0 * MOST_EDGES_PER_POINT as f64;
const GROWTH: usize = 4;
const ROWS_PER_TASK: usize = 128;

/// The single-linkage tree of the edges so far, as a line of leaves.
struct Line {
    leaves: Vec<Slot>,
    positions: Vec<u32>,
    /// `gaps[k]` is the height at which leaves k and k + 1 join. Two leaves join at the largest
    /// gap between them.
    gaps: Vec<f64>,
}

impl Line {
    /// Also drops the edges, given in ascending order, that are in no minimum spanning forest.
    fn new(len: usize, edges: &mut Vec<Merge>) -> Self {
        let mut sets = UnionFind::new(len);
        let mut ends: Vec<(Slot, Slot)> = (0..len as Slot).map(|leaf| (leaf, leaf)).collect();
        let mut next: Vec<Option<(Slot, f64)>> = vec![None; len];
        let mut kept: Vec<Merge> = Vec::with_capacity(len);
        for tied in edges.chunk_by(|a, b| a.height == b.height) {
            let first = kept.len();
            kept.extend(tied.iter().filter(|edge| sets.find(edge.a) != sets.find(edge.b)));
            for edge in &kept[first..] {
                let (a, b) = (sets.find(edge.a), sets.find(edge.b));
                if a != b {
                    let (left, right) = (ends[a as usize], ends[b as usize]);
                    next[left.1 as usize] = Some((right.0, edge.height));
                    ends[sets.link(a, b) as usize] = (left.0, right.1);
                }
            }
        }
        *edges = kept;
        let mut line = Self { leaves: Vec::new(), positions: vec![0; len], gaps: Vec::new() };
        for root in (0..len as Slot).filter(|&leaf| sets.find(leaf) == leaf) {
            let after = |&leaf: &Slot| next[leaf as usize].map(|(following, _)| following);
            for leaf in std::iter::successors(Some(ends[root as usize].0), after) {
                line.positions[leaf as usize] = line.leaves.len() as u32;
                line.leaves.push(leaf);
                line.gaps.push(next[leaf as usize].map_or(f64::INFINITY, |(_, gap)| gap));
            }
        }
        line
    }

    /// Writes the height at which each leaf joins `pivot`.
    fn heights_from(&self, pivot: Slot, heights: &mut [f64]) {
        let at = self.positions[pivot as usize] as usize;
        let mut spread = |height: f64, (&leaf, &gap): (&Slot, &f64)| {
            let height = if gap > height { gap } else { height };
            heights[leaf as usize] = height;
            height
        };
        self.leaves[at + 1..].iter().zip(&self.gaps[at..]).fold(0.0, &mut spread);
        self.leaves[..at].iter().zip(&self.gaps).rev().fold(0.0, &mut spread);
        heights[pivot as usize] = 0.0;
    }

    /// The edges of these rows that may matter, or a part of them if `budget` runs out.
    fn filter(
        &self,
        rows: &[Slot],
        packed: &dyn Packed,
        budget: &AtomicUsize,
    ) -> Result<Vec<Merge>> {
        let len = self.leaves.len();
        let (mut edges, mut heights, mut values) = (Vec::new(), vec![0.0; len], [0.0; 1024]);
        // Two leaves join no higher than both join the pivot. Rows that are near in the line share
        // a pivot, until the edges that its looser bound lets through cost more than a new one.
        let patience = len / 16;
        let mut since_pivot = usize::MAX;
        for &row in rows {
            let start = edges.len();
            'scan: loop {
                let is_pivot = since_pivot > patience;
                if is_pivot {
                    self.heights_from(row, &mut heights);
                    since_pivot = 0;
                }
                for span in spans(row as usize + 1..len, values.len()) {
                    let values = &mut values[..span.len()];
                    packed.fill(&[row], span.clone(), values)?;
                    within_limits(values, &heights[span.clone()], heights[row as usize], |k| {
                        edges.push(Merge {
                            a: row,
                            b: (span.start + k) as Slot,
                            height: values[k],
                        });
                    });
                    if !is_pivot && edges.len() - start > patience / 2 {
                        edges.truncate(start);
                        since_pivot = usize::MAX;
                        continue 'scan;
                    }
                }
                break;
            }
            let found = edges.len() - start;
            since_pivot += found;
            if budget.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(found)))
                <= Ok(found)
            {
                break;
            }
        }
        Ok(edges)
    }
}

/// `None` if there are too many such edges.
pub fn spanning_edges(source: &dyn Distances, ctx: &Context) -> Result<Option<Vec<Merge>>> {
    let (len, packed) = (source.len(), source.pack_all());
    let mut rows: Vec<Slot> = (0..len as Slot - 1).collect();
    // Row 0 comes first because it reaches every point.
    fastrand::Rng::with_seed(0).shuffle(&mut rows[1..]);
    let (mut edges, mut done) = (Vec::new(), 0);
    loop {
        let line = Line::new(len, &mut edges);
        if done == rows.len() {
            return Ok(Some(edges));
        }
        let end = if 2 * GROWTH * done > rows.len() { rows.len() } else { (GROWTH * done).max(1) };
        let batch = &mut rows[done..end];
        batch.sort_unstable_by_key(|&row| line.positions[row as usize]);
        let budget = AtomicUsize::new((MOST_EDGES_PER_POINT * len).saturating_sub(edges.len()));
        let tasks = batch.chunks(ROWS_PER_TASK.min(batch.len().div_ceil(4)));
        let found = ctx.map(tasks, |rows| line.filter(rows, &*packed, &budget))?;
        if budget.into_inner() == 0 {
            return Ok(None);
        }
        edges.reserve_exact(found.iter().map(Vec::len).sum());
        found.into_iter().for_each(|found| edges.extend(found));
        sort_by_key(&mut edges, |edge| float_key(edge.height), ctx)?;
        done = end;
        ctx.reach(done);
    }
}
