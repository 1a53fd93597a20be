"""Analytic shapes, triangle meshes, solids and wave height fields."""
