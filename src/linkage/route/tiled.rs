//! The routes over tiles, for many dimensions or any metric, in linear memory.

use super::{Estimate, Route, Run, finish, free_form, spanning};
use crate::dendrogram::Merge;
use crate::error::Result;
use crate::linkage::Job;
use crate::linkage::engine::filter::edges::{Measured, Screened};
use crate::linkage::engine::filter::{self, tiled::Edges};
use crate::linkage::engine::{boruvka_on_lists, heap, rounds};
use crate::linkage::rule::{Centres, Form, Heights};
use crate::linkage::sink::Sink;
use crate::linkage::store::groups::Groups;
use crate::linkage::store::lists::list::Blend;
use crate::linkage::store::lists::{self, LEAST_ROWS, Lists, Pooled, Summaries};
use crate::metric::{Geometry, Screen, Shape, Storage, tiles};
use crate::runtime::Context;

pub const SUMMARIES: Route =
    Route { algorithm: "tiled", estimate: estimate_summaries, run: by_summaries };
pub const POOLED: Route = Route { algorithm: "tiled", estimate: estimate_pooled, run: by_members };
pub const SCREENED_SINGLE: Route = Route {
    algorithm: "tiled",
    estimate: |job| {
        let shape = &job.shape;
        (free_form(job)? == Form::Smallest && shape.geometry.follows_squares()).then(|| Estimate {
            seconds: 0.6 * share_of_passes(job) * shape.pairs() * Screen::pair_seconds(shape.dim)
                + shape.len as f64 * (2e-6 + 12e-9 * shape.dim as f64),
            bytes: shape.len as f64
                * (shape.own_bytes
                    + filter::BYTES_PER_POINT
                    + 2.0 * Screen::bytes_per_vector(shape.dim)),
            ..Estimate::default()
        })
    },
    run: |run, sink| {
        let heights = run.heights_of_squares()?;
        let screened = Screened::new(run.points()?, run.ctx)?;
        let mut edges = spanning_edges(&screened, heights.index_above(sink.ceiling()), run.ctx)?;
        edges.extend({ screened }.repeats);
        sink.push_edges(edges, heights)
    },
};
pub const SINGLE: Route = Route {
    algorithm: "tiled",
    estimate: |job| {
        let shape = &job.shape;
        (free_form(job)? == Form::Smallest).then(|| Estimate {
            seconds: 0.6 * share_of_passes(job) * shape.pairs() * (shape.pair_seconds + 0.1e-9)
                + shape.len as f64 * 3e-6,
            bytes: streaming_bytes(shape) + shape.len as f64 * filter::BYTES_PER_POINT,
            spare_bytes: packing_bytes(shape),
            follows_scipy: false,
        })
    },
    run: |run, sink| {
        let shape = run.job.shape;
        if shape.storage == Storage::Given {
            return (spanning::FILTER.run)(run, sink);
        }
        let measured = Measured::new(run.source, shape, run.spare_bytes >= packing_bytes(&shape));
        let edges = spanning_edges(&measured, sink.ceiling(), run.ctx)?;
        sink.push_edges(edges, Heights::UNCHANGED)
    },
};

fn spanning_edges(edges: &impl Edges, ceiling: f64, ctx: &Context) -> Result<Vec<Merge>> {
    match ctx.workers {
        Some(_) if edges.points().len() > 1 => {
            boruvka_on_lists::spanning_edges(edges, ceiling, ctx)
        }
        _ => filter::tiled::spanning_edges(edges, ceiling, ctx),
    }
}

/// Passes that other processes share count for this much of their time.
fn share_of_passes(job: &Job) -> f64 {
    if job.options.has_workers { 0.1 } else { 1.0 }
}

const SHORTEST_LISTS: usize = 8;
const MOST_ROWS: usize = 128;

fn screens_members(shape: &Shape) -> bool {
    shape.geometry.follows_squares() && shape.dim >= 48
}

fn packing_bytes(shape: &Shape) -> f64 {
    shape.len as f64 * shape.packed_bytes
}

/// With only a tile's points packed, on each of two threads.
fn streaming_bytes(shape: &Shape) -> f64 {
    let tile = shape.len.min(tiles::COLUMNS + tiles::ROWS);
    shape.len as f64 * (shape.own_bytes + 8.0) + 2.0 * tile as f64 * shape.packed_bytes
}

/// The summary that serves the job's rule under its metric.
fn centres(job: &Job) -> Option<Centres> {
    match (free_form(job)?, job.shape.geometry) {
        (Form::Centres(centres, 2.0), Geometry::Euclidean) => Some(centres),
        (Form::Mean, Geometry::SquaredEuclidean) => Some(Centres::MeanSquare),
        (Form::Weighted, Geometry::SquaredEuclidean) => Some(Centres::WeightedSquare),
        _ => None,
    }
}

/// Longer lists stay certain for longer, which pays where scans are dear.
fn list_len(dim: usize) -> usize {
    (5 + dim / 10).min(32)
}

fn estimate_summaries(job: &Job) -> Option<Estimate> {
    centres(job)?;
    let (shape, len, dim) = (&job.shape, job.shape.len as f64, job.shape.dim as f64);
    let (passes, point_seconds, engine) = if job.is_reducible() {
        (1.7, 4e-6 + 45e-9 * dim, rounds::BYTES_PER_POINT)
    } else {
        (3.5, 3e-6 + 80e-9 * dim, heap::BYTES_PER_POINT)
    };
    let per_point = shape.own_bytes
        + engine
        + lists::bytes_per_point(list_len(shape.dim))
        + Summaries::bytes_per_point(shape.dim);
    Some(Estimate {
        seconds: share_of_passes(job)
            * (passes * shape.pairs() * Screen::pair_seconds(shape.dim) + len * point_seconds),
        bytes: len * per_point + 2.0 * len.min(768.0) * Screen::bytes_per_vector(shape.dim),
        ..Estimate::default()
    })
}

fn by_summaries(run: &Run, sink: &mut Sink) -> Result<()> {
    let (job, ctx, masses) = (run.job, run.ctx, run.job.masses());
    let centres = centres(job).unwrap_or(Centres::Centroid);
    let summaries = Summaries::new(run.points()?, &masses, centres, ctx)?;
    let blend = Blend::of(Form::Centres(centres, 2.0));
    let mut lists = Lists::new(summaries, &masses, blend, list_len(job.shape.dim));
    match blend {
        Some(_) => rounds::run(&mut lists, 1, run.heights_of_squares()?, sink, ctx).map(drop),
        None => heap::run(&mut lists, run.heights_of_squares()?, sink, ctx),
    }
}

/// How the memory beyond the least is spent. Lists and full rows are gone before the row store
/// starts, so they share their part with it.
struct Spending {
    may_pack: bool,
    list_len: usize,
    full_rows: usize,
    handover: usize,
}

impl Spending {
    fn new(shape: &Shape, spare_bytes: f64) -> Self {
        let may_pack = spare_bytes >= 2.0 * packing_bytes(shape);
        let rest = spare_bytes - if may_pack { packing_bytes(shape) } else { 0.0 };
        let per_point = (rest / shape.len as f64) as usize;
        Self {
            may_pack,
            list_len: (SHORTEST_LISTS + per_point / 48).min(40),
            full_rows: (LEAST_ROWS + per_point / 16).min(MOST_ROWS),
            handover: finish::clusters_within(rest).min(Self::best_handover(shape.len)),
        }
    }

    fn best_handover(len: usize) -> usize {
        (len / 3).min(4000 + len / 10).min(30_000)
    }
}

fn estimate_pooled(job: &Job) -> Option<Estimate> {
    let (shape, len) = (&job.shape, job.shape.len as f64);
    let passes = match free_form(job)? {
        Form::Largest => 1.1,
        Form::Mean | Form::Weighted => 1.0,
        _ => return None,
    };
    // A low stop leaves few clusters to scan again, and none to hand over.
    let passes = if job.options.stop.height.is_some() { passes / 2.0 } else { passes };
    let per_point = lists::bytes_per_point(SHORTEST_LISTS)
        + Pooled::bytes_per_point(LEAST_ROWS)
        + rounds::BYTES_PER_POINT;
    let screen =
        if screens_members(shape) { Screen::bytes_per_vector(shape.dim) + 32.0 } else { 0.0 };
    // With a screen the scans cost little, and the last pass needs only dot products.
    let scans = if screens_members(shape) {
        3e-9 + 1.3 * Screen::pair_seconds(shape.dim) - 0.58 * shape.pair_seconds
    } else {
        1.5e-9 + 2.0 * shape.pair_seconds
    };
    let pair_seconds = shape.pair_seconds + scans;
    let later = finish::bytes(Spending::best_handover(shape.len)).max(2000.0 * len);
    Some(Estimate {
        seconds: share_of_passes(job) * (passes * shape.pairs() * pair_seconds + len * 7e-6),
        bytes: len * (per_point + screen) + streaming_bytes(shape),
        spare_bytes: later.max(packing_bytes(shape)) + packing_bytes(shape),
        follows_scipy: false,
    })
}

fn by_members(run: &Run, sink: &mut Sink) -> Result<()> {
    let (job, masses, form) = (run.job, run.job.masses(), run.linkage()?.rule.traits().form);
    let spending = Spending::new(&job.shape, run.spare_bytes);
    let mut groups = Groups::new(run.source, job.shape, form, masses.clone());
    groups.may_pack = spending.may_pack;
    let screened = screens_members(&job.shape)
        .then(|| lists::Screened::new(run.points()?, run.heights_of_squares()?, run.ctx))
        .transpose()?;
    let mut lists = Lists::new(
        Pooled::new(groups, screened, spending.full_rows),
        &masses,
        Blend::of(form),
        spending.list_len,
    );
    let live = rounds::run(&mut lists, spending.handover, Heights::UNCHANGED, sink, run.ctx)?;
    let groups = { lists }.clusters.groups;
    finish::on_rows(run, &groups, live, sink)
}
