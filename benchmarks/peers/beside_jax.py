"""The tables of rmo beside JAX in each precision, and beside the machine's peak."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import jax
import jax_graphs
import jax_spd
import jax_stiefel
import numpy as np
import peak
from problems import Array, Problem
from with_jax import COMPILER_OPTIONS, Descent, Jax, Point, entries
from with_rmo import (
    MIN_STEPS,
    SECONDS_PER_ROUND,
    Rmo,
    fastest,
    microseconds,
    print_header,
    print_row,
    random_batches,
    steps_in,
    time_cell,
)

Times = dict[str, tuple[float, float]]
"""For each precision, the microseconds of a step of rmo and of JAX."""

TASKS: dict[str, tuple[Callable[[Problem], Descent], str | None]] = {
    "pca": (jax_stiefel.pca, "qr"),
    "faces": (jax_stiefel.faces, "qr"),
    "eigenvector": (jax_stiefel.eigenvector, None),
    "procrustes": (jax_stiefel.procrustes, "qr"),
    "ica": (jax_stiefel.ica, "qr"),
    "diagonalization": (jax_stiefel.diagonalization, "qr"),
    "cca": (jax_stiefel.cca, "qr"),
    "network": (jax_stiefel.network, "qr"),
    "phase-retrieval": (jax_stiefel.phase_retrieval, None),
    "low-rank": (jax_stiefel.low_rank, None),
    "clustering": (jax_spd.clustering, "second-order"),
    "similarity": (jax_spd.similarity, "second-order"),
    "barycenter": (jax_spd.barycenter, "second-order"),
    "tyler": (jax_spd.tyler, "second-order"),
    "mixture": (jax_spd.mixture, "second-order"),
    "max-cut": (jax_graphs.max_cut, None),
    "synchronization": (jax_graphs.synchronization, None),
    "few-shot": (jax_graphs.few_shot, None),
    "embedding": (jax_graphs.embedding, None),
}
"""Each task's step, and the retraction that is cheapest in JAX if that is not rmo's default."""

MAX_STEPS = 2000
"""Enough that the cost of calling the compiled loop is lost in that of its steps."""
SECONDS_PER_ROW = 3
"""rmo also evaluates each run, which on large problems takes far longer than the steps."""
PRECISIONS: dict[str, type[np.floating]] = {"f64": np.float64, "f32": np.float32}
RMO_FLAGS = {"f64": "", "f32": "--precision f32"}
TOLERANCES = {"f64": 1e-6, "f32": 1e-2}
"""How far a step may end from that of rmo in f64, as a share of its length."""


def with_retraction(problem: Problem) -> Problem:
    retraction = TASKS[problem.task][1]
    flags = ["--retraction", retraction] if retraction else []
    return replace(problem, flags=[*problem.flags, *flags])


def require_agreement(rmo: Rmo, descent: Descent, lr: float) -> Point:
    """rmo's point after two full steps, once all agree on where the third ends."""
    start, end = (descent.load(rmo.full_batch(lr, steps)[1]) for steps in (2, 3))
    everything = np.arange(len(rmo.problem.x))[None]
    ends = {("rmo", "f32"): descent.load(rmo.full_batch(lr, 3, RMO_FLAGS["f32"])[1])}
    for precision, dtype in PRECISIONS.items():
        ends["JAX", precision] = Jax(descent, start, lr, everything, dtype, {}).run(1)
    expected = descent.invariant(end)
    length = np.linalg.norm(expected - descent.invariant(start))
    for (name, precision), found in ends.items():
        miss = np.linalg.norm(descent.invariant(found) - expected) / length
        if not miss <= TOLERANCES[precision]:
            raise SystemExit(f"{name} in {precision} is off by {miss:.1e} steps on {rmo.problem}")
    return start


def jax_timer(
    descent: Descent, start: Point, lr: float, batches: Array, dtype: type[np.floating]
) -> Callable[[], float] | None:
    """What times a step with the faster of the compiler's options. None if the run diverges."""
    timers = []
    for options in COMPILER_OPTIONS:
        run = Jax(descent, start, lr, batches, dtype, options).run
        # The first run compiles the loop, and the second sizes a round.
        run(1)
        estimate = microseconds(partial(run, MIN_STEPS), MIN_STEPS)
        steps = min(steps_in(SECONDS_PER_ROUND, estimate), len(batches))
        if not np.isfinite(entries(run(steps))).all():
            return None
        timers.append(partial(microseconds, partial(run, steps), steps))
    return min(timers, key=lambda timer: min(timer(), timer()))


def step_times(rmo: Rmo) -> tuple[Times, Point]:
    """The times, and the point that JAX started at."""
    problem, steps = rmo.problem, rmo.steps_per_round(MAX_STEPS)
    make, lr, batches = TASKS[problem.task][0], rmo.tuned_lr(steps), random_batches(problem, steps)
    # The tuned step size can diverge on other batches, and a shorter step costs JAX no more.
    descent, safe_lr = make(problem), lr / 4
    if problem.check_on:
        other = Rmo(rmo.binary, with_retraction(problem.check_on), rmo.folder)
        require_agreement(other, make(other.problem), other.tuned_lr(steps) / 4)
        start = descent.load(rmo.full_batch(safe_lr, 2)[1])
    else:
        start = require_agreement(rmo, descent, safe_lr)
    timers: list[Callable[[], float]] = []
    for precision, dtype in PRECISIONS.items():
        theirs = jax_timer(descent, start, safe_lr, batches, dtype)
        if theirs is None:
            raise SystemExit(f"JAX in {precision} diverges on {problem}")
        timers += [partial(rmo.step_us, "rsgd", f"--lr {lr} {RMO_FLAGS[precision]}", steps), theirs]
    times = fastest(timers, SECONDS_PER_ROW)
    return dict(zip(PRECISIONS, zip(times[::2], times[1::2], strict=True), strict=True)), start


def print_tables(cases: Iterable[Rmo]) -> None:
    columns = ("rmo {}, µs", "JAX {}, µs", "Lead")
    print_header([column.format(precision) for precision in PRECISIONS for column in columns])
    dense = []
    for rmo in cases:
        problem, (times, point), cells = rmo.problem, step_times(rmo), []
        for ours, theirs in times.values():
            cells += [time_cell(ours), time_cell(theirs), f"{theirs / ours:.2f}×"]
        print_row(problem, cells)
        if problem.task in peak.OPERATIONS:
            shapes = [part.shape for part in jax.tree.leaves(point)]
            dense.append((problem, peak.OPERATIONS[problem.task](problem.batch, shapes), times))
    if dense:
        print_shares(dense)


def print_shares(dense: list[tuple[Problem, float, Times]]) -> None:
    peaks = {precision: peak.gflops(dtype) for precision, dtype in PRECISIONS.items()}
    rates = " and ".join(f"{rate:.0f} GFLOP/s in {name}" for name, rate in peaks.items())
    print(f"\nThe peak of a large matrix product on one core is {rates}.\n")
    columns = ("rmo {}, GFLOP/s", "Of the peak")
    print_header(["MFLOP", *(column.format(name) for name in PRECISIONS for column in columns)])
    for problem, operations, times in dense:
        cells = [f"{operations / 1e6:.3g}"]
        for precision, (ours, _) in times.items():
            rate = operations / ours / 1e3
            cells += [f"{rate:.1f}", f"{rate / peaks[precision]:.0%}"]
        print_row(problem, cells)
