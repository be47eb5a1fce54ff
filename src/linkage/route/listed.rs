//! Single, complete and average linkage over a list of pairs.

use super::{Estimate, Route, Run, free_form};
use crate::dendrogram::Merge;
use crate::error::{Result, invalid};
use crate::linkage::engine::heap;
use crate::linkage::rule::{Form, Heights};
use crate::linkage::store::edges::ListedPairs;
use crate::metric::Storage;
use crate::runtime::memory;
use crate::structures::UnionFind;
use crate::structures::sort::{float_key, sort_by_key};

pub const LISTED: Route = Route {
    algorithm: "heap",
    estimate: |job| {
        let Storage::Listed { entries } = job.shape.storage else { return None };
        matches!(free_form(job)?, Form::Largest | Form::Mean).then(|| {
            let len = job.shape.len;
            Estimate::of_bytes(
                ListedPairs::bytes(len, entries)
                    + len as f64 * (heap::BYTES_PER_POINT + job.shape.own_bytes),
            )
        })
    },
    run: |run, sink| {
        let (pairs, takes_largest) = (listed(run)?, free_form(run.job) == Some(Form::Largest));
        let masses = if takes_largest { vec![1.0; run.job.shape.len] } else { run.job.masses() };
        let mut store =
            ListedPairs::new(pairs, masses, takes_largest, run.job.options.fill, run.ctx)?;
        if let Err(error) = heap::run(&mut store, Heights::UNCHANGED, sink, run.ctx) {
            memory::discard(store);
            return Err(error);
        }
        run.job.options.fill.map_or(Ok(()), |fill| sink.join_the_rest(fill))
    },
};

pub const KRUSKAL: Route = Route {
    algorithm: "mst",
    estimate: |job| {
        (free_form(job)? == Form::Smallest)
            .then(|| Estimate::of_bytes(job.shape.len as f64 * (8.0 + 3.0 * job.shape.own_bytes)))
    },
    run: |run, sink| {
        let (mut pairs, mut sets) = (listed(run)?.to_vec(), UnionFind::new(run.job.shape.len));
        sort_by_key(&mut pairs, |pair| float_key(pair.height), run.ctx)?;
        for (step, Merge { a, b, height }) in pairs.into_iter().enumerate() {
            run.ctx.check_at(step, 16)?;
            if sink.wants(height) && sets.union(a, b) {
                sink.push(a, b, height)?;
            }
        }
        run.job.options.fill.map_or(Ok(()), |fill| sink.join_the_rest(fill))
    },
};

fn listed<'a>(run: &'a Run) -> Result<&'a [Merge]> {
    let largest = run.source.bound();
    match (run.source.listed(), run.job.options.fill) {
        (_, Some(fill)) if fill < largest => invalid(format!(
            "fill is {fill}, but it must be at least the largest listed distance, {largest}."
        )),
        (pairs, _) => Ok(pairs.unwrap_or_default()),
    }
}
