"""Spectral rendering of glass, water and their caustics, as NumPy arrays in physical units."""

import lazy_loader

from .base import hooks as _hooks
from .base import import_hook as _import_hook

# The public names are in __init__.pyi. Each is imported when it is first used.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*_names} - {"display", "gallery", "images", "plot"})

_import_hook.install()
_hooks.scene_html.bind("caustica.interactive.summary", "summary_html")
_hooks.water_height.bind("caustica.instruments.water_height", "water_height")
