"""Lookup of the files that a model refers to, confined to the model's own folder tree."""

from __future__ import annotations

import errno
import os
import re
import sys
from pathlib import Path
from urllib.parse import unquote

_MAX_COMPONENTS = 16  # of a path that `find` considers, since its cost is quadratic in them


def _components(name: str) -> list[str]:
    return [part for part in re.split(r"[\\/]", name) if part not in ("", ".")]


class ModelFolder:
    """The folder of a model file. No path that it returns lies outside, even through a symlink."""

    def __init__(self, model: Path) -> None:
        self.root = Path(os.path.realpath(model.parent))
        self._listings: dict[Path, dict[str, str]] = {}

    def _confined(self, path: Path) -> Path | None:
        real = Path(os.path.realpath(path))
        return real if real.is_relative_to(self.root) else None

    def resolve(self, uri: str) -> Path:
        """The path of a relative, percent-encoded URI. Any other URI raises ValueError."""
        return self.confine(unquote(uri))

    def confine(self, name: str) -> Path:
        """A relative path with any slashes. Any other raises ValueError."""
        relative = name.replace("\\", "/")
        is_relative = not re.match(r"[a-zA-Z][\w+.-]*:|/", relative) and "\0" not in name
        if not is_relative or (path := self._confined(self.root / relative)) is None:
            raise ValueError(
                f"it refers to {name!r:.120}, which is outside its own folder; "
                "copy that file beside it, and give a relative path"
            )
        return path

    def locate(self, name: str, starts: list[Path]) -> Path:
        """The file at a path, in any letter case, from the first of `starts` that has it."""
        if os.path.isabs(name) and (inside := self._confined(Path(name))):
            name, starts = os.path.relpath(inside, self.root), [self.root]
        for start in [] if os.path.isabs(name) else starts:
            if (found := self._walk(start, _components(name))) and os.path.isfile(found):
                return found
        missing = os.fspath(self.confine(name))
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), missing)

    def find(self, name: str, start: Path | None = None) -> Path | None:
        """Finds a file from a path written on another machine, with any slashes and letter case.

        Ever shorter suffixes of the path are tried, from `start` and from the model's folder.
        """
        parts = _components(name.strip('"'))[-_MAX_COMPONENTS:]
        for first in range(len(parts)):
            for base in dict.fromkeys([start or self.root, self.root]):
                if (path := self._walk(base, parts[first:])) and os.path.isfile(path):
                    return path
        if "\0" not in name and (missing := self._confined(Path(start or self.root, *parts))):
            sys.audit("open", str(missing), "r", os.O_RDONLY)  # so a sweep notices if it appears
        return None

    def _walk(self, path: Path, parts: list[str]) -> Path | None:
        """Follows path components, preferring an exact match to a case-insensitive one."""
        for part in parts:
            if path not in self._listings:
                names = sorted(os.listdir(path)) if os.path.isdir(path) else []
                self._listings[path] = {n.casefold(): n for n in names} | {n: n for n in names}
            listing = self._listings[path]
            entry = part if part == ".." else listing.get(part) or listing.get(part.casefold())
            if entry is None or (inside := self._confined(path / entry)) is None:
                return None
            path = inside
        return path
