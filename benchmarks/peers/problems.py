"""The problems of the peer benchmark: their data, and what rmo does to it before optimizing."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Array = NDArray[Any]
Saved = dict[str, Array]
"""The parts of a solution by name, and its `classes`. A single part is named `point`."""

DATASETS = Path(__file__).parents[2] / "datasets"
WAYS, SHOTS = 5, 5


@dataclass
class Problem:
    """A task on data. `x` is what the file holds, and `features` what the loss sees.

    Of a graph, `x` has the two nodes of each edge, and `y` any measured rotations as quaternions.
    """

    task: str
    label: str
    x: Array
    y: Array | None = None
    batch: int = 128
    flags: list[str] = field(default_factory=list)
    scale: float = 1.0

    check_on: "Problem | None" = None
    """What to compare steps on, if rmo's loss on this data has random choices of its own."""

    def __str__(self) -> str:
        return f"{self.task} {self.label}"

    def has_batches(self) -> bool:
        return self.task not in ("few-shot", "max-cut", "synchronization")

    def write(self, folder: Path) -> Path:
        if self.task in ("max-cut", "embedding"):
            header = f"{self.x.max() + 1} {len(self.x)}"
            np.savetxt(folder / "data.txt", self.x + 1, "%d", header=header, comments="")
            return folder / "data.txt"
        if self.task == "synchronization":
            assert self.y is not None
            information = " ".join(map(str, np.eye(6)[np.triu_indices(6)]))
            line = f"EDGE_SE3:QUAT %d %d 0 0 0 {'%.17g ' * 4}{information}"
            np.savetxt(folder / "data.g2o", np.c_[self.x + 1, self.y], line)
            return folder / "data.g2o"
        with h5py.File(folder / "data.h5", "w") as file:
            file["train/x"] = self.x
            file["train/x"].attrs["scale_factor"] = self.scale
            if self.y is not None:
                file["train/y"] = self.y
        return folder / "data.h5"

    def labels(self) -> Array:
        """The label of each row of `features`."""
        assert self.y is not None
        return np.repeat(np.arange(WAYS), SHOTS) if self.task == "few-shot" else self.y

    def values(self) -> Array:
        return self.x.astype(np.float64) * self.scale

    def centred(self) -> Array:
        x = self.values()
        return np.asarray(x - x.mean(0))

    def mean_squared_distance(self) -> float:
        return float(2 * self.values().var(0).sum())

    def point(self, saved: Saved) -> Array:
        """A saved solution, which applies to `x`, as the point that applies to the features."""
        if self.task == "few-shot":
            # rmo draws the classes in an order of its own.
            prototypes, classes = saved["prototypes"], self.features()[::SHOTS]
            order: Array = linear_sum_assignment(classes @ prototypes.T, maximize=True)[1]
            return prototypes[order]
        unit = self.mean_squared_distance() if self.task == "similarity" else 1.0
        return unit * saved["point"]

    def features(self) -> Array:
        x = self.centred() if self.task in ("pca", "similarity") else self.values()
        if self.task == "similarity":
            x = x / np.sqrt(self.mean_squared_distance())
        if self.task == "few-shot":
            base, novel = np.split(x - x[: len(x) // 2].mean(0), 2)
            novel = novel * 0.5 / np.linalg.norm(base, axis=1).mean()
            norms = np.linalg.norm(novel, axis=1, keepdims=True)
            x = np.repeat((np.tanh(norms) * novel / norms)[:: SHOTS + 1], SHOTS, axis=0)
        return x


def embedded(name: str, classes: int | None = None) -> tuple[Array, Array, float]:
    with h5py.File(DATASETS / f"{name}.h5") as file:
        x, scale = file["train/x"][:], file["train/x"].attrs.get("scale_factor", 1.0)
        y = np.unique(file["train/y"][:], return_inverse=True)[1]
    keep = y < (classes or len(y))
    return x[keep], y[keep], float(scale)


def on(task: str, label: str, name: str, classes: int | None = None) -> Problem:
    x, y, scale = embedded(name, classes)
    return Problem(task, label, x, y, scale=scale)


def headline() -> list[Problem]:
    """The paper's four sizes and two more tasks, on the embedded data."""
    # One sample of each class, repeated, fixes the support set whichever shots rmo draws.
    x, y, _ = embedded("texture-features")
    shots = np.repeat([np.flatnonzero(y == label)[0] for label in range(2 * WAYS)], SHOTS + 1)
    episodes = ["--shots", str(SHOTS), "--episodes", "1"]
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
