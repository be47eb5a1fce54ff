//! Other ways to read a source.

use std::ops::Range;

use super::{Distances, Packed};
use crate::error::Result;

/// Item k is the source's item `order[k]`.
pub struct Reordered<'a> {
    pub source: &'a dyn Distances,
    pub order: &'a [u32],
}

impl Reordered<'_> {
    fn originals(&self, items: &[u32]) -> Vec<u32> {
        items.iter().map(|&item| self.order[item as usize]).collect()
    }
}

impl Distances for Reordered<'_> {
    fn len(&self) -> usize {
        self.order.len()
    }

    fn bound(&self) -> f64 {
        self.source.bound()
    }

    fn pair(&self, a: u32, b: u32) -> Result<f64> {
        self.source.pair(self.order[a as usize], self.order[b as usize])
    }

    fn pack(&self, items: &[u32]) -> Box<dyn Packed + '_> {
        Box::new(ReorderedColumns { view: self, packed: self.source.pack(&self.originals(items)) })
    }
}

struct ReorderedColumns<'a> {
    view: &'a Reordered<'a>,
    packed: Box<dyn Packed + 'a>,
}

impl Packed for ReorderedColumns<'_> {
    fn fill(&self, rows: &[u32], columns: Range<usize>, out: &mut [f64]) -> Result<()> {
        self.packed.fill(&self.view.originals(rows), columns, out)
    }

    fn retire(&mut self, column: usize) {
        self.packed.retire(column);
    }
}

/// Packs only the columns of each request, for when all of them would take too much memory.
pub struct Streamed<'a> {
    pub source: &'a dyn Distances,
    pub items: Vec<u32>,
}

impl Packed for Streamed<'_> {
    fn fill(&self, rows: &[u32], columns: Range<usize>, out: &mut [f64]) -> Result<()> {
        self.source.pack(&self.items[columns.clone()]).fill(rows, 0..columns.len(), out)
    }
}
