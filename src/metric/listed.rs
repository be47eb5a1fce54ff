//! Pairs of items: the distances that are known, or the edges of a graph.

use super::given::ROUND_OFF;
use super::{Distances, Packed, Shape, Storage, Values};
use crate::dendrogram::Merge;
use crate::error::{Place, Result, invalid};
use crate::runtime::Context;
use crate::structures::UnionFind;
use crate::structures::sort::{distinct_pairs, pair_key, sort_by_key};

/// The rows and columns of a sparse matrix's entries, in any order.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub rows: &'a [u32],
    pub columns: &'a [u32],
}

impl Entries<'_> {
    fn pairs(&self) -> impl Iterator<Item = (u32, u32)> {
        self.rows.iter().copied().zip(self.columns.iter().copied())
    }

    /// The number of connected parts among `len` items.
    pub fn parts(&self, len: usize) -> usize {
        let mut sets = UnionFind::new(len);
        len - self.pairs().filter(|&(a, b)| sets.union(a, b)).count()
    }

    /// Each undirected edge once, without loops.
    pub fn edges(&self, ctx: &Context) -> Result<Vec<[u32; 2]>> {
        distinct_pairs(self.pairs(), ctx)
    }
}

/// Distances of which only some are known. It answers no question about the others.
pub struct Listed {
    len: usize,
    /// Each pair once, with `a < b`.
    pairs: Vec<Merge>,
    largest: f64,
}

impl Listed {
    pub fn shape(len: usize, entries: usize) -> Shape {
        Shape {
            storage: Storage::Listed { entries },
            own_bytes: 16.0 * entries as f64 / len as f64,
            ..Shape::given(len)
        }
    }

    pub fn new(entries: Entries, values: Values, len: usize, ctx: &Context) -> Result<Self> {
        let largest = values.extent(ctx)?.high;
        let tolerance =
            ROUND_OFF * largest.max(if matches!(values, Values::F32(_)) { 1.0 } else { 0.0 });
        let refuse = |pair: &Merge, problem: String| {
            Err(Place::Entry { row: pair.a as usize, column: pair.b as usize }.error(problem))
        };
        let mut pairs = Vec::with_capacity(values.count());
        for (index, (a, b)) in entries.pairs().enumerate() {
            ctx.check_at(index, 1)?;
            let pair @ Merge { height, .. } = Merge { a, b, height: values.get(index) };
            if !height.is_finite() || height < -tolerance {
                return refuse(
                    &pair,
                    format!(
                        "of the distances is {height:?}. A listed distance must be finite, and not negative."
                    ),
                );
            } else if a == b && height > tolerance {
                return refuse(
                    &pair,
                    format!("is {height:?}, but the diagonal of a distance matrix is zero."),
                );
            }
            pairs.extend((a != b).then_some(pair));
        }
        sort_by_key(&mut pairs, |pair| pair_key(pair.a, pair.b), ctx)?;
        let same = |x: &Merge, y: &Merge| pair_key(x.a, x.b) == pair_key(y.a, y.b);
        for (step, copies) in pairs.chunk_by_mut(same).enumerate() {
            ctx.check_at(step, 1)?;
            let upper = copies.iter().find(|pair| pair.a < pair.b).copied().unwrap_or(copies[0]);
            // Only mirror images may differ by round-off.
            let differs = |pair: &&Merge| {
                (pair.height - upper.height).abs() > if pair.a == upper.a { 0.0 } else { tolerance }
            };
            if let Some(other) = copies.iter().find(differs) {
                let problem = format!(
                    "is listed twice, as {:?} and as {:?}. Distances are symmetric; keep one.",
                    upper.height, other.height
                );
                return refuse(&upper, problem);
            }
            copies[0] = Merge {
                a: upper.a.min(upper.b),
                b: upper.a.max(upper.b),
                height: upper.height.max(0.0) + 0.0,
            };
        }
        pairs.dedup_by(|later, first| same(later, first));
        pairs.shrink_to_fit();
        Ok(Self { len, pairs, largest })
    }
}

fn unknown<T>() -> Result<T> {
    invalid(
        "this needs every distance, and a sparse matrix lists only some. Pass them all, or the points.",
    )
}

impl Distances for Listed {
    fn len(&self) -> usize {
        self.len
    }

    fn bound(&self) -> f64 {
        self.largest
    }

    fn pair(&self, _: u32, _: u32) -> Result<f64> {
        unknown()
    }

    fn pack(&self, _: &[u32]) -> Box<dyn Packed + '_> {
        Box::new(Unknown)
    }

    fn listed(&self) -> Option<&[Merge]> {
        Some(&self.pairs)
    }
}

struct Unknown;

impl Packed for Unknown {
    fn fill(&self, _: &[u32], _: std::ops::Range<usize>, _: &mut [f64]) -> Result<()> {
        unknown()
    }
}
