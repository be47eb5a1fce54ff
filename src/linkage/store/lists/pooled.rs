//! Clusters with no summary, whose indices pool the distances between their members.
//!
//! Scanning one costs a row for each member. So the largest keep their index to every point, and
//! a cluster that swallows the others one by one costs a row per point swallowed.

use super::list::{Collector, List};
use super::{Clusters, Wanted, lists_of, scan, shuffled};
use crate::error::Result;
use crate::linkage::Slot;
use crate::linkage::store::edges_in_tiles::PointTiles;
use crate::linkage::store::members::Groups;
use crate::metric::{Packed, Storage, tiles};
use crate::runtime::Context;

/// How many clusters are scanned at a time.
const BATCH: usize = 16;
/// The fewest full rows that a plan allows for.
pub const LEAST_ROWS: usize = 8;
/// Smaller clusters are cheap to scan again.
const LEAST_SIZE_FOR_A_ROW: usize = 12;

/// A cluster's index to each point, as far as its first `members` go.
struct FullRow {
    slot: Slot,
    values: Vec<f64>,
    members: usize,
    /// What those members' parts have been multiplied by since.
    dilution: f64,
}

pub struct Pooled<'a> {
    pub groups: Groups<'a>,
    /// All the points, in order.
    packed: Option<Box<dyn Packed + 'a>>,
    is_live: Vec<bool>,
    has_merged: bool,
    full_rows: Vec<FullRow>,
    most_rows: usize,
    buffer: Vec<f64>,
}

impl<'a> Pooled<'a> {
    pub fn bytes_per_point(full_rows: usize) -> f64 {
        Groups::BYTES_PER_POINT + 8.0 * (BATCH + full_rows) as f64 + 40.0
    }

    pub fn new(groups: Groups<'a>, most_rows: usize) -> Self {
        let (is_live, full_rows, buffer) = (vec![true; groups.shape.len], Vec::new(), Vec::new());
        Self { groups, packed: None, is_live, has_merged: false, full_rows, most_rows, buffer }
    }

    fn first_scan(&self, slots: &[Slot], wanted: Wanted, ctx: &Context) -> Result<Vec<List>> {
        let shape = self.groups.shape;
        let points =
            if shape.storage == Storage::Given { slots.to_vec() } else { shuffled(shape.len) };
        let tiles = PointTiles::new(self.groups.source, shape, points, self.groups.may_pack);
        Ok(lists_of(
            slots,
            scan::all_pairs(&tiles, wanted.len, wanted.ceiling, ctx)?,
            &tiles.points,
            true,
        ))
    }

    /// Takes the members of each cluster from its `start` on into its row.
    fn pool(&self, clusters: &[(Slot, usize)], rows: Vec<&mut [f64]>, ctx: &Context) -> Result<()> {
        let (groups, len) = (&self.groups, self.is_live.len());
        let Some(packed) = &self.packed else { return Ok(()) };
        let width = len.div_ceil(8).next_multiple_of(tiles::COLUMNS);
        let mut pieces: Vec<_> = rows.into_iter().map(|row| row.chunks_mut(width)).collect();
        let tasks = (0..len)
            .step_by(width)
            .map(|first| (first, pieces.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>()));
        ctx.each_if(groups.shape.is_shareable(), tasks, |(first, mut rows)| {
            groups.to_points(
                clusters,
                &**packed,
                first..len.min(first + width),
                ctx,
                |k, start, values| {
                    groups.include_run(&mut rows[k][start - first..], values, 1.0);
                },
            )
        })
    }

    fn full_row(&self, slot: Slot) -> Option<&[f64]> {
        self.full_rows.iter().find(|row| row.slot == slot).map(|row| &row.values[..])
    }

    /// Gives a cluster a row if it is among the largest.
    fn promote(&mut self, slot: Slot) {
        let size = |slot| self.groups.members.of(slot).len();
        if size(slot) < LEAST_SIZE_FOR_A_ROW || self.full_row(slot).is_some() {
            return;
        }
        if self.full_rows.len() == self.most_rows {
            let smallest = (0..self.most_rows).min_by_key(|&row| size(self.full_rows[row].slot));
            let Some(smallest) =
                smallest.filter(|&row| 2 * size(self.full_rows[row].slot) <= size(slot))
            else {
                return;
            };
            self.full_rows.swap_remove(smallest);
        }
        self.full_rows.push(FullRow {
            slot,
            values: vec![0.0; self.is_live.len()],
            members: 0,
            dilution: 1.0,
        });
    }
}

impl Clusters for Pooled<'_> {
    fn is_shareable(&self) -> bool {
        self.groups.shape.is_shareable()
    }

    fn settle(&mut self, ctx: &Context) -> Result<()> {
        let (mut rows, groups) = (std::mem::take(&mut self.full_rows), &self.groups);
        let (mut clusters, mut values) = (Vec::new(), Vec::new());
        for row in rows.iter_mut().filter(|row| row.members < groups.members.of(row.slot).len()) {
            let dilution = std::mem::replace(&mut row.dilution, 1.0);
            if !groups.takes_largest() {
                row.values.iter_mut().for_each(|value| *value *= dilution);
            }
            clusters.push((
                row.slot,
                std::mem::replace(&mut row.members, groups.members.of(row.slot).len()),
            ));
            values.push(&mut row.values[..]);
        }
        if !clusters.is_empty() {
            self.pool(&clusters, values, ctx)?;
        }
        self.full_rows = rows;
        Ok(())
    }

    fn between(&self, a: Slot, b: Slot, ctx: &Context) -> Result<f64> {
        let groups = &self.groups;
        let (small, large) =
            if groups.members.of(a).len() < groups.members.of(b).len() { (a, b) } else { (b, a) };
        let is_large = groups.members.of(large).len() >= LEAST_SIZE_FOR_A_ROW;
        let Some(row) = is_large.then(|| self.full_row(large)).flatten() else {
            return groups.between(a, b, ctx);
        };
        let include = |so_far, &point: &Slot| {
            groups.include(so_far, row[point as usize], groups.share(point, small))
        };
        Ok(groups.members.of(small).iter().fold(0.0, include))
    }

    fn scan(&mut self, slots: &[Slot], wanted: Wanted, ctx: &Context) -> Result<Vec<List>> {
        let len = self.is_live.len();
        if !self.has_merged && slots.len() == len {
            return self.first_scan(slots, wanted, ctx);
        }
        if self.packed.is_none() {
            self.packed = Some(self.groups.pack((0..len as Slot).collect()));
        }
        slots.iter().for_each(|&slot| self.promote(slot));
        self.settle(ctx)?;
        let mut buffer = std::mem::take(&mut self.buffer);
        let groups = &self.groups;
        let live = (0..len as Slot).filter(|&slot| self.is_live[slot as usize]);
        let ends: Vec<(Slot, u32)> =
            live.clone().map(|slot| (slot, groups.members.of(slot).len() as u32)).collect();
        let members = live.flat_map(|slot| {
            groups.members.of(slot).iter().map(move |&point| (point, groups.share(point, slot)))
        });
        let members: Vec<(Slot, f64)> = members.collect();
        let mut lists = Vec::with_capacity(slots.len());
        for batch in slots.chunks(BATCH) {
            let fresh: Vec<_> = batch
                .iter()
                .filter(|&&slot| self.full_row(slot).is_none())
                .map(|&slot| (slot, 0))
                .collect();
            buffer.clear();
            buffer.resize(fresh.len() * len, 0.0);
            self.pool(&fresh, buffer.chunks_mut(len).collect(), ctx)?;
            let mut fresh_rows = buffer.chunks(len);
            let rows = batch.iter().filter_map(|&slot| {
                Some((slot, self.full_row(slot).or_else(|| fresh_rows.next())?))
            });
            lists.extend(ctx.map(rows, |(own, row)| {
                let (mut collector, mut rest) =
                    (Collector::new(wanted.len, wanted.ceiling), &members[..]);
                for &(slot, size) in &ends {
                    let members = rest.split_off(..size as usize).unwrap_or_default();
                    let index = members.iter().fold(0.0, |so_far, &(point, share)| {
                        groups.include(so_far, row[point as usize], share)
                    });
                    if slot != own {
                        collector.offer(index, slot);
                    }
                }
                Ok(collector.into_list(true, |slot| slot))
            })?);
        }
        self.buffer = buffer;
        Ok(lists)
    }

    fn merge(&mut self, kept: Slot, gone: Slot) {
        let [dilution, _] = self.groups.merge(kept, gone);
        self.full_rows
            .iter_mut()
            .filter(|row| row.slot == kept)
            .for_each(|row| row.dilution *= dilution);
        self.retire(gone);
    }

    fn retire(&mut self, slot: Slot) {
        (self.is_live[slot as usize], self.has_merged) = (false, true);
        self.full_rows.retain(|row| row.slot != slot);
    }
}
