"""The operations that a step of dense products needs, and the most that one core can do.

A product of m×k by k×n counts as 2mkn operations. It counts as half if the result is symmetric or
a factor is triangular. A Cholesky factor counts as n³/3, and work on single entries as nothing.
Zeros in the samples count like other entries, so a step that skips them can seem to pass the peak.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from with_rmo import microseconds

SIDES = (768, 1536)
REPEATS = 4


def qr(d: int, p: int) -> float:
    """The Gram matrix, its Cholesky factor, and a triangular product."""
    return 2 * d * p**2 + p**3 / 3


def grassmann(b: int, p: int, d: int) -> float:
    """Z = XM and XᵀZ, the cheaper of M(ZᵀZ) and MZᵀ to project it, and QR."""
    return 4 * b * d * p + min(b * p**2 + 2 * d * p**2, 2 * b * d * p) + qr(d, p)


def stiefel(b: int, p: int, d: int) -> float:
    """Z = XM and XᵀD for the loss's derivative D, ZᵀD and M·sym(ZᵀD) to project it, and QR."""
    return 4 * b * d * p + 2 * b * p**2 + 2 * d * p**2 + qr(d, p)


def similarity(b: int, d: int) -> float:
    """Z = XL with a triangular L, ZZᵀ, D = Laplacian·Z, S = ZᵀD, S², a factor C, and LC."""
    return b * d**2 + b**2 * d + 2 * b**2 * d + b * d**2 + d**3 + d**3 / 3 + d**3


Shapes = list[tuple[int, ...]]
OPERATIONS: dict[str, Callable[[int, Shapes], float]] = {
    "pca": lambda b, shapes: grassmann(b, *shapes[0]),
    "faces": lambda b, shapes: stiefel(b, *shapes[0]),
    "procrustes": lambda b, shapes: stiefel(b, *shapes[0]),
    "cca": lambda b, shapes: sum(stiefel(b, *shape) for shape in shapes),
    # The output layer has one product forwards and two backwards.
    "network": lambda b, shapes: stiefel(b, *shapes[0]) + 6 * b * shapes[2][0] * shapes[2][1],
    "similarity": lambda b, shapes: similarity(b, shapes[0][0]),
}
"""From the batch size and the shapes of the point's parts, in which orthonormal ones are p×d."""


def gflops(dtype: type[np.floating]) -> float:
    """The best rate of a large matrix product, by NumPy or by JAX."""
    rng, rates, compiled = np.random.default_rng(0), [], jax.jit(jnp.matmul)

    def by_jax(a: jax.Array, b: jax.Array) -> None:
        compiled(a, b).block_until_ready()

    with jax.enable_x64(True):
        for side in SIDES:
            a, b, out = rng.standard_normal((3, side, side)).astype(dtype)
            on_device = jnp.asarray(a), jnp.asarray(b)
            for work in (partial(np.matmul, a, b, out), partial(by_jax, *on_device)):
                rates += [2e-3 * side**3 / microseconds(work, 1) for _ in range(REPEATS)]
    return max(rates)
