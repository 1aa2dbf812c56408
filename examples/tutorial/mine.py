"""The tutorial's new optimizer."""

from typing import Any

import rmo


class Clipped(rmo.Optimizer):
    """Momentum on gradients whose norm is cut to a limit."""

    parameters = {"limit": rmo.Positive(1.0, low=1e-3, high=1e3), "momentum": rmo.Momentum(0.9)}
    limit: float
    momentum: float

    def start(self, oracle: rmo.Oracle, point: Any) -> None:
        self.velocity = oracle.manifold.zero_vector(point)

    def step(self, oracle: rmo.Oracle, point: Any, rate: float) -> Any:
        manifold, gradient = oracle.manifold, oracle.gradient(point)
        shrink = self.limit / max(self.limit, manifold.norm(point, gradient))
        direction = self.momentum * self.velocity + shrink * gradient
        end = manifold.retraction(point, -rate * direction)
        self.velocity = manifold.transport(point, end, direction)
        return end
