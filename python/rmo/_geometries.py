"""The built-in manifolds. Their operations run in Rust, and their shapes are Pymanopt's."""

import math
import operator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from rmo._arrays import Array
from rmo._coordinates import Coordinates, pymanopt_name
from rmo._core import Geometry, InputError
from rmo._manifold import Manifold

_MAX_ENTRIES = 2**28
"""A run holds some dozens of points, and one of this size takes 2 GiB."""


@dataclass(frozen=True)
class _Spec:
    """What the compiled part makes a manifold from."""

    kind: str
    blocks: tuple[int, int, int] = (1, 1, 1)
    """How many matrices it has, and their rows and columns."""
    shape: tuple[int, ...] | None = None
    """The shape of a point's array, if it is not the usual one."""
    matrix: Array | None = None
    factors: list[tuple[str, "_Spec"]] = field(default_factory=list)
    coordinates: Coordinates | None = None


def _sizes(*sizes: int) -> None:
    if any(isinstance(size, bool) or operator.index(size) < 1 for size in sizes):
        raise InputError(f"the sizes of a manifold must be positive integers, not {sizes}")
    if math.prod(map(int, sizes)) > _MAX_ENTRIES:
        raise InputError(f"a manifold of sizes {sizes} has more than {_MAX_ENTRIES} entries")


def _tall(k: int, n: int, p: int) -> tuple[int, int, int]:
    _sizes(k, n, p)
    if p > n:
        raise InputError(f"{p} orthonormal columns do not fit in {n} dimensions")
    return k, n, p


def _stacked(k: int, *shape: int) -> tuple[int, ...]:
    return shape if k == 1 else (k, *shape)


class BuiltIn(Geometry):
    """A manifold that a `Task` can be on."""

    spec: _Spec

    @classmethod
    def _of(cls, spec: _Spec) -> Self:
        manifold = Geometry.__new__(cls, spec)
        manifold.spec = spec
        return manifold

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of, (self.spec,)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {', '.join(map(str, self.shapes))}>"


class Euclidean(BuiltIn):
    """All arrays of a shape."""

    def __new__(cls, *shape: int) -> Self:
        _sizes(*shape)
        *stack, rows, cols = shape if len(shape) > 1 else (math.prod(shape), 1)
        return cls._of(_Spec("euclidean", (math.prod(stack), rows, cols), shape))


class Sphere(BuiltIn):
    """Arrays of a shape whose entries have norm 1."""

    def __new__(cls, *shape: int) -> Self:
        _sizes(*shape)
        return cls._of(_Spec("stiefel", (1, math.prod(shape), 1), shape))


class Stiefel(BuiltIn):
    """n×p matrices with orthonormal columns, or stacks of k."""

    def __new__(cls, n: int, p: int, *, k: int = 1) -> Self:
        return cls._of(_Spec("stiefel", _tall(k, n, p)))


class Grassmann(BuiltIn):
    """Subspaces of dimension p, each as an orthonormal n×p basis, or stacks of k."""

    def __new__(cls, n: int, p: int, *, k: int = 1) -> Self:
        return cls._of(_Spec("grassmann", _tall(k, n, p)))


class GeneralizedStiefel(BuiltIn):
    """Matrices M of p columns with MᵀBM = I, for a positive definite B."""

    def __new__(cls, b: Any, p: int) -> Self:
        matrix = np.array(b, dtype=float, order="C")
        if matrix.ndim != 2 or matrix.shape != matrix.T.shape or not np.allclose(matrix, matrix.T):
            raise InputError("B must be a symmetric matrix")
        return cls._of(_Spec("generalized-stiefel", _tall(1, len(matrix), p), matrix=matrix))


class Rotations(BuiltIn):
    """The special orthogonal group SO(n), or stacks of k rotations. Tangents are RΩ, not Ω."""

    def __new__(cls, n: int, *, k: int = 1) -> Self:
        return cls._of(_Spec("rotations", _tall(k, n, n)))


class Oblique(BuiltIn):
    """n×p matrices whose rows have length 1. Pymanopt's has such columns."""

    def __new__(cls, n: int, p: int) -> Self:
        _sizes(n, p)
        return cls._of(_Spec("oblique", (1, n, p)))


class Spd(BuiltIn):
    """Positive definite n×n matrices, or stacks of k, with the affine-invariant metric."""

    def __new__(cls, n: int, *, k: int = 1) -> Self:
        return cls._of(_Spec("spd", _tall(k, n, n)))


class PoincareBall(BuiltIn):
    """Hyperbolic space as vectors of length below 1, or k of them as rows."""

    def __new__(cls, n: int, *, k: int = 1) -> Self:
        _sizes(k, n)
        return cls._of(_Spec("ball", (k, n, 1), _stacked(k, n)))


class Simplex(BuiltIn):
    """n positive probabilities with the Fisher metric, or k such rows."""

    def __new__(cls, n: int, *, k: int = 1) -> Self:
        _sizes(k, n)
        return cls._of(_Spec("simplex", (k, n, 1), _stacked(k, n)))


class FixedRank(BuiltIn):
    """m×n matrices USVᵀ of a rank, as the parts U, S and V. S need not be diagonal."""

    def __new__(cls, m: int, n: int, rank: int) -> Self:
        _tall(1, m, rank)
        _tall(1, n, rank)
        return cls._of(_Spec("fixed-rank", (rank, m, n)))


class ComplexSphere(BuiltIn):
    """Complex vectors of n entries and length 1."""

    def __new__(cls, n: int) -> Self:
        _sizes(n)
        return cls._of(_Spec("complex-sphere", (1, n, 1)))


class ComplexCircle(BuiltIn):
    """Complex vectors whose n entries each have modulus 1."""

    def __new__(cls, n: int) -> Self:
        _sizes(n)
        return cls._of(_Spec("complex-circle", (1, n, 1)))


class Product(BuiltIn):
    """Manifolds side by side: `Product(a, b)`, or with names, `Product(weights=a, bias=b)`.

    A point is an `rmo.Parts`: a tuple with the arrays of each factor in turn.
    """

    def __new__(cls, *factors: Any, **named: Any) -> Self:
        if len(factors) == 1 and isinstance(factors[0], list | tuple):
            factors = tuple(factors[0])
        pairs = [*((str(index), each) for index, each in enumerate(factors)), *named.items()]
        if not pairs:
            raise InputError("a product needs at least one manifold")
        specs = [(name, as_geometry(each).spec) for name, each in pairs]
        return cls._of(_Spec("product", factors=specs))


class Written(BuiltIn):
    """A manifold whose operations run in Python. It also has that object's own attributes."""

    def __new__(cls, manifold: Any) -> Self:
        return cls._of(_Spec("python", coordinates=Coordinates(manifold)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or self.spec.coordinates is None:
            raise AttributeError(name)
        return getattr(self.spec.coordinates.manifold, name)


def is_from(value: Any, package: str) -> bool:
    """Whether a class, or an object's class, is or derives from one of a package."""
    cls = value if isinstance(value, type) else type(value)
    return any(base.__module__.partition(".")[0] == package for base in cls.__mro__)


def _twin(manifold: Any) -> BuiltIn | None:
    """rmo's own form of one of Pymanopt's manifolds, if it has the same points and tangents."""
    match pymanopt_name(manifold):
        case "Product":
            return Product(manifold.manifolds)
        case "Stiefel":
            return Stiefel(manifold._n, manifold._p, k=manifold._k)
        case "Grassmann":
            return Grassmann(manifold._n, manifold._p, k=manifold._k)
        case "SymmetricPositiveDefinite":
            return Spd(manifold._n, k=manifold._k)
        case "PoincareBall":
            return PoincareBall(manifold._n, k=manifold._k)
        case "Sphere":
            return Sphere(*manifold._shape)
        case "Euclidean":
            return Euclidean(*manifold._shape)
    return None


def as_geometry(manifold: Any) -> BuiltIn:
    """Any manifold that a task can be given, as one that rmo's optimizers run on."""
    if isinstance(manifold, BuiltIn):
        return manifold
    if isinstance(manifold, type):
        raise InputError(f"the manifold is the class {manifold.__name__}; call it to make one")
    if isinstance(manifold, Manifold) or is_from(manifold, "pymanopt"):
        return _twin(manifold) or Written(manifold)
    raise InputError(f"{manifold!r} is no manifold: take rmo's, Pymanopt's or an rmo.Manifold")
