"""What a function's results depend on: its code, and the user's values and code that it names."""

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
from ..base.values import Value
from ..rendering.frame import Frame

_PACKAGE = __name__.partition(".")[0]
_LOOKUPS = {"getattr", "vars", "__dict__", "eval", "attrgetter"}  # which can reach any attribute
_SIMPLE = (FunctionType, type, int, float, str, tuple, Value)
_OUTPUTS = ("tqdm", "matplotlib", "distributed", "ipywidgets")  # libraries that only show or run
_LARGEST_READ = 1 << 30  # bytes, of a dataset that may be lazy


@functools.cache
def _library_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    return paths["stdlib"], *site.getsitepackages(), site.getusersitepackages()


def _is_users_file(path: str | None) -> bool:
    return path is not None and path.endswith(".py") and not path.startswith(_library_folders())


def _code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_within(constant)


class Provenance(Digester):
    """parts: a digest for each thing that `function` depends on, by a name that a user would know.
    own_modules: the user's own, which are not installed.
    imported: those of them that are imported as it runs.
    """

    def __init__(self, function: object) -> None:
        super().__init__()
        self.parts: dict[str, str] = {}
        self.own_modules: set[ModuleType] = set()
        self.imported: dict[str, ModuleType] = {}
        self._modules: dict[ModuleType, set[str]] = {}  # met as values, with the attributes noted
        self._words: set[str] = set()  # every name and string in the user's code
        home = getattr(getattr(function, "func", function), "__module__", None)
        self._home = str(home).partition(".")[0]  # counts as the user's, even if it is installed
        self._note("the function", function)
        while self._note_attributes():
            pass

    def _is_own(self, name: str) -> bool:
        package, module = name.partition(".")[0], sys.modules.get(name)
        if package == _PACKAGE:
            return False
        if module is not None and _is_users_file(getattr(module, "__file__", None)):
            self.own_modules.add(module)
            return True
        return module is None or package in ("__main__", self._home)

    def _note_attributes(self) -> bool:
        """Of a module, only those count that the code might name. Returns whether any were new."""
        is_open = bool(self._words & _LOOKUPS)
        new = [
            (module, name)
            for module, noted in self._modules.items()
            for name in sorted(vars(module).keys() - noted)
            if name[:2] != "__" and (is_open or name in self._words)
        ]
        for module, name in new:
            self._modules[module].add(name)
            self._note(f"{module.__name__}.{name}", getattr(module, name))
        return bool(new)

    def _note(self, name: str, value: object) -> None:
        try:
            found = self(value)
        except RecursionError:  # too tangled to tell, so it never counts as the same
            found = uuid.uuid4().hex
        self.parts[name] = self((self.parts.get(name), found))

    def _parts(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # without its name, its file or its line numbers
            names = value.co_names, value.co_varnames, value.co_freevars
            return value.co_code, value.co_exceptiontable, value.co_consts, names
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        if isinstance(value, ModuleType):
            if self._is_own(value.__name__):
                self._modules.setdefault(value, set())
            return [value.__name__]
        if (content := _steady_content(value)) is not None:
            return content
        if isinstance(value, property):
            return [value.fget]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, type):
            if not self._is_own(value.__module__):
                return super()._parts(value)
            members = vars(value).items()
            return value.__bases__, [m for m in members if callable(m[1]) or m[0][:2] != "__"]
        if (callable(value) or isinstance(value, classmethod)) and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        return super()._parts(value)

    def _function_parts(self, function: FunctionType) -> Any:
        code, scope = function.__code__, function.__globals__
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        used = {name: cell.cell_contents for name, cell in cells if cell != type(cell)()}
        if not self._is_own(str(scope.get("__name__"))):
            wrapped = [value for value in used.values() if isinstance(value, FunctionType)]
            return (
                function.__module__,
                function.__qualname__,
                wrapped,
                vars(function).get("registry"),
            )
        for inner in _code_within(code):
            self._words.update(inner.co_names, (c for c in inner.co_consts if isinstance(c, str)))
            if {"globals", "eval"} & {*inner.co_names}:
                used |= {k: v for k, v in scope.items() if k[0] != "_" and isinstance(v, _SIMPLE)}
            for step in dis.get_instructions(inner):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
                    used[step.argval] = scope[step.argval]
                elif step.opname == "IMPORT_NAME":
                    found = _imported(step.argval, scope.get("__package__"))
                    used |= found
                    self.imported |= found
        for name, value in used.items():
            self._note(name, value)
        return code, function.__defaults__, function.__kwdefaults__, vars(function)


def _steady_content(value: Any) -> Any:
    """For things whose pickles differ from run to run, by timings, ids or global state."""
    library = type(value).__module__.partition(".")[0]
    if isinstance(value, Frame):
        return [(name, value[name]) for name in value]
    if library in _OUTPUTS or value is np.random.mtrand._rand:
        return ()
    if library == "xarray" and getattr(value, "nbytes", np.inf) < _LARGEST_READ:
        arrays = getattr(value, "variables", None) or {None: value, **getattr(value, "coords", {})}
        return [(k, v.dims, v.values, v.attrs) for k, v in arrays.items() if k != "sweep_seconds"]
    return None


def _imported(name: str, package: str | None) -> dict[str, ModuleType]:
    """The user's own module that a function imports as it runs, relative or not."""
    for full in (name, f"{package}.{name}".rstrip(".")):
        try:
            spec = importlib.util.find_spec(full.partition(".")[0]) if full else None
            if spec is not None and _is_users_file(spec.origin):
                names = itertools.accumulate(full.split("."), "{}.{}".format)
                return {name: importlib.import_module(name) for name in names}
        except (ImportError, ValueError):
            continue
    return {}
