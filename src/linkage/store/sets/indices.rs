//! From the table to the indices between clusters.

use super::Sets;
use crate::error::Result;
use crate::kernels::scan::{UNRANKED, least};
use crate::kernels::{prefetch, vectorized};
use crate::linkage::Slot;
use crate::linkage::rule::SetRule;
use crate::linkage::store::Neighbour;
use crate::metric::tiles;
use crate::runtime::Context;

fn lower(cell: &mut f64, value: f64) {
    *cell = if value < *cell { value } else { *cell };
}

impl Sets<'_> {
    /// The indices from a cluster to the ranked ones, by slot. The least is exact, and so is any up
    /// to `limit`.
    pub(super) fn indices(
        &self,
        slot: Slot,
        ranks: &[f64],
        limit: f64,
        ctx: &Context,
    ) -> Result<Vec<f64>> {
        match self.rule {
            SetRule::Hausdorff => self.hausdorff(slot, ranks, limit, ctx),
            SetRule::Medoid => {
                let distances = self.distances_from(self.prototypes[slot as usize], 1.0)?;
                Ok(self.prototypes.iter().map(|&medoid| distances[medoid as usize]).collect())
            }
            _ => self.best_centres(slot, ranks, limit, ctx),
        }
    }

    /// One direction comes from the cluster's row and bounds the index from below. The other is
    /// looked up only where it matters.
    fn hausdorff(&self, slot: Slot, ranks: &[f64], limit: f64, ctx: &Context) -> Result<Vec<f64>> {
        let (mut indices, members) = (vec![0.0f64; self.shape.len], self.members.of(slot));
        self.with_row(slot, |row| {
            for (&entry, &label) in row.iter().zip(&self.labels) {
                let index = &mut indices[label as usize];
                *index = if entry > *index { entry } else { *index };
            }
        })?;
        if members.len() == 1 {
            return Ok(indices);
        }
        let (packed, mut distances) = (self.source.pack(members), vec![0.0; members.len()]);
        let mut complete = |other: Slot, indices: &mut [f64]| -> Result<f64> {
            ctx.check()?;
            match self.table.row(other) {
                [] => packed.fill(&[other], 0..members.len(), &mut distances)?,
                row => distances
                    .iter_mut()
                    .zip(members)
                    .for_each(|(out, &member)| *out = row[member as usize]),
            }
            indices[other as usize] =
                distances.iter().copied().fold(indices[other as usize], f64::max);
            Ok(indices[other as usize])
        };
        let Some(first) = Neighbour::found(least(&indices, ranks)) else {
            return Ok(indices);
        };
        let mut best = complete(first.slot, &mut indices)?;
        let mut rivals = Neighbour::all_within(best.max(limit), &indices, ranks);
        rivals.sort_unstable_by(|a, b| a.index.total_cmp(&b.index));
        for rival in rivals.into_iter().filter(|rival| rival.slot != first.slot) {
            if rival.index < best || rival.index <= limit {
                best = best.min(complete(rival.slot, &mut indices)?);
            } else {
                indices[rival.slot as usize] = f64::INFINITY;
            }
        }
        Ok(indices)
    }

    /// For each other cluster, the least entry that a member of either would have in their union.
    fn best_centres(
        &self,
        slot: Slot,
        ranks: &[f64],
        limit: f64,
        ctx: &Context,
    ) -> Result<Vec<f64>> {
        let (rule, mut indices) = (self.rule, vec![f64::INFINITY; self.shape.len]);
        self.with_row(slot, |row| {
            for ((&entry, &own), &label) in row.iter().zip(&self.own_entries).zip(&self.labels) {
                lower(&mut indices[label as usize], rule.join(own, entry));
            }
        })?;
        let mut members: Vec<(f64, Slot)> = self
            .members
            .of(slot)
            .iter()
            .map(|&point| (self.own_entries[point as usize], point))
            .collect();
        members.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let base = if rule == SetRule::MinimumSumIncrease { self.cost(slot as usize) } else { 0.0 };
        let mut best = if rule == SetRule::MinimumSumIncrease {
            f64::INFINITY
        } else {
            least(&indices, ranks).value
        };
        // Merged clusters are in order of age, so the ranked ones mostly come first.
        let rivals = self.merged.iter().rposition(|&other| ranks[other as usize] < UNRANKED);
        let rivals = &self.merged[..rivals.map_or(0, |last| last + 1)];
        for (step, &other) in
            rivals.iter().enumerate().filter(|(_, other)| ranks[**other as usize] < UNRANKED)
        {
            ctx.check_at(step, members.len())?;
            if let Some(upcoming) =
                rivals.get(step + 12).map(|&other| self.table.row(other).as_ptr())
            {
                members
                    .iter()
                    .take(8)
                    .for_each(|member| prefetch(upcoming.wrapping_add(member.1 as usize)));
            }
            let (row, mut index) = (self.table.row(other), indices[other as usize]);
            let costs = if rule == SetRule::MinimumSumIncrease {
                base + self.cost(other as usize)
            } else {
                0.0
            };
            // An entry only grows in a union, so a member whose own is too large cannot matter.
            for &(own, point) in
                members.iter().take_while(|(own, _)| own - costs < best || own - costs <= limit)
            {
                lower(&mut index, rule.join(own, row[point as usize]));
            }
            indices[other as usize] = index - costs;
            lower(&mut best, index - costs);
        }
        if members.len() == 1 && self.is_unweighted {
            return Ok(indices);
        }
        let mut centred: Vec<f64> =
            self.singles.iter().map(|&point| indices[point as usize]).collect();
        let masses: Vec<f64> =
            self.singles.iter().map(|&point| self.masses[point as usize]).collect();
        let ranks: Vec<f64> = self
            .singles
            .iter()
            .zip(&self.single_ranks)
            .map(|(&point, rank)| rank + ranks[point as usize])
            .collect();
        for block in members.chunks(4) {
            best = best.min(least(&centred, &ranks).value - base);
            if block[0].0 - base >= best && block[0].0 - base > limit {
                break;
            }
            ctx.check()?;
            let rows: Vec<Slot> = block.iter().map(|member| member.1).collect();
            tiles::sweep(&*self.packed_singles, &rows, 0..centred.len(), ctx, |k, first, run| {
                vectorized!(_ => for ((cell, distance), mass) in centred[first..].iter_mut().zip(run).zip(&masses[first..]) {
                    lower(cell, rule.join(block[k].0, distance * mass));
                });
            })?;
        }
        for ((&point, value), _) in
            self.singles.iter().zip(centred).zip(ranks).filter(|(_, rank)| *rank < UNRANKED)
        {
            indices[point as usize] = value - base;
        }
        Ok(indices)
    }
}
