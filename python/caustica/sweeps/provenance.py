"""Digests of what a function's results depend on: its code, and the values and code that it names.

The user's own code is followed transitively, while installed code counts by its name only. Stores
hold these digests and their names, so any change to either makes existing stores stale.
"""

from __future__ import annotations

import dis
import functools
import importlib
import importlib.util
import itertools
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..base.digest import Digester
from ..base.migration import stored_name
from ..base.values import Value
from ..rendering.frame import Frame
from .schema import SECONDS

_PACKAGE = __name__.partition(".")[0]
# Code that has one of these names can reach any attribute of a module.
_DYNAMIC_LOOKUPS = {"getattr", "vars", "__dict__", "eval", "attrgetter"}
# The types of global that are tracked when code calls globals() or eval().
_DYNAMIC_GLOBAL_TYPES = (FunctionType, type, int, float, str, tuple, Value)
# Their objects display or schedule work, and do not affect results.
_IGNORED_LIBRARIES = ("tqdm", "matplotlib", "distributed", "ipywidgets")
_MAX_XARRAY_BYTES = 1 << 30  # a larger xarray object may be lazy, and is not loaded to digest it


@functools.cache
def _library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    return paths["stdlib"], *site.getsitepackages(), site.getusersitepackages()


def _is_user_file(path: str | None) -> bool:
    return path is not None and path.endswith(".py") and not path.startswith(_library_folders())


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


class Provenance(Digester):
    """The dependencies of a function, or of any other value.

    Attributes
    ----------
    digests : dict
        A digest for each dependency, under a name that the user would recognise.
    user_modules : set of module
        The modules reached that are not installed, and so must be sent to a cluster's workers.
    runtime_imports : dict
        By name, the user's modules that are imported inside a function's body.
    """

    def __init__(self, function: object) -> None:
        super().__init__()
        self.digests: dict[str, str] = {}
        self.user_modules: set[ModuleType] = set()
        self.runtime_imports: dict[str, ModuleType] = {}
        self._modules: dict[ModuleType, set[str]] = {}  # those reached, and their tracked names
        self._names_in_code: set[str] = set()  # every name and string literal in the user's code
        module = getattr(getattr(function, "func", function), "__module__", None)
        self._function_package = str(module).partition(".")[0]  # the user's, even if installed
        self._track("the function", function)
        while self._track_module_attributes():
            pass

    def _is_user_module(self, name: str) -> bool:
        package, module = name.partition(".")[0], sys.modules.get(name)
        if package == _PACKAGE:
            return False
        if module is not None and _is_user_file(getattr(module, "__file__", None)):
            self.user_modules.add(module)
            return True
        return module is None or package in ("__main__", self._function_package)

    def _track_module_attributes(self) -> bool:
        """Tracks the module attributes that the code might name. Returns whether any were new."""
        is_dynamic = bool(self._names_in_code & _DYNAMIC_LOOKUPS)
        new = [
            (module, name)
            for module, tracked in self._modules.items()
            for name in sorted(vars(module).keys() - tracked)
            if name[:2] != "__" and (is_dynamic or name in self._names_in_code)
        ]
        for module, name in new:
            self._modules[module].add(name)
            self._track(f"{module.__name__}.{name}", getattr(module, name))
        return bool(new)

    def _track(self, name: str, value: object) -> None:
        """Adds a value to the digest under `name`, which several modules may share."""
        try:
            digest = self(value)
        except RecursionError:  # too deep to digest, so it always counts as changed
            digest = uuid.uuid4().hex
        self.digests[name] = self((self.digests.get(name), digest))

    def _parts(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # excludes its name, file and line numbers
            names = value.co_names, value.co_varnames, value.co_freevars
            return value.co_code, value.co_exceptiontable, value.co_consts, names
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, ModuleType):
            if self._is_user_module(value.__name__):
                self._modules.setdefault(value, set())
            return [value.__name__]
        if (content := _stable_content(value)) is not None:
            return content
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, type):
            if not self._is_user_module(value.__module__):
                return super()._parts(value)
            members = vars(value).items()
            return value.__bases__, [m for m in members if callable(m[1]) or m[0][:2] != "__"]
        if (callable(value) or isinstance(value, classmethod)) and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        return super()._parts(value)

    def _function_parts(self, function: FunctionType) -> Any:
        """What identifies a function. For the user's, it also tracks its globals and closure."""
        code, scope = function.__code__, function.__globals__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        used = {name: cell.cell_contents for name, cell in cells if cell != type(cell)()}
        if not self._is_user_module(str(scope.get("__name__"))):
            wrapped = [value for value in used.values() if isinstance(value, FunctionType)]
            return *stored_name(function), wrapped, vars(function).get("registry")
        for inner in _nested_code(code):
            self._names_in_code.update(
                inner.co_names, (c for c in inner.co_consts if isinstance(c, str))
            )
            if {"globals", "eval"} & {*inner.co_names}:
                used |= {
                    k: v
                    for k, v in scope.items()
                    if k[0] != "_" and isinstance(v, _DYNAMIC_GLOBAL_TYPES)
                }
            for instruction in dis.get_instructions(inner):
                if (
                    instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
                    and instruction.argval in scope
                ):
                    used[instruction.argval] = scope[instruction.argval]
                elif instruction.opname == "IMPORT_NAME":
                    modules = _import_user_module(instruction.argval, scope.get("__package__"))
                    used |= modules
                    self.runtime_imports |= modules
        for name, value in used.items():
            self._track(name, value)
        return code, function.__defaults__, function.__kwdefaults__, vars(function)


def _stable_content(value: Any) -> Any:
    """The content of types whose pickles vary with timings, ids or global state; else None."""
    library = type(value).__module__.partition(".")[0]
    if isinstance(value, Frame):
        return [(name, value[name]) for name in value]
    if library in _IGNORED_LIBRARIES or value is np.random.mtrand._rand:
        return ()
    if library == "xarray" and getattr(value, "nbytes", np.inf) < _MAX_XARRAY_BYTES:
        arrays = getattr(value, "variables", None) or {None: value, **getattr(value, "coords", {})}
        return [(k, v.dims, v.values, v.attrs) for k, v in arrays.items() if k != SECONDS]
    return None


def _import_user_module(name: str, package: str | None) -> dict[str, ModuleType]:
    """The user's module, with its parents, for an absolute or relative import statement."""
    for full in (name, f"{package}.{name}".rstrip(".")):
        try:
            spec = importlib.util.find_spec(full.partition(".")[0]) if full else None
            if spec is not None and _is_user_file(spec.origin):
                names = itertools.accumulate(full.split("."), "{}.{}".format)
                return {name: importlib.import_module(name) for name in names}
        except (ImportError, ValueError):
            continue
    return {}
