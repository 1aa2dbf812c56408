"""What one command can name: tasks, optimizers and data, as objects or as `FILE.py:NAME`."""

import contextlib
import difflib
import sys
import time
import types
from pathlib import Path
from typing import Any

from rmo import _core, _optimizer, _task
from rmo._core import InputError
from rmo._data import Data
from rmo._errors import describe
from rmo._geometries import is_from
from rmo._pymanopt import from_pymanopt
from rmo._threads import single_threaded
from rmo._torch import from_torch
from rmo._workers import Request, Workers

_REDRAW_SECONDS = 0.2
"""The least time between two updates of the line that shows progress in a notebook."""


def _optimizer_class(value: Any) -> type[_optimizer.Optimizer]:
    if isinstance(value, type) and issubclass(value, _optimizer.Optimizer):
        return value
    if isinstance(value, _optimizer.Optimizer):
        name = type(value).__name__
        raise InputError(f"give the class {name}, not an instance: each run makes its own")
    if is_from(value, "pymanopt") and hasattr(value, "run"):
        adapted: type[_optimizer.Optimizer] = from_pymanopt(value)
        return adapted
    if is_from(value, "torch"):
        return from_torch(value)
    raise InputError(f"{value!r} is no optimizer: it must be a subclass of rmo.Optimizer")


def as_task(value: Any) -> _task.Task:
    """A task, or Pymanopt's problem as one."""
    task = from_pymanopt(value) if is_from(value, "pymanopt") else value
    if not isinstance(task, _task.Task):
        raise InputError(f"{value!r} is no task: it must be an rmo.Task")
    return task


class Program:
    """The compiled part reads the public attributes, and calls the methods from any thread."""

    def __init__(self, data: Data | None = None, quiet: bool = False, fresh: bool = False) -> None:
        """A `fresh` process has imported nothing of the user's, so its workers load the same."""
        self.tasks: list[_task.Entry] = []
        self.optimizers: list[_optimizer.Entry] = []
        self.data = data
        self.job_command = [sys.executable, "-P", "-m", "rmo"]
        self.on_terminal = fresh
        self.shows_progress = not quiet and "ipykernel" in sys.modules
        if not quiet and sys.stderr is sys.__stderr__ and sys.stderr and sys.stderr.isatty():
            self.on_terminal = True
        self.workers = Workers(data)
        self._quiet, self._fresh = quiet, fresh
        self._modules: dict[Path, types.ModuleType] = {}
        self._loaded: dict[tuple[str, str], Any] = {}
        self._drawn = (0.0, 0)
        self._limits = contextlib.ExitStack()

    def host(self) -> _core.Host:
        """What runs the commands. From now until `close`, libraries have one thread each."""
        self._limits.enter_context(single_threaded())
        return _core.Host(self)

    def close(self) -> None:
        self.workers.close()
        self._limits.close()
        self.progress("")

    def add_task(self, value: Any) -> str:
        """Registers a task unless it is a name, and gives the word for `--task`."""
        if isinstance(value, str):
            return value
        entry = self._noted(_task.Entry(as_task(value)))
        if entry.name in ["all", *_core.task_names(), *(other.name for other in self.tasks)]:
            raise InputError(f"another task is named `{entry.name}`; rename this one")
        self.tasks.append(entry)
        return str(entry.name)

    def add_optimizer(self, value: Any, name: str | None = None) -> str:
        """Registers an optimizer unless it is a name, and gives the word for `--optimizers`."""
        if isinstance(value, str):
            return f"{name}={value}" if name else value
        entry = self._noted(_optimizer.Entry(_optimizer_class(value), name))
        taken = ["all", "paper", "untuned", *_core.optimizer_names()]
        if entry.name in taken + [other.name for other in self.optimizers]:
            raise InputError(
                f"another optimizer is named `{entry.name}`. Give this one a `name`, or give "
                "`optimizers` as a dict by name"
            )
        if not entry.name.strip() or set(entry.name) & set(",/:=\\\n"):
            raise InputError(f"an optimizer's name is text without , / : = or \\: {entry.name!r}")
        self.optimizers.append(entry)
        return str(entry.name)

    def _noted(self, entry: Any) -> Any:
        if entry.fingerprint is None:
            obstacle = entry.identity.obstacle
            self.notice(f"Nothing is cached for {entry.name}, since its code reaches {obstacle}")
        return entry

    def load_task(self, file: Path, name: str) -> Any:
        return self._load("task", file, name)

    def load_optimizer(self, file: Path, name: str) -> Any:
        return self._load("optimizer", file, name)

    def _load(self, kind: str, file: Path, name: str) -> Any:
        word = f"{file.absolute()}:{name}"
        if (kind, word) not in self._loaded:
            module = self._module(file)
            if not hasattr(module, name):
                near = difflib.get_close_matches(name, list(vars(module)), 1)
                advice = f" Did you mean `{near[0]}`?" if near else ""
                raise InputError(f"{file} defines no `{name}`.{advice}")
            value = getattr(module, name)
            try:
                if kind == "task":
                    entry = self._noted(_task.Entry(as_task(value)))
                else:
                    entry = self._noted(_optimizer.Entry(_optimizer_class(value)))
            except InputError as error:
                raise InputError(f"{file}:{name}: {error}") from None
            self._loaded[kind, word] = entry
        return self._loaded[kind, word]

    def _module(self, file: Path) -> types.ModuleType:
        """Runs a file afresh, with its folder on the path as if it were a script."""
        path, began = file.resolve(), time.monotonic()
        if path not in self._modules:
            try:
                source = path.read_bytes()
            except OSError as error:
                raise InputError(f"{file}: {error.strerror}") from None
            module = types.ModuleType(f"_file_{path.stem}")
            module.__file__, sys.modules[module.__name__] = str(path), module
            if str(path.parent) not in sys.path:
                sys.path.insert(0, str(path.parent))
            try:
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
            except (Exception, SystemExit) as error:
                raise InputError(f"{file}: {describe(error)}") from None
            # The file may have loaded further libraries.
            self._limits.enter_context(single_threaded())
            self._modules[path] = module
            self.workers.start_seconds += time.monotonic() - began
        return self._modules[path]

    def _origin(self, kind: str, name: str) -> tuple[str, str | None] | None:
        """The word by which a worker finds a task or an optimizer, and its fingerprint."""
        for (each, word), entry in self._loaded.items():
            if (each, entry.name) == (kind, name):
                return (word, entry.fingerprint) if entry.fingerprint or self._fresh else None
        built_in = _core.task_names() if kind == "task" else _core.optimizer_names()
        return (name, None) if name in built_in else None

    def assess(self, task: str, optimizer: str, trial: str) -> Any:
        """Runs a tuning trial in a worker, if one can load both its task and its optimizer."""
        origins = self._origin("task", task), self._origin("optimizer", optimizer)
        if origins[0] is None or origins[1] is None:
            return None
        return self.workers.assess(Request(origins[0], origins[1], trial))

    def agrees_with(self, request: Request) -> bool:
        """Whether this process loads the same code as the one that asks."""
        for kind, (word, fingerprint) in (("task", request.task), ("optimizer", request.optimizer)):
            file, _, name = word.rpartition(":")
            try:
                if file and self._load(kind, Path(file), name).fingerprint != fingerprint:
                    return False
            except InputError:
                return False
        return True

    def notice(self, text: str) -> None:
        if not self._quiet:
            self.progress("")
            print(text, file=sys.stderr)

    def progress(self, text: str) -> None:
        """Redraws the line that shows progress. No text clears it."""
        then, width = self._drawn
        if self.shows_progress and (time.monotonic() > then + _REDRAW_SECONDS or not text):
            if text or width:
                print(f"\r{text:{width}}", end="" if text else "\r", flush=True)
            self._drawn = (time.monotonic(), len(text))
