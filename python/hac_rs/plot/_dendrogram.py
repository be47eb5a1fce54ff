"""The dendrogram."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike, NDArray

from .._options import one_of, whole_number
from .._tree import Tree
from ._layout import Layout, colours, lay_out

# The room that a line of text needs across it, in points.
_LINE_POINTS = 9.5


def is_upright(orientation: str) -> bool:
    return orientation in ("top", "bottom")


def readable_lines(ax: Axes, upright: bool) -> int:
    """How many labels fit side by side along an axis."""
    pixels = ax.bbox.width if upright else ax.bbox.height
    return max(2, int(pixels * 72 / ax.figure.dpi / _LINE_POINTS))


def name_ticks(ax: Axes, upright: bool, positions: ArrayLike, names: Sequence[str]) -> None:
    """Label an axis with the caller's text, which is never read as mathematics."""
    axis, is_crowded = (
        ax.xaxis if upright else ax.yaxis,
        sum(len(name) + 1 for name in names) > 1.6 * readable_lines(ax, upright),
    )
    rotation = 90 if upright and is_crowded else 0
    axis.set_ticks(positions, names, parse_math=False, usetex=False, fontsize=8, rotation=rotation)
    axis.set_tick_params(length=0)


def draw(
    ax: Axes, layout: Layout, labels: NDArray[np.int64] | None, orientation: str
) -> LineCollection:
    """Draw the brackets, and set the axes' limits."""
    brackets, upright = layout.brackets, is_upright(orientation)
    clusters = (
        np.full(len(brackets), -1) if labels is None else layout.label_of(layout.merges, labels)
    )
    lines = LineCollection(
        list(brackets if upright else brackets[..., ::-1]),
        colors=colours(clusters) if len(brackets) else None,
        linestyles=[":" if is_infinite else "-" for is_infinite in layout.is_infinite] or "-",
        linewidths=1.2 if len(brackets) < 200 else 0.7,
    )
    ax.add_collection(lines)
    along = (-0.5, layout.tip_positions[-1] + 0.5)
    across = (0.0, 1.05 * brackets[..., 1].max(initial=0) or 1)
    across = across if orientation in ("top", "right") else across[::-1]
    ax.set(xlim=along if upright else across, ylim=across if upright else along[::-1])
    return lines


def _colour_stems(
    ax: Axes, layout: Layout, labels: NDArray[np.int64], tree: Tree, upright: bool
) -> None:
    """Colour the stem of each cluster's top, which belongs to the bracket above the cut."""
    children = tree._state.matrix[layout.merges - tree.n_leaves, :2].astype(np.int64).ravel()
    clusters = layout.label_of(children, labels)
    is_top = (clusters >= 0) & np.repeat(layout.label_of(layout.merges, labels) < 0, 2)
    is_top &= (
        ~np.repeat(layout.is_infinite, 2)
        | (children < tree.n_leaves)
        | np.isin(children, layout.tips)
    )
    stems = layout.brackets.reshape(-1, 2, 2)[is_top]
    if len(stems):
        ax.add_collection(
            LineCollection(
                list(stems if upright else stems[..., ::-1]),
                colors=colours(clusters[is_top]),
                linewidths=1.3,
            )
        )


def _cut_level(tree: Tree, n_clusters: int) -> float | None:
    """A height between the merges that a cut keeps and those that it undoes, if there is one."""
    kept, undone = np.split(tree.heights, [tree.n_leaves - n_clusters])
    low, high = kept.max(initial=0), undone.min(initial=np.inf)
    return float(low + high) / 2 if low < high < np.inf else None


def dendrogram(
    tree: Tree,
    ax: Axes | None = None,
    n_clusters: int | None = None,
    height: float | None = None,
    orientation: str = "top",
    max_leaves: int | None = None,
) -> Axes:
    """The same as :meth:`hac_rs.Tree.plot`."""
    upright = is_upright(one_of("orientation", orientation, ("top", "bottom", "left", "right")))
    count = None if n_clusters is None else whole_number("n_clusters", n_clusters, 1)
    labels = None if count is height is None else tree.cut(count, height=height)
    if ax is None:
        ax = plt.subplots(figsize=(9, 4.5) if upright else (6.5, 7.5), layout="constrained")[1]
    readable = readable_lines(ax, upright)
    most_tips = readable if max_leaves is None else whole_number("max_leaves", max_leaves, 1)
    # What a top-down method left unsplit has no inner structure to show.
    layout = lay_out(tree, min(most_tips, tree._state.most_clusters or most_tips))
    draw(ax, layout, labels, orientation)
    if labels is not None:
        _colour_stems(ax, layout, labels, tree, upright)
    level = height if count is None else _cut_level(tree, count)
    if level is not None:
        (ax.axhline if upright else ax.axvline)(level, color="black", linestyle="--", linewidth=0.8)
    names, shown = (
        tree._state.labels or range(tree.n_leaves),
        slice(None if len(layout.tips) <= 2 * readable else 0),
    )
    tips = zip(layout.tips[shown].tolist(), layout.tip_sizes[shown].tolist(), strict=True)
    name_ticks(
        ax,
        upright,
        layout.tip_positions[shown],
        [str(names[tip]) if size == 1 else f"({size:,})" for tip, size in tips],
    )
    leaf_side = {"top": "bottom", "bottom": "top", "left": "right", "right": "left"}[orientation]
    (ax.xaxis if upright else ax.yaxis).set_ticks_position(leaf_side)  # type: ignore[arg-type]
    (ax.set_ylabel if upright else ax.set_xlabel)("height" if tree.scores is None else "merge")
    for side, spine in ax.spines.items():
        spine.set_visible(side == ("left" if upright else "bottom"))
    return ax
