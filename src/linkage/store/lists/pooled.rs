//! Clusters with no summary, whose indices pool the distances between their members.
//!
//! Scanning one costs a row for each member. So the largest keep their index to every point, and
//! a cluster that swallows the others one by one costs a row per point swallowed.

use std::ops::Range;

use super::list::{Collector, List};
use super::{Clusters, Wanted, lists_of, scan, shuffled};
use crate::error::Result;
use crate::kernels::vectorized;
use crate::linkage::Slot;
use crate::linkage::rule::Heights;
use crate::linkage::store::members::Groups;
use crate::linkage::store::tile_sources::{PointTiles, ScreenTiles};
use crate::metric::{Packed, Points, Storage, tiles};
use crate::runtime::Context;
use crate::structures::inverse;

/// How many clusters are scanned at a time.
const BATCH: usize = 24;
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
    /// The same points, for scans that need only bounds.
    screened: Option<Screened>,
    is_live: Vec<bool>,
    has_merged: bool,
    full_rows: Vec<FullRow>,
    most_rows: usize,
    buffer: Vec<f64>,
}

/// Lower bounds on the distances between all the points. As columns, they are in `points`' order.
pub struct Screened {
    tiles: ScreenTiles,
    /// From the screen's squares to distances.
    heights: Heights,
    points: Vec<Slot>,
    positions: Vec<u32>,
}

impl Screened {
    pub fn new(coordinates: &Points, heights: Heights, ctx: &Context) -> Result<Self> {
        let points = shuffled(coordinates.count());
        Ok(Self {
            tiles: ScreenTiles::new(coordinates, &points, ctx)?,
            heights,
            positions: inverse(&points),
            points,
        })
    }
}

impl Packed for Screened {
    fn fill(&self, rows: &[u32], columns: Range<usize>, out: &mut [f64]) -> Result<()> {
        let screen = &self.tiles.screen;
        screen.fill(
            &screen.rows(rows.iter().map(|&row| self.positions[row as usize] as usize)),
            columns,
            out,
        );
        vectorized!(_ => {
            let heights = self.heights;
            out.iter_mut().for_each(|value| *value = heights.of(*value));
        });
        Ok(())
    }
}

impl<'a> Pooled<'a> {
    pub fn bytes_per_point(full_rows: usize) -> f64 {
        Groups::BYTES_PER_POINT + 8.0 * (BATCH + full_rows) as f64 + 64.0
    }

    pub fn new(groups: Groups<'a>, screened: Option<Screened>, most_rows: usize) -> Self {
        let (is_live, full_rows, buffer) = (vec![true; groups.shape.len], Vec::new(), Vec::new());
        Self {
            groups,
            screened,
            packed: None,
            is_live,
            has_merged: false,
            full_rows,
            most_rows,
            buffer,
        }
    }

    fn first_scan(&self, slots: &[Slot], wanted: Wanted, ctx: &Context) -> Result<Vec<List>> {
        if let Some(screened) = self.screened.as_ref().filter(|_| !wanted.exact) {
            let collectors = scan::all_pairs(
                &screened.tiles,
                wanted.len,
                screened.heights.index_above(wanted.ceiling),
                ctx,
            )?;
            let mut lists = lists_of(slots, collectors, &screened.points, false);
            for List { entries, floor } in &mut lists {
                entries.iter_mut().for_each(|entry| entry.value = screened.heights.of(entry.value));
                *floor = screened.heights.of(*floor);
            }
            return Ok(lists);
        }
        let shape = self.groups.shape;
        let points = if shape.storage == Storage::Given {
            (0..shape.len as Slot).collect()
        } else {
            shuffled(shape.len)
        };
        let tiles = PointTiles::new(self.groups.source, shape, points, self.groups.may_pack, ctx)?;
        Ok(lists_of(
            slots,
            scan::all_pairs(&tiles, wanted.len, wanted.ceiling, ctx)?,
            &tiles.points,
            true,
        ))
    }

    /// Takes the members of each cluster from its `start` on into its row.
    fn pool(
        &self,
        packed: &dyn Packed,
        clusters: &[(Slot, usize)],
        rows: Vec<&mut [f64]>,
        ctx: &Context,
    ) -> Result<()> {
        let (groups, len) = (&self.groups, self.is_live.len());
        let width = len.div_ceil(8).next_multiple_of(tiles::COLUMNS);
        let mut pieces: Vec<_> = rows.into_iter().map(|row| row.chunks_mut(width)).collect();
        let tasks = (0..len)
            .step_by(width)
            .map(|first| (first, pieces.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>()));
        ctx.each_if(groups.shape.is_shareable(), tasks, |(first, mut rows)| {
            groups.to_points(
                clusters,
                packed,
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
        if let Some(packed) = self.packed.as_deref().filter(|_| !clusters.is_empty()) {
            self.pool(packed, &clusters, values, ctx)?;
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
        if !self.has_merged && 2 * slots.len() > len {
            return self.first_scan(slots, wanted, ctx);
        }
        slots.iter().for_each(|&slot| self.promote(slot));
        let is_exact = wanted.exact || self.screened.is_none();
        if self.packed.is_none() && (is_exact || !self.full_rows.is_empty()) {
            self.packed = Some(self.groups.pack((0..len as Slot).collect(), ctx)?);
        }
        self.settle(ctx)?;
        let mut buffer = std::mem::take(&mut self.buffer);
        let groups = &self.groups;
        let live = (0..len as Slot).filter(|&slot| self.is_live[slot as usize]);
        let mut ends: Vec<(Slot, u32)> =
            live.map(|slot| (slot, groups.members.of(slot).len() as u32)).collect();
        ends.sort_by_key(|&(_, size)| size);
        let members = ends.iter().flat_map(|&(slot, _)| {
            groups.members.of(slot).iter().map(move |&point| (point, groups.share(point, slot)))
        });
        let members: Vec<(Slot, f64)> = members.collect();
        let (packed, screened_members): (&dyn Packed, Vec<(Slot, f64)>) =
            match (&self.screened, &self.packed) {
                (_, Some(packed)) if is_exact => (&**packed, Vec::new()),
                (Some(screened), _) => (
                    screened,
                    members
                        .iter()
                        .map(|&(point, share)| (screened.positions[point as usize], share))
                        .collect(),
                ),
                _ => return Ok(Vec::new()),
            };
        let mut lists = Vec::with_capacity(slots.len());
        for batch in slots.chunks(BATCH) {
            let fresh: Vec<_> = batch
                .iter()
                .filter(|&&slot| self.full_row(slot).is_none())
                .map(|&slot| (slot, 0))
                .collect();
            buffer.clear();
            buffer.resize(fresh.len() * len, 0.0);
            self.pool(packed, &fresh, buffer.chunks_mut(len).collect(), ctx)?;
            let mut fresh_rows = buffer.chunks(len);
            let rows = batch.iter().filter_map(|&slot| match self.full_row(slot) {
                Some(row) => Some((slot, row, true)),
                None => Some((slot, fresh_rows.next()?, is_exact)),
            });
            lists.extend(ctx.map(rows, |(own, row, is_exact)| {
                let members = if is_exact { &members } else { &screened_members };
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
                Ok(collector.into_list(is_exact, |slot| slot))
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
