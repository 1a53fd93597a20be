"""The optics of one interface, over arrays that broadcast."""

from .shading.optics import fresnel, ior, refract

__all__ = ["fresnel", "ior", "refract"]
