"""Portals by render-to-texture."""

from ._technique import Technique


class TexturePortals(Technique):
    roles = ("portals",)
