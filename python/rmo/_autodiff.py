"""A loss with its gradient, by hand or from a library. All of them compute in double precision."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rmo._arrays import Array, Parts, joined, leaves
from rmo._core import InputError

Function = Callable[..., Any]


@dataclass(frozen=True)
class Differentiated:
    """Functions of a point and the arrays of a batch, on NumPy's side."""

    loss: Function
    loss_and_gradient: Function


def by_hand(loss: Function, gradient: Function) -> Differentiated:
    def both(point: Any, *rows: Array) -> tuple[Any, Any]:
        # Either function may change its point. The rows are read-only.
        return loss(point.copy(), *rows), gradient(point, *rows)

    return Differentiated(loss, both)


def _conjugated(gradient: Any) -> Any:
    """JAX and autograd give the conjugate of the steepest direction."""
    return joined([np.conj(leaf) if np.iscomplexobj(leaf) else leaf for leaf in leaves(gradient)])


def _plain(point: Any) -> Any:
    return tuple(point) if isinstance(point, Parts) else point


def _autograd(autograd: Any, loss: Function) -> Differentiated:
    differentiated = autograd.value_and_grad(loss)

    def both(point: Any, *rows: Array) -> tuple[Any, Any]:
        value, gradient = differentiated(_plain(point), *rows)
        return value, _conjugated(gradient)

    return Differentiated(loss, both)


def _torch(torch: Any, loss: Function) -> Differentiated:
    def tensors(rows: tuple[Array, ...]) -> list[Any]:
        return [torch.tensor(array) for array in rows]

    def value(point: Any, *rows: Array) -> Any:
        with torch.no_grad():
            return loss(_plain(joined(list(map(torch.from_numpy, leaves(point))))), *tensors(rows))

    def both(point: Any, *rows: Array) -> tuple[Any, Any]:
        parts = [torch.from_numpy(leaf).requires_grad_() for leaf in leaves(point)]
        with torch.enable_grad():
            result = loss(_plain(joined(parts)), *tensors(rows))
            gradients = torch.autograd.grad(result, parts, materialize_grads=True)
        return result.item(), joined([part.resolve_conj().numpy() for part in gradients])

    return Differentiated(value, both)


def _jax(jax: Any, loss: Function) -> Differentiated:
    def compiled(function: Function) -> Function:
        variants = [jax.jit(function), function]

        def call(point: Any, *rows: Array) -> Any:
            with jax.enable_x64(True):
                try:
                    return jax.device_get(variants[0](_plain(point), *rows))
                except (jax.errors.JAXTypeError, jax.errors.JAXIndexError):
                    # It branches on values, so it runs as it is written.
                    variants[0] = function
                    return jax.device_get(function(_plain(point), *rows))

        return call

    # JAX remembers traces by function, and this one's globals may have changed since the last.
    def fresh(*arguments: Any) -> Any:
        return loss(*arguments)

    differentiated = compiled(jax.value_and_grad(fresh))

    def both(point: Any, *rows: Array) -> tuple[Any, Any]:
        value, gradient = differentiated(point, *rows)
        return value, _conjugated(gradient)

    return Differentiated(compiled(fresh), both)


_LIBRARIES = {"jax": _jax, "torch": _torch, "autograd": _autograd}


def library(name: str) -> Any:
    """The module that `autodiff` names."""
    if name not in _LIBRARIES:
        raise InputError(f"`autodiff` must be 'jax', 'torch' or 'autograd', not {name!r}")
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(f"autodiff={name!r} needs `pip install {name}`") from error


def by_library(loss: Function, name: str) -> Differentiated:
    return _LIBRARIES[name](library(name), loss)
