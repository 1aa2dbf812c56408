"""The threads that rmo's work runs on, and how Ctrl-C reaches them."""

import contextlib
import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from rmo import _core

T = TypeVar("T")

_GRACE_SECONDS = 0.5
"""How long a step or a loss may go on after Ctrl-C before it is interrupted itself."""

_NAME = "rmo"
_prepared: set[int] = set()


def prepare() -> None:
    """Readies this thread for users' code."""
    _core.count_arrays()
    # Tuning tries step sizes that overflow, and the rows name whatever is not finite.
    np.seterr(all="ignore")
    _prepared.add(threading.get_ident())
    if sys.modules.get("torch"):
        sys.modules["torch"].set_num_threads(1)


def spawn(work: Callable[[], T]) -> Future[T]:
    """Starts `work` on a prepared thread of its own."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            try:
                prepare()
                outcome = work()
            finally:
                _prepared.discard(threading.get_ident())
            future.set_result(outcome)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=_NAME, daemon=True).start()
    return future


@contextlib.contextmanager
def single_threaded() -> Iterator[None]:
    """Gives NumPy and Torch one thread, as every timed run has."""
    with contextlib.ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield


def interruptibly(work: Callable[[], T], cancel: Callable[[], None]) -> T:
    """Does `work` on another thread, since only the main one hears Ctrl-C."""
    future = spawn(work)
    try:
        wait([future])
    except KeyboardInterrupt:
        _core.interrupt(True)
        cancel()
        try:
            while not wait([future], _GRACE_SECONDS).done:
                _raise_in_callbacks(KeyboardInterrupt)
        finally:
            future.add_done_callback(lambda _: _core.interrupt(False))
            if future.done():
                _raise_in_callbacks(None)
        raise
    return future.result()


def _raise_in_callbacks(exception: type[BaseException] | None) -> None:
    """Makes rmo's threads raise an exception when they next run Python. `None` withdraws it."""
    pending = ctypes.py_object(exception) if exception else None
    # A thread of the user's may have taken over the number of one of rmo's that has ended.
    started = (each for each in threading.enumerate() if not each.name.startswith((_NAME, "Dummy")))
    for thread in _prepared - {each.ident for each in started}:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), pending)
