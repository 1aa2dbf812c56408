"""The hyperparameters that an optimizer declares."""

import math
from dataclasses import dataclass
from typing import ClassVar

from rmo._core import InputError


@dataclass(frozen=True)
class Number:
    """A default, and the range from `low` to `high` that tuning searches."""

    default: float
    low: float
    high: float

    kind: ClassVar[str]
    _domain: ClassVar[str]

    def _allows(self, value: float) -> bool:
        raise NotImplementedError

    def __post_init__(self) -> None:
        if not all(map(self._allows, (self.default, self.low, self.high))):
            raise InputError(f"{self}: each value must be {self._domain}")
        if not self.low <= self.default <= self.high:
            raise InputError(f"{self}: the default must lie between `low` and `high`")


@dataclass(frozen=True, init=False)
class Positive(Number):
    """A positive number, tuned on a logarithmic scale; by default a thousandfold either way."""

    kind = "positive"
    _domain = "positive and finite"

    def __init__(self, default: float, low: float | None = None, high: float | None = None) -> None:
        low = default / 1e3 if low is None else low
        super().__init__(default, low, default * 1e3 if high is None else high)

    def _allows(self, value: float) -> bool:
        return 0 < value < math.inf


@dataclass(frozen=True)
class Decay(Number):
    """The rate at which an average forgets, such as Adam's betas. It is tuned by log(1 − x)."""

    low: float = 0.0
    high: float = 0.9999

    kind = "decay"
    _domain = "at least 0 and below 1"

    def _allows(self, value: float) -> bool:
        return 0 <= value < 1


@dataclass(frozen=True)
class Momentum(Decay):
    """A decay μ that makes the steps 1/(1 − μ) times longer, which the tuner allows for."""

    high: float = 0.995

    kind = "momentum"


@dataclass(frozen=True)
class Share(Number):
    """A number from 0 to 1."""

    low: float = 0.0
    high: float = 1.0

    kind = "share"
    _domain = "from 0 to 1"

    def _allows(self, value: float) -> bool:
        return 0 <= value <= 1


@dataclass(frozen=True)
class Count(Number):
    """A positive integer, tuned on a logarithmic scale."""

    kind = "count"
    _domain = "a positive integer below 2**32"

    def _allows(self, value: float) -> bool:
        return 1 <= value < 2**32 and value == int(value)


@dataclass(frozen=True, init=False)
class Choice:
    """One of some words, of which the first is the default."""

    options: tuple[str, ...]

    kind: ClassVar[str] = "choice"

    def __init__(self, *options: str) -> None:
        are_words = all(isinstance(word, str) and len(word.split()) == 1 for word in options)
        if not (options and are_words and len(set(options)) == len(options)):
            raise InputError(f"Choice takes different words, as in Choice('a', 'b'), not {options}")
        object.__setattr__(self, "options", options)


Parameter = Number | Choice
