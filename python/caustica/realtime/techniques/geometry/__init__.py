"""Tessellation, level of detail and parallax occlusion mapping."""
