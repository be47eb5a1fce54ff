"""Cluster scikit-learn's handwritten digits, and save the dendrogram."""

import time

import hac_rs
import numpy as np
from sklearn.datasets import load_digits

images, digits = load_digits(return_X_y=True)

start = time.perf_counter()
tree = hac_rs.agglomerate(images, "ward")
print(f"{tree} in {1000 * (time.perf_counter() - start):.0f} ms\n")

labels = tree.cut(n_clusters=10, order="leaves")
print("cluster  size  commonest digit")
for label, size in enumerate(tree.summarize(labels)["size"]):
    counts = np.bincount(digits[labels == label])
    print(f"{label:7} {size:5}  {counts.argmax()} ({counts.max() / size:.0%})")

ax = tree.plot(n_clusters=10)
ax.set_title("Ward's linkage on 1,797 handwritten digits")
ax.figure.savefig("dendrogram.png", dpi=100)
print("\nThe dendrogram is in dendrogram.png.")
