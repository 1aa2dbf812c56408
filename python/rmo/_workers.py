"""Tuning trials in other processes, since one interpreter runs one thread at a time.

A worker loads the same `FILE.py:NAME`, and gives the very result that this process would. So
whatever goes wrong with one, its trial can simply run here.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from typing import Any

from rmo._data import Data

_START_SECONDS = 0.3
"""About what a worker takes to start, before it loads any file."""


@dataclass(frozen=True)
class Request:
    """A trial, with the word and the fingerprint of its task and of its optimizer."""

    task: tuple[str, str | None]
    optimizer: tuple[str, str | None]
    trial: str


class Workers:
    """A worker for each thread that tunes, started once tuning has taken as long as that does."""

    def __init__(self, data: Data | None) -> None:
        self.start_seconds = _START_SECONDS
        self._data = data
        self._first_trial: float | None = None
        self._lock = threading.Lock()
        self._all: list[subprocess.Popen[bytes]] = []
        self._idle: list[subprocess.Popen[bytes]] = []
        self._is_closed = False

    def assess(self, request: Request) -> Any:
        """The assessment or the message of its failure, or `None` if the trial is to run here."""
        self._first_trial = self._first_trial or time.monotonic()
        if time.monotonic() < self._first_trial + self.start_seconds:
            return None
        try:
            worker, greeting = self._take()
            assert worker.stdin and worker.stdout
            for message in [*greeting, request]:
                pickle.dump(message, worker.stdin)
            worker.stdin.flush()
            answer = pickle.load(worker.stdout)
        except Exception:
            self.close()
            return None
        self._idle.append(worker)
        return answer

    def _take(self) -> tuple[subprocess.Popen[bytes], list[Any]]:
        """A worker, and what it must be told first."""
        with self._lock:
            if self._is_closed:
                raise EOFError
            if self._idle:
                return self._idle.pop(), []
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", "rmo._worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ
                | {"RAYON_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
            )
            self._all.append(worker)
            return worker, [self._data]

    def close(self) -> None:
        """Ends the workers, in the middle of a trial if need be."""
        with self._lock:
            self._is_closed = True
            workers, self._all = self._all, []
        for worker in workers:
            worker.kill()
            with contextlib.suppress(OSError), worker:
                pass
