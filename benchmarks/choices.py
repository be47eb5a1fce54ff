"""How ``algorithm="auto"`` compares with the best forced algorithm, over a grid of jobs."""

import itertools
import time

import hac_rs
import inputs

# An algorithm that has taken this many times the best is not tried on the next size.
HOPELESS = 6


def seconds(X, method, algorithm):
    times = []
    while len(times) < 5 and sum(times) < 0.4:
        start = time.perf_counter()
        hac_rs.linkage(X, method, algorithm=algorithm)
        times.append(time.perf_counter() - start)
    return min(times)


ratios = []
for dim, method in itertools.product(
    (2, 6, 12, 32, 128), ("single", "complete", "average", "ward", "centroid")
):
    rivals = [
        "heap" if method == "centroid" else "mst" if method == "single" else "chain",
        "tiled",
    ] + ["kdtree"] * (dim < 100)
    for n in (2500, 7000, 20_000):
        X = inputs.blobs(n, dim, centres=5)
        chosen = hac_rs.plan(X, method).algorithm
        times = {
            algorithm: seconds(X, method, algorithm)
            for algorithm in dict.fromkeys([*rivals, chosen])
        }
        rivals = [
            algorithm for algorithm in rivals if times[algorithm] < HOPELESS * min(times.values())
        ]
        ratios.append(times[chosen] / min(times.values()))
        shown = ", ".join(f"{algorithm} {1000 * taken:.3g}" for algorithm, taken in times.items())
        print(f"{method} {n} × {dim}: {chosen} {ratios[-1]:.2f}; ms: {shown}", flush=True)
close = sum(ratio <= 1.3 for ratio in ratios)
print(f"within 1.3 of the best in {close} of {len(ratios)}; at worst {max(ratios):.2f}")
