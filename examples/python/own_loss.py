"""A new loss for every optimizer: the direction that some samples vary least along.

python examples/python/own_loss.py
rmo bench --task examples/python/own_loss.py:flattest --optimizers paper
"""

import numpy as np

import rmo

x = np.random.default_rng(0).normal(size=(2000, 16)) * np.linspace(0.5, 3, 16)

flattest = rmo.Task(
    "flattest",
    rmo.Stiefel(16, 1),
    data=(x,),
    loss=lambda m, x: ((x @ m) ** 2).mean(),
    gradient=lambda m, x: 2 * x.T @ (x @ m) / len(x),
)

if __name__ == "__main__":
    print(rmo.solve(flattest).point.round(2).T)
    print(rmo.bench(flattest, ["rsgd", "rsvrg", "radam", "rlbfgs"]))
