"""Times one RSGD step of rmo and its peers side by side, on one core and the same data.

A time is reported only after the peers agree with rmo on a step.
They take turns, and each is given its fastest round.
Run it with `just peers`, which pins the peers' versions and sets their threads to one.
"""

import argparse
import csv
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import problems
import torch
from problems import Array, Problem
from scipy.optimize import linear_sum_assignment
from with_geoopt import Geoopt
from with_jax import RETRACTIONS, Jax
from with_pymanopt import Pymanopt, transposed

ROUNDS = 9
SECONDS_PER_ROUND = 0.05


class Rmo:
    """The command line on one problem."""

    def __init__(self, binary: Path, problem: Problem, folder: Path) -> None:
        self.binary, self.problem, self.folder = binary, problem, folder
        self.data = folder / "data.h5"
        problem.write(self.data)

    def call(self, command: str, flags: str, out: Path) -> None:
        words = [command, "--task", self.problem.task, "--data", str(self.data), "--out", str(out)]
        subprocess.run(
            [self.binary, *words, *self.problem.flags, *flags.split()],
            env={**os.environ, "RMO_CACHE_DIR": str(self.folder / "cache")},
            check=True,
            capture_output=True,
        )

    def bench(self, flags: str) -> tuple[dict[str, str], Path]:
        out = Path(tempfile.mkdtemp(dir=self.folder))
        self.call("bench", f"--seeds 1 {flags}", out)
        with (out / "summary.csv").open() as file:
            return next(csv.DictReader(file)), out

    def tuned_lr(self, steps: int) -> float:
        """A step size that users would run with. Longer steps cost rmo more, and the peers not."""
        flags = f"--steps {steps} --batch-size {self.problem.batch} --schedule constant --trials 8"
        row, _ = self.bench(f"--optimizers rsgd {flags}")
        return float(row["hyperparameters"].split()[0].removeprefix("lr="))

    def full_batch(self, lr: float, steps: int) -> tuple[float, Array]:
        flags = f"--lr {lr} --steps {steps} --batch-size {len(self.problem.x)} --save-solutions"
        row, out = self.bench(f"--optimizers rsgd {flags}")
        with h5py.File(out / "solutions.h5") as file:
            saved = file[f"{self.problem.task}/data/rsgd/0"]
            return float(row["train_loss"]), self.problem.point(saved)

    def step_us(self, flags: str, steps: int) -> float:
        row, _ = self.bench(f"{flags} --steps {steps} --batch-size {self.problem.batch}")
        return float(row["step_us"])


def retract(task: str, point: Array, step: Array) -> Array:
    """rmo's retractions, to turn a peer's gradient into the point that rmo should reach."""
    if task in ("pca", "faces"):
        u, _, vt = np.linalg.svd(point + step, full_matrices=False)
        return np.asarray(u @ vt)
    if task == "few-shot":
        room, length = 1 - (point**2).sum(1)[:, None], np.linalg.norm(step, axis=1)[:, None]
        w = np.tanh(length / room) * step / length
        inner, square = (point * w).sum(1)[:, None], (w * w).sum(1)[:, None]
        top = (1 + 2 * inner + square) * point + room * w
        return np.asarray(top / (1 + 2 * inner + (1 - room) * square))
    factor = np.linalg.cholesky(point)
    whitener = np.linalg.inv(factor)
    values, vectors = np.linalg.eigh(whitener @ step @ transposed(whitener))
    half = factor @ vectors
    return np.asarray((half * np.exp(values)[..., None, :]) @ transposed(half))


def agreeing_peers(rmo: Rmo, lr: float) -> list[Pymanopt | Geoopt]:
    """Both peers, started where rmo is after two full steps, and checked against its third."""
    task, x, y = rmo.problem.task, rmo.problem.features(), rmo.problem.y
    assert y is not None
    (loss, point), (_, following) = rmo.full_batch(lr / 4, 2), rmo.full_batch(lr / 4, 3)
    if task == "few-shot":
        # The episode, with its classes in the order that rmo drew them in.
        classes = x[::6]
        order = linear_sum_assignment(point @ classes.T, maximize=True)[1]
        x, y = np.repeat(classes[order], 5, axis=0), np.repeat(np.arange(5), 5)
    peers: list[Pymanopt | Geoopt] = [
        Pymanopt(task, x, y, point, lr),
        Geoopt(task, x, y, point, lr),
    ]
    for peer in peers:
        their_loss, gradient = peer.at_start(np.arange(len(x)))
        miss = np.linalg.norm(retract(task, point, -lr / 4 * gradient) - following)
        if abs(their_loss / loss - 1) > 1e-9 or miss > 1e-6 * np.linalg.norm(following - point):
            raise SystemExit(f"{type(peer).__name__} disagrees on {task} {rmo.problem.label}")
    return peers


def microseconds(work: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    work()
    return 1e6 * (time.perf_counter() - start) / count


def agreeing_jax(rmo: Rmo, lr: float) -> list[Jax]:
    """JAX in both precisions, started and checked likewise."""
    task, x, y = rmo.problem.task, rmo.problem.features(), rmo.problem.y
    assert y is not None
    (_, point), (_, following) = rmo.full_batch(lr / 4, 2), rmo.full_batch(lr / 4, 3)
    theirs = Jax(task, x, y, point, lr / 4, np.float64).run(np.arange(len(x))[None])
    if not np.linalg.norm(theirs - following) <= 1e-6 * np.linalg.norm(following - point):
        raise SystemExit(f"JAX disagrees on {task} {rmo.problem.label}")
    return [Jax(task, x, y, point, lr, dtype) for dtype in (np.float64, np.float32)]


def side_by_side(rmo: Rmo, beside_jax: bool) -> str:
    problem, rng = rmo.problem, np.random.default_rng(0)
    estimate = rmo.step_us("--optimizers rsgd --lr 1e-9", 3)
    steps = int(np.clip(1e6 * SECONDS_PER_ROUND / estimate, 4, 200))
    lr = rmo.tuned_lr(steps)
    peers = agreeing_jax(rmo, lr) if beside_jax else agreeing_peers(rmo, lr)
    batches = np.array([rng.permutation(len(problem.x))[: problem.batch] for _ in range(steps)])
    rounds = [
        [
            rmo.step_us(f"--optimizers rsgd --lr {lr}", steps),
            *(microseconds(partial(peer.run, batches), steps) for peer in peers),
        ]
        for _ in range(ROUNDS)
    ]
    ours, *theirs = (min(times) for times in zip(*rounds, strict=True))
    batch = "" if problem.task == "few-shot" else problem.batch
    times = " | ".join(f"{each:.{1 if each < 100 else 0}f}" for each in (ours, *theirs))
    leads = " | ".join(f"{each / ours:.2f}×" for each in (theirs if beside_jax else [min(theirs)]))
    return f"| `{problem.task}` | {problem.label} | {batch} | {times} | {leads} |"


def dense_step(rmo: Rmo) -> str:
    """A whole step of RMO with dense weights, beside NumPy's sixteen f32 products alone."""
    rows, columns = (int(size) for size in rmo.problem.label.split("×"))
    checkpoint, rng = rmo.folder / "dense.h5", np.random.default_rng(0)
    rmo.call("train", "--steps 10 --weights dense --scheme implicit --outer-steps 1", checkpoint)
    weights = rng.standard_normal((16, rows, rows), dtype=np.float32)
    x = rng.standard_normal((rows, columns), dtype=np.float32)
    rounds = [
        (
            rmo.step_us(f"--optimizers rmo --checkpoint {checkpoint}", 100),
            microseconds(lambda: [w @ x for _ in range(20) for w in weights], 20),
        )
        for _ in range(ROUNDS)
    ]
    ours, theirs = (min(times) for times in zip(*rounds, strict=True))
    return f"| `{rmo.problem.task}` | {rmo.problem.label} | {ours:.0f} | {theirs:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", choices=["headline", "wide", "dense"], default="headline")
    parser.add_argument("--rmo", type=Path, default=Path("target/release/rmo"))
    parser.add_argument("--task", help="only this task")
    parser.add_argument("--jax", action="store_true", help="in place of Pymanopt and Geoopt")
    args = parser.parse_args()
    torch.set_num_threads(1)
    # JAX has no setting for its threads.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    chosen = problems.wide() if args.set == "wide" else problems.headline()
    if args.set == "dense":
        chosen = [problem for problem in chosen if problem.task in ("pca", "faces")]
        print("| Task | Size | rmo, µs | NumPy's products, µs |\n|---|---|--:|--:|")
    elif args.jax:
        chosen = [
            replace(each, flags=[*each.flags, "--retraction", RETRACTIONS[each.task]])
            for each in chosen
            if each.task in RETRACTIONS
        ]
        print("| Task | Size | Batch | rmo, µs | JAX, µs | JAX in f32, µs | Lead | Over f32 |")
        print("|---|---|--:|--:|--:|--:|--:|--:|")
    else:
        print("| Task | Size | Batch | rmo, µs | Pymanopt, µs | Geoopt, µs | Lead |")
        print("|---|---|--:|--:|--:|--:|--:|")
    for problem in (each for each in chosen if args.task in (None, each.task)):
        with tempfile.TemporaryDirectory() as folder:
            rmo = Rmo(args.rmo, problem, Path(folder))
            row = dense_step(rmo) if args.set == "dense" else side_by_side(rmo, args.jax)
            print(row, flush=True)


if __name__ == "__main__":
    main()
