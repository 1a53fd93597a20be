"""A scene's XML files as a graph of plugins, with parameters, includes and references resolved."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path

from ...base.values import unknown_name
from ..folder import ModelFolder
from .elements import Element, parse_xml
from .plugin import Context, Plugin

_PLUGINS = (
    "bsdf", "emitter", "film", "integrator", "medium", "phase", "rfilter", "sampler", "sensor",
    "shape", "texture", "volume",
)  # fmt: skip
_PROPERTIES = (
    "animation", "boolean", "float", "integer", "point", "rgb", "spectrum", "string", "transform",
    "vector",
)  # fmt: skip
_DIRECTIVES = "alias", "default", "import", "include", "path", "ref"
_PARAMETER = re.compile(r"\\\$|\$(\w*)")  # or an escaped dollar sign

# Files that include each other twice, and parameters that repeat each other, grow exponentially.
# These bound what they may add to the files' own elements and characters.
_MAX_REPEATED_ELEMENTS = 200_000
_MAX_SUBSTITUTED_CHARACTERS = 100_000_000


def read_scene(path: Path, parameters: Mapping[str, str]) -> Plugin:
    """The root of a file. `parameters` take the place of its defaults."""
    return _Document(path, parameters).scene


def _size(element: Element) -> int:
    return 1 + sum(map(_size, element.children))


class _Document:
    def __init__(self, path: Path, parameters: Mapping[str, str]) -> None:
        self._context = Context(ModelFolder(path))
        self._parameters = dict(parameters)
        self._used: set[str] = set()  # of the parameters
        self._ids: dict[str, Plugin] = {}
        self._references: list[tuple[Plugin, str | int, Element]] = []
        self._open_files: list[Path] = []
        self._is_camel_case = False
        self._included: dict[Path, Element] = {}
        self._repeated = self._substituted = 0

        root = parse_xml(path)
        if root.tag != "scene":
            raise root.error(f"its root is <{root.tag:.40}>, not a Mitsuba <scene>")
        self.scene = Plugin(root, self._context)
        self._add_file(self.scene, root)
        for parent, key, reference in self._references:
            parent.members[key] = self._find(reference)
        for name in parameters.keys() - self._used:
            raise unknown_name("parameter", name, sorted(self._used))

    def _add_file(self, parent: Plugin, root: Element) -> None:
        if root.file in self._open_files:
            raise ValueError(f"{root.file.name} includes itself")
        self._open_files.append(root.file)
        outer, version = self._is_camel_case, root.attributes.get("version")
        if version is not None:  # before Mitsuba 2, to_world was toWorld
            self._is_camel_case = version.startswith(("0.", "1."))
        for element in root.children if root.tag == "scene" else [root]:
            self._add(parent, element)
        self._is_camel_case = outer
        self._open_files.pop()

    def _add(self, parent: Plugin, source: Element) -> None:
        with source.blamed():
            element = self._with_values(source)
            if element.tag in _PLUGINS or (
                element.tag == "spectrum" and "type" in source.attributes
            ):
                self._add_plugin(parent, element)
            elif element.tag in _PROPERTIES:
                element.text("name")
                element.children = [self._with_values(step) for step in element.children]
                parent.members[self._key(parent, element)] = element
            else:
                self._obey(parent, element)

    def _add_plugin(self, parent: Plugin, element: Element) -> None:
        element.text("type")
        plugin = parent.members[self._key(parent, element)] = Plugin(element, self._context)
        if "id" in element.attributes:
            self._declare(element.text("id"), plugin)
        for child in element.children:
            self._add(plugin, child)

    def _obey(self, parent: Plugin, element: Element) -> None:
        context = self._context
        match element.tag:
            case "ref":  # resolved at the end, since it may come before its plugin
                parent.members[key := self._key(parent, element)] = element
                self._references.append((parent, key, element))
            case "alias":
                self._declare(element.text("as"), self._find(element))
            case "default":
                self._used.add(element.text("name"))
                self._parameters.setdefault(element.text("name"), element.text("value"))
            case "path":
                context.search_path.insert(0, context.folder.confine(element.text("value")))
            case "include":
                path = context.locate(element.text("filename"), element)
                self._add_file(parent, self._include(path))
            case "import":
                context.notes.append("Python plugins are not run.")
            case tag:
                raise unknown_name("element", tag[:40], [*_PLUGINS, *_PROPERTIES, *_DIRECTIVES])

    def _include(self, path: Path) -> Element:
        if path in self._included:
            self._repeated += _size(self._included[path])
        else:
            self._included[path] = parse_xml(path)
        if self._repeated > _MAX_REPEATED_ELEMENTS:
            raise ValueError(
                f"its includes repeat over {_MAX_REPEATED_ELEMENTS:,} elements; use instances"
            )
        return self._included[path]

    def _key(self, parent: Plugin, element: Element) -> str | int:
        if not (name := element.attributes.get("name")) or (
            parent is self.scene and element.tag not in _PROPERTIES
        ):
            return len(parent.members)
        if self._is_camel_case:
            name = re.sub(r"(?<=[a-z])[A-Z]+", r"_\g<0>", name).lower()
        if name in parent:
            raise ValueError(f"{parent} has the property {name!r:.40} twice")
        return name

    def _declare(self, name: str, plugin: Plugin) -> None:
        if (first := self._ids.setdefault(name, plugin)) is not plugin:
            raise ValueError(f"the id {name!r:.40} was already used on line {first.element.line}")

    def _find(self, reference: Element) -> Plugin:
        if (name := reference.text("id")) not in self._ids:
            raise reference.error(f"nothing has the id {name!r:.40}")
        return self._ids[name]

    def _with_values(self, element: Element) -> Element:
        """A copy with the parameters' values in its attributes."""
        values = {k: _PARAMETER.sub(self._value, v) for k, v in element.attributes.items()}
        return dataclasses.replace(element, attributes=values)

    def _value(self, match: re.Match[str]) -> str:
        """Of the longest parameter that starts a word, so that ``$name_1.obj`` works."""
        if (word := match[1]) is None:
            return "$"
        name = word
        if name not in self._parameters:
            name = max(filter(word.startswith, self._parameters), key=len, default="")
        if not name:
            raise ValueError(f"${word:.40} has no <default> before it, and is not in `parameters`")
        self._used.add(name)
        self._substituted += len(self._parameters[name])
        if self._substituted > _MAX_SUBSTITUTED_CHARACTERS:
            raise ValueError(f"its parameters add over {_MAX_SUBSTITUTED_CHARACTERS:,} characters")
        return self._parameters[name] + word[len(name) :]
