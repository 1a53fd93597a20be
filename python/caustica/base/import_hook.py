"""An import hook that makes pickles independent of the package's layout.

Loading: the modules that older pickles name are served from the table in `migration`.
Saving: a public class is pickled under its public module, such as ``caustica.Sphere``.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from .migration import MOVES, moves

_OLD_MODULES = {old_module for old_module, new_module, _ in MOVES if old_module != new_module}
_PUBLIC_MODULES = ("caustica", "caustica.realtime", "caustica.sdf")  # those that export classes


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)


class _Finder:
    """Finds the package's modules as Python does, and then those that only the table knows."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("caustica."):
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and type(spec.loader) is SourceFileLoader:
            spec.loader = _SourceLoader(name, spec.loader.path)
        elif spec is None or spec.loader is None:  # no loader: a leftover folder of __pycache__
            is_package = any(old.startswith(f"{name}.") for old in _OLD_MODULES)
            if is_package or name in _OLD_MODULES:
                return ModuleSpec(name, _OldModuleLoader(), is_package=is_package)  # type: ignore[arg-type]
        return spec


class _OldModuleLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _serve_moved_names(module)


class _SourceLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if module.__name__ in _OLD_MODULES:
            _serve_moved_names(module)
        for value in list(vars(module).values()):
            if isinstance(value, type) and value.__module__ == module.__name__:
                value.__module__ = _DefiningModule.of(value)


def _serve_moved_names(module: ModuleType) -> None:
    """Gives `module` a ``__getattr__`` (PEP 562) for the names that have left it."""

    def find(name: str) -> object:
        for old_module, old_name, new_module, new_name in moves():
            if (old_module, old_name) == (module.__name__, name) and new_module != old_module:
                return getattr(importlib.import_module(new_module), new_name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find


class _DefiningModule(str):
    """A class's ``__module__``: the module that defines it, but pickled as its public module.

    Assigning the public name itself would break `inspect.getsource` and `typing.get_type_hints`,
    which look in that module for the source and the globals. From protocol 4, the default, pickle
    saves ``__module__`` as it saves any object. Older protocols write the defining module.
    """

    owner: type

    @classmethod
    def of(cls, owner: type) -> _DefiningModule:
        name = cls(owner.__module__)
        name.owner = owner
        return name

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        name = self.owner.__qualname__
        for public in _PUBLIC_MODULES:
            if self.startswith(f"{public}."):
                exports = importlib.import_module(public)
                if name in exports.__all__ and getattr(exports, name) is self.owner:
                    return str, (public,)
        return str, (str(self),)
