"""The base class of manifolds in Python."""

from typing import Any

import numpy as np

from rmo._arrays import from_vector, to_vector


class Manifold:
    """A manifold that rmo lacks. Subclass it; the methods have Pymanopt's names.

    `random_point`, `projection`, and either `nearest` or `retraction` are required. The other
    defaults suit the metric of the surrounding space.

        class Sphere(rmo.Manifold):
            def random_point(self, rng):
                return self.nearest(rng.normal(size=3))

            def nearest(self, point):
                return point / np.linalg.norm(point)

            def projection(self, point, vector):
                return vector - (point @ vector) * point

    Without `nearest(point)`, iterates are not averaged and the learned optimizers are skipped.

    For another metric, write `inner_product` and `euclidean_to_riemannian_gradient`. rmo's
    optimizers work in orthonormal coordinates, which it then finds by a dense factorization at each
    point. To spare that, also write `to_orthonormal(point, tangent)` and its inverse
    `from_orthonormal(point, coordinates)`, which are linear and keep the shape.
    """

    def random_point(self, rng: np.random.Generator) -> Any:
        """A random point: an array, or a tuple of them."""
        raise NotImplementedError(f"{type(self).__name__} has no `random_point`")

    def projection(self, point: Any, vector: Any) -> Any:
        """The tangent at a point that is nearest to any array of its shape."""
        raise NotImplementedError(f"{type(self).__name__} has no `projection`")

    def retraction(self, point: Any, tangent_vector: Any) -> Any:
        """The point that is reached along a tangent; by default the nearest to their sum."""
        if not hasattr(self, "nearest"):
            raise NotImplementedError(f"{type(self).__name__} needs `retraction` or `nearest`")
        return self.nearest(point + tangent_vector)

    def inner_product(self, point: Any, tangent_vector_a: Any, tangent_vector_b: Any) -> float:
        """The Riemannian inner product; by default the Euclidean one."""
        return float(to_vector(tangent_vector_a) @ to_vector(tangent_vector_b))

    def norm(self, point: Any, tangent_vector: Any) -> float:
        """The Riemannian norm."""
        return float(np.sqrt(self.inner_product(point, tangent_vector, tangent_vector)))

    def euclidean_to_riemannian_gradient(self, point: Any, euclidean_gradient: Any) -> Any:
        """The Riemannian gradient; by default the projection."""
        return self.projection(point, euclidean_gradient)

    def transport(self, point_a: Any, point_b: Any, tangent_vector_a: Any) -> Any:
        """Moves a tangent at the first point to the second; by default by projection."""
        return self.projection(point_b, tangent_vector_a)

    def dist(self, point_a: Any, point_b: Any) -> float:
        """The distance of two points; by default the chordal one."""
        return float(np.linalg.norm(to_vector(point_a) - to_vector(point_b)))

    def zero_vector(self, point: Any) -> Any:
        """The tangent of length 0."""
        return from_vector(point, np.zeros_like(to_vector(point)))
