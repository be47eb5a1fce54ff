//! A list of items for each node, in one allocation.

use std::convert::Infallible;

use crate::error::Result;
use crate::runtime::Context;

pub struct Adjacency<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Adjacency<T> {
    /// Groups `(node, item)` entries by node, keeping their order. They are read twice.
    pub fn new<I: Iterator<Item = (u32, T)>>(nodes: usize, entries: impl Fn() -> I) -> Self {
        let Ok(lists) = Self::with_check(nodes, entries, |_| Ok::<_, Infallible>(()));
        lists
    }

    /// [`Adjacency::new`] for so many entries that a signal should not wait for them.
    pub fn interruptible<I: Iterator<Item = (u32, T)>>(
        nodes: usize,
        entries: impl Fn() -> I,
        ctx: &Context,
    ) -> Result<Self> {
        Self::with_check(nodes, entries, |step| ctx.check_at(step, 16))
    }

    fn with_check<I: Iterator<Item = (u32, T)>, E>(
        nodes: usize,
        entries: impl Fn() -> I,
        check: impl Fn(usize) -> std::result::Result<(), E>,
    ) -> std::result::Result<Self, E> {
        let mut starts = vec![0; nodes + 2];
        entries().enumerate().try_for_each(|(step, (node, _))| {
            starts[node as usize + 2] += 1;
            check(step)
        })?;
        (2..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut items = vec![T::default(); starts[nodes + 1]];
        entries().enumerate().try_for_each(|(step, (node, item))| {
            let next = &mut starts[node as usize + 1];
            items[*next] = item;
            *next += 1;
            check(step)
        })?;
        starts.pop();
        Ok(Self { starts, items })
    }

    /// Sorts each node's items by `key`, and folds those with equal keys into the first.
    pub fn combine(
        &mut self,
        key: impl Fn(&T) -> u32,
        fold: impl Fn(&mut T, T),
        ctx: &Context,
    ) -> Result<()> {
        let (mut read, mut written) = (0, 0);
        for node in 1..self.starts.len() {
            ctx.check_at(node, 256)?;
            let (first, end) = (written, self.starts[node]);
            self.items[read..end].sort_unstable_by_key(&key);
            for index in std::mem::replace(&mut read, end)..end {
                let item = self.items[index];
                if written > first && key(&self.items[written - 1]) == key(&item) {
                    fold(&mut self.items[written - 1], item);
                } else {
                    self.items[written] = item;
                    written += 1;
                }
            }
            self.starts[node] = written;
        }
        self.items.truncate(written);
        self.items.shrink_to_fit();
        Ok(())
    }

    #[inline]
    pub fn of(&self, node: u32) -> &[T] {
        &self.items[self.starts[node as usize]..self.starts[node as usize + 1]]
    }
}
