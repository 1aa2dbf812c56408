"""A user's own loss on a manifold."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rmo import _autodiff, _core
from rmo._arrays import Array, number, to_numpy, to_vector
from rmo._autodiff import Function
from rmo._core import Failed, InputError
from rmo._errors import describe
from rmo._fingerprint import identify
from rmo._geometries import Written, as_geometry


class Task:
    """A loss on a manifold, for every optimizer.

        flattest = rmo.Task("flattest", rmo.Stiefel(16, 1), data=(x,),
                            loss=lambda m, x: ((x @ m) ** 2).mean(),
                            gradient=lambda m, x: 2 * x.T @ (x @ m) / len(x))

    Args:
        name: The name in the tables.
        manifold: One of rmo's, an `rmo.Manifold`, or one of Pymanopt's.
        data: Arrays with a row for each sample. They are copied. Without any, each gradient is
            the full one.
        loss: Gets the point, and then the batch's rows of each array. It returns their mean loss.
        gradient: Gets the same, and returns the Euclidean gradient.
        autodiff: "jax", "torch" or "autograd", which then finds the gradient.
        test_data: Held-out arrays, for the test loss. Tuning never sees them.
        accuracy: Gets the point and the test arrays, and returns a fraction.
        start: Where every run starts, in place of a random point.
        optimum: A point that is known to be optimal. Without it rmo searches for one.
        convex: Whether every stationary point is a global minimum.
        epochs: The default budget: 10, or 100 without data.
    """

    def __init__(
        self,
        name: str,
        manifold: Any,
        data: Any = (),
        *,
        loss: Function,
        gradient: Function | None = None,
        autodiff: str | None = None,
        test_data: Any = (),
        accuracy: Function | None = None,
        start: Any = None,
        optimum: Any = None,
        convex: bool = False,
        epochs: float | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip() or set(name) & set(",/:=\\\n"):
            raise InputError(f"a task's name is some text without , / : = or \\, not {name!r}")
        if (gradient is None) == (autodiff is None):
            raise InputError(f"task `{name}` needs either `gradient` or `autodiff`")
        if not all(callable(function) for function in (loss, gradient or loss, accuracy or loss)):
            raise InputError(f"task `{name}`: `loss`, `gradient` and `accuracy` are functions")
        self.name, self.manifold = name, as_geometry(manifold)
        self.data = _samples(data, f"task `{name}`: data")
        self.test_data = _samples(test_data, f"task `{name}`: test_data")
        if self.test_data and _row_shapes(self.test_data) != _row_shapes(self.data):
            raise InputError(f"task `{name}`: `test_data` needs the arrays and columns of `data`")
        if accuracy and not self.test_data:
            raise InputError(f"task `{name}`: `accuracy` needs `test_data`")
        self.loss, self.gradient, self.autodiff, self.accuracy = loss, gradient, autodiff, accuracy
        self.start, self.optimum, self.convex = start, optimum, convex
        self.epochs = epochs if epochs is not None else 10.0 if self.data else 100.0
        if autodiff is not None:
            _autodiff.library(autodiff)

    def check(self) -> None:
        """Raises `InputError` unless the gradient is that of the loss. Every command does this."""
        Entry(self)

    def __repr__(self) -> str:
        return f"<Task {self.name} on {self.manifold!r}>"


def _row_shapes(arrays: Sequence[Array]) -> list[tuple[int, ...]]:
    return [array.shape[1:] for array in arrays]


def _samples(data: Any, what: str) -> tuple[Array, ...]:
    """Read-only copies of some arrays, with real numbers in double precision."""
    arrays = []
    given = () if data is None else data if isinstance(data, tuple | list) else (data,)
    for index, value in enumerate(given):
        if np.ma.is_masked(value):
            raise InputError(f"{what}[{index}] has masked entries; fill them or leave them out")
        array = to_numpy(value)
        if array.ndim == 0 or len(array) == 0 or array.dtype.hasobject:
            raise InputError(f"{what}[{index}] must be a dense array with a row for each sample")
        wider = {"f": np.float64, "c": np.complex128}.get(array.dtype.kind)
        arrays.append(np.array(array, dtype=wider, order="C"))
        arrays[-1].flags.writeable = False
    if len({len(array) for array in arrays}) > 1:
        lengths = [len(array) for array in arrays]
        raise InputError(f"{what}: each array needs a row for each sample, but they have {lengths}")
    return tuple(arrays)


class Entry:
    """A checked task as the compiled part reads it."""

    def __init__(self, task: Task) -> None:
        self.name, self.manifold, self.epochs = task.name, task.manifold, task.epochs
        self.summary = f"{' × '.join(task.manifold.kinds)}: written in Python"
        self.samples = len(task.data[0]) if task.data else 0
        self.start, self.optimum, self.is_convex = task.start, task.optimum, bool(task.convex)
        self.scores = self._scores if task.test_data else None
        self._data, self._test_data, self._accuracy = task.data, task.test_data, task.accuracy
        library = task.autodiff and _autodiff.library(task.autodiff)
        self.identity = identify((task, library))
        self.fingerprint = self.identity.fingerprint
        self.is_memory_visible = self.identity.is_memory_visible
        if task.gradient is not None:
            self._functions = _autodiff.by_hand(task.loss, task.gradient)
        else:
            self._functions = _autodiff.by_library(task.loss, str(task.autodiff))
        self._check()

    def _rows(self, batch: Array | None) -> Sequence[Array]:
        if batch is None:
            return self._data
        rows = [array.take(batch, 0) for array in self._data]
        for array in rows:
            array.setflags(write=False)
        return rows

    def loss(self, point: Any, batch: Array | None) -> Any:
        return self._functions.loss(point, *self._rows(batch))

    def loss_and_gradient(self, point: Any, batch: Array | None) -> Any:
        return self._functions.loss_and_gradient(point, *self._rows(batch))

    def _scores(self, point: Any, _: Any) -> tuple[float, float | None]:
        accuracy = self._accuracy and float(self._accuracy(point.copy(), *self._test_data))
        return number(self._functions.loss(point, *self._test_data)), accuracy

    def _check(self) -> None:
        try:
            self._check_loss()
            fault = _core.check_task(self)
        except (InputError, Failed) as error:
            raise InputError(f"task `{self.name}`: {describe(error)}") from None
        except Exception as error:
            raise InputError(f"task `{self.name}`: {describe(error)}") from error
        if fault is not None:
            is_written = isinstance(self.manifold, Written)
            raise InputError(
                f"task `{self.name}`: the gradient does not match the loss: {fault}. It must be "
                "the Euclidean gradient of the batch's mean loss"
                + ", and the manifold's methods must agree with one another"
                * is_written
            )

    def _check_loss(self) -> None:
        copy = self.manifold._copy_point
        start = self.manifold.random_point(0) if self.start is None else self.start

        def at_start(batch: Array | None) -> float:
            return number(self.loss(copy(start, "`start`"), batch))

        whole = at_start(None)
        if not math.isfinite(whole):
            holes = [k for k, a in enumerate(self._data) if a.dtype.kind == "f" and _has_holes(a)]
            cause = f", as data[{holes[0]}] holds NaN or infinity" if holes else ""
            raise InputError(f"the loss is {whole} at the start{cause}")
        _, gradient = self.loss_and_gradient(copy(start, "`start`"), None)
        if _has_holes(to_vector(copy(gradient, "the gradient"))):
            raise InputError("the gradient holds NaN or infinity at the start")
        if self.samples > 1 and whole != 0:
            halves = [at_start(half) for half in np.array_split(np.arange(self.samples), 2)]
            if math.isclose(sum(halves), whole, rel_tol=1e-9):
                raise InputError("the loss is a sum over the batch; it must be the mean")


def _has_holes(array: Array) -> bool:
    return not np.isfinite(array).all()
