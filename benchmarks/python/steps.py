"""RSGD written in Python: its step beside Pymanopt's and the built-in one, and a callback's cost.

`just python-steps` runs it, with benchmarks/peers on the path for the steps by hand on Pymanopt's
geometry. Name a file of Kylberg's covariances to add that case.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from threadpoolctl import threadpool_limits
from with_pymanopt import Pymanopt

import rmo

BATCH_SIZE = 128
STEPS = 300
ROUNDS = 9
"""The contenders take turns, and the median of the rounds counts."""


class Sgd(rmo.Optimizer):
    def step(self, oracle: rmo.Oracle, point: Any, rate: float) -> Any:
        return oracle.manifold.retraction(point, -rate * oracle.gradient(point))


class Idle(rmo.Optimizer):
    def step(self, oracle: rmo.Oracle, point: Any, rate: float) -> Any:
        return point


def step_us(task: Any, optimizers: list[Any], **flags: Any) -> dict[str, float]:
    rows = rmo.bench(task, optimizers, seeds=1, reference="none", quiet=True, **flags).summary
    return dict(zip(rows.optimizer, rows.step_us, strict=True))


def training_split(data: str) -> tuple[Any, Any]:
    """The samples and the labels that rmo trains on."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "data.h5")
        command = [sys.executable, "-m", "rmo", "data", "import", data, "--out", str(file)]
        subprocess.run(command, check=True, capture_output=True)
        with h5py.File(file) as stored:
            x = stored["train/x"][()].astype(float)
            x *= stored["train/x"].attrs.get("scale_factor", 1.0)
            return x, np.unique(stored["train/y"][()], return_inverse=True)[1]


def beside_pymanopt(task: str, data: str, lr: float, **options: int) -> str:
    x, labels = training_split(data)
    if task == "pca":
        x = x.reshape(len(x), -1)
        x -= x.mean(0)
        start = rmo.Grassmann(x.shape[1], options["rank"]).random_point(0)
    else:
        start = np.tile(np.eye(x.shape[1]), (labels.max() + 1, 1, 1))
    peer = Pymanopt(task, x, labels, start, lr)
    batches = np.random.default_rng(0).integers(len(x), size=(STEPS, BATCH_SIZE))
    rounds = []
    for _ in range(ROUNDS):
        flags = {"data": data, "lr": lr, "steps": STEPS, "batch_size": BATCH_SIZE, **options}
        times = step_us(task, [Sgd, "rsgd"], **flags)
        began = time.perf_counter()
        peer.run(batches)
        rounds.append((times["rsgd"], times["Sgd"], 1e6 * (time.perf_counter() - began) / STEPS))
    rust, python, pymanopt = map(statistics.median, zip(*rounds, strict=True))
    cells = f"{rust:.0f} | {python:.0f} | {pymanopt:.0f} | {pymanopt / python:.1f}×"
    return f"| `{task}`, {Path(data).stem} | {cells} |"


def callbacks() -> str:
    """On points so small that their copies cost nothing."""
    flags = {"lr": 1e-6, "steps": 20_000, "repeats": 3}
    tiny = step_us("pca", [Idle, Sgd, "rsgd"], data="synthetic:n=64,d=2", rank=1, **flags)
    level = rmo.Task("level", rmo.Euclidean(2), loss=lambda m: m @ m, gradient=lambda m: 2 * m)
    return (
        f"A call of `step`: {tiny['Idle']:.1f} µs\n"
        f"RSGD's three calls and two NumPy operations: {tiny['Sgd'] - tiny['rsgd']:.1f} µs\n"
        f"A built-in step on a loss in Python, with all it does: "
        f"{step_us(level, ['rsgd'], **flags)['rsgd']:.1f} µs"
    )


if __name__ == "__main__":
    threadpool_limits(1)
    print("| µs for a step | Built in | In Python | Pymanopt | Lead |\n|---|--:|--:|--:|--:|")
    for covariances in [*sys.argv[1:], "texture-covariances"]:
        print(beside_pymanopt("clustering", covariances, 0.1))
    print(beside_pymanopt("pca", "mnist-10k", 1e-3, rank=32))
    print(f"\n{callbacks()}")
