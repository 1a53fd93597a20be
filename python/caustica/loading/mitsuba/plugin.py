"""`Plugin`: one object of a Mitsuba scene, with typed access to its properties.

It records which of them were asked for, so whatever a reader does not know is reported.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...base.values import Floats, unknown_name
from ..folder import ModelFolder
from .elements import Element
from .transforms import transform_of

_T = TypeVar("_T")


@dataclasses.dataclass
class Context:
    """What all the plugins of a scene share."""

    folder: ModelFolder
    search_path: list[Path] = dataclasses.field(default_factory=list)  # from `path` elements
    notes: list[str] = dataclasses.field(default_factory=list)

    def locate(self, name: str, element: Element) -> Path:
        """The file that an element names."""
        starts = [*self.search_path, self.folder.root, element.file.parent.resolve()]
        return self.folder.locate(name, starts)


class Plugin:
    """A getter without a default raises ValueError if the property is missing."""

    def __init__(self, element: Element, context: Context) -> None:
        self.element, self.context = element, context
        self.tag, self.type = element.tag, element.attributes.get("type", "")
        #: By name. Nested plugins need none, and are then numbered.
        self.members: dict[str | int, Element | Plugin] = {}
        self._asked: set[str | int] = set()
        self._is_being_read = False
        self._results: dict[object, Any] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.members

    def __str__(self) -> str:
        return f"the {self.type:.40} {self.tag}" if self.type else f"the {self.tag}"

    def note(self, sentence: str) -> None:
        self.context.notes.append(sentence)

    def read(
        self, readers: Mapping[str, Callable[..., _T]], *arguments: object, fate: str = "left out"
    ) -> _T | None:
        """The result of its type's reader, which all its users share; or None, and a note."""
        if (reader := readers.get(self.type)) is None:
            self.note(f"The {self.tag} type {self.type!r:.40} is {fate}.")
            return None
        if reader not in self._results:
            with self.reading():
                self._results[reader] = reader(self, *arguments)
        result: _T = self._results[reader]
        return result

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Gives errors its line, and then notes the members that nothing has asked for."""
        with self.element.blamed():
            if self._is_being_read:
                raise ValueError(f"{self} refers to itself")
            self._is_being_read = True
            yield
        self._is_being_read = False
        for name, member in self.members.items():
            if name not in self._asked:
                what = f"property {name!r:.40}" if isinstance(name, str) else member.tag
                self.note(f"The {what} of {self} is left out.")

    def ignore(self, *names: str) -> None:
        """For properties that do not change what the scene looks like."""
        self._asked.update(names)

    def assume(self, name: str, default: float | str) -> None:
        """For a property that only its default is supported for. Another value is reported."""
        member = self.members.get(name)
        if isinstance(member, Element):
            text = member.attributes.get("value", "").lower()
            with contextlib.suppress(ValueError):
                if text == default or all(member.numbers("value") == default):
                    self.ignore(name)

    def plugins(self, *tags: str) -> list[Plugin]:
        """Those within it that have one of these tags, in order."""
        found = {k: m for k, m in self.members.items() if isinstance(m, Plugin) and m.tag in tags}
        self._asked.update(found)
        return list(found.values())

    def plugin(self, tag: str) -> Plugin | None:
        if len(found := self.plugins(tag)) > 1:
            raise self.element.error(f"{self} has more than one {tag}")
        return found[0] if found else None

    def member(self, name: str, *tags: str) -> Element | Plugin:
        if name not in self:
            raise self.element.error(f"{self} needs the property {name!r}")
        self._asked.add(name)
        if (member := self.members[name]).tag not in tags:
            element = member if isinstance(member, Element) else self.element
            kinds = " or ".join(f"<{tag}>" for tag in tags)
            raise element.error(f"{name!r} must be a {kinds}, not a <{member.tag}>")
        return member

    def _property(self, name: str, *tags: str) -> Element:
        member = self.member(name, *tags)
        return member if isinstance(member, Element) else member.element

    def number(self, name: str, default: float | None = None) -> float:
        if default is not None and name not in self:
            return default
        return self._property(name, "float", "integer").number("value")

    def integer(self, name: str, default: int) -> int:
        if (value := self.number(name, default)) % 1:
            raise self._property(name, "float", "integer").error(f"{name!r} must be whole")
        return int(value)

    def text(self, name: str, default: str | None = None) -> str:
        if default is not None and name not in self:
            return default
        return self._property(name, "string").text("value")

    def choice(self, name: str, default: str, choices: Mapping[str, _T]) -> _T:
        """By a string in any letter case."""
        if (key := self.text(name, default).strip().lower()) not in choices:
            raise self._property(name, "string").error(str(unknown_name(name, key, choices)))
        return choices[key]

    def flag(self, name: str, default: bool = False) -> bool:
        if name not in self:
            return default
        element = self._property(name, "boolean")
        if (text := element.text("value").strip().lower()) not in ("true", "false"):
            raise element.error(f"{name!r} must be true or false, not {text!r:.40}")
        return text == "true"

    def vector(self, name: str, default: tuple[float, float, float] = (0, 0, 0)) -> Floats:
        if name not in self:
            return np.array(default, np.float64)
        return self._property(name, "point", "vector").xyz(0)

    def transform(self, name: str = "to_world") -> Floats:
        """A 3 × 4 affine matrix; by default the identity."""
        if name not in self or self.members[name].tag == "animation":  # which is reported
            return np.eye(3, 4)
        return transform_of(self._property(name, "transform"))

    def file(self) -> Path:
        return self.context.locate(self.text("filename"), self.element)
