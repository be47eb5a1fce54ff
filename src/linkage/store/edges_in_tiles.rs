//! All the edges between points, as tiles for the spanning-tree filter and for neighbour graphs.

use std::ops::Range;

use super::lists::scan::Tiles;
use super::lists::shuffled;
use crate::error::Result;
use crate::linkage::Slot;
use crate::linkage::engine::filter::tiled::Edges;
use crate::metric::{Distances, Packed, Points, Screen, ScreenRows, Shape, Streamed};
use crate::runtime::Context;

/// The distances between some points.
pub struct PointTiles<'a> {
    packed: Box<dyn Packed + 'a>,
    pub points: Vec<Slot>,
    shape: Shape,
}

impl<'a> PointTiles<'a> {
    pub fn new(source: &'a dyn Distances, shape: Shape, points: Vec<Slot>, may_pack: bool) -> Self {
        Self { packed: Streamed::unless(may_pack, source, points.clone()), points, shape }
    }
}

impl Tiles for PointTiles<'_> {
    type Rows = Vec<Slot>;

    fn columns(&self) -> usize {
        self.points.len()
    }

    fn pair_seconds(&self) -> Option<f64> {
        self.shape.is_shareable().then_some(self.shape.pair_seconds)
    }

    fn rows(&self, positions: &[u32]) -> Vec<Slot> {
        positions.iter().map(|&position| self.points[position as usize]).collect()
    }

    fn fill(&self, rows: &Vec<Slot>, columns: Range<usize>, out: &mut [f64]) -> Result<()> {
        self.packed.fill(rows, columns, out)
    }
}

/// Lower bounds on the squared distances between some points.
pub struct ScreenTiles {
    pub screen: Screen,
    pub len: usize,
}

impl Tiles for ScreenTiles {
    type Rows = ScreenRows;

    fn columns(&self) -> usize {
        self.len
    }

    fn pair_seconds(&self) -> Option<f64> {
        Some(Screen::pair_seconds(self.screen.dim()))
    }

    fn rows(&self, positions: &[u32]) -> ScreenRows {
        self.screen.rows(positions.iter().map(|&position| position as usize))
    }

    fn fill(&self, rows: &ScreenRows, columns: Range<usize>, out: &mut [f64]) -> Result<()> {
        self.screen.fill(rows, columns, out);
        Ok(())
    }
}

/// Edges whose tiles are exact.
pub struct Measured<'a> {
    source: &'a dyn Distances,
    shape: Shape,
    points: Vec<Slot>,
    may_pack: bool,
}

impl<'a> Measured<'a> {
    pub fn new(source: &'a dyn Distances, shape: Shape, may_pack: bool) -> Self {
        Self { source, shape, points: shuffled(shape.len), may_pack }
    }
}

impl Edges for Measured<'_> {
    fn points(&self) -> &[Slot] {
        &self.points
    }

    fn tiles(&self, places: &[u32], _: &Context) -> Result<impl Tiles> {
        let points = places.iter().map(|&place| self.points[place as usize]).collect();
        Ok(PointTiles::new(self.source, self.shape, points, self.may_pack))
    }

    fn length(&self, _: Slot, _: Slot, value: f64) -> f64 {
        value
    }
}

/// Edges whose lengths are squared distances, screened in low precision.
pub struct Screened<'a> {
    coordinates: &'a Points<'a>,
    points: Vec<Slot>,
    screen: Screen,
}

impl<'a> Screened<'a> {
    pub fn new(coordinates: &'a Points<'a>, ctx: &Context) -> Result<Self> {
        let points = shuffled(coordinates.count());
        Ok(Self { screen: Screen::new(coordinates, &points, ctx)?, coordinates, points })
    }
}

impl Edges for Screened<'_> {
    fn points(&self) -> &[Slot] {
        &self.points
    }

    fn tiles(&self, places: &[u32], ctx: &Context) -> Result<impl Tiles> {
        Ok(ScreenTiles { screen: self.screen.select(places, ctx)?, len: places.len() })
    }

    fn length(&self, a: Slot, b: Slot, _: f64) -> f64 {
        self.coordinates.gap(a, b)
    }
}
