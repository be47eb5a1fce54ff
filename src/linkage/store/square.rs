//! A plain square matrix, by slot. While it fits in the cache, the chain is fastest on this.

use super::{ChainStore, Neighbour, Start, Store};
use crate::error::Result;
use crate::kernels::scan::{UNRANKED, least};
use crate::linkage::Slot;
use crate::linkage::rule::{Merger, Rule, Thirds};
use crate::metric::{Distances, Shape, tiles};
use crate::runtime::Context;
use crate::structures::Aligned;

pub struct Square<'a> {
    rule: &'a dyn Rule,
    /// Rows are padded with dead columns to this length.
    stride: usize,
    /// The diagonal is infinite.
    values: Aligned,
    /// The slot, or `UNRANKED` once it is dead.
    ranks: Aligned,
    masses: Aligned,
    formed_at: Aligned,
    /// The live slots in any order, and by slot its place among them.
    live: Vec<Slot>,
    places: Vec<u32>,
}

impl<'a> Square<'a> {
    pub fn new(
        source: &dyn Distances,
        shape: &Shape,
        start: Start<'a>,
        ctx: &Context,
    ) -> Result<Self> {
        let (len, stride) = (shape.len, tiles::square_stride(shape.len));
        let mut values = tiles::square(source, shape, ctx)?;
        match start.weights {
            None => start.apply(&mut values, 0, None)?,
            Some(_) => {
                let mut rows = values.chunks_exact_mut(stride).enumerate();
                rows.try_for_each(|(slot, row)| start.apply(&mut row[..len], slot, start.weights))?;
            }
        }
        values.iter_mut().step_by(stride + 1).for_each(|diagonal| *diagonal = f64::INFINITY);
        let padded = |dead| (len..stride).map(move |_| dead);
        Ok(Self {
            rule: start.rule,
            stride,
            values,
            ranks: Aligned::with_capacity(
                stride,
                (0..len).map(|slot| slot as f64).chain(padded(UNRANKED)),
            )?,
            masses: Aligned::with_capacity(
                stride,
                (0..len).map(|slot| start.mass(slot)).chain(padded(0.0)),
            )?,
            formed_at: Aligned::zeroed(stride)?,
            live: (0..len as Slot).collect(),
            places: (0..len as u32).collect(),
        })
    }
}

impl Store for Square<'_> {
    fn slots(&self) -> usize {
        self.places.len()
    }

    /// The rule must not care which of the two is A.
    fn merge(&mut self, a: Slot, b: Slot, index: f64, _: &Context) -> Result<Slot> {
        let (kept, gone, stride) = (a.max(b) as usize, a.min(b) as usize, self.stride);
        let (fa, fb) = (self.formed_at[kept], self.formed_at[gone]);
        let merger = Merger { a: self.masses[kept], b: self.masses[gone], ab: index, fa, fb };
        self.retire(gone as Slot);
        let values = &mut *self.values;
        let (before, after) = values.split_at_mut(kept * stride);
        let (ac, bc) = (&mut after[..stride], &before[gone * stride..][..stride]);
        self.rule.update(merger, Thirds { c: &self.masses, ac, bc, fc: &self.formed_at })?;
        values[kept * stride + kept] = f64::INFINITY;
        for &other in &self.live {
            values[other as usize * stride + kept] = values[kept * stride + other as usize];
        }
        (self.masses[kept], self.formed_at[kept]) = (merger.a + merger.b, index);
        Ok(kept as Slot)
    }
}

impl ChainStore for Square<'_> {
    const REREADS_LINKS: bool = true;

    fn is_live(&self, slot: Slot) -> bool {
        self.ranks[slot as usize] < UNRANKED
    }

    #[inline]
    fn nearest(
        &mut self,
        slot: Slot,
        favourite: Option<Neighbour>,
        _: &Context,
    ) -> Result<Option<Neighbour>> {
        let row = &self.values[slot as usize * self.stride..][..self.stride];
        let favourite =
            favourite.map(|Neighbour { slot, .. }| Neighbour { index: row[slot as usize], slot });
        Ok(Neighbour::choose(slot, least(row, &self.ranks), favourite))
    }

    fn retire(&mut self, slot: Slot) {
        (self.ranks[slot as usize], self.masses[slot as usize]) = (UNRANKED, 0.0);
        let place = self.places[slot as usize];
        self.live.swap_remove(place as usize);
        if let Some(&moved) = self.live.get(place as usize) {
            self.places[moved as usize] = place;
        }
    }
}
