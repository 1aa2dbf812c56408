"""RSGD in JAX, with gradients written by hand and the whole loop compiled.

It takes the cheapest usual retractions, which rmo is then told to take too.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from jax.scipy.linalg import solve_triangular
from problems import Array
from with_pymanopt import same_class_share

RETRACTIONS = {
    "pca": "qr",
    "faces": "qr",
    "clustering": "second-order",
    "similarity": "second-order",
    "barycenter": "second-order",
}

Step = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From a point, a batch's samples and their labels to the next point."""


def cholesky_qr(a: Tensor) -> Tensor:
    factor = jnp.linalg.cholesky(a.T @ a)
    return a @ solve_triangular(factor, jnp.eye(len(factor), dtype=a.dtype), lower=True).T


def second_order(point: Tensor, factor: Tensor, whitened: Tensor) -> Tensor:
    """M + P + ½PM⁻¹P, for M = LLᵀ and P = LSLᵀ."""
    half = factor @ whitened
    return point + half @ (factor + 0.5 * half).mT


def pca(_y: Array, lr: float) -> Step:
    def step(point: Tensor, rows: Tensor, _labels: Tensor) -> Tensor:
        z = rows @ point
        slope = z * (2 * lr / len(rows))
        return cholesky_qr(point + rows.T @ slope - point @ (z.T @ slope))

    return step


def faces(_y: Array, lr: float) -> Step:
    def step(point: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
        z = rows @ point
        wanted = jax.nn.one_hot(labels, point.shape[1], dtype=point.dtype)
        slope = (wanted - jax.nn.softmax(z)) * (lr / len(rows))
        inner = z.T @ slope
        return cholesky_qr(point + rows.T @ slope - point @ (0.5 * (inner + inner.T)))

    return step


def clustering(_y: Array, lr: float) -> Step:
    def step(point: Tensor, samples: Tensor, labels: Tensor) -> Tensor:
        factor = jnp.linalg.cholesky(point)
        whitener = jnp.linalg.inv(factor)[labels]
        values, vectors = jnp.linalg.eigh(whitener @ samples @ whitener.mT)
        logarithms = (vectors * jnp.log(values)[:, None, :]) @ vectors.mT
        sums = jax.ops.segment_sum(logarithms, labels, len(point))
        return second_order(point, factor, sums * (2 * lr / len(samples)))

    return step


def similarity(y: Array, lr: float) -> Step:
    share = same_class_share(y)

    def step(point: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
        mapped, pairs = rows @ point, len(rows) * (len(rows) - 1)
        inner = mapped @ rows.T
        squares = inner.diagonal()
        distance = jnp.sqrt(jnp.maximum(squares[:, None] + squares - 2 * inner, 1e-30))
        near = jnp.maximum(distance - 0.5, 0) / share
        far = jnp.minimum(distance - 1.2, 0) / (1 - share)
        pull = jnp.where(labels[:, None] == labels, near, far) / distance * (2 * lr / pairs)
        # P = YᵀAY for Y = XM, so that PM⁻¹P needs no factorization.
        left = mapped.T @ (pull - jnp.diag(pull.sum(1)))
        change = left @ mapped
        return point + change + 0.5 * (left @ rows) @ change

    return step


def barycenter(_y: Array, lr: float) -> Step:
    def step(point: Tensor, samples: Tensor, _labels: Tensor) -> Tensor:
        factor = jnp.linalg.cholesky(point)
        values, vectors = jnp.linalg.eigh(factor.T @ samples @ factor)
        mean = ((vectors * jnp.sqrt(values)[:, None, :]) @ vectors.mT).mean(0)
        return second_order(point, factor, lr * (mean - factor.T @ factor))

    return step


class Jax:
    """The compiled loop on one problem, in the precision of `dtype`."""

    def __init__(
        self, task: str, x: Array, y: Array, start: Array, lr: float, dtype: type[np.floating]
    ) -> None:
        tasks = [pca, faces, clustering, similarity, barycenter]
        step = {function.__name__: function for function in tasks}[task](y, lr)

        def loop(start: Tensor, x: Tensor, y: Tensor, batches: Tensor) -> Tensor:
            def advance(point: Tensor, batch: Tensor) -> tuple[Tensor, None]:
                return step(point, x[batch], y[batch]), None

            return jax.lax.scan(advance, start, batches)[0]

        self.loop = jax.jit(loop)
        with jax.enable_x64(True):
            self.inputs = jnp.asarray(start, dtype), jnp.asarray(x, dtype), jnp.asarray(y)

    def run(self, batches: Array) -> Array:
        with jax.enable_x64(True):
            return np.asarray(self.loop(*self.inputs, batches))
