//! For a few clusters at a time, a *row* with a value for every point. It tells how far points are
//! from the cluster, and which of them come closer as it grows. A cluster gets a row once it has
//! spent as much time without one as a row takes to make.

mod flat;
mod spatial;

use super::groups::Groups;
use crate::error::Result;
use crate::linkage::Slot;
use crate::linkage::neighbours::tree_pays;
use crate::metric::{Geometry, Shape, Space};
use crate::runtime::Context;

const ROWS: usize = 8;
const NOBODY: Slot = Slot::MAX;

/// A point that has come closer, and its new distance.
pub type Closer = (Slot, f64);

trait Rows {
    fn start(&mut self, row: usize, members: &[Slot], ctx: &Context) -> Result<()>;

    /// The least of `limit` and the distances from the row's cluster to these points.
    fn least(&mut self, row: usize, points: &[Slot], limit: f64, ctx: &Context) -> Result<f64>;

    /// From now on these points are reported if they come closer than `link`.
    fn watch(&mut self, row: usize, points: &[Slot], link: f64);

    /// Takes more points into the row's cluster.
    fn extend(&mut self, row: usize, points: &[Slot], ctx: &Context) -> Result<Vec<Closer>>;
}

pub struct Reach<'a> {
    rows: Option<Box<dyn Rows + 'a>>,
    is_spatial: bool,
    /// By row: its cluster, and when it was last used.
    holders: [(Slot, u64); ROWS],
    clock: u64,
    /// By slot: the seconds spent for want of a row.
    spent: Vec<f64>,
}

impl<'a> Reach<'a> {
    pub fn bytes(shape: &Shape) -> f64 {
        let in_tree = if has_tree(shape) { spatial::bytes_per_point(shape.dim) } else { 0.0 };
        shape.len as f64 * (64.0 + in_tree.max(8.0 * ROWS as f64))
    }

    pub fn new(Groups { source, shape, .. }: &Groups) -> Self {
        let len = shape.len as f64;
        let pays =
            |points| tree_pays(points, shape, shape.len, 2.0 * len, len * len * shape.pair_seconds);
        Self {
            rows: None,
            is_spatial: has_tree(shape) && source.points().is_some_and(pays),
            holders: [(NOBODY, 0); ROWS],
            clock: 0,
            spent: vec![0.0; shape.len],
        }
    }

    pub fn has_row(&self, slot: Slot) -> bool {
        self.holders.iter().any(|&(holder, _)| holder == slot)
    }

    fn row_of(&mut self, slot: Slot) -> Option<(&mut (dyn Rows + 'a), usize)> {
        let row = self.holders.iter().position(|&(holder, _)| holder == slot)?;
        self.clock += 1;
        self.holders[row].1 = self.clock;
        Some((self.rows.as_deref_mut()?, row))
    }

    /// Counts time that a row would save this cluster. Says whether it has now taken the row that was
    /// idle longest, which watches nothing yet.
    pub fn charge(
        &mut self,
        slot: Slot,
        seconds: f64,
        groups: &Groups<'a>,
        ctx: &Context,
    ) -> Result<bool> {
        let (members, shape) = (groups.members.of(slot), &groups.shape);
        let (len, size) = (shape.len as f64, members.len() as f64);
        let price = match self.is_spatial {
            true => 20e-9 * len + 20e-9 * size,
            false => len * (size * shape.pair_seconds + 10e-9),
        };
        self.spent[slot as usize] += seconds;
        if self.spent[slot as usize] < price {
            return Ok(false);
        }
        let rows = match (self.rows.take(), groups.source.points().filter(|_| self.is_spatial)) {
            (Some(rows), _) => rows,
            (_, Some(points)) => {
                Box::new(spatial::Rows::new(points, Space::new(shape.geometry, points), ctx)?)
            }
            _ => Box::new(flat::Rows::new(groups.source, *shape, ctx)?),
        };
        let row = (0..ROWS).min_by_key(|&row| self.holders[row].1).unwrap_or(0);
        self.clock += 1;
        (self.holders[row], self.spent[slot as usize]) = ((slot, self.clock), 0.0);
        self.rows.insert(rows).start(row, members, ctx).map(|()| true)
    }

    pub fn holders(&self) -> [Slot; ROWS] {
        self.holders.map(|(holder, _)| holder)
    }

    /// The least of `limit` and the distances from the cluster to these points, if it has a row.
    pub fn least(
        &mut self,
        slot: Slot,
        points: &[Slot],
        limit: f64,
        ctx: &Context,
    ) -> Result<Option<f64>> {
        self.row_of(slot).map(|(rows, row)| rows.least(row, points, limit, ctx)).transpose()
    }

    /// Has the cluster's row, if any, report these points when they come closer than `link`.
    pub fn watch(&mut self, slot: Slot, points: &[Slot], link: f64) {
        self.row_of(slot).into_iter().for_each(|(rows, row)| rows.watch(row, points, link));
    }

    /// Takes more points into a cluster. If it has a row, returns those that are now closer to it.
    pub fn extend(&mut self, slot: Slot, points: &[Slot], ctx: &Context) -> Result<Vec<Closer>> {
        self.row_of(slot).map_or(Ok(Vec::new()), |(rows, row)| rows.extend(row, points, ctx))
    }

    pub fn retire(&mut self, slot: Slot) {
        let held = self.holders.iter_mut().filter(|(holder, _)| *holder == slot);
        held.for_each(|holder| *holder = (NOBODY, 0));
    }
}

fn has_tree(shape: &Shape) -> bool {
    matches!(shape.geometry, Geometry::Euclidean | Geometry::Manhattan | Geometry::Chebyshev)
        && shape.dim <= 16
}
