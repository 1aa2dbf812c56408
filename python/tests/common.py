import numpy as np

import rmo

SMALL = "synthetic:n=96,d=6"


class Sgd(rmo.Optimizer):
    def step(self, oracle, point, rate):
        return oracle.manifold.retraction(point, -rate * oracle.gradient(point))


def bench(task, optimizers, **flags):
    """A small comparison, whose rows can be looked up by optimizer."""
    defaults = {"seeds": 1, "quiet": True} | ({} if "steps" in flags else {"epochs": 3})
    if isinstance(task, str) and ".py:" not in task:
        defaults["data"] = SMALL
    result = rmo.bench(task, optimizers, **(defaults | flags))
    result.rows = (
        result.summary.astype({"reason": object}).fillna({"reason": ""}).set_index("optimizer")
    )
    return result


def losses(result, optimizer):
    return result.curves[result.curves.optimizer == optimizer].train_loss.to_numpy()


def least_eigenvalue(x):
    return np.linalg.eigvalsh(x.T @ x / len(x))[0]


def assert_all_ran(result):
    assert set(result.rows.status) == {"ok"}, "\n".join(result.rows.reason)
