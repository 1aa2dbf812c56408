"""What identifies users' code in the cache.

It hashes the objects that are in memory, not their files: a function's bytecode, and then whatever
that can reach by its globals, its closure and its defaults. So it sees an edit to a helper, in a
notebook too, and is blind to comments. Numerical libraries count by their installed files.

Code that can reach anything else, such as a file, the environment or a compiled extension, has no
fingerprint, and its results are never cached.
"""

import dis
import enum
import functools
import hashlib
import os
import sys
import time
import types
from dataclasses import dataclass
from typing import Any

import numpy as np

_PURE = frozenset(
    "__future__ _abc _collections _collections_abc _functools _operator abc bisect "
    "builtins cmath collections copy copyreg dataclasses enum fractions functools heapq "
    "itertools math numbers operator reprlib statistics types typing warnings".split()
)
"""The standard modules whose results follow from their arguments, `_IMPURE` aside."""

_LIBRARIES = frozenset("autograd geoopt jax jaxlib numpy pogo pymanopt rmo scipy torch".split())
"""Likewise the packages."""

_IMPURE = frozenset(
    "DataSource __builtins__ __globals__ __import__ ctypeslib datasets eval exec "
    "f_globals from_file fromfile fromregex genfromtxt globals hub input io load "
    "load_library load_npz loadmat loadtxt memmap mmread open open_memmap ops os sys".split()
)
"""The names by which those reach files or other code."""

_REFLECTIVE = frozenset("__dict__ __getattribute__ attrgetter getattr methodcaller vars".split())
"""The names by which code reads attributes that it does not spell out."""

_OWN_ALLOCATORS = frozenset({"geoopt", "jax", "jaxlib", "pogo", "torch"})
"""The packages whose arrays rmo cannot count."""

_BOOKKEEPING = frozenset(
    "__annotate__ __annotate_func__ __annotations__ __annotations_cache__ __builtins__ "
    "__cached__ __dataclass_fields__ __dataclass_params__ __dict__ __doc__ __file__ "
    "__firstlineno__ __loader__ __module__ __orig_bases__ __path__ __slotnames__ __spec__ "
    "__weakref__ _abc_impl".split()
)

_IMPORTED_NS = time.time_ns()


@dataclass(frozen=True)
class Identity:
    """What is known of some code."""

    fingerprint: str | None
    """Text that changes whenever its results could, unless that cannot be known."""
    obstacle: str
    """What stood in the way, if there is no fingerprint."""
    is_memory_visible: bool
    """Whether all its arrays are NumPy's."""


def identify(value: Any) -> Identity:
    """Identifies a class, a function or any other object, with all that it can reach."""
    walk = _Walk()
    try:
        walk.visit(value)
        walk.visit_modules()
    except Exception as error:
        walk.obstacles.append(f"an object that cannot be examined ({type(error).__name__})")
    reachable = walk.libraries | (set(sys.modules) if walk.obstacles else set())
    is_visible = not reachable & _OWN_ALLOCATORS
    if walk.obstacles:
        return Identity(None, walk.obstacles[0], is_visible)
    return Identity(walk.hash.hexdigest(), "", is_visible)


@functools.cache
def _installed(package: str) -> str | None:
    """A hash of the sizes and dates of a package's code, unless that may differ from what runs."""
    stamps = []
    for root in sys.modules[package].__path__:
        for folder, folders, names in os.walk(root):
            folders[:] = set(folders) - {"__pycache__", "include", "tests"}
            for name in names:
                if name.endswith((".py", ".so", ".pyd")):
                    status = os.stat(os.path.join(folder, name))
                    stamps.append((status.st_mtime_ns, status.st_size, name))
    if any(modified > _IMPORTED_NS for modified, _, _ in stamps):
        return None
    return hashlib.sha256(repr(sorted(stamps)).encode()).hexdigest()


def _package(module: Any) -> str:
    return module.partition(".")[0] if isinstance(module, str) else ""


def _is_known(module: Any) -> bool:
    package = _package(module)
    return package in _PURE or package in _LIBRARIES


def _is_importable(cls: type) -> bool:
    found: Any = sys.modules.get(cls.__module__)
    for name in cls.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is cls or cls.__module__ == "builtins"


class _Walk:
    def __init__(self) -> None:
        self.hash = hashlib.sha256(sys.version.encode())
        self.obstacles: list[str] = []
        self.libraries: set[str] = set()
        self._names: set[str] = set()
        self._texts: set[str] = set()
        self._modules: list[types.ModuleType] = []
        # Each object is kept, so that no other takes its address.
        self._seen: dict[int, tuple[int, Any]] = {}

    def _note(self, *facts: Any) -> None:
        self.hash.update(repr(facts).encode())

    def visit(self, value: Any) -> None:
        if value is None or type(value) in (bool, int, float, complex, str, bytes, range):
            self._note(value)
            if type(value) is str:
                self._texts.add(value)
        elif type(value) in (tuple, frozenset):
            self._items(value)
        elif id(value) in self._seen:
            self._note("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = (len(self._seen), value)
            self._object(value)

    def _items(self, items: Any) -> None:
        self._note(type(items).__name__, len(items))
        for item in sorted(items, key=repr) if isinstance(items, set | frozenset) else items:
            self.visit(item)

    def _attributes(self, owner: Any) -> None:
        for name, value in list(vars(owner).items()):
            if name not in _BOOKKEEPING:
                self._note(name)
                self.visit(value)

    def _library(self, module: str, name: str) -> None:
        self._note(module, name)
        package = _package(module)
        if not _is_known(module) or _IMPURE & {name, *module.split(".")}:
            self.obstacles.append(f"`{name or module}`")
        elif package in _LIBRARIES and package not in self.libraries:
            self.libraries.add(package)
            files = _installed(package)
            self._note(files)
            if files is None:
                self.obstacles.append(f"`{package}`, which has changed since it was imported")

    def _object(self, value: Any) -> None:
        kind = type(value)
        if kind in (list, set):
            self._items(value)
        elif kind in (dict, types.MappingProxyType):
            self._items(list(value.items()))
        elif isinstance(value, types.ModuleType):
            self._module(value)
        elif isinstance(value, type):
            self._class(value)
        elif kind is types.FunctionType:
            self._function(value)
        elif kind is types.MethodType:
            self._items([value.__func__, value.__self__])
        elif kind in (types.BuiltinFunctionType, types.MethodWrapperType):
            if isinstance(value.__self__, types.ModuleType | types.NoneType):
                self._library(getattr(value, "__module__", None) or "builtins", value.__name__)
            else:
                self._items([value.__name__, value.__self__])
        elif kind is property:
            self._items([value.fget, value.fset])
        elif kind is functools.cached_property:
            self.visit(value.func)
        elif hasattr(kind, "__objclass__") and hasattr(value, "__name__"):
            self._items([value.__name__, value.__objclass__])
        elif isinstance(value, enum.Enum):
            self._items([kind, value.value])
        else:
            self._instance(value)

    def _instance(self, value: Any) -> None:
        kind = type(value)
        self.visit(kind)
        if isinstance(value, np.ufunc):
            if "vectorized" in value.__name__:
                self.obstacles.append("a function from `frompyfunc`")
            self._note(value.__name__)
        elif kind in (np.ndarray, np.memmap) or self._is_foreign_array(value):
            array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
            self._note(array.dtype.str, array.shape)
            if array.dtype.hasobject:
                self.visit(array.tolist())
            else:
                self.hash.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        elif _is_known(kind.__module__) and callable(getattr(value, "__wrapped__", None)):
            # What a decorator such as `jax.jit` or `functools.cache` made.
            self.visit(value.__wrapped__)
            if _package(kind.__module__) not in _PURE:
                self._attributes_beside_wrapped(value)
        else:
            self._reduced(value)

    def _attributes_beside_wrapped(self, wrapper: Any) -> None:
        """The rules that JAX's `custom_vjp` and `custom_jvp` keep beside a function."""
        for name in ("fwd", "bwd", "jvp", "jvps"):
            self.visit(getattr(wrapper, name, None))

    @staticmethod
    def _is_foreign_array(value: Any) -> bool:
        is_array = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
        return is_array and _package(type(value).__module__) in _LIBRARIES

    def _reduced(self, value: Any) -> None:
        """Any other object is what `pickle` would make it from."""
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:
            self.obstacles.append(f"an object of type `{type(value).__name__}`")
            return
        if isinstance(recipe, str):
            self._note(recipe)
        else:
            self._items([list(part) if hasattr(part, "__next__") else part for part in recipe])

    def _module(self, module: types.ModuleType) -> None:
        self._modules.append(module)
        if _is_known(module.__name__) or not self._is_users(module):
            self._library(module.__name__, "")

    @staticmethod
    def _is_users(module: types.ModuleType) -> bool:
        is_compiled = not (getattr(module, "__file__", None) or ".py").endswith(".py")
        return not is_compiled and _package(module.__name__) not in sys.stdlib_module_names

    def _class(self, cls: type) -> None:
        is_standard = _package(cls.__module__) in sys.stdlib_module_names
        module = sys.modules.get(cls.__module__)
        is_compiled = module is not None and not self._is_users(module)
        if (_is_known(cls.__module__) or is_standard or is_compiled) and _is_importable(cls):
            self._library(cls.__module__, cls.__qualname__)
            # Only methods that were put in from outside are not among the library's files.
            for name, member in list(vars(cls).items()):
                if isinstance(member, types.FunctionType) and not _is_known(member.__module__):
                    self._items([name, member])
        else:
            self._items([cls.__name__, type(cls), *cls.__bases__])
            self._attributes(cls)

    def _function(self, function: types.FunctionType) -> None:
        home = function.__globals__.get("__name__")
        if _is_known(home) or _package(home) in sys.stdlib_module_names:
            self._library(str(home), function.__name__)
            self._note(function.__code__.co_qualname)
            if _package(home) in _LIBRARIES and self._is_exported(function):
                return
        else:
            for name in self._code(function.__code__):
                if name in function.__globals__:
                    self._items([name, function.__globals__[name]])
                elif name in _IMPURE:
                    self.obstacles.append(f"`{name}`")
            self._attributes(function)
        self._items([function.__defaults__, function.__kwdefaults__])
        for cell in function.__closure__ or ():
            try:
                self.visit(cell.cell_contents)
            except ValueError:
                self._note("unset")

    @staticmethod
    def _is_exported(function: types.FunctionType) -> bool:
        """Whether a library's function is its own, and not a wrapper around a user's."""
        module = sys.modules.get(function.__module__)
        is_there = getattr(module, function.__name__, None) is function
        return is_there and _is_known(function.__module__)

    def _code(self, code: types.CodeType) -> list[str]:
        """Hashes bytecode, and gives the globals that it reads."""
        self._note(code.co_code, code.co_names, code.co_varnames, code.co_exceptiontable)
        self._note(code.co_argcount, code.co_kwonlyargcount, code.co_flags)
        self._names.update(code.co_names)
        read = []
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                read.append(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                self._import(instruction.argval)
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                read += self._code(constant)
            else:
                self.visit(constant)
        return read

    def _import(self, name: str) -> None:
        if _is_known(name):
            self.visit(__import__(name))
        else:
            self.obstacles.append(f"`import {name}` inside a function")

    def visit_modules(self) -> None:
        """Visits what the code may take from the modules that it reaches, until nothing is new."""
        visited: set[tuple[int, str]] = set()
        count = -1
        while count != len(visited):
            count = len(visited)
            for index, module in enumerate(self._modules):
                for name in self._wanted(module):
                    if (index, name) not in visited:
                        visited.add((index, name))
                        self._items([index, name, getattr(module, name)])

    def _wanted(self, module: types.ModuleType) -> list[str]:
        names = self._names | (self._texts if self._names & _REFLECTIVE else set())
        if _is_known(module.__name__):
            names = {name for name in names if not name.startswith("__")}
            if impure := sorted(name for name in names & _IMPURE if hasattr(module, name)):
                self.obstacles.append(f"`{module.__name__}.{impure[0]}`")
            return sorted(name for name in names - _IMPURE if _has(module, name))
        if not self._is_users(module):
            return []
        if self._names & _REFLECTIVE or "__getattr__" in vars(module):
            names = set(vars(module))
        return sorted((names & set(vars(module))) - _BOOKKEEPING)


def _has(module: types.ModuleType, name: str) -> bool:
    """Whether a library has this attribute, be it loaded yet or not."""
    return name in vars(module) or name in getattr(module, "__all__", ())
