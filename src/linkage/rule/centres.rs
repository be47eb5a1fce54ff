//! The indices that need only each cluster's mass, centre and spread.

/// What a cluster is apart from its centre.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bulk {
    pub mass: f64,
    /// The sum of squared distances to the centre, each times its point's mass.
    pub scatter: f64,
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
    /// `gap` is the squared distance between the centres. The result is symmetric to the bit.
    #[inline(always)]
    pub fn index(self, a: Bulk, b: Bulk, gap: f64) -> f64 {
        let (slope, base) = self.line(a, b);
        slope * gap + base
    }

    /// The index is `slope * gap + base`.
    #[inline(always)]
    pub fn line(self, a: Bulk, b: Bulk) -> (f64, f64) {
        let (product, total, scatter) = (a.mass * b.mass, a.mass + b.mass, a.scatter + b.scatter);
        match self {
            Self::Centroid | Self::Median => (1.0, 0.0),
            Self::Ward => (2.0 * product / total, 0.0),
            Self::IncreaseVariance => (4.0 * product / (total * total), 0.0),
            Self::JoinInertia => (2.0 * product / total, 2.0 * scatter),
            Self::JoinVariance => (4.0 * product / (total * total), 4.0 * scatter / total),
            Self::MeanSquare | Self::WeightedSquare => {
                (1.0, a.scatter / a.mass + b.scatter / b.mass)
            }
        }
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
