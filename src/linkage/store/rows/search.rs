//! The row store's answers to the chain and the heap.

use std::ops::Range;

use super::Rows;
use crate::error::Result;
use crate::kernels::scan::{Least, least};
use crate::linkage::Slot;
use crate::linkage::store::{ChainStore, HeapStore, Neighbour};
use crate::runtime::{Context, spans};

impl ChainStore for Rows<'_> {
    const REREADS_LINKS: bool = true;

    fn is_live(&self, slot: Slot) -> bool {
        self.ranks.get(self.column(slot)) == Some(&slot.into())
    }

    fn nearest(
        &mut self,
        slot: Slot,
        favourite: Option<Neighbour>,
        ctx: &Context,
    ) -> Result<Option<Neighbour>> {
        let own = self.column(slot);
        let (row, least) = self.take_row(own, true, ctx)?;
        let favourite = favourite.map(|Neighbour { slot, .. }| Neighbour {
            index: self.arena.values(&row)[self.column(slot)],
            slot,
        });
        self.rows[own] = Some(row);
        Ok(Neighbour::choose(slot, least, favourite))
    }

    fn retire(&mut self, slot: Slot) {
        self.kill(self.column(slot));
    }

    fn rest(&mut self, slot: Slot) {
        let column = self.column(slot);
        if let Some(row) = self.rows[column].take_if(|_| column < self.point_columns) {
            self.arena.give_back(row);
        }
    }
}

impl Rows<'_> {
    /// Calls `visit` with the columns that `slot` owns and the indices to them. A merged cluster
    /// owns the older columns, and a single point owns the later points: both are contiguous.
    fn with_owned<R>(
        &mut self,
        slot: Slot,
        ctx: &Context,
        visit: impl FnOnce(&[f64], &[f64]) -> R,
    ) -> Result<R> {
        let own = self.column(slot);
        if let Some(row) = self.rows[own].as_ref().filter(|_| own >= self.point_columns) {
            return Ok(visit(&self.arena.values(row)[..own], &self.ranks[..own]));
        }
        let columns = own + 1..self.point_columns;
        let mut scratch = self.arena.take(ctx)?;
        let values = &mut self.arena.values_mut(&mut scratch)[..columns.len()];
        Self::in_pieces(values, columns.start, self.shared_fetch, ctx, |columns, values| {
            self.fetch(own, columns, values).map(|()| Least::NONE)
        })?;
        let result = visit(values, &self.ranks[columns]);
        self.arena.give_back(scratch);
        Ok(result)
    }
}

impl HeapStore for Rows<'_> {
    fn nearest_owned(&mut self, slot: Slot, ctx: &Context) -> Result<Option<Neighbour>> {
        self.with_owned(slot, ctx, least).map(Neighbour::found)
    }

    fn first_neighbours(&mut self, ctx: &Context) -> Result<Vec<Option<Neighbour>>> {
        let len = self.point_columns;
        let search = |slots: Range<usize>| {
            let mut values = vec![0.0; len.min(2048)];
            let nearest = |own| {
                ctx.check_at(own, len)?;
                spans(own + 1..len, 2048).try_fold(Least::NONE, |nearest, columns| {
                    let values = &mut values[..columns.len()];
                    self.fetch(own, columns.clone(), values)?;
                    Ok(nearest.min(least(values, &self.ranks[columns])))
                })
            };
            slots.map(nearest).map(|least| least.map(Neighbour::found)).collect::<Result<Vec<_>>>()
        };
        let per_task = if self.shared_fetch < usize::MAX { ((1 << 19) / len).max(1) } else { len };
        Ok(ctx.map(spans(0..len, per_task), search)?.concat())
    }

    fn owned(&mut self, slot: Slot, limit: f64, ctx: &Context) -> Result<Option<Vec<Neighbour>>> {
        self.with_owned(slot, ctx, |indices, ranks| {
            Some(Neighbour::all_within(limit, indices, ranks))
        })
    }
}
