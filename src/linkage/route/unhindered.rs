//! Single linkage along a graph makes the free tree's merges for as long as an edge allows each of
//! them. A graph of near neighbours allows nearly all, and the free tree is far quicker to build.

use super::Run;
use crate::error::Result;
use crate::linkage::sink::Sink;
use crate::linkage::store::groups::Groups;
use crate::linkage::{Job, Options, Plan, Slot, Stop, Ties, plan};
use crate::runtime::memory::Budget;
use crate::structures::Adjacency;
use crate::structures::sort::distinct_pairs;

/// After a stop the graph's own engine may measure few pairs, so the free tree must be this cheap.
const SECONDS_PER_POINT: f64 = 20e-6;

/// The linkage matrix without the graph, or nothing if it is not worth building in so many `bytes`.
fn free_tree(Run { job, source, ctx, .. }: &Run, bytes: f64) -> Result<Vec<f64>> {
    if job.options.ties != Ties::First || !job.shape.is_shareable() {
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
/// the slots that are gone.
pub fn merge(
    run: &Run,
    bytes: f64,
    groups: &mut Groups,
    pairs: &mut Vec<[Slot; 2]>,
    sink: &mut Sink,
) -> Result<Vec<Slot>> {
    let (tree, len) = (free_tree(run, bytes)?, run.job.shape.len);
    let edges = Adjacency::new(len, || pairs.iter().flat_map(|&[a, b]| [(a, b), (b, a)]));
    // By point, and by node of the tree.
    let mut labels: Vec<Slot> = (0..len as Slot).collect();
    let mut slots = labels.clone();
    for row in tree.chunks(4) {
        let mut pair = [slots[row[0] as usize], slots[row[1] as usize]];
        pair.sort_unstable_by_key(|&slot| groups.members.of(slot).len());
        let ([gone, kept], members) = (pair, groups.members.of(pair[0]));
        let mut neighbours = members.iter().flat_map(|&point| edges.of(point));
        if !sink.wants(row[2]) || !neighbours.any(|&point| labels[point as usize] == kept) {
            break;
        }
        sink.push(kept, gone, row[2])?;
        members.iter().for_each(|&point| labels[point as usize] = kept);
        groups.merge(kept, gone);
        slots.push(kept);
    }
    if slots.len() > len {
        let ends = pairs.iter().map(|&[a, b]| (labels[a as usize], labels[b as usize]));
        *pairs = distinct_pairs(ends, run.ctx)?;
    }
    Ok((0..len as Slot).filter(|&slot| labels[slot as usize] != slot).collect())
}
