"""Refractive indices, Fresnel reflectance and Snell's law, over arrays that broadcast."""

from .shading.optics import fresnel, ior, refract

__all__ = ["fresnel", "ior", "refract"]
