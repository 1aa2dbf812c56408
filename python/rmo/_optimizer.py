"""The base class of optimizers in Python."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

from rmo._core import Geometry, InputError, Oracle
from rmo._fingerprint import identify
from rmo._parameters import Choice, Count, Number, Parameter

StepSize = Literal["scheduled", "constant", "initial", "automatic"]


class Optimizer:
    """An optimizer. Subclass it, and write `step`.

    Each run gets a new instance, so state such as a momentum lives on `self`. The values of the
    `parameters` are attributes, already in `__init__`.

        class Clipped(rmo.Optimizer):
            parameters = {"limit": rmo.Positive(1.0, low=1e-3, high=1e3)}

            def step(self, oracle, point, rate):
                gradient = oracle.gradient(point)
                shrink = min(1.0, self.limit / oracle.manifold.norm(point, gradient))
                return oracle.manifold.retraction(point, -rate * shrink * gradient)
    """

    name: ClassVar[str]
    """The name of its row, if that is not the name of the class."""

    parameters: ClassVar[dict[str, Parameter]] = {}
    """The hyperparameters to tune, beside the step size and its schedule."""

    step_size: ClassVar[StepSize] = "scheduled"
    """Whether `rate` follows a tuned schedule, is constant, is the first guess of a line search,
    or is 1 because the method finds its own."""

    stochastic: ClassVar[bool] = True
    """Whether it steps on batches. If so it is offered a warm-up and iterate averaging."""

    feasible: ClassVar[bool] = True
    """Whether its iterates lie on the manifold. If not, the nearest point that does is scored."""

    _is_on_own_thread: ClassVar[bool] = False
    """If so, that thread's scratch space would count as the run's memory, so none is reported."""

    @classmethod
    def unsupported(cls, manifold: Geometry) -> str | None:
        """Why the method is skipped on this manifold, if it is. See `manifold.kinds`."""
        return None

    def start(self, oracle: Oracle, point: Any) -> None:
        """Sets up any state that depends on the starting point. It is part of the first step."""

    def step(self, oracle: Oracle, point: Any, rate: float) -> Any:
        """Returns the next iterate. `rate` is the step size, with its schedule applied."""
        raise NotImplementedError

    def solution(self, manifold: Geometry, point: Any) -> Any:
        """The point to score, if it is not the iterate."""
        return point

    def close(self) -> None:
        """Frees whatever the run holds, however it ended."""


_HARNESS_SETTINGS = ("lr", "schedule", "decay")


@dataclass(frozen=True)
class _Declared:
    name: str
    kind: str
    default: float = 1.0
    low: float = 1.0
    high: float = 1.0
    options: tuple[str, ...] = ()


def _declare(owner: str, name: str, parameter: Any) -> _Declared:
    if name in _HARNESS_SETTINGS:
        advice = "`step` gets it as `rate`" if name == "lr" else "give yours another name"
        raise InputError(f"{owner}: rmo tunes `{name}` itself; {advice}")
    if not (isinstance(name, str) and name.isidentifier()) or hasattr(Optimizer, name):
        raise InputError(f"{owner}: {name!r} cannot be the name of a parameter")
    if isinstance(parameter, Choice):
        return _Declared(name, parameter.kind, options=parameter.options)
    if isinstance(parameter, Number):
        return _Declared(name, parameter.kind, parameter.default, parameter.low, parameter.high)
    raise InputError(
        f"{owner}: the parameter `{name}` is {parameter!r}. Declare it as rmo.Positive, Decay, "
        "Momentum, Share, Count or Choice"
    )


class Entry:
    """An optimizer class as the compiled part reads it."""

    def __init__(self, cls: type[Optimizer], name: str | None = None) -> None:
        self.name = name or str(vars(cls).get("name", cls.__name__))
        if cls.step is Optimizer.step:
            raise InputError(f"{self.name} has no method `step(self, oracle, point, rate)`")
        if cls.step_size not in get_args(StepSize):
            raise InputError(f"{self.name}: `step_size` must be one of {get_args(StepSize)}")
        if not isinstance(cls.parameters, dict):
            raise InputError(f"{self.name}: `parameters` must be a dict, by name")
        self.parameters = [_declare(self.name, *item) for item in cls.parameters.items()]
        self.summary = (vars(cls).get("__doc__") or "written in Python").strip().split("\n")[0]
        self.identity = identify(cls)
        self.fingerprint = self.identity.fingerprint
        self.is_memory_visible = self.identity.is_memory_visible and not cls._is_on_own_thread
        self.step_size = cls.step_size
        self.is_stochastic = bool(cls.stochastic)
        self.is_feasible = bool(cls.feasible)
        self.has_solution = cls.solution is not Optimizer.solution
        self.unsupported = cls.unsupported
        self._cls = cls

    def create(self, settings: dict[str, Any]) -> Optimizer:
        """The optimizer of one run."""
        optimizer = self._cls.__new__(self._cls)
        for name, value in settings.items():
            is_count = isinstance(self._cls.parameters[name], Count)
            setattr(optimizer, name, int(value) if is_count else value)
        self._cls.__init__(optimizer)
        return optimizer
