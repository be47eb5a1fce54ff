"""Draw the README's chart from the tables in docs/benchmarks.md."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"
SHOWN = [
    "average, 20,000 as distances",
    "average, 20,000 × 10",
    "single, 1,000,000 × 2 uniform",
    "ward, 50,000 × 10",
    "centroid, 50,000 × 2",
    "average, 20,000 TF-IDF rows",
    "ward on a 273,280-pixel grid",
]


def seconds(cell):
    number, unit = cell.split(",")[0].split()
    return float(number) * {"s": 1, "ms": 1e-3}[unit]


lines = (DOCS / "benchmarks.md").read_text(encoding="utf-8").splitlines()
rows = {cells[0]: cells for line in lines if (cells := line.strip("| ").split(" | "))}
figure, ax = plt.subplots(figsize=(9, 3.8), layout="constrained")
for place, name in enumerate(SHOWN):
    _, ours, peer, theirs, *_ = rows[name]
    for offset, who, cell, colour in ((-0.2, "hac-rs", ours, "C0"), (0.2, peer, theirs, "0.7")):
        bar = ax.barh(place + offset, seconds(cell), height=0.38, color=colour)
        ax.bar_label(bar, [f"{who}, {cell.split(',')[0]}"], padding=3, fontsize=8)
ax.set_yticks(range(len(SHOWN)), SHOWN)
ax.set(xlabel="seconds", xmargin=0.3)
ax.invert_yaxis()
ax.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "images" / "benchmarks.png", dpi=100)
