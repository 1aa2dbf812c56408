"""The problems of the peer benchmark: their data, and what rmo does to it before optimizing."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DATASETS = Path(__file__).parents[2] / "datasets"


@dataclass
class Problem:
    """A task on data. `x` is what the file holds, and `features` what the loss sees."""

    task: str
    label: str
    x: Array
    y: Array | None = None
    batch: int = 128
    flags: list[str] = field(default_factory=list)
    scale: float = 1.0

    def write(self, path: Path) -> None:
        with h5py.File(path, "w") as file:
            file["train/x"] = self.x
            file["train/x"].attrs["scale_factor"] = self.scale
            if self.y is not None:
                file["train/y"] = self.y

    def mean_squared_distance(self) -> float:
        return float(2 * (self.x.astype(np.float64) * self.scale).var(0).sum())

    def point(self, saved: Any) -> Array:
        """A saved solution, which applies to `x`, as the point that applies to the features."""
        if self.task == "few-shot":
            return np.asarray(saved["prototypes"])
        unit = self.mean_squared_distance() if self.task == "similarity" else 1.0
        return np.asarray(unit * saved[()])

    def features(self) -> Array:
        x: Array = self.x.astype(np.float64) * self.scale
        if self.task in ("pca", "similarity"):
            x = x - x.mean(0)
        if self.task == "similarity":
            x = x / np.sqrt(self.mean_squared_distance())
        if self.task == "few-shot":
            base, novel = np.split(x - x[: len(x) // 2].mean(0), 2)
            novel = novel * 0.5 / np.linalg.norm(base, axis=1).mean()
            norms = np.linalg.norm(novel, axis=1, keepdims=True)
            x = np.tanh(norms) * novel / norms
        return x


def embedded(name: str, classes: int | None = None) -> tuple[Array, Array, float]:
    with h5py.File(DATASETS / f"{name}.h5") as file:
        x, scale = file["train/x"][:], file["train/x"].attrs.get("scale_factor", 1.0)
        y = np.unique(file["train/y"][:], return_inverse=True)[1]
    keep = y < (classes or len(y))
    return x[keep], y[keep], float(scale)


def headline() -> list[Problem]:
    """The paper's four sizes and two more tasks, on the embedded data."""

    def on(task: str, label: str, name: str, classes: int | None = None) -> Problem:
        x, y, scale = embedded(name, classes)
        return Problem(task, label, x, y, scale=scale)

    # One sample of each class, repeated, fixes the support set whichever shots rmo draws.
    x, y, _ = embedded("texture-features")
    shots = np.repeat([np.flatnonzero(y == label)[0] for label in range(10)], 6)
    episodes = ["--shots", "5", "--episodes", "1"]
    return [
        on("clustering", "20 × 5×5", "texture-covariances", 20),
        on("pca", "784×32", "mnist-10k"),
        on("faces", "1024×38", "orl-faces", 38),
        on("similarity", "128×128", "fashion-features"),
        Problem("few-shot", "5 × 128, 5 shots", x[shots], y[shots], flags=episodes),
        on("barycenter", "8×8", "emg-covariances"),
    ]


def wide() -> list[Problem]:
    """Other sides, ranks and batches, on seeded synthetic data."""
    rng = np.random.default_rng(0)

    def covariances(side: int, count: int, batch: int) -> Problem:
        y = np.arange(count) % 4
        mixing = np.eye(side) + 0.3 * rng.standard_normal((4, side, side)) / np.sqrt(side)
        signal = mixing[y] @ rng.standard_normal((count, side, 4 * side))
        x = signal @ signal.transpose(0, 2, 1) / (4 * side)
        return Problem("clustering", f"4 × {side}×{side}", x, y, batch)

    def vectors(task: str, dimension: int, rank: int, batch: int) -> Problem:
        classes = rank if task == "faces" else 10
        y = np.arange(2048) % classes
        x = rng.standard_normal((classes, dimension))[y] + rng.standard_normal((2048, dimension))
        x = x / np.sqrt(np.arange(1, dimension + 1))
        flags = ["--rank", str(rank)] if task == "pca" else []
        return Problem(task, f"{dimension}×{rank}", x, y, batch, flags)

    return [
        *(covariances(side, 1024, 128) for side in (3, 8, 16, 32)),
        covariances(64, 128, 32),
        covariances(256, 16, 4),
        *(covariances(5, 2048, batch) for batch in (1, 1024)),
        *(vectors("similarity", side, side, 128) for side in (3, 32, 256)),
        vectors("similarity", 128, 128, 1024),
        *(vectors("pca", 784, rank, 128) for rank in (1, 8, 128)),
        *(vectors("pca", 784, 32, batch) for batch in (1, 1024)),
        vectors("faces", 256, 10, 128),
        vectors("faces", 1024, 128, 128),
    ]
