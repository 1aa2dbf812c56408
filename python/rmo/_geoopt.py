"""A task's manifold in Geoopt's terms. This module is imported only once Geoopt is."""

from typing import Any

import geoopt
import torch

from rmo._arrays import Array, from_vector, to_vector
from rmo._core import Geometry, InputError


def twin(kind: str, array: Array) -> Any:
    """Geoopt's own manifold for one array of a point, if it has one."""
    match kind:
        case "stiefel" if array.ndim == 1:
            return geoopt.Sphere()
        case "stiefel" | "grassmann" | "rotations":
            # A loss on subspaces has no gradient along the bases of one.
            is_tall = array.shape[-2] >= array.shape[-1]
            is_sphere = abs((array**2).sum() - array.size / array.shape[-2]) > 0.5
            return geoopt.EuclideanStiefel() if is_tall and not is_sphere else None
        case "oblique":
            return geoopt.Sphere()
        case "spd":
            return geoopt.SymmetricPositiveDefinite()
        case "ball":
            return geoopt.PoincareBall(torch.tensor(1.0, dtype=torch.float64))
        case "euclidean":
            return geoopt.Euclidean()
    return None


class Borrowed(geoopt.Manifold):  # type: ignore[misc]
    """rmo's operations for Geoopt's optimizers, on the whole point as one vector."""

    name = "rmo"
    ndim = 1
    reversible = False

    def __init__(self, manifold: Geometry, point: Any) -> None:
        super().__init__()
        self._manifold, self._point, self._tangent = manifold, point, manifold.zero_vector(point)
        if to_vector(self._tangent).size != to_vector(point).size:
            raise InputError("Geoopt needs tangents of the point's size, which this manifold lacks")

    def _call(self, method: str, points: list[Any], tangents: list[Any]) -> Any:
        arguments = [from_vector(self._point, x.detach().numpy()) for x in points]
        arguments += [from_vector(self._tangent, u.detach().numpy()) for u in tangents]
        return torch.from_numpy(to_vector(getattr(self._manifold, method)(*arguments)))

    def inner(self, x: Any, u: Any, v: Any = None, *, keepdim: bool = False) -> Any:
        product = self._call("inner_product", [x], [u, u if v is None else v])
        return product if keepdim else product[0]

    def egrad2rgrad(self, x: Any, u: Any) -> Any:
        return self._call("euclidean_to_riemannian_gradient", [x, u], [])

    def proju(self, x: Any, u: Any) -> Any:
        return self._call("projection", [x], [u])

    def projx(self, x: Any) -> Any:
        return self._call("nearest", [x], [])

    def retr(self, x: Any, u: Any) -> Any:
        return self._call("retraction", [x], [u])

    expmap = retr

    def transp(self, x: Any, y: Any, v: Any) -> Any:
        return self._call("transport", [x, y], [v])

    def _check_point_on_manifold(self, x: Any, **_: Any) -> tuple[bool, None]:
        return True, None

    def _check_vector_on_tangent(self, x: Any, u: Any, **_: Any) -> tuple[bool, None]:
        return True, None
