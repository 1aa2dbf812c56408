"""Arrays as the data of a built-in task."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rmo._arrays import Array, to_numpy
from rmo._core import InputError

NAME = "arrays"
"""What the tables call them."""

_LISTS = {
    "entries": ("{}/row", "{}/column", "{}/value"),
    "graph": ("edges/from", "edges/to", "edges/weight"),
    "poses": ("edges/from", "edges/to", "edges/rotation"),
}


class Data:
    """Training and test arrays, which are laid out once it is known what a task wants."""

    name = NAME

    def __init__(self, train: Any, test: Any) -> None:
        self._splits = {"train": train, "test": test}

    def layout(self, wanted: str) -> list[tuple[str, Any]]:
        """Each array under its path in rmo's HDF5 layout."""
        named: dict[str, Any] = {}
        for split, value in self._splits.items():
            if isinstance(value, Mapping):
                named.update(value)
            elif value is not None:
                named.update(_paths(value, split, wanted))
        return [(path, _cells(path, value)) for path, value in named.items()]


def _paths(value: Any, split: str, wanted: str) -> dict[str, Any]:
    if hasattr(value, "tocoo") and wanted in ("entries", "graph"):
        entries = value.tocoo(copy=True)
        entries.sum_duplicates()
        is_undirected = wanted == "graph" and (entries != entries.T).nnz == 0
        kept = entries.row < entries.col if is_undirected else slice(None)
        value = (entries.row[kept], entries.col[kept], entries.data[kept])
    arrays = value if isinstance(value, tuple) else (value,)
    is_list = len(arrays) == 3 or (len(arrays) == 2 and wanted == "graph")
    paths = _LISTS.get(wanted, ()) if is_list else ("{}/x", "{}/y")
    if not 0 < len(arrays) <= len(paths):
        raise InputError(f"data for this task is x or (x, labels), not a tuple of {len(arrays)}")
    return {path.format(split): array for path, array in zip(paths, arrays, strict=False)}


def _cells(path: str, value: Any) -> Array | list[str]:
    """Bytes, singles, doubles, a list of integers or a list of names."""
    if np.ma.isMaskedArray(value):
        value = np.ma.filled(value.astype(float), np.nan) if np.ma.is_masked(value) else value.data
    try:
        array = to_numpy(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.kind in "OUST" and array.ndim == 1:
            return _names(path, array)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        is_kept = array.dtype in (np.uint8, np.float32)
        is_integers = array.dtype.kind in "iu" and array.ndim == 1
        dtype = np.int64 if is_integers else array.dtype if is_kept else np.float64
        return np.require(array, dtype, ["C", "A"])
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{NAME}: `{path}` is not an array of real numbers: {error}") from None


def _names(path: str, array: Array) -> list[str]:
    names = array.tolist()
    for row, name in enumerate(names):
        if name is None or str(name) in ("nan", "<NA>") and not isinstance(name, str):
            raise InputError(f"{NAME}: `{path}` has no value in row {row}")
    return [name.decode() if isinstance(name, bytes) else str(name) for name in names]
