import numpy as np
import pytest
from common import Sgd, assert_all_ran, bench, losses

import rmo


@pytest.mark.parametrize("task", rmo._core.task_names())
@pytest.mark.parametrize("averaging", ["none", "tail"])
def test_sgd_in_python_is_the_built_in_one(task, averaging):
    fixed = {"Sgd.averaging": averaging, "rsgd.averaging": averaging}
    few = {"episodes": 2, "shots": 1} if task == "few-shot" else {}
    flags = {"data": "synthetic", "lr": 0.003, "steps": 30, "reference": "none", **few}
    result = bench(task, [Sgd, "rsgd"], set=fixed, **flags)
    assert result.rows.status["Sgd"] == "ok", result.rows.reason["Sgd"]
    np.testing.assert_allclose(losses(result, "Sgd"), losses(result, "rsgd"), rtol=1e-9)


@pytest.mark.parametrize("task", ["pca", "clustering"])
def test_it_is_tuned_as_the_built_in_one(task):
    rows = bench(task, [Sgd, "rsgd"], trials=12).rows
    assert rows.hyperparameters["Sgd"] == rows.hyperparameters["rsgd"]


def test_parameters_are_tuned_and_can_be_set():
    seen = set()

    class Many(Sgd):
        parameters = {
            "limit": rmo.Positive(1.0),
            "beta": rmo.Decay(0.9),
            "depth": rmo.Count(3, low=1, high=9),
            "mode": rmo.Choice("a", "b"),
        }

        def __init__(self):
            seen.add((self.limit, self.beta, self.depth, self.mode))

    result = bench("pca", [Many], set={"Many.beta": 0.5}, trials=40)
    limits, betas, depths, modes = map(set, zip(*seen, strict=True))
    assert len(limits) > 1 and betas == {0.5} and modes == {"a", "b"}
    assert {type(depth) for depth in depths} == {int}
    assert result.settings("Many")["beta"] == 0.5


def test_every_evaluation_is_charged(x):
    class Greedy(rmo.Optimizer):
        def step(self, oracle, point, rate):
            batch = oracle.batch()
            gradient = oracle.gradient(point, batch)
            oracle.loss(point, batch)
            oracle.euclidean_gradient(point)
            oracle.hessian_product(point, gradient, gradient, batch)
            oracle.full_gradient(point)
            return oracle.manifold.retraction(point, -rate * gradient)

    row = bench("pca", [Greedy], data=x, lr=0.01, batch_size=24, epochs=6).rows.iloc[0]
    assert (row.steps, row.epochs) == (3, 6)


def test_spd_points_and_tangents_are_the_textbooks():
    class Checker(Sgd):
        def step(self, oracle, point, rate):
            batch = oracle.batch()
            gradient = oracle.gradient(point, batch)
            euclidean = oracle.euclidean_gradient(point, batch)
            np.testing.assert_allclose(point @ euclidean @ point, gradient, atol=1e-10)
            whitened = np.linalg.solve(point, gradient)
            square = np.einsum("kij,kji->", whitened, whitened)
            assert oracle.manifold.norm(point, gradient) ** 2 == pytest.approx(square)
            return super().step(oracle, point, rate)

    assert_all_ran(bench("clustering", [Checker], lr=0.1))


def test_rows_are_marked_and_their_time_is_split():
    result = bench("pca", [Sgd, "rsgd"], lr=0.01)
    python, rust = result.rows.loc["Sgd"], result.rows.loc["rsgd"]
    assert python.language == "python" and 0 < python.oracle_s < python.wall_s
    assert np.isnan(rust.oracle_s)


def test_memory_includes_numpys():
    class Hoarder(Sgd):
        def __init__(self):
            self.hoard = np.ones(1_000_000)

    for threads in (None, 1):
        peaks = bench("pca", [Hoarder, Sgd], lr=0.01, threads=threads).rows.peak_bytes
        assert 8e6 < peaks["Hoarder"] < 9e6 and peaks["Sgd"] < 1e6


def test_kept_arrays_stay_and_a_kept_oracle_is_refused():
    kept = []

    class Keeper(rmo.Optimizer):
        def step(self, oracle, point, rate):
            gradient = oracle.gradient(point)
            end = oracle.manifold.retraction(point, -rate * gradient)
            kept.extend((oracle, array, array.copy()) for array in (point, gradient, end))
            return end

    assert_all_ran(bench("clustering", [Keeper], lr=0.1))
    assert all(np.array_equal(array, copy) for _, array, copy in kept)
    oracle, point, _ = kept[0]
    with pytest.raises(RuntimeError, match="only during a step"):
        oracle.gradient(point)
    with pytest.raises(RuntimeError, match="only during a step"):
        oracle.manifold.norm(point, point)


def test_changing_an_array_in_place_changes_only_that_array():
    class InPlace(rmo.Optimizer):
        def step(self, oracle, point, rate):
            point[...] = oracle.manifold.retraction(point, -rate * oracle.gradient(point))
            return point

    result = bench("clustering", [InPlace, "rsgd"], lr=0.1)
    np.testing.assert_allclose(losses(result, "InPlace"), losses(result, "rsgd"), rtol=1e-9)


def test_own_solution_own_stop_and_own_random_numbers():
    class Early(Sgd):
        def start(self, oracle, point):
            self.first = point

        def step(self, oracle, point, rate):
            if oracle.steps == 2:
                raise rmo.Stop
            return super().step(oracle, point, rate)

        def solution(self, manifold, point):
            return self.first

    class Noisy(Sgd):
        def step(self, oracle, point, rate):
            return super().step(oracle, point, rate * oracle.rng.random())

    class Picky(Sgd):
        @classmethod
        def unsupported(cls, manifold):
            return None if manifold.kinds == ("spd",) else "it needs SPD"

    result, again = (bench("pca", [Early, Noisy, Picky], lr=0.01) for _ in range(2))
    assert (result.rows.steps["Early"], result.rows.stop["Early"]) == (2, "converged")
    assert np.ptp(losses(result, "Early")) < 1e-12
    assert np.array_equal(losses(result, "Noisy"), losses(again, "Noisy"))
    assert (result.rows.status["Picky"], result.rows.reason["Picky"]) == ("skipped", "it needs SPD")
