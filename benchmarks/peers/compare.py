"""Times one RSGD step of rmo and its peers side by side, on one core and the same data.

A time is reported only after the peers agree with rmo on a step.
They take turns, and each is given its fastest round.
Run it with `just peers`, which pins the peers' versions and sets their threads to one.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import problems
import task_problems
from problems import Problem
from with_rmo import Rmo, fastest, microseconds

SETS: dict[str, Callable[[], list[Problem]]] = {
    "headline": problems.headline,
    "wide": problems.wide,
    "tasks": task_problems.tasks,
    "dense": lambda: [each for each in problems.headline() if each.task in ("pca", "faces")],
}


def dense_step(rmo: Rmo) -> str:
    """A whole step of RMO with dense weights, beside NumPy's sixteen f32 products alone."""
    rows, columns = (int(size) for size in rmo.problem.label.split("×"))
    checkpoint, rng = rmo.folder / "dense.h5", np.random.default_rng(0)
    rmo.call("train", "--steps 10 --weights dense --scheme implicit --outer-steps 1", checkpoint)
    weights = rng.standard_normal((16, rows, rows), dtype=np.float32)
    x = rng.standard_normal((rows, columns), dtype=np.float32)
    ours, theirs = fastest(
        [
            lambda: rmo.step_us("rmo", f"--checkpoint {checkpoint}", 100),
            lambda: microseconds(lambda: [w @ x for _ in range(20) for w in weights], 20),
        ]
    )
    return f"| `{rmo.problem.task}` | {rmo.problem.label} | {ours:.0f} | {theirs:.0f} |"


def cases(binary: Path, chosen: Iterable[Problem]) -> Iterator[Rmo]:
    """rmo on each problem, with a folder that lasts until the next is asked for."""
    for problem in chosen:
        with tempfile.TemporaryDirectory() as folder:
            yield Rmo(binary, problem, Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", choices=SETS, default="headline")
    parser.add_argument("--rmo", type=Path, default=Path("target/release/rmo"))
    parser.add_argument("--task", help="only these tasks, separated by commas")
    parser.add_argument("--size", help="only this size, as the table writes it")
    parser.add_argument("--jax", action="store_true", help="in place of Pymanopt and Geoopt")
    args = parser.parse_args()
    if args.set == "tasks" and not args.jax:
        parser.error("`tasks` needs --jax")
    if args.set == "dense" and args.jax:
        parser.error("`dense` compares with NumPy, and not with JAX")
    chosen = [
        each
        for each in SETS[args.set]()
        if (not args.task or each.task in args.task.split(",")) and args.size in (None, each.label)
    ]
    if not chosen:
        parser.error(f"`{args.set}` has no problem of that task and size")
    # JAX has no setting for its threads.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    # JAX and PyTorch take seconds to import, so each is imported only where it is needed.
    if args.set == "dense":
        print("| Task | Size | rmo, µs | NumPy's products, µs |\n|---|---|--:|--:|")
        for rmo in cases(args.rmo, chosen):
            print(dense_step(rmo), flush=True)
    elif args.jax:
        import beside_jax

        beside_jax.print_tables(cases(args.rmo, map(beside_jax.with_retraction, chosen)))
    else:
        import beside_libraries

        beside_libraries.print_table(cases(args.rmo, chosen))


if __name__ == "__main__":
    main()
