"""Sets RMO beside the tuned baselines and its control, in three independent trainings.

It writes a table of median gaps to results/paper/trainings.md. Fetch Kylberg and YaleB first.
"""

import csv
import os
import subprocess
import tempfile
from pathlib import Path

RMO = os.environ.get("RMO", "target/release/rmo")
# Each seed gives other tuning, another training and other runs.
SEEDS = (0, 1000, 4711)
BASELINES = ("rsgd", "rsgdm", "rsvrg", "rsrg", "rasa")
# The task, the data, the budgets and any further keys of a sweep file.
CASES = (
    ("clustering", "kylberg", [1, 2, 5], 'options = { init = "identity" }'),
    ("faces", "yaleb", [4], "batch-sizes = [64]"),
    ("pca", "mnist-10k", [1], "batch-sizes = [64]"),
    ("similarity", "fashion-features", [1], ""),
)
Row = dict[str, str]


def sweep(task: str, data: str, epochs: list[int], keys: str, seed: int) -> list[Row]:
    optimizers = [*BASELINES, "muon", "rmo", "control"]
    with tempfile.TemporaryDirectory() as folder:
        plan, out = Path(folder, "plan.toml"), Path(folder, "out")
        plan.write_text(
            f"tasks = {[task]}\ndata = {[data]}\nepochs = {epochs}\nseed = {seed}\n{keys}\n"
            f"optimizers = {optimizers}\nlearned.control.network = 'none'\n"
        )
        subprocess.run([RMO, "sweep", plan, "--out", out], check=True, stdout=subprocess.DEVNULL)
        with (out / "summary.csv").open(newline="") as file:
            return list(csv.DictReader(file))


def line(rows: list[Row], seed: int) -> str:
    gaps = {row["optimizer"]: float(row["gap"]) for row in rows if row["status"] == "ok"}
    best = min((name for name in BASELINES if name in gaps), key=gaps.__getitem__)
    effort = {row["optimizer"]: row["training_epochs"] or row["tuning_epochs"] for row in rows}
    cells = [
        f"`{rows[0]['task']}` on {rows[0]['dataset']}, {rows[0]['budget']}",
        str(seed),
        *(f"{gaps[name]:.1e}" if name in gaps else "" for name in ("rmo", "control", "muon")),
        f"{gaps[best]:.1e} (`{best}`)",
        f"{float(effort['rmo']) / float(effort[best]):.0f}×",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    lines = [
        "| Case | `--seed` | RMO | Control | Muon | The paper's best baseline | RMO's effort |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for task, data, epochs, keys in CASES:
        runs = {seed: sweep(task, data, epochs, keys, seed) for seed in SEEDS}
        for budget in dict.fromkeys(row["budget"] for row in runs[SEEDS[0]]):
            for seed, rows in runs.items():
                lines.append(line([row for row in rows if row["budget"] == budget], seed))
                print(lines[-1], flush=True)
    heading = "# Three trainings of RMO\n\nMedian gaps of five seeds, from `just trainings`.\n\n"
    Path("results/paper/trainings.md").write_text(heading + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
