import io

import hac_rs
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn
from samples import blobs, col

X = blobs(30, 4)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def render(figure):
    figure.savefig(io.BytesIO(), format="png")


@pytest.mark.parametrize("orientation", ["top", "bottom", "left", "right"])
def test_labels_are_drawn_as_typed_in_leaf_order(orientation):
    names = ["$5_a$", r"$\broken{$", "c", "d"]
    tree = hac_rs.agglomerate(pd.DataFrame({"x": [0, 9, 1, 12]}, index=names))
    ax = tree.plot(orientation=orientation)
    render(ax.figure)
    ticks = ax.get_xticklabels() if orientation in ("top", "bottom") else ax.get_yticklabels()
    assert [tick.get_text() for tick in ticks] == [names[leaf] for leaf in tree.leaves]
    assert not any(tick.get_parse_math() for tick in ticks)


def test_colours_and_the_line_agree_with_the_cut():
    tree = hac_rs.agglomerate(X)
    ax, labels = tree.plot(n_clusters=3), tree.cut(3)
    brackets = ax.collections[0]
    for corners, colour in list(zip(brackets.get_segments(), brackets.get_colors(), strict=True))[
        :-2
    ]:
        assert tuple(colour) == plt.matplotlib.colors.to_rgba(
            f"C{labels[tree.leaves[round(corners[0, 0])]]}"
        )
    assert tree.heights[-3] < ax.lines[0].get_ydata()[0] < tree.heights[-2]


def test_large_trees_collapse():
    ax = hac_rs.agglomerate(blobs(20_000, 2)).plot(max_leaves=12)
    assert (
        sum(int(tick.get_text().strip("()").replace(",", "")) for tick in ax.get_xticklabels())
        == 20_000
    )


@pytest.mark.parametrize(
    "tree",
    [
        hac_rs.agglomerate(X, stop_clusters=4),
        hac_rs.agglomerate(X, stop_height=0),
        hac_rs.agglomerate(X, "centroid"),
        hac_rs.agglomerate(col(0, 1, 2, 9), ties="merge"),
        hac_rs.diana(X, stop_clusters=4),
        hac_rs.agglomerate([[1]]),
    ],
)
def test_unusual_trees_stay_inside_the_axes(tree):
    ax = tree.plot()
    render(ax.figure)
    assert all(
        corners[:, 1].max() < ax.get_ylim()[1] < np.inf
        for corners in ax.collections[0].get_segments()
    )


def test_the_heat_map_follows_both_trees():
    table = pd.DataFrame(X, columns=["$a_", "b", "c", "d"], index=[f"r{k}" for k in range(30)])
    groups = pd.Series(["$x_{$"] * 10 + ["y"] * 20, table.index, name="group")
    result = hac_rs.plot.heatmap(table, row_colors=groups[::-1], col_colors=["red"] * 4, center=0)
    render(result.figure)
    np.testing.assert_array_equal(
        result.ax.images[0].get_array(), X[result.row_tree.leaves][:, result.col_tree.leaves]
    )
    assert [text.get_text() for text in result.figure.legends[0].get_texts()] == [
        "group: $x_{$",
        "group: y",
    ]


def test_the_animation_has_a_frame_for_each_merge(tmp_path):
    from PIL import Image

    hac_rs.plot.animate(X[:6], hac_rs.agglomerate(X[:6])).save(
        tmp_path / "merges.gif", writer="pillow", dpi=30
    )
    assert Image.open(tmp_path / "merges.gif").n_frames == 6


def test_scores():
    suggestion = hac_rs.agglomerate(X).suggest_clusters()
    assert hac_rs.plot.scores(suggestion).lines[1].get_xdata()[0] == suggestion.n_clusters


def test_seaborn_takes_our_linkage():
    tree = hac_rs.agglomerate(X)
    grid = seaborn.clustermap(X, row_linkage=tree.linkage_matrix, col_linkage=hac_rs.linkage(X.T))
    assert grid.dendrogram_row.reordered_ind == tree.leaves.tolist()
