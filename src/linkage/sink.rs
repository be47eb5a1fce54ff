//! Where engines write their merges. It owns stopping, progress, ordering and relabelling.

use super::rule::Heights;
use super::{Slot, Stop};
use crate::dendrogram::{Merge, to_matrix};
use crate::error::{Result, invalid};
use crate::runtime::Context;
use crate::structures::sort::{float_key, sort_by_key};

/// What the sink holds for each point while engines run, and at its peak once they are done.
pub const RUNNING_BYTES: f64 = 16.0;
pub const FINISHING_BYTES: f64 = 66.0;

pub struct Outcome {
    /// SciPy's linkage matrix, row by row.
    pub matrix: Vec<f64>,
    /// One value per merge (a prototype, a score or a range), or none at all.
    pub notes: Vec<f64>,
}

pub struct Sink<'a> {
    len: usize,
    stop: Stop,
    merges: Vec<Merge>,
    notes: Vec<f64>,
    /// The leaf in each slot, if slots are not leaves.
    leaves: Option<Vec<Slot>>,
    needs_sorting: bool,
    ceiling: f64,
    next_ceiling_update: usize,
    ctx: &'a Context<'a>,
}

impl<'a> Sink<'a> {
    pub fn new(len: usize, stop: Stop, ctx: &'a Context<'a>) -> Self {
        ctx.set_total((len - 1).max(1));
        Self {
            len,
            stop,
            merges: Vec::with_capacity(len - 1),
            notes: Vec::new(),
            leaves: None,
            needs_sorting: false,
            ceiling: stop.height.unwrap_or(f64::INFINITY),
            next_ceiling_update: stop.clusters.map_or(usize::MAX, |clusters| len - clusters),
            ctx,
        }
    }

    /// From now on, slot k is what slot `slots[k]` has been.
    pub fn rename(&mut self, mut slots: Vec<Slot>) {
        slots.iter_mut().for_each(|slot| *slot = self.leaf(*slot));
        self.leaves = Some(slots);
    }

    #[inline]
    fn leaf(&self, slot: Slot) -> Slot {
        self.leaves.as_ref().map_or(slot, |leaves| leaves[slot as usize])
    }

    fn merges_to_keep(&self) -> usize {
        self.len - self.stop.clusters.unwrap_or(1)
    }

    /// Whether the next merge of an engine that works in order, at this height, is to be made.
    pub fn wants(&self, height: f64) -> bool {
        self.merges.len() < self.merges_to_keep() && (height <= self.ceiling || height.is_nan())
    }

    /// For engines that work out of order: no merge above this height will be kept.
    pub fn ceiling(&mut self) -> f64 {
        let count = self.merges.len();
        if count >= self.next_ceiling_update {
            let mut heights: Vec<f64> = self.merges.iter().map(|merge| merge.height).collect();
            let last = self.merges_to_keep().checked_sub(1);
            let kept =
                last.map_or(-1.0, |last| *heights.select_nth_unstable_by(last, f64::total_cmp).1);
            self.ceiling = self.ceiling.min(kept);
            self.next_ceiling_update = count + (self.len - count).div_ceil(4);
        }
        self.ceiling
    }

    /// Records the next merge, between the clusters that hold leaves `a` and `b`.
    #[inline]
    pub fn push(&mut self, a: Slot, b: Slot, height: f64) -> Result<()> {
        if !height.is_finite() {
            let (size, way) = if height.is_nan() { ("small", "up") } else { ("large", "down") };
            return invalid(format!("a height is too {size} for float64. Scale the data {way}."));
        }
        self.merges.push(Merge { a: self.leaf(a), b: self.leaf(b), height });
        if self.merges.len().is_multiple_of(16) {
            self.ctx.reach(self.merges.len());
        }
        self.ctx.check_at(self.merges.len(), 16)
    }

    /// [`Sink::push`] for merges that come in any order, so long as children precede parents.
    #[inline]
    pub fn push_unordered(&mut self, a: Slot, b: Slot, height: f64) -> Result<()> {
        self.needs_sorting = true;
        self.push(a, b, height)
    }

    /// Records the edges of a spanning forest, whose heights are still indices.
    pub fn push_edges(&mut self, edges: Vec<Merge>, heights: Heights) -> Result<()> {
        edges
            .into_iter()
            .try_for_each(|edge| self.push_unordered(edge.a, edge.b, heights.of(edge.height)))
    }

    /// Attaches a value to the latest merge. Merges must come in order.
    pub fn note(&mut self, note: f64) {
        self.notes.resize(self.merges.len() - 1, f64::NAN);
        self.notes.push(note);
    }

    pub fn finish(mut self) -> Result<Outcome> {
        self.leaves = None;
        if self.needs_sorting {
            sort_by_key(&mut self.merges, |merge| float_key(merge.height), self.ctx)?;
            let ceiling = self.stop.height.unwrap_or(f64::INFINITY);
            let kept = self.merges.partition_point(|merge| merge.height <= ceiling);
            self.merges.truncate(kept.min(self.merges_to_keep()));
        }
        if !self.notes.is_empty() {
            self.notes.resize(self.len - 1, f64::NAN);
        }
        Ok(Outcome { matrix: to_matrix(self.len, &self.merges, self.ctx)?, notes: self.notes })
    }
}
