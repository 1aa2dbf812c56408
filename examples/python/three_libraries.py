"""Geoopt's, Pymanopt's and rmo's optimizers, and a new one, in one table.

pip install '.[geoopt,pymanopt]'
python examples/python/three_libraries.py
"""

from typing import Any

import geoopt
import pymanopt

import rmo


class Clipped(rmo.Optimizer):
    """RSGD with a limit on the gradient's norm."""

    parameters = {"limit": rmo.Positive(1.0, low=1e-3, high=1e3)}
    limit: float

    def step(self, oracle: rmo.Oracle, point: Any, rate: float) -> Any:
        gradient = oracle.gradient(point)
        shrink = min(1.0, self.limit / oracle.manifold.norm(point, gradient))
        return oracle.manifold.retraction(point, -rate * shrink * gradient)


if __name__ == "__main__":
    rivals = [
        rmo.from_torch(geoopt.optim.RiemannianSGD),
        rmo.from_torch(geoopt.optim.RiemannianAdam),
        rmo.from_pymanopt(pymanopt.optimizers.ConjugateGradient),
        rmo.from_pymanopt(pymanopt.optimizers.TrustRegions),
    ]
    ours = ["rsgd", "radam", "rsvrg", "rcg"]
    print(rmo.bench("pca", [Clipped, *rivals, *ours], data="segment", rank=4, epochs=20))
