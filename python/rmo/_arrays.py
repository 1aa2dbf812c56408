"""Points and tangents as arrays, and what is wrong with a value that should be one."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rmo._core import InputError

Array = NDArray[Any]


class Parts(tuple[Array, ...]):
    """A point or a tangent of several arrays. Arithmetic applies to each of them."""

    __array_ufunc__ = None

    def _each(self, other: Any, operation: Callable[[Any, Any], Any]) -> "Parts":
        others = other if isinstance(other, tuple | list) else [other] * len(self)
        return Parts(operation(a, b) for a, b in zip(self, others, strict=True))

    def __add__(self, other: Any) -> "Parts":
        return self._each(other, lambda a, b: a + b)

    def __sub__(self, other: Any) -> "Parts":
        return self._each(other, lambda a, b: a - b)

    def __rsub__(self, other: Any) -> "Parts":
        return self._each(other, lambda a, b: b - a)

    def __mul__(self, other: Any) -> "Parts":
        return self._each(other, lambda a, b: a * b)

    def __truediv__(self, other: Any) -> "Parts":
        return self._each(other, lambda a, b: a / b)

    def __pow__(self, other: Any) -> "Parts":
        return self._each(other, lambda a, b: a**b)

    def __neg__(self) -> "Parts":
        return self * -1

    __radd__ = __add__
    __rmul__ = __mul__

    def copy(self) -> "Parts":
        """A copy of each array."""
        return Parts(part.copy() for part in self)


def leaves(value: Any) -> list[Any]:
    """The arrays in a value of nested lists and tuples."""
    if isinstance(value, tuple | list):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def joined(arrays: list[Any]) -> Any:
    """One array as itself, and several as `Parts`."""
    return arrays[0] if len(arrays) == 1 else Parts(arrays)


def flat(value: Any) -> Any:
    """A nested value in rmo's form."""
    return joined(leaves(value))


def nested(like: Any, value: Any) -> Any:
    """The arrays of `value` in the containers that `like` has, such as Pymanopt's."""

    def build(like: Any, arrays: Iterator[Any]) -> Any:
        if not isinstance(like, tuple | list):
            return next(arrays)
        items = [build(item, arrays) for item in like]
        if hasattr(like, "_fields"):
            return type(like)(*items)
        return Parts(items) if type(like) is tuple else type(like)(items)

    return build(like, iter(leaves(value)))


def to_vector(value: Any) -> Array:
    """All real numbers of a value, end to end."""
    arrays = (np.ravel(np.asarray(leaf, np.result_type(leaf, float))) for leaf in leaves(value))
    return np.concatenate([array.view(np.float64) for array in arrays])


def from_vector(like: Any, vector: Array) -> Any:
    """The inverse of `to_vector`, for a value with the shapes and types of `like`."""
    arrays, start = [], 0
    for leaf in leaves(like):
        end = start + leaf.size * (2 if np.iscomplexobj(leaf) else 1)
        arrays.append(vector[start:end].view(np.result_type(leaf, float)).reshape(leaf.shape))
        start = end
    return nested(like, arrays)


def to_numpy(value: Any) -> Array:
    """An array from NumPy, Torch or JAX, or from lists."""
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def coerce(value: Any, shape: list[int], is_complex: bool, what: str) -> Array:
    """`value` as a contiguous array of doubles, if it has this shape."""
    if value is None:
        raise InputError(f"{what} is None. Is a `return` missing?")
    try:
        array = to_numpy(value)
    except ValueError:
        array = np.empty(0, object)
    if array.dtype.kind not in ("biufc" if is_complex else "biuf"):
        found = "complex" if array.dtype.kind == "c" else f"a {type(value).__name__}"
        raise InputError(f"{what} is {found}, not a real array of shape {tuple(shape)}")
    if array.shape != tuple(shape):
        raise InputError(f"{what} has shape {array.shape}, not {tuple(shape)}")
    return np.asarray(array, np.complex128 if is_complex else np.float64, order="C")


def split(value: Any, count: int, what: str) -> list[Any]:
    """The arrays of a value that should have `count` of them."""
    if value is None:
        raise InputError(f"{what} is None. Is a `return` missing?")
    if isinstance(value, tuple | list):
        arrays = list(value) if len(value) == count else leaves(value)
        if len(arrays) == count:
            return arrays
    raise InputError(f"{what} must be a tuple of {count} arrays, one for each part of the manifold")


def number(loss: Any) -> float:
    """A loss as a float."""
    if loss is None:
        raise InputError("the loss is None. Is a `return` missing?")
    if isinstance(loss, tuple | list):
        raise InputError(f"the loss is a {type(loss).__name__}, not one number")
    array = to_numpy(loss)
    if array.size != 1:
        raise InputError(f"the loss has shape {array.shape}; return the mean over the batch")
    if array.dtype.kind not in "biuf":
        raise InputError(f"the loss is {loss!r}, not a real number")
    return float(array.item())
