//! Rows as attributes of a spatial tree. A row marks its cluster's members, and holds for each
//! watched point the gap below which a new member would shorten a link.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{Closer, ROWS};
use crate::error::Result;
use crate::kernels::scan::{least_lanes, set_bits};
use crate::kernels::{load, vectorized};
use crate::linkage::Slot;
use crate::metric::{Points, Space};
use crate::runtime::Context;
use crate::structures::inverse;
use crate::structures::spatial::{Bounds, Layout, Probe, Searcher, Split, Tree};

const MEMBER: f64 = -1.0;
const UNWATCHED: f64 = 0.0;

fn layout(dim: usize) -> Layout {
    Layout { dim, attributes: ROWS, has_residuals: false }
}

pub fn bytes_per_point(dim: usize) -> f64 {
    layout(dim).bytes_per_item(Split::KdTree) + 8.0
}

pub struct Rows {
    tree: Tree,
    space: Space,
    positions: Vec<u32>,
    searcher: Searcher,
    /// By position. All false between calls.
    is_closer: Vec<bool>,
}

impl Rows {
    pub fn new(points: &Points, space: Space, ctx: &Context) -> Result<Self> {
        let mut tree = Tree::new(points, layout(points.dim()), Split::KdTree, ctx)?;
        tree.refit_all(ctx)?;
        let (positions, is_closer) = (inverse(&tree.names), vec![false; tree.len()]);
        Ok(Self { tree, space, positions, searcher: Searcher::default(), is_closer })
    }

    fn set(&mut self, row: usize, points: &[Slot], value: f64) {
        for &point in points {
            self.tree.set_attribute(row, self.positions[point as usize] as usize, value);
        }
    }

    fn distance(&self, gap: f64) -> f64 {
        self.space.distance(gap).expect("the sphere has no such rows")
    }
}

#[inline(always)]
fn or_infinite<S: Simd>(is_kept: fearless_simd::mask64x8<S>, gaps: f64x8<S>) -> f64x8<S> {
    is_kept.select(gaps, f64x8::splat(gaps.simd, f64::INFINITY))
}

struct NearestMember<'a> {
    tree: &'a Tree,
    row: usize,
    gap: f64,
}

impl Probe for NearestMember<'_> {
    #[inline(always)]
    fn limit(&self) -> f64 {
        self.gap
    }

    #[inline(always)]
    fn bounds<S: Simd>(&self, gaps: f64x8<S>, attributes: &[Bounds]) -> f64x8<S> {
        or_infinite(load(gaps.simd, &attributes[self.row].low).simd_eq(MEMBER), gaps)
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, first: usize, [low, high]: [f64x8<S>; 2]) {
        let marks = self.tree.attribute_lanes(low.simd, self.row, first);
        let gaps = [
            or_infinite(marks[0].simd_eq(MEMBER), low),
            or_infinite(marks[1].simd_eq(MEMBER), high),
        ];
        self.gap = self.gap.min(least_lanes(gaps).0);
    }
}

struct WithinReach<'a> {
    tree: &'a Tree,
    row: usize,
    found: &'a mut Vec<(usize, f64)>,
}

impl Probe for WithinReach<'_> {
    #[inline(always)]
    fn limit(&self) -> f64 {
        f64::INFINITY
    }

    #[inline(always)]
    fn bounds<S: Simd>(&self, gaps: f64x8<S>, attributes: &[Bounds]) -> f64x8<S> {
        or_infinite(gaps.simd_lt(load(gaps.simd, &attributes[self.row].high)), gaps)
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, first: usize, gaps: [f64x8<S>; 2]) {
        let limits = self.tree.attribute_lanes(gaps[0].simd, self.row, first);
        for half in 0..2 {
            for lane in set_bits(gaps[half].simd_lt(limits[half]).to_bitmask()) {
                self.found.push((first + 8 * half + lane, gaps[half][lane]));
            }
        }
    }
}

impl super::Rows for Rows {
    fn start(&mut self, row: usize, members: &[Slot], ctx: &Context) -> Result<()> {
        self.tree.attribute_mut(row).fill(UNWATCHED);
        self.tree.refit_attribute(row, ctx)?;
        self.set(row, members, MEMBER);
        Ok(())
    }

    fn least(&mut self, row: usize, points: &[Slot], limit: f64, ctx: &Context) -> Result<f64> {
        let start = self.space.gap_above(limit);
        let mut probe = NearestMember { tree: &self.tree, row, gap: start };
        for (step, &point) in points.iter().enumerate() {
            ctx.check_at(step, 1 << 10)?;
            let (from, norm) = (self.positions[point as usize] as usize, self.space.norm);
            vectorized!(simd => self.searcher.search(simd, &self.tree, norm, from, &mut probe));
        }
        Ok(if probe.gap < start { self.distance(probe.gap) } else { limit })
    }

    fn watch(&mut self, row: usize, points: &[Slot], link: f64) {
        self.set(row, points, self.space.gap_above(link));
    }

    fn extend(&mut self, row: usize, points: &[Slot], ctx: &Context) -> Result<Vec<Closer>> {
        // Newcomers are watched no longer.
        self.set(row, points, UNWATCHED);
        let (mut points, mut found, mut closer) = (points.to_vec(), Vec::new(), Vec::new());
        // In random order, the k-th point is the nearest so far to about one in k.
        fastrand::Rng::with_seed(0).shuffle(&mut points);
        for (step, &point) in points.iter().enumerate() {
            ctx.check_at(step, 1 << 10)?;
            let (tree, searcher) = (&mut self.tree, &mut self.searcher);
            let (from, norm) = (self.positions[point as usize] as usize, self.space.norm);
            // A point in the same place as a member brings nothing closer.
            let mut twin = NearestMember { tree, row, gap: 0f64.next_up() };
            vectorized!(simd => searcher.search(simd, tree, norm, from, &mut twin));
            if twin.gap == 0.0 {
                continue;
            }
            tree.set_attribute(row, from, MEMBER);
            let mut probe = WithinReach { tree, row, found: &mut found };
            vectorized!(simd => searcher.search(simd, tree, norm, from, &mut probe));
            for (position, gap) in found.drain(..) {
                tree.set_attribute(row, position, gap);
                if !std::mem::replace(&mut self.is_closer[position], true) {
                    closer.push(position);
                }
            }
        }
        closer.iter().for_each(|&position| self.is_closer[position] = false);
        let (names, gaps) = (&self.tree.names, self.tree.attribute(row));
        Ok(closer.into_iter().map(|at| (names[at], self.distance(gaps[at]))).collect())
    }
}
