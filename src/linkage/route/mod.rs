//! The ways to a tree. A route pairs an engine with a store, and says which jobs it serves and
//! at what cost. The costs are fitted to measurements on two cores; only their ratios matter.

mod rows;
mod spanning;

use super::rule::{Form, Linkage};
use super::sink::Sink;
use super::{Job, Ties};
use crate::error::{Result, invalid};
use crate::metric::Distances;
use crate::runtime::Context;

pub static ROUTES: &[Route] = &[spanning::PRIM, spanning::FILTER, rows::CHAIN, rows::HEAP];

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
    fn linkage(&self) -> Result<&Linkage> {
        self.job.method.linkage().map_or_else(|| invalid("this route needs a recurrence."), Ok)
    }
}

/// The form of the job's rule, if any closest pair may merge at each step.
fn free_form(job: &Job) -> Option<Form> {
    let linkage = job.method.linkage().filter(|_| job.options.ties == Ties::First)?;
    Some(linkage.rule.traits().form)
}
