"""Times `rtr` beside Pymanopt's TrustRegions to a gradient norm of 1e-8: one thread, the same data,
the same start, and each with its default settings.

Pymanopt gets Riemannian derivatives by hand in NumPy and SciPy, which keep what they can for each
point. Neither side is timed on reading or centring the data, or on forming PCA's covariance. A time
is reported only if both converge to the same loss, and the peer finds that loss at rmo's solution.
Run it with `just trust-regions`, which pins the peers' versions and sets their threads to one.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pymanopt
from problems import Array
from pymanopt import manifolds
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.spatial.transform import Rotation
from with_pymanopt import transposed

TOLERANCE = 1e-8
DATASETS = Path(__file__).parents[2] / "datasets"

Derivatives = tuple[Callable[[], Array], Callable[[Array], Array]]
"""The Riemannian gradient, and the Hessian's product with a tangent."""
Model = Callable[[Array], tuple[float, Callable[[], Derivatives]]]
"""From a point to the loss, and to the rest if that is asked for."""


@dataclass
class Case:
    data: str
    manifold: Any
    start: Array
    model: Model
    is_transposed: bool = False
    """Whether Pymanopt's point is the transpose of rmo's."""


def centred(name: str) -> Array:
    with h5py.File(DATASETS / f"{name}.h5") as file:
        x = file["train/x"][:].astype(float) * file["train/x"].attrs.get("scale_factor", 1)
    return np.asarray(x - x.mean(0))


def pca(rng: np.random.Generator, _folder: Path) -> Case:
    x = centred("mnist-10k")
    covariance = x.T @ x / len(x)
    total, doubled = np.trace(covariance), -2 * covariance

    def model(m: Array) -> tuple[float, Callable[[], Derivatives]]:
        euclidean = doubled @ m
        inner = m.T @ euclidean

        def hessian(v: Array) -> Array:
            change = doubled @ v - v @ inner
            return np.asarray(change - m @ (m.T @ change))

        return total + 0.5 * np.trace(inner), lambda: (lambda: euclidean - m @ inner, hessian)

    start = np.linalg.qr(rng.normal(size=(784, 32)))[0]
    return Case("mnist-10k", manifolds.Grassmann(784, 32), start, model)


def max_cut(rng: np.random.Generator, folder: Path) -> Case:
    """A ring of 1,000 nodes with 4,000 random chords."""
    count, rank = 1000, 45
    ring = np.stack([np.arange(count), np.roll(np.arange(count), -1)], 1)
    pairs = np.unique(np.sort(np.vstack([ring, rng.integers(count, size=(4000, 2))])), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    edges = np.column_stack([pairs + 1, np.ones(len(pairs))])
    np.savetxt(folder / "graph.txt", edges, "%d", header=f"{count} {len(pairs)}", comments="")
    half = sparse.coo_array((np.full(len(pairs), 0.5), pairs.T), (count, count))
    adjacency = (half + half.T).tocsr()

    # Pymanopt's points are columns. They are kept in Fortran order, so that no product copies them.
    def model(y: Array) -> tuple[float, Callable[[], Derivatives]]:
        euclidean = (adjacency @ y.T).T
        multipliers = np.einsum("ij,ij->j", y, euclidean)

        def hessian(v: Array) -> Array:
            change = (adjacency @ v.T).T
            change -= v * multipliers
            change -= y * np.einsum("ij,ij->j", y, change)
            return np.asarray(change)

        loss = 0.5 * (multipliers.sum() - len(pairs))
        return loss, lambda: (lambda: euclidean - y * multipliers, hessian)

    start = rng.normal(size=(count, rank)).T
    start /= np.linalg.norm(start, axis=0)
    return Case(str(folder / "graph.txt"), manifolds.Oblique(rank, count), start, model, True)


def synchronization(rng: np.random.Generator, folder: Path) -> Case:
    """A loop of 1,000 poses with 3,000 random closures, each wrong by about 0.2 radians."""
    count = 1000
    ring = np.stack([np.arange(count), np.roll(np.arange(count), -1)], 1)
    pairs = np.unique(np.sort(np.vstack([ring, rng.integers(count, size=(3000, 2))])), axis=0)
    i, j = pairs[pairs[:, 0] != pairs[:, 1]].T
    truth = Rotation.random(count, rng=rng)
    measured = truth[i].inv() * truth[j] * Rotation.from_rotvec(0.1 * rng.normal(size=(len(i), 3)))
    information = " ".join(f"{entry:g}" for entry in np.eye(6)[np.triu_indices(6)])
    lines = [f"VERTEX_SE3:QUAT {node} 0 0 0 0 0 0 1\n" for node in range(count)] + [
        f"EDGE_SE3:QUAT {a} {b} 0 0 0 {' '.join(map(str, quaternion))} {information}\n"
        for a, b, quaternion in zip(i, j, measured.as_quat(), strict=True)
    ]
    (folder / "poses.g2o").write_text("".join(lines))
    blocks, rows = measured.as_matrix() * (-2 / len(i)), np.searchsorted(i, np.arange(count + 1))
    half = sparse.bsr_array((blocks, j, rows), (3 * count, 3 * count))
    connection = (half + half.T).tocsr()

    def times(turned: Array) -> Array:
        """The Euclidean gradient at R, from Rᵀ, and transposed in the same way."""
        return np.asarray((connection @ turned.reshape(-1, 3)).reshape(count, 3, 3))

    def skew(a: Array) -> Array:
        return np.asarray(0.5 * (a - transposed(a)))

    # Pymanopt's tangents are the skew Ω of RΩ.
    def model(r: Array) -> tuple[float, Callable[[], Derivatives]]:
        turned = np.ascontiguousarray(transposed(r))
        inner = times(turned) @ r

        def derivatives() -> Derivatives:
            multipliers = 0.5 * (inner + transposed(inner))
            return lambda: -skew(inner), lambda v: skew(times(v @ turned) @ r - v @ multipliers)

        return 6 + 0.5 * np.einsum("kii", inner).sum(), derivatives

    # From a random start, the two could end in different local minima.
    start = (truth * Rotation.from_rotvec(0.5 * rng.normal(size=(count, 3)))).as_matrix()
    manifold = manifolds.SpecialOrthogonalGroup(3, k=count, retraction="polar")
    return Case(str(folder / "poses.g2o"), manifold, start, model)


def tyler(_rng: np.random.Generator, _folder: Path) -> Case:
    x = np.ascontiguousarray(centred("letters").T)
    side, count = x.shape

    def model(s: Array) -> tuple[float, Callable[[], Derivatives]]:
        factor = np.linalg.cholesky(s)
        whitener = solve_triangular(factor, np.eye(side), lower=True)
        z = whitener @ x
        squares = np.einsum("ij,ij->j", z, z)

        def derivatives() -> Derivatives:
            u = z * squares**-0.5
            spread = u @ u.T * (side / count)

            def hessian(p: Array) -> Array:
                v = whitener @ p @ whitener.T
                weighted = v @ u
                np.multiply(u, np.einsum("ij,ij->j", weighted, u), out=weighted)
                change = factor @ (v @ spread - weighted @ u.T * (side / count)) @ factor.T
                return np.asarray(0.5 * (change + change.T))

            return lambda: factor @ (np.eye(side) - spread) @ factor.T, hessian

        return side * np.log(squares).mean() + 2 * np.log(factor.diagonal()).sum(), derivatives

    return Case("letters", manifolds.SymmetricPositiveDefinite(side), np.diag(x.var(1)), model)


CASES = {"pca": pca, "max-cut": max_cut, "synchronization": synchronization, "tyler": tyler}


@dataclass
class Outcome:
    seconds: float
    loss: float
    evaluations: int
    """Losses with their gradients, and Hessian-vector products."""


def with_pymanopt(case: Case) -> Outcome:
    # The iterate and the point on trial, each with its loss and, once asked for, its derivatives.
    known: list[list[Any]] = []
    evaluations = 0

    def at(point: Array) -> list[Any]:
        nonlocal evaluations
        entry = next((entry for entry in known if entry[0] is point), None)
        if entry is None:
            evaluations += 1
            entry = [point, *case.model(point), None]
        known[:] = [entry, *[other for other in known if other is not entry][:1]]
        return entry

    def derivatives(point: Array) -> Derivatives:
        entry = at(point)
        entry[3] = entry[3] or entry[2]()
        return entry[3][0], entry[3][1]

    def hessian(point: Array, tangent: Array) -> Array:
        nonlocal evaluations
        evaluations += 1
        return derivatives(point)[1](tangent)

    function = pymanopt.function.numpy(case.manifold)
    problem = pymanopt.Problem(
        case.manifold,
        function(lambda point: at(point)[1]),
        riemannian_gradient=function(lambda point: derivatives(point)[0]()),
        riemannian_hessian=function(hessian),
    )
    optimizer = pymanopt.optimizers.TrustRegions(min_gradient_norm=TOLERANCE, verbosity=0)
    before = time.process_time()
    result = optimizer.run(problem, initial_point=case.start)
    seconds = time.process_time() - before
    assert result.gradient_norm <= TOLERANCE, result.stopping_criterion
    return Outcome(seconds, result.cost, evaluations)


def with_rmo(binary: Path, task: str, case: Case, folder: Path) -> tuple[Outcome, float]:
    """Also gives the CPU time of the whole command."""
    start, out = folder / "start.h5", folder / "solution.h5"
    with h5py.File(start, "w") as file:
        file["solution"] = case.start.T if case.is_transposed else case.start
    out.unlink(missing_ok=True)
    words = ["solve", "--task", task, "--data", case.data, "--optimizer", "rtr"]
    words += ["--tolerance", str(TOLERANCE), "--start", str(start), "--out", str(out)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = {**os.environ, "RAYON_NUM_THREADS": "1"}
    subprocess.run([binary, *words], env=environment, check=True, capture_output=True)
    whole = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    with h5py.File(out) as file:
        figures, point = dict(file.attrs), file["solution"][:]
    assert figures["gradient_norm"] <= TOLERANCE
    loss = case.model(point.T if case.is_transposed else point)[0]
    np.testing.assert_allclose(loss, figures["loss"], rtol=1e-10)
    return Outcome(figures["seconds"], loss, round(figures["epochs"])), whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--binary", type=Path, default=Path("target/release/rmo"))
    parser.add_argument("--rounds", type=int, default=5, help="each side is given its fastest")
    parser.add_argument("--seed", type=int, default=0, help="of the graphs and the starts")
    arguments = parser.parse_args()
    print("| Task | rmo, ms | Pymanopt, ms | Ratio | Evaluations | rmo's whole command, CPU ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for task in arguments.tasks:
        with tempfile.TemporaryDirectory() as folder:
            case = CASES[task](np.random.default_rng(arguments.seed), Path(folder))
            rounds = [
                (*with_rmo(arguments.binary, task, case, Path(folder)), with_pymanopt(case))
                for _ in range(arguments.rounds)
            ]
        ours, wholes, theirs = zip(*rounds, strict=True)
        own, peer = (min(side, key=lambda outcome: outcome.seconds) for side in (ours, theirs))
        np.testing.assert_allclose(own.loss, peer.loss, rtol=1e-9)
        print(
            f"| `{task}` | {1e3 * own.seconds:.1f} | {1e3 * peer.seconds:.1f} "
            f"| {peer.seconds / own.seconds:.1f} | {own.evaluations} and {peer.evaluations} "
            f"| {1e3 * min(wholes):.0f} |"
        )


if __name__ == "__main__":
    main()
