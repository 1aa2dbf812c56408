import threading

import autograd.numpy as anp
import geoopt
import numpy as np
import pogo.base
import pymanopt
import pytest
import torch
from common import assert_all_ran, bench, least_eigenvalue, losses
from pymanopt import manifolds, optimizers
from test_tasks import MANIFOLDS, nearness

import rmo

GEOOPT_SGD = rmo.from_torch(geoopt.optim.RiemannianSGD)


def test_geoopt_takes_the_steps_that_it_takes_alone(flattest, x):
    start = flattest.manifold.random_point(0)
    task = rmo.Task("t", flattest.manifold, x, loss=flattest.loss, autodiff="torch", start=start)
    point = geoopt.ManifoldParameter(torch.tensor(start), manifold=geoopt.EuclideanStiefel())
    alone = geoopt.optim.RiemannianAdam([point], lr=0.05)
    for _ in range(10):
        alone.zero_grad()
        flattest.loss(point, torch.tensor(x)).backward()
        alone.step()
    adam = rmo.from_torch(geoopt.optim.RiemannianAdam)
    row = bench(task, [adam], lr=0.05, epochs=10, batch_size=96).rows.loc["RiemannianAdam"]
    assert row.train_loss == pytest.approx(flattest.loss(point.detach().numpy(), x), rel=1e-10)
    assert row.steps == 10 and np.isnan(row.peak_bytes)


@pytest.mark.parametrize("manifold", MANIFOLDS, ids=lambda each: type(each).__name__)
def test_geoopts_sgd_is_ours_to_first_order(manifold):
    result = bench(nearness(manifold), [GEOOPT_SGD, "rsgd"], lr=1e-4, epochs=3)
    assert_all_ran(result)
    theirs, ours = (np.diff(losses(result, name)) for name in ("RiemannianSGD", "rsgd"))
    np.testing.assert_allclose(theirs, ours, rtol=1e-2)


@pytest.mark.parametrize("task", ["pca", "clustering", "faces", "similarity"])
def test_peers_run_on_built_in_tasks(task):
    rivals = [GEOOPT_SGD, geoopt.optim.RiemannianLineSearch, optimizers.ConjugateGradient]
    result = bench(
        task, [*rivals, optimizers.TrustRegions], data="synthetic:n=96,d=12", epochs=15, trials=3
    )
    assert_all_ran(result)
    for name, row in result.rows.iterrows():
        assert row.train_loss < losses(result, name)[0] and row.epochs <= 15


def test_pogo_runs_and_is_scored_on_the_manifold(flattest):
    adam = rmo.from_torch(pogo.POGO, base_optimizer=pogo.base.VectorAdam(), rows=True, name="Adam")
    rows = bench(flattest, [rmo.from_torch(pogo.POGO), adam], epochs=10, trials=8).rows
    assert all(0 <= gap < 0.05 for gap in rows.gap)
    assert bench("clustering", [pogo.POGO, "rsgd"], lr=0.1).rows.status["POGO"] == "skipped"


def test_tuning_starts_at_the_scale_of_a_peers_steps():
    trials = bench("pca", [GEOOPT_SGD, "rsgd"], trials=1).tuning.groupby("optimizer").lr.first()
    assert trials["RiemannianSGD"] == pytest.approx(trials["rsgd"], rel=0.01)


def test_a_euclidean_optimizer_is_named_on_a_curved_manifold(flattest):
    assert "off the manifold" in bench(flattest, [torch.optim.SGD], lr=0.1).rows.reason["SGD"]
    flat = bench(nearness(rmo.Euclidean(3)), [torch.optim.LBFGS], lr=1, epochs=30)
    assert flat.rows.train_loss["LBFGS"] < 1e-12


def test_constructor_arguments_are_tuned_or_fixed():
    adam = rmo.from_torch(geoopt.optim.RiemannianAdam, eps=rmo.Positive(1e-8), amsgrad=True)
    assert set(adam.parameters) == {"beta1", "beta2", "eps"}
    assert not rmo.from_torch(geoopt.optim.RiemannianSGD, momentum=0.9).parameters
    with pytest.raises(rmo.InputError, match="momentun"):
        rmo.from_torch(geoopt.optim.RiemannianSGD, momentun=0.9)


def rayleigh(x):
    manifold, covariance = manifolds.Sphere(6), x.T @ x / len(x)

    @pymanopt.function.numpy(manifold)
    def cost(v):
        return v @ covariance @ v

    @pymanopt.function.numpy(manifold)
    def gradient(v):
        return 2 * covariance @ v

    return pymanopt.Problem(manifold, cost, euclidean_gradient=gradient)


@pytest.mark.parametrize("cls", [optimizers.SteepestDescent, optimizers.ConjugateGradient])
def test_pymanopt_takes_its_own_steps_and_pays_for_each_call(cls, x):
    problem, start, calls = rayleigh(x), np.ones(6) / np.sqrt(6), []

    class Counted:
        manifold, preconditioner = problem.manifold, staticmethod(problem.preconditioner)

        def cost(self, v):
            calls.append("cost")
            return problem.cost(v)

        def riemannian_gradient(self, v):
            calls.append("gradient")
            return problem.riemannian_gradient(v)

    alone = cls(max_iterations=6, verbosity=0).run(Counted(), initial_point=start)
    threads = threading.active_count()
    task = rmo.from_pymanopt(problem, start=start)
    row = bench(task, [cls(max_iterations=6)], epochs=1000).rows.iloc[0]
    assert row.train_loss == pytest.approx(alone.cost, rel=1e-10) and row.epochs == len(calls)
    assert np.isnan(row.peak_bytes)
    assert bench(task, [cls], epochs=9, lr=1).rows.epochs.iloc[0] == 9
    assert threading.active_count() <= threads + 1


def test_pymanopts_other_optimizers_run(x):
    others = [optimizers.TrustRegions, optimizers.NelderMead, optimizers.ParticleSwarm]
    result = bench(rmo.from_pymanopt(rayleigh(x)), others, epochs=120)
    assert_all_ran(result)
    assert result.rows.train_loss["TrustRegions"] == pytest.approx(least_eigenvalue(x), rel=1e-10)
    assert all(losses(result, name)[-1] < losses(result, name)[0] for name in result.rows.index)


THEIRS = [
    manifolds.Stiefel(4, 2),
    manifolds.SymmetricPositiveDefinite(2, k=2),
    manifolds.PoincareBall(3),
    manifolds.Oblique(3, 2),
    manifolds.SpecialOrthogonalGroup(3),
    manifolds.ComplexEuclidean(2),
    manifolds.Positive(2, 2),
    manifolds.HermitianPositiveDefinite(2),
    manifolds.ComplexCircle(3),
    manifolds.Symmetric(3),
    manifolds.FixedRankEmbedded(5, 4, 2),
    manifolds.Product([manifolds.Sphere(3), manifolds.FixedRankEmbedded(4, 3, 1)]),
]


@pytest.mark.parametrize("manifold", THEIRS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("is_riemannian", [False, True])
def test_a_problem_runs_on_any_of_pymanopts_manifolds(manifold, is_riemannian):
    def matrix(*arrays):
        if len(arrays) < 3:
            return anp.ravel(arrays[0])
        *others, u, s, vt = arrays
        return anp.concatenate([*others, anp.ravel((u * s) @ vt)])

    np.random.seed(0)
    start = manifold.random_point()
    goal = manifold.retraction(start, manifold.random_tangent_vector(start) * 0.2)
    goal = matrix(*rmo._arrays.leaves(goal))

    @pymanopt.function.autograd(manifold)
    def cost(*arrays):
        difference = matrix(*arrays) - goal
        return anp.sum(anp.real(difference * anp.conj(difference)))

    problem = derived = pymanopt.Problem(manifold, cost)
    if is_riemannian:

        @pymanopt.function.numpy(manifold)
        def gradient(*arrays):
            point = rmo._arrays.nested(start, arrays)
            return rmo._arrays.flat(derived.riemannian_gradient(point))

        problem = pymanopt.Problem(manifold, cost, riemannian_gradient=gradient)
    task = rmo.from_pymanopt(problem, start=start)
    rivals = ["rlbfgs", "rcg", optimizers.TrustRegions]
    result = bench(task, rivals, epochs=200, lr=0.1, reference=0)
    assert_all_ran(result)
    assert result.rows.train_loss.max() < 1e-5 and result.rows.train_loss.min() < 1e-12
    norm = manifold.norm(start, derived.riemannian_gradient(start))
    assert result.curves.gradient_norm.iloc[0] == pytest.approx(norm)


@pytest.mark.parametrize("rival", [GEOOPT_SGD, optimizers.SteepestDescent])
def test_peers_get_single_precision_too(rival):
    double, single = (
        bench("pca", [rival], lr=0.1, epochs=6, precision=precision).rows.train_loss.item()
        for precision in ("f64", "f32")
    )
    assert single != double and single == pytest.approx(double, rel=1e-4)
