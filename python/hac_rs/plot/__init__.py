"""Pictures of trees, with Matplotlib. They need the ``plot`` extra."""

from .._extras import require

require("matplotlib", "plot")

from ._animation import animate
from ._dendrogram import dendrogram
from ._heatmap import Heatmap, heatmap
from ._scores import scores

__all__ = ["Heatmap", "animate", "dendrogram", "heatmap", "scores"]
