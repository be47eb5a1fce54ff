//! The ways to a tree. A route pairs an engine with a store, and says which jobs it serves and
//! at what cost. The costs are fitted to measurements on two cores; only their ratios matter.

mod finish;
mod pointers;
mod rows;
mod spanning;
mod spatial;
mod tiled;

use super::rule::{Form, Heights, Linkage, Units};
use super::sink::Sink;
use super::{Job, Ties};
use crate::error::{Result, invalid};
use crate::metric::{Distances, Geometry, Points};
use crate::runtime::Context;

pub static ROUTES: &[Route] = &[
    spanning::PRIM,
    spanning::FILTER,
    rows::CHAIN,
    rows::HEAP,
    spatial::KD_TREE,
    spatial::QUADTREE,
    tiled::SUMMARIES,
    tiled::POOLED,
    tiled::SCREENED_SINGLE,
    tiled::SINGLE,
    pointers::SLINK,
    pointers::CLINK,
];

pub struct Route {
    pub algorithm: &'static str,
    /// `None` if the route cannot serve the job.
    pub estimate: fn(&Job) -> Option<Estimate>,
    pub run: fn(&Run, &mut Sink) -> Result<()>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub seconds: f64,
    /// The least that the source, store and engine need, in the worst case.
    pub bytes: f64,
    /// How much more they could put to use.
    pub spare_bytes: f64,
    pub follows_scipy: bool,
}

pub struct Run<'a> {
    pub job: &'a Job<'a>,
    pub source: &'a dyn Distances,
    pub spare_bytes: f64,
    pub ctx: &'a Context<'a>,
}

impl Run<'_> {
    fn points(&self) -> Result<&Points<'_>> {
        self.source.points().map_or_else(|| invalid("this route needs coordinates."), Ok)
    }

    /// For indices that come from squared distances between [`Run::points`].
    fn heights_of_squares(&self) -> Result<Heights> {
        let (linkage, unit) = (self.linkage()?, self.points()?.unit);
        if self.job.shape.geometry == Geometry::SquaredEuclidean {
            return Ok(Heights::times(unit));
        }
        let units =
            if linkage.rule.traits().degree == Some(1.0) { Units::Root } else { linkage.units };
        Ok(Heights::new(units, 2.0, 1.0 / unit, self.job.total_mass()))
    }

    fn linkage(&self) -> Result<&Linkage> {
        self.job.method.linkage().map_or_else(|| invalid("this route needs a recurrence."), Ok)
    }
}

/// The form of the job's rule, if any closest pair may merge at each step.
fn free_form(job: &Job) -> Option<Form> {
    let linkage = job.method.linkage().filter(|_| job.options.ties == Ties::First)?;
    Some(linkage.rule.traits().form)
}
