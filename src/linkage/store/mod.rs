//! Stores answer "how far is this cluster from the others". The index between two clusters never
//! changes while both live.

pub mod rows;
pub mod square;
mod start;

pub use start::Start;

use super::Slot;
use crate::error::Result;
use crate::kernels::scan::{Least, UNRANKED};
use crate::runtime::Context;

/// Another cluster and the index to it. The order is by index, then by slot.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Neighbour {
    pub index: f64,
    pub slot: Slot,
}

impl Neighbour {
    /// The chain's next link from `own`: the least, unless the favourite is as near.
    #[inline]
    fn choose(own: Slot, least: Least, favourite: Option<Self>) -> Option<Self> {
        let nearest = Self::found(least).filter(|nearest| nearest.slot != own);
        favourite.filter(|favourite| favourite.index <= least.value).or(nearest)
    }

    /// For a search whose ranks were slots.
    fn found(least: Least) -> Option<Self> {
        (least.rank < UNRANKED).then_some(Self { index: least.value, slot: least.rank as Slot })
    }
}

pub trait Store {
    /// Slots are below this.
    fn slots(&self) -> usize;

    /// Merges two clusters that are `index` apart, and returns the slot of the result.
    fn merge(&mut self, a: Slot, b: Slot, index: f64, ctx: &Context) -> Result<Slot>;
}

pub trait ChainStore: Store {
    fn is_live(&self, slot: Slot) -> bool;

    /// The nearest live cluster. `favourite` wins a tie.
    fn nearest(
        &mut self,
        slot: Slot,
        favourite: Option<Slot>,
        ctx: &Context,
    ) -> Result<Option<Neighbour>>;

    /// Takes a cluster that will merge no more out of the searches.
    fn retire(&mut self, slot: Slot);

    /// Hears that a cluster has left the chain, or lies deep in it.
    fn rest(&mut self, _slot: Slot) {}
}

/// Every pair that may merge is owned by one of its clusters, and a new cluster owns all its
/// pairs. So the nearest that a cluster owns can only move away.
pub trait HeapStore: Store {
    fn nearest_owned(&mut self, slot: Slot, ctx: &Context) -> Result<Option<Neighbour>>;

    /// [`HeapStore::nearest_owned`] for every slot, before any merge.
    fn first_neighbours(&mut self, ctx: &Context) -> Result<Vec<Option<Neighbour>>> {
        (0..self.slots() as Slot).map(|slot| self.nearest_owned(slot, ctx)).collect()
    }

    /// All the pairs that a cluster owns, if finding the nearest costs as much as listing them.
    fn owned(&mut self, _slot: Slot, _ctx: &Context) -> Result<Option<Vec<Neighbour>>> {
        Ok(None)
    }

    /// What to record with the merge that has just formed this cluster.
    fn note(&self, _slot: Slot) -> Option<f64> {
        None
    }
}
