"""Exceptions as the text of a failed row."""

import traceback
from pathlib import Path

from rmo._core import Failed, InputError

_PACKAGE = str(Path(__file__).parent)


def describe(error: BaseException) -> str:
    """The exception's last line, and then its traceback from the first frame outside rmo."""
    frames = error.__traceback__
    while frames is not None and str(Path(frames.tb_frame.f_code.co_filename).parent) == _PACKAGE:
        frames = frames.tb_next
    is_ours = isinstance(error, InputError | Failed)
    if isinstance(error, Failed) or (is_ours and frames is None):
        return str(error)
    headline = str(error) if is_ours else f"{type(error).__name__}: {error}".removesuffix(": ")
    details = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    return headline if details == headline else f"{headline}\n{details}"
