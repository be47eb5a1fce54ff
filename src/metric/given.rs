//! Distances that the caller computed, checked once and then read in place.

use std::ops::Range;

use super::matrix::{widen, with_values};
use super::square::{self, Band};
use super::{Distances, Packed, Values};
use crate::error::{Place, Result};
use crate::kernels::gather::gather;
use crate::kernels::scan::Extent;
use crate::runtime::Context;

/// Flaws up to this share of the largest distance are round-off.
pub const ROUND_OFF: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Condensed,
    RowMajor,
    ColumnMajor,
    /// Square, with both triangles equal to the bit, so that every row is contiguous.
    Symmetric,
}

pub struct Given<'a> {
    values: Values<'a>,
    len: usize,
    layout: Layout,
    largest: f64,
}

/// Where row `row` of a condensed matrix would start if it began at column 0. It may wrap.
#[inline]
fn condensed_origin(len: usize, row: usize) -> usize {
    (row * (2 * len - row - 3) / 2).wrapping_sub(1)
}

impl<'a> Given<'a> {
    /// Condensed values that are known to be distances, none above `largest`.
    pub fn trusted(values: &'a [f64], len: usize, largest: f64) -> Self {
        Self { values: Values::F64(values), len, layout: Layout::Condensed, largest }
    }

    pub fn checked(values: Values<'a>, len: usize, layout: Layout, ctx: &Context) -> Result<Self> {
        let bands = if layout == Layout::Condensed {
            Vec::new()
        } else {
            square::compare_triangles(values, len, ctx)?
        };
        let extent = match bands.iter().map(|band| band.extent).reduce(Extent::join) {
            Some(extent) => extent,
            None => values.extent(ctx)?,
        };
        let mut given = Self { values, len, layout, largest: extent.high };
        if !extent.is_finite() {
            given.refuse(|value| !value.is_finite(), "Distances must be finite.", ctx)?;
        }
        let least_scale = if matches!(values, Values::F32(_)) { 1.0 } else { 0.0 };
        let tolerance = ROUND_OFF * extent.high.max(least_scale);
        if extent.low < -tolerance {
            let advice = "Distances cannot be negative; turn similarities into distances first.";
            given.refuse(|value| value < -tolerance, advice, ctx)?;
        }
        if layout != Layout::Condensed {
            given.check_diagonal(tolerance)?;
            if given.asymmetry(&bands, tolerance)? == 0.0 {
                given.layout = Layout::Symmetric;
            }
        }
        Ok(given)
    }

    fn place(&self, index: usize) -> Place {
        let (row, column) = match self.layout {
            Layout::Condensed => {
                let column = |row| index.wrapping_sub(condensed_origin(self.len, row));
                let row = (0..self.len).find(|&row| column(row) < self.len).unwrap_or(0);
                (row, column(row))
            }
            Layout::ColumnMajor => (index % self.len, index / self.len),
            _ => (index / self.len, index % self.len),
        };
        Place::Entry { row, column }
    }

    fn refuse(&self, bad: impl Fn(f64) -> bool, advice: &str, ctx: &Context) -> Result<()> {
        let Some(mut index) = self.values.position(&bad, ctx)? else { return Ok(()) };
        if self.layout == Layout::ColumnMajor {
            let by_row = (0..self.values.count()).map(|k| k % self.len * self.len + k / self.len);
            index = by_row.into_iter().find(|&k| bad(self.values.get(k))).unwrap_or(index);
        }
        let value = self.values.get(index);
        let value = if value.is_infinite() { "infinite".into() } else { format!("{value:?}") };
        Err(self.place(index).error(format!("of the distances is {value}. {advice}")))
    }

    fn check_diagonal(&self, tolerance: f64) -> Result<()> {
        let entry = |row| self.values.get(row * (self.len + 1));
        (0..self.len).find(|&row| entry(row) > tolerance).map_or(Ok(()), |row| {
            Err(Place::Entry { row, column: row }.error(format!(
                "is {:?}, but the diagonal of a distance matrix is zero. Turn similarities into \
                 distances first.",
                entry(row)
            )))
        })
    }

    /// The largest difference between the two triangles, which must be within `tolerance`.
    fn asymmetry(&self, bands: &[Band], tolerance: f64) -> Result<f64> {
        let len = self.len;
        let Some(band) = bands.iter().position(|band| band.asymmetry > tolerance) else {
            return Ok(bands.iter().map(|band| band.asymmetry).fold(0.0, f64::max));
        };
        let entries =
            (band * square::BAND..len).flat_map(|row| (row..len).map(move |column| (row, column)));
        let gap = |row, column| {
            (self.values.get(row * len + column) - self.values.get(column * len + row)).abs()
        };
        let (row, column) =
            { entries }.find(|&(row, column)| gap(row, column) > tolerance).unwrap_or_default();
        Err(Place::Entry { row, column }.error(format!(
            "differs from its mirror image by {:?}, but a distance matrix is symmetric. Pass \
             (D + D.T) / 2 if that is meant.",
            gap(row, column)
        )))
    }

    /// The entry for `low < high` is at `origin(low) + high`, or with the two swapped when the
    /// layout is column-major.
    #[inline]
    fn origin(&self, item: usize) -> usize {
        match self.layout {
            Layout::Condensed if item + 1 < self.len => condensed_origin(self.len, item),
            Layout::Condensed => 0,
            _ => item * self.len,
        }
    }

    #[inline]
    fn get(&self, a: u32, b: u32) -> f64 {
        let (low, high) = (a.min(b) as usize, a.max(b) as usize);
        let (row, column) =
            if self.layout == Layout::ColumnMajor { (high, low) } else { (low, high) };
        if a == b { 0.0 } else { clamp(self.values.get(self.origin(row).wrapping_add(column))) }
    }
}

#[inline(always)]
fn clamp(value: f64) -> f64 {
    if value > 0.0 { value } else { 0.0 }
}

impl Distances for Given<'_> {
    fn len(&self) -> usize {
        self.len
    }

    fn bound(&self) -> f64 {
        self.largest
    }

    fn pair(&self, a: u32, b: u32) -> Result<f64> {
        Ok(self.get(a, b))
    }

    fn pack(&self, items: &[u32]) -> Box<dyn Packed + '_> {
        Box::new(Columns {
            given: self,
            items: items.to_vec(),
            origins: items.iter().map(|&item| self.origin(item as usize)).collect(),
            ascending: items.is_sorted_by(|a, b| a < b),
        })
    }
}

struct Columns<'a> {
    given: &'a Given<'a>,
    items: Vec<u32>,
    origins: Vec<usize>,
    ascending: bool,
}

impl Columns<'_> {
    /// Reads entries that lie in the row of `item`.
    fn read_along(&self, item: u32, columns: Range<usize>, out: &mut [f64]) {
        let (origin, items) = (self.given.origin(item as usize), &self.items[columns]);
        match items {
            [first, .., last] if (last - first) as usize == items.len() - 1 => {
                self.given.values.read(origin.wrapping_add(*first as usize), out, clamp);
            }
            _ => {
                with_values!(self.given.values, values => for (out, &other) in out.iter_mut().zip(items) {
                    *out = clamp(widen(values[origin.wrapping_add(other as usize)]));
                })
            }
        }
    }

    /// Reads entries that lie in the column of `item`.
    fn read_across(&self, item: u32, columns: Range<usize>, out: &mut [f64]) {
        let index = |origin: &usize| origin.wrapping_add(item as usize);
        with_values!(self.given.values, values => gather(
            &self.origins[columns],
            out,
            |origin| values.as_ptr().wrapping_add(index(origin)),
            |origin| clamp(widen(values[index(origin)])),
        ));
    }

    fn fill_row(&self, item: u32, columns: Range<usize>, out: &mut [f64]) {
        let items = &self.items[columns.clone()];
        if !self.ascending {
            return out
                .iter_mut()
                .zip(items)
                .for_each(|(out, &other)| *out = self.given.get(item, other));
        }
        let below = items.partition_point(|&other| other < item);
        let above = below + usize::from(items.get(below) == Some(&item));
        let (lower, higher) =
            (columns.start..columns.start + below, columns.start + above..columns.end);
        out[below..above].fill(0.0);
        match self.given.layout {
            Layout::Condensed | Layout::RowMajor => {
                self.read_across(item, lower, &mut out[..below])
            }
            _ => self.read_along(item, lower, &mut out[..below]),
        }
        match self.given.layout {
            Layout::ColumnMajor => self.read_across(item, higher, &mut out[above..]),
            _ => self.read_along(item, higher, &mut out[above..]),
        }
    }
}

impl Packed for Columns<'_> {
    fn fill(&self, rows: &[u32], columns: Range<usize>, out: &mut [f64]) -> Result<()> {
        for (&item, out) in rows.iter().zip(out.chunks_exact_mut(columns.len().max(1))) {
            self.fill_row(item, columns.clone(), out);
        }
        Ok(())
    }

    fn retire(&mut self, column: usize) {
        // The first row stays in the cache.
        self.origins[column] = self.given.origin(0);
    }
}
