"""Measures the factors of a meta-gradient along RSGD runs of PCA, as in the paper's Fig. 5.

It writes a table and two histograms to results/paper/derivatives.
"""

import argparse
import csv
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from numpy.typing import NDArray

Array = NDArray[Any]
Map = Callable[[Tensor], Tensor]

ROOT = Path(__file__).resolve().parents[2]
RANK, BATCH, SEEDS = 32, 64, 3
STRIDE = 6
"""Every sixth step of an epoch is measured."""
UNROLL = 50
"""The length of the paper's inner loop."""
ITERATIONS = 40
TOLERANCE = 1e-3
"""The relative error that the Lanczos iteration may have, wherever the answer is known."""

RETRACTION = "Retraction, by the point"
BY_STEP = "Retraction, by the step"
PROJECTED = "Projection and retraction"
HESSIAN = "Euclidean Hessian"
RIEMANNIAN = "Riemannian Hessian"


def loss(point: Tensor, rows: Tensor) -> Tensor:
    return jnp.square(rows - rows @ point @ point.T).sum() / len(rows)


def project(point: Tensor, ambient: Tensor) -> Tensor:
    return ambient - point @ (point.T @ ambient)


def retract(point: Tensor, step: Tensor) -> Tensor:
    u, _, vt = jnp.linalg.svd(point + step, full_matrices=False)
    return u @ vt


def gradient(point: Tensor, rows: Tensor) -> Tensor:
    return project(point, jax.grad(loss)(point, rows))


def update(point: Tensor, rows: Tensor, lr: float) -> Tensor:
    return retract(point, -lr * gradient(point, rows))


class Operator(NamedTuple):
    """A symmetric map. Its largest eigenvalue, to the given power, is what is measured."""

    times: Map
    power: float


def derivative(function: Map, at: Tensor, of_subspaces: bool = False) -> Operator:
    """JᵀJ for the Jacobian J. `of_subspaces` keeps only the changes that move the subspaces."""
    end, forward = jax.linearize(function, at)

    def jacobian(change: Tensor) -> Tensor:
        image = project(end, forward(project(at, change))) if of_subspaces else forward(change)
        return jnp.asarray(image)

    backward = jax.linear_transpose(jacobian, at)
    return Operator(lambda change: backward(jacobian(change))[0], 0.5)


def operators(point: Tensor, rows: Tensor, lr: float) -> dict[str, Operator]:
    step = -lr * gradient(point, rows)
    euclidean = jax.linearize(lambda m: jax.grad(loss)(m, rows), point)[1]
    riemannian = jax.linearize(lambda m: gradient(m, rows), point)[1]
    return {
        RETRACTION: derivative(lambda m: retract(m, step), point),
        BY_STEP: derivative(lambda p: retract(point, p), step),
        PROJECTED: derivative(lambda m: retract(m, project(m, step)), point),
        "Whole update": derivative(lambda m: update(m, rows, lr), point),
        "Whole update, of subspaces": derivative(lambda m: update(m, rows, lr), point, True),
        HESSIAN: Operator(euclidean, 1),
        RIEMANNIAN: Operator(lambda v: project(point, riemannian(project(point, v))), 1),
    }


def lanczos(operator: Operator, shape: tuple[int, ...]) -> Tensor:
    """A lower bound that converges to the measured value."""

    def advance(state: Any, _: None) -> Any:
        previous, vector, beta = state
        image = operator.times(vector) - beta * previous
        alpha = jnp.vdot(vector, image)
        image -= alpha * vector
        beta = jnp.linalg.norm(image)
        return (vector, image / beta, beta), (alpha, beta)

    start = jax.random.normal(jax.random.key(0), shape)
    state = jnp.zeros(shape), start / jnp.linalg.norm(start), jnp.zeros(())
    alphas, betas = jax.lax.scan(advance, state, length=ITERATIONS)[1]
    tridiagonal = jnp.diag(alphas) + jnp.diag(betas[:-1], 1) + jnp.diag(betas[:-1], -1)
    return jnp.asarray(jnp.linalg.eigvalsh(tridiagonal)[-1] ** operator.power)


def closed_forms(point: Tensor, rows: Tensor, lr: float) -> dict[str, Tensor]:
    """The Hessian's needs a direction outside the span of the point and the batch."""
    least = jnp.linalg.svdvals(point - lr * gradient(point, rows))[-1]
    curvature = 2 * jnp.linalg.svdvals(rows @ point)[0] ** 2 / len(rows)
    return {RETRACTION: 1 / least, BY_STEP: 1 / least, RIEMANNIAN: curvature}


@jax.jit
def measure(point: Tensor, rows: Tensor, lr: float) -> tuple[list[Tensor], Tensor]:
    """Each value, by its closed form if it has one, and the Lanczos iteration's error on those."""
    found = {name: lanczos(each, point.shape) for name, each in operators(point, rows, lr).items()}
    known = closed_forms(point, rows, lr)
    errors = [found[name] / known[name] - 1 for name in known]
    return list((found | known).values()), jnp.abs(jnp.array(errors)).max()


@jax.jit
def unrolled(point: Tensor, batches: Tensor, lr: float) -> Tensor:
    def run(start: Tensor) -> Tensor:
        return jax.lax.scan(lambda m, rows: (update(m, rows, lr), None), start, batches)[0]

    return lanczos(derivative(run, point, of_subspaces=True), point.shape)


def random_point(rng: np.random.Generator, side: int, rank: int) -> Tensor:
    return jnp.asarray(np.linalg.qr(rng.standard_normal((side, rank)))[0])


def error_against_dense() -> tuple[list[str], float]:
    """The operators' names, and the largest relative error against their matrices at 12×3."""
    rng, names = np.random.default_rng(0), []

    @jax.jit
    def errors(point: Tensor, rows: Tensor) -> Tensor:
        found = []
        for name, each in operators(point, rows, 0.1).items():
            matrix = jax.vmap(each.times)(jnp.eye(point.size).reshape(-1, *point.shape))
            exact = jnp.linalg.eigvalsh(matrix.reshape(point.size, -1))[-1] ** each.power
            found.append(lanczos(each, point.shape) / exact - 1)
            names.append(name)
        return jnp.abs(jnp.array(found))

    return names, float(errors(random_point(rng, 12, 3), rng.standard_normal((6, 12))).max())


def tuned(rmo: str) -> tuple[float, float]:
    """rmo's constant step size for one epoch, and the loss that its runs end at."""
    flags = f"--task pca --data mnist-10k --rank {RANK} --batch-size {BATCH} --epochs 1"
    flags += f" --optimizers rsgd --schedule constant --seeds {SEEDS}"
    flags += " --set rsgd.averaging=none --set rsgd.warmup=0 --reference none"
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(
            [rmo, "bench", *flags.split(), "--out", out], check=True, stdout=subprocess.DEVNULL
        )
        with Path(out, "summary.csv").open(newline="") as file:
            row = next(csv.DictReader(file))
    return float(row["hyperparameters"].split()[0].removeprefix("lr=")), float(row["train_loss"])


def digits() -> Array:
    with h5py.File(ROOT / "datasets/mnist-10k.h5") as file:
        x = file["train/x"][()] * float(file["train/x"].attrs["scale_factor"])
    return np.asarray(x - x.mean(0))


def histogram(values: Array, title: str, left: int) -> Iterator[str]:
    """One panel of the figure, with a dashed line at one."""
    width, height, floor, margin = 300, 120, 160, 0.05
    low, high = min(values.min(), 1), max(values.max(), 1)
    counts, edges = np.histogram(values, 30, (low, high))

    def x(value: float) -> str:
        return f"{left + width * (margin + (1 - 2 * margin) * (value - low) / (high - low)):.1f}"

    yield f'<text x="{left + width / 2}" y="18">{title}</text>'
    tops = floor - height * counts / counts.max()
    outline = "".join(f"V{top:.1f}H{x(edge)}" for top, edge in zip(tops, edges[1:], strict=True))
    yield f'<path d="M{x(low)} {floor}{outline}V{floor}z" fill="#0072b2"/>'
    yield f'<path d="M{left} {floor - height}V{floor}h{width}" fill="none" stroke="#000"/>'
    yield f'<path d="M{x(1)} {floor}v-{height + 8}" stroke="#d55e00" stroke-dasharray="4 3"/>'
    for tick in np.linspace(low, high, 4):
        yield f'<path d="M{x(tick)} {floor}v4" stroke="#000"/>'
        yield f'<text x="{x(tick)}" y="{floor + 17}">{tick:.{6 if high < 2 else 3}g}</text>'
    for count, y in ((0, floor), (counts.max(), floor - height)):
        yield f'<text x="{left - 5}" y="{y + 4}" text-anchor="end">{count}</text>'


def figure(values: dict[str, Array]) -> str:
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 190" font-family="sans-serif"'
        ' font-size="12" text-anchor="middle">',
        '<rect width="720" height="190" fill="#fff"/>',
        '<text transform="translate(20 100) rotate(-90)">Steps</text>',
        *histogram(values[RETRACTION], "(a) Retraction's derivative: largest singular value", 45),
        *histogram(values[HESSIAN], "(b) Euclidean Hessian: largest eigenvalue", 400),
        "</svg>\n",
    ]
    return "\n".join(lines)


def table_row(name: str, values: Array) -> str:
    quantiles = np.quantile(values, [0, 0.1, 0.5, 0.9, 1])
    cells = (f"{each:.{6 if abs(each - 1) < 0.01 else 2}f}" for each in quantiles)
    return f"| {name} | {' | '.join(cells)} | {(values > 1).mean():.0%} |"


PAGE = """\
# Derivatives along RSGD runs

The paper's Fig. 5, from `just derivatives`. A meta-gradient multiplies one derivative of the update
for each step (Eq. 18), so factors above one can make it explode. The paper finds that the
retraction's own factor is usually above one. Here it is above one in {above} of {count} steps. If the
step's projection onto the tangent space counts as part of it, it is above one in {projected}.

| Largest singular value or eigenvalue | Least | 10% | Median | 90% | Most | Above one |
|---|--:|--:|--:|--:|--:|--:|
{table}

![Histograms of the retraction's factor and the Hessian's, with a line at one](histograms.svg)

Over the first {unroll} steps together, the derivative of the last subspace by the first has a
largest singular value of {growth} in the {seeds} runs.

## Method

The runs are one epoch of PCA on `mnist-10k`, with centred pixels of range 1, rank {rank} and batch
{batch}, from {seeds} random starts. One step in {stride} is measured, on its own batch. The step size is a
constant {lr:g}, which rmo tuned. The median final loss is {loss:.2f}, and that of rmo's runs is {rmo_loss:.2f}.
The paper's figure names no optimizer or step size, and the paths of a learned optimizer may
differ from these. The Hessians grow with the square of the pixels' range.

| Row | What is differentiated |
|---|---|
| Retraction | UVᵀ for M + P = UΣVᵀ, by M or by P. This is the paper's retraction and rmo's `polar` |
| Projection and retraction | The same with (I − MMᵀ)P as the step, by M |
| Whole update | The RSGD step with its gradient, by M |
| Of subspaces | The same, without the changes that keep the subspace, at either end |
| Hessians | The batch's mean of ‖x − MMᵀx‖², among all matrices or on the Grassmann manifold |

Each value is found by {iterations} Lanczos iterations with JAX's derivatives in `f64`. At 12×3, all rows
agree with their dense matrices to {dense_error:.0e}. The retraction and the Riemannian Hessian also have closed
forms, which the table gives. The iteration agrees with them to {error:.0e} at every measured step.

The retraction depends on M + P alone, and its derivative has the norm 1/σ for the least singular
value σ of M + P. A tangent step has (M + P)ᵀ(M + P) = I + PᵀP, so σ ≥ 1. That factor therefore cannot
exceed one, whichever optimizer chose the step.
"""  # noqa: E501


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rmo", default=os.environ.get("RMO", "target/release/rmo"))
    parser.add_argument("--out", type=Path, default=ROOT / "results/paper/derivatives")
    args = parser.parse_args()
    (lr, rmo_loss), x = tuned(args.rmo), digits()
    names, dense_error = error_against_dense()
    measured, errors, growths, losses, advance = [], [], [], [], jax.jit(update)
    for seed in range(SEEDS):
        rng = np.random.default_rng(seed)
        batches = x[rng.permutation(len(x))[: len(x) // BATCH * BATCH].reshape(-1, BATCH)]
        point = random_point(rng, x.shape[1], RANK)
        growths.append(float(unrolled(point, batches[:UNROLL], lr)))
        for number, rows in enumerate(batches):
            if number % STRIDE == 0:
                found, error = measure(point, rows, lr)
                measured.append(found)
                errors.append(error)
            point = advance(point, rows, lr)
        losses.append(loss(point, jnp.asarray(x)))
    if not np.max([dense_error, *errors]) < TOLERANCE:
        raise SystemExit(f"the Lanczos iteration is off by {np.max([dense_error, *errors]):.1e}")
    values = dict(zip(names, np.array(measured).T, strict=True))
    page = PAGE.format(
        above=(values[RETRACTION] > 1).sum(),
        projected=(values[PROJECTED] > 1).sum(),
        count=len(measured),
        table="\n".join(table_row(name, each) for name, each in values.items()),
        growth=", ".join(f"{growth:.0f}" for growth in growths),
        loss=np.median(np.array(losses)),
        error=np.max(errors),
        dense_error=dense_error,
        rmo_loss=rmo_loss,
        lr=lr,
        unroll=UNROLL,
        seeds=SEEDS,
        rank=RANK,
        batch=BATCH,
        stride=STRIDE,
        iterations=ITERATIONS,
    )
    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "README.md").write_text(page)
    (args.out / "histograms.svg").write_text(figure(values))
    print(page)


if __name__ == "__main__":
    with jax.enable_x64(True):
        main()
