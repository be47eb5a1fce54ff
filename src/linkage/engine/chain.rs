//! The nearest-neighbour chain, for reducible rules. It starts at the lowest live slot, and the
//! previous link wins a tie, as in SciPy.

use std::cmp::Ordering;

use crate::error::Result;
use crate::linkage::Slot;
use crate::linkage::rule::Heights;
use crate::linkage::sink::Sink;
use crate::linkage::store::ChainStore;
use crate::linkage::store::rows::CACHED_POINTS;
use crate::runtime::Context;

pub fn run(
    store: &mut impl ChainStore,
    heights: Heights,
    sink: &mut Sink,
    ctx: &Context,
) -> Result<()> {
    let mut chain: Vec<Slot> = Vec::new();
    // Rounding can break reducibility by a last bit, and so bring a cluster onto the chain twice.
    let mut visits = vec![0u8; store.slots()];
    let mut lowest = 0..store.slots() as Slot;
    for step in 0usize.. {
        ctx.check_at(step, store.slots())?;
        let Some(&top) = chain.last() else {
            let Some(start) = lowest.clone().find(|&slot| store.is_live(slot)) else { break };
            lowest.start = start;
            visits[start as usize] += 1;
            chain.push(start);
            continue;
        };
        let previous = chain.len().checked_sub(2).map(|below| chain[below]);
        let ceiling = sink.ceiling();
        let nearest = store.nearest(top, previous, ctx)?;
        let gone = match nearest.filter(|near| {
            ceiling == f64::INFINITY
                || heights.of(near.index).partial_cmp(&ceiling).is_none_or(Ordering::is_le)
        }) {
            Some(near) if Some(near.slot) != previous => {
                visits[near.slot as usize] = visits[near.slot as usize].wrapping_add(1);
                chain.push(near.slot);
                if let Some(deep) = chain.len().checked_sub(CACHED_POINTS) {
                    store.rest(chain[deep]);
                }
                continue;
            }
            Some(near) => {
                sink.push_unordered(top, near.slot, heights.of(near.index))?;
                pop(&mut chain, &mut visits);
                top ^ near.slot ^ store.merge(top, near.slot, near.index, ctx)?
            }
            None => {
                store.retire(top);
                top
            }
        };
        pop(&mut chain, &mut visits);
        while visits[gone as usize] > 0 {
            if let Some(slot) = pop(&mut chain, &mut visits).filter(|&slot| slot != gone) {
                store.rest(slot);
            }
        }
    }
    Ok(())
}

fn pop(chain: &mut Vec<Slot>, visits: &mut [u8]) -> Option<Slot> {
    chain.pop().inspect(|&slot| visits[slot as usize] = visits[slot as usize].wrapping_sub(1))
}
