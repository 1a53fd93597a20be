"""Portals as the core's rows, with the routes through them that light samples follow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.tables import Store
from ..base.values import Floats
from ..geometry.shapes import Shape, affine
from ..scene.portals import Outline, Portal

# Routes are listed to the greatest length at which there are no more than this, up to the next.
_MAX_ROUTES, _MAX_ROUTE_LENGTH = 96, 16


class Opening(NamedTuple):
    """One surface of a portal."""

    portal: Portal
    kind: int

    @property
    def shape(self) -> Shape:
        """An outlet faces as the rays that come out of it go."""
        portal = self.portal
        if self.kind != _core.PORTAL_OUTLET:
            return portal.shape
        if portal.exit is not None:
            return portal.exit
        entrance, exit = portal._ends
        flip = np.eye(3) - 2 * np.outer(entrance.axes[2], entrance.axes[2])
        return portal.shape._moved(affine(flip, exit.center - flip @ entrance.center))


def openings_of(portal: Portal, doors: set[tuple[Shape, Shape | None]]) -> Iterator[Opening]:
    """A door without its partner is a window too. `doors` has the shape and the exit of each."""
    is_paired = (portal.exit, portal.shape) in doors
    for kind in [_core.PORTAL_DOOR] if is_paired else [_core.PORTAL_WINDOW, _core.PORTAL_OUTLET]:
        yield Opening(portal, kind)


class _Leap(NamedTuple):
    turn: Floats
    start: Floats
    end: Floats
    zoom: float

    def __call__(self, point: Floats) -> Floats:
        return self.end + self.zoom * self.turn @ (point - self.start)

    def then(self, other: _Leap) -> _Leap:
        return _Leap(other.turn @ self.turn, self.start, other(self.end), self.zoom * other.zoom)

    @property
    def row(self) -> tuple[Any, ...]:
        return self.turn.T, self.start, self.end, self.zoom


class _Gate(NamedTuple):
    """A portal, entered from one side."""

    row: int
    side: int
    leap: _Leap
    entrance: Outline
    exit: Outline

    def leads_to(self, other: _Gate) -> bool:
        """Whether a straight ray from its exit can enter the other."""
        ahead = (other.entrance.corners - self.exit.center) @ self.exit.axes[2] * self.side
        before = (self.exit.corners - other.entrance.center) @ other.entrance.axes[2] * other.side
        return bool(min(ahead.max(), before.max()) > 1e-6 * self.exit.size)


class _Route(NamedTuple):
    first: _Gate
    last: _Gate
    leap: _Leap
    rest: int


def add_portals(
    store: Store, objects: NDArray[Any], openings: dict[int, Opening], origin: Floats, blur: Floats
) -> bool:
    """`openings` and `blur`, the doubt in each surface's place, are by object. Returns whether
    there are routes too long to be listed."""
    exits: dict[tuple[object, ...], int] = {
        (o.portal.shape, o.portal.exit, o.portal.offset, o.kind == _core.PORTAL_OUTLET): i
        for i, o in openings.items()
    }
    gates = []
    for i, (portal, kind) in openings.items():
        entrance, exit = (
            o._replace(center=o.center - origin, corners=o.corners - origin) for o in portal._ends
        )
        turn, zoom = portal._leap
        if kind == _core.PORTAL_OUTLET:
            entrance, exit, turn, zoom = exit, entrance, turn.T, 1 / zoom
        ends = (
            (portal.exit, portal.shape)
            if kind == _core.PORTAL_DOOR
            else (portal.shape, portal.exit)
        )
        far = exits[(*ends, portal.offset, kind == _core.PORTAL_WINDOW)]
        leap, is_two_sided = _Leap(turn, entrance.center, exit.center, zoom), portal.exit is None
        objects["portal"][i] = row = store.add(
            "portals",
            mapping=leap.row,
            normal=entrance.axes[2],
            clearance=max(blur[far] @ np.abs(exit.axes[2]), exit.size * 2.0**-20),
            kind=kind,
            is_two_sided=is_two_sided,
        )
        if kind != _core.PORTAL_OUTLET:
            gates += [
                _Gate(row, side, leap, entrance, exit) for side in (1, -1)[: 1 + is_two_sided]
            ]
    routes, is_cut_short = _routes(gates)
    for first, last, leap, rest in routes:
        onward = -first.side * leap.turn @ first.entrance.axes[2]
        store.add(
            "routes",
            mapping=leap.row,
            entrance=(leap(first.entrance.center), onward, leap.zoom * _radius(first.entrance)),
            exit=(last.exit.center, last.side * last.exit.axes[2], _radius(last.exit)),
            portal=first.row,
            side=first.side,
            tail=rest,
            is_truncated=is_cut_short,
        )
    return is_cut_short


def _radius(outline: Outline) -> float:
    return float(np.linalg.norm(outline.corners - outline.center, axis=1).max())


def _routes(gates: Sequence[_Gate]) -> tuple[list[_Route], bool]:
    routes, start = [_Route(gate, gate, gate.leap, _core.NONE) for gate in gates], 0
    if len(routes) > _MAX_ROUTES:
        return routes, True
    for length in range(1, _MAX_ROUTE_LENGTH + 1):
        longer = [
            _Route(gate, route.last, gate.leap.then(route.leap), index)
            for index, route in enumerate(routes[start:], start)
            for gate in gates
            if gate.leads_to(route.first)
        ]
        is_extreme = any(not 1e-6 < route.leap.zoom < 1e6 for route in longer)
        if (
            not longer
            or is_extreme
            or length == _MAX_ROUTE_LENGTH
            or len(routes) + len(longer) > _MAX_ROUTES
        ):
            break
        start = len(routes)
        routes += longer
    return routes, bool(longer)
