"""The table of rmo beside Pymanopt and Geoopt."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from problems import Array
from with_geoopt import Geoopt
from with_pymanopt import Pymanopt, transposed
from with_rmo import Rmo, fastest, microseconds, print_header, print_row, random_batches, time_cell

MAX_STEPS = 200


def retract(task: str, point: Array, step: Array) -> Array:
    """rmo's retractions, to turn a peer's gradient into the point that rmo should reach."""
    if task in ("pca", "faces"):
        u, _, vt = np.linalg.svd(point + step, full_matrices=False)
        return np.asarray(u @ vt)
    if task == "few-shot":
        slack, length = 1 - (point**2).sum(1)[:, None], np.linalg.norm(step, axis=1)[:, None]
        w = np.tanh(length / slack) * step / length
        inner, square = (point * w).sum(1)[:, None], (w * w).sum(1)[:, None]
        top = (1 + 2 * inner + square) * point + slack * w
        return np.asarray(top / (1 + 2 * inner + (1 - slack) * square))
    factor = np.linalg.cholesky(point)
    whitener = np.linalg.inv(factor)
    values, vectors = np.linalg.eigh(whitener @ step @ transposed(whitener))
    half = factor @ vectors
    return np.asarray((half * np.exp(values)[..., None, :]) @ transposed(half))


def agreeing_peers(rmo: Rmo, lr: float) -> list[Pymanopt | Geoopt]:
    """Both peers, started where rmo is after two full steps, and checked against its third."""
    problem = rmo.problem
    task, x, y = problem.task, problem.features(), problem.labels()
    (loss, second), (_, third) = rmo.full_batch(lr / 4, 2), rmo.full_batch(lr / 4, 3)
    point, following = problem.point(second), problem.point(third)
    peers: list[Pymanopt | Geoopt] = [
        Pymanopt(task, x, y, point, lr),
        Geoopt(task, x, y, point, lr),
    ]
    for peer in peers:
        their_loss, gradient = peer.at_start(np.arange(len(x)))
        miss = np.linalg.norm(retract(task, point, -lr / 4 * gradient) - following)
        if abs(their_loss / loss - 1) > 1e-9 or miss > 1e-6 * np.linalg.norm(following - point):
            raise SystemExit(f"{type(peer).__name__} disagrees on {problem}")
    return peers


def print_table(cases: Iterable[Rmo]) -> None:
    torch.set_num_threads(1)
    print_header(["rmo, µs", "Pymanopt, µs", "Geoopt, µs", "Lead"])
    for rmo in cases:
        steps = rmo.steps_per_round(MAX_STEPS)
        lr, batches = rmo.tuned_lr(steps), random_batches(rmo.problem, steps)
        runs = [partial(peer.run, batches) for peer in agreeing_peers(rmo, lr)]
        timers = [partial(microseconds, run, steps) for run in runs]
        ours, *theirs = fastest([partial(rmo.step_us, "rsgd", f"--lr {lr}", steps), *timers])
        print_row(rmo.problem, [*map(time_cell, [ours, *theirs]), f"{min(theirs) / ours:.2f}×"])
