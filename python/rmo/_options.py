"""The constructor arguments of another library's optimizer, of which some are tuned."""

from typing import Any

from rmo._parameters import Parameter


def _element(key: str, index: int) -> str:
    """The name of one element of a tuple: `beta1` and `beta2` for `betas`."""
    return f"{key.removesuffix('s')}{index + 1}"


class Options:
    """Keyword arguments. A `Parameter` among them, or within a tuple, is a hyperparameter."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given
        named = dict(given)
        for key, value in given.items():
            if isinstance(value, tuple):
                named.update((_element(key, index), each) for index, each in enumerate(value))
        self.parameters = {k: value for k, value in named.items() if isinstance(value, Parameter)}

    def filled(self, optimizer: Any) -> dict[str, Any]:
        """The arguments, with the values that an optimizer has for its hyperparameters."""

        def fill(name: str, value: Any) -> Any:
            if type(value) is tuple:
                return tuple(fill(_element(name, index), each) for index, each in enumerate(value))
            return getattr(optimizer, name) if isinstance(value, Parameter) else value

        return {key: fill(key, value) for key, value in self._given.items()}
