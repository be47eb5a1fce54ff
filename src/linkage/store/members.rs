//! Clusters as lists of points, and the linkages that are a mean or an extreme over their pairs.

use std::ops::Range;

use crate::error::Result;
use crate::kernels::partition::extremes;
use crate::kernels::{sum_of, vectorized};
use crate::linkage::Slot;
use crate::linkage::rule::Form;
use crate::metric::{Distances, Packed, Shape, Storage, Streamed, tiles};
use crate::runtime::{Context, memory, spans};

pub struct Members {
    /// By slot; empty for a single point.
    lists: Vec<Vec<Slot>>,
    points: Vec<Slot>,
}

impl Members {
    pub const BYTES_PER_POINT: f64 = 56.0;

    pub fn new(len: usize) -> Self {
        Self { lists: vec![Vec::new(); len], points: (0..len as Slot).collect() }
    }

    #[inline]
    pub fn of(&self, slot: Slot) -> &[Slot] {
        let list = &self.lists[slot as usize];
        if list.is_empty() { std::slice::from_ref(&self.points[slot as usize]) } else { list }
    }

    /// Keeps only these members of a merged cluster.
    pub fn replace(&mut self, slot: Slot, members: Vec<Slot>) {
        self.lists[slot as usize] = members;
    }

    /// The members of `gone` come last. It costs their number, so `gone` should be the smaller.
    pub fn merge(&mut self, kept: Slot, gone: Slot) {
        let mut list = std::mem::take(&mut self.lists[kept as usize]);
        if list.is_empty() {
            list.push(kept);
        }
        list.extend_from_slice(self.of(gone));
        (self.lists[kept as usize], self.lists[gone as usize]) = (list, Vec::new());
    }
}

#[inline(always)]
fn include(form: Form, so_far: f64, value: f64, part: f64) -> f64 {
    match form {
        Form::Smallest => {
            if value < so_far {
                value
            } else {
                so_far
            }
        }
        Form::Largest => {
            if value > so_far {
                value
            } else {
                so_far
            }
        }
        _ => so_far + value * part,
    }
}

/// Single, complete, average or weighted linkage, straight from the points.
pub struct Groups<'a> {
    pub source: &'a dyn Distances,
    pub shape: Shape,
    pub members: Members,
    form: Form,
    /// By point: its part in its cluster's mean. Under `Weighted` each merge halves it.
    parts: Vec<f64>,
    /// By slot: the sum of the members' parts.
    totals: Vec<f64>,
    /// Whether there is memory to keep all the points packed.
    pub may_pack: bool,
}

impl<'a> Groups<'a> {
    pub const BYTES_PER_POINT: f64 = Members::BYTES_PER_POINT + 16.0;

    pub fn new(source: &'a dyn Distances, shape: Shape, form: Form, mut masses: Vec<f64>) -> Self {
        // Parts that sum to less than 1 cannot make a sum of distances overflow.
        let scale = crate::metric::power_of_two_scale(masses.iter().sum(), -1);
        masses
            .iter_mut()
            .for_each(|mass| *mass = if form == Form::Mean { *mass * scale } else { 1.0 });
        Self {
            source,
            shape,
            members: Members::new(shape.len),
            form,
            totals: masses.clone(),
            parts: masses,
            may_pack: true,
        }
    }

    pub fn takes_largest(&self) -> bool {
        self.form == Form::Largest
    }

    /// In proportion to the cluster's mass.
    pub fn total(&self, slot: Slot) -> f64 {
        self.totals[slot as usize]
    }

    /// Returns the shares of the two in the merged cluster.
    pub fn merge(&mut self, kept: Slot, gone: Slot) -> [f64; 2] {
        self.members.merge(kept, gone);
        if self.form == Form::Weighted {
            self.members.of(kept).iter().for_each(|&point| self.parts[point as usize] *= 0.5);
            return [0.5; 2];
        }
        let totals = [kept, gone].map(|slot| self.totals[slot as usize]);
        self.totals[kept as usize] = totals[0] + totals[1];
        totals.map(|total| total / self.totals[kept as usize])
    }

    pub fn pack(&self, items: Vec<u32>, ctx: &Context) -> Result<Box<dyn Packed + 'a>> {
        Streamed::unless(self.may_pack, self.source, items, ctx)
    }

    /// The index over no pairs at all.
    pub fn nothing(&self) -> f64 {
        if self.form == Form::Smallest { f64::INFINITY } else { 0.0 }
    }

    /// Takes one more value, with its part, into a mean or an extreme.
    #[inline(always)]
    pub fn include(&self, so_far: f64, value: f64, part: f64) -> f64 {
        include(self.form, so_far, value, part)
    }

    /// A point's part in the mean over the cluster in `slot`.
    #[inline]
    pub fn share(&self, point: Slot, slot: Slot) -> f64 {
        self.parts[point as usize] / self.totals[slot as usize]
    }

    pub fn include_run(&self, so_far: &mut [f64], values: &[f64], part: f64) {
        let form = self.form;
        vectorized!(_ => {
            let (form, part) = (form, part);
            so_far.iter_mut().zip(values).for_each(|(so_far, &value)| *so_far = include(form, *so_far, value, part));
        });
    }

    /// The mean or extreme of a run of values.
    #[inline]
    fn reduce(&self, values: &[f64], parts: &[f64]) -> f64 {
        match self.form {
            _ if values.len() < 8 => values
                .iter()
                .zip(parts)
                .fold(self.nothing(), |so_far, (&value, &part)| self.include(so_far, value, part)),
            Form::Smallest => extremes(values).0,
            Form::Largest => extremes(values).1,
            _ => sum_of(values, parts, |value, part| value * part),
        }
    }

    /// The index between two clusters.
    pub fn between(&self, a: Slot, b: Slot, ctx: &Context) -> Result<f64> {
        let mut slots = [a, b];
        slots.sort_unstable_by_key(|&slot| (self.members.of(slot).len(), slot));
        let ([few, many], mut index) = (slots.map(|slot| self.members.of(slot)), self.nothing());
        if few.len() * many.len() <= 8 || self.shape.storage == Storage::Given && many.len() <= 16 {
            for (&from, &to) in few.iter().flat_map(|from| many.iter().map(move |to| (from, to))) {
                index = self.include(
                    index,
                    self.source.pair(from, to)?,
                    self.share(from, slots[0]) * self.share(to, slots[1]),
                );
            }
            return Ok(index);
        }
        let is_shared = self.shape.is_worth_sharing(few.len() * many.len());
        let parts = ctx.map_if(is_shared, many.chunks(tiles::COLUMNS), |columns| {
            let shares: Vec<f64> =
                columns.iter().map(|&point| self.share(point, slots[1])).collect();
            let (packed, mut index) = (self.source.pack(columns), self.nothing());
            for (step, rows) in few.chunks(tiles::ROWS).enumerate() {
                ctx.check_at(step, 1 << 15)?;
                tiles::sweep(&*packed, rows, 0..columns.len(), ctx, |k, _, run| {
                    index = self.include(
                        index,
                        self.reduce(run, &shares),
                        self.share(rows[k], slots[0]),
                    );
                })?;
            }
            Ok(index)
        })?;
        Ok(parts.into_iter().fold(index, |so_far, part| self.include(so_far, part, 1.0)))
    }

    /// Cuts `slots` into runs with a few tiles' height of members each.
    fn batches<'s>(&self, slots: &'s [Slot]) -> Vec<&'s [Slot]> {
        let mut members = 0;
        let is_short = |slot: &Slot, next: &Slot| {
            members += self.members.of(*slot).len();
            let goes_on = members + self.members.of(*next).len() <= 3 * tiles::ROWS;
            members *= usize::from(goes_on);
            goes_on
        };
        slots.chunk_by(is_short).collect()
    }

    /// Calls `visit(k, first, values)` with the index from `clusters[k]` to each single point in a
    /// run of the packed `columns`. A cluster is a slot, and how many of its members to leave out.
    pub fn to_points(
        &self,
        clusters: &[(Slot, usize)],
        packed: &dyn Packed,
        columns: Range<usize>,
        ctx: &Context,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) -> Result<()> {
        let members = |(k, &(slot, skipped)): (usize, &(Slot, usize))| {
            self.members.of(slot)[skipped..].iter().map(move |&point| (k, point))
        };
        let (owners, rows): (Vec<usize>, Vec<Slot>) =
            clusters.iter().enumerate().flat_map(members).unzip();
        let width = tiles::COLUMNS.min(columns.len());
        let (mut tile, mut values) =
            (vec![0.0; rows.len().min(tiles::ROWS) * width], vec![self.nothing(); width]);
        for span in spans(columns, width) {
            let values = &mut values[..span.len()];
            for block in spans(0..rows.len(), tiles::ROWS) {
                ctx.check()?;
                let tile = &mut tile[..block.len() * span.len()];
                packed.fill(&rows[block.clone()], span.clone(), tile)?;
                for (row, run) in block.zip(tile.chunks_exact(span.len())) {
                    self.include_run(values, run, self.share(rows[row], clusters[owners[row]].0));
                    if owners.get(row + 1) != Some(&owners[row]) {
                        visit(owners[row], span.start, values);
                        values.fill(self.nothing());
                    }
                }
            }
        }
        Ok(())
    }

    /// The condensed indices between the clusters in `slots`, in one pass over their points' pairs.
    pub fn contract(&self, slots: &[Slot], ctx: &Context) -> Result<Vec<f64>> {
        let count = slots.len();
        let mut columns: Vec<(Slot, u32)> = (0..)
            .zip(slots)
            .flat_map(|(k, &slot)| self.members.of(slot).iter().map(move |&point| (point, k)))
            .collect();
        // Given distances are read in their own order. Otherwise clusters are runs of columns, and
        // each needs only the runs after its own.
        let in_runs = self.shape.storage != Storage::Given;
        if !in_runs {
            columns.sort_unstable();
        }
        let shares: Vec<f64> =
            columns.iter().map(|&(point, k)| self.share(point, slots[k as usize])).collect();
        let packed = self.pack(columns.iter().map(|column| column.0).collect(), ctx)?;
        let mut matrix = memory::zeroed(count * (count - 1) / 2)?;
        let (mut rest, mut next) = (&mut matrix[..], 0);
        let tasks = self.batches(slots).into_iter().map(|batch| {
            let first = next;
            next += batch.len();
            let rows =
                (first..next).map(|k| rest.split_off_mut(..count - 1 - k).unwrap_or_default());
            (batch, first, rows.collect::<Vec<_>>())
        });
        ctx.each_if(self.shape.is_shareable(), tasks, |(batch, first, mut rows)| {
            rows.iter_mut().for_each(|row| row.fill(self.nothing()));
            let start = if in_runs {
                columns.partition_point(|column| column.1 as usize <= first)
            } else {
                0
            };
            let batch: Vec<_> = batch.iter().map(|&slot| (slot, 0)).collect();
            self.to_points(&batch, &*packed, start..columns.len(), ctx, |k, start, values| {
                let mut at = 0;
                for run in columns[start..][..values.len()].chunk_by(|a, b| a.1 == b.1) {
                    if let Some(cell) =
                        rows[k].get_mut((run[0].1 as usize).wrapping_sub(first + k + 1))
                    {
                        *cell = self.include(
                            *cell,
                            self.reduce(
                                &values[at..][..run.len()],
                                &shares[start + at..][..run.len()],
                            ),
                            1.0,
                        );
                    }
                    at += run.len();
                }
            })
        })?;
        Ok(matrix)
    }
}
