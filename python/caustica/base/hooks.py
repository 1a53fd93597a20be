"""Calls from a lower layer into a higher one, which it may not import.

The package root binds each hook to its implementation, which is imported on the first call.
"""

from __future__ import annotations

import importlib


class Hook:
    """A function that is bound later, by name."""

    def bind(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    def __call__(self, *arguments: object) -> object:
        return getattr(importlib.import_module(self._module), self._name)(*arguments)


scene_html = Hook()  # (scene) -> str, for `Scene._repr_html_`; it renders a thumbnail
water_height = Hook()  # (water, x, y, time) -> array, for `Water.height`; it casts rays
