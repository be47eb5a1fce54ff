"""The clustered heat map."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from .. import _frames
from .._agglomerate import agglomerate
from .._arrays import Labels, as_floats
from .._methods import MethodLike
from .._metrics import MetricLike
from .._tree import Tree
from ._dendrogram import draw, name_ticks, readable_lines
from ._layout import colours, lay_out

_MOST_TIPS = 400
_MOST_LEGEND_ENTRIES = 20
_AXES: dict[Any, int] = {True: 0, "columns": 0, "column": 0, "rows": 1, "row": 1}


@dataclass(frozen=True)
class Heatmap:
    figure: Figure
    ax: Axes
    row_tree: Tree
    col_tree: Tree


def _standardized(values: NDArray[np.float64], how: Any) -> NDArray[np.float64]:
    if how is None or how is False:
        return values
    if how not in _AXES:
        raise ValueError(f'standardize must be "rows", "columns" or None, not {how!r}.')
    centred = values - np.nanmean(values, axis=_AXES[how], keepdims=True)
    deviations = np.nanstd(centred, axis=_AXES[how], keepdims=True)
    return np.asarray(centred / np.where(deviations > 0, deviations, 1))


def _strips(annotations: Any, labels: Labels, n: int) -> dict[str, list[Any]]:
    """The values of each strip, by name. A pandas object is matched to the data by its index."""
    if annotations is None:
        return {}
    if _frames.library(annotations):
        annotations = {name: annotations[name] for name in annotations.columns}
    if not isinstance(annotations, Mapping):
        annotations = {getattr(annotations, "name", None) or "": annotations}
    strips = {}
    for name, values in annotations.items():
        if (
            labels is not None
            and hasattr(values, "loc")
            and set(labels) <= set(values.index)
            and values.index.is_unique
        ):
            values = values.loc[list(labels)]
        strips[str(name)] = list(values)
        if len(values) != n:
            raise ValueError(f"the annotation {name!r} has {len(values)} values, and needs {n}.")
    return strips


def _is_colour(value: Any) -> bool:
    """Short names such as "b" or "C1" are more likely categories."""
    is_explicit = isinstance(value, tuple | list | np.ndarray) or (
        isinstance(value, str) and len(value) > 2 and not value[0].isdigit()
    )
    return is_explicit and mpl.colors.is_color_like(value)


def _paint(name: str, values: list[Any], legend: list[Patch]) -> NDArray[np.float64]:
    """Colours are used as they are. Categories get the next free ones, and a legend."""
    if all(map(_is_colour, values)):
        return np.array([mpl.colors.to_rgba(value) for value in values])
    codes = {level: code for code, level in enumerate(dict.fromkeys(map(str, values)))}
    palette = colours(len(legend) + np.arange(len(codes)))
    if len(codes) <= _MOST_LEGEND_ENTRIES:
        legend += [
            Patch(color=palette[code], label=f"{name}: {level}" if name else level)
            for level, code in codes.items()
        ]
    return palette[[codes[str(value)] for value in values]]


def _margin(
    axes: tuple[Axes, Axes],
    tree: Tree,
    strips: dict[str, list[Any]],
    upright: bool,
    legend: list[Patch],
) -> None:
    tree_ax, strip_ax = axes
    draw(tree_ax, lay_out(tree, _MOST_TIPS, to_scale=True), None, "top" if upright else "left")
    ends = (-0.5, tree.n_leaves - 0.5)
    tree_ax.set(**{"xlim": ends} if upright else {"ylim": ends[::-1]})
    tree_ax.set_axis_off()
    if not strips:
        strip_ax.set_axis_off()
        return
    image = np.array([_paint(name, values, legend)[tree.leaves] for name, values in strips.items()])
    strip_ax.imshow(
        image if upright else image.swapaxes(0, 1), aspect="auto", interpolation="nearest"
    )
    strip_ax.set(xticks=[], yticks=[], frame_on=False)
    name_ticks(strip_ax, not upright, range(len(strips)), list(strips))
    strip_ax.yaxis.tick_right()
    strip_ax.tick_params(length=0)


def heatmap(
    data: Any,
    *,
    row_tree: Tree | None = None,
    col_tree: Tree | None = None,
    standardize: Literal["rows", "columns"] | bool | None = None,
    center: float | None = None,
    row_colors: Any = None,
    col_colors: Any = None,
    method: MethodLike = "average",
    metric: MetricLike = "euclidean",
    cmap: Any = None,
    figsize: tuple[float, float] = (9, 8),
) -> Heatmap:
    """Draw a table with its rows and columns in the order of their dendrograms.

    Both are clustered, by ``method`` and ``metric``, unless their trees are given. ``standardize``
    first brings the ``"rows"`` or ``"columns"`` to mean 0 and deviation 1. ``center`` is the middle
    of a diverging colour scale. ``row_colors`` and ``col_colors`` add strips: a category or a
    colour for each row or column, or a dict or frame of several such.
    """
    is_frame = _frames.library(data) is not None
    values = as_floats(_frames.as_matrix(data) if is_frame else data, "data")
    if values.ndim != 2:
        raise ValueError(f"a heat map needs a table, but the data has shape {values.shape}.")
    values = _standardized(values, standardize)
    names = (_frames.row_labels(data), list(data.columns) if is_frame else None)
    trees = []
    for tree, table, labels in zip((row_tree, col_tree), (values, values.T), names, strict=True):
        tree = tree or Tree(agglomerate(table, method, metric)._state._replace(labels=labels))
        if tree.n_leaves != len(table):
            raise ValueError(
                f"a tree has {tree.n_leaves} leaves, but the data has shape {values.shape}."
            )
        trees.append(tree)
    rows, columns = trees
    row_strips, col_strips = (
        _strips(row_colors, names[0], rows.n_leaves),
        _strips(col_colors, names[1], columns.n_leaves),
    )

    figure = plt.figure(figsize=figsize, layout="constrained")
    figure.get_layout_engine().set(w_pad=0.02, h_pad=0.02, wspace=0, hspace=0)  # type: ignore[union-attr,call-arg]
    widths, heights = ([0.18, 0.03 * len(strips) + 1e-3, 1] for strips in (row_strips, col_strips))
    grid = figure.add_gridspec(3, 3, width_ratios=widths, height_ratios=heights)
    ax, legend = figure.add_subplot(grid[2, 2]), list[Patch]()
    _margin(
        (figure.add_subplot(grid[2, 0]), figure.add_subplot(grid[2, 1])),
        rows,
        row_strips,
        False,
        legend,
    )
    _margin(
        (figure.add_subplot(grid[0, 2]), figure.add_subplot(grid[1, 2])),
        columns,
        col_strips,
        True,
        legend,
    )
    center = 0 if center is None and standardize else center
    image = ax.imshow(
        values[np.ix_(rows.leaves, columns.leaves)],
        aspect="auto",
        interpolation="nearest",
        cmap=cmap or ("viridis" if center is None else "RdBu_r"),
        norm=None if center is None else mpl.colors.CenteredNorm(center),
    )
    ax.yaxis.tick_right()
    for tree, labels, upright in ((rows, names[0], False), (columns, names[1], True)):
        shown = tree.leaves[
            : tree.n_leaves * (tree.n_leaves <= readable_lines(ax, upright))
        ].tolist()
        texts = labels or tree._state.labels or range(tree.n_leaves)
        name_ticks(ax, upright, range(len(shown)), [str(texts[leaf]) for leaf in shown])
    corner = figure.add_subplot(grid[0, 0])
    corner.set_axis_off()
    figure.colorbar(image, cax=corner.inset_axes((0.1, 0.1, 0.15, 0.8))).ax.tick_params(labelsize=8)
    if legend:
        box = figure.legend(
            legend, [" "] * len(legend), loc="outside right upper", frameon=False, fontsize=8
        )
        for text, patch in zip(box.get_texts(), legend, strict=True):
            text.set(text=patch.get_label(), parse_math=False, usetex=False)
    return Heatmap(figure, ax, rows, columns)
