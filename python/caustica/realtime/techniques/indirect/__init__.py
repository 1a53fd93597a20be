"""Ambient light, ambient occlusion, global illumination and subsurface scattering."""
