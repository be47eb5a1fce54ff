//! A list of items for each node, in one allocation.

pub struct Adjacency<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Adjacency<T> {
    /// Groups `(node, item)` entries by node, keeping their order. They are read twice.
    pub fn new<I: Iterator<Item = (u32, T)>>(nodes: usize, entries: impl Fn() -> I) -> Self {
        let mut starts = vec![0; nodes + 2];
        entries().for_each(|(node, _)| starts[node as usize + 2] += 1);
        (2..starts.len()).for_each(|node| starts[node] += starts[node - 1]);
        let mut items = vec![T::default(); starts[nodes + 1]];
        entries().for_each(|(node, item)| {
            let next = &mut starts[node as usize + 1];
            items[*next] = item;
            *next += 1;
        });
        starts.pop();
        Self { starts, items }
    }

    #[inline]
    pub fn of(&self, node: u32) -> &[T] {
        &self.items[self.starts[node as usize]..self.starts[node as usize + 1]]
    }
}
