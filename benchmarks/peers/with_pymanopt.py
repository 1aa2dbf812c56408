"""Pymanopt's geometry with gradients written by hand in NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from problems import Array
from pymanopt import manifolds

Gradient = Callable[[Array, Array], tuple[float, Array]]
"""From a point and a batch to the loss and the Riemannian gradient."""


def transposed(a: Array) -> Array:
    return np.swapaxes(a, -1, -2)


def pca(x: Array, _y: Array, start: Array) -> tuple[Any, Gradient]:
    manifold, squares = manifolds.Grassmann(*start.shape), (x * x).sum(1)

    def gradient(point: Array, batch: Array) -> tuple[float, Array]:
        rows = x[batch]
        z = rows @ point
        slope = z * (-2 / len(batch))
        loss = (squares[batch].sum() - np.vdot(z, z)) / len(batch)
        return loss, rows.T @ slope - point @ (z.T @ slope)

    return manifold, gradient


def softmax(logits: Array, labels: Array) -> tuple[float, Array]:
    own = np.arange(len(labels)), labels
    shifted = logits - logits.max(1, keepdims=True)
    slope = np.exp(shifted)
    total = slope.sum(1, keepdims=True)
    slope /= total
    slope[own] -= 1
    return (np.log(total).sum() - shifted[own].sum()) / len(labels), slope / len(labels)


def faces(x: Array, y: Array, start: Array) -> tuple[Any, Gradient]:
    def gradient(point: Array, batch: Array) -> tuple[float, Array]:
        rows = x[batch]
        z = rows @ point
        loss, slope = softmax(z, y[batch])
        inner = z.T @ slope
        return loss, rows.T @ slope - point @ (0.5 * (inner + inner.T))

    return manifolds.Stiefel(*start.shape), gradient


def clustering(x: Array, y: Array, start: Array) -> tuple[Any, Gradient]:
    members = np.eye(len(start))[:, y]

    def gradient(point: Array, batch: Array) -> tuple[float, Array]:
        factor = np.linalg.cholesky(point)
        whitener = np.linalg.inv(factor)[y[batch]]
        values, vectors = np.linalg.eigh(whitener @ x[batch] @ transposed(whitener))
        logs = np.log(values)
        each = (vectors * logs[:, None, :]) @ transposed(vectors)
        sums = (members[:, batch] @ each.reshape(len(batch), -1)).reshape(point.shape)
        whitened = sums * (-2 / len(batch))
        return np.vdot(logs, logs) / len(batch), factor @ whitened @ transposed(factor)

    return manifolds.SymmetricPositiveDefinite(start.shape[1], k=len(start)), gradient


def same_class_share(y: Array) -> float:
    sizes = np.bincount(y)
    return float((sizes * (sizes - 1)).sum() / (len(y) * (len(y) - 1)))


def similarity(x: Array, y: Array, start: Array) -> tuple[Any, Gradient]:
    share = same_class_share(y)

    def gradient(point: Array, batch: Array) -> tuple[float, Array]:
        rows, pairs = x[batch], len(batch) * (len(batch) - 1)
        mapped = rows @ point
        inner = mapped @ rows.T
        squares = inner.diagonal()
        distance = np.sqrt(np.maximum(squares[:, None] + squares - 2 * inner, 1e-300))
        same = y[batch, None] == y[batch]
        excess = np.where(same, np.maximum(distance - 0.5, 0), np.minimum(distance - 1.2, 0))
        weighted = excess * np.where(same, 1 / (pairs * share), 1 / (pairs * (1 - share)))
        laplacian = -2 * weighted / distance
        np.fill_diagonal(laplacian, -laplacian.sum(1))
        return np.vdot(weighted, excess), mapped.T @ (laplacian @ mapped)

    return manifolds.SymmetricPositiveDefinite(len(start)), gradient


def few_shot(x: Array, y: Array, start: Array) -> tuple[Any, Gradient]:
    squares, own = (x * x).sum(1)[:, None], (np.arange(len(y)), y)

    def gradient(point: Array, _batch: Array) -> tuple[float, Array]:
        theirs = (point * point).sum(1)
        room = 1 - theirs
        excess = 2 * (squares + theirs - 2 * x @ point.T) / ((1 - squares) * room)
        distance = np.arccosh(1 + excess)
        logits = -distance * distance
        loss, slope = softmax(logits, y)
        slope[own] -= 1 / len(y)
        of_excess = slope * -2 * distance / (np.sqrt(excess * (excess + 2)) * room)
        pulls = 4 * of_excess / (1 - squares)
        euclidean = (pulls + 2 * of_excess * excess).sum(0)[:, None] * point - pulls.T @ x
        return loss - logits[own].mean(), euclidean * (room * room / 4)[:, None]

    return manifolds.PoincareBall(start.shape[1], k=len(start)), gradient


def barycenter(x: Array, _y: Array, start: Array) -> tuple[Any, Gradient]:
    traces = np.trace(x, axis1=1, axis2=2)

    def gradient(point: Array, batch: Array) -> tuple[float, Array]:
        factor = np.linalg.cholesky(point)
        values, vectors = np.linalg.eigh(factor.T @ x[batch] @ factor)
        roots = np.sqrt(values)
        mean = ((vectors * roots[:, None, :]) @ transposed(vectors)).mean(0)
        loss = np.trace(point) + traces[batch].mean() - 2 * roots.sum() / len(batch)
        return loss, point @ point - factor @ mean @ factor.T

    return manifolds.SymmetricPositiveDefinite(len(start)), gradient


class Pymanopt:
    """Stochastic gradient descent, which Pymanopt's own solvers do not offer."""

    def __init__(self, task: str, x: Array, y: Array, start: Array, lr: float) -> None:
        tasks = [pca, faces, clustering, similarity, few_shot, barycenter]
        make = {function.__name__: function for function in tasks}[task.replace("-", "_")]
        self.manifold, self.gradient = make(x, y, start)
        self.start, self.lr = start, lr

    def at_start(self, batch: Array) -> tuple[float, Array]:
        return self.gradient(self.start, batch)

    def run(self, batches: Array) -> None:
        point = self.start
        for batch in batches:
            point = self.manifold.retraction(point, -self.lr * self.gradient(point, batch)[1])
