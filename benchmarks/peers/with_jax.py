"""RSGD in JAX, with the whole loop compiled. The files `jax_*.py` have the step of each task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from problems import Array, Saved

Point = Any
"""An array, or a tuple of arrays."""

COMPILER_OPTIONS: list[dict[str, str]] = [{}, {"xla_cpu_experimental_ynn_fusion_type": ""}]
"""With and without XLA's library of kernels. Either can be several times faster than the other."""


def entries(point: Point) -> Array:
    return np.concatenate([np.ravel(part) for part in jax.tree.leaves(point)])


@dataclass
class Descent:
    """A task's step on one problem, and how its points relate to those that rmo saves."""

    step: Callable[..., Point]
    """From the point, the step size, a batch of each of `samples`, and `shared`."""
    load: Callable[[Saved], Point]
    samples: tuple[Array, ...] = ()
    shared: tuple[Array, ...] = ()
    invariant: Callable[[Point], Array] = entries
    """What to compare of two points, if rmo saves one of many that are equivalent."""


class Jax:
    """The compiled loop over `batches`, in the precision of `dtype`."""

    def __init__(
        self,
        descent: Descent,
        start: Point,
        lr: float,
        batches: Array,
        dtype: type[np.floating],
        options: dict[str, str],
    ) -> None:
        def loop(start: Point, samples: Any, shared: Any, batches: jax.Array, steps: int) -> Point:
            def advance(number: jax.Array, point: Point) -> Point:
                batch = take(batches, number)
                return descent.step(point, lr, *(take(each, batch) for each in samples), *shared)

            return jax.lax.fori_loop(0, steps, advance, start)

        def to_device(array: Array) -> jax.Array:
            return jnp.asarray(array, dtype if array.dtype.kind == "f" else np.int32)

        self.loop = jax.jit(loop, compiler_options=options)
        # With 64 bits switched off, nothing in an f32 step can be promoted by mistake.
        self.is_double = dtype is np.float64
        with jax.enable_x64(self.is_double):
            self.inputs = jax.tree.map(to_device, (start, descent.samples, descent.shared, batches))

    def run(self, steps: int) -> Point:
        """The point after that many of the batches."""
        with jax.enable_x64(self.is_double):
            return jax.device_get(self.loop(*self.inputs, steps))


def transposed_times(a: jax.Array, b: jax.Array) -> jax.Array:
    """AᵀB. XLA would fold the transposition into the product, and then take a slower kernel."""
    product: jax.Array = jax.lax.optimization_barrier(a.T) @ b  # type: ignore[no-untyped-call]
    return product


def take(rows: jax.Array, indices: jax.Array) -> jax.Array:
    """`rows[indices]`, without the checks of the indices."""
    return rows.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
