"""Where the top of a tree is drawn."""

from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._tree import Tree

GREY = (0.45, 0.45, 0.45, 1.0)


def colours(labels: NDArray[np.integer]) -> NDArray[np.float64]:
    """Matplotlib's colour cycle for as long as it lasts, then distinct hues; grey for -1."""
    cycle = mpl.colors.to_rgba_array(mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["C0"]))
    cycle = cycle[np.ptp(cycle[:, :3], axis=1) > 0.05]
    shades = np.c_[
        (labels * 0.618034 + 0.55) % 1, 0.55 + labels % 2 * 0.35, 0.85 - labels % 3 * 0.15
    ]
    result = np.c_[mpl.colors.hsv_to_rgb(shades), np.ones(len(labels))]
    in_cycle = (labels >= 0) & (labels < len(cycle))
    result[in_cycle] = cycle[labels[in_cycle]]
    result[labels < 0] = GREY
    return np.asarray(result)


class Layout(NamedTuple):
    """The tips from left to right, and the merges above them in order."""

    tips: NDArray[np.int64]
    tip_positions: NDArray[np.float64]
    tip_sizes: NDArray[np.int64]
    merges: NDArray[np.int64]
    # For each merge, the four corners of its bracket, as position and height.
    brackets: NDArray[np.float64]
    is_infinite: NDArray[np.bool_]
    # By node: its first and last leaf.
    ends: NDArray[np.int64]

    def label_of(self, nodes: NDArray[np.int64], labels: NDArray[np.int64]) -> NDArray[np.int64]:
        """The cluster that holds all of each node, or -1."""
        first, last = labels[self.ends[:, nodes]]
        return np.where(first == last, first, -1)


def lay_out(tree: Tree, max_tips: int, *, to_scale: bool = False) -> Layout:
    """Undo the last merges until there are ``max_tips``.

    Tips are one unit apart, or with ``to_scale`` as wide as their numbers of leaves.
    """
    n, matrix = tree.n_leaves, tree._state.matrix
    first = max(0, n - max_tips)
    children, merges = matrix[first:, :2].astype(np.int64), np.arange(n + first, 2 * n - 1)
    starts, sizes = (
        _core.starts(matrix).astype(np.int64),
        np.r_[np.ones(n), matrix[:, 3]].astype(np.int64),
    )
    tips = children[children < n + first] if len(merges) else np.array([2 * n - 2])
    tips = tips[np.argsort(starts[tips])]
    tip_positions = (
        starts[tips] + (sizes[tips] - 1) / 2 if to_scale else np.arange(len(tips), dtype=float)
    )
    heights = matrix[first:, 2].copy()
    is_infinite = np.isinf(heights)
    heights[is_infinite] = 1.12 * tree.heights[np.isfinite(tree.heights)].max(initial=0) or 1
    is_inner = np.isnan(tree._ranges[first:]) if len(tree._ranges) else np.zeros(len(merges), bool)
    # By node: the span of the stems that hang from it, and its height.
    places: dict[int, Any] = {
        tip: (x, x, 0.0) for tip, x in zip(tips.tolist(), tip_positions.tolist(), strict=True)
    }
    brackets = np.empty((len(merges), 4, 2))
    for k, (left, right) in enumerate(children.tolist()):
        (low, a, below_a), (b, high, below_b), height = places[left], places[right], heights[k]
        brackets[k] = [(a, below_a), (a, height), (b, height), (b, below_b)]
        middle = (low + high) / 2
        places[n + first + k] = (low, high, height) if is_inner[k] else (middle, middle, height)
    ends = tree.leaves[[starts, starts + sizes - 1]]
    return Layout(tips, tip_positions, sizes[tips], merges, brackets, is_infinite, ends)
