"""Times each task at its usual size, and with each of its sizes ten times as large.

A job is one run of RSGD at the task's default budget, from an empty cache. So beside the run it
holds all that a user also waits for: the data, the reference, evaluation and the report.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

Sizes = dict[str, int]
"""Keys of generated data, and options that start with `--`."""

FEATURES = {"n": 1344, "d": 128, "classes": 28}
METRIC = {"n": 1500, "d": 19, "classes": 7}
RATINGS = {"n": 400, "d": 1024, "--rank": 10}
USUAL: dict[str, Sizes] = {
    "pca": {"n": 10_000, "d": 784, "--rank": 32},
    "eigenvector": {"n": 10_000, "d": 784, "--rank": 1},
    "clustering": {"n": 3584, "d": 5, "classes": 28},
    "barycenter": {"n": 2700, "d": 8},
    "faces": {"n": 400, "d": 1024, "classes": 40},
    "texture": {"n": 1344, "d": 280, "classes": 28},
    "similarity": {"n": 1500, "d": 128, "classes": 10},
    "reid": {**FEATURES, "--rank": 12},
    "few-shot": FEATURES,
    "completion": RATINGS,
    "low-rank": RATINGS,
    "cca": {"n": 10_000, "d": 784, "--rank": 10},
    "max-cut": {"n": 300, "--rank": 25},
    "synchronization": {"n": 300, "d": 3},
    "phase-retrieval": {"n": 1000, "d": 64},
    "embedding": {"n": 1182, "--dimension": 5},
    "gmml": METRIC,
    "mmc": METRIC,
    "lmnn": METRIC,
    "itml": METRIC,
    "brascamp-lieb": {"n": 40, "d": 8},
    "procrustes": {"n": 2000, "d": 20},
    "ica": {"n": 5000, "d": 10},
    "tyler": {"n": 16_000, "d": 16},
    "diagonalization": {"n": 2700, "d": 8},
    "mixture": {"n": 16_000, "d": 16, "classes": 4},
    "network": {"n": 10_000, "d": 784, "classes": 10, "--hidden": 64},
}
"""About the sizes of each task's default data."""

IN_PYTHON = """
import sys, rmo
keywords = {name[2:]: value for name, value in zip(sys.argv[2::2], sys.argv[3::2])}
rmo.bench(keywords.pop("task"), [keywords.pop("optimizers")], **keywords).curves
"""


def job(command: list[str], task: str, sizes: Sizes, limit: float) -> str:
    """The seconds of the whole job and of its run, and its peak memory."""
    keys = ",".join(f"{name}={size}" for name, size in sizes.items() if name[0] != "-")
    flags = [str(word) for pair in sizes.items() if pair[0][0] == "-" for word in pair]
    with tempfile.TemporaryDirectory() as folder:
        flags += ["--task", task, "--data", f"synthetic:{keys}", "--out", f"{folder}/out"]
        flags += ["--optimizers", "rsgd", "--lr", "0.01", "--seeds", "1"]
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, "bench", *flags],
            env={**os.environ, "RMO_CACHE_DIR": f"{folder}/cache"},
            stdout=subprocess.DEVNULL,
        )
        timer = threading.Timer(limit, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        timer.cancel()
        seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1000
        if status != 0:
            outcome = f"over {limit:.0f}" if seconds > limit else "failed"
            return f"{outcome} | | {megabytes:.0f}"
        with Path(folder, "out/runs.csv").open() as file:
            run = float(next(csv.DictReader(file))["wall_s"] or "nan")
    return f"{seconds:.2f} | {run:.2f} | {megabytes:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(USUAL))
    parser.add_argument("--rmo", default="target/release/rmo")
    parser.add_argument("--python", action="store_true", help="through this Python's rmo.bench")
    parser.add_argument("--limit", type=float, default=60, help="the most seconds of one job")
    args = parser.parse_args()
    command = [sys.executable, "-c", IN_PYTHON] if args.python else [args.rmo]
    print("| Task | Sizes | Whole job, s | Its run, s | Memory, MB |\n|---|---|--:|--:|--:|")
    for task in args.tasks:
        usual = USUAL[task]
        label = " ".join(f"{name.lstrip('-')}={size}" for name, size in usual.items())
        print(f"| `{task}` | {label} | {job(command, task, usual, args.limit)} |", flush=True)
        for name, size in usual.items():
            figures = job(command, task, {**usual, name: 10 * size}, args.limit)
            print(f"| | {name.lstrip('-')}={10 * size} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
