"""Merging the seed clusters that a classifier tells apart least well."""

import heapq
import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_val_score

from ._seeds import Cluster, Seed

_LINKS = 4
# A score comes from about this many points of each side.
_MOST_POINTS = 5000


class Learners(NamedTuple):
    """The classifier that scores a pair of cores, and the one that a node keeps."""

    scoring: Any
    kept: Any


class Hierarchy(NamedTuple):
    matrix: NDArray[np.float64]
    scores: NDArray[np.float64]
    # By merge: a classifier that gives 0 for its first child and 1 for its second.
    classifiers: list[Any]


def _merge(
    sample: NDArray[np.float64], clusters: list[Cluster], learners: Learners, seed: int
) -> Hierarchy:
    cores = [cluster.core for cluster in clusters]
    count, random = len(cores), np.random.default_rng(seed)
    centres = np.array([sample[core].mean(axis=0) for core in cores])
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)
    nearest = np.argsort(gaps + np.diag(np.full(count, np.inf)), axis=1)[
        :, : min(_LINKS, count - 1)
    ]
    is_linked = np.zeros((count, count), bool)
    is_linked[np.arange(count)[:, None], nearest] = True
    is_linked |= is_linked.T
    # By node, while it lives: its seeds.
    live = {node: [node] for node in range(count)}

    def training_set(sides: list[list[NDArray[np.int64]]]) -> tuple[NDArray[Any], NDArray[Any]]:
        rows = [np.concatenate(side) for side in sides]
        return sample[np.concatenate(rows)], np.repeat([0, 1], [len(side) for side in rows])

    def drawn(seeds: list[int]) -> list[NDArray[np.int64]]:
        # Each seed has the same allowance, so a rare one is not lost in a large cluster.
        allowance = max(50, _MOST_POINTS // len(seeds))
        return [random.permutation(cores[k])[:allowance] for k in seeds]

    def separability(pair: tuple[int, int]) -> float:
        accuracies = cross_val_score(
            learners.scoring,
            *training_set([drawn(live[node]) for node in pair]),
            cv=StratifiedKFold(5, shuffle=True, random_state=seed),
            scoring="balanced_accuracy",
            error_score="raise",
        )
        return float(accuracies.mean())

    known: dict[tuple[int, int], float] = {}
    rows, scores, classifiers = [], [], []
    for node in range(count, 2 * count - 1):
        pairs = [(a, b) for a in live for b in live if a < b]
        pairs = [(a, b) for a, b in pairs if is_linked[np.ix_(live[a], live[b])].any()] or pairs
        known |= {pair: separability(pair) for pair in pairs if pair not in known}
        # Of pairs that are equally separable, the nearest goes first.
        a, b = min(
            pairs, key=lambda pair: (known[pair], gaps[np.ix_(live[pair[0]], live[pair[1]])].mean())
        )
        # It will label the points at the border too, so it learns from all the members.
        sides = [[clusters[k].members for k in live[child]] for child in (a, b)]
        classifiers.append(clone(learners.kept).fit(*training_set(sides)))
        live[node] = live.pop(a) + live.pop(b)
        rows.append([a, b, node - count + 1, len(live[node])])
        scores.append(known[a, b])
    return Hierarchy(np.array(rows, dtype=float).reshape(-1, 4), np.array(scores), classifiers)


def merge_seeds(
    sample: NDArray[np.float64], seeds: list[Seed], learners: Learners, random_state: int
) -> Hierarchy:
    """One tree whose leaves are the seeds' parts, in order.

    Parts merge first, within their seeds. They are scored on all their points and not on cores, so
    only one that truly stands apart passes the threshold.
    """
    inner = [_merge(sample, seed.parts, learners, random_state) for seed in seeds]
    outer = _merge(sample, [seed.whole for seed in seeds], learners, random_state)
    # For each hierarchy, the number in the whole tree of each of its nodes so far.
    starts = np.cumsum([0, *(len(seed.parts) for seed in seeds)]).tolist()
    numbers = [list(range(start, end)) for start, end in itertools.pairwise(starts)]
    rows: list[list[int]] = []
    sizes, scores, classifiers = [1] * starts[-1], [], []

    def replay(hierarchy: Hierarchy, nodes: list[int], step: int) -> None:
        a, b = (nodes[int(child)] for child in hierarchy.matrix[step, :2])
        nodes.append(len(sizes))
        sizes.append(sizes[a] + sizes[b])
        rows.append([a, b, len(rows) + 1, sizes[-1]])
        scores.append(hierarchy.scores[step])
        classifiers.append(hierarchy.classifiers[step])

    queues = [
        [(score, k, step) for step, score in enumerate(part.scores)] for k, part in enumerate(inner)
    ]
    for _, k, step in heapq.merge(*queues):
        replay(inner[k], numbers[k], step)
    tops = [nodes[-1] for nodes in numbers]
    for step in range(len(outer.scores)):
        replay(outer, tops, step)
    return Hierarchy(np.array(rows, dtype=float).reshape(-1, 4), np.array(scores), classifiers)
