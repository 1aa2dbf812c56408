"""Compares Riemannian optimizers, yours among them.

Subclass `Optimizer`, or take one `from_torch` or `from_pymanopt`. Describe a loss as a `Task`, or
name a built-in one. Then call `bench`, `solve` or `train`.
"""

from rmo._arrays import Parts
from rmo._commands import bench, load, solve, train
from rmo._core import Batch, Failed, Geometry, InputError, Oracle, Stop, __version__
from rmo._geometries import (
    ComplexCircle,
    ComplexSphere,
    Euclidean,
    FixedRank,
    GeneralizedStiefel,
    Grassmann,
    Oblique,
    PoincareBall,
    Product,
    Rotations,
    Simplex,
    Spd,
    Sphere,
    Stiefel,
)
from rmo._manifold import Manifold
from rmo._optimizer import Optimizer
from rmo._parameters import Choice, Count, Decay, Momentum, Positive, Share
from rmo._pymanopt import from_pymanopt
from rmo._results import Checkpoint, Figure, Interrupted, Result, Solution
from rmo._task import Task
from rmo._torch import from_torch

SPD = SymmetricPositiveDefinite = Spd

__all__ = [
    "SPD", "Batch", "Checkpoint", "Choice", "ComplexCircle", "ComplexSphere", "Count", "Decay",
    "Euclidean", "Failed", "Figure", "FixedRank", "GeneralizedStiefel", "Geometry", "Grassmann",
    "InputError", "Interrupted", "Manifold", "Momentum", "Oblique", "Optimizer", "Oracle", "Parts",
    "PoincareBall", "Positive", "Product", "Result", "Rotations", "Share", "Simplex", "Solution",
    "Spd", "Sphere", "Stiefel", "Stop", "SymmetricPositiveDefinite", "Task", "__version__",
    "bench", "from_pymanopt", "from_torch", "load", "solve", "train",
]  # fmt: skip
