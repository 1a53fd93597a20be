"""The elements of an XML file, with their lines and the numbers in their attributes."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

import numpy as np

from ...base.values import Floats


class LocatedError(ValueError):
    """Its message starts with a line of a file."""


@dataclasses.dataclass(eq=False, slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    file: Path
    line: int
    children: list[Element] = dataclasses.field(default_factory=list)

    def error(self, message: str) -> LocatedError:
        return LocatedError(f"line {self.line} of {self.file.name}: {message}")

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Gives its line to any ValueError that has none."""
        try:
            yield
        except LocatedError:
            raise
        except ValueError as error:
            raise self.error(str(error)) from None

    def allow(self, *names: str) -> None:
        """Refuses any other attribute: a misspelt one would silently take its default."""
        for name in self.attributes.keys() - {"name", *names}:
            raise self.error(f"<{self.tag}> takes {', '.join(names)}, but not {name!r:.40}")

    def text(self, name: str) -> str:
        if name not in self.attributes:
            raise self.error(f"<{self.tag}> needs the attribute {name!r}")
        return self.attributes[name]

    def numbers(self, name: str, *counts: int) -> Floats:
        """Separated by commas or spaces. With `counts`, there must be one of those many."""
        text = self.text(name)
        with contextlib.suppress(ValueError):
            values = parse_numbers(text)
            if len(values) in (counts or [len(values)]):
                return values
        amount = "a number" if counts == (1,) else f"{' or '.join(map(str, counts))} numbers"
        label = self.attributes.get("name", name)
        raise self.error(f"<{self.tag}> needs {amount.strip()} as {label!r:.40}, not {text!r:.60}")

    def number(self, name: str) -> float:
        return float(self.numbers(name, 1)[0])

    def xyz(self, default: float, *others: str) -> Floats:
        """A vector from `value`, or from `x`, `y` and `z`. `others` are its other attributes."""
        if "value" in self.attributes:
            self.allow("value", *others)
            return self.numbers("value", 1, 3) * np.ones(3)
        self.allow(*"xyz", *others)
        return np.array([self.number(a) if a in self.attributes else default for a in "xyz"], float)


def parse_numbers(text: str) -> Floats:
    values = np.array([float(word) for word in text.replace(",", " ").split()])
    if not len(values) or not np.isfinite(values).all():
        raise ValueError(f"{text!r:.60} is not a list of finite numbers")
    return values


def parse_xml(path: Path) -> Element:
    """The root element. Entities are refused, so nothing expands and no other file is opened."""
    parser, stack = expat.ParserCreate(), [Element("", {}, path, 0)]

    def start(tag: str, attributes: dict[str, str]) -> None:
        stack.append(Element(tag.lower(), attributes, path, parser.CurrentLineNumber))
        stack[-2].children.append(stack[-1])

    def refuse_declarations(name: str, system: object, public: object, has_subset: bool) -> None:
        if has_subset:
            raise ValueError(f"{path.name} has a DOCTYPE that may declare entities; remove it")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: stack.pop()
    parser.StartDoctypeDeclHandler = refuse_declarations
    try:
        parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"{path.name} is not valid XML: {error}") from None
    return stack[0].children[0]
