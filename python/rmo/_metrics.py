"""Orthonormal coordinates for the tangents of a manifold in Python.

rmo's optimizers measure tangents by plain dot products. Each class here has the linear map at a
point that makes this right, and its inverse.
"""

import functools
from typing import Any, Protocol

import numpy as np

from rmo._arrays import Array, from_vector, to_vector
from rmo._core import InputError

MAX_DENSE = 500
"""The most numbers in a point for `Dense`. There, each new point takes tens of milliseconds."""


class Metric(Protocol):
    def to_orthonormal(self, point: Any, tangent: Any) -> Any: ...

    def from_orthonormal(self, point: Any, coordinates: Any) -> Any: ...


class Plain:
    """The metric is the dot product already."""

    def to_orthonormal(self, point: Any, tangent: Any) -> Any:
        return tangent

    def from_orthonormal(self, point: Any, coordinates: Any) -> Any:
        return coordinates


class Relative:
    """Positive entries, each measured against itself."""

    def to_orthonormal(self, point: Any, tangent: Any) -> Any:
        return tangent / point

    def from_orthonormal(self, point: Any, coordinates: Any) -> Any:
        return coordinates * point


class AffineInvariant:
    """Positive definite matrices M, on which a tangent P counts as M^-½ P M^-½."""

    def to_orthonormal(self, point: Any, tangent: Any) -> Any:
        return self._congruence(point, tangent, -0.5)

    def from_orthonormal(self, point: Any, coordinates: Any) -> Any:
        return self._congruence(point, coordinates, 0.5)

    @staticmethod
    def _congruence(point: Array, matrix: Array, power: float) -> Any:
        values, vectors = np.linalg.eigh(point)
        root = (vectors * values[..., None, :] ** power) @ np.swapaxes(vectors.conj(), -1, -2)
        return root @ matrix @ root


class Dense:
    """Any metric. The map from Euclidean to Riemannian gradients is the inverse of the metric on
    the tangent space, so the square root of its matrix gives the coordinates."""

    def __init__(self, manifold: Any, point: Any, tangent: Any) -> None:
        self._manifold, self._point, self._tangent = manifold, point, tangent
        size = to_vector(point).size
        if size > MAX_DENSE or to_vector(tangent).size != size:
            raise InputError(
                f"{type(manifold).__name__}: its metric is not the dot product, and rmo finds "
                f"orthonormal coordinates itself only for up to {MAX_DENSE} numbers in tangents "
                "of the point's shape. Give it `to_orthonormal` and `from_orthonormal`"
            )
        values = np.linalg.eigvalsh(self._matrix(point))
        self._dimension = int((values > 1e-12 * values[-1]).sum())
        # A step needs its two ends, and some methods a snapshot too.
        self._factors = functools.lru_cache(8)(self._factorize)

    def _matrix(self, point: Any) -> Array:
        convert = self._manifold.euclidean_to_riemannian_gradient
        units = np.eye(to_vector(point).size)
        return np.array([to_vector(convert(point, from_vector(point, unit))) for unit in units])

    def _factorize(self, point: bytes) -> tuple[Array, Array]:
        matrix = self._matrix(from_vector(self._point, np.frombuffer(point).copy()))
        if not np.isfinite(matrix).all():
            return np.full(len(matrix), np.nan), matrix
        values, vectors = np.linalg.eigh(matrix)
        return np.sqrt(values[-self._dimension :]), vectors[:, -self._dimension :]

    def _apply(self, point: Any, tangent: Any, power: int) -> Any:
        roots, vectors = self._factors(to_vector(point).tobytes())
        scaled = roots**power * (to_vector(tangent) @ vectors)
        return from_vector(self._tangent, vectors @ scaled)

    def to_orthonormal(self, point: Any, tangent: Any) -> Any:
        return self._apply(point, tangent, -1)

    def from_orthonormal(self, point: Any, coordinates: Any) -> Any:
        return self._apply(point, coordinates, 1)
