import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from common import SMALL, bench

import rmo

MINE = """
import numpy as np
import rmo
from helper import scale

class Mine(rmo.Optimizer):
    def step(self, oracle, point, rate):
        return oracle.manifold.retraction(point, -rate * scale() * oracle.gradient(point))

x = np.random.default_rng(0).normal(size=(64, 4)) * [3, 2, 1, 0.5]
flattest = rmo.Task("flattest", rmo.Sphere(4), x, loss=lambda m, x: ((x @ m) ** 2).mean(),
                    gradient=lambda m, x: 2 * x.T @ (x @ m) / len(x))
"""
SWEEP = 'tasks = ["own/mine.py:flattest"]\noptimizers = ["own/mine.py:Mine", "rsgd"]\ntrials = 6\n'


@pytest.fixture(autouse=True)
def files(own_folders, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("own").mkdir()
    Path("own/mine.py").write_text(MINE)
    Path("own/helper.py").write_text("def scale(): return 1.0")
    Path("sweep.toml").write_text(SWEEP)
    yield
    sys.modules.pop("helper", None)


def run(line, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "rmo", *line.split()], capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def summary(folder):
    return pd.read_csv(f"{folder}/summary.csv").set_index("optimizer")


def test_a_sweep_the_cache_and_the_gate_follow_the_files():
    run("sweep sweep.toml --out baseline")
    assert summary("baseline").gap["Mine"] == pytest.approx(summary("baseline").gap["rsgd"])
    run("sweep sweep.toml --out again")
    assert summary("again").tuning_cached.all()
    run("bench --baseline baseline --out same")
    run("compare baseline same --advisory-time")
    Path("own/helper.py").write_text("def scale(): return 0.01")
    run("bench --baseline baseline --out worse")
    assert "Mine" in run("compare baseline worse --advisory-time", status=1)
    run("sweep sweep.toml --out edited")
    assert summary("edited").tuning_cached.to_dict() == {"Mine": False, "rsgd": True}


def test_the_package_has_the_version_of_the_command():
    assert run("--version").split() == ["rmo", rmo.__version__]


def test_solve_and_train_take_files():
    assert "Converged" in run("solve --task own/mine.py:flattest --out solution.h5")
    run("train --task own/mine.py:flattest --effort 100 --out learned.h5")


@pytest.mark.parametrize(
    ("word", "named"),
    [
        ("own/mine.py:Mien", "Did you mean `Mine`"),
        ("own/none.py:Mine", "own/none.py: No such file"),
        ("own/mine.py:flattest", "is no optimizer"),
        ("own/broken.py:Mine", "line 1"),
    ],
)
def test_a_wrong_name_or_file_is_bad_input(word, named):
    Path("own/broken.py").write_text("class Mine(:")
    assert named in run(f"bench --task pca --data {SMALL} --optimizers {word}", status=2)


def test_workers_share_the_trials_and_change_no_result(x):
    Path("own/slow.py").write_text("""
import os, time, rmo
class Slow(rmo.Optimizer):
    def start(self, oracle, point):
        print("noise")
        open(f"{os.getpid()}.pid", "w").close()
        time.sleep(0.1)
    def step(self, oracle, point, rate):
        return oracle.manifold.retraction(point, -rate * oracle.gradient(point))
""")
    run(
        f"bench --task pca --data {SMALL} --optimizers own/slow.py:Slow,rsgd "
        "--trials 16 --threads 2 --seeds 1 --out runs"
    )
    assert len(list(Path().glob("*.pid"))) == 3
    trials = pd.read_csv("runs/tuning.csv").groupby("optimizer")
    assert list(trials.get_group("Slow").hyperparameters) == list(
        trials.get_group("rsgd").hyperparameters
    )


def test_a_worker_gets_arrays_and_refuses_other_code(x, monkeypatch):
    answers, assess = [], rmo._workers.Workers.assess

    def at_once(workers, request):
        workers.start_seconds = -1
        answers.append(assess(workers, request))
        return answers[-1]

    monkeypatch.setattr(rmo._workers.Workers, "assess", at_once)
    rows = bench("pca", ["own/mine.py:Mine", "rsgd"], data=x, trials=4, threads=2).rows
    assert answers and None not in answers and rows.gap["Mine"] == pytest.approx(rows.gap["rsgd"])
    answers.clear()
    Path("own/helper.py").write_text("def scale(): return 0.01")
    bench("pca", ["own/mine.py:Mine"], data=x, trials=5, threads=2)
    assert set(answers) == {None}


@pytest.mark.skipif(
    not (shutil.which("sbatch") and os.getenv("SLURM_CONF")), reason="needs tests/slurm-cluster"
)
def test_a_sweep_runs_on_slurm():
    run("sweep sweep.toml --out local")
    run("sweep sweep.toml --slurm --wait --out cluster")
    assert summary("cluster").gap.to_dict() == summary("local").gap.to_dict()
