from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

__all__ = [
    "Batch",
    "Failed",
    "Geometry",
    "Host",
    "InputError",
    "Oracle",
    "Rows",
    "Stop",
    "__version__",
    "check_task",
    "count_arrays",
    "interrupt",
    "optimizer_names",
    "read_folder",
    "task_names",
]
__version__: str

class InputError(ValueError):
    """Bad arguments or data, which the caller can mend."""

class Failed(RuntimeError):
    """Valid work that could not be finished."""

class Stop(BaseException):
    """The run is over. The oracle raises it when the budget is spent; raise it once converged."""

@disjoint_base
class Geometry:
    """A manifold whose operations run in Rust. Points and tangents are arrays, or `Parts`."""

    def __new__(cls, spec: Any) -> Self: ...
    @property
    def kinds(self) -> tuple[str, ...]:
        """The geometry of each array of a point, such as "stiefel", "grassmann" or "spd"."""
    @property
    def names(self) -> tuple[str, ...]:
        """The name of each array of a point."""
    @property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """The shape of each array of a point."""
    @property
    def original(self) -> Geometry | None:
        """The manifold as the task's author gave it, if the task is written in Python."""
    def inner_product(self, point: Any, tangent_vector_a: Any, tangent_vector_b: Any) -> float:
        """The Riemannian inner product of two tangents at a point."""
    def norm(self, point: Any, tangent_vector: Any) -> float:
        """The Riemannian norm of a tangent at a point."""
    def projection(self, point: Any, vector: Any) -> Any:
        """The tangent at a point that is nearest to any array of a tangent's shape."""
    def retraction(self, point: Any, tangent_vector: Any) -> Any:
        """The point that is reached from a point along a tangent."""
    def transport(self, point_a: Any, point_b: Any, tangent_vector_a: Any) -> Any:
        """Moves a tangent at the first point to the tangent space at the second."""
    def dist(self, point_a: Any, point_b: Any) -> float:
        """The geodesic distance, or the chordal one where that has no cheap formula."""
    def euclidean_to_riemannian_gradient(self, point: Any, euclidean_gradient: Any) -> Any:
        """The Riemannian gradient of a function that has this Euclidean gradient."""
    def zero_vector(self, point: Any) -> Any:
        """The tangent of length 0."""
    def random_point(self, seed: int | None = None) -> Any:
        """A random point. Within a run it follows from the run's seed."""
    def random_tangent_vector(self, point: Any, seed: int | None = None) -> Any:
        """A random tangent of length 1. Within a run it follows from the run's seed."""
    def nearest(self, point: Any) -> Any:
        """The point of the manifold that is nearest to one that is slightly off it."""
    def infeasibility(self, point: Any) -> float:
        """How far a point is from the manifold."""
    def _copy_point(self, point: Any, what: str) -> Any: ...

@final
class Batch:
    """Samples that an optimizer holds, to evaluate them more than once."""

    @property
    def samples(self) -> NDArray[np.intp]:
        """The indices of its samples."""
    def __len__(self) -> int: ...

@final
class Oracle:
    """An optimizer's only way to the task. Every evaluation is charged to the budget."""

    @property
    def manifold(self) -> Geometry:
        """The task's manifold."""
    def gradient(self, point: Any, batch: Batch | None = None) -> Any:
        """The Riemannian gradient of the next batch, or of a held one."""
    def loss_and_gradient(self, point: Any, batch: Batch | None = None) -> tuple[float, Any]:
        """The loss and the Riemannian gradient of a batch, for the price of the gradient."""
    def euclidean_gradient(self, point: Any, batch: Batch | None = None) -> Any:
        """The Euclidean gradient of the next batch, or of a held one."""
    def loss_and_euclidean_gradient(
        self, point: Any, batch: Batch | None = None
    ) -> tuple[float, Any]:
        """The loss and the Euclidean gradient of a batch, for the price of the gradient."""
    def loss(self, point: Any, batch: Batch | None = None) -> float:
        """The loss of the next batch, or of a held one. It is charged like a gradient."""
    def full_gradient(self, point: Any) -> Any:
        """The Riemannian gradient over all samples. It costs an epoch."""
    def full_loss_and_gradient(self, point: Any) -> tuple[float, Any]:
        """The loss and the Riemannian gradient over all samples. Together they cost an epoch."""
    def full_loss(self, point: Any) -> float:
        """The loss over all samples. It costs an epoch."""
    def hessian_product(
        self, point: Any, gradient: Any, tangent: Any, batch: Batch | None = None
    ) -> Any:
        """The Riemannian Hessian applied to a tangent, given the gradient of the same samples."""
    def batch(self, size: int | None = None) -> Batch:
        """Draws the next batch, to evaluate it at several points."""
    def all_samples(self) -> Batch:
        """All samples as one batch."""
    @property
    def rng(self) -> np.random.Generator:
        """A generator for the optimizer's own use, from the run's seed."""
    @property
    def steps(self) -> int:
        """The steps so far."""
    @property
    def epochs(self) -> float:
        """The work so far, in full gradients."""
    @property
    def progress(self) -> float:
        """The fraction of the budget that is spent."""
    @property
    def horizon(self) -> float:
        """The steps that the budget holds at one batch for each."""
    @property
    def batches_per_epoch(self) -> float:
        """The batches that make an epoch."""
    @property
    def batch_size(self) -> int:
        """The samples in a batch; 0 for a task without samples."""

@final
class Rows:
    def csv_files(self) -> list[tuple[str, str]]: ...
    def text(self, format: str) -> str: ...
    def figures(self, limit: int | None) -> list[tuple[str, str, str]]: ...
    def failures(self) -> list[tuple[str, str]]: ...
    def solutions(self) -> list[tuple[str, NDArray[np.float64]]]: ...

@final
class Host:
    def __new__(cls, program: Any) -> Self: ...
    def run(self, arguments: Sequence[str]) -> int: ...
    def bench(self, flags: Sequence[str]) -> Rows: ...
    def train(self, flags: Sequence[str]) -> tuple[Path, Path, str]: ...
    def solve(
        self, flags: Sequence[str], start: Sequence[tuple[str, list[int], Any]] | None
    ) -> dict[str, Any]: ...
    def assess(self, task: str, optimizer: str, trial: str) -> Any: ...

def check_task(entry: Any) -> str | None: ...
def count_arrays() -> None: ...
def interrupt(is_on: bool) -> None: ...
def optimizer_names() -> list[str]: ...
def read_folder(dir: Path) -> Rows: ...
def task_names() -> list[str]: ...
