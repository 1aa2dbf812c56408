import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
from common import Sgd, assert_all_ran, bench

import rmo


def test_a_result_has_the_files_of_its_folder(x):
    result = bench("pca", [Sgd, "rsgd"], data=x, rank=2, trials=3, out="runs", save_solutions=True)
    for name in ("summary", "runs", "curves", "tuning"):
        on_disk = pd.read_csv(f"runs/{name}.csv")
        pd.testing.assert_frame_equal(getattr(result, name), on_disk, check_dtype=False)
    assert repr(rmo.load("runs")) == repr(result) and "Sgd" in repr(result)
    page = result._repr_html_()
    assert "<table" in page and "data:image/svg+xml" in page
    assert result.solutions["pca/arrays/Sgd/0"].shape == (6, 2)
    assert "\\toprule" in result.to_latex() and result.figures


def test_nothing_is_left_without_out(x):
    result = bench(["pca", "eigenvector"], {"NA": Sgd, "1": "rsgd"}, data=x, lr=0.01)
    assert {"NA", "1"} <= set(result.leaderboard.optimizer)
    assert result.folder is None and set(os.listdir()) <= {"cache"}


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        pd.DataFrame,
        np.ndarray.tolist,
        scipy.sparse.csr_array,
        lambda x: x.astype(">f8"),
    ],
)
def test_any_form_of_an_array_is_the_same_data(convert, x):
    subspace = rmo.solve("pca", data=convert(x), rank=2).point
    leading = np.linalg.eigh(x.T @ x)[1][:, -2:]
    np.testing.assert_allclose(subspace @ subspace.T, leading @ leading.T, atol=1e-7)


def test_solve_gives_the_means_of_classes():
    a, b, c = (rmo.Spd(3).random_point(seed) for seed in range(3))
    data = (np.array([a, b, c, c]), ["pair", "pair", "same", "same"])
    solution = rmo.solve("clustering", data=data)
    midpoint = a @ scipy.linalg.sqrtm(np.linalg.solve(a, b))
    np.testing.assert_allclose(solution.point, [midpoint, c], atol=1e-7)
    assert solution.classes == ["pair", "same"] and solution.converged
    for start in (solution, solution.point):
        again = rmo.solve("clustering", data=data, start=start, optimizer="rgd")
        assert again.epochs <= 2


def test_solve_takes_an_optimizer_and_warns_if_it_falls_short(flattest):
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert not rmo.solve(flattest, optimizer=Sgd, set={"lr": 1e-3}, epochs=2).converged


def test_ratings_come_as_lists_or_as_a_sparse_matrix(x):
    matrix = scipy.sparse.coo_array(x[:, :2] @ x[:20, :2].T)
    forms = (matrix, (matrix.row, matrix.col, matrix.data))
    results = [bench("completion", ["rsgd"], data=data, rank=2, lr=0.01) for data in forms]
    assert_all_ran(results[0])
    assert results[0].rows.train_loss["rsgd"] == results[1].rows.train_loss["rsgd"]


@pytest.mark.parametrize(
    "spoil",
    [lambda x: x * np.nan, lambda x: x * 1j, lambda x: (x, x[1:, 0]), lambda x: [[1], [1, 2]]],
)
def test_bad_arrays_are_named(spoil, x):
    with pytest.raises(rmo.InputError, match="arrays"):
        rmo.solve("pca", data=spoil(x))


def test_a_checkpoint_goes_from_train_to_bench(x):
    checkpoint = rmo.train("pca", data=x, rank=2, epochs=3, effort=60, out="pca.h5", quiet=True)
    assert Path(checkpoint) == Path("pca.h5")
    assert_all_ran(bench("pca", ["rmo"], data=x, rank=2, checkpoint=checkpoint))


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def test_ctrl_c_stops_an_endless_step_and_keeps_finished_runs():
    class Endless(Sgd):
        def step(self, oracle, point, rate):
            if oracle.steps == 10:
                press_ctrl_c()
                while True:
                    time.sleep(0.01)
            return super().step(oracle, point, rate)

    with pytest.raises(KeyboardInterrupt) as caught:
        bench("pca", ["rsgd", Endless], lr=0.01, out="runs")
    finished = caught.value.result.runs
    assert finished.set_index("optimizer").status["rsgd"] == "ok"
    resumed = bench("pca", ["rsgd", Sgd], lr=0.01, out="runs")
    assert resumed.rows.wall_s["rsgd"] == finished.set_index("optimizer").wall_s["rsgd"]
    assert resumed.rows.status["Sgd"] == "ok"


def test_ctrl_c_stops_a_run_in_rust():
    threading.Timer(1, press_ctrl_c).start()
    with pytest.raises(rmo.Interrupted):
        bench("pca", ["rsgd"], lr=0.01, epochs=1e9, reference="none", out="runs")
    assert_all_ran(bench("pca", [Sgd], trials=4))
