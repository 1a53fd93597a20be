"""Trees of any depth, which compare, hash, pickle and are walked without recursion."""

from __future__ import annotations

from collections.abc import Generator, Hashable, Iterable
from typing import Any, Self, TypeAlias, TypeVar

from ..base.digest import digest
from ..base.values import Value

_T = TypeVar("_T")

# A function that yields the calls it would make, and is sent their results. See `run`.
Task: TypeAlias = Generator[Any, Any, _T]

_SHALLOW = 24  # a tree no deeper than this pickles as any object does, and so shares its parts


def run(task: Task[_T]) -> _T:
    stack: list[Task[Any]] = [task]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as end:
            stack.pop()
            result = end.value
    return result  # type: ignore[no-any-return]


class Node(Value):
    _operation: Any
    _operands: tuple[Self, ...]
    _depth: int
    _hash: int

    def __init__(self, operation: Hashable, *operands: Self) -> None:
        self._set(
            _operation=operation,
            _operands=operands,
            _depth=1 + max((operand._depth for operand in operands), default=0),
            _hash=hash((type(operation), operation, operands)),
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node) or type(other) is not type(self):
            return NotImplemented
        pairs: list[tuple[Node, Node]] = [(self, other)]
        seen = set()
        while pairs:
            a, b = pairs.pop()
            if a is b or (id(a), id(b)) in seen:
                continue
            if (a._hash, a._operation, len(a._operands)) != (
                b._hash,
                b._operation,
                len(b._operands),
            ):
                return False
            seen.add((id(a), id(b)))
            pairs += zip(a._operands, b._operands, strict=True)
        return True

    def _nodes(self, deeper_than: int = 0) -> list[Self]:
        """Each once, after its operands."""
        found, stack = {}, [self]
        while stack:
            node = stack.pop()
            if id(node) not in found and node._depth > deeper_than:
                found[id(node)] = node
                stack += node._operands
        return sorted(found.values(), key=lambda node: node._depth)

    def _content(self) -> Iterable[object]:
        """The deep nodes' digests are made from the bottom up, and each is then kept."""
        if any(o._depth > _SHALLOW and "_digest" not in vars(o) for o in self._operands):
            digest(*self._nodes(deeper_than=_SHALLOW)[:-1])
        return self._operation, *self._operands

    def __reduce__(self) -> tuple[Any, ...]:
        operands = self._operands
        if self._depth <= _SHALLOW or (len(operands) == 1 and len(operands[0]._operands) > 1):
            return type(self), (self._operation, *operands)  # moved copies share a deep tree too
        nodes = self._nodes(deeper_than=_SHALLOW)
        place = {id(node): i for i, node in enumerate(nodes)}
        rows = [(n._operation, [place.get(id(o), o) for o in n._operands]) for n in nodes]
        return _rebuilt, (type(self), rows)


def _rebuilt(kind: type[Node], rows: list[tuple[Hashable, list[int | Node]]]) -> Node:
    nodes: list[Node] = []
    for operation, operands in rows:
        nodes.append(kind(operation, *(nodes[o] if isinstance(o, int) else o for o in operands)))
    return nodes[-1]
