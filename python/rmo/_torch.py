"""Torch's optimizers, as they are: Geoopt's, POGO, and any other with that interface."""

import functools
import inspect
import sys
from typing import Any, ClassVar

import numpy as np

from rmo._arrays import from_vector, joined, leaves, to_vector
from rmo._core import Geometry, InputError, Oracle
from rmo._geometries import is_from
from rmo._optimizer import Optimizer
from rmo._options import Options
from rmo._parameters import Decay, Momentum

_ORTHONORMAL = ("stiefel", "grassmann", "rotations")


def from_torch(
    source: Any,
    *,
    name: str | None = None,
    manifold: Any = None,
    feasible: bool | None = None,
    **options: Any,
) -> type[Optimizer]:
    """A subclass of `torch.optim.Optimizer` as an `Optimizer`.

    Its `lr` is tuned with a schedule, and so are its `momentum` and `betas` unless they are given.
    One whose `step` requires a closure gets full gradients, and each call is charged.

    Args:
        source: The class, such as `geoopt.optim.RiemannianAdam` or `pogo.POGO`.
        name: The name of its row, in place of the class's.
        manifold: A Geoopt manifold, in place of the one that matches the task's.
        feasible: False if its iterates are meant to leave the manifold, as POGO's are.
        options: Arguments of its constructor. A value such as `rmo.Positive(1e-8)` is tuned.
    """
    if isinstance(source, functools.partial) and not source.args:
        source, options = source.func, source.keywords | options
    if not (isinstance(source, type) and is_from(source, "torch") and hasattr(source, "step")):
        raise InputError(f"from_torch takes a subclass of torch.optim.Optimizer, not {source!r}")
    name = name or source.__name__
    if "lr" in options:
        raise InputError(f"rmo tunes `lr`; to fix it, give bench set={{'{name}.lr': ...}}")
    signature = _signature(source)
    options = _defaults(source, signature) | options
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    closure = inspect.signature(source.step).parameters.get("closure")
    needs_closure = closure is not None and closure.default is closure.empty
    has_lr = "lr" in signature.parameters or (takes_any and not needs_closure)
    try:
        signature.bind([], **options, **({"lr": 1.0} if has_lr else {}))
    except TypeError as error:
        raise InputError(f"from_torch({source.__name__}): {error}") from None
    arguments = Options(options)
    attributes = {
        "__doc__": f"{source.__module__}.{source.__name__}",
        "source": source,
        "options": arguments,
        "geoopt_manifold": manifold,
        "takes_closure": closure is not None,
        "parameters": arguments.parameters,
        "feasible": not is_from(source, "pogo") if feasible is None else feasible,
        "stochastic": not needs_closure,
        "step_size": "automatic" if not has_lr else "constant" if needs_closure else "scheduled",
    }
    return type(name, (_Torch,), attributes)


def _signature(source: type) -> inspect.Signature:
    """The constructor's signature, or that of the base to which it passes all its arguments."""
    for cls in source.__mro__:
        if "__init__" in vars(cls) and cls.__module__ != "torch.optim.optimizer":
            signature = inspect.signature(cls.__init__)  # type: ignore[misc]
            own = list(signature.parameters.values())[1:]
            if own and own[0].kind is not own[0].VAR_POSITIONAL:
                mixed_in = inspect.signature(source).parameters
                named = [each for each in mixed_in.values() if each.kind is each.KEYWORD_ONLY]
                extra = [each for each in named if each.name not in signature.parameters]
                return inspect.Signature(sorted(own + extra, key=lambda each: each.kind))
    return inspect.signature(source)


def _defaults(source: type, signature: inspect.Signature) -> dict[str, Any]:
    """The arguments that rmo gives unless the user does. Tuning starts from the class's own."""
    own = {key: each.default for key, each in signature.parameters.items()}
    defaults: dict[str, Any] = {}
    if isinstance(own.get("momentum"), int | float):
        defaults["momentum"] = Momentum(own["momentum"])
    if isinstance(own.get("betas"), tuple):
        defaults["betas"] = tuple(Decay(beta, high=max(beta, 0.9999)) for beta in own["betas"])
    if is_from(source, "pogo") and "base_optimizer" in own:
        from pogo.base import SGD

        defaults |= {"base_optimizer": SGD(), "rows": False}
    return defaults


class _Torch(Optimizer):
    """Holds the point as Torch's parameters, and gives them the oracle's Euclidean gradients."""

    source: ClassVar[Any]
    options: ClassVar[Options]
    geoopt_manifold: ClassVar[Any]
    takes_closure: ClassVar[bool]

    @classmethod
    def unsupported(cls, manifold: Geometry) -> str | None:
        if is_from(cls.source, "pogo") and not set(manifold.kinds) <= set(_ORTHONORMAL):
            return "it is defined on matrices with orthonormal columns only"
        return None

    def start(self, oracle: Oracle, point: Any) -> None:
        import torch

        options = self.options.filled(self)
        self._tensors = _tensors(self.source, self.geoopt_manifold, options, oracle.manifold, point)
        if self.step_size != "automatic":
            options["lr"] = 1.0
        self._optimizer = self.source(self._tensors.parameters, **options)
        self._as_tensor = functools.partial(torch.tensor, dtype=torch.float64)

    def step(self, oracle: Oracle, point: Any, rate: float) -> Any:
        if self.step_size != "automatic":
            for group in self._optimizer.param_groups:
                group["lr"] = rate
        batch = oracle.batch() if self.stochastic else oracle.all_samples()

        def evaluate(at: Any) -> Any:
            loss, gradient = oracle.loss_and_euclidean_gradient(at, batch)
            self._tensors.set_gradient(gradient)
            return self._as_tensor(loss)

        # Some optimizers expect the gradient to be there, and ignore the closure.
        ready = [evaluate(point)] if self.stochastic else []

        def closure() -> Any:
            at = self._tensors.point()
            loss = ready.pop() if ready and self._tensors.is_at(point) else None
            return evaluate(at) if loss is None else loss

        self._optimizer.step(*[closure] * self.takes_closure)
        return self._tensors.point()


class _Tensors:
    """A parameter for each array of a point."""

    def __init__(self, point: Any) -> None:
        self._like = point
        self.parameters: list[Any] = []

    def to_arrays(self, value: Any) -> list[Any]:
        return leaves(value)

    def from_arrays(self, arrays: list[Any]) -> Any:
        return joined(arrays)

    def point(self) -> Any:
        return self.from_arrays([parameter.detach().numpy() for parameter in self.parameters])

    def is_at(self, point: Any) -> bool:
        return all(map(np.array_equal, leaves(self.point()), leaves(point)))

    def set_gradient(self, gradient: Any) -> None:
        convert = sys.modules["torch"].from_numpy
        for parameter, array in zip(self.parameters, self.to_arrays(gradient), strict=True):
            parameter.grad = convert(array)


class _Stacks(_Tensors):
    """POGO's form: each array as a stack of matrices, whose rows or columns are orthonormal."""

    def __init__(self, point: Any, by_rows: bool) -> None:
        super().__init__(point)
        self._axes = (0, 2, 1) if by_rows else (0, 1, 2)

    def to_arrays(self, value: Any) -> list[Any]:
        matrices = (leaf if leaf.ndim > 1 else leaf[:, None] for leaf in leaves(value))
        stacks = (each.reshape(-1, *each.shape[-2:]).transpose(self._axes) for each in matrices)
        return [np.ascontiguousarray(stack) for stack in stacks]

    def from_arrays(self, arrays: list[Any]) -> Any:
        pairs = zip(arrays, leaves(self._like), strict=True)
        return joined([stack.transpose(self._axes).reshape(like.shape) for stack, like in pairs])


class _Vector(_Tensors):
    """The whole point as one vector, for a manifold that Geoopt lacks."""

    def to_arrays(self, value: Any) -> list[Any]:
        return [to_vector(value)]

    def from_arrays(self, arrays: list[Any]) -> Any:
        return from_vector(self._like, arrays[0])


def _tensors(
    source: type, chosen: Any, options: dict[str, Any], manifold: Geometry, point: Any
) -> _Tensors:
    import torch

    tensors = _Tensors(point)
    geoopt = sys.modules.get("geoopt")
    if is_from(source, "pogo"):
        tensors, geoopt = _Stacks(point, options.get("rows", True)), None
    elif source.__module__.startswith("torch."):
        geoopt = None
    arrays = tensors.to_arrays(point)
    if geoopt is None:
        tensors.parameters = [torch.nn.Parameter(torch.tensor(array)) for array in arrays]
        return tensors

    from rmo import _geoopt

    pairs = zip(manifold.kinds, arrays, strict=True)
    manifolds = [_geoopt.twin(kind, array) if chosen is None else chosen for kind, array in pairs]
    if any(each is None for each in manifolds):
        tensors, manifolds = _Vector(point), [_geoopt.Borrowed(manifold, point)]
    for array, each in zip(tensors.to_arrays(point), manifolds, strict=True):
        tensors.parameters.append(geoopt.ManifoldParameter(torch.tensor(array), manifold=each))
    return tensors
