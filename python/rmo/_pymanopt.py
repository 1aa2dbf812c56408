"""Pymanopt's optimizers and problems, as they are."""

import copy
import inspect
import math
import queue
import types
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, ClassVar, overload

import numpy as np

from rmo._arrays import flat, joined, leaves, nested, to_vector
from rmo._coordinates import Coordinates, pymanopt_name, seeded
from rmo._core import Geometry, InputError, Oracle, Stop
from rmo._geometries import as_geometry, is_from
from rmo._optimizer import Optimizer
from rmo._options import Options
from rmo._parameters import Choice
from rmo._task import Task
from rmo._threads import spawn

_UNLIMITED = {
    "max_time": math.inf,
    "max_iterations": 10**12,
    "max_cost_evaluations": 10**12,
    "min_gradient_norm": 1e-15,
    "min_step_size": 1e-16,
    "verbosity": 0,
}
"""Stopping criteria that leave the end of a run to its budget, or to rounding error."""

_BETA_RULES = ("HestenesStiefel", "PolakRibiere", "FletcherReeves", "HagerZhang", "LiuStorey")
_LINE_SEARCHERS = {
    "SteepestDescent": "BackTrackingLineSearcher",
    "ConjugateGradient": "AdaptiveLineSearcher",
}
_POPULATIONS = ("NelderMead", "ParticleSwarm")


@overload
def from_pymanopt(source: type, *, name: str | None = None, **options: Any) -> type[Optimizer]: ...
@overload
def from_pymanopt(source: Any, *, name: str | None = None, **options: Any) -> Any: ...
def from_pymanopt(source: Any, *, name: str | None = None, **options: Any) -> Any:
    """One of Pymanopt's optimizers as an `Optimizer`, or a `pymanopt.Problem` as a `Task`.

    For an optimizer class, `options` go to its constructor; a value such as `rmo.Positive(1.0)` is
    tuned. An instance runs with the settings that it has. Every cost, gradient and Hessian product
    that it asks for is charged as an epoch.

    For a problem, `options` are those of `Task`, such as `start` or `convex`.
    """
    if is_from(source, "pymanopt") and hasattr(source, "run"):
        return _optimizer(source, name, options)
    if is_from(source, "pymanopt") and hasattr(source, "manifold"):
        return _task(source, name or "problem", options)
    raise InputError(f"from_pymanopt takes an optimizer or a Problem of Pymanopt, not {source!r}")


def _task(problem: Any, name: str, options: dict[str, Any]) -> Task:
    manifold = problem.manifold
    like = seeded(manifold.random_point, 0)
    cost = problem.cost
    try:
        # Its own Riemannian gradient is a decorated function; one that Pymanopt derived is not.
        is_given = hasattr(problem._riemannian_gradient, "__wrapped__")
        derivative = problem.riemannian_gradient if is_given else problem.euclidean_gradient
    except NotImplementedError as error:
        raise InputError(f"problem `{name}` needs a gradient or an autodiff backend") from error
    is_product = pymanopt_name(manifold) == "Product"
    factors = [manifold] if not is_product else manifold.manifolds
    coordinates = [Coordinates(factor) for factor in factors] if is_given else []

    def gradient(point: Any) -> Any:
        point = nested(like, point)
        value = derivative(point)
        if not is_given:
            return flat(value)
        triples = zip(
            coordinates, *([point, value] if is_product else [[point], [value]]), strict=True
        )
        return flat([each.to_euclidean_gradient(flat(x), flat(v)) for each, x, v in triples])

    geometry = as_geometry(manifold)
    vars(geometry)["pymanopt"] = manifold
    for key in ("start", "optimum"):
        options[key] = None if options.get(key) is None else flat(options[key])
    return Task(
        name, geometry, loss=lambda point: cost(nested(like, point)), gradient=gradient, **options
    )


def _optimizer(source: Any, name: str | None, given: dict[str, Any]) -> type[Optimizer]:
    cls = source if isinstance(source, type) else type(source)
    own_name = cls.__name__ if cls.__module__.startswith("pymanopt.") else ""
    if cls is not source and given:
        raise InputError("options go with an optimizer's class, not with an instance")
    searcher = None
    if cls is source:
        accepted = inspect.signature(cls).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
        given = {k: v for k, v in _UNLIMITED.items() if takes_any or k in accepted} | given
        if own_name == "ConjugateGradient":
            given.setdefault("beta_rule", Choice(*_BETA_RULES))
        if "line_searcher" not in given and own_name in _LINE_SEARCHERS:
            from pymanopt.optimizers import line_search

            searcher = getattr(line_search, _LINE_SEARCHERS[own_name])
    options = Options(given)
    attributes = {
        "__doc__": f"Pymanopt's {cls.__name__}",
        "source": source,
        "options": options,
        "searcher": searcher,
        "parameters": options.parameters,
        "step_size": "initial" if searcher else "automatic",
    }
    return type(name or cls.__name__, (_OwnLoop,), attributes)


class _OwnLoop(Optimizer):
    """Runs the optimizer's loop on a thread, which is paused between steps.

    A step ends when it asks for the gradient at a new point, which is then the iterate. For a
    method without gradients, a step ends at each lower cost.
    """

    stochastic = False
    _is_on_own_thread = True
    source: ClassVar[Any]
    options: ClassVar[Options]
    searcher: ClassVar[Any]
    _loop: Future[None] | None = None

    def start(self, oracle: Oracle, point: Any) -> None:
        self._resumed: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._reached: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def step(self, oracle: Oracle, point: Any, rate: float) -> Any:
        if self._loop is None:
            self._loop = spawn(lambda: self._run(oracle, point, rate))
        else:
            self._resumed.put(True)
        reached = self._reached.get()
        if isinstance(reached, BaseException):
            raise reached
        return reached

    def close(self) -> None:
        if self._loop is not None:
            self._resumed.put(False)
            wait([self._loop])

    def _pause(self, point: Any) -> None:
        self._reached.put(point)
        if not self._resumed.get():
            self._resumed.put(False)
            raise Stop

    def _run(self, oracle: Oracle, start: Any, rate: float) -> None:
        try:
            optimizer, problem = self._build(rate), _Problem(oracle, start, self._pause)
            is_population = any(c.__name__ in _POPULATIONS for c in type(optimizer).__mro__)
            first = None if is_population else problem.own_point(start)
            result = optimizer.run(problem, initial_point=first)
            problem.move_to(result.point)
            raise Stop
        except BaseException as error:
            self._reached.put(error)

    def _build(self, rate: float) -> Any:
        if not isinstance(self.source, type):
            optimizer = copy.deepcopy(self.source)
            optimizer._verbosity = 0
            return optimizer
        options = self.options.filled(self)
        if self.searcher:
            options["line_searcher"] = self.searcher(initial_step_size=rate)
        return self.source(**options)


class _Problem:
    """What Pymanopt's optimizers ask of a `pymanopt.Problem`, answered by the oracle."""

    def __init__(self, oracle: Oracle, start: Any, pause: Callable[[Any], None]) -> None:
        self._oracle, self._pause, self._iterate = oracle, pause, to_vector(start)
        self._gradient: Any = None
        self._lowest = math.inf
        own = getattr(oracle.manifold, "pymanopt", None)
        self.manifold = _Manifold(oracle, own)
        self._point = seeded(own.random_point, 0) if own else start
        self._tangent = self.manifold.zero_vector(self.own_point(start))

    def own_point(self, point: Any) -> Any:
        return nested(self._point, point)

    def move_to(self, point: Any) -> None:
        vector = to_vector(point)
        if not np.array_equal(vector, self._iterate):
            self._iterate, self._gradient = vector, None
            self._pause(joined([np.array(leaf) for leaf in leaves(point)]))

    def cost(self, point: Any) -> Any:
        cost = self._oracle.full_loss(flat(point))
        if cost < self._lowest:
            self._lowest = cost
            self.move_to(point)
        return np.float64(cost)

    def riemannian_gradient(self, point: Any) -> Any:
        self._lowest = -math.inf
        self.move_to(point)
        self._gradient = self._oracle.full_gradient(flat(point))
        return nested(self._tangent, self._gradient.copy())

    def euclidean_gradient(self, point: Any) -> Any:
        self._lowest = -math.inf
        self.move_to(point)
        gradient = self._oracle.euclidean_gradient(flat(point), self._oracle.all_samples())
        return self.own_point(gradient)

    def riemannian_hessian(self, point: Any, tangent: Any) -> Any:
        if self._gradient is None or not np.array_equal(to_vector(point), self._iterate):
            self.riemannian_gradient(point)
        product = self._oracle.hessian_product(flat(point), self._gradient, flat(tangent))
        return nested(self._tangent, product)

    @staticmethod
    def preconditioner(point: Any, tangent: Any) -> Any:
        return tangent


class _Manifold:
    """The manifold that Pymanopt's optimizers see: a `Problem`'s own, and otherwise rmo's, with
    what that lacks (`log`, `exp`, `pair_mean`, `dim`) from Pymanopt's form of it."""

    def __init__(self, oracle: Oracle, own: Any) -> None:
        from pymanopt.manifolds.manifold import Manifold

        Manifold.register(_Manifold)
        self._rng, ours = oracle.rng, oracle.manifold
        self._sources = [own] if own else [ours, _counterpart(ours)]
        if not own:
            self.to_tangent_space = ours.projection
            # NumPy's numbers divide by zero without raising, which Pymanopt relies on.
            self.norm = lambda *arguments: np.float64(ours.norm(*arguments))
            self.inner_product = lambda *arguments: np.float64(ours.inner_product(*arguments))
        else:
            self.random_point = lambda: self._seeded(own.random_point)
            self.random_tangent_vector = lambda x: self._seeded(own.random_tangent_vector, x)

    def _seeded(self, draw: Callable[..., Any], *arguments: Any) -> Any:
        return seeded(lambda: draw(*arguments), int(self._rng.integers(2**32)))

    def __getattr__(self, name: str) -> Any:
        for source in self._sources:
            if hasattr(source, name):
                return vars(self).setdefault(name, getattr(source, name))
        raise AttributeError(f"this manifold has no `{name}`")


def _counterpart(manifold: Geometry) -> Any:
    """Pymanopt's form of one of rmo's manifolds; for others, the little that trust regions need."""
    from pymanopt import manifolds

    shape = manifold.shapes[0]
    count = math.prod(shape[:-2])
    match manifold.kinds:
        case ("stiefel",) if len(shape) == 1:
            return manifolds.Sphere(*shape)
        case ("stiefel",) if shape[-1] == 1 and count == 1:
            return manifolds.Sphere(*shape)
        case ("stiefel",) if shape[-2] >= shape[-1]:
            return manifolds.Stiefel(*shape[-2:], k=count)
        case ("grassmann",):
            return manifolds.Grassmann(*shape[-2:], k=count)
        case ("spd",):
            return manifolds.SymmetricPositiveDefinite(shape[-1], k=count)
        case ("euclidean",) if shape:
            return manifolds.Euclidean(*shape)
    size = sum(map(math.prod, manifold.shapes))
    return types.SimpleNamespace(dim=size, typical_dist=math.sqrt(size))
