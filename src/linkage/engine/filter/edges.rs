//! Where the tiled filter gets its edges.

use super::tiled::Edges;
use crate::error::Result;
use crate::linkage::Slot;
use crate::linkage::store::lists::scan::Tiles;
use crate::linkage::store::lists::shuffled;
use crate::linkage::store::tile_sources::{PointTiles, ScreenTiles};
use crate::metric::{Distances, Points, Shape};
use crate::runtime::Context;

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

    fn tiles(&self, places: &[u32], ctx: &Context) -> Result<impl Tiles> {
        let points = places.iter().map(|&place| self.points[place as usize]).collect();
        PointTiles::new(self.source, self.shape, points, self.may_pack, ctx)
    }

    fn length(&self, _: Slot, _: Slot, value: f64) -> f64 {
        value
    }
}

/// Edges whose lengths are squared distances, screened in low precision.
pub struct Screened<'a> {
    coordinates: &'a Points<'a>,
    points: Vec<Slot>,
    screen: ScreenTiles,
}

impl<'a> Screened<'a> {
    pub fn new(coordinates: &'a Points<'a>, ctx: &Context) -> Result<Self> {
        let points = shuffled(coordinates.count());
        Ok(Self { screen: ScreenTiles::new(coordinates, &points, ctx)?, coordinates, points })
    }
}

impl Edges for Screened<'_> {
    fn points(&self) -> &[Slot] {
        &self.points
    }

    fn tiles(&self, places: &[u32], ctx: &Context) -> Result<impl Tiles> {
        self.screen.select(places, ctx)
    }

    fn length(&self, a: Slot, b: Slot, _: f64) -> f64 {
        self.coordinates.gap(a, b)
    }
}
