"""JAX's steps with a point for each node or class, each with rmo's default retraction."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from problems import Array, Problem, Saved
from scipy.spatial.transform import Rotation
from with_jax import Descent, take

MAX_RADIUS = 1 - 1e-5
"""How near rmo lets a point come to the boundary of the ball."""
NEGATIVES = 10
"""The non-edges that rmo sets each edge against."""


def by_node(saved: Saved) -> Array:
    """The blocks of a solution, in the order of their nodes' numbers."""
    return saved["point"][np.argsort([int(name) for name in saved["classes"]])]


def adjacency(edges: Array) -> Array:
    half = np.zeros((edges.max() + 1,) * 2, dtype=bool)
    half[tuple(edges.T)] = True
    return half | half.T


def dots(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1, keepdims=True)


def max_cut(problem: Problem) -> Descent:
    """Each node's neighbours are padded to one length, which is faster than a sparse product."""

    def step(point: Tensor, lr: float, neighbours: Tensor, weights: Tensor) -> Tensor:
        # The Laplacian's diagonal would be projected away.
        change = (take(point, neighbours) * weights[..., None]).sum(0) * (-0.5 * lr)
        moved = point * (1 - dots(point, change)) + change
        return moved * jax.lax.rsqrt(dots(moved, moved))

    joined = adjacency(problem.x)
    neighbours = np.argsort(~joined, axis=0, stable=True)[: joined.sum(0).max()]
    weights = np.take_along_axis(joined, neighbours, axis=0).astype(float)
    return Descent(step, by_node, shared=(neighbours, weights), invariant=lambda y: y @ y.T)


def quaternion_product(a: Tensor, b: Tensor) -> Tensor:
    """Of quaternions in columns, with the real part last."""
    (x, y, z, w), (p, q, r, s) = a, b
    return jnp.stack(
        [
            w * p + x * s + y * r - z * q,
            w * q - x * r + y * s + z * p,
            w * r + x * q - y * p + z * s,
            w * s - x * p - y * q - z * r,
        ]
    )


def synchronization(problem: Problem) -> Descent:
    """Rotations are unit quaternions, for which the polar retraction has a closed form."""

    def step(point: Tensor, lr: float, starts: Tensor, ends: Tensor, measured: Tensor) -> Tensor:
        inverses = take(point, ends) * jnp.array([-1, -1, -1, 1], point.dtype)
        errors = quaternion_product(quaternion_product(take(point, starts).T, measured), inverses.T)
        pulls = (errors[:3] * errors[3] * (4 * lr / len(starts))).T
        turns = add_rows(add_rows(jnp.zeros_like(point[:, :3]), ends, pulls), starts, -pulls)
        # The polar factor of I + [ω]ₓ turns about ω by arctan ‖ω‖.
        turns = jnp.concatenate([turns, 1 + jnp.sqrt(1 + dots(turns, turns))], axis=1)
        moved = quaternion_product(turns.T, point.T).T
        return moved * jax.lax.rsqrt(dots(moved, moved))

    assert problem.y is not None
    return Descent(
        step,
        lambda saved: Rotation.from_matrix(by_node(saved)).as_quat(),
        shared=(*problem.x.T, problem.y.T),
        invariant=lambda point: Rotation.from_quat(point).as_matrix(),
    )


def add_rows(sums: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    return sums.at[indices].add(rows, mode="promise_in_bounds", wrap_negative_indices=False)


def ball_step(point: Tensor, change: Tensor) -> Tensor:
    """The exponential map along the tangent that the metric makes of a Euclidean `change`."""
    slack = 1 - dots(point, point)
    length = jnp.sqrt(jnp.maximum(dots(change, change), 1e-30))
    reach = jnp.tanh(0.25 * slack * length)
    # This form of Möbius addition does not cancel near the boundary, as the usual one does in f32.
    total = point + change * (reach / length)
    square = dots(total, total)
    moved = (slack * total + square * point) / (square + slack * (1 - reach * reach))
    return moved * jnp.minimum(1, MAX_RADIUS * jax.lax.rsqrt(dots(moved, moved)))


def few_shot(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, x: Tensor, squares: Tensor, wanted: Tensor) -> Tensor:
        own = dots(point, point)
        scale = 2 / ((1 - own) * (1 - squares))
        excess = jnp.maximum(scale * (own + squares - 2 * point @ x.T), 1e-30)
        sinh = jnp.sqrt(excess * (excess + 2))
        distance = jnp.log1p(excess + sinh)
        of_square = 2 * wanted - jax.nn.softmax(-distance * distance, axis=0)
        pulls = of_square * distance / sinh * (4 * lr / len(x))
        outward = (pulls * (scale + excess / (1 - own))).sum(1, keepdims=True)
        return ball_step(point, (pulls * scale) @ x - outward * point)

    x, labels = problem.features(), problem.labels()
    wanted = np.eye(labels.max() + 1)[:, labels]
    return Descent(step, problem.point, shared=(x, (x * x).sum(1), wanted))


def non_neighbours(edges: Array) -> Array:
    """For each edge, some seeded nodes that have no edge with its first."""
    rng, joined = np.random.default_rng(0), adjacency(edges)
    np.fill_diagonal(joined, True)
    return np.array([rng.choice(np.flatnonzero(~joined[node]), NEGATIVES) for node in edges[:, 0]])


def embedding(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, starts: Tensor, candidates: Tensor) -> Tensor:
        x, y = take(point, starts)[:, None], take(point, candidates)
        stretch_x, stretch_y = 1 / (1 - dots(x, x)), 1 / (1 - dots(y, y))
        scale, squares = 2 * stretch_x * stretch_y, dots(x - y, x - y)
        excess = jnp.maximum(scale * squares, 1e-30)
        sinh = jnp.sqrt(excess * (excess + 2))
        odds = 1 / (1 + excess + sinh)
        wanted = jnp.eye(1 + NEGATIVES, 1, dtype=point.dtype)
        pulls = (odds / odds.sum(1, keepdims=True) - wanted) * scale / sinh * (2 * lr / len(x))
        of_x = (pulls * ((1 + squares * stretch_x) * x - y)).sum(1)
        of_y = pulls * ((1 + squares * stretch_y) * y - x)
        change = add_rows(add_rows(jnp.zeros_like(point), starts, of_x), candidates, of_y)
        return ball_step(point, change)

    edges = problem.x
    candidates = np.c_[edges[:, 1], non_neighbours(edges)]
    return Descent(step, lambda saved: by_node(saved)[:, :, 0], (edges[:, 0], candidates))
