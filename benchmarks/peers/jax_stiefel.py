"""JAX's steps on orthonormal columns and spheres, with QR as the retraction.

A point is held as Mᵀ, with which XLA's products are up to twice as fast as with M.
`slope` is the loss's derivative by the projected samples Z = XM, times minus the step size.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from jax.scipy.linalg import solve_triangular
from problems import Array, Problem, Saved
from with_jax import Descent, Point, transposed_times

CCA_RIDGE = 1e-3
"""The default of rmo's --lambda."""


def triangular_inverse(factor: Tensor) -> Tensor:
    identity = jnp.broadcast_to(jnp.eye(factor.shape[-1], dtype=factor.dtype), factor.shape)
    return solve_triangular(factor, identity, lower=True)


def cholesky(matrix: Tensor) -> Tensor:
    return jax.lax.linalg.cholesky(matrix, symmetrize_input=False)


def cholesky_qr(wide: Tensor) -> tuple[Tensor, Tensor]:
    """Qᵀ and Rᵀ, from the transpose of QR."""
    factor = cholesky(wide @ wide.T)
    return triangular_inverse(factor) @ wide, factor


def q_factor(wide: Tensor) -> Tensor:
    return wide / jnp.linalg.norm(wide) if len(wide) == 1 else cholesky_qr(wide)[0]


def stiefel_step(point: Tensor, rows: Tensor, z: Tensor, slope: Tensor) -> Tensor:
    inner = transposed_times(slope, z)
    return q_factor(point + transposed_times(slope, rows) - 0.5 * (inner + inner.T) @ point)


def square_step(point: Tensor, inner: Tensor) -> Tensor:
    """The step from a square M along the G with this GᵀM."""
    return q_factor(point + 0.5 * (inner - inner.T) @ point)


def load_transposed(saved: Saved) -> Array:
    return saved["point"].T


def softmax_slope(logits: Tensor, labels: Tensor, lr: float) -> Tensor:
    wanted = jax.nn.one_hot(labels, logits.shape[1], dtype=logits.dtype)
    return (wanted - jax.nn.softmax(logits)) * (lr / len(logits))


def pca(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, rows: Tensor) -> Tensor:
        z = rows @ point.T
        slope = z * (2 * lr / len(rows))
        # A batch that is smaller than the rank is cheaper to project than its gradient.
        if len(rows) < len(point):
            return q_factor(point + transposed_times(slope, rows - z @ point))
        return q_factor(point + transposed_times(slope, rows) - transposed_times(slope, z) @ point)

    return Descent(step, load_transposed, (problem.features(),))


def faces(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, rows: Tensor, labels: Tensor) -> Tensor:
        z = rows @ point.T
        return stiefel_step(point, rows, z, softmax_slope(z, labels, lr))

    return Descent(step, load_transposed, (problem.features(), problem.labels()))


def eigenvector(problem: Problem) -> Descent:
    """The leading one alone, as by default."""

    def step(point: Tensor, lr: float, rows: Tensor) -> Tensor:
        z = rows @ point
        slope = z * (2 * lr / len(rows))
        moved = point * (1 - z @ slope) + slope @ rows
        return moved * jax.lax.rsqrt(moved @ moved)

    return Descent(step, lambda saved: saved["point"][:, 0], (problem.centred(),))


def procrustes(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, rows: Tensor, targets: Tensor) -> Tensor:
        z = rows @ point.T
        return stiefel_step(point, rows, z, (targets - z) * (2 * lr / len(rows)))

    return Descent(step, load_transposed, tuple(np.hsplit(problem.centred(), 2)))


def whitened(x: Array, ridge: float = 0.0) -> tuple[Array, Array]:
    """The samples, and the map that takes a saved solution to the point that applies to them.

    rmo's whitening differs by a rotation, which commutes with a step.
    """
    covariance = x.T @ x / len(x)
    factor = np.linalg.cholesky(covariance + ridge * x.var(0).mean() * np.eye(x.shape[1]))
    return x @ np.linalg.inv(factor).T, factor.T


def ica(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, rows: Tensor) -> Tensor:
        z = rows @ point.T
        return square_step(point, transposed_times(jnp.tanh(z), z) * (-lr / len(rows)))

    x, to_point = whitened(problem.centred())
    return Descent(step, lambda saved: (to_point @ saved["point"]).T, (x,))


def diagonalization(problem: Problem) -> Descent:
    def step(point: Tensor, lr: float, samples: Tensor) -> Tensor:
        side = len(point)
        half = (samples.reshape(-1, side) @ point.T).reshape(-1, side, side)
        turned = half.mT.reshape(-1, side) @ point.T
        off = turned.reshape(half.shape) * (1 - jnp.eye(side, dtype=point.dtype))
        inner = off.reshape(-1, side).T @ turned
        return square_step(point, inner * (-4 * lr / len(samples)))

    return Descent(step, load_transposed, (problem.values().reshape(len(problem.x), -1),))


def cca(problem: Problem) -> Descent:
    def step(point: Point, lr: float, a: Tensor, b: Tensor) -> Point:
        (u, v), rate = point, lr / len(a)
        of_a, of_b = a @ u.T, b @ v.T
        return stiefel_step(u, a, of_a, of_b * rate), stiefel_step(v, b, of_b, of_a * rate)

    (a, to_u), (b, to_v) = (whitened(view, CCA_RIDGE) for view in np.hsplit(problem.centred(), 2))
    return Descent(step, lambda saved: ((to_u @ saved["u"]).T, (to_v @ saved["v"]).T), (a, b))


def network(problem: Problem) -> Descent:
    def step(point: Point, lr: float, rows: Tensor, labels: Tensor) -> Point:
        w, b, v, c = point
        z = rows @ w.T
        hidden = jnp.tanh(z + b)
        outer = softmax_slope(hidden @ v + c, labels, lr)
        slope = outer @ v.T * (1 - hidden * hidden)
        free = b + slope.sum(0), v + transposed_times(hidden, outer), c + outer.sum(0)
        return stiefel_step(w, rows, z, slope), *free

    def load(saved: Saved) -> Point:
        free = (saved[name] for name in ("hidden_bias", "output", "output_bias"))
        return saved["hidden"].T * deviation, *free

    x = problem.centred()
    deviation = np.sqrt(x.var(0).mean())
    return Descent(step, load, (x / deviation, problem.labels()))


def phase_retrieval(problem: Problem) -> Descent:
    """Complex vectors are held as their real parts and then their imaginary ones."""

    def times_i(z: Tensor) -> Tensor:
        real, imaginary = jnp.split(z, 2)
        return jnp.concatenate([-imaginary, real])

    def step(point: Tensor, lr: float, probes: Tensor, intensities: Tensor) -> Tensor:
        real, imaginary = probes @ point, probes @ times_i(point)
        slope = (intensities - real * real - imaginary * imaginary) * (4 * lr / len(probes))
        change = (slope * real) @ probes - times_i((slope * imaginary) @ probes)
        moved = point * (1 - point @ change) + change
        return moved * jax.lax.rsqrt(moved @ moved)

    x = problem.values()
    return Descent(step, lambda saved: saved["point"].T.ravel(), (x[:, :-1], x[:, -1]))


def low_rank(problem: Problem) -> Descent:
    """All three factors are held transposed. The products are dense, with a mask."""
    x = problem.values()
    share = len(x) / int(np.isfinite(x).sum())

    def step(point: Point, lr: float, columns: Tensor, batch: Tensor) -> Point:
        u, s, v = point
        picked = v[:, batch]
        residuals = columns - transposed_times(picked, s) @ u
        slope = jnp.where(jnp.isnan(columns), 0, residuals * (2 * lr * share / len(batch)))
        # X + P = KVᵀ + UV̇ᵀ is projected onto the columns of K.
        new_u, factor = cholesky_qr(s @ u + picked @ slope)
        seen = new_u @ u.T @ (u @ slope.T)
        right = (factor.T - seen @ picked.T) @ v
        new_v, core = cholesky_qr(right.at[:, batch].add(seen, unique_indices=True))
        return new_u, core.T, new_v

    def matrix(point: Point) -> Array:
        u, s, v = point
        return np.asarray(v.T @ s @ u)

    def load(saved: Saved) -> Point:
        return saved["u"].T, saved["s"].T, saved["v"].T

    return Descent(step, load, (x, np.arange(len(x))), invariant=matrix)
