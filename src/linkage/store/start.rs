//! How distances become a rule's first indices.

use crate::error::{Result, invalid};
use crate::linkage::rule::{Form, Rule};
use crate::metric::{TOO_WIDE, underflows};

#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub rule: &'a dyn Rule,
    pub weights: Option<&'a [f64]>,
    scale: f64,
    /// The rule takes powers of distances that had to be scaled down.
    may_underflow: bool,
    /// The distances are the indices.
    is_trivial: bool,
}

impl<'a> Start<'a> {
    /// The distances are multiplied by `scale` before the rule sees them.
    pub fn new(rule: &'a dyn Rule, scale: f64, weights: Option<&'a [f64]>) -> Self {
        let traits = rule.traits();
        let is_trivial = scale == 1.0 && traits.form.is_linear();
        let may_underflow =
            scale < 1.0 && !traits.form.is_linear() && traits.form != Form::RecurrenceOnly;
        Self { rule, weights, scale, may_underflow, is_trivial }
    }

    pub fn mass(&self, point: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[point])
    }

    /// Converts the distances from `point` to others, whose masses are given if there are weights.
    #[inline]
    pub fn apply(&self, distances: &mut [f64], point: usize, masses: Option<&[f64]>) -> Result<()> {
        if self.may_underflow && distances.iter().any(|&distance| underflows(distance, self.scale))
        {
            return invalid(TOO_WIDE);
        }
        if !self.is_trivial {
            self.rule.start(distances, self.scale, masses.map(|masses| (self.mass(point), masses)));
        }
        Ok(())
    }
}
