//! Bisecting k-means. Points are held column by column, and each sum is taken from one of the
//! cluster's own points, so that an offset costs no digits.

use std::ops::Range;

use fastrand::Rng;

use super::Divider;
use crate::error::Result;
use crate::kernels::partition::{mark_below, partition};
use crate::kernels::{sum_of, vectorized};
use crate::linkage::Slot;
use crate::metric::Points;
use crate::runtime::{Context, memory, spans};

/// A larger cluster tries its starts on a sample of this size.
const SAMPLE: usize = 2048;
const STARTS: usize = 4;
const MOST_STEPS: usize = 50;
/// A step that gains less than this share ends the search.
const TOLERANCE: f64 = 1e-3;
const BLOCK_VALUES: usize = 1 << 15;

/// Some points, column by column.
struct Columns<'a>(Vec<&'a [f64]>);

/// Two centres, as steps from the first point, and the sum of squares between their clusters.
#[derive(Clone)]
struct Halves {
    centres: [Vec<f64>; 2],
    gain: f64,
}

impl Columns<'_> {
    fn len(&self) -> usize {
        self.0[0].len()
    }

    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        spans(0..self.len(), (BLOCK_VALUES / self.0.len()).max(256))
    }

    fn step_to(&self, point: usize) -> Vec<f64> {
        self.0.iter().map(|column| column[point] - column[0]).collect()
    }

    fn total_step(&self) -> Vec<f64> {
        self.0.iter().map(|column| sum_of(column, column, |x, _| x - column[0])).collect()
    }

    /// Below zero for the points that are nearer to the first centre.
    fn sides(&self, block: Range<usize>, [first, second]: &[Vec<f64>; 2], out: &mut [f64]) {
        out.fill(0.0);
        vectorized!(_ => for ((column, first), second) in self.0.iter().zip(first).zip(second) {
            let (origin, middle, direction) = (column[0], first.midpoint(*second), second - first);
            out.iter_mut().zip(&column[block.clone()]).for_each(|(side, x)| *side += ((x - origin) - middle) * direction);
        });
    }

    /// One step of Lloyd's algorithm. `None` if a side is empty.
    fn improve(
        &self,
        centres: &[Vec<f64>; 2],
        total: &[f64],
        ctx: &Context,
    ) -> Result<Option<Halves>> {
        let blocks = ctx.map(self.blocks(), |block| {
            let mut sides = vec![0.0; block.len()];
            self.sides(block.clone(), centres, &mut sides);
            let step =
                |column: &&[f64]| {
                    let origin = column[0];
                    sum_of(&column[block.clone()], &sides, |x, side| {
                        if side < 0.0 { x - origin } else { 0.0 }
                    })
                };
            Ok((
                sides.iter().filter(|&&side| side < 0.0).count(),
                self.0.iter().map(step).collect::<Vec<_>>(),
            ))
        })?;
        let first = blocks.iter().map(|block| block.0).sum::<usize>() as f64;
        let second = self.len() as f64 - first;
        let sums =
            (0..total.len()).map(|axis| blocks.iter().map(|block| block.1[axis]).sum::<f64>());
        let (a, b): (Vec<f64>, Vec<f64>) =
            sums.zip(total).map(|(sum, total)| (sum / first, (total - sum) / second)).unzip();
        let gain = first * second / (first + second) * sum_of(&a, &b, |a, b| (a - b) * (a - b));
        Ok((first > 0.0 && second > 0.0).then_some(Halves { centres: [a, b], gain }))
    }

    fn converge(&self, centres: [Vec<f64>; 2], tolerance: f64, ctx: &Context) -> Result<Halves> {
        let (mut halves, total) = (Halves { centres, gain: 0.0 }, self.total_step());
        for _ in 0..MOST_STEPS {
            let Some(next) = self.improve(&halves.centres, &total, ctx)? else { break };
            let is_done = next.gain <= halves.gain * (1.0 + tolerance);
            halves = next;
            if is_done {
                break;
            }
        }
        Ok(halves)
    }

    /// k-means++: the second centre is drawn in proportion to its squared distance from the first.
    fn start(&self, random: &mut Rng) -> [Vec<f64>; 2] {
        let (first, mut gaps) = (random.usize(..self.len()), vec![0.0; self.len()]);
        vectorized!(_ => for column in &self.0 {
            let origin = column[first];
            gaps.iter_mut().zip(*column).for_each(|(gap, x)| *gap += (x - origin) * (x - origin));
        });
        let mut ticket = random.f64() * gaps.iter().sum::<f64>();
        let drawn = gaps.iter().position(|gap| {
            ticket -= gap;
            ticket < 0.0
        });
        [first, drawn.or_else(|| gaps.iter().rposition(|&gap| gap > 0.0)).unwrap_or(first)]
            .map(|point| self.step_to(point))
    }

    fn best_of_starts(&self, random: &mut Rng, ctx: &Context) -> Result<Halves> {
        let mut best = self.converge(self.start(random), TOLERANCE / 10.0, ctx)?;
        for _ in 1..STARTS.min(self.len() / 16) {
            let other = self.converge(self.start(random), TOLERANCE / 10.0, ctx)?;
            best = if other.gain > best.gain { other } else { best };
        }
        Ok(best)
    }

    fn bisect(&self, random: &mut Rng, ctx: &Context) -> Result<Halves> {
        if self.len() <= 2 * SAMPLE {
            return self.best_of_starts(random, ctx);
        }
        // The sample shares the first point, which the centres are measured from.
        let places: Vec<usize> =
            (0..SAMPLE).map(|k| random.usize(..if k == 0 { 1 } else { self.len() })).collect();
        let sample: Vec<Vec<f64>> = self
            .0
            .iter()
            .map(|column| places.iter().map(|&place| column[place]).collect())
            .collect();
        let sampled =
            Columns(sample.iter().map(Vec::as_slice).collect()).best_of_starts(random, ctx)?;
        let from_sample = self.converge(sampled.centres, TOLERANCE, ctx)?;
        // A sample can miss a few distant points, which a start from all of them finds.
        let rival = self
            .improve(&self.start(random), &self.total_step(), ctx)?
            .filter(|rival| rival.gain > from_sample.gain);
        rival.map_or(Ok(from_sample), |rival| self.converge(rival.centres, TOLERANCE, ctx))
    }
}

pub struct Bisector {
    /// The coordinates, and last the points' numbers.
    values: Vec<f64>,
    len: usize,
    unit: f64,
    seed: u64,
}

impl Bisector {
    pub fn bytes(len: usize, dim: usize) -> f64 {
        8.0 * ((dim + 5) as f64 * len as f64 + (len.min(SAMPLE) * dim) as f64)
    }

    pub fn new(points: &Points, seed: u64, ctx: &Context) -> Result<Self> {
        let len = points.count();
        let mut values = memory::zeroed(len * (points.dim() + 1))?;
        let (coordinates, numbers) = values.split_at_mut(len * points.dim());
        points.read_columns(coordinates.chunks_mut(len).collect(), ctx)?;
        (0..).zip(numbers).for_each(|(point, number)| *number = f64::from(point));
        Ok(Self { values, len, unit: points.unit, seed })
    }

    fn columns(&self, cluster: &Range<usize>) -> Columns<'_> {
        Columns(
            self.values[..self.values.len() - self.len]
                .chunks(self.len)
                .map(|column| &column[cluster.clone()])
                .collect(),
        )
    }
}

impl Divider for Bisector {
    fn point(&self, place: usize) -> Slot {
        self.values[self.values.len() - self.len + place] as Slot
    }

    fn height(&mut self, cluster: Range<usize>, ctx: &Context) -> Result<f64> {
        let Columns(columns) = self.columns(&cluster);
        let squares = |column: &&[f64]| {
            let origin = column[0];
            let mean = sum_of(column, column, |x, _| x - origin) / column.len() as f64;
            sum_of(column, column, |x, _| ((x - origin) - mean).powi(2))
        };
        let groups = columns.chunks((4 * BLOCK_VALUES / cluster.len()).max(1));
        let total: f64 =
            ctx.map(groups, |columns| Ok(columns.iter().map(squares).sum::<f64>()))?.iter().sum();
        Ok((2.0 * total).sqrt() * self.unit)
    }

    fn split(&mut self, cluster: Range<usize>, ctx: &Context) -> Result<usize> {
        if cluster.len() == 2 {
            return Ok(cluster.start + 1);
        }
        // Each cluster draws from its own stream, so a tree that stops early is a cut of the full one.
        let mut random = Rng::with_seed(
            Rng::with_seed(self.seed).u64(..) ^ (cluster.start as u64) << 32 ^ cluster.end as u64,
        );
        let (columns, mut sides, mut marks) =
            (self.columns(&cluster), vec![0.0; cluster.len()], Vec::new());
        let centres = columns.bisect(&mut random, ctx)?.centres;
        let mut rest = &mut sides[..];
        let blocks = columns
            .blocks()
            .map(|block| (rest.split_off_mut(..block.len()).unwrap_or_default(), block));
        ctx.each(blocks, |(sides, block)| {
            columns.sides(block, &centres, sides);
            Ok(())
        })?;
        let first = mark_below(&sides, 0.0, &mut marks);
        drop(sides);
        // Two tasks, so that there are at most two scratch columns.
        let per_task = (self.values.len() / self.len).div_ceil(2) * self.len;
        ctx.each_if(
            cluster.len() > BLOCK_VALUES / 4,
            self.values.chunks_mut(per_task),
            |columns| {
                let mut scratch = Vec::new();
                columns.chunks_mut(self.len).enumerate().try_for_each(|(step, column)| {
                    partition(&mut column[cluster.clone()], &marks, &mut scratch);
                    ctx.check_at(step, cluster.len())
                })
            },
        )?;
        Ok(cluster.start + first.clamp(1, cluster.len() - 1))
    }
}
