"""Choose a number of clusters for the wine data, and draw its clustered heat map."""

import hac_rs
from sklearn.datasets import load_wine

wine = load_wine(as_frame=True)
table = (wine.data - wine.data.mean()) / wine.data.std()

tree = hac_rs.agglomerate(table, "ward").optimal_leaf_order(table)
count = tree.suggest_clusters(table, by="silhouette").n_clusters

strips = {"cultivar": wine.target, "cluster": tree.cut(count)}
hac_rs.plot.heatmap(table, row_tree=tree, row_colors=strips, center=0).figure.savefig("wine.png")
print(f"{count} clusters, saved as wine.png")
