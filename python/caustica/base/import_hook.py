"""An import hook that serves the modules named by older pickles, from the table in `migration`."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from .migration import MOVES, moves

_OLD_MODULES = {old_module for old_module, new_module, _ in MOVES if old_module != new_module}
_OLD_PACKAGES = {name.rpartition(".")[0] for name in _OLD_MODULES} - {"caustica"}


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder)


class _Finder:
    """Finds an old module: today's module of that name if there is one, or else an empty one."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_package = name in _OLD_PACKAGES
        if not (is_package or name in _OLD_MODULES):
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None:  # no loader: a leftover folder of __pycache__
            return ModuleSpec(name, _OldModuleLoader(), is_package=is_package)  # type: ignore[arg-type]
        if name in _OLD_MODULES and type(spec.loader) is SourceFileLoader:
            spec.loader = _SourceLoader(name, spec.loader.path)
        return spec


class _OldModuleLoader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _serve_moved_names(module)


class _SourceLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _serve_moved_names(module)


def _serve_moved_names(module: ModuleType) -> None:
    """Gives `module` a ``__getattr__`` (PEP 562) for the names that have left it."""

    def find(name: str) -> object:
        for old_module, old_name, new_module, new_name in moves():
            if (old_module, old_name) == (module.__name__, name) and new_module != old_module:
                return getattr(importlib.import_module(new_module), new_name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find
