//! Points of many columns, read in place one at a time.

use std::borrow::Cow;
use std::ops::Range;

use super::{Arrangement, Cloud};
use crate::error::Result;
use crate::kernels::{sum_of, vectorized};
use crate::linkage::Slot;
use crate::metric::Points;
use crate::runtime::Context;

pub struct Order<'a> {
    points: &'a Points<'a>,
    items: Vec<Slot>,
}

impl<'a> Order<'a> {
    pub fn new(points: &'a Points<'a>) -> Self {
        Self { points, items: (0..points.count() as Slot).collect() }
    }
}

impl Arrangement for Order<'_> {
    fn point(&self, place: usize) -> Slot {
        self.items[place]
    }

    fn cloud(&self, cluster: Range<usize>) -> Box<dyn Cloud + '_> {
        let mut origin = vec![0.0; self.points.dim()];
        self.points.read(self.items[cluster.start] as usize, &mut origin);
        Box::new(Rows { points: self.points, items: self.items[cluster].into(), origin })
    }

    fn partition(&mut self, cluster: Range<usize>, marks: &[u8], _: &Context) -> Result<()> {
        let (items, mut sides) = (&mut self.items[cluster], [Vec::new(), Vec::new()]);
        items
            .iter()
            .enumerate()
            .for_each(|(k, &item)| sides[usize::from(!marks[k / 8] >> (k % 8) & 1)].push(item));
        items.copy_from_slice(&sides.concat());
        Ok(())
    }
}

struct Rows<'a> {
    points: &'a Points<'a>,
    items: Cow<'a, [Slot]>,
    origin: Vec<f64>,
}

impl Rows<'_> {
    /// Calls `visit` with each point less the origin, less `centre`.
    fn each<T>(
        &self,
        points: impl Iterator<Item = (usize, T)>,
        centre: &[f64],
        mut visit: impl FnMut(T, &[f64]),
    ) {
        let mut row = vec![0.0; self.dim()];
        for (point, value) in points {
            self.points.read(self.items[point] as usize, &mut row);
            vectorized!(_ => for ((x, origin), centre) in row.iter_mut().zip(&self.origin).zip(centre) {
                *x = (*x - origin) - centre;
            });
            visit(value, &row);
        }
    }
}

impl Cloud for Rows<'_> {
    fn len(&self) -> usize {
        self.items.len()
    }

    fn dim(&self) -> usize {
        self.origin.len()
    }

    fn add_steps(&self, points: &[(usize, f64)], sum: &mut [f64]) {
        self.each(points.iter().copied(), &vec![0.0; sum.len()], |factor, step| {
            vectorized!(_ => sum.iter_mut().zip(step).for_each(move |(sum, step)| *sum += factor * step));
        });
    }

    fn sum_below(&self, block: Range<usize>, sides: &[f64]) -> Vec<f64> {
        let below: Vec<_> = block
            .zip(sides)
            .filter(|(_, side)| **side < 0.0)
            .map(|(point, _)| (point, 1.0))
            .collect();
        let mut sum = vec![0.0; self.dim()];
        self.add_steps(&below, &mut sum);
        sum
    }

    fn along(&self, block: Range<usize>, middle: &[f64], direction: &[f64], out: &mut [f64]) {
        self.each(block.zip(out), middle, |out, step| {
            *out += sum_of(step, direction, |x, y| x * y)
        });
    }

    fn gaps(&self, block: Range<usize>, centre: &[f64], out: &mut [f64]) {
        self.each(block.zip(out), centre, |out, step| *out += sum_of(step, step, |x, _| x * x));
    }

    fn sample(&self, points: &[usize]) -> Box<dyn Cloud + '_> {
        let items = points.iter().map(|&point| self.items[point]).collect();
        Box::new(Rows { points: self.points, items, origin: self.origin.clone() })
    }
}
