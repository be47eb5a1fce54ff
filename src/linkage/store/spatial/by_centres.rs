//! The search for rules that need only the summaries.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{Judge, MASS, SCATTER, Search, Sites};
use crate::error::Result;
use crate::kernels::load;
use crate::kernels::scan::{least_lanes, set_bits};
use crate::linkage::rule::{Bulk, Centres};
use crate::linkage::store::{Best, Neighbour};
use crate::structures::spatial::{Bounds, Norm, Probe};

pub struct ByCentres;

struct Nearest<'a> {
    sites: &'a Sites,
    own: Bulk,
    best: Best,
}

impl Nearest<'_> {
    #[inline(always)]
    fn index<S: Simd>(&self, mass: f64x8<S>, scatter: f64x8<S>, gaps: f64x8<S>) -> f64x8<S> {
        let own = Bulk {
            mass: f64x8::splat(gaps.simd, self.own.mass),
            scatter: f64x8::splat(gaps.simd, self.own.scatter),
        };
        self.sites.centres.index(own, Bulk { mass, scatter }, gaps)
    }
}

impl Probe for Nearest<'_> {
    #[inline(always)]
    fn limit(&self) -> f64 {
        self.best.nearest.index
    }

    /// As a function of the other mass, each index rises or has one peak, so it is least at an end
    /// of the node's range.
    #[inline(always)]
    fn bounds<S: Simd>(&self, gaps: f64x8<S>, attributes: &[Bounds]) -> f64x8<S> {
        let (simd, centres) = (gaps.simd, self.sites.centres);
        let scatter =
            if centres.needs_scatter() { load(simd, &attributes[SCATTER].low) } else { gaps };
        let lightest = self.index(load(simd, &attributes[MASS].low), scatter, gaps);
        match centres {
            Centres::Centroid | Centres::Median | Centres::Ward | Centres::JoinInertia => lightest,
            _ => lightest.min(self.index(load(simd, &attributes[MASS].high), scatter, gaps)),
        }
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, first: usize, gaps: [f64x8<S>; 2]) {
        let (simd, tree) = (gaps[0].simd, &self.sites.tree);
        let masses = tree.attribute_lanes(simd, MASS, first);
        let scatters = if self.sites.centres.needs_scatter() {
            tree.attribute_lanes(simd, SCATTER, first)
        } else {
            gaps
        };
        let mut indices = gaps;
        for half in 0..2 {
            let index = self.index(masses[half], scatters[half], gaps[half]);
            indices[half] = gaps[half].simd_lt(f64::INFINITY).select(index, gaps[half]);
        }
        let (index, lanes) = least_lanes(indices);
        if index <= self.limit() && index < f64::INFINITY {
            for lane in set_bits(lanes) {
                self.best.offer(Neighbour { index, slot: tree.names[first + lane] });
            }
        }
    }
}

impl Judge for ByCentres {
    #[inline(always)]
    fn nearest<S: Simd>(
        &self,
        simd: S,
        Search { sites, searcher, slot, .. }: Search,
        start: Neighbour,
    ) -> Result<Neighbour> {
        let position = sites.position(slot);
        let mut probe = Nearest { sites, own: sites.bulk(position), best: Best::new(slot, start) };
        searcher.search(simd, &sites.tree, Norm::Squares, position, &mut probe);
        Ok(probe.best.nearest)
    }
}
