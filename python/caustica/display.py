"""From linear sRGB to what a screen shows: exposure, tone mapping and the sRGB curve."""

from .imaging.tone_mapping import srgb_decode, srgb_encode, tone_map

__all__ = ["srgb_decode", "srgb_encode", "tone_map"]
