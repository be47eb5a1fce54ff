//! The merge at which two leaves first meet.

use super::Dendrogram;
use crate::error::Result;
use crate::runtime::{Context, memory, spans};

/// The leaves from left to right. Two of them meet in the latest merge that lies between them.
pub struct Meetings<'a> {
    tree: Dendrogram<'a>,
    leaves: Vec<u32>,
    positions: Vec<u32>,
    /// `joints[k]` is the node where leaves k and k + 1 meet, and its height.
    joints: Vec<(u32, f64)>,
}

impl<'a> Meetings<'a> {
    pub fn new(tree: Dendrogram<'a>) -> Self {
        let (mut positions, mut joints) = (tree.starts(), vec![(0, 0.0); tree.leaves() - 1]);
        for node in tree.merges() {
            joints[positions[tree.children(node)[1]] as usize - 1] =
                (node as u32, tree.height(node));
        }
        positions.truncate(tree.leaves());
        Self { tree, leaves: tree.leaf_order(), positions, joints }
    }

    /// Writes, by leaf, the height at which it meets `leaf`.
    pub fn heights_from(&self, leaf: usize, heights: &mut [f64]) {
        let at = self.positions[leaf] as usize;
        let mut spread = |latest: (u32, f64), (&leaf, &joint): (&u32, &(u32, f64))| {
            let latest = if joint.0 > latest.0 { joint } else { latest };
            heights[leaf as usize] = latest.1;
            latest
        };
        self.leaves[at + 1..].iter().zip(&self.joints[at..]).fold((0, 0.0), &mut spread);
        self.leaves[..at].iter().zip(&self.joints).rev().fold((0, 0.0), &mut spread);
    }

    pub fn condensed(&self, ctx: &Context) -> Result<Vec<f64>> {
        let len = self.leaves.len();
        let mut all = memory::zeroed(len * (len - 1) / 2)?;
        let mut rest = &mut all[..];
        let tasks = spans(0..len, ((1 << 18) / len).max(8)).map(|rows| {
            (
                rest.split_off_mut(..rows.clone().map(|row| len - 1 - row).sum::<usize>())
                    .unwrap_or_default(),
                rows,
            )
        });
        ctx.each(tasks, |(mut out, rows)| {
            let mut heights = vec![0.0; len];
            for row in rows {
                self.heights_from(row, &mut heights);
                out.split_off_mut(..len - 1 - row)
                    .unwrap_or_default()
                    .copy_from_slice(&heights[row + 1..]);
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// For each label below `count`, the height at which all its leaves have met.
    pub fn heights_of_groups(&self, labels: &[u32], count: usize) -> Vec<f64> {
        let (mut firsts, mut heights) = (vec![usize::MAX; count], vec![0.0; count]);
        // The joints so far that have no later merge to their right, by position.
        let mut peaks: Vec<(usize, u32)> = Vec::new();
        for (position, &leaf) in self.leaves.iter().enumerate() {
            if let Some(first) = firsts.get_mut(labels[leaf as usize] as usize) {
                *first = position.min(*first);
                let peak = peaks.get(peaks.partition_point(|peak| peak.0 < *first));
                heights[labels[leaf as usize] as usize] =
                    peak.map_or(0.0, |peak| self.tree.height(peak.1 as usize));
            }
            if let Some(&(node, _)) = self.joints.get(position) {
                while peaks.pop_if(|peak| peak.1 < node).is_some() {}
                peaks.push((position, node));
            }
        }
        heights
    }
}
