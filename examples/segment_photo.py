"""Cut a photograph into contiguous regions of similar colour."""

import hac_rs
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import grid_to_graph

photo = load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3)

tree = hac_rs.agglomerate(pixels, "ward", connectivity=grid_to_graph(*photo.shape[:2]))
regions = tree.cut(n_clusters=200)

means = np.array([np.bincount(regions, channel) for channel in pixels.T]) / np.bincount(regions)
plt.imsave("regions.png", means.T[regions].reshape(photo.shape).astype(np.uint8))
print(f"{len(pixels):,} pixels in 200 regions, saved as regions.png")
