//! Clusters as mass, centre and scatter: screened in low precision, decided in float64.

use std::ops::Range;

use super::list::List;
use super::scan::{self, Tiles};
use super::{Clusters, DEAD, Wanted, lists_of, shuffled};
use crate::error::Result;
use crate::kernels::{sum_of, vectorized};
use crate::linkage::Slot;
use crate::linkage::rule::{Bulk, Centres};
use crate::metric::{Points, Screen, ScreenRows};
use crate::runtime::Context;

pub struct Summaries<'a> {
    points: &'a Points<'a>,
    centres: Centres,
    /// By slot: the centre less the slot's own point, which keeps the digits of tight, distant
    /// clumps. Empty for a single point.
    offsets: Vec<Vec<f64>>,
    positions: Vec<u32>,
    screen: Screen,
    /// By position in the screen.
    slots: Vec<Slot>,
    masses: Vec<f64>,
    scatters: Vec<f64>,
    live: usize,
    /// Every cluster is one point of mass 1, so the index is the gap.
    is_plain: bool,
    /// The slots whose vectors in the screen are out of date.
    moved: Vec<Slot>,
}

impl<'a> Summaries<'a> {
    /// Half the points can be in merged pairs, and the screen is copied as it shrinks.
    pub fn bytes_per_point(dim: usize) -> f64 {
        4.0 * dim as f64 + 1.75 * Screen::bytes_per_vector(dim) + 96.0
    }

    pub fn new(
        points: &'a Points<'a>,
        masses: &[f64],
        centres: Centres,
        ctx: &Context,
    ) -> Result<Self> {
        let slots = shuffled(masses.len());
        let mut positions = vec![0; slots.len()];
        (0..).zip(&slots).for_each(|(position, &slot)| positions[slot as usize] = position);
        Ok(Self {
            points,
            centres,
            offsets: vec![Vec::new(); slots.len()],
            positions,
            screen: Screen::new(points, &slots, ctx)?,
            masses: slots.iter().map(|&slot| masses[slot as usize]).collect(),
            scatters: vec![0.0; slots.len()],
            live: slots.len(),
            is_plain: masses.iter().all(|&mass| mass == 1.0),
            moved: Vec::new(),
            slots,
        })
    }

    fn bulk_at(&self, position: u32) -> Bulk {
        Bulk { mass: self.masses[position as usize], scatter: self.scatters[position as usize] }
    }

    /// Calls `work` with the step from A's centre to B's, and its squared length.
    fn with_step<R>(&self, a: Slot, b: Slot, work: impl FnOnce(&[f64], f64) -> R) -> R {
        self.points.with_pair(a, b, |from, step| {
            let (before, after) = (&self.offsets[a as usize][..], &self.offsets[b as usize][..]);
            let steps = step.iter_mut().zip(from);
            vectorized!(_ => match (before, after) {
                ([], []) => steps.for_each(|(to, from)| *to -= from),
                ([], _) => steps.zip(after).for_each(|((to, from), after)| *to = (*to - from) + after),
                (_, []) => steps.zip(before).for_each(|((to, from), before)| *to = (*to - from) - before),
                _ => steps.zip(before.iter().zip(after)).for_each(|((to, from), (before, after))| {
                    *to = (*to - from) + (after - before);
                }),
            });
            work(step, sum_of(step, step, |x, _| x * x))
        })
    }

    fn index(&self, a: Slot, b: Slot) -> f64 {
        let [bulk_a, bulk_b] = [a, b].map(|slot| self.bulk_at(self.positions[slot as usize]));
        self.with_step(a, b, |_, gap| self.centres.index(bulk_a, bulk_b, gap))
    }

    fn update_screen(&mut self, ctx: &Context) -> Result<()> {
        if 4 * self.live <= 3 * self.slots.len() {
            let is_live =
                |&position: &u32| self.positions[self.slots[position as usize] as usize] != DEAD;
            let kept: Vec<u32> = (0..self.slots.len() as u32).filter(is_live).collect();
            fn select<T: Copy>(values: &mut Vec<T>, kept: &[u32]) {
                *values = kept.iter().map(|&position| values[position as usize]).collect();
            }
            self.screen = self.screen.select(&kept, ctx)?;
            select(&mut self.slots, &kept);
            select(&mut self.masses, &kept);
            select(&mut self.scatters, &kept);
            (0..)
                .zip(&self.slots)
                .for_each(|(position, &slot)| self.positions[slot as usize] = position);
        }
        self.moved.sort_unstable();
        self.moved.dedup();
        let mut centre = vec![0.0; self.points.dim()];
        for (step, slot) in
            self.moved.drain(..).filter(|&slot| self.positions[slot as usize] != DEAD).enumerate()
        {
            ctx.check_at(step, centre.len())?;
            self.points.read(slot as usize, &mut centre);
            self.screen.set(
                self.positions[slot as usize] as usize,
                &mut centre,
                &self.offsets[slot as usize],
            );
        }
        Ok(())
    }
}

impl Tiles for Summaries<'_> {
    type Rows = (ScreenRows, Vec<Bulk>);

    fn columns(&self) -> usize {
        self.slots.len()
    }

    fn pair_seconds(&self) -> Option<f64> {
        Some(Screen::pair_seconds(self.points.dim()))
    }

    fn rows(&self, positions: &[u32]) -> Self::Rows {
        (
            self.screen.rows(positions.iter().map(|&at| at as usize)),
            positions.iter().map(|&at| self.bulk_at(at)).collect(),
        )
    }

    fn fill(
        &self,
        (rows, bulks): &Self::Rows,
        columns: Range<usize>,
        out: &mut [f64],
    ) -> Result<()> {
        self.screen.fill(rows, columns.clone(), out);
        if !self.is_plain && !matches!(self.centres, Centres::Centroid | Centres::Median) {
            let (masses, scatters) =
                (&self.masses[columns.clone()], &self.scatters[columns.clone()]);
            for (&own, gaps) in bulks.iter().zip(out.chunks_exact_mut(columns.len())) {
                self.centres.index_run(own, masses, scatters, gaps);
            }
        }
        Ok(())
    }
}

impl Clusters for Summaries<'_> {
    fn between(&self, a: Slot, b: Slot, _: &Context) -> Result<f64> {
        Ok(self.index(a, b))
    }

    fn scan(
        &mut self,
        slots: &[Slot],
        Wanted { len, ceiling, exact }: Wanted,
        ctx: &Context,
    ) -> Result<Vec<List>> {
        self.update_screen(ctx)?;
        if !exact && 2 * slots.len() > self.slots.len() {
            return Ok(lists_of(
                slots,
                scan::all_pairs(self, len, ceiling, ctx)?,
                &self.slots,
                false,
            ));
        }
        let rows: Vec<u32> = slots.iter().map(|&slot| self.positions[slot as usize]).collect();
        let slot_at = |position: u32| self.slots[position as usize];
        let refine = |row, column, bound| {
            if exact { self.index(slot_at(row), slot_at(column)) } else { bound }
        };
        let collectors = scan::some_rows(self, &rows, (len, ceiling), ctx, refine)?;
        Ok(collectors.into_iter().map(|collector| collector.into_list(exact, slot_at)).collect())
    }

    fn merge(&mut self, kept: Slot, gone: Slot) {
        let [here, there] = [kept, gone].map(|slot| self.positions[slot as usize]);
        let (bulk, offset) = self.with_step(kept, gone, |step, gap| {
            let (bulk, share) = self.centres.join(self.bulk_at(here), self.bulk_at(there), gap);
            let mut offset: Vec<f64> = step.iter().map(|step| share * step).collect();
            offset.iter_mut().zip(&self.offsets[kept as usize]).for_each(|(new, old)| *new += old);
            (bulk, offset)
        });
        (self.masses[here as usize], self.scatters[here as usize]) = (bulk.mass, bulk.scatter);
        (self.offsets[kept as usize], self.is_plain) = (offset, false);
        self.moved.push(kept);
        self.retire(gone);
    }

    fn retire(&mut self, slot: Slot) {
        self.screen.remove(std::mem::replace(&mut self.positions[slot as usize], DEAD) as usize);
        self.offsets[slot as usize] = Vec::new();
        self.live -= 1;
    }
}
