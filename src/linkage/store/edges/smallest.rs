//! Single linkage along a graph. One cluster tends to swallow the others a few points at a time,
//! so a merge must not cost as much as that cluster has neighbours or members. Links only fall, and
//! a large cluster learns from its [`Reach`] which ones do.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::linkage::Slot;
use crate::linkage::store::groups::Groups;
use crate::linkage::store::reach::Reach;
use crate::metric::Shape;
use crate::runtime::Context;
use crate::structures::sort::pair_key;

/// About how long it takes to fetch a point for a few distances.
const FETCH_SECONDS: f64 = 25e-9;

pub struct SmallestLinks<'a, 'g> {
    groups: &'g mut Groups<'a>,
    /// By point: the slot of its cluster.
    labels: &'g mut [Slot],
    /// By slot: at least one point of each neighbour. Some may have become members.
    sides: Vec<Vec<Slot>>,
    links: FxHashMap<u64, f64>,
    /// The bits and the pair of every link, and of some that are out of date.
    queue: BinaryHeap<Reverse<(u64, u64)>>,
    reach: Reach<'a>,
    /// By slot: the last cluster to go at whose merge it was listed.
    listed_for: Vec<Slot>,
}

impl<'a, 'g> SmallestLinks<'a, 'g> {
    pub fn bytes(shape: &Shape, edges: usize) -> f64 {
        Reach::bytes(shape) + 100.0 * shape.len as f64 + 180.0 * edges as f64
    }

    /// Each pair of different clusters must come at most once.
    pub fn new(
        groups: &'g mut Groups<'a>,
        labels: &'g mut [Slot],
        pairs: Vec<[Slot; 2]>,
        ctx: &Context,
    ) -> Result<Self> {
        let mut store = Self {
            sides: vec![Vec::new(); labels.len()],
            links: FxHashMap::with_capacity_and_hasher(pairs.len(), Default::default()),
            queue: BinaryHeap::with_capacity(2 * pairs.len()),
            reach: Reach::new(groups),
            listed_for: vec![Slot::MAX; labels.len()],
            groups,
            labels,
        };
        for (step, [a, b]) in pairs.into_iter().enumerate() {
            ctx.check_at(step, 64)?;
            store.sides[a as usize].push(b);
            store.sides[b as usize].push(a);
        }
        for slot in 0..store.sides.len() as Slot {
            ctx.check_at(slot as usize, 1024)?;
            let mut smaller = store.sides[slot as usize].clone();
            smaller.retain(|&other| (store.size(other), other) < (store.size(slot), slot));
            store.charge(slot, slot, &smaller, ctx)?;
            store.measure(slot, slot, &smaller, ctx)?;
        }
        Ok(store)
    }

    fn size(&self, slot: Slot) -> usize {
        self.groups.members.of(slot).len()
    }

    fn lower(&mut self, a: Slot, b: Slot, distance: f64) {
        let link = self.links.entry(pair_key(a, b)).or_insert(f64::INFINITY);
        if *link == f64::INFINITY {
            self.reach.watch(a, self.groups.members.of(b), distance);
            self.reach.watch(b, self.groups.members.of(a), distance);
        }
        if distance < *link {
            *link = distance;
            if self.queue.len() == self.queue.capacity() {
                let links = &self.links;
                self.queue.retain(|Reverse((bits, pair))| is_current(links, *bits, *pair));
            }
            self.queue.push(Reverse((distance.to_bits(), pair_key(a, b))));
        }
    }

    /// Charges each measurement that no row serves to the larger of its two clusters.
    fn charge(&mut self, slot: Slot, part: Slot, others: &[Slot], ctx: &Context) -> Result<()> {
        let per_point = self.size(part) as f64 * self.groups.shape.pair_seconds + FETCH_SECONDS;
        let mut own = self.size(part) as f64 * FETCH_SECONDS;
        for &other in others {
            let seconds = self.size(other) as f64 * per_point;
            if self.size(other) <= self.size(slot) {
                own += seconds;
            } else {
                self.charge_to(other, seconds, ctx)?;
            }
        }
        if others.is_empty() { Ok(()) } else { self.charge_to(slot, own, ctx) }
    }

    fn charge_to(&mut self, slot: Slot, seconds: f64, ctx: &Context) -> Result<()> {
        if !self.reach.has_row(slot) && self.reach.charge(slot, seconds, self.groups, ctx)? {
            self.tidy_sides(slot);
            for &other in &self.sides[slot as usize] {
                if let Some(&link) = self.links.get(&pair_key(slot, other)) {
                    self.reach.watch(slot, self.groups.members.of(other), link);
                }
            }
        }
        Ok(())
    }

    /// Lowers the links from `slot` to the `others` to their distances from its `part`.
    fn measure(&mut self, slot: Slot, part: Slot, others: &[Slot], ctx: &Context) -> Result<()> {
        let mut unknown = Vec::new();
        for &other in others {
            let mut pair = [part, other];
            pair.sort_unstable_by_key(|&slot| self.size(slot));
            let ([small, large], members) = (pair, &self.groups.members);
            let link = self.links.get(&pair_key(slot, other)).copied().unwrap_or(f64::INFINITY);
            match self.reach.least(large, members.of(small), link, ctx)? {
                Some(distance) => self.lower(slot, other, distance),
                None => unknown.push(other),
            }
        }
        for (distance, other) in self.groups.to_each(part, &unknown, ctx)?.into_iter().zip(unknown)
        {
            self.lower(slot, other, distance);
        }
        Ok(())
    }

    /// Takes out the shortest link, the lowest slots first among equals.
    pub fn pop(&mut self) -> Option<([Slot; 2], f64)> {
        let mut queue = std::iter::from_fn(|| self.queue.pop());
        let Reverse((_, pair)) =
            queue.find(|Reverse((bits, pair))| is_current(&self.links, *bits, *pair))?;
        Some(([(pair >> 32) as Slot, pair as Slot], self.links.remove(&pair)?))
    }

    /// Merges the two clusters whose link was taken out.
    pub fn merge(&mut self, mut pair: [Slot; 2], ctx: &Context) -> Result<()> {
        pair.sort_unstable_by_key(|&slot| (self.size(slot), slot));
        let [gone, kept] = pair;
        self.reach.retire(gone);
        let gained = self.move_links(gone, kept);
        self.groups.members.of(gone).iter().for_each(|&point| self.labels[point as usize] = kept);
        self.charge(kept, kept, &gained, ctx)?;
        self.measure(kept, kept, &gained, ctx)?;
        if !self.reach.has_row(kept) {
            self.tidy_sides(kept);
            let mut lacking = self.sides[kept as usize].clone();
            lacking.retain(|&other| self.listed_for[other as usize] != gone);
            self.charge(kept, gone, &lacking, ctx)?;
            if !self.reach.has_row(kept) {
                self.measure(kept, gone, &lacking, ctx)?;
            }
        }
        let newcomers = self.groups.members.of(gone);
        for holder in self.reach.holders() {
            if let Some(&link) = self.links.get(&pair_key(kept, holder)) {
                self.reach.watch(holder, newcomers, link);
            }
        }
        for (point, distance) in self.reach.extend(kept, newcomers, ctx)? {
            let other = self.labels[point as usize];
            if self.links.contains_key(&pair_key(kept, other)) {
                self.lower(kept, other, distance);
            }
        }
        self.groups.merge(kept, gone);
        Ok(())
    }

    /// Returns the neighbours that are new to `kept`.
    fn move_links(&mut self, gone: Slot, kept: Slot) -> Vec<Slot> {
        let mut gained = Vec::new();
        for point in std::mem::take(&mut self.sides[gone as usize]) {
            let other = self.labels[point as usize];
            if let Some(distance) = self.links.remove(&pair_key(gone, other)) {
                if !self.links.contains_key(&pair_key(kept, other)) {
                    gained.push(other);
                }
                self.listed_for[other as usize] = gone;
                self.lower(kept, other, distance);
            }
        }
        self.sides[kept as usize].extend(&gained);
        gained
    }

    /// Leaves the slot of each neighbour once.
    fn tidy_sides(&mut self, slot: Slot) {
        let sides = &mut self.sides[slot as usize];
        sides.iter_mut().for_each(|point| *point = self.labels[*point as usize]);
        sides.retain(|&other| other != slot);
        sides.sort_unstable();
        sides.dedup();
    }
}

fn is_current(links: &FxHashMap<u64, f64>, bits: u64, pair: u64) -> bool {
    links.get(&pair).is_some_and(|link| link.to_bits() == bits)
}
