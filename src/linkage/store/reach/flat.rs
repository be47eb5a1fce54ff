//! Rows under any metric. A row holds the distance from its cluster to every point.

use super::{Closer, ROWS};
use crate::error::Result;
use crate::kernels::scan::within_limits;
use crate::linkage::Slot;
use crate::linkage::store::runs::{Pool, Runs};
use crate::metric::{Distances, Geometry, Packed, Shape};
use crate::runtime::Context;

pub struct Rows<'a> {
    packed: Box<dyn Packed + 'a>,
    shape: Shape,
    rows: [Vec<f64>; ROWS],
}

impl<'a> Rows<'a> {
    pub fn new(source: &'a dyn Distances, shape: Shape, ctx: &Context) -> Result<Self> {
        Ok(Self { packed: source.pack_all(ctx)?, shape, rows: Default::default() })
    }
}

impl super::Rows for Rows<'_> {
    fn start(&mut self, row: usize, members: &[Slot], ctx: &Context) -> Result<()> {
        self.rows[row] = vec![f64::INFINITY; self.shape.len];
        self.extend(row, members, ctx).map(drop)
    }

    fn least(&mut self, row: usize, points: &[Slot], limit: f64, _: &Context) -> Result<f64> {
        Ok(points.iter().map(|&point| self.rows[row][point as usize]).fold(limit, f64::min))
    }

    fn watch(&mut self, _: usize, _: &[Slot], _: f64) {}

    fn extend(&mut self, row: usize, points: &[Slot], ctx: &Context) -> Result<Vec<Closer>> {
        let (row, len, mut run) = (&mut self.rows[row], self.shape.len, Runs::new(Pool::Smallest));
        // A point in the same place as a member brings nothing closer.
        let is_new =
            |point: &&Slot| self.shape.geometry == Geometry::Opaque || row[**point as usize] > 0.0;
        run.push(points.iter().filter(is_new).map(|&point| (point, 1.0)));
        let pieces = self.shape.pieces_for_a_row(len * run.points.len(), ctx);
        let size = len.div_ceil(pieces).next_multiple_of(64);
        let closer = ctx.map(row.chunks_mut(size).zip((0..).step_by(size)), |(row, first)| {
            let (columns, mut closer) = (first..first + row.len(), Vec::new());
            run.to_points(0..1, &*self.packed, columns, ctx, |_, start, distances| {
                let known = &row[start - first..];
                within_limits(distances, known, -1.0, |k| {
                    if distances[k] < known[k] {
                        closer.push(((start + k) as Slot, distances[k]));
                    }
                });
            })?;
            closer.iter().for_each(|&(point, distance)| row[point as usize - first] = distance);
            Ok(closer)
        })?;
        Ok(closer.concat())
    }
}
