"""Times `rmo solve` beside pyRiemann on Karcher and Wasserstein means. Run it by `just means`.

Both sides get one thread, the same matrices and a tolerance of 1e-8, and the fastest of several
repeats counts. rmo's time is given for solving alone, and with the factorisations that come
before it. Neither side's includes reading a file. A row fails if the two means differ.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray
from pyriemann.geometry.mean import mean_riemann, mean_wasserstein

Array = NDArray[np.float64]
Labels = NDArray[np.int64]

ROOT = Path(__file__).resolve().parents[2]
PEERS: dict[str, Callable[[Array], Array]] = {
    "clustering": mean_riemann,
    "barycenter": mean_wasserstein,
}
# pyRiemann also stops after a fixed number of iterations, short of its tolerance.
AGREEMENT = 1e-5


def embedded(name: str) -> tuple[Array, Labels]:
    with h5py.File(ROOT / "datasets" / f"{name}.h5") as file:
        return np.asarray(file["train/x"], dtype=np.float64), np.asarray(file["train/y"])


def correlations(count: int, side: int, condition: float) -> tuple[Array, Labels]:
    """Sample correlations of mixed channels, each from a window of four times their number."""
    rng = np.random.default_rng(side)
    axes = np.linalg.qr(rng.standard_normal((side, side)))[0]
    mixing = axes * np.geomspace(1, condition**-0.5, side)
    windows = mixing @ rng.standard_normal((count, side, 4 * side))
    return np.array([np.corrcoef(window) for window in windows]), np.zeros(count, dtype=np.int64)


def cases() -> Iterator[tuple[str, tuple[Array, Labels]]]:
    for name in ["texture-covariances", "emg-covariances"]:
        yield name, embedded(name)
    for count, side in [(1000, 3), (500, 8), (200, 16), (64, 28), (100, 64)]:
        for condition in [10, 1000]:
            yield f"correlations, condition {condition}", correlations(count, side, condition)


def with_rmo(rmo: Path, task: str, data: Path) -> tuple[float, float, Array]:
    """The seconds of preparing and solving, those of solving alone, and the means."""
    out = data.with_name("means.h5")
    command = [str(rmo), "solve", "--threads", "1", "--task", task, "--data", str(data)]
    subprocess.run([*command, "--out", str(out)], check=True, capture_output=True)
    with h5py.File(out) as file:
        solving = float(file.attrs["seconds"])
        return solving + float(file.attrs["setup_seconds"]), solving, file["solution"][()]


def with_pyriemann(task: str, groups: list[Array]) -> tuple[float, Array]:
    start = time.perf_counter()
    means = [PEERS[task](group) for group in groups]
    return time.perf_counter() - start, np.array(means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rmo", type=Path, default=ROOT / "target/release/rmo")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    print("| Mean | Data | Size | rmo, ms | With set-up | pyRiemann, ms | Lead | With set-up |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.h5"
        for name, (x, y) in cases():
            with h5py.File(data, "w") as file:
                file["train/x"], file["train/y"] = x, y
            by_class = [x[y == label] for label in np.unique(y)]
            for mean, task, groups in [
                ("Karcher", "clustering", by_class),
                ("Wasserstein", "barycenter", [x]),
            ]:
                ours = [with_rmo(args.rmo, task, data) for _ in range(args.repeats)]
                theirs = [with_pyriemann(task, groups) for _ in range(args.repeats)]
                whole, _, means = min(ours, key=lambda run: run[0])
                solving = min(run[1] for run in ours)
                peer, expected = min(theirs, key=lambda run: run[0])
                miss = np.linalg.norm(means - expected) / np.linalg.norm(expected)
                if not miss < AGREEMENT:
                    raise SystemExit(f"the {mean} means of {name} differ by {miss:.1e}")
                size = f"{len(x)} × {x.shape[1]}×{x.shape[1]}"
                times = " | ".join(f"{1e3 * seconds:.1f}" for seconds in (solving, whole, peer))
                leads = f"{peer / solving:.1f}× | {peer / whole:.1f}×"
                print(f"| {mean} | {name} | {size} | {times} | {leads} |", flush=True)


if __name__ == "__main__":
    main()
