"""rmo's command line, and the timing of it and its peers in turns."""

import csv
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import h5py
import numpy as np
from problems import Array, Problem, Saved

MIN_ROUNDS, MAX_ROUNDS = 3, 9
SECONDS_PER_ROUND = 0.05
MIN_STEPS = 4


class Rmo:
    """The command line on one problem. Its files go into `folder`."""

    def __init__(self, binary: Path, problem: Problem, folder: Path) -> None:
        self.binary, self.problem, self.folder = binary, problem, folder
        self.data = problem.write(Path(tempfile.mkdtemp(dir=folder)))

    def call(self, command: str, flags: str, out: Path) -> None:
        words = [command, "--task", self.problem.task, "--data", str(self.data), "--out", str(out)]
        done = subprocess.run(
            [self.binary, *words, *self.problem.flags, *flags.split()],
            env={**os.environ, "RMO_CACHE_DIR": str(self.folder / "cache")},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(f"rmo failed on {self.problem}:\n{done.stderr}")

    def bench(self, optimizer: str, flags: str) -> tuple[dict[str, str], Path]:
        """The optimizer's row of the summary, and the output folder."""
        out = Path(tempfile.mkdtemp(dir=self.folder))
        self.call("bench", f"--optimizers {optimizer} --seeds 1 --reference none {flags}", out)
        with (out / "summary.csv").open() as file:
            row = next(row for row in csv.DictReader(file) if row["optimizer"] == optimizer)
        if row["status"] != "ok":
            raise SystemExit(f"{optimizer} on {self.problem}: {row['status']} {row['reason']}")
        return row, out

    def steps_per_round(self, max_steps: int) -> int:
        # The first steps of a process are slow, so a short run only sizes a better estimate.
        steps = MIN_STEPS
        for seconds in (SECONDS_PER_ROUND / 10, SECONDS_PER_ROUND):
            estimate = self.step_us("rsgd", "--lr 1e-9", steps)
            steps = min(steps_in(seconds, estimate), max_steps)
        return steps

    def tuned_lr(self, steps: int) -> float:
        """A step size that users would run with. Longer steps cost rmo more, and the peers not."""
        flags = f"--steps {steps} --batch-size {self.problem.batch} --schedule constant --trials 8"
        row, _ = self.bench("rsgd", flags)
        return float(row["hyperparameters"].split()[0].removeprefix("lr="))

    def full_batch(self, lr: float, steps: int, flags: str = "") -> tuple[float, Saved]:
        """The loss and the solution after some steps of gradient descent."""
        flags += f" --lr {lr} --steps {steps} --batch-size {len(self.problem.x)} --save-solutions"
        row, out = self.bench("rsgd", flags)
        with h5py.File(out / "solutions.h5") as file:
            case = file[f"{self.problem.task}/data"]
            found = case["rsgd/0"]
            parts = found.items() if isinstance(found, h5py.Group) else [("point", found)]
            saved = {name: part[()] for name, part in parts}
            if "classes" in case:
                saved["classes"] = case["classes"][()]
        return float(row["train_loss"]), saved

    def step_us(self, optimizer: str, flags: str, steps: int) -> float:
        row, _ = self.bench(optimizer, f"{flags} --steps {steps} --batch-size {self.problem.batch}")
        return float(row["step_us"])


def steps_in(seconds: float, step_us: float) -> int:
    return max(int(1e6 * seconds / step_us), MIN_STEPS)


def random_batches(problem: Problem, steps: int) -> Array:
    rng, count = np.random.default_rng(0), len(problem.x)
    size = min(problem.batch, count)
    return np.array([rng.choice(count, size, replace=False) for _ in range(steps)])


def microseconds(work: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    work()
    return 1e6 * (time.perf_counter() - start) / count


def fastest(timers: Sequence[Callable[[], float]], seconds: float = math.inf) -> list[float]:
    """The least time of each, after they have taken turns. Rounds stop early after `seconds`."""
    rounds: list[list[float]] = []
    deadline = time.perf_counter() + seconds
    while len(rounds) < (MAX_ROUNDS if time.perf_counter() < deadline else MIN_ROUNDS):
        rounds.append([timer() for timer in timers])
    return [min(times) for times in zip(*rounds, strict=True)]


def time_cell(time_us: float) -> str:
    return f"{time_us:.{1 if time_us < 100 else 0}f}"


def print_row(problem: Problem, cells: Sequence[str]) -> None:
    batch = str(problem.batch) if problem.has_batches() else ""
    print(f"| {' | '.join([f'`{problem.task}`', problem.label, batch, *cells])} |", flush=True)


def print_header(names: Sequence[str]) -> None:
    print(f"| Task | Size | Batch | {' | '.join(names)} |\n|---|---|--:|{'--:|' * len(names)}")
