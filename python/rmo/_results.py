"""What the commands return."""

import base64
import functools
import html
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rmo import _core
from rmo._arrays import Array
from rmo._core import InputError

if TYPE_CHECKING:
    import pandas as pd

_NAME_COLUMNS = ("task", "dataset", "optimizer")
_INLINE_FIGURES = 4
"""The figures that a notebook shows under the tables. `Result.figures` has all."""


def frame(text: str) -> "pd.DataFrame":
    """A CSV file's text as a DataFrame. pandas is slow to import, so that waits until now."""
    import pandas as pd

    if not text:
        return pd.DataFrame()
    is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    return pd.read_csv(
        io.StringIO(text),
        dtype=dict.fromkeys(_NAME_COLUMNS, str),
        keep_default_na=False,
        na_values=[""],
        **({} if is_exact else {"float_precision": "round_trip"}),
    )


@dataclass(frozen=True)
class Figure:
    """A plot. A notebook shows it inline."""

    title: str
    svg: str = field(repr=False)

    def _repr_html_(self) -> str:
        # As an image, its styles and ids stay apart from those of the notebook.
        source = "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()
        title = html.escape(self.title)
        return (
            f'<figure style="display:inline-block;margin:0.5em"><figcaption>{title}</figcaption>'
            f'<img src="{source}" alt="{title}" width="420" style="background:white"></figure>'
        )


class Result:
    """A comparison. It prints as its table, and a notebook shows its plots too."""

    def __init__(self, rows: _core.Rows, folder: Path | None) -> None:
        self._rows = rows
        self.folder = folder
        """The output folder, if there is one."""

    @functools.cached_property
    def _files(self) -> dict[str, str]:
        return dict(self._rows.csv_files())

    def _frame(self, name: str) -> "pd.DataFrame":
        return frame(self._files.get(f"{name}.csv", ""))

    @functools.cached_property
    def summary(self) -> "pd.DataFrame":
        """A row for each case and optimizer."""
        return self._frame("summary")

    @functools.cached_property
    def runs(self) -> "pd.DataFrame":
        """A row for each case, optimizer and seed. A failed one's `reason` has its traceback."""
        return self._frame("runs")

    @functools.cached_property
    def curves(self) -> "pd.DataFrame":
        """A row for each point at which a run was evaluated."""
        return self._frame("curves")

    @functools.cached_property
    def tuning(self) -> "pd.DataFrame":
        """A row for each tuning trial."""
        return self._frame("tuning")

    @functools.cached_property
    def training(self) -> "pd.DataFrame":
        """The training log of each learned optimizer."""
        return self._frame("training")

    @functools.cached_property
    def leaderboard(self) -> "pd.DataFrame":
        """Scores and mean ranks, if there are several cases."""
        return self._frame("leaderboard")

    @functools.cached_property
    def sensitivity(self) -> "pd.DataFrame":
        """The gap at each step size, with `sensitivity=True`."""
        return self._frame("sensitivity")

    @functools.cached_property
    def diagnostics(self) -> "pd.DataFrame":
        """Steps against the full gradient, with `diagnostics=True`."""
        return self._frame("diagnostics")

    @functools.cached_property
    def solutions(self) -> dict[str, Array]:
        """With `save_solutions=True`, each run's final point under its path in solutions.h5."""
        return dict(self._rows.solutions())

    @functools.cached_property
    def figures(self) -> dict[str, Figure]:
        """Every plot, under the name of its file."""
        return {name: Figure(title, svg) for name, title, svg in self._rows.figures(None)}

    def settings(self, optimizer: str, **case: Any) -> dict[str, float | str]:
        """The hyperparameters that an optimizer ran with.

        Of several cases, `case` picks one by columns of `summary`, as in `task="pca"`.
        """
        rows = self.summary
        for column, value in {"optimizer": optimizer, **case}.items():
            rows = rows[rows[column] == value]
        if len(rows) != 1:
            raise InputError(f"{len(rows)} rows of the summary match `{optimizer}`, not one")
        words = (word.partition("=") for word in str(rows["hyperparameters"].iloc[0]).split())
        return {name: _value(text) for name, equals, text in words if equals}

    def to_markdown(self) -> str:
        """The methods paragraph and the tables in Markdown."""
        return self._rows.text("markdown")

    def to_latex(self) -> str:
        """The methods paragraph and the tables in LaTeX, for a document that loads booktabs."""
        return self._rows.text("latex")

    def __repr__(self) -> str:
        return self._rows.text("terminal")

    def _repr_html_(self) -> str:
        figures = (Figure(title, svg) for _, title, svg in self._rows.figures(_INLINE_FIGURES))
        return self._rows.text("html") + "".join(figure._repr_html_() for figure in figures)


def _value(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped `bench`. The same call with `out=folder` does the rest."""

    def __init__(self, folder: Path, result: Result | None) -> None:
        super().__init__(f"the finished runs are kept: rmo.load({str(folder)!r}) gives them")
        self.folder = folder
        """Where the finished work is."""
        self.result = result
        """The runs that finished, if any did."""


@dataclass(frozen=True)
class Solution:
    """What `solve` found."""

    point: Any = field(repr=False)
    """An array, or `Parts`. It applies to the data as given, after subtracting `mean`."""
    names: tuple[str, ...] = field(repr=False)
    """The name of each part."""
    classes: list[str] | None = field(repr=False)
    """The class that each block or column stands for."""
    mean: Array | None = field(repr=False)
    loss: float
    gradient_norm: float
    converged: bool
    seconds: float
    epochs: float
    optimizer: str
    scores: dict[str, float]
    """The task's other figures, such as its test loss and accuracy."""


@dataclass(frozen=True)
class Checkpoint:
    """What `train` made. Give it to `bench` as `checkpoint`."""

    path: Path
    log: "pd.DataFrame"
    """The course of the training."""
    summary: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return self.summary
