"""`bench`, `solve` and `train`: the commands of those names, with objects and arrays."""

import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from rmo import _core
from rmo._arrays import joined, split, to_numpy, to_vector
from rmo._core import Failed, InputError
from rmo._data import Data
from rmo._program import Program
from rmo._results import Checkpoint, Interrupted, Result, Solution, frame
from rmo._threads import interruptibly

T = TypeVar("T")
PathLike = str | os.PathLike[str]

_REPEATED = ("set", "tune_on")
"""The flags that take several values by being given several times."""


def _flags(keywords: Mapping[str, Any]) -> list[str]:
    flags = []
    for key, value in keywords.items():
        flag = "--" + key.rstrip("_").replace("_", "-")
        if isinstance(value, Mapping):
            value = [f"{name}={each}" for name, each in value.items()]
        if isinstance(value, bool | np.bool_):
            flags += [flag] * bool(value)
        elif isinstance(value, os.PathLike):
            flags.append(f"{flag}={os.fspath(value)}")
        elif isinstance(value, Iterable) and not isinstance(value, str):
            texts = [str(each) for each in value]
            flags += [
                f"{flag}={text}" for text in (texts if key in _REPEATED else [",".join(texts)])
            ]
        elif value is not None:
            flags.append(f"{flag}={value}")
    return flags


def _is_arrays(value: Any) -> bool:
    return value is not None and not isinstance(value, str | os.PathLike)


def _program(data: Any, keywords: dict[str, Any], quiet: bool) -> Program:
    """A program with any arrays of `data` and `test_data`, whose keywords become their name."""
    test = keywords.get("test_data")
    if test is not None and _is_arrays(test) != _is_arrays(data):
        raise InputError("`data` and `test_data` must both be arrays, or both be files")
    arrays = Data(data, keywords.pop("test_data", None)) if _is_arrays(data) else None
    keywords["data"] = arrays.name if arrays else data
    return Program(arrays, quiet)


def _run(program: Program, command: Callable[[_core.Host], T]) -> T:
    try:
        host = program.host()
        return interruptibly(lambda: command(host), program.workers.close)
    except (InputError, Failed) as error:
        # The frames of the other thread say nothing about the cause.
        raise error.with_traceback(None) from None
    finally:
        program.close()


def _several(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def bench(
    task: Any = None,
    optimizers: Any = None,
    *,
    data: Any = None,
    out: PathLike | None = None,
    quiet: bool = False,
    **flags: Any,
) -> Result:
    """Tunes, trains and compares optimizers, as `rmo bench` does.

        result = rmo.bench("pca", optimizers=[Clipped, "rsgd"], data=x, rank=4, epochs=5)

    Args:
        task: A name from `rmo list`, a `Task` or "FILE.py:NAME", or a list of those.
        optimizers: Likewise names, `Optimizer` classes or "FILE.py:NAME"; by default all built-in
            ones. A dict gives each row another name.
        data: A name or a file; or an array with a row for each sample, `(x, labels)`, `(rows,
            columns, values)`, `(from, to, weights)` or a SciPy sparse matrix. `test_data` is alike.
        out: The output folder. Work that it already holds is not done again.
        quiet: Whether to show no progress and no notices.
        flags: Any other flag of the command, with underscores: `batch_size=64`, `seeds=10`,
            `sensitivity=True`, `set={"rsgdm.momentum": 0.9}`, `suite="quick"`.

    Raises:
        InputError: The arguments or the data are wrong. An optimizer that fails does not raise:
            its row says why.
        Interrupted: Ctrl-C was pressed. It holds the runs that finished.
    """
    program = _program(data, flags, quiet)
    tasks = [program.add_task(each) for each in _several(task)]
    if isinstance(optimizers, Mapping):
        words = [program.add_optimizer(each, name) for name, each in optimizers.items()]
    else:
        words = [program.add_optimizer(each) for each in _several(optimizers)]
    if optimizers is not None and not words:
        raise InputError("`optimizers` is empty")
    if flags.get("baseline") is None:
        flags |= {"task": tasks or None, "optimizers": words or None}
    else:
        # The baseline names them; they were given only so that its names can be found.
        del flags["data"]
    folder = Path(tempfile.mkdtemp(prefix="rmo-") if out is None else out)
    is_kept = out is not None
    try:
        rows = _run(program, lambda host: host.bench(_flags(flags | {"out": folder})))
    except KeyboardInterrupt:
        is_kept = True
        raise Interrupted(folder, _finished(folder)) from None
    finally:
        if not is_kept:
            shutil.rmtree(folder, ignore_errors=True)
    for optimizer, reason in rows.failures():
        program.notice(f"{optimizer} failed: {reason}")
    return Result(rows, folder if is_kept else None)


def _finished(folder: Path) -> Result | None:
    try:
        return load(folder)
    except InputError:
        return None


def load(folder: PathLike) -> Result:
    """The result in an output folder, be it finished or interrupted."""
    return Result(_core.read_folder(Path(folder)), Path(folder))


def solve(
    task: Any,
    *,
    data: Any = None,
    optimizer: Any = None,
    start: Any = None,
    quiet: bool = False,
    **flags: Any,
) -> Solution:
    """Finds a task's solution with no tuning and no comparison, as `rmo solve` does.

        means = rmo.solve("clustering", data=(covariances, labels)).point

    `task`, `data` and `optimizer` are as in `bench`. `start` is a point, an earlier `Solution` or a
    file. Any other keyword is a flag, such as `tolerance`, `rank` or `out`. It warns if the
    tolerance is not met.
    """
    program = _program(data, flags, quiet)
    flags["task"] = program.add_task(task)
    flags["optimizer"] = None if optimizer is None else program.add_optimizer(optimizer)
    names = program.tasks[0].manifold.names if program.tasks else ("",)
    arrays = _start(start, names) if _is_arrays(start) else None
    flags["start"] = None if arrays else start
    found = _run(program, lambda host: host.solve(_flags(flags), arrays))
    parts = found.pop("parts")
    if program.tasks:
        shapes = program.tasks[0].manifold.shapes
        parts = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    solution = Solution(point=joined(parts), **found)
    if not solution.converged:
        cause = f"the gradient's norm is {solution.gradient_norm:.1e}"
        warnings.warn(f"solve did not converge: {cause}", RuntimeWarning, stacklevel=2)
    return solution


def _start(start: Any, names: tuple[str, ...]) -> list[tuple[str, list[int], Any]]:
    """The name, the shape and the real numbers of each part of a point."""
    if isinstance(start, Solution):
        start, names = start.point, start.names
    elif isinstance(start, Mapping):
        start, names = tuple(start.values()), tuple(start)
    parts = []
    for name, part in zip(
        names, split(start, len(names), "`start`") if names[1:] else [start], strict=False
    ):
        array = to_numpy(part[0] if isinstance(part, tuple) else part)
        shape = list(array.shape)
        if np.iscomplexobj(array):
            shape = [*shape, 2] if array.ndim == 1 else [*shape[:-1], 2 * shape[-1]]
        parts.append((name, shape, to_vector(array)))
    return parts


def train(task: Any = None, *, data: Any = None, quiet: bool = False, **flags: Any) -> Checkpoint:
    """Trains the learned optimizer and writes it to `out`, as `rmo train` does.

        checkpoint = rmo.train("pca", data=x, rank=4, epochs=5, out="pca.h5")
        rmo.bench("pca", ["rmo", "rsgd"], data=x, rank=4, epochs=5, checkpoint=checkpoint)

    `task` and `data` are as in `bench`. Any other keyword is a flag. After Ctrl-C, the same call
    goes on from where it was.
    """
    program = _program(data, flags, quiet)
    flags["task"] = None if task is None else program.add_task(task)
    path, log, summary = _run(program, lambda host: host.train(_flags(flags)))
    return Checkpoint(Path(path), frame(Path(log).read_text(encoding="utf-8")), summary)
