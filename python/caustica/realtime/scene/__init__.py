"""A `Scene` converted for rasterisation: draw calls, material tables and punctual lights."""
