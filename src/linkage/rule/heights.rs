//! From the indices that engines compare to the heights that are reported.

use super::Traits;
use crate::metric::{SQUARING_EXPONENT, power_of_two_scale};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Units {
    /// The index as the rule has it.
    Index,
    /// The root of a squared index.
    Root,
    /// A squared index over twice the total mass.
    Inertia,
    /// A quarter of a squared index.
    Variance,
}

/// A non-decreasing map from indices to heights.
#[derive(Clone, Copy, Debug)]
pub struct Heights {
    root: bool,
    /// Applied one after another, since their product may be out of range.
    factors: [f64; 2],
}

impl Heights {
    pub const UNCHANGED: Self = Self::times(1.0);

    pub const fn times(factor: f64) -> Self {
        Self { root: false, factors: [factor, 1.0] }
    }

    /// The power of two by which to multiply distances up to `bound`, so that the rule's index
    /// neither overflows nor underflows.
    pub fn scale_for(traits: Traits, bound: f64) -> f64 {
        let is_safe = traits.form.is_linear() && (1e-200..1e200).contains(&bound);
        if is_safe || traits.degree.is_none() {
            1.0
        } else {
            power_of_two_scale(bound, SQUARING_EXPONENT)
        }
    }

    /// For an index of `degree` that was computed from distances times `scale`.
    pub fn new(units: Units, degree: f64, scale: f64, total_mass: f64) -> Self {
        let unit = 1.0 / scale;
        let factors = match units {
            Units::Root => [unit, 1.0],
            Units::Index if degree == 1.0 => [unit, 1.0],
            Units::Index => [unit.powf(degree / 2.0); 2],
            Units::Inertia => [unit / (2.0 * total_mass), unit],
            Units::Variance => [unit / 4.0, unit],
        };
        Self { root: units == Units::Root, factors }
    }

    pub fn to_numbers(self) -> [f64; 3] {
        [self.root.into(), self.factors[0], self.factors[1]]
    }

    pub fn from_numbers([root, first, second]: [f64; 3]) -> Self {
        Self { root: root == 1.0, factors: [first, second] }
    }

    /// NaN stands for a height too small for float64, and infinity for one too large.
    #[inline(always)]
    pub fn of(&self, index: f64) -> f64 {
        let index = if index > 0.0 { index } else { 0.0 };
        let height =
            if self.root { index.sqrt() } else { index } * self.factors[0] * self.factors[1];
        let is_lost = index > 0.0 && height < f64::MIN_POSITIVE && self.factors[1] != 1.0;
        if is_lost { f64::NAN } else { height }
    }

    /// The index of a height, up to rounding.
    pub fn index_of(&self, height: f64) -> f64 {
        let index = height / self.factors[1] / self.factors[0];
        if self.root { index * index.abs() } else { index }
    }

    /// An index above this has a height above `height`.
    pub fn index_above(&self, height: f64) -> f64 {
        self.index_of(height) * (1.0 + 1e-12)
    }
}
