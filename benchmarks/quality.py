"""How well the methods that make a claim about quality recover known groups."""

import hac_rs
import inputs
import numpy as np
from hac_rs.aggregations import CodingLength, GraphDegree, SameDistribution
from sklearn.cluster import BisectingKMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

THREE = np.repeat(np.arange(3), 200)


def lines(random):
    directions = random.normal(size=(3, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions[THREE] * random.uniform(-1, 1, (600, 1)) + 0.01 * random.normal(size=(600, 3))


def spreads(random, centres=((0, 0), (2, 0), (8, 0))):
    widths = np.array([0.1, 0.5, 3])[THREE, None]
    return np.array(centres)[THREE] + widths * random.normal(size=(600, 2))


def overlapping_spreads(random):
    return spreads(random, ((0, 0), (2, 0), (0, 3)))


def apart(random):
    return 8 * np.eye(10)[THREE] + random.normal(size=(600, 10))


def linkages():
    X, digits = load_digits(return_X_y=True)
    for method in (GraphDegree(), "ward"):
        score = normalized_mutual_info_score(digits, hac_rs.agglomerate(X, method).cut(10))
        print(f"digits, {method}: NMI {score:.4f}")
    for draw, model in (
        (lines, CodingLength(0.01)),
        (spreads, SameDistribution()),
        (overlapping_spreads, SameDistribution()),
        (apart, SameDistribution()),
    ):
        for method in (model, "ward"):
            trees = (
                hac_rs.agglomerate(draw(np.random.default_rng(seed)), method) for seed in range(10)
            )
            score = np.mean([adjusted_rand_score(THREE, tree.cut(3)) for tree in trees])
            print(f"{draw.__name__}, {method}: ARI {score:.3f}")
    X = inputs.blobs(10**6, 10)
    labels = hac_rs.bisecting_kmeans(X, stop_clusters=100).cut(100)
    squares = sum((labels == k).sum() * X[labels == k].var(axis=0).sum() for k in range(100))
    ratio = squares / BisectingKMeans(100, random_state=0).fit(X).inertia_
    print(f"bisecting k-means: {ratio:.4f} of scikit-learn's sum of squares")


def best_f1(truth, labels):
    table = contingency_matrix(truth, labels)
    return (2 * table / (table.sum(axis=0) + table.sum(axis=1, keepdims=True))).max(axis=1)


def halx():
    random = inputs.rng()
    groups = random.choice(6, 30_000, p=[0.3, 0.25, 0.2, 0.14, 0.1, 0.01])
    labels = hac_rs.HALx().fit_predict(
        2 * random.normal(size=(6, 30))[groups] + random.normal(size=(30_000, 30))
    )
    score, least = adjusted_rand_score(groups, labels), best_f1(groups, labels).min()
    print(f"Gaussian groups: ARI {score:.3f}, least F1 {least:.3f}")
    X, populations = inputs.t_cells()
    default, best, f1 = [], [], []
    for seed in range(5):
        model = hac_rs.HALx(random_state=seed).fit(X)
        cuts = [model.predict(X, n_clusters=k) for k in range(2, model.tree_.n_leaves + 1)]
        default.append(adjusted_rand_score(populations, model.labels_))
        best.append(
            max(adjusted_rand_score(populations, labels) for labels in [model.labels_, *cuts])
        )
        f1.append(
            [
                best_f1(populations, model.labels_),
                np.max([best_f1(populations, labels) for labels in cuts], axis=0),
            ]
        )
    for name, scores in (("default", default), ("best", best)):
        print(f"T cells, {name}: mean ARI {np.mean(scores):.3f} of {np.round(scores, 3)}")
    print("shares", (np.unique(populations, return_counts=True)[1] / len(X)).round(3))
    print("F1 by default, and at each population's best resolution\n", np.mean(f1, axis=0).round(2))


linkages()
halx()
