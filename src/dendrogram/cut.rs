//! From a tree to flat clusters.

use super::Dendrogram;

/// A merge is kept only if it passes every limit, and so do all the merges below it.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    /// The last `clusters - 1` merges are undone.
    pub clusters: usize,
    pub height: f64,
    pub max_size: usize,
    /// Members of smaller clusters get the label -1.
    pub min_size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Numbering {
    FirstAppearance,
    LeftToRight,
}

impl Dendrogram<'_> {
    /// For each node, the highest node above it (or itself) that the cut keeps.
    pub fn tops(&self, cut: Cut) -> Vec<u32> {
        let merges = self.leaves()..self.nodes() + 1 - cut.clusters.clamp(1, self.leaves());
        // Where nothing is too high or too large, there is no need to look at the children.
        let (mut is_kept, mut all_kept) = (vec![true; merges.end], true);
        if cut.height < f64::INFINITY || cut.max_size < self.leaves() {
            for node in merges.clone() {
                is_kept[node] = self.height(node) <= cut.height
                    && self.size(node) <= cut.max_size
                    && (all_kept || self.children(node).iter().all(|&child| is_kept[child]));
                all_kept &= is_kept[node];
            }
        }
        let mut tops: Vec<u32> = (0..self.nodes() as u32).collect();
        for node in merges.rev().filter(|&node| is_kept[node]) {
            let ([left, right], top) = (self.children(node), tops[node]);
            (tops[left], tops[right]) = (top, top);
        }
        tops
    }

    pub fn cut(&self, cut: Cut, numbering: Numbering) -> Vec<i64> {
        let tops = self.tops(cut);
        // By top: its label plus 2, or 0 while it has none.
        let mut codes = vec![0u32; self.nodes()];
        let mut count = 1;
        let mut label = |leaf: usize| {
            let top = tops[leaf] as usize;
            if codes[top] == 0 {
                let is_large = cut.min_size <= 1 || self.size(top) >= cut.min_size;
                count += u32::from(is_large);
                codes[top] = if is_large { count } else { 1 };
            }
            i64::from(codes[top]) - 2
        };
        if numbering == Numbering::LeftToRight {
            self.leaf_order().into_iter().for_each(|leaf| _ = label(leaf as usize));
        }
        (0..self.leaves()).map(label).collect()
    }
}
