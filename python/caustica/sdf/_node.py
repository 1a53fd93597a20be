"""Immutable trees of any depth: equality, hashing, pickling and traversal use no recursion."""

from __future__ import annotations

from collections.abc import Generator, Hashable, Iterable
from typing import Any, Self, TypeAlias, TypeVar

from ..base.digest import digest
from ..base.values import Value

_T = TypeVar("_T")

# A recursive function written as a generator: it yields each call, and is sent the result.
Task: TypeAlias = Generator[Any, Any, _T]

# A tree up to this deep is pickled recursively, which keeps subtrees shared between objects and is
# well within Python's recursion limit. Deeper nodes are flattened into a list.
_MAX_RECURSIVE_DEPTH = 24


def run(task: Task[_T]) -> _T:
    """A trampoline: runs a task and its nested calls on an explicit stack."""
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
    """An operation applied to operands. Subtrees may be shared, so the whole is a DAG."""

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
        """The distinct nodes in topological order, operands first."""
        found, stack = {}, [self]
        while stack:
            node = stack.pop()
            if id(node) not in found and node._depth > deeper_than:
                found[id(node)] = node
                stack += node._operands
        return sorted(found.values(), key=lambda node: node._depth)

    def _content(self) -> Iterable[object]:
        """Digests the deep nodes bottom up first. Each caches its digest, so none recurses."""
        if any(
            o._depth > _MAX_RECURSIVE_DEPTH and "_digest" not in vars(o) for o in self._operands
        ):
            digest(*self._nodes(deeper_than=_MAX_RECURSIVE_DEPTH)[:-1])
        return self._operation, *self._operands

    def __reduce__(self) -> tuple[Any, ...]:
        operands = self._operands
        if self._depth <= _MAX_RECURSIVE_DEPTH or (
            len(operands) == 1 and len(operands[0]._operands) > 1
        ):
            # The second case lets transformed copies of a deep tree share it.
            return type(self), (self._operation, *operands)
        nodes = self._nodes(deeper_than=_MAX_RECURSIVE_DEPTH)
        row_of = {id(node): i for i, node in enumerate(nodes)}
        rows = [(n._operation, [row_of.get(id(o), o) for o in n._operands]) for n in nodes]
        return _rebuilt, (type(self), rows)


def _rebuilt(kind: type[Node], rows: list[tuple[Hashable, list[int | Node]]]) -> Node:
    """Unpickles a flattened tree. An operand is a node, or the index of an earlier row."""
    nodes: list[Node] = []
    for operation, operands in rows:
        nodes.append(kind(operation, *(nodes[o] if isinstance(o, int) else o for o in operands)))
    return nodes[-1]
