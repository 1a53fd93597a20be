"""The display transform for linear sRGB: exposure, tone mapping and the sRGB transfer function."""

from .imaging.tone_mapping import srgb_decode, srgb_encode, tone_map

__all__ = ["srgb_decode", "srgb_encode", "tone_map"]
