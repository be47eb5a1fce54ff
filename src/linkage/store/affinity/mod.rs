//! Linkages that are worked out one pair of clusters at a time, for the edge store.

pub mod centroids;
pub mod graph;
pub mod models;
pub mod pools;
mod walks;

use crate::error::Result;
use crate::linkage::Slot;
use crate::runtime::Context;

/// A neighbour of two merging clusters, with the links that each of them had to it.
pub struct Side<L> {
    pub other: Slot,
    pub links: [Option<L>; 2],
    /// The link from the merged cluster, to be filled in.
    pub link: L,
}

pub trait Affinity: Sync {
    /// What is remembered about a pair, as seen from its first cluster.
    type Link: Copy + Default + Send + Sync;

    /// Whether [`Affinity::index`] is only a lower bound, which [`Affinity::exact`] improves.
    const BOUNDS: bool = false;

    fn reversed(link: Self::Link) -> Self::Link {
        link
    }

    fn size(&self, slot: Slot) -> usize;

    /// The link between two clusters that the store starts from.
    fn first_link(&self, _a: Slot, _b: Slot, _ctx: &Context) -> Result<Self::Link> {
        Ok(Self::Link::default())
    }

    fn index(&self, a: Slot, b: Slot, link: Self::Link) -> f64;

    fn exact(&self, _a: Slot, _b: Slot, bound: f64, _ctx: &Context) -> Result<f64> {
        Ok(bound)
    }

    /// `link` is the one between the two, and `sides` are all their other neighbours.
    fn merge(
        &mut self,
        pair: [Slot; 2],
        link: Self::Link,
        sides: &mut [Side<Self::Link>],
        ctx: &Context,
    ) -> Result<()>;

    /// The condensed links between all these clusters, or none if links hold nothing.
    fn all_links(&self, _slots: &[Slot], _ctx: &Context) -> Result<Vec<Self::Link>> {
        Ok(Vec::new())
    }

    /// The indices from one cluster to some others, for links that hold nothing.
    fn indices_to(&self, slot: Slot, others: &[Slot], out: &mut [f64]) {
        out.iter_mut()
            .zip(others)
            .for_each(|(out, &other)| *out = self.index(slot, other, Self::Link::default()));
    }

    /// What to record with a merge at this index.
    fn score(_index: f64) -> Option<f64> {
        None
    }
}
