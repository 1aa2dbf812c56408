"""JAX's steps on SPD matrices, with M + P + ½PM⁻¹P as the retraction."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from jax_stiefel import cholesky, triangular_inverse
from problems import Array, Problem, Saved
from with_jax import Descent, Point, take, transposed_times
from with_pymanopt import same_class_share

MIXTURE_PRIOR = 1e-4
"""The default of rmo's --prior."""


def second_order(point: Tensor, factor: Tensor, whitened: Tensor) -> Tensor:
    """M + P + ½PM⁻¹P, for M = LLᵀ and P = LSLᵀ."""
    half = factor @ whitened
    return point + half @ (factor + 0.5 * half).mT


def clustering(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, samples: Tensor, labels: Tensor) -> Tensor:
        factor = cholesky(point)
        whitener = take(triangular_inverse(factor), labels)
        values, vectors = jnp.linalg.eigh(whitener @ samples @ whitener.mT, symmetrize_input=False)
        logarithms = (vectors * jnp.log(values)[:, None, :]) @ vectors.mT
        sums = jax.ops.segment_sum(logarithms, labels, len(point))
        return second_order(point, factor, sums * (2 * lr / len(samples)))

    return Descent(step, problem.point, (problem.features(), problem.labels()))


def similarity(problem: Problem) -> Descent:
    share = same_class_share(problem.labels())

    def step(point: Tensor, lr: float, rows: Tensor, labels: Tensor) -> Tensor:
        mapped, pairs = rows @ point, len(rows) * (len(rows) - 1)
        inner = mapped @ rows.T
        squares = inner.diagonal()
        distance = jnp.sqrt(jnp.maximum(squares[:, None] + squares - 2 * inner, 1e-30))
        near = jnp.maximum(distance - 0.5, 0) / share
        far = jnp.minimum(distance - 1.2, 0) / (1 - share)
        pull = jnp.where(labels[:, None] == labels, near, far) / distance * (2 * lr / pairs)
        # P = YᵀAY for Y = XM, so PM⁻¹P = YᵀA·XMXᵀ·AY needs no factorization.
        pulled = pull @ mapped - pull.sum(1, keepdims=True) * mapped
        if len(rows) <= 1.5 * len(point):
            change = transposed_times(pulled, mapped + 0.5 * (inner @ pulled))
        else:
            first = transposed_times(pulled, mapped)
            change = first + 0.5 * transposed_times(pulled, rows) @ first
        # Rounding errors that are not symmetric would grow with each step.
        return point + 0.5 * (change + change.T)

    return Descent(step, problem.point, (problem.features(), problem.labels()))


def barycenter(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, samples: Tensor) -> Tensor:
        factor = cholesky(point)
        values, vectors = jnp.linalg.eigh(factor.T @ samples @ factor, symmetrize_input=False)
        mean = jnp.einsum("nik,njk->ij", vectors * jnp.sqrt(values)[:, None, :], vectors)
        return second_order(point, factor, lr * (mean / len(samples) - factor.T @ factor))

    return Descent(step, problem.point, (problem.features(),))


def tyler(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, rows: Tensor) -> Tensor:
        factor, side = cholesky(point), len(point)
        z = rows @ triangular_inverse(factor).T
        spread = transposed_times(z, z * (side / len(rows) / (z * z).sum(1, keepdims=True)))
        return second_order(point, factor, lr * (spread - jnp.eye(side, dtype=point.dtype)))

    def shape(point: Array) -> Array:
        return np.asarray(point / point.trace())

    return Descent(step, problem.point, (problem.centred(),), invariant=shape)


def mixture(problem: Problem) -> Descent:
    def step(point: Point, lr: float, rows: Tensor) -> Point:
        weights, means, covariances = point
        factors = cholesky(covariances)
        whiteners = triangular_inverse(factors)
        # With the samples last, one product whitens them for all components.
        z = whiteners @ rows.T - whiteners @ means[:, :, None]
        heights = jnp.log(weights) - jnp.log(jnp.diagonal(factors, axis1=1, axis2=2)).sum(1)
        shares = jax.nn.softmax(heights[:, None] - 0.5 * (z * z).sum(1), axis=0) / len(rows)
        masses, weighted = shares.sum(1), z * shares[:, None, :]
        identity = jnp.eye(rows.shape[1], dtype=rows.dtype)
        spread = weighted @ z.mT + MIXTURE_PRIOR * whiteners @ whiteners.mT
        whitened = 0.5 * lr * (spread - (masses + MIXTURE_PRIOR)[:, None, None] * identity)
        return (
            jax.nn.softmax(jnp.log(weights) + lr * masses / weights),
            means + lr * (whiteners * weighted.sum(2, keepdims=True)).sum(1),
            second_order(covariances, factors, whitened),
        )

    def load(saved: Saved) -> Point:
        covariances = saved["covariances"] / np.outer(deviations, deviations)
        return saved["weights"][:, 0], saved["means"] / deviations, covariances

    x = problem.centred()
    deviations = x.std(0)
    return Descent(step, load, (x / deviations,))
