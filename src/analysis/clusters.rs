//! Silhouettes and medoids of flat clusters, in linear memory.

use crate::error::Result;
use crate::kernels::partition::extremes;
use crate::kernels::sum_of;
use crate::metric::{Distances, Shape, Storage, power_of_two_scale, tiles};
use crate::runtime::Context;
use crate::structures::Adjacency;

pub const BYTES_PER_POINT: f64 = 96.0;

/// The clusters `0..count`; other labels are in none.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub labels: &'a [u32],
    pub count: usize,
}

impl Labels<'_> {
    pub fn members(&self) -> Adjacency<u32> {
        let labelled = || {
            (0..)
                .zip(self.labels)
                .map(|(point, &label)| (label, point))
                .filter(|(label, _)| (*label as usize) < self.count)
        };
        Adjacency::new(self.count, labelled)
    }
}

/// A point's silhouette, from its sum of distances to each cluster. Sizes of 0 are no clusters.
fn silhouette(sums: &[f64], sizes: &[f64], own: usize) -> f64 {
    let means = sums
        .iter()
        .zip(sizes)
        .enumerate()
        .filter(|&(cluster, (_, &size))| cluster != own && size > 0.0);
    let (inside, outside) = (
        sums[own] / (sizes[own] - 1.0),
        means.map(|(_, (sum, size))| sum / size).fold(f64::INFINITY, f64::min),
    );
    if sizes[own] == 1.0 || inside == outside {
        0.0
    } else {
        (outside - inside) / inside.max(outside)
    }
}

/// Each point's silhouette, and the mean silhouette before and after each of the `merges`, which
/// add the second cluster to the first. One pass over the distances serves all.
pub fn silhouettes(
    source: &dyn Distances,
    shape: &Shape,
    Labels { labels, count }: Labels,
    merges: &[[u32; 2]],
    ctx: &Context,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let mut columns: Vec<u32> = (0..shape.len as u32).collect();
    if shape.storage != Storage::Given {
        columns.sort_by_key(|&point| labels[point as usize]);
    }
    let (packed, scale) =
        (source.pack_many(&columns, ctx)?, power_of_two_scale(source.bound(), 900).min(1.0));
    let owners: Vec<u32> = columns.iter().map(|&point| labels[point as usize]).collect();
    let mut sizes = vec![0.0; count];
    labels.iter().for_each(|&label| sizes[label as usize] += 1.0);
    ctx.set_total(shape.len);
    let (mut values, height) = (vec![0.0; shape.len], ((1 << 16) / count).clamp(1, tiles::ROWS));
    let tasks = values.chunks_mut(height).zip((0..).step_by(height));
    let totals =
        ctx.map_if(shape.is_worth_sharing(shape.len * shape.len), tasks, |(values, first)| {
            let rows: Vec<u32> = (first..first + values.len() as u32).collect();
            let mut sums = vec![0.0; rows.len() * count];
            tiles::sweep(&*packed, &rows, 0..shape.len, ctx, |k, start, run| {
                let (sums, mut at) = (&mut sums[k * count..][..count], 0);
                if shape.storage == Storage::Given {
                    return run
                        .iter()
                        .zip(&owners[start..])
                        .for_each(|(distance, &owner)| sums[owner as usize] += distance * scale);
                }
                while let Some(&owner) = owners[start..start + run.len()].get(at) {
                    let part = &run[at..][..owners[start + at..start + run.len()]
                        .partition_point(|&other| other == owner)];
                    sums[owner as usize] += sum_of(part, part, |distance, _| distance * scale);
                    at += part.len();
                }
            })?;
            let mut totals = vec![0.0; merges.len() + 1];
            for ((value, sums), row) in values.iter_mut().zip(sums.chunks_mut(count)).zip(&rows) {
                let (mut own, mut sizes) = (labels[*row as usize] as usize, sizes.clone());
                *value = silhouette(sums, &sizes, own);
                totals[0] += *value;
                for (step, pair) in merges.iter().enumerate() {
                    let [kept, gone] = pair.map(|cluster| cluster as usize);
                    sums[kept] += sums[gone];
                    sizes[kept] += std::mem::take(&mut sizes[gone]);
                    own = if own == gone { kept } else { own };
                    totals[step + 1] += silhouette(sums, &sizes, own);
                    ctx.check_at(step, count)?;
                }
            }
            ctx.advance(rows.len());
            Ok(totals)
        })?;
    let mean =
        |step: usize| totals.iter().map(|totals| totals[step]).sum::<f64>() / shape.len as f64;
    Ok((values, (0..=merges.len()).map(mean).collect()))
}

/// For each point, the largest of its distances within its cluster, or else their sum with each
/// one times the other point's mass.
pub fn within(
    source: &dyn Distances,
    shape: &Shape,
    labels: Labels,
    masses: Option<&[f64]>,
    ctx: &Context,
) -> Result<Vec<f64>> {
    let (members, mut by_point) = (labels.members(), vec![0.0; shape.len]);
    for members in
        (0..labels.count as u32).map(|label| members.of(label)).filter(|members| members.len() > 1)
    {
        ctx.check()?;
        let packed = source.pack_many(members, ctx)?;
        let masses: Option<Vec<f64>> =
            masses.map(|masses| members.iter().map(|&point| masses[point as usize]).collect());
        let found =
            ctx.map_if(
                shape.is_worth_sharing(members.len().pow(2)),
                members.chunks(tiles::ROWS),
                |rows| {
                    let mut found = vec![0.0f64; rows.len()];
                    tiles::sweep(&*packed, rows, 0..members.len(), ctx, |k, first, run| {
                        match &masses {
                            Some(masses) => {
                                found[k] +=
                                    sum_of(run, &masses[first..][..run.len()], |distance, mass| {
                                        distance * mass
                                    })
                            }
                            None => found[k] = found[k].max(extremes(run).1),
                        }
                    })?;
                    Ok(found)
                },
            )?;
        members
            .iter()
            .zip(found.into_iter().flatten())
            .for_each(|(&point, value)| by_point[point as usize] = value);
    }
    Ok(by_point)
}

/// Each cluster's member with the least entry. The lowest wins what is a tie but for rounding.
pub fn prototypes(labels: Labels, entries: &[f64]) -> Vec<u32> {
    let members = labels.members();
    let prototype = |label| {
        let least = members
            .of(label)
            .iter()
            .map(|&point| entries[point as usize])
            .fold(f64::INFINITY, f64::min);
        members
            .of(label)
            .iter()
            .copied()
            .find(|&point| entries[point as usize] <= least * (1.0 + 1e-14))
            .unwrap_or(0)
    };
    (0..labels.count as u32).map(prototype).collect()
}
