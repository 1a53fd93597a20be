"""Planar, cube-mapped and screen-space reflections, and portals."""
