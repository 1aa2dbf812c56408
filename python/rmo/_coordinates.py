"""A manifold in Python, an `rmo.Manifold` or Pymanopt's, in the form that rmo's optimizers need."""

import inspect
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rmo import _metrics
from rmo._arrays import Parts, flat, from_vector, leaves, nested, to_vector
from rmo._core import InputError

_NORMALIZING = frozenset(
    "ComplexCircle ComplexEuclidean ComplexGrassmann Elliptope Euclidean Grassmann "
    "HermitianPositiveDefinite Oblique PoincareBall Positive PSDFixedRank "
    "PSDFixedRankComplex SkewSymmetric SpecialHermitianPositiveDefinite "
    "SpecialOrthogonalGroup Sphere Stiefel Symmetric SymmetricPositiveDefinite "
    "UnitaryGroup SphereSubspaceIntersection SphereSubspaceComplementIntersection".split()
)
"""Pymanopt's manifolds that are convex, or whose retraction of a zero tangent normalizes."""

_KNOWN_METRICS: dict[str, _metrics.Metric] = {
    "Positive": _metrics.Relative(),
    "SymmetricPositiveDefinite": _metrics.AffineInvariant(),
    "HermitianPositiveDefinite": _metrics.AffineInvariant(),
    "SpecialHermitianPositiveDefinite": _metrics.AffineInvariant(),
}

_TOLERANCE = 1e-6
"""The relative error up to which a manifold's methods agree with one another."""

_global_generator = threading.RLock()


def pymanopt_name(manifold: Any) -> str:
    """The name of a manifold's class, if that is one of Pymanopt's own."""
    cls = type(manifold)
    return cls.__name__ if cls.__module__.startswith("pymanopt.") else ""


def seeded(draw: Callable[[], Any], seed: int) -> Any:
    """Calls `draw` with NumPy's global generator seeded, and leaves that as it was."""
    with _global_generator:
        state = np.random.get_state()
        np.random.seed(seed)
        try:
            return draw()
        finally:
            np.random.set_state(state)


@dataclass(frozen=True)
class _Slot:
    shape: tuple[int, ...]
    is_complex: bool


class Coordinates:
    """Its points are rmo's flat ones, and its tangents are in orthonormal coordinates."""

    def __init__(self, manifold: Any) -> None:
        self.manifold = manifold
        self._name = type(manifold).__name__
        self._point = self._draw(0)
        if not np.array_equal(to_vector(self._point), to_vector(self._draw(0))):
            raise InputError(
                f"{self._name}: all optimizers must share their starts, so `random_point(self, "
                "rng)` has to take its random numbers from `rng`"
            )
        self._tangent = self._some_tangent(self._point, 0)
        self.point_slots, self.tangent_slots = (
            [_Slot(np.shape(leaf), bool(np.iscomplexobj(leaf))) for leaf in leaves(value)]
            for value in (self._point, self._tangent)
        )
        # Pymanopt's `projection` takes ambient vectors, whose form tangents may not have.
        embedded = getattr(manifold, "embedding", lambda _, v: v)(self._point, self._tangent)
        self._project = manifold.projection
        if embedded is not self._tangent:
            self._project = manifold.to_tangent_space
        self._metric = self._find_metric()
        self.has_nearest = hasattr(manifold, "nearest") or pymanopt_name(manifold) in _NORMALIZING
        self.has_adjoints = self.has_nearest and self.point_slots == self.tangent_slots

    def __reduce__(self) -> tuple[Any, ...]:
        return Coordinates, (self.manifold,)

    def _draw(self, seed: int) -> Any:
        draw = self.manifold.random_point
        takes_rng = bool(inspect.signature(draw).parameters)
        point = seeded(lambda: draw(np.random.default_rng(seed)) if takes_rng else draw(), seed)
        if not all(isinstance(leaf, np.ndarray) for leaf in leaves(point)):
            raise InputError(f"{self._name}: `random_point` must return an array, or several")
        return nested(point, point)

    def _some_tangent(self, point: Any, seed: int) -> Any:
        if hasattr(self.manifold, "random_tangent_vector"):
            # The point's own seed would give a vector along the point.
            return seeded(lambda: self.manifold.random_tangent_vector(point), 2**31 + seed)
        noise = np.random.default_rng([seed, 1]).normal(size=to_vector(point).size)
        tangent = self.manifold.projection(point, from_vector(point, noise))
        if tangent is None:
            raise InputError(f"{self._name}: `projection` returned None. Is a `return` missing?")
        return nested(tangent, tangent)

    def _is_isometry(self, metric: _metrics.Metric) -> bool:
        for seed in range(3):
            point = self._draw(seed)
            tangent = self._project(point, self._some_tangent(point, seed))
            coordinates = metric.to_orthonormal(point, tangent)
            square = np.real(self.manifold.inner_product(point, tangent, tangent))
            lost = to_vector(metric.from_orthonormal(point, coordinates)) - to_vector(tangent)
            errors = (
                np.sum(to_vector(coordinates) ** 2) / square - 1,
                np.linalg.norm(lost) / np.linalg.norm(to_vector(tangent)),
            )
            if not all(abs(error) <= _TOLERANCE for error in errors):
                return False
        return True

    def _find_metric(self) -> _metrics.Metric:
        metric: _metrics.Metric
        if hasattr(self.manifold, "to_orthonormal"):
            metric, suspect = self.manifold, "`to_orthonormal` and `from_orthonormal`"
        else:
            metric = _KNOWN_METRICS.get(pymanopt_name(self.manifold), _metrics.Plain())
            if self._is_isometry(metric):
                return metric
            metric = _metrics.Dense(self.manifold, self._point, self._tangent)
            suspect = "`euclidean_to_riemannian_gradient`"
        if not self._is_isometry(metric):
            raise InputError(f"{self._name}: `inner_product` does not agree with {suspect}")
        return metric

    def _at(self, point: Any) -> Any:
        return nested(self._point, point) if type(point) is Parts else point

    def _own(self, point: Any, coordinates: Any) -> Any:
        return self._metric.from_orthonormal(point, nested(self._tangent, coordinates))

    def _stored(self, point: Any, tangent: Any) -> Any:
        return None if tangent is None else flat(self._metric.to_orthonormal(point, tangent))

    def random_point(self, seed: int) -> Any:
        return flat(self._draw(seed))

    def to_orthonormal(self, point: Any, tangent: Any) -> Any:
        return self._stored(self._at(point), nested(self._tangent, tangent))

    def from_orthonormal(self, point: Any, coordinates: Any) -> Any:
        return flat(self._own(self._at(point), coordinates))

    def projection(self, point: Any, coordinates: Any) -> Any:
        point = self._at(point)
        return self._stored(point, self._project(point, self._own(point, coordinates)))

    def euclidean_to_riemannian_gradient(self, point: Any, euclidean: Any) -> Any:
        point, convert = self._at(point), self.manifold.euclidean_to_riemannian_gradient
        return self._stored(point, convert(point, self._at(euclidean)))

    def retraction(self, point: Any, coordinates: Any) -> Any:
        point = self._at(point)
        return flat(self.manifold.retraction(point, self._own(point, coordinates)))

    def transport(self, start: Any, end: Any, coordinates: Any) -> Any:
        start, end = self._at(start), self._at(end)
        tangent = self._own(start, coordinates)
        try:
            return self._stored(end, self.manifold.transport(start, end, tangent))
        except NotImplementedError:
            return self._stored(end, self._project(end, tangent))

    def dist(self, a: Any, b: Any) -> float:
        try:
            return float(self.manifold.dist(self._at(a), self._at(b)))
        except NotImplementedError:
            return float(np.linalg.norm(to_vector(a) - to_vector(b)))

    def _stay(self, point: Any) -> Any:
        """The retraction of a zero tangent."""
        return self.manifold.retraction(point, self._tangent * 0.0)

    def nearest(self, point: Any) -> Any:
        if not self.has_nearest:
            raise InputError(f"this needs a method `nearest` of the manifold {self._name}")
        return flat(getattr(self.manifold, "nearest", self._stay)(self._at(point)))

    def infeasibility(self, point: Any) -> float:
        if pymanopt_name(self.manifold) == "FixedRankEmbedded":
            u, s, vt = point
            return float(np.linalg.norm([u.T @ u - np.eye(len(s)), vt @ vt.T - np.eye(len(s))]))
        given = to_vector(point)
        on_it = self.nearest(point) if self.has_nearest else self._stay(self._at(point))
        return float(
            np.linalg.norm(to_vector(on_it) - given) / np.maximum(1, np.linalg.norm(given))
        )

    def velocity(self, point: Any, coordinates: Any) -> Any:
        """How the point changes along a tangent."""
        point = self._at(point)
        embed = getattr(self.manifold, "embedding", lambda _, tangent: tangent)
        return flat(embed(point, self._own(point, coordinates)))

    def tangential(self, point: Any, ambient: Any) -> Any:
        """The part of a change of the point that stays on the manifold."""
        point = self._at(point)
        embed = getattr(self.manifold, "embedding", lambda _, tangent: tangent)
        return flat(embed(point, self.manifold.projection(point, self._at(ambient))))

    def to_euclidean_gradient(self, point: Any, gradient: Any) -> Any:
        """A Euclidean gradient that has this Riemannian one."""
        if pymanopt_name(self.manifold) == "FixedRankEmbedded":
            (u, s, vt), (left, core, right) = point, gradient
            return Parts([(left + u @ core) * s, np.diag(core), s[:, None] * (core @ vt + right.T)])
        # The map to coordinates is the square root of the metric.
        twice = self.to_orthonormal(point, self.to_orthonormal(point, gradient))
        return self.velocity(point, self.to_orthonormal(point, twice))
