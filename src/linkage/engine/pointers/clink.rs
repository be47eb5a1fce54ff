//! Defays' step: the new point joins the lowest cluster that it can without raising any other.
//!
//! The step needs each cluster's farthest member from the new point. One pass finds those for a
//! block of new points, a lane for each, and an insertion mends the few clusters that it changes.

use fearless_simd::prelude::*;

use super::{BLOCK_ROWS, Pointers};
use crate::error::Result;
use crate::kernels::{load, vectorized};
use crate::linkage::Slot;
use crate::linkage::engine::prim;
use crate::linkage::rule::Heights;
use crate::linkage::sink::Sink;
use crate::metric::tiles::transpose;
use crate::metric::{Distances, Shape};
use crate::runtime::Context;
use crate::structures::Aligned;

/// The vectors are by point. Its cluster is itself and all that lead to it.
struct Clusters {
    followers: Vec<Vec<u32>>,
    /// From each point of the block, the distance to the cluster's farthest member.
    farthest: Aligned,
}

impl Clusters {
    fn lanes(&mut self) -> &mut [[f64; BLOCK_ROWS]] {
        self.farthest.as_chunks_mut().0
    }

    fn measure(&mut self, targets: &[u32], oldest: usize, rows: [&[f64]; BLOCK_ROWS]) {
        let (len, farthest) = (targets.len(), self.lanes());
        let whole = len - (len - oldest) % 8;
        (whole..len).for_each(|point| farthest[point] = rows.map(|row| row[point]));
        vectorized!(simd => {
            for (first, out) in (oldest..).step_by(8).zip(farthest[oldest..whole].as_chunks_mut::<8>().0) {
                let mut block = [load(simd, &[0.0; 8]); 8];
                for (lanes, row) in block.iter_mut().zip(rows) {
                    *lanes = load(simd, &row[first..].as_chunks().0[0]);
                }
                for (out, lanes) in out.iter_mut().zip(transpose(block)) {
                    *out = lanes.to_array();
                }
            }
            for point in (oldest + 1..len).rev() {
                let (own, target) = (load(simd, &farthest[point]), &mut farthest[targets[point] as usize]);
                *target = own.max(load(simd, target)).to_array();
            }
        });
    }

    fn mend(&mut self, point: usize, rows: [&[f64]; BLOCK_ROWS]) {
        let farthest: &mut [[f64; BLOCK_ROWS]] = self.farthest.as_chunks_mut().0;
        let wider = |all: [f64; BLOCK_ROWS], &follower: &u32| {
            let own = farthest[follower as usize];
            std::array::from_fn(|lane| if own[lane] > all[lane] { own[lane] } else { all[lane] })
        };
        farthest[point] = self.followers[point].iter().fold(rows.map(|row| row[point]), wider);
    }

    /// The cluster to join, and the height. A follower is *open* if the new point fits within its
    /// height. It may host if the point also fits there with what is not open in the cluster above.
    fn host(&self, heights: &[f64], root: usize, lane: usize, row: &[f64]) -> (f64, usize) {
        let farthest = |point: usize| self.farthest[point * BLOCK_ROWS + lane];
        let is_open = |point: &usize| farthest(*point) <= heights[*point];
        let (mut best, mut admitted) = ((f64::INFINITY, root), vec![root]);
        while let Some(point) = admitted.pop() {
            let followers = self.followers[point].iter().map(|&follower| follower as usize);
            let reach = followers
                .clone()
                .filter(|point| !is_open(point))
                .map(farthest)
                .fold(row[point], f64::max);
            best = if (reach, point) < best { (reach, point) } else { best };
            admitted.extend(followers.filter(|point| is_open(point) && heights[*point] >= reach));
        }
        best
    }

    fn insert(
        &mut self,
        pointers: &mut Pointers,
        new: usize,
        lane: usize,
        rows: [&[f64]; BLOCK_ROWS],
    ) {
        let Pointers { targets, heights } = pointers;
        let (mut height, mut host) = self.host(heights, new + 1, lane, rows[lane]);
        // The way up from the host now leads to the new point, each step at the height of the last.
        let mut followers = Vec::new();
        loop {
            let next = std::mem::replace(&mut targets[host], new as u32) as usize;
            let above = std::mem::replace(&mut heights[host], height);
            followers.push(host as u32);
            self.followers[host].retain(|&point| {
                let target = &mut targets[point as usize];
                if *target == host as u32 && heights[point as usize] >= height {
                    *target = new as u32;
                    followers.push(point);
                }
                *target == host as u32
            });
            self.followers[host].shrink_to_fit();
            self.mend(host, rows);
            if host == new + 1 {
                break;
            }
            (host, height) = (next, above);
        }
        self.followers[new] = followers;
        self.mend(new, rows);
    }
}

pub fn run(
    source: &dyn Distances,
    shape: &Shape,
    farthest_first: bool,
    sink: &mut Sink,
    ctx: &Context,
) -> Result<()> {
    let len = shape.len;
    let mut points: Vec<Slot> = (0..if farthest_first { 1 } else { len as Slot }).collect();
    if farthest_first {
        prim::traverse::<true>(source, shape, ctx, |_, point, _| {
            points.push(point);
            Ok(())
        })?;
    }
    points.reverse();
    let mut clusters =
        Clusters { followers: vec![Vec::new(); len], farthest: Aligned::zeroed(len * BLOCK_ROWS)? };
    let insert_block = |pointers: &mut Pointers, first: usize, rows: &mut [f64]| {
        let count = rows.len() / len;
        let rows = std::array::from_fn(|lane| &rows[lane.min(count - 1) * len..][..len]);
        clusters.measure(&pointers.targets, first + count, rows);
        (0..count).rev().for_each(|lane| clusters.insert(pointers, first + lane, lane, rows));
    };
    sink.push_edges(super::run(source, shape, &points, insert_block, ctx)?, Heights::UNCHANGED)
}
