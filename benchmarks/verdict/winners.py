"""Counts how often a named winner stays best under other seeds and four times the trials.

Each case is run twice. Verdicts are taken from the first run, for the whole
table and for random smaller ones, whose races are closer. A winner stays best if its median in the
second run is within a factor of 1.2 of the best median among the same optimizers.
"""

import argparse
import csv
import itertools
import json
import math
import random
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

TOLERANCE = 1.2
OTHER_SEED = 1000
TABLE_SIZES = (2, 3, 6)

# Chosen for being quick and unlike each other, before any verdict was seen.
PROBLEMS = (
    ("pca", "synthetic:n=400,d=12,condition=100"),
    ("pca", "synthetic:n=400,d=20,condition=10,seed=1"),
    ("eigenvector", "synthetic:n=400,d=20"),
    ("clustering", "synthetic:n=200,d=3"),
    ("clustering", "synthetic:n=200,d=3,condition=1000,seed=1"),
    ("barycenter", "synthetic:n=160,d=3"),
    ("gmml", "synthetic:n=200,d=5"),
    ("faces", "synthetic:n=200,d=10,classes=3"),
)
EPOCHS = (2, 6, 20)
# Each family but the learned one, whose training would take most of the time.
OPTIMIZERS = "rsgd,rsgdm,rsvrg,rsrg,rasa,radam,rdog,muon,rgd,rcg,rlbfgs"

Row = dict[str, str]


def run(*words: str | Path | int) -> str:
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return done.stdout


def summary(folder: Path) -> dict[str, Row]:
    """The rows of the optimizers that ran. A direct solution would win every verdict."""
    with (folder / "summary.csv").open() as file:
        rows = csv.DictReader(file)
        return {row["optimizer"]: row for row in rows if row["division"] and row["seeds"] != "0"}


def cost(row: Row | None, objective: str) -> float:
    if row is None or row["status"] != "ok":
        return math.inf
    if objective == "target":
        return float(row["epochs_to_target"] or math.inf)
    return max(float(row["gap"]), float(row["gap_floor"]))


def winner(rmo: Path, folder: Path, names: list[str]) -> str | None:
    only = ",".join(names)
    text = run(rmo, "report", folder, "--only", only, "--format", "markdown", "--parts", "results")
    found = re.search(r"^(\S+) is best", text, re.MULTILINE)
    return found[1] if found else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rmo", type=Path, default=Path("target/release/rmo"))
    parser.add_argument("--optimizers", default=OPTIMIZERS)
    parser.add_argument("--tune-for", choices=["gap", "target"], default="gap")
    parser.add_argument("--tables", type=int, default=10, help="random tables of each size")
    parser.add_argument("--keep", type=Path, help="leave the output folders here")
    args = parser.parse_args()
    choose = random.Random(0)
    counts: Counter[tuple[str, str]] = Counter()
    for number, ((task, data), epochs) in enumerate(itertools.product(PROBLEMS, EPOCHS)):
        with tempfile.TemporaryDirectory() as scratch:
            first, second = (Path(args.keep or scratch, f"{number}{part}") for part in "ab")
            job = [args.rmo, "bench", "--task", task, "--data", data, "--epochs", epochs]
            job += ["--optimizers", args.optimizers, "--tune-for", args.tune_for]
            run(*job, "--out", first)
            trials = json.loads((first / "manifest.json").read_text())["settings"]["trials"]
            run(*job, "--trials", 4 * trials, "--seed", OTHER_SEED, "--out", second)
            names, again = list(summary(first)), summary(second)
            sizes = [size for size in TABLE_SIZES if size < len(names)] * args.tables
            tables = [(str(size), choose.sample(names, size)) for size in sizes]
            for size, table in [*tables, ("all", names)]:
                counts[size, "tables"] += 1
                if name := winner(args.rmo, first, table):
                    costs = {each: cost(again.get(each), args.tune_for) for each in table}
                    best = min(costs, key=costs.__getitem__)
                    holds = math.isfinite(costs[name]) and costs[name] <= TOLERANCE * costs[best]
                    counts[size, "named"] += 1
                    counts[size, "held"] += holds
                    if not holds:
                        lead = costs[name] / costs[best]
                        print(f"{task} on {data}, {epochs} epochs: {best} beat {name} {lead:.2g}x")
    print("\n| Optimizers in the table | Tables | Winners named | Stayed best |\n|--:|--:|--:|--:|")
    for size in [*map(str, TABLE_SIZES), "all"]:
        named, held = counts[size, "named"], counts[size, "held"]
        share = f" ({held / named:.1%})" if named else ""
        print(f"| {size} | {counts[size, 'tables']} | {named} | {held}{share} |")


if __name__ == "__main__":
    main()
