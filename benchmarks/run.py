"""Run us and the peers side by side, each in a fresh process, and print Markdown tables.

python benchmarks/run.py [--ours] [group or part of a name ...]
"""

import argparse
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from cases import GROUPS, OwnTime

# A call runs three times unless that takes long, and a short call runs for a while.
LONG_SECONDS, SHORT_SECONDS = 5, 0.2
HEADER = "| work | ours | peer | theirs | speed-up | target |\n|---|---|---|---|---|---|"


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def signature(result):
    """What must be the same on both sides: the heights in order, or a sample of the distances."""
    if isinstance(result, tuple):
        return np.sort(result[0])
    values = np.asarray(
        result.to_scipy_linkage() if hasattr(result, "to_scipy_linkage") else result
    )
    return np.sort(values[:, 2]) if values.ndim == 2 else values[::101]


def measure(group, index, side):
    """The best time, the bytes added at the peak of the first call, and the signature."""
    case = GROUPS[group][index]
    data, contender, times = case.data(), getattr(case, side), []
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    spent = 0
    while spent < (LONG_SECONDS if len(times) < 3 else SHORT_SECONDS):
        result, start = None, time.perf_counter()
        result = contender(data)
        times.append(result if isinstance(result, OwnTime) else time.perf_counter() - start)
        spent += times[-1]
        if len(times) == 1:
            added = resident("VmHWM") - before
        if isinstance(result, OwnTime):
            break
    return float(min(times)), added, signature(result) if case.agree else None


def in_fresh_process(*job):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *job).result()


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def figure(number):
    return f"{number:.3g}" if number < 999 else f"{number:,.0f}"


def cell(seconds, added, _):
    return f"{duration(seconds)}, {added / 1e6:,.0f} MB"


def row(group, index, only_ours):
    case, ours = GROUPS[group][index], in_fresh_process(group, index, "ours")
    if only_ours:
        return f"| {case.name} | {cell(*ours)} |"
    peer = in_fresh_process(group, index, "peer")
    if case.agree:
        np.testing.assert_allclose(ours[2], peer[2], rtol=1e-7, atol=1e-12, err_msg=case.name)
    ratio = peer[0] / ours[0]
    target = (
        "" if case.target is None else f"{case.target:.3g}" + " (missed)" * (ratio < case.target)
    )
    cells = [case.name, cell(*ours), case.peer_name, cell(*peer), figure(ratio), target]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", action="store_true", help="leave the peers out")
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    for group, cases in GROUPS.items():
        wanted = [
            k
            for k, case in enumerate(cases)
            if any(word == group or word in case.name for word in arguments.words or [""])
        ]
        if wanted:
            print(f"\n### {group}\n\n{HEADER}")
        for index in wanted:
            try:
                print(row(group, index, arguments.ours), flush=True)
            except (FileNotFoundError, ImportError) as error:
                print(f"| {cases[index].name} | skipped: {error} |", flush=True)


if __name__ == "__main__":
    main()
