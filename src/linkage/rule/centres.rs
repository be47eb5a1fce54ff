//! The indices that need only each cluster's mass, centre and spread.

use std::ops::{Add, Div, Mul};

use fearless_simd::{SimdBase, f64x8};

use crate::kernels::{load, vectorized};

/// What a cluster is apart from its centre.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bulk<T = f64> {
    pub mass: T,
    /// The sum of squared distances to the centre, each times its point's mass.
    pub scatter: T,
}

/// Each gives the squared distance for two points of mass 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Centres {
    Centroid,
    Median,
    Ward,
    IncreaseVariance,
    JoinInertia,
    JoinVariance,
    /// Average linkage on squared distances.
    MeanSquare,
    /// Weighted linkage on squared distances.
    WeightedSquare,
}

impl Centres {
    /// In order of their numbers.
    pub const ALL: [Self; 8] = [
        Self::Centroid,
        Self::Median,
        Self::Ward,
        Self::IncreaseVariance,
        Self::JoinInertia,
        Self::JoinVariance,
        Self::MeanSquare,
        Self::WeightedSquare,
    ];

    /// `gap` is the squared distance between the centres. The result is symmetric to the bit, and
    /// `T` is a float or a vector of them.
    #[inline(always)]
    pub fn index<T>(self, a: Bulk<T>, b: Bulk<T>, gap: T) -> T
    where
        T: Copy + Add<Output = T> + Mul<Output = T> + Div<Output = T> + Mul<f64, Output = T>,
    {
        let (product, total, scatter) = (a.mass * b.mass, a.mass + b.mass, a.scatter + b.scatter);
        match self {
            Self::Centroid | Self::Median => gap,
            Self::Ward => product * 2.0 / total * gap,
            Self::IncreaseVariance => product * 4.0 / (total * total) * gap,
            Self::JoinInertia => (product / total * gap + scatter) * 2.0,
            Self::JoinVariance => (product / total * gap + scatter) * 4.0 / total,
            Self::MeanSquare | Self::WeightedSquare => {
                gap + (a.scatter / a.mass + b.scatter / b.mass)
            }
        }
    }

    /// Turns the gaps from one cluster to a run of others into indices.
    pub fn index_run(self, own: Bulk, masses: &[f64], scatters: &[f64], gaps: &mut [f64]) {
        let ((gap_lanes, gap_tail), mass_lanes) = (gaps.as_chunks_mut::<8>(), masses.as_chunks().0);
        let done = 8 * gap_lanes.len();
        vectorized!(simd => {
            let own = Bulk { mass: f64x8::splat(simd, own.mass), scatter: f64x8::splat(simd, own.scatter) };
            for ((gaps, mass), scatter) in gap_lanes.iter_mut().zip(mass_lanes).zip(scatters.as_chunks().0) {
                let others = Bulk { mass: load(simd, mass), scatter: load(simd, scatter) };
                *gaps = self.index(own, others, load(simd, gaps)).to_array();
            }
        });
        for ((gap, &mass), &scatter) in
            gap_tail.iter_mut().zip(&masses[done..]).zip(&scatters[done..])
        {
            *gap = self.index(own, Bulk { mass, scatter }, *gap);
        }
    }

    /// The index per unit of gap, between points of these masses.
    #[inline(always)]
    pub fn slope(self, a: f64, b: f64) -> f64 {
        self.index(Bulk { mass: a, scatter: 0.0 }, Bulk { mass: b, scatter: 0.0 }, 1.0)
    }

    #[inline(always)]
    pub fn needs_scatter(self) -> bool {
        !matches!(self, Self::Centroid | Self::Median | Self::Ward | Self::IncreaseVariance)
    }

    /// The mass that a cluster brings to a merge: 1 where each child counts equally.
    #[inline(always)]
    pub fn merging(self, bulk: Bulk) -> Bulk {
        match self {
            Self::Median | Self::WeightedSquare => {
                Bulk { mass: 1.0, scatter: bulk.scatter / bulk.mass }
            }
            _ => bulk,
        }
    }

    /// The merged cluster, and how far its centre lies along the way from A's to B's.
    #[inline(always)]
    pub fn join(self, a: Bulk, b: Bulk, gap: f64) -> (Bulk, f64) {
        let (a, b) = (self.merging(a), self.merging(b));
        let mass = a.mass + b.mass;
        (
            Bulk { mass, scatter: a.scatter + b.scatter + a.mass * b.mass / mass * gap },
            b.mass / mass,
        )
    }
}
