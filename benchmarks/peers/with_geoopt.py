"""Geoopt's RiemannianSGD, with gradients from PyTorch's autograd."""

from collections.abc import Callable
from typing import Any

import geoopt
import torch
from problems import Array
from torch import Tensor
from torch.nn.functional import cross_entropy
from with_pymanopt import same_class_share

Loss = Callable[[Tensor, Tensor], Tensor]
"""From a point and a batch to the loss."""


def pca(x: Tensor, _y: Tensor) -> tuple[Any, Loss]:
    squares = x.square().sum(1)

    def loss(point: Tensor, batch: Tensor) -> Tensor:
        return (squares[batch].sum() - (x[batch] @ point).square().sum()) / len(batch)

    # Geoopt has no Grassmann manifold. For this loss the Stiefel gradient is the same.
    return geoopt.EuclideanStiefel(), loss


def faces(x: Tensor, y: Tensor) -> tuple[Any, Loss]:
    return geoopt.EuclideanStiefel(), lambda point, batch: cross_entropy(x[batch] @ point, y[batch])


def clustering(x: Tensor, y: Tensor) -> tuple[Any, Loss]:
    whiteners = torch.linalg.inv(torch.linalg.cholesky(x))

    def loss(point: Tensor, batch: Tensor) -> Tensor:
        whitener = whiteners[batch]
        values: Tensor = torch.linalg.eigvalsh(whitener @ point[y[batch]] @ whitener.mT)
        return values.log().square().sum() / len(batch)

    return geoopt.SymmetricPositiveDefinite(), loss


def similarity(x: Tensor, y: Tensor) -> tuple[Any, Loss]:
    share = same_class_share(y.numpy())
    weights = 1 / torch.tensor([share, 1 - share], dtype=x.dtype)

    def loss(point: Tensor, batch: Tensor) -> Tensor:
        rows, same = x[batch], y[batch, None] == y[batch]
        inner = rows @ point @ rows.T
        squares = inner.diagonal()
        distance = (squares[:, None] + squares - 2 * inner).clamp_min(1e-30).sqrt()
        excess = torch.where(same, distance - 0.5, 1.2 - distance).relu()
        total = (excess.square() * torch.where(same, weights[0], weights[1])).sum()
        return total / (len(batch) * (len(batch) - 1))

    return geoopt.SymmetricPositiveDefinite(), loss


def few_shot(x: Tensor, y: Tensor) -> tuple[Any, Loss]:
    squares = x.square().sum(1, keepdim=True)

    # This is several times faster than the manifold's own `dist2`.
    def loss(point: Tensor, _batch: Tensor) -> Tensor:
        theirs = point.square().sum(1)
        excess = 2 * (squares + theirs - 2 * x @ point.T) / ((1 - squares) * (1 - theirs))
        distances = torch.acosh(1 + excess).square()
        return cross_entropy(-distances, y) + distances.gather(1, y[:, None]).mean()

    return geoopt.PoincareBall(), loss


def barycenter(x: Tensor, _y: Tensor) -> tuple[Any, Loss]:
    factors, traces = torch.linalg.cholesky(x), x.diagonal(dim1=1, dim2=2).sum(1)

    def loss(point: Tensor, batch: Tensor) -> Tensor:
        factor = factors[batch]
        values: Tensor = torch.linalg.eigvalsh(factor.mT @ point @ factor)
        return point.trace() + traces[batch].mean() - 2 * values.sqrt().sum() / len(batch)

    return geoopt.SymmetricPositiveDefinite(), loss


class Geoopt:
    def __init__(self, task: str, x: Array, y: Array, start: Array, lr: float) -> None:
        tasks = [pca, faces, clustering, similarity, few_shot, barycenter]
        make = {function.__name__: function for function in tasks}[task.replace("-", "_")]
        self.manifold, self.loss = make(torch.from_numpy(x), torch.from_numpy(y))
        self.start, self.lr = torch.from_numpy(start), lr

    def at_start(self, batch: Array) -> tuple[float, Array]:
        point = self.start.clone().requires_grad_()
        loss = self.loss(point, torch.from_numpy(batch))
        (euclidean,) = torch.autograd.grad(loss, point)
        return loss.item(), self.manifold.egrad2rgrad(self.start, euclidean).numpy()

    def run(self, batches: Array) -> None:
        point = geoopt.ManifoldParameter(self.start.clone(), manifold=self.manifold)
        optimizer = geoopt.optim.RiemannianSGD([point], lr=self.lr)
        for batch in torch.from_numpy(batches):
            (point.grad,) = torch.autograd.grad(self.loss(point, batch), point)
            optimizer.step()
