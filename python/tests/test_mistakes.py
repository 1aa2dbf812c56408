import numpy as np
import pytest
from common import Sgd, bench

import rmo

STEPS = {
    "ZeroDivisionError": lambda oracle, point, gradient: 1 / 0,
    "SystemExit": lambda oracle, point, gradient: exit(3),
    "Is a `return` missing": lambda oracle, point, gradient: None,
    "has shape (2, 6), not (6, 2)": lambda oracle, point, gradient: point.T,
    "the tangent has shape (12,)": lambda o, point, g: o.manifold.retraction(point, g.ravel()),
    "NaN": lambda oracle, point, gradient: point * np.nan,
    "is complex": lambda oracle, point, gradient: point * 1j,
    "is a str": lambda oracle, point, gradient: "point",
    "off the manifold by": lambda oracle, point, gradient: point - 0.1 * gradient,
}


@pytest.mark.parametrize("named", STEPS)
def test_a_mistake_is_named_and_the_others_go_on(named):
    class Wrong(rmo.Optimizer):
        def step(self, oracle, point, rate):
            return STEPS[named](oracle, point, oracle.gradient(point))

    rows = bench("pca", [Wrong, Sgd, "rsgd"], rank=2, trials=24).rows
    assert rows.status["Wrong"] == "failed" and np.isnan(rows.gap["Wrong"])
    assert named in rows.reason["Wrong"]
    assert rows.status["Sgd"] == rows.status["rsgd"] == "ok"


def test_an_exception_comes_with_its_traceback(capsys):
    class Wrong(rmo.Optimizer):
        def step(self, oracle, point, rate):
            return {}["missing"]

    reason = bench("pca", [Wrong], lr=0.1, quiet=False).rows.reason["Wrong"]
    for text in (reason, capsys.readouterr().err):
        assert "test_mistakes.py" in text and '{}["missing"]' in text


def test_averaging_does_not_hide_iterates_off_the_manifold():
    class Flat(rmo.Optimizer):
        def step(self, oracle, point, rate):
            return point - rate * oracle.gradient(point)

    class Declared(Flat):
        feasible = False

    rows = bench("pca", [Flat, Declared], lr=0.05, set={"Flat.averaging": "polynomial"}).rows
    assert "off the manifold" in rows.reason["Flat"]
    assert rows.status["Declared"] == "ok" and rows.gap["Declared"] > 0


@pytest.mark.parametrize("spoil", [np.negative, np.triu])
def test_a_matrix_that_is_not_spd_is_named(spoil):
    class Wrong(Sgd):
        def step(self, oracle, point, rate):
            return spoil(super().step(oracle, point, rate))

    assert "positive definite" in bench("clustering", [Wrong], lr=0.5).rows.reason["Wrong"]


def test_a_step_that_is_too_long_diverges_as_the_built_in_one():
    rows = bench("clustering", [Sgd, "rsgd"], lr=1e4).rows
    assert rows.status["Sgd"] == rows.status["rsgd"] == "diverged", rows.reason["Sgd"]


def test_runs_end_whatever_the_step_does():
    class Idle(rmo.Optimizer):
        def step(self, oracle, point, rate):
            return point

    class Deaf(Sgd):
        def step(self, oracle, point, rate):
            try:
                return super().step(oracle, point, rate)
            except BaseException:
                return point

    rows = bench("pca", [Idle, Deaf], lr=0.01).rows
    assert "asked the oracle for nothing" in rows.reason["Idle"]
    assert rows.status["Deaf"] == "ok" and rows.epochs["Deaf"] <= 3


@pytest.mark.parametrize(
    ("optimizers", "named"),
    [
        ([Sgd()], "not an instance"),
        ([Sgd, Sgd], "another optimizer is named"),
        ([type("rsgd", (Sgd,), {})], "another optimizer is named"),
        ([type("Empty", (rmo.Optimizer,), {})], "no method `step"),
        ([type("A", (Sgd,), {"parameters": {"lr": rmo.Positive(1)}})], "as `rate`"),
        ([type("A", (Sgd,), {"parameters": {"beta": 0.9}})], "Declare it"),
        ([len], "subclass of rmo.Optimizer"),
        (["rsdg"], "Did you mean"),
        ([], "empty"),
    ],
)
def test_a_wrong_optimizer_is_refused(optimizers, named):
    with pytest.raises(rmo.InputError, match=named):
        bench("pca", optimizers)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rmo.Positive(0),
        lambda: rmo.Positive(5, low=1, high=2),
        lambda: rmo.Decay(1.0),
        lambda: rmo.Count(1.5, 1, 3),
        lambda: rmo.Choice(),
        lambda: rmo.Stiefel(2, 3),
        lambda: rmo.Spd(0),
        lambda: rmo.Spd(10**6),
        lambda: rmo.Product(),
        lambda: rmo.GeneralizedStiefel(-np.eye(3), 2),
        lambda: rmo.bench("pca", epocs=3),
    ],
)
def test_wrong_arguments_are_refused(make):
    with pytest.raises(rmo.InputError):
        make()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"gradient": lambda m, x: x.T @ (x @ m) / len(x)}, "does not match the loss"),
        ({"gradient": lambda m, x: m.ravel()}, r"the gradient has shape \(6,\), not \(6, 1\)"),
        ({"gradient": lambda m, x: m * np.nan}, "NaN"),
        ({"loss": lambda m, x: (x @ m) ** 2}, "return the mean"),
        ({"loss": lambda m, x: ((x @ m) ** 2).sum()}, "must be the mean"),
        ({"loss": lambda m, x: np.nan}, "nan at the start"),
        ({"loss": lambda m: 0.0}, "TypeError"),
        ({"loss": lambda m, x: x.sort()}, "read-only"),
        ({"start": np.ones((6, 1))}, "`start` is not on the manifold"),
        ({"data": (np.ones((4, 6)), np.ones(5))}, "a row for each sample"),
        ({"data": np.full((4, 6), np.nan)}, r"data\[0\] holds NaN"),
        ({"autodiff": "jax"}, "either"),
    ],
)
def test_a_wrong_task_is_refused_before_anything_runs(flattest, change, named):
    given = {"data": flattest.data, "loss": flattest.loss, "gradient": flattest.gradient}
    with pytest.raises(rmo.InputError, match=named):
        bench(rmo.Task("wrong", flattest.manifold, **(given | change)), ["rsgd"])


def test_an_exception_in_a_loss_fails_only_the_rows_that_meet_it(flattest):
    def gradient(m, x):
        if len(x) == 7:
            raise OverflowError("seven")
        return flattest.gradient(m, x)

    class Swallower(Sgd):
        def step(self, oracle, point, rate):
            try:
                return super().step(oracle, point, rate)
            except Exception:
                return point

    task = rmo.Task("t", flattest.manifold, flattest.data, loss=flattest.loss, gradient=gradient)
    rows = bench(task, ["rsgd", Swallower, "rlbfgs"], batch_size=7, lr=0.1).rows
    assert rows.status["rlbfgs"] == "ok"
    assert "seven" in rows.reason["rsgd"] and "seven" in rows.reason["Swallower"]
