import numpy as np
import pytest
from common import Sgd, assert_all_ran, bench, least_eigenvalue, losses

import rmo
from rmo._arrays import from_vector, to_vector


def test_every_built_in_optimizer_runs_on_a_loss(flattest, x):
    checkpoint = rmo.train(flattest, epochs=8, effort=200, out="own.h5", quiet=True)
    rows = bench(flattest, "all", epochs=8, trials=6, checkpoint=checkpoint).rows
    assert set(rows.status) == {"ok"} and "rmo" in rows.index and len(checkpoint.log) > 0
    assert rows.reference_loss.iloc[0] == pytest.approx(least_eigenvalue(x), rel=1e-7)


@pytest.mark.parametrize("library", ["jax", "torch", "autograd"])
def test_autodiff_gives_the_gradient_by_hand(library, flattest, x):
    task = rmo.Task("flattest", rmo.Stiefel(6, 1), x, loss=flattest.loss, autodiff=library)
    theirs, ours = (bench(each, ["rsgdm"], lr=0.01) for each in (task, flattest))
    np.testing.assert_allclose(losses(theirs, "rsgdm"), losses(ours, "rsgdm"), rtol=1e-10)
    assert np.isnan(theirs.rows.peak_bytes["rsgdm"]) == (library != "autograd")


@pytest.mark.parametrize("library", ["jax", "torch", "autograd"])
def test_autodiff_on_a_product_with_a_complex_part(library):
    def loss(point):
        z, v = point
        return (abs(z[0] - 1j) ** 2 + abs(z[1]) ** 2 + abs(z[2]) ** 2 + (v - 2) ** 2).sum()

    manifold = rmo.Product(z=rmo.ComplexSphere(3), v=rmo.Euclidean(2))
    z, v = rmo.solve(rmo.Task("t", manifold, loss=loss, autodiff=library), quiet=True).point
    np.testing.assert_allclose(np.concatenate([z, v]), [1j, 0, 0, 2, 2], atol=1e-7)


def test_jax_runs_a_loss_that_branches_on_values():
    def loss(v):
        return (v**2).sum() if v[0] < 1e9 else v.sum()

    assert rmo.solve(rmo.Task("t", rmo.Euclidean(2), loss=loss, autodiff="jax")).loss < 1e-15


class Sphere(rmo.Manifold):
    def random_point(self, rng):
        return self.nearest(rng.normal(size=4))

    def nearest(self, point):
        return point / np.linalg.norm(point)

    def projection(self, point, vector):
        return vector - (point @ vector) * point


class Positive(rmo.Manifold):
    """The metric is not the embedded one, and there is no nearest point."""

    def random_point(self):
        return np.random.uniform(0.5, 2, 4)

    def projection(self, point, vector):
        return vector

    def retraction(self, point, tangent_vector):
        return point * np.exp(tangent_vector / point)

    def inner_product(self, point, a, b):
        return np.sum(a * b / point**2)

    def euclidean_to_riemannian_gradient(self, point, gradient):
        return gradient * point**2


MANIFOLDS = [
    rmo.Euclidean(2, 3),
    rmo.Sphere(4),
    rmo.Sphere(2, 3),
    rmo.Stiefel(5, 2, k=2),
    rmo.GeneralizedStiefel(np.diag([1, 2, 3, 4]) + 0.2, 2),
    rmo.Rotations(3),
    rmo.Oblique(3, 2),
    rmo.Spd(3),
    rmo.Spd(2, k=3),
    rmo.PoincareBall(3, k=2),
    rmo.Simplex(4),
    rmo.ComplexSphere(3),
    rmo.ComplexCircle(3),
    rmo.Product(rmo.Spd(2), rmo.Oblique(2, 3), Sphere()),
    Sphere(),
    Positive(),
]


def nearness(manifold):
    """The squared distance of the entries to those of a point near the start."""
    geometry = rmo._geometries.as_geometry(manifold)
    start = geometry.random_point(1)
    goal = to_vector(geometry.retraction(start, 0.5 * geometry.random_tangent_vector(start, 2)))
    return rmo.Task(
        "nearness",
        manifold,
        loss=lambda point: np.sum((to_vector(point) - goal) ** 2),
        gradient=lambda point: from_vector(point, 2 * (to_vector(point) - goal)),
        start=start,
    )


@pytest.mark.parametrize("manifold", MANIFOLDS, ids=lambda each: type(each).__name__)
def test_optimizers_reach_the_optimum_on_each_manifold(manifold):
    result = bench(nearness(manifold), [Sgd, "rsgd", "rlbfgs"], lr=0.02, epochs=60)
    assert_all_ran(result)
    np.testing.assert_allclose(losses(result, "Sgd"), losses(result, "rsgd"), rtol=1e-9)
    assert result.rows.train_loss["rlbfgs"] < 1e-10


def test_a_metric_of_ones_own_is_respected():
    task = nearness(Positive())
    point = task.start
    for _ in range(5):
        point = point * np.exp(-0.05 * task.gradient(point) * point)
    row = bench(task, ["rsgd"], lr=0.05, steps=5, set={"rsgd.averaging": "tail"}).rows.iloc[0]
    assert row.train_loss == pytest.approx(task.loss(point), rel=1e-10)
    assert row.gradient_norm == pytest.approx(np.linalg.norm(task.gradient(point) * point))


def test_the_learned_optimizer_trains_on_a_manifold_in_python():
    result = bench(nearness(Sphere()), ["rmo"], epochs=10, effort=600)
    assert_all_ran(result)
    assert losses(result, "rmo")[-1] < 1e-2 * losses(result, "rmo")[0]


def test_an_inconsistent_manifold_is_refused():
    class Unseeded(Sphere):
        def random_point(self):
            return self.nearest(np.random.default_rng().normal(size=4))

    class Stretched(Sphere):
        def inner_product(self, point, a, b):
            return 2 * a @ b

    for manifold, named in ((Unseeded(), "share their starts"), (Stretched(), "does not agree")):
        with pytest.raises(rmo.InputError, match=named):
            nearness(manifold)


def test_manifolds_have_the_formulas_of_the_textbooks():
    spd = rmo.Spd(3)
    a, b = spd.random_point(0), spd.random_point(1)
    logs = np.log(np.linalg.eigvals(np.linalg.solve(a, b)))
    assert spd.dist(a, b) == pytest.approx(np.linalg.norm(logs))
    tangent = spd.random_tangent_vector(a)
    assert spd.norm(b, spd.transport(a, b, tangent)) == pytest.approx(1)
    skew = np.arange(9.0).reshape(3, 3)
    np.testing.assert_allclose(spd.projection(a, skew), (skew + skew.T) / 2, atol=1e-12)
    ball = rmo.PoincareBall(2)
    assert ball.norm([0.6, 0], [1, 0]) == pytest.approx(2 / (1 - 0.36))
    u, s, v = rmo.FixedRank(5, 4, 2).random_point()
    assert np.linalg.matrix_rank(u @ s @ v.T) == 2 and (len(u), len(v)) == (5, 4)


def test_the_data_is_copied_and_the_test_split_is_scored(x):
    train, test = x[:64].copy(), x[64:]
    task = rmo.Task(
        "mean",
        rmo.Euclidean(6),
        train,
        loss=lambda m, x: ((x - m) ** 2).sum(1).mean(),
        gradient=lambda m, x: 2 * (m - x.mean(0)),
        test_data=test,
        accuracy=lambda m, x: (x[:, 0] > m[0]).mean(),
        convex=True,
    )
    mean = train.mean(0)
    train[:] = 0
    row = bench(task, ["rlbfgs"], lr=0.5, epochs=10).rows.iloc[0]
    assert row.test_loss == pytest.approx(((test - mean) ** 2).sum(1).mean())
    assert row.accuracy == (test[:, 0] > mean[0]).mean() and row.reference_kind == "exact"
