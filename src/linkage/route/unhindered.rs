//! Single linkage along a graph makes the free tree's merges for as long as an edge allows each of
//! them. A graph of near neighbours allows nearly all, and the free tree is far quicker to build.

use super::Run;
use crate::error::Result;
use crate::linkage::sink::Sink;
use crate::linkage::store::groups::Groups;
use crate::linkage::{Job, Options, Plan, Slot, Stop, plan};
use crate::metric::Geometry;
use crate::runtime::memory::Budget;
use crate::structures::Adjacency;
use crate::structures::sort::distinct_pairs;

/// After a stop the graph's own engine may measure few pairs, so the free tree must be this cheap.
const SECONDS_PER_POINT: f64 = 20e-6;

/// The linkage matrix without the graph, or nothing if it is not worth building in so many `bytes`.
fn free_tree(Run { job, source, ctx, .. }: &Run, bytes: f64) -> Result<Vec<f64>> {
    if !job.shape.is_shareable() {
        return Ok(Vec::new());
    }
    let limit = Some(bytes + plan::fixed_bytes(job.shape.len));
    let options = Options {
        budget: Budget { limit, spent: 0.0 },
        has_workers: job.options.has_workers,
        ..Options::default()
    };
    let free = Job { options: &options, ..**job };
    let pays = |plan: &Plan| {
        job.options.stop == Stop::default()
            || plan.seconds < SECONDS_PER_POINT * job.shape.len as f64
    };
    let plan = match source.points() {
        Some(points) => Plan::for_points(&free, &|row, out| points.read(row, out)),
        None => Plan::new(&free),
    };
    match plan.ok().filter(pays) {
        Some(plan) => Ok(plan.run(&free, *source, ctx)?.matrix),
        None => Ok(Vec::new()),
    }
}

/// Makes those merges in `groups`, and leaves in `pairs` the edges between what is left. Returns
/// the slot of each point's cluster.
pub fn merge(
    run: &Run,
    bytes: f64,
    groups: &mut Groups,
    pairs: &mut Vec<[Slot; 2]>,
    sink: &mut Sink,
) -> Result<Vec<Slot>> {
    let (tree, len) = (free_tree(run, bytes)?, run.job.shape.len);
    let labels = (0..len as Slot).collect();
    if tree.is_empty() {
        return Ok(labels);
    }
    let both_ways = || pairs.iter().flat_map(|&[a, b]| [(a, b), (b, a)]);
    let edges = Adjacency::interruptible(len, both_ways, run.ctx)?;
    let mut forest = Forest { groups, sink, labels, is_repeat: vec![false; len] };
    // Among equal points the free tree picks pairs at will, where the graph may allow others.
    if tree[2] == 0.0 {
        for (step, &[a, b]) in pairs.iter().enumerate() {
            run.ctx.check_at(step, 1 << 8)?;
            let pair = forest.clusters([a, b]);
            if pair[0] != pair[1] && forest.sink.wants(0.0) && run.source.pair(a, b)? == 0.0 {
                forest.merge(pair, 0.0)?;
            }
        }
    }
    // By node of the tree: one of its points.
    let mut points: Vec<Slot> = (0..len as Slot).collect();
    for row in tree.chunks(4) {
        let [gone, kept] = forest.clusters([points[row[0] as usize], points[row[1] as usize]]);
        if gone != kept {
            let mut sides =
                forest.groups.members.of(gone).iter().flat_map(|&point| edges.of(point));
            if !forest.sink.wants(row[2]) || !sides.any(|&to| forest.labels[to as usize] == kept) {
                break;
            }
            forest.merge([gone, kept], row[2])?;
        }
        points.push(kept);
    }
    let Forest { groups, labels, is_repeat, .. } = forest;
    if labels.iter().zip(0..).any(|(&label, point)| label != point) {
        let ends = pairs.iter().map(|&[a, b]| (labels[a as usize], labels[b as usize]));
        *pairs = distinct_pairs(ends, run.ctx)?;
    }
    // A point in the same place as another member changes no distance between clusters.
    for slot in (0..len as Slot).filter(|&slot| labels[slot as usize] == slot) {
        let members = groups.members.of(slot);
        if members.len() > 1 && run.job.shape.geometry != Geometry::Opaque {
            let distinct = members.iter().copied().filter(|&point| !is_repeat[point as usize]);
            groups.members.replace(slot, distinct.collect());
        }
    }
    Ok(labels)
}

struct Forest<'m, 'g, 's> {
    groups: &'m mut Groups<'g>,
    sink: &'m mut Sink<'s>,
    /// By point: the slot of its cluster.
    labels: Vec<Slot>,
    is_repeat: Vec<bool>,
}

impl Forest<'_, '_, '_> {
    /// The clusters of two points, the smaller first.
    fn clusters(&self, points: [Slot; 2]) -> [Slot; 2] {
        let mut pair = points.map(|point| self.labels[point as usize]);
        pair.sort_unstable_by_key(|&slot| self.groups.members.of(slot).len());
        pair
    }

    fn merge(&mut self, [gone, kept]: [Slot; 2], height: f64) -> Result<()> {
        self.groups.members.of(gone).iter().for_each(|&point| self.labels[point as usize] = kept);
        self.groups.merge(kept, gone);
        self.is_repeat[gone as usize] = height == 0.0;
        self.sink.push(kept, gone, height)
    }
}
