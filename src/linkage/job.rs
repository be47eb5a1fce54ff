//! What the caller asked for.

use super::{Kind, Method};
use crate::error::{Result, invalid};
use crate::metric::{Geometry, Shape, Storage};
use crate::runtime::memory::{Budget, format_count};

/// Node ids must fit in 31 bits.
const MOST_POINTS: usize = 1 << 30;
/// Up to this many Euclidean points, ties fall as SciPy's do.
const SCIPY_MATCH_POINTS: usize = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stop {
    pub height: Option<f64>,
    pub clusters: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ties {
    #[default]
    First,
    Random {
        seed: u64,
    },
    Merge {
        digits: Option<i32>,
    },
}

#[derive(Default)]
pub struct Options<'a> {
    /// `None` leaves the choice to the plan.
    pub algorithm: Option<String>,
    pub budget: Budget,
    /// A positive mass for each point.
    pub weights: Option<&'a [f64]>,
    pub stop: Stop,
    pub ties: Ties,
}

pub struct Job<'a> {
    pub shape: Shape,
    pub method: &'a Method,
    pub options: &'a Options<'a>,
}

impl Job<'_> {
    /// Refuses what the method cannot honour, so that no option is silently ignored.
    pub fn check(&self) -> Result<()> {
        let Job { shape, method, options } = self;
        let name = &method.name;
        if shape.len > MOST_POINTS {
            return invalid(format!(
                "at most {} points can be clustered.",
                format_count(MOST_POINTS)
            ));
        }
        if method.needs_euclidean()
            && shape.storage != Storage::Given
            && shape.geometry != Geometry::Euclidean
        {
            return invalid(format!(
                "{name} needs Euclidean points. To have another metric's distances taken as \
                 Euclidean, pass the distances: hac_rs.pdist(X, metric)."
            ));
        }
        if options.weights.is_some() && !method.takes_weights() {
            return invalid(format!("mass has no meaning for {name}, so it takes no weights."));
        }
        if let Some(clusters) = options.stop.clusters.filter(|&clusters| clusters > shape.len) {
            return invalid(format!(
                "stop_clusters is {clusters}, but there are only {} points.",
                shape.len
            ));
        }
        Ok(())
    }

    /// Whether ties should fall as SciPy's do.
    pub fn follows_scipy(&self) -> bool {
        let Job { shape, method, options } = self;
        let is_small = shape.geometry == Geometry::Euclidean && shape.len <= SCIPY_MATCH_POINTS;
        matches!(&method.kind, Kind::Recurrence(linkage) if linkage.follows_scipy)
            && (shape.storage == Storage::Given || is_small)
            && options.weights.is_none()
            && options.stop == Stop::default()
            && options.ties == Ties::First
    }

    pub fn is_reducible(&self) -> bool {
        self.method.linkage().is_some_and(|linkage| linkage.rule.traits().reducible)
    }

    pub fn masses(&self) -> Vec<f64> {
        self.options.weights.map_or_else(|| vec![1.0; self.shape.len], <[f64]>::to_vec)
    }

    pub fn total_mass(&self) -> f64 {
        self.options.weights.map_or(self.shape.len as f64, |weights| weights.iter().sum())
    }
}
